"""Record which post each part of a page belongs to."""

from collections.abc import Container, Sequence
from functools import partial
from typing import NamedTuple

from replytree.parsers.posts.runs import head_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import Field, Selector

NO_POST = -1


class Match(NamedTuple):
    element: Element
    selector: Selector
    # The value, if the selector says exactly what to read.
    given: str | None

    @property
    def value(self) -> str | None:
        return self.given or self.selector.value(self.element)


# This skips a call into Python for each field of each post.
_new_match = partial(tuple.__new__, Match)


class Regions:
    """Holds each post's region, which is its box less the posts nested in that."""

    def __init__(self, document: Document, boxes: Sequence[Element], unlike: Container[Element] = ()) -> None:
        self.document = document
        self.boxes, self.unlike = boxes, unlike
        # The posts' indices, in groups that share their markup.
        usual = [index for index, box in enumerate(boxes) if box not in unlike]
        others = [index for index, box in enumerate(boxes) if box in unlike]
        self.templates = list(filter(None, (usual, others)))
        self.starts = [document.position[box] for box in boxes]
        self.ends = [document.end(box) for box in boxes]
        self.owners = [NO_POST] * len(document.elements)
        # The post in whose region each box lies.
        self.enclosing: list[int] = []
        for index, (start, end) in enumerate(zip(self.starts, self.ends, strict=True)):
            self.enclosing.append(self.owners[start])
            self.owners[start:end] = [index] * (end - start)

    def __len__(self) -> int:
        return len(self.boxes)

    def owner(self, element: Element) -> int:
        return self.owners[self.document.position[element]]

    def head(self, index: int) -> list[Element]:
        """Return a post's elements up to the first post nested in it."""
        start, end = self.starts[index], self.ends[index]
        if index + 1 < len(self.starts):
            end = min(end, self.starts[index + 1])
        return self.document.elements[start:end]

    def first_matches(self, field: Field) -> list[Match | None]:
        """Return, for each post, the first element picked by the first selector that picks one in it."""
        matches: list[Match | None] = [None] * len(self.boxes)
        missing = len(matches)
        owners, position = self.owners, self.document.position
        for selector in field:
            if not missing:
                break
            is_plain = not selector.reads_value
            for element in selector.find(self.document) if selector.css else map(head_of, self.boxes):
                index = owners[position[element]]
                if index != NO_POST and matches[index] is None:
                    given = None if is_plain else selector.value(element)
                    if is_plain or given is not None:
                        matches[index] = _new_match((element, selector, given))
                        missing -= 1
        return matches

    def values(self, field: Field) -> list[str | None]:
        return [match and (match.given or match.value) for match in self.first_matches(field)]
