"""Represent a table as its file has it, before its columns have roles."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from replytree.parsers.fields.roles import Inference
from replytree.pipeline.arrow.columns import column_of
from replytree.pipeline.readers.report import ImportReport

CHUNK_BYTES = 4 * 2**20
CHUNK_ROWS = 30_000
# A row that is longer than this is refused.
LONGEST_ROW_BYTES = 64 * 2**20
# How far down a header is sought.
HEADER_ROWS = 50

# A column of every chunk: the number that a spreadsheet or editor shows for the row.
ROW = "_row_number"
WORKING_PREFIX = "_replytree_"


def working(name: str) -> str:
    """Return the name of a column that only the readers use."""
    return WORKING_PREFIX + name


# Holds `created_at` as it would be if the month comes first, until the whole table has been seen.
MONTH_FIRST = working("month_first")
IS_UNZONED = working("is_unzoned")
# Marks a `created_at` that only orders its row, as the source says no more than `3 weeks ago`.
IS_AGE = working("is_age")


class Content(NamedTuple):
    """The content of a table is its chunks, with the roles if reading them has already shown those."""

    chunks: Iterator[pa.Table]
    inference: Inference | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class RawTable:
    """A raw table is one file or DataFrame, or one export that is read as a table."""

    # What messages call it.
    label: str
    # The site of rows that name none, and the file or folder that it is named after.
    site: str
    path: Path | None
    # Starts reading from the top, and reports damage.
    open: Callable[[ImportReport], Content]
    # CSV, Excel and JSON may have been typed by hand; Parquet and DataFrame have exact types and values.
    format: str
    # Columns that the path gives, as in `split=train/part-0.parquet`.
    constants: Mapping[str, str] = field(default_factory=dict)
    # The user named it, and not just its folder.
    is_named: bool = True
    is_articles: bool = False


def flat_chunk(chunk: pa.Table) -> pa.Table:
    """Replace each column of records by a column for each of their fields, such as `author.name`."""
    while any(pa.types.is_struct(kind) for kind in chunk.schema.types):
        chunk = chunk.flatten()
    return chunk


def chunk_of(names: Sequence[str], rows: Sequence[Sequence[Any]], numbers: Sequence[int]) -> pa.Table:
    columns = [column_of(values) for values in zip(*rows, strict=True)] or [pa.nulls(0)] * len(names)
    return pa.table([*columns, pa.array(numbers, pa.int64())], [*names, ROW])


def numbered(chunk: pa.Table, first: int) -> pa.Table:
    return chunk.append_column(ROW, pa.array(np.arange(first, first + len(chunk))))


def is_replytree_table(names: Sequence[str]) -> bool:
    """Say whether replytree wrote a table with these columns, so that it needs no tidying."""
    return {"thread_id", "post_id", "position", "parent_source"} <= set(names)
