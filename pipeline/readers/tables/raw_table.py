"""Represent a table as its file has it, before its columns have roles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from replytree.pipeline.arrow.columns import column_of

CHUNK_BYTES = 4 * 2**20
CHUNK_ROWS = 30_000
# A row that is longer than this is refused.
LONGEST_ROW_BYTES = 64 * 2**20
# How far down a header is sought.
HEADER_ROWS = 50

# A column of every chunk: the number that a spreadsheet or editor shows for the row.
ROW = "_row_number"


@dataclass(frozen=True)
class RawTable:
    """A raw table is the content of one file or DataFrame."""

    # What messages call it.
    label: str
    # The site of rows that name none.
    site: str
    chunks: Iterator[pa.Table]
    # CSV, Excel and JSON may have been typed by hand; Parquet and DataFrame have exact types and values.
    format: str
    # Columns that the path gives, as in `split=train/part-0.parquet`.
    constants: Mapping[str, str] = field(default_factory=dict)
    # The user named it, and not just its folder.
    is_named: bool = True


def chunk_of(names: Sequence[str], rows: Sequence[Sequence[Any]], numbers: Sequence[int]) -> pa.Table:
    columns = [column_of(values) for values in zip(*rows, strict=True)] or [pa.nulls(0)] * len(names)
    return pa.table([*columns, pa.array(numbers, pa.int64())], [*names, ROW])


def numbered(chunk: pa.Table, first: int) -> pa.Table:
    return chunk.append_column(ROW, pa.array(np.arange(first, first + len(chunk))))


def is_replytree_table(names: Sequence[str]) -> bool:
    """Say whether replytree wrote a table with these columns, so that it needs no tidying."""
    return {"thread_id", "post_id", "position", "parent_source"} <= set(names)
