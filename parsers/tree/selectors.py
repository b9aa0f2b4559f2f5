"""Answer CSS selectors from a document's index, which is several times faster than XPath."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import compress, islice, repeat
from operator import is_not

import cssselect
from cssselect import parser as syntax
from lxml import etree

from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element

Finder = Callable[[Document], list[Element]]
_ATTRIBUTE_SUFFIX = re.compile(r"::attr\(([^()\s]+)\)\s*$")
_BRACKETED = re.compile(r"\[[^][,\\]*\]|\([^(),\\]*\)")
# It has no escape, comment or comma within brackets, so that it can be split without being parsed.
_PLAIN_CSS = re.compile(rf"(?:[\w\s.#,>+~*:-]|{_BRACKETED.pattern})*+", re.ASCII)
_NAME = re.compile(r"[.#]([\w-]+)")
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "exists": lambda _value, _wanted: True,
    "=": str.__eq__,
    "^=": str.startswith,
    "$=": str.endswith,
    "*=": str.__contains__,
    "~=": lambda value, wanted: wanted in value.split(),
}


@dataclass(frozen=True, slots=True)
class Selector:
    """Picks elements, and from each its text or an attribute, perhaps cut down by a pattern."""

    # Empty for the post's own element.
    css: str
    attribute: str | None = None
    pattern: re.Pattern[str] | None = None
    # How many levels to climb from each element picked.
    up: int = 0
    # Whether a post goes on over the siblings that follow the element.
    siblings: bool = False

    @classmethod
    def parse(cls, css: str = "", pattern: str = "", up: int = 0, siblings: bool = False) -> "Selector":
        """Build a selector from CSS that may end in `::attr(NAME)`, as in Scrapy."""
        suffix = _ATTRIBUTE_SUFFIX.search(css)
        elements = css[: suffix.start()] if suffix else css
        compiled = re.compile(pattern) if pattern else None
        return cls(elements.strip(), suffix and suffix[1], compiled, up, siblings)

    def find(self, document: Document) -> list[Element]:
        found: list[Element] = []
        # Most selectors are for another theme, which one look-up shows before any is compiled.
        for name, css in _alternatives(self.css):
            if not name or name in document.classes or name in document.by_id:
                picked = compile_css(css)(document)
                found = document.merged([found, picked]) if found else picked
        if self.up:
            above = (next(islice(element.iterancestors(), self.up - 1, None), None) for element in found)
            return sorted({outer for outer in above if outer is not None}, key=document.position.__getitem__)
        return found

    def value(self, element: Element) -> str | None:
        found = element.get(self.attribute) if self.attribute else line_of(element)
        if found and self.pattern:
            match = self.pattern.search(found)
            return match and match[match.lastindex or 0]
        return found or None

    @property
    def reads_value(self) -> bool:
        """Return whether it says what to read, as opposed to only where."""
        return bool(self.attribute or self.pattern)

    def accepts(self, element: Element) -> bool:
        return not self.reads_value or self.value(element) is not None


Field = tuple[Selector, ...]


def find_all(document: Document, field: Field) -> list[Element]:
    """Return what any of the selectors picks."""
    return document.merged([accepted(document, selector) for selector in field]) if field else []


def find_first(document: Document, field: Field) -> list[Element]:
    """Return what the first selector to pick anything picks."""
    for selector in field:
        if found := accepted(document, selector):
            return found
    return []


def first_value(document: Document, field: Field) -> str | None:
    values = (selector.value(element) for selector in field for element in selector.find(document))
    return next(filter(None, values), None)


def accepted(document: Document, selector: Selector) -> list[Element]:
    found = selector.find(document)
    return list(filter(selector.accepts, found)) if selector.reads_value else found


@cache
def compile_css(written: str) -> Finder:
    """Compile CSS, raising `cssselect.SelectorError` for what is not CSS."""
    finders = list(map(_compile, cssselect.parse(written)))
    return finders[0] if len(finders) == 1 else lambda page: page.merged([find(page) for find in finders])


@cache
def _alternatives(written: str) -> list[tuple[str, str]]:
    """Split a list of selectors, and give each a class or id without which a page has nothing it picks."""
    if not _PLAIN_CSS.fullmatch(written):
        return [("", written)]
    parts = filter(None, map(str.strip, written.split(",")))
    return [(["", *_NAME.findall(_BRACKETED.sub("", part))][-1], part) for part in parts]


class _NotIndexedError(Exception):
    """Signals that the selector needs XPath."""


def _compile(selector: syntax.Selector) -> Finder:
    try:
        if selector.pseudo_element:
            raise _NotIndexedError
        return _finder(selector.parsed_tree)
    except _NotIndexedError:
        written = cssselect.HTMLTranslator().selector_to_xpath(selector, translate_pseudo_elements=True)
        path = etree.XPath(written)
        return lambda document: list(path(document.root))


def _finder(node: syntax.Tree) -> Finder:
    if isinstance(node, syntax.CombinedSelector):
        return _from_one_side(node) or _combined(
            _finder(node.selector), node.combinator, _finder(node.subselector)
        )
    conditions: list[syntax.Tree] = [node]
    while isinstance(conditions[-1], syntax.Class | syntax.Hash | syntax.Attrib | syntax.Negation):
        conditions.append(conditions[-1].selector)
    conditions.sort(key=_cost)
    source = _source(conditions[0])
    rest = conditions[_cost(conditions[0]) < _NEEDS_TEST :]
    # A selector with no tag has `*`, which everything passes.
    tests = [
        _filter(condition)
        for condition in rest
        if not isinstance(condition, syntax.Element) or condition.element
    ]
    if not tests:
        return source

    def find(document: Document) -> list[Element]:
        found = source(document)
        for test in tests if found else ():
            found = test(found)
        return found

    return find


_NEEDS_TEST = 4


def _cost(condition: syntax.Tree) -> int:
    """Rank the parts of a compound selector by how cheaply each gives the candidates."""
    if isinstance(condition, syntax.Hash | syntax.Class):
        return 1 if isinstance(condition, syntax.Class) else 0
    if isinstance(condition, syntax.Attrib):
        return 2 if condition.attrib in ("id", "class") else 5
    return 3 if isinstance(condition, syntax.Element) and condition.element else 6


def _source(condition: syntax.Tree) -> Finder:
    if isinstance(condition, syntax.Hash):
        return lambda document: document.by_id.get(condition.id, [])
    if isinstance(condition, syntax.Class):
        return lambda document: document.with_class(condition.class_name)
    if isinstance(condition, syntax.Element) and (tag := condition.element):
        return lambda document: document.with_tag(tag.lower())
    if not isinstance(condition, syntax.Attrib):
        return lambda document: document.elements
    if condition.attrib not in ("id", "class"):
        name, value = condition.attrib.lower(), (condition.value and condition.value.value) or ""
        if value.isascii() and value.isalpha():
            return lambda document: document.with_attribute(name) if document.may_have(value) else []
        return lambda document: document.with_attribute(name)
    compare, wanted = _comparison(condition)

    def by_value(document: Document) -> list[Element]:
        index = document.by_id if condition.attrib == "id" else document.by_class_attribute
        return document.merged(compress(index.values(), map(compare, index, repeat(wanted))))

    return by_value


def _filter(condition: syntax.Tree) -> Callable[[list[Element]], list[Element]]:
    test = _test(condition)
    if not isinstance(condition, syntax.Attrib):
        return lambda found: list(filter(test, found))
    # Most elements lack the attribute, which is seen without a call into Python.
    name = condition.attrib.lower().encode()
    return lambda found: list(
        filter(test, compress(found, map(is_not, map(Element.get, found, repeat(name)), repeat(None))))
    )


def _test(condition: syntax.Tree) -> Callable[[Element], bool]:
    if isinstance(condition, syntax.Element):
        tag = (condition.element or "").lower()
        return lambda element: not tag or element.tag == tag
    if isinstance(condition, syntax.Class):
        return lambda element: condition.class_name in element.get(b"class", "").split()
    if isinstance(condition, syntax.Hash):
        return lambda element: element.get(b"id") == condition.id
    if isinstance(condition, syntax.Attrib):
        name, (compare, wanted) = condition.attrib.lower().encode(), _comparison(condition)
        return lambda element: (value := element.get(name)) is not None and compare(value, wanted)
    if isinstance(condition, syntax.Negation):
        negated = condition.subselector
        tests = [_test(negated), *([] if isinstance(negated, syntax.Element) else [_base_test(negated)])]
        return lambda element: not all(test(element) for test in tests)
    raise _NotIndexedError


def _base_test(condition: syntax.Tree) -> Callable[[Element], bool]:
    base = getattr(condition, "selector", None)
    if not isinstance(base, syntax.Element):
        raise _NotIndexedError
    return _test(base)


def _comparison(condition: syntax.Attrib) -> tuple[Callable[[str, str], bool], str]:
    if condition.operator not in _COMPARISONS or getattr(condition, "flag", None):
        raise _NotIndexedError
    wanted = (condition.value and condition.value.value) or ""
    if not wanted and condition.operator != "exists":
        raise _NotIndexedError
    return _COMPARISONS[condition.operator], wanted


def _from_one_side(node: syntax.CombinedSelector) -> Finder | None:
    """Avoid listing every element with a common tag, as in `td > .name` and `.author a`."""
    left, right = node.selector, node.subselector
    if node.combinator == ">" and isinstance(left, syntax.Element) and (outer := left.element):
        find_right, tag = _finder(right), outer.lower()
        return lambda document: [
            found
            for found in find_right(document)
            if (parent := found.getparent()) is not None and parent.tag == tag
        ]
    if node.combinator != " " or not isinstance(right, syntax.Element) or not right.element:
        return None
    find_left, tag = _finder(left), right.element.lower()

    def find(document: Document) -> list[Element]:
        found: list[Element] = []
        covered = 0
        for element in find_left(document):
            if document.position[element] >= covered:
                covered = document.end(element)
                found += element.iterdescendants(tag)
        return found

    return find


def _combined(find_left: Finder, combinator: str, find_right: Finder) -> Finder:
    if combinator not in " >+":
        raise _NotIndexedError

    def find(document: Document) -> list[Element]:
        left = find_left(document)
        right = find_right(document) if left else []
        if not right or combinator == " ":
            return right and _inside(document, left, right)
        wanted = set(left)
        neighbour = Element.getparent if combinator == ">" else Element.getprevious
        return [element for element in right if neighbour(element) in wanted]

    return find


def _inside(document: Document, outer: list[Element], inner: list[Element]) -> list[Element]:
    positions = list(map(document.position.__getitem__, inner))
    found: list[Element] = []
    covered = 0
    for element in outer:
        if (start := document.position[element]) >= covered:
            covered = document.end(element)
            found += inner[bisect_left(positions, start + 1) : bisect_left(positions, covered)]
    return found
