"""Read JSON Lines, and JSON that is a list of records."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import IO, Any

import pyarrow as pa
import pyarrow.json

from replytree.errors import InputError
from replytree.pipeline.arrow.columns import column_of, common_schema
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables.names import REQUIRED, is_whole_header, recognise
from replytree.pipeline.readers.tables.raw_table import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    LONGEST_ROW_BYTES,
    ROW,
    numbered,
)

# A document is read whole, unlike JSON Lines.
LARGEST_DOCUMENT_BYTES = 2**30
_REMARKS = ("//", "#", "```")
_OPENING = re.compile(r'(?:\s|(?://|#|```)[^\r\n]*)*+(?:(?P<line>\{[ \t]*")|\{\s*"|\[\s*[{\]])')
_REPLIES = ("replies", "children", "comments")

Record = dict[str, Any]


def is_json(file: Input, options: ReadOptions) -> bool:
    return _OPENING.match(file.head_text(options.encoding)) is not None


def read_json(file: Input, options: ReadOptions, report: ImportReport) -> Iterator[pa.Table]:
    opening = _OPENING.match(file.head_text(options.encoding))
    problems, is_empty = len(report.unreadable), True
    with file.open_as_utf8(options.encoding) as content:
        if opening and opening["line"]:
            chunks = _line_chunks(file, content, options.columns, report)
        else:
            chunks = (_chunk(records, options.columns)[0] for records in _document(file, content))
        for chunk in chunks:
            is_empty = False
            yield chunk
    if is_empty:
        raise InputError(next(iter(report.unreadable[problems:]), f"{file} is empty"))


def _line_chunks(
    file: Input, content: IO[bytes], given: Mapping[str, str], report: ImportReport
) -> Iterator[pa.Table]:
    """Read JSON Lines. Python finds the columns and their types; Arrow reads blocks that keep to them."""
    line, schema = 1, None
    while block := content.read(CHUNK_BYTES):
        rest = content.readline(LONGEST_ROW_BYTES)
        if len(rest) == LONGEST_ROW_BYTES:
            raise InputError(
                f"{file} has a line of over {LONGEST_ROW_BYTES >> 20} MB; put one post on a line"
            )
        block += rest
        if schema is not None and (chunk := _parse_block(block, schema)) is not None:
            yield numbered(chunk, line)
            line += len(chunk)
            continue
        lines = block.splitlines()
        if records := list(_records(file, lines, line, report)):
            chunk, is_flat = _chunk(records, given)
            yield chunk
            seen = [chunk.drop_columns(ROW).schema, *([schema] if schema else [])]
            schema = common_schema(seen) if is_flat else None
        line += len(lines)


def _parse_block(block: bytes, schema: pa.Schema) -> pa.Table | None:
    try:
        chunk = pyarrow.json.read_json(
            pa.py_buffer(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        chunk.validate(full=True)
    except pa.ArrowException:
        return None
    # Else rows would not be numbered as their lines are.
    return chunk if len(chunk) == block.count(b"\n") + (not block.endswith(b"\n")) else None


def _records(file: Input, lines: list[bytes], first_line: int, report: ImportReport) -> Iterator[Record]:
    decode = json.JSONDecoder(strict=False).raw_decode
    for number, line in enumerate((line.decode().strip() for line in lines), first_line):
        if not line or line.startswith(_REMARKS):
            continue
        try:
            record, end = decode(line)
            if not isinstance(record, dict) or line[end:] not in ("", ","):
                raise json.JSONDecodeError("Expecting one object", line, 0)
        except (ValueError, RecursionError) as error:
            report.unreadable.append(
                f"{file}, line {number}: not valid JSON ({getattr(error, 'msg', error)})"
            )
            continue
        record[ROW] = number
        yield record


def _chunk(records: list[Record], given: Mapping[str, str]) -> tuple[pa.Table, bool]:
    """Return the posts as a table, and whether each was a record of its own."""
    columns = _columns(records)
    has_replies = any(_is_records(value) for name in _REPLIES for value in columns.get(name, ()))
    is_flat = not has_replies and len(records) > 1 and is_whole_header(columns, given)
    columns = columns if is_flat else _columns(_unnested(records, given, has_replies))
    return pa.table({name: column_of(values) for name, values in columns.items()}), is_flat


def _document(file: Input, content: IO[bytes]) -> Iterator[list[Record]]:
    source = content.read(LARGEST_DOCUMENT_BYTES)
    if len(source) == LARGEST_DOCUMENT_BYTES:
        raise InputError(f"{file} is one JSON document of over 1 GB; save it as JSON Lines, a post to a line")
    text = source.decode()
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error})") from error
    items = document if isinstance(document, list) else [document]
    if not all(isinstance(item, dict) for item in items):
        raise InputError(f"{file} is JSON, but not a list of records")
    for start in range(0, len(items), CHUNK_ROWS):
        yield [
            item | {ROW: number} for number, item in enumerate(items[start : start + CHUNK_ROWS], start + 1)
        ]


def _columns(records: list[Record]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys)
    return {name: [record.get(name) for record in records] for name in (*names, ROW)}


def _unnested(records: list[Record], given: Mapping[str, str], has_replies: bool) -> list[Record]:
    """Give each post a record, where posts are listed inside their parent, their thread or a wrapper."""
    for record in records if has_replies else ():
        found = recognise(list(record), given)
        if {"post_id", "title"} <= found.keys() and not {"thread_id", "parent_id"} & found.keys():
            record["thread_id"] = record[found["post_id"]]
    flat, pending = [], records[::-1]
    while pending:
        record = pending.pop()
        found = recognise(list(record), given)
        is_post = "post_id" in found and ("text" in found or "title" in found)
        if is_post and all(isinstance(record.get(found.get(ours, "")), dict | list) for ours in REQUIRED):
            flat += _transposed(record)
            continue
        lists = [name for name in (_REPLIES if is_post else record) if _is_records(record.get(name))]
        for child in reversed([child for name in lists for child in record.pop(name)]):
            pending.append(_with_context(child, record, found, is_post, given))
        if is_post or not lists:
            flat.append({name: value for name, value in record.items() if name not in _REPLIES or value})
    return flat


def _transposed(columns: Record) -> list[Record]:
    """Return the rows of a table that was saved column by column, as pandas does by default."""
    rows: dict[Any, Record] = defaultdict(lambda: {ROW: len(rows) + 1})
    for name, values in columns.items():
        if isinstance(values, dict | list):
            for key, value in values.items() if isinstance(values, dict) else enumerate(values):
                rows[key][name] = value
    return list(rows.values())


def _with_context(
    child: Record, holder: Record, found: Mapping[str, str], is_post: bool, given: Mapping[str, str]
) -> Record:
    """Add what the nesting says: the thread, the parent and the line."""
    own = recognise(list(child), given)
    holder_id = holder.get(found.get("post_id", ""))
    if is_post and child.get(parent := own.get("parent_id", found.get("parent_id", "parent_id"))) is None:
        child[parent] = holder_id
    for ours in ("site", "thread_id"):
        if ours in found and ours not in own:
            child[found[ours]] = holder[found[ours]]
    if not is_post and "thread_id" not in {*found, *own} and holder_id is not None:
        child["thread_id"] = holder_id
    return child | {ROW: holder[ROW]}


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
