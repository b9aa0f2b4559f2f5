"""Find the rows of a table that are no posts."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.pipeline.arrow.columns import Column, Mask, as_mask, as_text, is_among
from replytree.pipeline.readers.tables.values import is_empty

_TOTALS = ("Total", "TOTAL", "Totals", "Grand Total", "Sum")
_RULE = re.compile(r"[-\s]*")


def bare_rows(column: Callable[[str], Column], has_ids: bool) -> Mask:
    """Mark the rows with no text, id or title. Without ids, an author shows a post, such as a sticker."""
    is_bare = is_empty(column("text"))
    for role in ("title", "post_id" if has_ids else "author") if is_bare.any() else ():
        is_bare = is_bare & is_empty(column(role))
    return is_bare


def totals_and_rules(cells: pa.Table, texts: Column) -> Mask:
    rows = np.flatnonzero(is_empty(texts) | as_mask(pc.starts_with(texts, "--")))
    is_out = np.zeros(len(texts), bool)
    is_out[rows] = [is_filler(row) for row in zip(*cells.take(rows).to_pydict().values(), strict=True)]
    return is_out


def headers(cells: pa.Table, texts: Column, text_name: str) -> Mask:
    is_header = as_mask(pc.equal(texts, text_name))
    for name in cells.column_names[:3] if is_header.any() else ():
        if not name.startswith("Unnamed: "):
            is_header &= is_among(as_text(cells[name]), [name])
    return is_header


def is_filler(row: Sequence[object]) -> bool:
    """Say whether a row is empty, a rule of dashes, or a row of totals."""
    cells = (
        cell for cell in row if cell is not None and not (isinstance(cell, str) and _RULE.fullmatch(cell))
    )
    first = next(cells, None)
    return first is None or (
        first in _TOTALS and not any(isinstance(cell, str) and " " in cell for cell in cells)
    )
