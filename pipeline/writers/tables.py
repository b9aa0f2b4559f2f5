"""Write batches or tables as one Parquet, CSV or JSON Lines file."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.files import replacing
from replytree.pipeline.arrow.columns import Column, as_text, common_schema, conformed, is_text, matches
from replytree.pipeline.arrow.spool import open_spool
from replytree.pipeline.writers.thread_flags import flagged_posts, with_unset_flags
from replytree.schema import INPUT_ROW, POSTS

# A spreadsheet runs such a cell as a formula. Apostrophes count too, so that adding one can be undone.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_ROWS_AT_ONCE = 10_000
# Endings that would surprise as the name of a dataset folder.
_UNWRITTEN = (".tsv", ".xlsx", ".xls", ".ods", ".json", ".ndjson", ".gz", ".zst", ".bz2", ".xz", ".zip")


def is_table_path(path: Path) -> bool:
    """Return whether an output is one table, and not a dataset folder."""
    if path.suffix.lower() in _UNWRITTEN and not path.is_dir():
        raise UsageError(f"cannot write {path.suffix} files; use {', '.join(_WRITERS)} or a folder's name")
    return path.suffix.lower() in _WRITERS


def require_table_path(path: Path) -> None:
    if not is_table_path(path) or path.is_dir():
        raise UsageError(f"{path} must be a file whose name ends in {', '.join(_WRITERS)}")


def write_batches(batches: Iterable[Batch], output: Path) -> None:
    """Write the posts as one table."""
    write_tables(map(flagged_posts, batches), output)


def write_table(table: pa.Table, path: Path) -> None:
    """Write any table, in the format that the path's ending names."""
    write_tables([table], path)


def write_tables(tables: Iterable[pa.Table], path: Path) -> None:
    """Write tables as one, which has the columns of them all."""
    require_table_path(path)
    with open_spool() as spool:
        spooled = [(table.schema, spool.put(table)) for table in tables]
        schema = common_schema([schema for schema, _ in spooled] or [POSTS])
        schema = pa.schema([column for column in schema if column.name != INPUT_ROW])
        alike = (with_unset_flags(conformed(get(), schema)) for _, get in spooled)
        with replacing(path) as draft:
            try:
                _WRITERS[path.suffix.lower()](alike, schema, draft)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(
                    f"a column cannot be written to {path}; drop or convert it ({error})"
                ) from error


def unescape_formulas(column: Column) -> Column:
    """Undo the apostrophe that our CSV puts before anything like a formula."""
    return _edit_matches(column, f"^'{_FORMULA}", lambda found: pc.utf8_slice_codeunits(found, 1))


def _escape_formulas(column: Column) -> Column:
    return _edit_matches(column, f"^{_FORMULA}", lambda found: pc.binary_join_element_wise("'", found, ""))


def _edit_matches(column: Column, pattern: str, edit: Callable[[Column], Column]) -> Column:
    is_match = matches(column, pattern)
    return pc.if_else(is_match, edit(column), column) if is_match.any() else column


def _write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    repetitive = [name for name in schema.names if name not in ("post_id", "parent_id", "text", "url")]
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=repetitive) as writer:
        for table in tables:
            writer.write_table(table)


def _write_csv(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    """Write CSV with all text quoted, so that empty text differs from null."""
    names = _escape_formulas(pa.array(schema.names, pa.string())).to_pylist()
    header = ",".join(name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in names)
    with path.open("wb") as file:
        # Without this mark Excel takes the file for a legacy encoding.
        file.write(codecs.BOM_UTF8 + header.encode() + b"\n")
        for table in _slices(tables):
            cells = pa.table([_as_cells(column) for column in table.columns], names)
            pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(include_header=False))


def _write_json_lines(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for table in _slices(tables):
            rows = pa.table([_as_plain(column) for column in table.columns], schema.names).to_pylist()
            lines = "".join(encode(row) + "\n" for row in rows)
            # Python's splitlines and some editors would break a line at these.
            for character in "\x85\u2028\u2029":
                lines = lines.replace(character, f"\\u{ord(character):04x}")
            file.write(lines)


def _slices(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            yield table.slice(start, _ROWS_AT_ONCE)


def _as_cells(column: Column) -> Column:
    column = _as_plain(column)
    is_written_as_text = is_text(column.type) or pa.types.is_nested(column.type)
    return _escape_formulas(as_text(column)) if is_written_as_text else column


def _as_plain(column: Column) -> Column:
    """Convert times to ISO 8601, and other values that CSV or JSON cannot spell."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        shown = as_text(column.cast(pa.timestamp(column.type.unit)))
        ending = "Z" if column.type.tz else ""
        return pc.replace_substring_regex(shown, r" ([^.]*)(?:\.0*|(\.\d*))?$", rf"T\1\2{ending}")
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column.cast(pa.float64()), None)
    if column.type in (pa.binary(), pa.large_binary()):
        return pa.array([value and value.hex() for value in column.to_pylist()], pa.string())
    return column


_WRITERS = {".parquet": _write_parquet, ".csv": _write_csv, ".jsonl": _write_json_lines}
