"""Extract a writer's name from a byline such as "Posted by Ada on 3 May 2020"."""

import re
from collections.abc import Iterator
from functools import lru_cache

from replytree.parsers.dates.words import WEEKDAY
from replytree.parsers.dates.written import find_date
from replytree.parsers.text import UNSEEN_TAGS, is_hidden
from replytree.parsers.tree.markup import Element
from replytree.parsers.words.bylines import BY, GUEST, ON, POSTED, SAID
from replytree.parsers.words.patterns import any_of, pattern_of, word_set

LONGEST_NAME = 80
_MARKS = "-–—|,·•»"
# "von" and "de" begin surnames too, so they count only alone or after a word such as "posted".
_LEAD_WORDS = any_of(rf"""
    (?i:{POSTED}(?: #?\d+)? {BY})\b:?, (?:[Bb]y|par|por|[Vv]on$|de$|Опубликовано)\b:?,
    (?i:from|author|autor|auteur|name|von|автор(?: \w+)?|作者|نویسنده) ?[:：]
""")
_LEAD = re.compile(rf"(?:#?\d+[.)] +|(?:#\d+ )?[{_MARKS}] +)?(?:{_LEAD_WORDS}|(?<= ))\s*")
_TRAIL = re.compile(
    rf"(?:(?:^| )(?:(?:{SAID}|Says|Said)[ :：.…]*|\((?i:{GUEST})\)|[{_MARKS}@/(]+)|说道?[:：]|[,:：])$"
)
_ATTRIBUTION = re.compile(rf"(?:^|\W)(?:by|von|par|por|door|{SAID})(?:\W|$)", re.IGNORECASE)
# An ellipsis alone is the writer's.
_REMNANT = re.compile(
    rf"(?:\b(?:{SAID}|{BY}|{ON}|posted|comment)\b|#\d+|[{_MARKS} .:…@])*+(?<!^\.\.\.)", re.IGNORECASE
)
_BEFORE_DATE = re.compile(rf"(?:(?:^|[ ,]+)(?:{ON}|{WEEKDAY})\.?)*[ ,]*$", re.IGNORECASE)
_AFTER_DATE = re.compile(rf"^[ ,]*(?:\(\w+\) )?(?:{SAID}(?: |$))?")
_DIGIT = re.compile(r"\d")
_NOT_NAMES = pattern_of("says, sr-only, screen-reader, visually-hidden, avatar, badge, in-?reply, reply-?to")
_FILLERS = word_set("on at am posted submitted 发表于")
_ROLES = word_set("author autor auteur автор moderator mod staff op")


def name_in(element: Element) -> str | None:
    """Return the first piece of an element's text that can be a name, unless a likelier one follows."""
    if not len(element):
        return clean_name(element.text or element.get("content", ""))
    unlikely = None
    for piece in _pieces(element):
        name = clean_name(piece)
        if not name or _is_filler(name):
            continue
        if not _is_unlikely(name):
            return name
        unlikely = unlikely or name
    return unlikely


@lru_cache(maxsize=512)
def clean_name(byline: str) -> str | None:
    name = " ".join(byline.split())
    if name.isalpha() and len(name) > 8:
        return name if len(name) <= LONGEST_NAME else None
    if len(name) > 12 and _DIGIT.search(name) and (date := find_date(name)):
        before = _trimmed(_BEFORE_DATE.sub("", name[: date.start]))
        name = before if before and not _is_filler(before) else _AFTER_DATE.sub("", name[date.end :])
    name = _trimmed(name)
    return name if 0 < len(name) <= LONGEST_NAME else None


def is_remnant(line: str) -> bool:
    """Return whether a line is what remains of a byline without its name and date, such as "says:"."""
    return _REMNANT.fullmatch(line) is not None


def is_attribution(words: str) -> bool:
    """Return whether these words announce a name, as "by" does, or follow one, as "says" does."""
    return _ATTRIBUTION.search(words[:60]) is not None


def _trimmed(name: str) -> str:
    if lead := _LEAD.match(name):
        name = name[lead.end() :]
    for _ in range(3):
        if not (trail := _TRAIL.search(name)):
            break
        name = name[: trail.start()].rstrip()
    return name


def _is_unlikely(name: str) -> bool:
    """Return whether it is an initial in place of a picture, the post's number, a label or an address."""
    is_initial = len(name) == 1 and name.lower() != name.upper()
    is_number = len(name) < 4 and name.isdecimal()
    is_label = name.lower() in _ROLES
    return is_initial or is_number or is_label or name.startswith("http")


def _is_filler(piece: str) -> bool:
    if len(piece) < 6 and (piece[0] == "#" or piece[-1] == ".") and piece.strip("#.").isdecimal():
        return True
    return piece.lower() in _FILLERS or (piece.isascii() and not any(map(str.isalnum, piece)))


@lru_cache(maxsize=1024)
def _is_not_name(classes: str) -> bool:
    return _NOT_NAMES.search(classes) is not None


def _pieces(element: Element, depth: int = 0) -> Iterator[str]:
    if (text := element.text) and not text.isspace():
        yield text
    for child in element:
        is_seen = child.tag not in UNSEEN_TAGS and not is_hidden(child)
        if depth < 12 and is_seen and not _is_not_name(child.get(b"class", "")):
            yield from _pieces(child, depth + 1)
        if (text := child.tail) and not text.isspace():
            yield text
