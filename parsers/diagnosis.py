"""Explain why a page gave no comments, or fewer than it counts."""

import re

from replytree.outcomes import Outcome
from replytree.parsers.classifier.models import fitted_models
from replytree.parsers.platforms import PLATFORMS
from replytree.parsers.tree.document import Document
from replytree.parsers.widgets import (
    OWN,
    find_widget,
    has_place_for_script,
    is_script_shell,
    own_widget_features,
    provider_mentioned,
)
from replytree.parsers.words.patterns import pattern_of
from replytree.records import Thread

_REFUSAL_TITLE = pattern_of("""
    just a moment, attention required, access denied, 403 forbidden, forbidden$, are you a (?:robot|human),
    ddos-guard, making sure you.re not a bot, security check, verify(?:ing)? you are human,
    checking your browser, bot verification, pardon our interruption, too many requests, request rejected,
    you have been blocked, (?:log|sign) ?in(?: required)?(?: [-|•]|$)
""")
_CHALLENGE_IDS = ("challenge-form", "challenge-running", "cf-error-details", "px-captcha", "anubis_challenge")
_NUMBERED_COMMENT = re.compile(r"comment[-_]?\d", re.IGNORECASE)
# A page that has more text than this is no mere shell or refusal.
_LONGEST_NOTICE = 600
_LEAST_FOR_OWN_WIDGET = 0.65
_LOST = "\ufffd"
# Shares of a text. The accents of a Western language are 1 to 3 in 100 characters.
_MOST_LOST, _MOST_DAMAGED = 0.01, 0.2


def judge_count(thread: Thread, has_other_pages: bool = False) -> Outcome:
    """Compare a thread's comments with the site's count, which may or may not include deleted ones."""
    if has_other_pages or len(thread.comments) < (thread.comments_expected or 0):
        return Outcome.INCOMPLETE
    return Outcome.OK if thread.comments else Outcome.NO_COMMENTS


def is_blocked(document: Document, thread: Thread) -> bool:
    """Return whether a page without posts is a challenge, a refusal or a login form."""
    is_refusal = _REFUSAL_TITLE.match(document.title.lower()) or document.by_id.keys() & _CHALLENGE_IDS
    return bool(is_refusal) and len(thread.root.text) < _LONGEST_NOTICE


def explain_emptiness(
    document: Document, thread: Thread, *, seems_filled: bool, is_markup_known: bool
) -> tuple[Outcome, str | None]:
    """Return the outcome of a page without posts, and the widget that would load them."""
    if is_blocked(document, thread):
        return Outcome.BLOCKED, None
    if seems_filled:
        return Outcome.UNKNOWN_MARKUP, None
    widget = find_widget(document)
    if widget or is_script_shell(document):
        return Outcome.SCRIPT_LOADED, widget
    if sum(bool(_NUMBERED_COMMENT.match(name)) for name in document.by_id) > 1:
        return Outcome.UNKNOWN_MARKUP, None
    if has_place_for_script(document):
        return Outcome.SCRIPT_LOADED, provider_mentioned(document) or OWN
    # Where other pages have their comments in the HTML, an empty area for them is just that.
    if (
        not (is_markup_known or thread.platform in PLATFORMS)
        and (features := own_widget_features(document))
        and fitted_models()["widget"].probability(features) >= _LEAST_FOR_OWN_WIDGET
    ):
        return Outcome.SCRIPT_LOADED, provider_mentioned(document) or OWN
    return Outcome.UNKNOWN_MARKUP if thread.comments_expected else Outcome.NO_COMMENTS, None


def is_undecodable(html: str | bytes, document: Document, thread: Thread) -> bool:
    """Return whether the bytes were read in the wrong encoding, judging by the characters that were lost."""
    if _LOST not in document.html:
        return False
    text = "".join(post.text for post in thread.posts) or "".join(document.root.itertext())
    lost = text.count(_LOST)
    # The page may itself hold the marks of an earlier mishap, which no encoding would undo.
    is_our_loss = isinstance(html, bytes) and _LOST.encode() not in html
    return lost > 2 and lost > (_MOST_LOST if is_our_loss else _MOST_DAMAGED) * len(text)
