"""Tell which elements are quotes, which head them, and which are only their controls."""

import re
from functools import lru_cache
from itertools import islice
from typing import Literal

from replytree.parsers.tree.markup import Element
from replytree.parsers.words.attribution import LONGEST_HEADER, author_in_line
from replytree.parsers.words.patterns import any_of, pattern_of

Role = Literal["quote", "header", "control", "maybe header"]

# Before "quote" in a class, these words name a control or a state.
_NOT_QUOTING = any_of("select, multi, pull, btn, button, action, icon, link, has, no")
_HEADER_PART = any_of("citation, author, head(?:er)?, title, top, by, from")
_BODY_PART = any_of("box, block, content, main, msg, body, text")
# Each is matched against whole class names in lower case.
_ROLES: dict[Role, re.Pattern[str]] = {
    "control": pattern_of("""
        quote-?(?:expand|controls), bbcodeblock-(?:expand|shrink)link, lightbox-wrapper, screen-reader-text,
        sr-only, visually-hidden, element-invisible, advert(?:isement)?, adsbygoogle,
        (?:(?:post|user|member|message|author|forum)[_-]?)?signature, sig-content,
        (?:last|post)[_-]?edit(?:ed)?
    """),
    "header": re.compile(rf"[a-z_-]*quote(?:box)?[_-]{{0,2}}{_HEADER_PART}|bbcode_postedby"),
    "maybe header": pattern_of("title, citation, attribution, bbcodeblock-title"),
    "quote": re.compile(
        rf"(?![a-z_-]*{_NOT_QUOTING}[a-z_-]*quote)[a-z_-]*(?:quote|zitat)(?:d|[_-]{{0,2}}{_BODY_PART})?"
    ),
}
# Each class that has a role holds one of these.
_MAY_HAVE_ROLE = pattern_of(
    "quote, zitat, bbcode, box-, reader, sr-, isi, isu, adv, adsby, sig, edit, tit, tion"
)
_QUOTE_BLOCKS = ("div", "table", "blockquote")
# Their header is inside them, so a quote that follows it is a nested one.
_INNER_HEADERS = ("QuoteAuthor", "bbcode_postedby")


def role_of(element: Element) -> Role | None:
    tag, names = element.tag, element.get(b"class")
    role = _role_of_classes(names) if names else None
    if role == "maybe header" or (tag == "cite" and role is None):
        return "header" if _heads_quote(element, names or "") else None
    if role in ("header", "control"):
        return role
    # vBulletin 3 has no class for quotes, and draws them in a cell of its second colour.
    if tag == "blockquote" or (tag == "td" and names == "alt2"):
        return "quote"
    return role if tag in ("div", "td", "aside", "fieldset") else None


def quote_headed_by(element: Element) -> Element | None:
    """Return the block after one that says only "Ada wrote:" or "Quote:", whatever their classes."""
    following = element.getnext()
    if following is None or following.tag not in _QUOTE_BLOCKS or (element.tail or "").strip():
        return None
    if len(element) > 5 or len(element.text or "") > LONGEST_HEADER:
        return None
    if next(element.iterchildren("div"), None) is not None:
        return None
    line = " ".join("".join(islice(element.itertext(), 20)).split())
    return following if line and author_in_line(line) is not None else None


def is_before_quote(header: Element) -> bool:
    """Return whether a header stands beside its quote, as opposed to inside it."""
    following = header.getnext()
    if following is None or header.get("class") in _INNER_HEADERS:
        return False
    is_quote = following.tag == "blockquote" or _role_of_classes(following.get("class", "")) == "quote"
    return is_quote and not (header.tag == "cite" and _is_in_blockquote(header))


def wraps_blockquote(element: Element) -> bool:
    """Return whether an element that is named a quote only carries the details of a `blockquote` in it."""
    paths = ("blockquote", "aside/blockquote")
    return element.tag != "blockquote" and any(element.find(path) is not None for path in paths)


@lru_cache(maxsize=4096)
def _role_of_classes(names: str) -> Role | None:
    words = [word for word in names[:300].lower().split() if _MAY_HAVE_ROLE.search(word)]
    return next((role for role, pattern in _ROLES.items() if any(map(pattern.fullmatch, words))), None)


def _heads_quote(element: Element, names: str) -> bool:
    parent = element.getparent()
    if parent is None:
        return False
    if element.tag == "cite":
        is_first = element.getprevious() is None and not (parent.text or "").strip()
        is_followed = element.getnext() is not None or bool((element.tail or "").strip())
        return is_first and is_followed and (_is_in_blockquote(element) or is_before_quote(element))
    if "bbCodeBlock-title" in names:
        return parent.tag == "blockquote" or "quote" in parent.get("class", "")
    return is_before_quote(element) and (names != "title" or parent.tag == "aside")


def _is_in_blockquote(header: Element) -> bool:
    """Return whether a header is in a quote, directly or in the one `div` that phpBB puts between."""
    parent = header.getparent()
    outer = parent.getparent() if parent is not None and parent.tag == "div" else None
    return any(near is not None and near.tag == "blockquote" for near in (parent, outer))
