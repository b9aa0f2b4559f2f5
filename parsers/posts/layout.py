"""Choose which slot holds the posts' authors, which their times and which their text."""

from collections.abc import Callable, Container, Sequence
from functools import cached_property
from itertools import islice

from replytree.parsers.posts.alignment import DATED_LINE, Alignment, Slot
from replytree.parsers.posts.regions import Regions
from replytree.parsers.posts.slot_scores import EMPHASIS, author_score, holds_name, holds_time, time_score
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.quotes import quote_headed_by
from replytree.parsers.words import hints

Elements = list[Element | None]
# The share of posts that must have an element for it to be part of the template.
_USUAL = 0.6
_LEAST_AUTHOR_SCORE = 1.5
_CONTAINERS = ("div", "td", "li", "article", "section", "dd", "blockquote")
_LONGEST_BYLINE = 150


class PostLayout:
    """Learns the parts that a profile did not find. `authors`, `times` and one `text` give the others."""

    def __init__(
        self,
        regions: Regions,
        indices: Sequence[int],
        removed: Container[Element],
        authors: Elements,
        times: Elements,
        text: Element | None = None,
    ) -> None:
        self.alignment = alignment = Alignment(regions, indices, removed)
        self.indices = indices
        self._known_authors, self._known_times, self._known_text = authors, times, text
        self._usual = [slot for slot in alignment.slots if not slot.in_quote and alignment.reach(slot) >= 0.5]

    @cached_property
    def times(self) -> Elements:
        known, slot = self._known_times, self._time_slot
        return [self._element(index, known[index], slot, holds_time) for index in self.indices]

    @cached_property
    def authors(self) -> Elements:
        known, slot = self._known_authors, self._author_slot
        return [self._element(index, known[index], slot, holds_name) for index in self.indices]

    def body(self, index: int) -> Element | None:
        return self.alignment.member(self._body_slot, index)

    @property
    def is_text_mixed(self) -> bool:
        """Return whether the byline shares an element with the text."""
        slots = (self._author_slot, self._time_slot)
        return any(self._body_slot in slot.ancestors() for slot in slots if slot)

    def boilerplate(self) -> set[Element]:
        """Return what the template puts among the writer's paragraphs."""
        body = self._body_slot
        inside = [slot for slot in self._usual if slot is not body and body in slot.ancestors()]
        slots = {slot for slot in inside if self._is_boilerplate(slot)}
        found = {element for element, slot in self.alignment.slot_of.items() if slot in slots}
        found = {element for element in found if quote_headed_by(element) is None}
        for index, author, time in zip(self.indices, self.authors, self.times, strict=True):
            if (text := self.body(index)) is not None:
                marks = (mark for mark in (author, time) if mark is not None)
                within = (mark for mark in marks if self.alignment.regions.document.contains(text, mark))
                found.update(_byline(mark, text) for mark in within)
        return found

    def _element(
        self, index: int, known: Element | None, slot: Slot | None, is_right: Callable[[Element], bool]
    ) -> Element | None:
        """Return a post's element in a slot, or one that stands in for it.

        A guest's name often lacks the link that members have, which shifts the rest of the byline too.
        """
        if known is not None or slot is None:
            return known
        if (own := slot.members.get(index)) is not None and is_right(own):
            return own
        siblings = slot.parent.children.values() if slot.parent and index not in slot.members else ()
        stand_ins = (other for other in siblings if _stands_in_for(other, slot))
        outer = (above for above in islice(slot.ancestors(), 1, 3) if above not in self._around_body)
        found = (self.alignment.member(place, index) for place in (slot, *stand_ins, *outer))
        return next((element for element in found if element is not None and is_right(element)), None)

    def _slot_of_most(self, known: Elements) -> Slot | None:
        slots = [self.alignment.slot_of[element] for element in known if element in self.alignment.slot_of]
        return max(slots[:8], key=slots.count) if 2 * len(slots) > self.alignment.size else None

    @cached_property
    def _time_slot(self) -> Slot | None:
        if known := self._slot_of_most(self._known_times):
            return known
        scores = {slot: time_score(slot, self.alignment.reach(slot)) for slot in self._usual}
        return max((slot for slot in scores if scores[slot] > 0), key=scores.__getitem__, default=None)

    @cached_property
    def _author_slot(self) -> Slot | None:
        if known := self._slot_of_most(self._known_authors):
            return known
        body = self._body_slot
        scores = {
            slot: author_score(slot, self.alignment.reach(slot), body) - number / len(self._usual)
            for number, slot in enumerate(self._usual)
            if slot not in self._around_body or slot is self._time_slot
        }
        likely = (slot for slot in scores if scores[slot] > _LEAST_AUTHOR_SCORE)
        return max(likely, key=scores.__getitem__, default=None)

    @cached_property
    def _body_slot(self) -> Slot:
        """Go down towards the prose, and stop where the writers' own markup begins."""
        known = (self._slot_of_most(self._known_authors), self._time_slot)
        self.alignment.measure_prose({slot.family for slot in known if slot and _has_short_lines(slot)})
        if self._known_text in self.alignment.slot_of:
            return self.alignment.slot_of[self._known_text]
        slot = self.alignment.top
        while slot.children:
            child = max(slot.children.values(), key=_body_score)
            if not self._holds_all_prose(child, slot):
                break
            slot = child
        return slot

    @cached_property
    def _around_body(self) -> set[Slot]:
        return set(self._body_slot.ancestors())

    def _holds_all_prose(self, child: Slot, slot: Slot) -> bool:
        if not child.prose or child.repeats > 0.1 * len(child.members):
            return False
        # Collapsed posts have a byline but no text.
        least = 0.25 if child.prose > 0.9 * slot.prose and child.label else _USUAL
        if max(self.alignment.coverage(child), self.alignment.reach(child)) < least:
            return False
        if child.is_flow or child.in_quote or (child.tag == "p" and not hints.BODY.search(child.names)):
            is_wrapper = child.tag in ("blockquote", "font") or not child.is_flow
            return is_wrapper and self.alignment.coverage(child) > 0.9 and child.prose > 0.97 * slot.prose
        others = [other for other in slot.children.values() if other is not child]
        if any(self._continues(other, child) for other in others):
            return False
        loose = slot.own_prose + sum(other.prose for other in others if self._is_written(other))
        return loose < (0.5 if hints.BODY.search(child.names) else 0.15) * child.prose

    def _continues(self, slot: Slot, sibling: Slot) -> bool:
        """Return whether some posts go on in a second element of the same kind, as after a quote."""
        is_alike = (slot.tag, slot.label) == (sibling.tag, sibling.label)
        return is_alike and self.alignment.coverage(slot) < 0.9 and slot.prose > 0.15 * sibling.prose

    def _is_written(self, slot: Slot) -> bool:
        """Return whether writers, not the template, made this slot."""
        if self.alignment.coverage(slot) < 0.9:
            return slot.is_flow or slot.in_quote or slot.label == DATED_LINE
        return slot.tag in ("p", "blockquote") and not slot.label

    def _is_boilerplate(self, slot: Slot) -> bool:
        body = self._body_slot
        if self.alignment.coverage(slot) < 0.5:
            return False
        is_in_all = slot.parent is body and self.alignment.size > 2 and self.alignment.coverage(slot) > 0.8
        if slot.is_flow:
            return is_in_all and (slot.tag in hints.HEADINGS or not slot.prose)
        if is_in_all and (slot.tag in hints.HEADINGS or slot.prose < 0.1 * body.prose):
            return True
        return slot.prose < 0.4 * body.prose and bool(hints.BOILERPLATE.search(slot.names))


def _byline(mark: Element, body: Element) -> Element:
    """Return the line that an author or date stands in."""
    while mark is not body and (parent := mark.getparent()) is not None and parent is not body:
        if parent.tag in _CONTAINERS or sum(map(len, islice(parent.itertext(), 20))) > _LONGEST_BYLINE:
            break
        mark = parent
    return mark


def _stands_in_for(other: Slot, slot: Slot) -> bool:
    """Return whether it could be a name, and only posts that lack the slot have it."""
    is_likely = hints.AUTHOR.search(other.names) or (other.tag in EMPHASIS and not other.label)
    is_apart = other.members.keys().isdisjoint(slot.members)
    return is_apart and bool(is_likely) and not hints.NOT_AUTHOR.search(other.names)


def _has_short_lines(slot: Slot) -> bool:
    return all(len(text) < _LONGEST_BYLINE for _, text in slot.texts)


def _body_score(slot: Slot) -> float:
    # One long attachment or reply must not outweigh what every post has.
    size = slot.prose * slot.writers.bit_count()
    if hints.BODY.search(slot.names):
        return 2 * size
    return size * (0.3 if hints.AUTHOR.search(slot.names) else 1)
