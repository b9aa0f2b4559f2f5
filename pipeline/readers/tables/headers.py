"""Find a table's header among its first rows, or find that it has none."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from replytree.parsers.fields.names import header_score, simplified
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables import wordpress
from replytree.pipeline.readers.tables.raw_table import HEADER_ROWS

_DATA = re.compile(
    r"-?\d+(?:\.\d+)?$|.*://|.*\d{1,4}[-/.:]\d\d?[-/.:]\d\d|(?:\S+ ){7}|.*\w[.!。！]$", re.DOTALL
)
_NUMERIC = re.compile(r"-?\d")


class HeaderRow(NamedTuple):
    names: list[str]
    # The index of the first row of data.
    first_row: int
    # How well the names are known, and the share of rows that are as wide as most.
    score: float
    regularity: float


def given_names(options: ReadOptions) -> frozenset[str]:
    """Return the simplified names of the columns that the user gave a role."""
    return frozenset(simplified(name) for names in options.given_columns.values() for name in names)


def find_header_row(rows: Sequence[Sequence[Any]], given: frozenset[str]) -> HeaderRow:
    """Take the row with the best known names, or else the first that is as wide as the table."""
    filled = [sum(cell is not None and str(cell).strip() != "" for cell in row) for row in rows]
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    if not widths:
        return HeaderRow([], len(rows), 0, 0)
    width = max(widths, key=lambda each: (widths[each], each))
    regularity = widths[width] / widths.total()
    usual = sorted(filter(None, filled))[widths.total() // 2]
    first = next((at for at, row in enumerate(rows) if len(row) >= width - 1 and filled[at] > usual / 2), 0)

    def score(at: int) -> float:
        cells = [cell for cell in rows[at] if isinstance(cell, str)]
        # A title may have a known word, and so may a row of data.
        if (filled[at] == 1 < usual and regularity > 0.6) or (at > first and any(map(_is_data, rows[at]))):
            return 0
        known = header_score(cells) + 2 * len(given.intersection(map(simplified, cells)))
        return known if at <= first or known >= 2.5 else 0

    best = max(range(min(len(rows), HEADER_ROWS)), key=lambda at: (score(at), -abs(at - first)))
    cells = list(rows[best])
    is_numbered = [str(cell) for cell in cells if cell] in (_counting(len(cells)), _counting(len(cells) - 1))
    # A name is not found again in its own column, except in a repeat of the whole header.
    below = [row for row in rows[best + 1 :] if len(row) == len(cells) and list(row[1:]) != cells[1:]]
    repeats = [cell for at, cell in enumerate(cells) if cell and sum(row[at] == cell for row in below) > 1]
    data_cells = sum(map(_is_data, cells))
    data_cells += 2 * len(repeats) * (data_cells > 0)
    for at, cell in enumerate(cells):
        # Over a column of numbers or dates, a header has a word, and a row of data one more of them.
        if cell and len(below) > 3 and all(_NUMERIC.match(str(row[at])) for row in below):
            data_cells += bool(_NUMERIC.match(str(cell)) and not _is_data(cell)) - (
                not re.search(r"\d", str(cell))
            )
    if data_cells > 0 and not is_numbered and score(best) < max(data_cells, 2):
        names = wordpress.header_for(rows[first]) or [f"column_{number + 1}" for number in range(width)]
        return HeaderRow(names, first, 0, regularity)
    # R writes no name over its row numbers.
    if (
        len(cells) == width - 1 > 1
        and all(str(row[0]).isdecimal() for row in rows[best + 1 :] if row)
        and regularity > 0.8
        and str(rows[best + 1][-1])
    ):
        cells.insert(0, "")
    return HeaderRow(unique_names(cells), best + 1, score(best), regularity)


def unique_names(cells: Iterable[object]) -> list[str]:
    """Return a header's names, with a number on any that is repeated and `Unnamed` for an empty one."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells):
        name = ("" if cell is None else str(cell).strip()) or f"Unnamed: {number}"
        names[f"{name}.{number}" if name in names else name] = None
    return list(names)


def _is_data(cell: Any) -> bool:
    return _DATA.match(cell.strip()) is not None if isinstance(cell, str) else cell is not None


def _counting(size: int) -> list[str]:
    return [str(number) for number in range(size)]
