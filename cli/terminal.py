"""Print to the terminal, in such a way that other people's text cannot drive it."""

import re
import sys
from collections.abc import Iterable, Sequence

PARTLY_DONE = 3
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text))


def show(text: object = "") -> None:
    """Print data, on standard output."""
    print(harmless(text))


def tell(message: object = "") -> None:
    """Print a message, on standard error."""
    print(harmless(message), file=sys.stderr)


def fitted(line: str, width: int) -> str:
    """Cut the line to this many terminal columns."""
    from rich.cells import cell_len, set_cell_size

    return line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…"


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with fractions to three places and `-` for a missing value."""
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        show("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else " ".join(str(value).split())
