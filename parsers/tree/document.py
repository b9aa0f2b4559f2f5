"""Index a page's tree in one pass, so that later questions need no further pass."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain, compress, repeat
from operator import contains, is_not

import stringzilla

from replytree.parsers.text import UNSEEN_TAGS, line_of
from replytree.parsers.tree.markup import Element, build_page_tree, utf8_of, without_styling
from replytree.parsers.urls import clean_url, resolve_url

_ENCODED_LETTER = re.compile(rb"&#0*(?:[6-9]\d|1[0-2]\d|[xX]0*[4-7][0-9a-fA-F])(?![0-9a-fA-F])")


class Document:
    """Holds a page's tree and its indexes.

    An element's position is its number in page order, so a subtree is a range of positions.
    """

    def __init__(self, html: str, url: str | None) -> None:
        self.html = html
        self.given_url = clean_url(url) if url else None
        self._source = utf8_of(html)
        self.root, self.is_nesting_cut = build_page_tree(without_styling(self._source))
        self.index()

    def index(self) -> None:
        """Build the indexes. Call it again after any change to the tree."""
        elements = list(self.root.iter())
        self.position = dict(zip(elements, range(len(elements)), strict=True))
        self.by_class_attribute: dict[str, list[Element]] = defaultdict(list)
        self.by_id: dict[str, list[Element]] = defaultdict(list)
        self._by_tag: dict[object, list[Element]] = defaultdict(list)
        by_tag, by_class, by_id = self._by_tag, self.by_class_attribute, self.by_id
        # One pass touches each node once, and lxml takes a name as bytes without converting it.
        for element in elements:
            by_tag[element.tag].append(element)
            if names := element.get(b"class"):
                by_class[names].append(element)
            if name := element.get(b"id"):
                by_id[name].append(element)
        self.classes: dict[str, list[list[Element]]] = defaultdict(list)
        for names, group in self.by_class_attribute.items():
            for name in names.split():
                self.classes[name].append(group)
        self._by_attribute: dict[str, list[Element]] = {}
        self._ends: dict[Element, int] = {}
        self._texts: tuple[list[str], list[str]] | None = None
        # Set last, so that it is freed last. A list frees children first, which lxml does fastest.
        self.elements: list[Element] = elements

    @property
    def texts(self) -> tuple[list[str], list[str]]:
        """Return each element's own text and its tail, stripped, by position. Code counts as no text."""
        if self._texts is None:
            own = [text.strip() if (text := element.text) else "" for element in self.elements]
            tails = [text.strip() if (text := element.tail) else "" for element in self.elements]
            for element in chain.from_iterable(map(self._by_tag.__getitem__, UNSEEN_TAGS)):
                own[self.position[element]] = ""
            self._texts = own, tails
        return self._texts

    @cached_property
    def addresses(self) -> list[str]:
        """Return the address of each `a` as written."""
        return list(map(Element.get, self.with_tag("a"), repeat(b"href"), repeat("")))

    @property
    def links(self) -> Iterator[tuple[Element, str]]:
        return zip(self.with_tag("a"), self.addresses, strict=True)

    def links_with(self, text: str) -> Iterator[tuple[Element, str]]:
        return compress(self.links, map(contains, self.addresses, repeat(text)))

    @cached_property
    def pieces(self) -> list[str]:
        """Return every piece of text that the page shows, in no useful order."""
        return list(filter(None, chain(*self.texts)))

    @cached_property
    def names(self) -> str:
        """Return each class and id once, in lower case and with spaces between."""
        joined = " ".join(self._names[0])
        lowered = joined.lower()
        # A few letters have a longer lower case, which would shift the names after them.
        return lowered if len(lowered) == len(joined) else joined.replace("İ", "i").lower()

    @cached_property
    def _names(self) -> tuple[list[str], list[int]]:
        """Return the names, and where each starts in `names`."""
        names = list({**self.classes, **self.by_id})
        return names, [0, *accumulate([len(name) + 1 for name in names])]

    def mentions(self, text: str) -> bool:
        """Return whether the page's source has this text, many times faster than `in` would."""
        return bool(stringzilla.contains(self._source, text.encode()))

    def may_have(self, letters: str) -> bool:
        """Return False if these ASCII letters are nowhere in the source, not even as numeric entities."""
        return self.mentions(letters) or self._has_encoded_letters

    @cached_property
    def _has_encoded_letters(self) -> bool:
        return _ENCODED_LETTER.search(self._source) is not None

    def has_name_with(self, *words: str) -> bool:
        """Return whether a class or id holds any of these words, which are in lower case."""
        return any(stringzilla.contains(self.names, word) for word in words)

    def with_class(self, name: str) -> list[Element]:
        groups = self.classes.get(name, ())
        return groups[0] if len(groups) == 1 else self.merged(groups)

    def with_tag(self, *tags: str) -> list[Element]:
        return self.merged([self._by_tag[tag] for tag in tags]) if len(tags) > 1 else self._by_tag[tags[0]]

    def names_with(self, words: Iterable[str]) -> list[str]:
        """Return the classes and ids that hold any of these words, which are in lower case.

        Searching one string for each word is many times faster than a pattern run on each name.
        """
        text = self.names
        found: dict[str, None] = {}
        names, starts = self._names
        # stringzilla is the faster by far, but counts bytes.
        find = stringzilla.find if text.isascii() else str.find
        for word in words:
            place = find(text, word)
            while place >= 0:
                index = bisect_right(starts, place)
                found[names[index - 1]] = None
                place = find(text, word, starts[index])
        return list(found)

    def named(self, name: str) -> list[list[Element]]:
        """Return the elements that have a name as a class or as their id, in groups."""
        return [*self.classes.get(name, ()), self.by_id.get(name, [])]

    def with_attribute(self, name: str) -> list[Element]:
        if name not in self._by_attribute:
            values = map(Element.get, self.elements, repeat(name.encode()))
            self._by_attribute[name] = list(compress(self.elements, map(is_not, values, repeat(None))))
        return self._by_attribute[name]

    def merged(self, groups: Iterable[list[Element]]) -> list[Element]:
        """Merge lists of elements into one, in page order."""
        filled = list(filter(None, groups))
        if len(filled) < 2:
            return filled[0] if filled else []
        return sorted(dict.fromkeys(chain.from_iterable(filled)), key=self.position.__getitem__)

    def end(self, element: Element) -> int:
        """Return the position after an element's last descendant."""
        if (following := element.getnext()) is not None:
            return self.position[following]
        climbed = []
        current: Element | None = element
        end = len(self.elements)
        while current is not None:
            if (following := current.getnext()) is not None or current in self._ends:
                end = self._ends[current] if following is None else self.position[following]
                break
            climbed.append(current)
            current = current.getparent()
        for last_child in climbed:
            self._ends[last_child] = end
        return end

    def contains(self, outer: Element, inner: Element) -> bool:
        return self.position[outer] <= self.position[inner] < self.end(outer)

    @cached_property
    def meta(self) -> dict[str, str]:
        """Return the first content of each `meta` name or property, which is given in lower case."""
        found: dict[str, str] = {}
        for element in self.with_tag("meta"):
            name = element.get(b"property") or element.get(b"name") or element.get(b"http-equiv")
            if name and (content := element.get(b"content")):
                found.setdefault(name.lower(), content.strip())
        return found

    @cached_property
    def head_links(self) -> dict[str, str]:
        """Return the address of a `link` for each `rel`."""
        return {link.get(b"rel", "").lower(): link.get(b"href", "") for link in self.with_tag("link")}

    @cached_property
    def canonical_url(self) -> str | None:
        return resolve_url(self.given_url, self.head_links.get("canonical") or self.meta.get("og:url"))

    @cached_property
    def url(self) -> str | None:
        return self.given_url or self.canonical_url

    @cached_property
    def base_url(self) -> str | None:
        base = next(iter(self.with_tag("base")), None)
        return (base is not None and resolve_url(self.url, base.get("href"))) or self.url

    @cached_property
    def title(self) -> str:
        title = next(iter(self.with_tag("title")), None)
        return "" if title is None else line_of(title)

    @cached_property
    def heading(self) -> str:
        """Return the title with the first headings, which tell pages apart where all have one title."""
        return " ".join(
            [self.title, *map(line_of, self.with_tag("h1")[:2]), *map(line_of, self.with_tag("h2")[:1])]
        )

    @cached_property
    def language(self) -> str | None:
        """Return the tag that the page declares, such as `de-AT`."""
        declared = self.root.get("lang") or self.root.get("xml:lang")
        declared = declared or self.meta.get("content-language") or self.meta.get("og:locale") or ""
        tag = declared.strip().replace("_", "-")
        primary = tag.partition("-")[0]
        return tag if 2 <= len(primary) <= 3 and primary.isascii() and primary.isalpha() else None
