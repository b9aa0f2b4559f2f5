"""Replace spans of a text."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    stop: int
    replacement: str


class Edits:
    """Gathers the edits of one text. Of edits that overlap, the first is made."""

    def __init__(self, text: str) -> None:
        self._text, self._taken = text, bytearray(len(text))
        self._chosen: list[Edit] = []

    def overlaps(self, start: int, stop: int) -> bool:
        return self._taken.find(1, start, stop) >= 0

    def add(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            start, stop, _ = edit
            if not self.overlaps(start, stop):
                self._taken[start:stop] = b"\1" * (stop - start)
                self._chosen.append(edit)

    def applied(self) -> str:
        pieces, done = [], 0
        for start, stop, replacement in sorted(self._chosen):
            pieces += [self._text[done:start], replacement]
            done = stop
        return "".join([*pieces, self._text[done:]]) if pieces else self._text


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    gathered = Edits(text)
    gathered.add(edits)
    return gathered.applied()


def longest_first(edits: Iterable[Edit]) -> list[Edit]:
    """Order edits so that a full name is replaced as a whole, and not word by word."""
    return sorted(edits, key=lambda edit: edit.start - edit.stop)
