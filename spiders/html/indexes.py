"""Find the rows of an index page: the link that each lists, and the numbers that it shows beside it."""

import hashlib
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, takewhile

from lxml.etree import _Element as Element

from replytree.parsers.text import line_of
from replytree.spiders.html.anchors import Anchor

_FURNITURE_TAGS = frozenset({"nav", "aside", "footer"})
_FURNITURE_NAME = re.compile(r"sidebar|widget-area|menu|navbar|site-(?:header|footer)|breadcrumb|calendar")
_HEADINGS = frozenset({"h1", "h2", "h3", "h4"})
_TITLE_NAME = re.compile(r"title|subject|headline|name-link|forum-?link", re.IGNORECASE)
_ASIDE_NAME = re.compile(r"last|latest|fresh|author|user|poster|tag", re.IGNORECASE)
_LARGEST_ROWS = frozenset({"html", "body", "main", "tbody"})
# Not the parts of a date or a time, which may match a count by chance.
_NUMBER = re.compile(
    r"(?<![\w=/])(?<!\d[-:])(\d{1,3}(?:[,.\xa0]\d{3})+(?!\d)|\d{1,9}+(?![-:]\d))\s?([^\W\d]{0,3})"
)
_CLOCK = re.compile(r"\d:\d\d")
_COUNTED = r"(?:comment|repl(?:y|ies)|response|answer|antwort|kommentar|comentario|réponse)"
_NAMED_COUNT = re.compile(
    rf"(?<![\d:/.-])(?!(?:199|20[0-3])\d\b)(\d{{1,6}})\s*{_COUNTED}|{_COUNTED}\w*\s*[(\[](\d{{1,6}})[)\]]",
    re.IGNORECASE,
)
_SIGNING_IN = re.compile(r"/(?:(?:log|sign)[-_]?(?:in|out|up)|register)(?:\.\w+)?$")
_LONGEST_CELL = 120
_MOST_NUMBERS = 24
_LONGEST_PAGER_CELL = 14
# A parent of more links than this is a list itself, and not a part of a row.
_MOST_LINKS_IN_CELL = 4


@dataclass
class Row:
    title: Anchor
    element: Element
    # The row's other links, such as those to its last post and its author.
    others: list[Anchor] = field(default_factory=list)

    def numbers(self) -> dict[str, int]:
        """Return the numbers in the row, by a checksum of the place where each stands."""
        numbers: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for column, cell in enumerate(self.element if self.element.tag == "tr" else [self.element]):
            for element in cell.iter("*"):
                inner = None if element is self.title.element else element.text
                for text in (inner, None if element is cell else element.tail):
                    if not text or text.isspace() or len(text.strip()) > _LONGEST_CELL:
                        continue
                    for digits, word in _NUMBER.findall(text):
                        place = f"{column} {_name_in_row(element, cell)} {word}"
                        seen[place] += 1
                        name = f"{zlib.crc32(f'{place} {seen[place]}'.encode(errors='replace')) >> 12:x}"
                        numbers[name] = int("".join(filter(str.isdecimal, digits)))
        return dict(list(numbers.items())[-_MOST_NUMBERS:])

    def marks(self) -> str:
        """Return a digest of the row's links and exact times, which change with its last post."""
        links = (f"{anchor.key}#{anchor.fragment}" for anchor in self.others)
        return digest([*links, *(time.get("datetime", "") for time in self.element.iter("time"))])

    def text(self) -> str:
        title = self.title.text
        return " ".join(text for text in map(str, self.element.itertext()) if text.strip() != title)

    def shows_last_post(self, text: str) -> bool:
        """Tell whether the row has a time of day and a link that may be those of the last post."""
        kind = self.title.key.rstrip("0123456789")
        links = [
            anchor
            for anchor in self.others
            if not anchor.is_action and (anchor.fragment or not anchor.key.startswith(kind))
        ]
        has_time = _CLOCK.search(text) or next(self.element.iter("time"), None) is not None
        return any(
            anchor.key[-1].isdigit() or (has_time and anchor.key != self.title.key) for anchor in links
        )


