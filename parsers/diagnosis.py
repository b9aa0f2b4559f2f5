"""Explain why a page gave no comments, or fewer than it counts."""

import re

from replytree.outcomes import Outcome
from replytree.parsers.tree.document import Document
from replytree.parsers.words.patterns import pattern_of, word_set
from replytree.records import Thread

_REFUSAL_TITLE = pattern_of("""
    just a moment, attention required, access denied, 403 forbidden, forbidden$, are you a (?:robot|human),
    ddos-guard, making sure you.re not a bot, security check, verify(?:ing)? you are human,
    checking your browser, bot verification, pardon our interruption, too many requests, request rejected,
    you have been blocked, (?:log|sign) ?in(?: required)?(?: [-|•]|$)
""")
_CHALLENGE_IDS = ("challenge-form", "challenge-running", "cf-error-details", "px-captcha", "anubis_challenge")
_WIDGET_NAMES = word_set("""
    disqus_thread coral_thread coral-thread fb-comments giscus utterances commento remark42 isso-thread
    hyvor-talk-view vuukle-comments viafoura livefyre-comments idc-container cusdis_thread graphcomment
    hypercomments_widget vk_comments mc-container SOHUCS lv-container vcomments waline gitalk-container
    tcomment fastcomments-widget echochamber spcv_conversation
""")
_WIDGET_SCRIPT = pattern_of(r"""
    disqus\.com/embed, giscus\.app, utteranc\.es, spot\.im, openweb\.com, coralproject, commento,
    talk\.hyvor, viafoura
""")
_SHELL_IDS = ("root", "app", "__next", "__nuxt", "ember-basic-dropdown-wormhole")
_NUMBERED_COMMENT = re.compile(r"comment[-_]?\d", re.IGNORECASE)
# A page that has more text than this is no mere shell or refusal.
_LONGEST_NOTICE = 600


def judge_count(thread: Thread, has_other_pages: bool = False) -> Outcome:
    """Compare a thread's comments with the site's count, which may or may not include deleted ones."""
    if has_other_pages or len(thread.comments) < (thread.comments_expected or 0):
        return Outcome.INCOMPLETE
    return Outcome.OK if thread.comments else Outcome.NO_COMMENTS


def explain_emptiness(document: Document, thread: Thread, *, seems_filled: bool) -> Outcome:
    is_refusal = _REFUSAL_TITLE.match(document.title.lower()) or document.by_id.keys() & _CHALLENGE_IDS
    if is_refusal and len(thread.root.text) < _LONGEST_NOTICE:
        return Outcome.BLOCKED
    if seems_filled:
        return Outcome.UNKNOWN_MARKUP
    if any(name in document.by_id or name in document.classes for name in _WIDGET_NAMES):
        return Outcome.SCRIPT_LOADED
    scripts = list(document.root.iter("script"))
    if any(_WIDGET_SCRIPT.search(script.get("src", "")) for script in scripts):
        return Outcome.SCRIPT_LOADED
    if scripts and any(not len(shell) for name in _SHELL_IDS for shell in document.by_id.get(name, ())):
        return Outcome.SCRIPT_LOADED
    if thread.comments_expected or sum(bool(_NUMBERED_COMMENT.match(name)) for name in document.by_id) > 1:
        return Outcome.UNKNOWN_MARKUP
    return Outcome.NO_COMMENTS
