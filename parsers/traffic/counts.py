"""Find what a reply says of the comments that it did not give: totals, counts of replies and flags."""

import re
from typing import NamedTuple

from replytree.parsers.api.fragments import Json, whole_number
from replytree.parsers.traffic.exchanges import leaves, words_in

# These match the end of a field's path, written as lower-case words.
_ITEMS = "(?:comments?|repl(?:y|ies)|items|results|records|elements|messages|posts|roots)"
_TOTAL = re.compile(rf"\b(?:total|count|(?:total|num|count|counts) {_ITEMS})$")
_OTHER_COUNT = re.compile(
    r"\b(?:users?|authors?|viewer|site|likes?|(?:up|down)?votes?|reactions?|views?|page|pages|config|settings"
    r"|unread|pending|rejected|flags?|shares?|char|chars|word|online|followers?|max|min|limit|rating)\b"
)
_REPLIES = "(?:repl(?:y|ies)|child(?:ren)?|descendants?|responses?|answers?)"
_REPLY_COUNT = re.compile(rf"^(?:\w+ )?(?:(?:total|num|counts?) )?{_REPLIES}(?: total)?(?: count)?$")
_MORE = re.compile(r"\b(?:more|has next|more available)(?: (?:pages?|comments|replies|children|results))?$")
_LAST = re.compile(r"\b(?:is )?(?:last|last page|end)$")
_NEXT = re.compile(r"(?:^|[._])next(?:_?(?:page|cursor|url|link|token|page_?token|offset))?$", re.IGNORECASE)
_REMAINING = re.compile(rf"\b(?:remaining(?: {_ITEMS}| count)?|hidden replies)$")
_PAGES = re.compile(r"\b(?:pages|total pages?|page count|last page)$")


class ListStatus(NamedTuple):
    """What one page of a list says of the whole."""

    totals: list[int]
    # None where the page does not say.
    has_more: bool | None


def list_status(document: Json, page_number: int) -> ListStatus:
    """Read the totals and the paging fields that lie outside a reply's lists."""
    fields = [(" ".join(words_in(path)), value) for path, value in leaves(document)]
    numbers = [(name, number) for name, value in fields if (number := _count(value)) is not None]
    totals = [number for name, number in numbers if _TOTAL.search(name) and not _OTHER_COUNT.search(name)]
    flags = [
        value == bool(_MORE.search(name))
        for name, value in fields
        if isinstance(value, bool) and (_MORE.search(name) or _LAST.search(name))
    ]
    flags = flags or [page_number < number for name, number in numbers if _PAGES.search(name)]
    flags = flags or [number > 0 for name, number in numbers if _REMAINING.search(name)]
    flags = flags or _next_fields(document)
    return ListStatus(totals, any(flags) if flags else None)


def replies_counted(record: Json) -> int:
    """Return how many replies a comment says that it has."""
    fields = ((" ".join(words_in(path)), _count(value)) for path, value in leaves(record))
    counts = (n for name, n in fields if n and _REPLY_COUNT.match(name) and not _is_about_others(name))
    return max(counts, default=0)


def flags_more_replies(record: Json) -> bool:
    return any(value is True and _MORE.search(" ".join(words_in(path))) for path, value in leaves(record))


def _is_about_others(name: str) -> bool:
    return bool(_OTHER_COUNT.search(name)) or name.startswith(("parent", "hidden", "member", "is ", "can "))


def _count(value: Json) -> int | None:
    return None if isinstance(value, bool) else whole_number(value)


def _next_fields(value: Json, depth: int = 0) -> list[bool]:
    """Return whether each field that names the next page is filled in."""
    if not isinstance(value, dict) or depth > 5:
        return []
    own = [bool(each) for key, each in value.items() if _NEXT.search(key)]
    return own or [flag for each in value.values() for flag in _next_fields(each, depth + 1)]
