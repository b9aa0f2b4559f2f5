"""Derive the Arrow schemas of a dataset's two tables from the fields of `Post` and `Thread`."""

from collections.abc import Collection
from dataclasses import fields
from datetime import datetime
from typing import Any

import pyarrow as pa

from replytree.outcomes import Outcome
from replytree.records import ParentSource, Post, Quote, Thread

TIMESTAMP = pa.timestamp("us", tz="UTC")
QUOTE = pa.struct([("author", pa.string()), ("post_id", pa.string()), ("text", pa.string())])

_ARROW_TYPES: dict[Any, pa.DataType] = {
    **dict.fromkeys((str, str | None, ParentSource | None, Outcome), pa.string()),
    **dict.fromkeys((int, int | None), pa.int32()),
    float | None: pa.float64(),
    bool: pa.bool_(),
    datetime | None: TIMESTAMP,
    list[Quote]: pa.list_(pa.field("element", QUOTE)),
}


def _schema_of(record: type, *unstored: str) -> pa.Schema:
    stored = (each for each in fields(record) if each.name not in unstored)
    return pa.schema({each.name: _ARROW_TYPES[each.type] for each in stored})


POSTS = _schema_of(Post)
THREADS = (
    _schema_of(Thread, "posts", "split")
    .insert(3, pa.field("title", pa.string()))
    .insert(8, pa.field("comments_found", pa.int32()))
)

# These say when and how the stored copy was seen. They differ between equal crawls, and are not published.
OBSERVATION_COLUMNS = ("fetched_at", "seen_at", "whole_at", "held_back")

# Readers of tables add this to posts: the row's index in the input, null for a placeholder. Never stored.
INPUT_ROW = "_input_row"

# What `reconstruct` adds to posts.
PREDICTIONS = pa.schema(
    [
        ("predicted_parent_id", pa.string()),
        ("confidence", pa.float64()),
        ("reason", pa.string()),
        ("predicted_by", pa.string()),
        ("seen_in_training", pa.bool_()),
        ("alternative_ids", pa.list_(pa.field("element", pa.string()))),
        ("alternative_confidences", pa.list_(pa.field("element", pa.float64()))),
        ("predicted_conversation_id", pa.string()),
    ]
)


def microseconds(moment: datetime | None) -> int | None:
    """Return the number that a `TIMESTAMP` column holds for this time."""
    return None if moment is None else round(moment.timestamp() * 1e6)


def with_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the table with the schema's columns first, in their types, and then its other columns.

    A missing column is null, or false for a flag. A column that has one of the schema's names, but values
    that its type cannot hold, is kept as `original_NAME`.
    """
    if list(table.schema)[: len(schema)] == list(schema):
        return table
    others = dict(zip(table.column_names, table.columns, strict=True))
    columns = {}
    for field in schema:
        columns[field.name] = pa.repeat(
            pa.scalar(False if field.type == "bool" else None, field.type), len(table)
        )
        if field.name in others:
            given = others.pop(field.name)
            try:
                columns[field.name] = _cast(given, field.type)
            except pa.ArrowException:
                name = f"original_{field.name}"
                while name in others:
                    name = f"original_{name}"
                others[name] = given
    return pa.table(columns | others)


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    # By way of floats, since tables write whole numbers as "12.0" too.
    is_written_number = pa.types.is_integer(kind) and pa.types.is_string(column.type)
    return (column.cast(pa.float64()) if is_written_number else column).cast(kind)


def prediction_columns(names: Collection[str]) -> list[str]:
    """Return those of these columns that `reconstruct` added.

    It writes `conversation_id`, unless the input has its own, and then `predicted_conversation_id`.
    """
    is_ours = "predicted_parent_id" in names and "predicted_conversation_id" not in names
    return [name for name in names if name in PREDICTIONS.names or (is_ours and name == "conversation_id")]
