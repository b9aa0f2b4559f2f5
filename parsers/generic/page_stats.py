"""Index a page's prose, dates, authors and headlines, so that any range is measured at once."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, compress, filterfalse
from operator import sub

from replytree.parsers.dates.written import find_date, has_clock
from replytree.parsers.posts.timestamps import read_timestamp
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints
from replytree.parsers.words.bylines import REPLY_WORDS, SAID
from replytree.parsers.words.names import is_attribution

ElementKind = tuple[str, str]
_DIGIT = re.compile(r"\d")
_SAYS = re.compile(rf"{SAID} ?[:…]", re.IGNORECASE)
# With any white space inside it.
_LONGEST_BYLINE, _LONGEST_AGO = 250, 60
# It begins with a set of characters, by which a search skips most of a text.
_DIGIT_OR_AGO = re.compile(
    r"[\dgcVvyз](?:(?<=\d)|(?<=ag)o\b|(?<=[Hh]ac)e |(?<=[Vv])or e|(?<=l y) a|(?<=наз)ад)"
)


class ElementIndex:
    """Holds some of a page's elements, to be looked up by range."""

    def __init__(self, document: Document, elements: Iterable[Element]) -> None:
        self.elements = sorted(elements, key=document.position.__getitem__)
        self._positions = list(map(document.position.__getitem__, self.elements))

    def all_in(self, start: int, end: int, most: int | None = None) -> list[Element]:
        first, stop = bisect_left(self._positions, start), bisect_left(self._positions, end)
        return self.elements[first : min(stop, first + (most or stop))]

    def first_in(self, start: int, end: int) -> Element | None:
        return next(iter(self.all_in(start, end, most=1)), None)

    def count_in(self, spans: Iterable[tuple[int, int]]) -> int:
        """Return how many of the ranges hold any."""
        positions = self._positions
        return (
            sum([bisect_left(positions, start) < bisect_left(positions, end) for start, end in spans])
            if positions
            else 0
        )

    def any_in(self, start: int, end: int) -> bool:
        return bisect_left(self._positions, start) < bisect_left(self._positions, end)


