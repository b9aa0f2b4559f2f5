"""Align posts with each other: a slot is the element that has the same place in each."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from replytree.parsers.dates.written import find_date
from replytree.parsers.posts.regions import Regions
from replytree.parsers.text import UNSEEN_TAGS, is_hidden, line_of
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints
from replytree.parsers.words.patterns import word_set

# Tags that writers use themselves.
FLOW_TAGS = word_set("p b i u em strong a font code pre blockquote ul ol h1 h2 h3 h4 h5 h6 center")
DATED_LINE = "dated"
PARAGRAPH_TAGS = word_set("p pre blockquote ul ol")
_EMPTY_TAGS = UNSEEN_TAGS | word_set("br img hr input wbr link path source")
_YEAR_OR_CLOCK = re.compile(r"\d\d[:\d]\d")
_DIGIT = re.compile(r"\d")
# Deeper elements count towards their ancestor's slot.
_DEEPEST_SLOT = 24
_MOST_SLOTS = 2000
# Further like siblings share a slot.
_MOST_ALIKE = 6


@dataclass(slots=True, eq=False)
class Slot:
    parent: "Slot | None"
    tag: str
    # The class or id that the elements share.
    label: str
    names: str
    # Columns in different places are of one family if their elements are named alike.
    family: str
    depth: int = 0
    in_link: bool = False
    in_quote: bool = False
    children: dict[tuple[str, str, int], "Slot"] = field(default_factory=dict)
    # The first element in each post that has one.
    members: dict[int, Element] = field(default_factory=dict)
    repeats: int = 0
    # Each piece of text directly in those elements, with its post.
    texts: list[tuple[int, str]] = field(default_factory=list)
    # How much of the writers' own prose is directly in the slot, and in or below it.
    own_prose: float = 0
    prose: float = 0
    # A bit for each post that has any of that prose.
    writers: int = 0

    @property
    def is_flow(self) -> bool:
        return self.tag in FLOW_TAGS and not self.label

    def ancestors(self) -> Iterator["Slot"]:
        """Yield this slot and those above it."""
        slot: Slot | None = self
        while slot is not None:
            yield slot
            slot = slot.parent


class Alignment:
    """Holds the slots of the posts with these indices; parents come before their children."""

    def __init__(self, regions: Regions, indices: Sequence[int], removed: Container[Element]) -> None:
        self.regions = regions
        self.slots: list[Slot] = []
        self.slot_of: dict[Element, Slot] = {}
        self._removed = removed
        self._least_shared = 0.6 * len(indices)
        self._labels: dict[str, str] = {}
        self._families: dict[str, list[Slot]] = defaultdict(list)
        self.top = self._new_slot(None, "", 0, regions.boxes[indices[-1]])
        for index in indices:
            self._add_post(index)
        # Posts that have nothing to show, such as deleted ones, do not count against a slot.
        self.size = max(len({index for slot in self.slots for index, _ in slot.texts}), 1)

    def unlink(self) -> None:
        """Break the cycles between slots, which would keep the page's tree alive until a collection."""
        for slot in self.slots:
            slot.children.clear()

    def coverage(self, slot: Slot) -> float:
        return min(len(slot.members) / self.size, 1)

    def reach(self, slot: Slot) -> float:
        """Return coverage with that of the slot's family; 0 unless it is the family's largest."""
        family = self._families[slot.family]
        if len(family) < 2 or self.coverage(slot) >= 0.5:
            return self.coverage(slot)
        if slot is not max(family, key=self.coverage):
            return 0
        return min(len({index for other in family for index in other.members}) / self.size, 1)

    def member(self, slot: Slot, index: int) -> Element | None:
        """Return a post's element in a slot, or else its like-named element in another place."""
        alike = (slot, *self._families[slot.family])
        return next((other.members[index] for other in alike if index in other.members), None)

    def measure_prose(self, not_prose: Container[str]) -> None:
        """Measure how much prose each slot holds.

        Text that recurs, such as labels and signatures, is not prose; nor are links and counters.
        `not_prose` names the families of the bylines.
        """
        seen = Counter(text for slot in self.slots if not slot.in_quote for _, text in slot.texts)
        for slot in reversed(self.slots):
            if slot.parent and hints.SIGNATURE.search(slot.label.lower()):
                slot.prose = 0
                continue
            lengths = (
                len(text) / 5 if len(text) < 36 and _DIGIT.search(text) else min(len(text), 600)
                for _, text in slot.texts
                if seen[text] <= 1
            )
            weight = 0 if slot.family in not_prose else 0.1 if slot.in_link else 1
            slot.own_prose = weight * sum(lengths)
            slot.prose += slot.own_prose
            if slot.own_prose:
                slot.writers |= sum({1 << index for index, _ in slot.texts})
            if slot.parent is not None:
                slot.parent.prose += slot.prose
                slot.parent.writers |= slot.writers

    def _add_post(self, index: int) -> None:
        owners, position, removed = self.regions.owners, self.regions.document.position, self._removed
        pending = [(self.regions.boxes[index], self.top)]
        while pending:
            element, slot = pending.pop()
            self.slot_of[element] = slot
            if slot.members.setdefault(index, element) is not element:
                slot.repeats += 1
            if (text := element.text) and (text := text.strip()):
                slot.texts.append((index, text))
            if not len(element):
                continue
            children = []
            counts: dict[tuple[str, str], int] = {}
            for child in element[:]:
                if (text := child.tail) and (text := text.strip()):
                    slot.texts.append((index, text))
                tag = str(child.tag)
                if tag in _EMPTY_TAGS or owners[position[child]] != index or child in removed:
                    continue
                if not child.keys():
                    label: str | None = DATED_LINE if tag == "p" and _is_dated_line(child) else ""
                else:
                    label = self._label(child, tag)
                if label is None or ((label or tag == "a") and _is_filler(child, tag)):
                    continue
                if tag in PARAGRAPH_TAGS and not label:
                    key = (tag, "", 0)
                else:
                    number = counts[tag, label] = counts.get((tag, label), 0) + 1
                    key = (tag, label, number if number < _MOST_ALIKE else _MOST_ALIKE)
                children.append((child, slot.children.get(key) or self._child(slot, key, child)))
            pending += reversed(children)

    def _child(self, parent: Slot, key: tuple[str, str, int], element: Element) -> Slot:
        if parent.depth >= _DEEPEST_SLOT or len(self.slots) >= _MOST_SLOTS:
            return parent
        parent.children[key] = self._new_slot(parent, key[1], key[2], element)
        return parent.children[key]

    def _new_slot(self, parent: Slot | None, label: str, number: int, element: Element) -> Slot:
        tag, names = str(element.tag), hints.names_of(element)
        slot = Slot(parent, tag, label, names, family=label or tag)
        if parent is not None:
            slot.depth = parent.depth + 1
            slot.in_link = parent.in_link or tag == "a"
            is_bare_quote = tag == "blockquote" and not label and hints.is_quotation(element)
            slot.in_quote = parent.in_quote or is_bare_quote or bool(hints.QUOTE.search(names))
            slot.family = label or f"{parent.family} {tag} {number}"
        if not slot.in_quote:
            self._families[slot.family].append(slot)
        self.slots.append(slot)
        return slot

    def _label(self, element: Element, tag: str) -> str | None:
        """Return the first class that most posts could share, else the id's stem.

        None if the element is hidden.
        """
        if element.get(b"style") and is_hidden(element):
            return None
        # The classes of rows take turns, to make stripes.
        names = None if tag == "tr" else element.get(b"class")
        if not names:
            name = hints.id_stem(element) or element.get(b"itemprop")
            return name or (DATED_LINE if tag == "p" and _is_dated_line(element) else "")
        if names not in self._labels:
            steady = hints.steady_classes(names)
            shared = next(filter(self._is_shared, steady), steady[0] if steady else "")
            self._labels[names] = hints.stem(shared)
        if names in ("hidden", "hide", "sr-only"):
            return None
        return self._labels[names] or hints.id_stem(element)

    def _is_shared(self, name: str) -> bool:
        groups = self.regions.document.classes[name]
        return len(groups) >= self._least_shared or sum(map(len, groups)) >= self._least_shared


def _is_dated_line(element: Element) -> bool:
    """Return whether a paragraph is a short line with a date.

    A byline may be a paragraph like any other, except for its date.
    """
    if len(element) > 5 or len(element.text or "") > 80:
        return False
    line = line_of(element)
    found = find_date(line) if len(line) < 120 and _YEAR_OR_CLOCK.search(line) else None
    return found is not None and len(line) - (found.end - found.start) < 60


def _is_filler(element: Element, tag: str) -> bool:
    """Return whether it would only shift its like siblings.

    An anchor, a linked picture, or an editor's byline.
    """
    if tag == "a":
        has_words = (element.text or "").strip() or any(child.tag != "img" or child.tail for child in element)
        return not has_words
    following = element.getnext()
    if following is None or following.get(b"class") != element.get(b"class"):
        return False
    first_words = next(filter(None, map(str.strip, element.itertext())), "")
    return first_words.lower().startswith(("edited", "last edit"))
