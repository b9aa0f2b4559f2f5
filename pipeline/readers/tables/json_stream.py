"""Decode a long JSON document a part at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from replytree.parsers.api.fragments import Json

_SPACE = re.compile(r"\s*")
_decode = json.JSONDecoder(strict=False).raw_decode


class JsonStream:
    """Read a document whose bulk is in lists, in parts of about `size` characters. `most` limits an item."""

    def __init__(self, text: IO[str], size: int, most: int) -> None:
        self._text, self._size, self._most = text, size, most
        self._buffer, self._at, self._dropped = "", 0, 0
        # The next value with its end in the buffer, once it has been decoded.
        self._decoded: tuple[Json, int] | None = None

    def parts(self) -> Iterator[Json]:
        """Yield the next value whole, or a long one as several values that each have some of its items.

        Each part of an object repeats the plain fields that come before its long list.
        """
        if not self._is_long():
            yield self._value()
        elif self.peek() == "[":
            yield from self.lists(may_split=True)
        else:
            yield from self._objects()

    def lists(self, *, may_split: bool) -> Iterator[list[Json]]:
        """Yield the items of the next value, which is a list, some at a time."""
        items, start, has_runs = list[Json](), self._place, True
        for _ in self._items("[]"):
            run = self._run() if has_runs else []
            has_runs = bool(run)
            if run:
                yield items + run
                items, start = [], self._place
                continue
            for item in self.parts() if may_split else [self._value()]:
                items.append(item)
                if self._place - start >= self._size:
                    yield items
                    items, start = [], self._place
        if items:
            yield items

    def peek(self) -> str:
        """Return the next character that is not a space, which is empty at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._at = space.end() if space else self._at
            is_enough = self._decoded or len(self._buffer) - self._at >= self._size
            if is_enough or not self._read(2 * self._size):
                return self._buffer[self._at : self._at + 1]

    def _run(self) -> list[Json]:
        """Decode at once the items before the last that starts like the next, which is far faster."""
        self.peek()
        opening = "".join(self._buffer[self._at : self._at + 100].partition(":")[:2])
        end = self._buffer.rfind(opening, self._at + 1, self._at + self._size)
        text = self._buffer[self._at : max(end, 0)].rstrip()
        # A cut inside an item leaves a bracket open, and one past the list leaves some text over.
        with suppress(ValueError):
            items, used = _decode(f"[{text[:-1]}]")
            if text.endswith(",") and used == len(text) + 1:
                self._at += len(text) - 1
                return list(items)
        return []

    def _objects(self) -> Iterator[Json]:
        fields: dict[str, Json] = {}
        for _ in self._items("{}"):
            key = str(self._value())
            self._take(":")
            if not self._is_long():
                fields[key] = self._value()
                continue
            for part in self.parts():
                yield fields | {key: part}
                fields = {name: value for name, value in fields.items() if not _has_list(value)}
        if _has_list(fields):
            yield fields

    def _items(self, brackets: str) -> Iterator[None]:
        """Stop before each item of a list or object."""
        self._take(brackets[0])
        is_first = True
        while self.peek() != brackets[1]:
            if not is_first:
                self._take(",")
            is_first = False
            yield
        self._take(brackets[1])

    def _is_long(self) -> bool:
        """Say whether the next value is a list or object that does not end in the buffer."""
        if self.peek() not in ("[", "{"):
            return False
        try:
            self._decoded = self._decoded or _decode(self._buffer, self._at)
        except json.JSONDecodeError:
            return True
        return False

    def _value(self) -> Json:
        self.peek()
        while not self._decoded:
            try:
                self._decoded = _decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                left = len(self._buffer) - self._at
                if left > self._most or not self._read(left):
                    raise ValueError(f"{error.msg}, at character {self._dropped + error.pos:,}") from None
        (value, self._at), self._decoded = self._decoded, None
        return value

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise ValueError(f"Expecting {mark!r}, at character {self._place:,}")
        self._at += 1

    def _read(self, size: int) -> bool:
        if more := self._text.read(size):
            self._buffer, self._at, self._dropped = self._buffer[self._at :] + more, 0, self._place
        return bool(more)

    @property
    def _place(self) -> int:
        return self._dropped + self._at


def _has_list(value: Json) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and any(map(_has_list, value.values())))
