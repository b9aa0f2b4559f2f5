"""Write ids into a labels file without revealing names, and find them again in its cells."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence

_PLAIN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/-]*")
_WORD = re.compile(r"[A-Za-z]{3,}")
_PLAIN_WORDS = {"post", "comment", "root", "thread"}


def public_id(id: str) -> str:
    """Return the id itself if it can hold no name or address, and else a digest of it."""
    if _PLAIN_ID.fullmatch(id) and _PLAIN_WORDS.issuperset(_WORD.findall(id.lower())):
        return id
    return "id:" + hashlib.sha256(id.encode()).hexdigest()[:16]


def normalize_id(cell: str | None) -> str:
    """Remove what typing or a spreadsheet changes: case, the sheet's brackets, zeros round a number."""
    return re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", (cell or "").strip("[] ").casefold())


def spellings(id: str | None) -> set[str]:
    """Return the normalised cells that can stand for an id."""
    return {normalize_id(id), normalize_id(public_id(id or ""))}


class IdIndex:
    """Finds the id that a cell stands for."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._exact = {id: index for index, id in enumerate(ids)}
        self._loose = defaultdict(list)
        for index, id in enumerate(ids):
            for spelling in spellings(id):
                self._loose[spelling].append(index)

    def find(self, cell: str) -> int | None:
        """Return the index of the id that the cell equals, or else of the only one that it is like."""
        alike = self._loose.get(normalize_id(cell), [])
        return self._exact.get(cell, alike[0] if len(alike) == 1 else None)
