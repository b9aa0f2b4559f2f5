"""Find which thread a page belongs to, which of its pages it is, and where the others are."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from replytree.parsers.profiles import ThreadRules
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.selectors import find_all, first_value
from replytree.parsers.urls import clean_url, resolve_url, site_of
from replytree.parsers.words.patterns import pattern_of

# Each has one group. Offsets count posts from 0, and the others count pages from 1.
_PAGE_MARK = re.compile(
    r"/(?:comment-page-|page[-/]?|seite-?|p(?=\d{1,3}(?:/|$)))(\d{1,6})(?:\.html?)?(?=[/?]|$)"
    r"|[?&;](?:c?page|pg|pagina|seite|comments?[-_]?page|pagenumber)=(\d{1,6})(?=[&;]|$)"
    r"|[?&;](?:start|offset|st|limitstart)=(?P<offset>\d{1,8})(?=[&;]|$)",
    re.IGNORECASE,
)
# A quick test that rules out most links.
_HAS_MARK = re.compile(r"[pP]ag[ei]|pg=|seite|start=|set=|st=|/p\d")
_NOT_A_PAGE = pattern_of(r"""
    replytocom, print, /feed, #(?:comment-|p|post-?|msg|cmt|respond)\d*$,
    [?&;](?:do|action|mode|view|sort|order|hilit|highlight|replyto|style|thread|watch)=
""")
_NAMELESS = re.compile(r"[^\d?]*\.(?:php|aspx?|cgi|pl|jsp|cfm)|")
_NUMBER = re.compile(r"\d{1,6}")


class Paging(NamedTuple):
    # None on a later page whose number is not shown.
    number: int | None
    others: list[str]


def thread_key(document: Document, rules: ThreadRules) -> str | None:
    """Return the platform's own id for the thread."""
    addresses = (document.canonical_url, document.given_url) if rules.id_in_url else ()
    in_address = (_key_in(address, rules) for address in addresses if address)
    return first_value(document, rules.id) or next(filter(None, in_address), None)


def own_path_key(document: Document) -> str:
    """Return what the addresses of all the pages of a document's thread have in common."""
    return path_key(document.url or "", keeps_mark=_is_mark_an_id(document))


def path_key(url: str, *, keeps_mark: bool = False) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    whole = f"{parts.path}?&{parts.query}"
    unpaged = whole if keeps_mark else _PAGE_MARK.sub("", whole)
    return unpaged.replace("?&", "?").rstrip("?").replace("/?", "?").strip("/")


def _is_mark_an_id(document: Document) -> bool:
    """Return whether `page=7` names the thread: nothing else in the address does, and no pager counts so."""
    url = document.url or ""
    if _mark(url) < 1 or not _NAMELESS.fullmatch(path_key(url)):
        return False
    others = ((link, _mark(address) or 1) for link, address in document.links if _mark(address) != _mark(url))
    has_pager = any(line_of(link) == str(mark) and link.get("href", "#")[:1] != "#" for link, mark in others)
    return not has_pager and not any(document.head_links.get(step) for step in ("next", "prev"))


def find_paging(document: Document, rules: ThreadRules, key: str | None) -> Paging:
    if key is None and _is_mark_an_id(document):
        return Paging(1, [])
    own_url = document.url or ""
    own_mark = _mark(own_url) or _mark(document.canonical_url or "")
    shown = _NUMBER.search(first_value(document, rules.page_number) or "")
    number = int(shown[0]) if shown else None if own_mark < 0 else own_mark or 1
    pager = [link.get("href", "") for link in find_all(document, rules.pages)]
    own_path = path_key(own_url)
    pages: dict[int | str, str] = {}
    # Of several links to one page, the shortest has the fewest extras.
    links = set(pager or _marked_links(document, own_path, key))
    for link in sorted(links, key=lambda link: (len(link), link)):
        url = None if _NOT_A_PAGE.search(link) else resolve_url(document.base_url, link)
        if url and url != own_url and site_of(url) == site_of(own_url):
            has_same_key = _key_in(url, rules) == key if key and rules.id_in_url else bool(pager)
            if has_same_key or path_key(url) == own_path:
                pages.setdefault(_mark(url) or url, url)
    # The link to the first page has no number.
    if own_mark not in (0, 1) and 1 not in pages and _mark(own_url) and not pager:
        pages[1] = _first_page(own_url)
    pages.pop(own_mark or number or 0, None)
    return Paging(number, sorted(pages.values(), key=lambda url: abs(_mark(url))))


def _first_page(url: str) -> str:
    unmarked = _PAGE_MARK.sub(lambda mark: mark[0][0] if mark[0][0] in "/?" else "", url)
    return clean_url(re.sub(r"(?<!:)//", "/", unmarked))


def _marked_links(document: Document, own_path: str, key: str | None) -> Iterator[str]:
    """Yield links with a page number that name this thread, or are too short to name another."""
    name = key or own_path.partition("?")[0].rpartition("/")[2]
    in_head = (link.get("href", "") for link in document.with_tag("link"))
    addresses = {each for each in (*in_head, *document.addresses) if name in each or len(each) < 20}
    for address in filter(_HAS_MARK.search, addresses):
        if _mark(address.partition("#")[0]):
            yield address


def _key_in(url: str, rules: ThreadRules) -> str | None:
    found = re.search(rules.id_in_url, url)
    return found and found[found.lastindex or 0]


def _mark(url: str) -> int:
    """Return the page number in an address, or its offset as a negative number; 0 if it has neither."""
    found = _PAGE_MARK.search(url)
    if found is None:
        return 0
    return (-int(found["offset"]) or 1) if found["offset"] else int(found[found.lastindex or 0])