def named_count(text: str) -> int | None:
    """Return the number in words such as "12 comments"."""
    counts = _NAMED_COUNT.findall(text)
    return int(max(counts[0])) if len(counts) == 1 else None


class IndexLayout:
    """Groups a page's links by their place in the markup. Links in the same place make a list."""

    def __init__(self) -> None:
        self._paths: dict[Element, tuple[int, bool]] = {}

    def is_furniture(self, anchor: Anchor) -> bool:
        """Tell whether a link is in a menu, a sidebar or a footer."""
        return self._path(anchor.element)[1]

    def rows(self, anchors: list[Anchor], own_key: str) -> list[Row]:
        """Return the rows of the page's lists, those of the weightiest list first."""
        lists: defaultdict[object, dict[str, Anchor]] = defaultdict(dict)
        # "More" under each of several teasers turns no page.
        steps = Counter(
            text for text, _ in {(each.text, each.key) for each in anchors if each.turn == "next"}
        )
        for anchor in anchors:
            path, is_furniture = self._path(anchor.element)
            is_listed = anchor.text and (steps[anchor.text] > 2 or not _is_pager(anchor))
            if is_listed and not is_furniture and anchor.key != own_key:
                lists[path, _place(anchor.element)].setdefault(anchor.key, anchor)
        rows: dict[Element, Row] = {}
        above_rows: set[Element] = set()
        for members in sorted((list(each.values()) for each in lists.values()), key=_weight, reverse=True):
            free = [each for each in members if rows.keys().isdisjoint(each.element.iterancestors())]
            if not free or 2 * sum(each.is_action for each in free) > len(free):
                continue
            owners = Counter(above for each in members for above in each.element.iterancestors())
            found = [Row(each, _row_of(each, owners, above_rows, len(members) == 1)) for each in free]
            is_wordy = sum(len(each.text) for each in free) >= 15 * len(free) and len(free) >= 3
            for row in found:
                # A thread's address may look like an action or a view, but not in a list so short.
                is_title = len(free) >= 3 and (" " in row.title.text or bool(row.text().strip()))
                is_title &= not _SIGNING_IN.search(row.title.key)
                is_title |= not (row.title.is_action or row.title.is_view) or _is_section(row.title, free)
                if is_title and (row.element is not row.title.element or is_wordy):
                    rows[row.element] = row
                    above_rows.update(row.element.iterancestors())
        for anchor in anchors:
            home = next((rows[above] for above in anchor.element.iterancestors() if above in rows), None)
            if home and anchor is not home.title:
                home.others.append(anchor)
        return list(rows.values())

    def _path(self, element: Element) -> tuple[int, bool]:
        """Return a hash of the tags above an element, and whether any of them is furniture."""
        unknown = []
        current: Element | None = element
        while current is not None and current not in self._paths:
            unknown.append(current)
            current = current.getparent()
        path, is_furniture = (0, False) if current is None else self._paths[current]
        for each in reversed(unknown):
            column = sum(1 for _ in each.itersiblings(preceding=True)) if each.tag == "td" else 0
            path, is_furniture = hash((path, each.tag, column)), is_furniture or _is_furniture(each)
            self._paths[each] = path, is_furniture
        return path, is_furniture


def _is_section(anchor: Anchor, members: list[Anchor]) -> bool:
    """Tell whether a link such as /forums/search is listed with other sections in its folder."""
    folder = anchor.key.rpartition("/")[0]
    beside = (other.key.rpartition("/")[0] for other in members if not other.is_action)
    return bool(folder) and folder in beside and "?" not in anchor.key and not _SIGNING_IN.search(anchor.key)