class PageStats:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.kind: Callable[[Element], ElementKind] = cache(kind_of)
        self.links = ElementIndex(document, document.with_tag("a"))
        # An element's tail is counted just before the element that follows it.
        self._bylines: dict[Element, list[str]] = defaultdict(list)
        self._reply_words: list[Element] = []
        self._tails: list[Element] = []
        # The elements that a word such as "says:" follows.
        self._speakers: list[Element] = []
        elements, (texts, tails) = document.elements, document.texts
        sizes = [*map(len, texts), 0]
        for index, text in compress(enumerate(texts), texts):
            if len(text) < _LONGEST_BYLINE and _may_be_date(text):
                self._bylines[elements[index]].append(text)
            elif len(text) < 14 and text.lower() in REPLY_WORDS:
                self._reply_words.append(elements[index])
        for index, text in compress(enumerate(tails), tails):
            element = elements[index]
            sizes[document.end(element) - 1 if len(element) else index] += len(text)
            if len(text) < _LONGEST_BYLINE and _may_be_date(text):
                self._bylines[parent_of(element)].append(text)
                self._tails.append(element)
            elif text[-1] in ":…" and _SAYS.fullmatch(text):
                self._speakers.append(element)
        self._text = [0, *accumulate(sizes)]
        linked = [0] * len(sizes)
        for link in self.links.elements:
            start = document.position[link]
            end = document.end(link) if len(link) else start + 1
            size = self._text[end] - self._text[start] - len(tails[start])
            linked[start] = max(size, 0)
        self._link_sizes = linked
        self._linked = [0, *accumulate(linked)]
        self._prose = list(map(sub, self._text, self._linked))
        self.total = self.prose(0, len(document.elements))

    def prose(self, start: int, end: int) -> int:
        """Return the length of the text outside links in a range of positions."""
        size = self._prose[end] - self._prose[start]
        return size if size > 0 else 0

    def prose_in(self, element: Element) -> int:
        return self.prose(*self.span(element))

    def span(self, element: Element) -> tuple[int, int]:
        return self.document.position[element], self.document.end(element)

    def linked(self, start: int, end: int) -> int:
        return self._linked[end] - self._linked[start]

    def longest_link(self, start: int, end: int) -> int:
        return max(self._link_sizes[start:end], default=0)

    def is_form(self, box: Element) -> bool:
        """Return whether a box has a field to write in, and no date."""
        return self._text_areas.any_in(*self.span(box)) and not self.dates.any_in(*self.span(box))

    @cached_property
    def _text_areas(self) -> ElementIndex:
        return ElementIndex(self.document, self.document.with_tag("textarea"))

    def anchor_groups(self) -> Iterator[list[Element]]:
        """Yield sets of elements of which each post may have one."""
        yield from self._date_groups
        # Posts may differ in their surroundings, or in their own names as stripes do.
        alike: dict[object, list[list[Element]]] = defaultdict(list)
        for group in self._date_groups:
            alike[self.kind(group[0])].append(group)
            alike[group[0].tag, group[0].getparent()].append(group)
        yield from (self.document.merged(groups) for groups in alike.values() if len(groups) > 1)
        yield from (group for group in self._author_groups if len(group) > 1)
        yield from (group for group in self._grouped(self.reply_links.elements) if len(group) > 1)
        named = self._grouped(self._named(hints.COMMENT, hints.COMMENT_PARTS))
        yield from (group for group in named if len(group) > 1 or hints.is_one_comment(group[0]))

    @cached_property
    def dates(self) -> ElementIndex:
        return ElementIndex(self.document, chain(*self._date_groups))

    @property
    def loose_dates(self) -> list[Element]:
        """Return the elements that a time follows as bare text, where one parent has several such."""
        dated = [
            each for each in self._tails if has_clock(each.tail or "") and is_mostly_date(each.tail or "")
        ]
        parents = Counter(map(parent_of, dated))
        return [each for each in dated if parents[parent_of(each)] > 1 and each not in self.typed]

    @cached_property
    def authors(self) -> ElementIndex:
        signed = filter(self._is_signed, self.dates.elements)
        return ElementIndex(self.document, chain(signed, *self._author_groups))

    @cached_property
    def reply_links(self) -> ElementIndex:
        """Find a word such as "Reply" alone in any element, or first in a link or button."""
        captions = ((found, found.text or "") for found in self.document.with_tag("a", "button"))
        first_words = ((found, text.split()[:1]) for found, text in captions if 0 < len(text) < 32)
        controls = [found for found, words in first_words if words and words[0].lower() in REPLY_WORDS]
        return ElementIndex(self.document, {*self._reply_words, *controls})

    @cached_property
    def comment_headings(self) -> ElementIndex:
        headings = self.document.with_tag("h2", "h3", "h4", "h5")
        unlinked = (heading for heading in headings if not self.linked(*self.span(heading)))
        found = (heading for heading in unlinked if hints.COMMENTS_HEADING.match(line_of(heading).lower()))
        return ElementIndex(self.document, found)

    @cached_property
    def people(self) -> ElementIndex:
        """Find avatars and links to profiles, which say more than a class such as `name`."""
        links = list(
            compress(self.document.with_tag("a"), map(hints.is_profile_link, self.document.addresses))
        )
        images = self.document.with_tag("img")
        avatars = [image for image in images if hints.AVATAR.search(image.get(b"src", "")[:200].lower())]
        return ElementIndex(self.document, [*links, *avatars])

    @cached_property
    def _date_groups(self) -> list[list[Element]]:
        groups = []
        for group in self._grouped(
            sorted({*self._bylines, *self._timed}, key=self.document.position.__getitem__)
        ):
            sample = {*group[:2], group[len(group) // 2], group[-1]}
            if any(map(self._is_date, sample)):
                # In a few, the telling word is part of somebody's name.
                posted = [element for element in group if not self._is_other_date(element)]
                likely = group if len(posted) > 0.75 * len(group) else posted
                groups.append(list(filter(self._is_date, likely)))
        return list(filter(None, groups))

    @cached_property
    def _author_groups(self) -> list[list[Element]]:
        cites = self.document.merged([self.document.with_tag("cite"), self._speakers])
        return self._grouped(
            self.document.merged([self._named(hints.AUTHOR, hints.AUTHOR_PARTS), self.people.elements, cites])
        )

    @cached_property
    def _timed(self) -> set[Element]:
        """Find elements with a time in an attribute, which a script may show."""
        named = (
            element
            for element in self._named(hints.DATE, hints.DATE_PARTS)
            if not len(element) and not element.text
        )
        return {
            *self.document.with_tag("time"),
            *(element for element in named if read_timestamp(element).when),
        }

    def _is_date(self, element: Element) -> bool:
        texts = self._bylines.get(element, [])[:4]
        return element in self._timed or any(map(is_mostly_date, texts))

    def _is_other_date(self, element: Element) -> bool:
        """Return whether a date says when the author joined, or when the post was edited."""
        parent = parent_of(element)
        is_part_of_line = len(parent) == 1 and self.prose_in(parent) < 120
        holders = (element, parent) if is_part_of_line else (element,)
        pieces = (piece for holder in holders for piece in (holder.text, *(child.tail for child in holder)))
        labels = (child.text for child in element[:1] if (child.text or "").rstrip().endswith(":"))
        return hints.NOT_DATE.search(" ".join(filter(None, (*labels, *pieces)))[:300].lower()) is not None

    def _is_signed(self, date: Element) -> bool:
        """Return whether words such as "by" stand with a date."""
        return any(is_attribution((near.text or "").strip()) for near in (date, parent_of(date)))

    def _named(self, pattern: re.Pattern[str], parts: Iterable[str]) -> list[Element]:
        document = self.document
        names = (name for name in document.names_with(parts) if _matches(pattern, name))
        return document.merged(group for name in names for group in document.named(name))

    def _grouped(self, elements: Iterable[Element]) -> list[list[Element]]:
        """Group elements by their kind, and that of their parents up to the first with a name."""
        groups: dict[tuple[ElementKind, ...], list[Element]] = defaultdict(list)
        kind = self.kind
        for element in filterfalse(self.typed.__contains__, elements):
            path = [kind(element)]
            is_named = bool(path[0][1]) and path[0][0] not in ("a", "span")
            above = element.getparent()
            while above is not None and not is_named and len(path) < 4:
                path.append(kind(above))
                is_named, above = bool(path[-1][1]), above.getparent()
            groups[tuple(path)].append(element)
        return list(groups.values())

    @cached_property
    def typed(self) -> set[Element]:
        """Return what is in quotes and code, whose dates, names and comments are not the page's."""
        typed: set[Element] = set()
        for block in self.document.with_tag("blockquote", "pre", "code"):
            if block not in typed and (block.tag != "blockquote" or hints.is_quotation(block)):
                typed.update(block.iter())
        return typed


@lru_cache(maxsize=4096)
def _matches(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.search(name.lower()) is not None


@lru_cache(maxsize=1024)
def is_mostly_date(text: str) -> bool:
    text = " ".join(text.split())
    found = find_date(text) if len(text) < 110 else None
    if found is None:
        return len(text) < 25 and has_clock(text)
    return len(text) - (found.end - found.start) < (60 if found.clock else 35)


def kind_of(element: Element) -> ElementKind:
    """Return the tag, with the first class or else the id, less what differs from post to post."""
    return str(element.tag), _first_class(element.get(b"class")) or hints.id_stem(element)


@lru_cache(maxsize=4096)
def _first_class(names: str | None) -> str:
    return hints.stem(next(iter(hints.steady_classes(names or "")), ""))


def _may_be_date(text: str) -> object:
    return (_DIGIT_OR_AGO if len(text) < _LONGEST_AGO else _DIGIT).search(text) and not text.isdecimal()


def parent_of(element: Element) -> Element:
    parent = element.getparent()
    return element if parent is None else parent
