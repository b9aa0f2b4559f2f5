"""Find one schema for all shards, when inputs bring columns of their own."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import common_schema
from replytree.pipeline.store.shards import Shard
from replytree.schema import POSTS


def shared_schema(stored: Mapping[Shard, pa.Schema], pending: Sequence[Batch]) -> pa.Schema:
    """Return our columns, then every other with a type that holds all of its values unchanged."""
    schemas = [*stored.values(), *(batch.posts.schema for batch in pending)]
    others = common_schema(
        pa.schema({column.name: _plain(column.type) for column in schema if column.name not in POSTS.names})
        for schema in schemas
    )

    def values_to_convert(column: pa.Field) -> Iterator[pa.ChunkedArray]:
        for shard, schema in stored.items():
            if column.name in schema.names and schema.field(column.name).type != column.type:
                yield shard.read_column(column.name)
        yield from (batch.posts[column.name] for batch in pending if column.name in batch.posts.column_names)

    lossless = [
        column if _holds(column.type, values_to_convert(column)) else column.with_type(pa.string())
        for column in _as_read_back(others)
    ]
    return pa.schema([*POSTS, *lossless])


def _plain(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _as_read_back(schema: pa.Schema) -> pa.Schema:
    """Return the types as Parquet reads them back, or they would seem new on every write."""
    file = pa.BufferOutputStream()
    pq.write_table(schema.empty_table(), file)
    return pq.read_schema(pa.BufferReader(file.getvalue()))


def _holds(kind: pa.DataType, columns: Iterator[pa.ChunkedArray]) -> bool:
    """Return whether the type holds every value. A float, for one, cannot hold a 19-digit id."""
    try:
        for column in columns:
            column.cast(kind)
    except pa.ArrowException:
        return False
    return True