def _name_in_row(element: Element, cell: Element) -> str:
    """Name an element by its own tag and class and its parent's. A row's own class may alternate."""
    named = takewhile(lambda each: each is not cell, (element, *islice(element.iterancestors(), 1)))
    return " ".join(f"{each.tag!s}.{_first_class(each.get('class'))}" for each in named)


def _place(link: Element) -> tuple[str, str, int]:
    """Return the classes of a link and its parent, and which of a few links in that parent it is."""
    if (parent := link.getparent()) is None:
        return "", "", 0
    siblings = list(islice(parent.iterchildren("a"), _MOST_LINKS_IN_CELL + 1))
    labelled = [each for each in siblings if each is link or (each.text or "").strip()]
    ordinal = labelled.index(link) if len(siblings) <= _MOST_LINKS_IN_CELL and link in labelled else 0
    return _first_class(link.get("class")), _first_class(parent.get("class")), ordinal


def _is_pager(anchor: Anchor) -> bool:
    """A title may begin with "Next" or "More", but then it has more words."""
    if (turn := anchor.turn) is None or len(anchor.text.split()) > 3 or is_heading(anchor.element):
        return False
    # A tracker's rows link by their numbers, each of which has a cell to itself.
    cell = anchor.element.getparent()
    is_id = isinstance(turn, int) and cell is not None and cell.tag == "td" and len(cell) == 1
    return not (
        is_id and any(len(line_of(other)) > _LONGEST_PAGER_CELL for other in anchor.element.xpath("../../td"))
    )


def _row_of(anchor: Anchor, owners: Counter[Element], above_rows: set[Element], is_alone: bool) -> Element:
    """Return the largest element that holds no other link of the list, and no row of another list."""
    row = anchor.element
    for above in anchor.element.iterancestors():
        if owners[above] > 1 or above in above_rows or above.tag in _LARGEST_ROWS:
            break
        row = above
        if is_alone and row.tag in ("tr", "li", "article"):
            return row
    if is_alone:
        return next(anchor.element.iterancestors(*_HEADINGS), anchor.element)
    return row


def _weight(members: list[Anchor]) -> float:
    """Say how much a list's links look like titles, as against dates, authors and links to last posts."""
    element = members[0].element
    names = [each.get("class", "") for each in (element, *islice(element.iterancestors(), 3))]
    weight = float(sum(min(sum(map(str.isalpha, text[:60])), 30) for text in {each.text for each in members}))
    if is_title(element):
        weight *= 4
    # A whole teaser has many classes, among them its author's and its tags'.
    if members[0].fragment or any(_ASIDE_NAME.search(name) for name in names if name.count(" ") < 4):
        weight /= 4
    return weight


def is_title(link: Element) -> bool:
    """Tell whether a link is in a heading or is named a title, though not that of a last post."""
    names = (each.get("class", "") for each in (link, *islice(link.iterancestors(), 1)))
    return is_heading(link) or any(_TITLE_NAME.search(name) and "last" not in name for name in names)


def is_heading(element: Element) -> bool:
    return any(True for _ in element.iterancestors(*_HEADINGS)) or any(True for _ in element.iter(*_HEADINGS))


def _is_furniture(element: Element) -> bool:
    if element.tag in _FURNITURE_TAGS:
        # A teaser's own footer holds its link to the comments.
        return not any(True for _ in element.iterancestors("article"))
    if element.tag not in ("div", "ul", "section", "header", "td"):
        return False
    if not _FURNITURE_NAME.search(f"{element.get('class')} {element.get('id')}"):
        return False
    # Wrappers of the whole page are named for the sidebar that they have.
    links = sum(1 for _ in element.iter("a"))
    is_wrapper = links > 10 and 3 * links > 2 * sum(1 for _ in element.getroottree().iter("a"))
    return not is_wrapper and not any(True for _ in element.iter("main", "article"))


@lru_cache(1024)
def _first_class(names: str | None) -> str:
    return re.sub(r"\d", "", (names or "").strip().partition(" ")[0])


def digest(parts: Iterable[str]) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=6).hexdigest()
