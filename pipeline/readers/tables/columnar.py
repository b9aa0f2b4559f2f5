"""Read Parquet files and DataFrames in chunks."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from replytree.errors import InputError
from replytree.pipeline.arrow.columns import column_of
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.tables.headers import unique_names
from replytree.pipeline.readers.tables.raw_table import CHUNK_BYTES, CHUNK_ROWS, numbered
from replytree.schema import POSTS


def is_parquet(file: Input) -> bool:
    return file.head.startswith(b"PAR1")


def read_parquet(file: Input) -> Iterator[pa.Table]:
    try:
        # With these options a huge row group is not read whole.
        with pq.ParquetFile(file.path, pre_buffer=False, buffer_size=2**20) as parquet:
            facts, row = parquet.metadata, 1
            names = unique_names(parquet.schema_arrow.names)
            kept = [name for name in names if not name.startswith("__index_level_")]
            size = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
            rows_at_once = min(CHUNK_ROWS, 1 + CHUNK_BYTES * facts.num_rows // max(size, 1))
            batches = parquet.iter_batches(rows_at_once, use_threads=False) if facts.num_rows else None
            for batch in batches or [parquet.schema_arrow.empty_table()]:
                yield numbered(pa.table(batch.columns, names).select(kept), row)
                row += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file} is a damaged Parquet file ({error})") from error


def read_frame(frame: pd.DataFrame) -> Iterator[pa.Table]:
    """Yield a DataFrame in chunks, with rows numbered from 0 as `iloc` has them."""
    levels = [
        name
        for name in frame.index.names
        if name in (*POSTS.names, "split", "id") and name not in frame.columns
    ]
    frame = frame.reset_index(levels) if levels else frame
    names = unique_names(frame.columns)
    for start in range(0, max(len(frame), 1), CHUNK_ROWS):
        columns = [_column(values) for _, values in frame.iloc[start : start + CHUNK_ROWS].items()]
        yield numbered(pa.table(columns, names), start)


def _column(values: pd.Series) -> pa.Array:
    if values.dtype != object:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, UnicodeError, TypeError):
            pass
    return column_of(values.astype(object).where(values.notna(), None).tolist())
