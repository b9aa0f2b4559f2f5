"""Provide the operations on Arrow columns that reading, merging and writing tables share."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import with_columns as with_columns

Column: TypeAlias = pa.Array | pa.ChunkedArray
Mask = NDArray[np.bool_]
Rows = NDArray[np.int64]
# Microseconds since 1970, or NaN for an unknown time, which is neither before nor after another.
Times = NDArray[np.float64]

_MOST_FIELDS = 100


def column_of(values: Sequence[Any]) -> pa.Array:
    """Convert Python values to a column of their one type, or else of text."""
    kinds = set(map(type, values))
    # Arrow would cut the times off a mixture with dates, and give every record a field for each key.
    is_mixed = {date, datetime} <= kinds or (str in kinds and kinds - {str, type(None)})
    keys = {key for value in values if isinstance(value, dict) for key in value} if dict in kinds else ()
    if not is_mixed and len(keys) <= _MOST_FIELDS:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
            pass
    return pa.array([_text_of(value) for value in values], pa.string())


def as_text(column: Column) -> Column:
    """Convert any column to text; lists and records become JSON."""
    if pa.types.is_nested(column.type):
        return pa.array([_text_of(value) for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def as_mask(column: Column) -> Mask:
    """Convert a boolean column to a NumPy mask, with null as false."""
    return np.array(column.fill_null(False), dtype=np.bool_)


def as_times(column: Column) -> Times:
    return np.array(column.cast(pa.int64()).cast(pa.float64(), safe=False), np.float64).copy()


def matches(column: Column, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(column, pattern))


def is_among(column: Column, values: Iterable[str]) -> Mask:
    return as_mask(pc.is_in(column, pa.array(list(values), pa.string())))


def count_values(columns: Iterable[Column]) -> Counter[str]:
    """Count how often each text occurs in these columns."""
    counts: Counter[str] = Counter()
    for column in columns:
        values, numbers = pc.value_counts(column.drop_null()).flatten()
        counts.update(dict(zip(values.to_pylist(), numbers.to_pylist(), strict=True)))
    return counts


def null_where(column: Column, mask: Mask) -> Column:
    return pc.if_else(mask, None, column) if mask.any() else column


def take_rows(column: Any, rows: Rows) -> Any:
    """Take rows of a column or table, with nulls for -1."""
    return column.take(pa.array(rows, mask=rows < 0))


def joined(*columns: Column | Rows) -> Column:
    """Join several columns into one key, which is null where any of them is."""
    texts = (as_text(pa.array(column) if isinstance(column, np.ndarray) else column) for column in columns)
    return pc.binary_join_element_wise(*texts, "\0")


def find(wanted: Column, keys: Column) -> Rows:
    """Return the first row of `keys` that equals each wanted value, or -1."""
    return np.array(pc.index_in(wanted, keys, skip_nulls=True).fill_null(-1), dtype=np.int64)


def tuples(table: pa.Table, *names: str) -> Iterator[tuple[Any, ...]]:
    """Yield each row's values in these columns."""
    return zip(*(table[name].to_pylist() for name in names), strict=True)


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return a schema of every column, with a type that holds all its values, or else text."""
    kinds: dict[str, pa.DataType] = {}
    for schema in schemas:
        for column in schema:
            kinds[column.name] = _common_type(kinds.get(column.name, column.type), column.type)
    return pa.schema(kinds)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Give the table the columns and types of a schema from `common_schema`."""
    present = dict(zip(table.column_names, table.columns, strict=True))
    columns = [_converted(present.get(each.name, pa.nulls(len(table))), each.type) for each in schema]
    return pa.table(columns, schema=schema)


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second:
        return first
    try:
        schemas = [pa.schema({"column": kind}) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.string()


def _converted(column: Column, kind: pa.DataType) -> Column:
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    return as_text(column) if kind == pa.string() else column.cast(kind, safe=not pa.types.is_floating(kind))


def _text_of(value: Any) -> str | None:
    if isinstance(value, list | dict | bool):
        value = json.dumps(value, ensure_ascii=False, default=str)
    elif value is None or (isinstance(value, float) and value != value):
        return None
    # JSON can hold half of a surrogate pair, which UTF-8 cannot.
    return str(value).encode(errors="replace").decode()
