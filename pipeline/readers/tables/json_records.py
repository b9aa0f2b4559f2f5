"""Read JSON and JSON Lines as a table of posts, wherever in each document those lie."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.json

from replytree.errors import InputError
from replytree.parsers.api.fragments import Json
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import (
    IS_ARTICLE,
    TOP,
    Node,
    Record,
    flat_columns,
    flatten,
    people,
    walk,
)
from replytree.parsers.fields.roles import SAMPLE_ROWS, Inference
from replytree.parsers.fields.structure import infer_structure, matching_mapping, unused_lists
from replytree.pipeline.arrow.columns import column_of, common_schema
from replytree.pipeline.readers.formats import RecordFormat
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables.raw_table import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    LONGEST_ROW_BYTES,
    ROW,
    Content,
    numbered,
)
from replytree.pipeline.readers.tables.roles import listed

# A document is read whole, unlike JSON Lines.
LARGEST_DOCUMENT_BYTES = 2**30
_RECORDS_AT_ONCE = 5000
_NODES_SAMPLED = 50_000
_REMARKS = ("//", "#", "```")
_GAP = re.compile(r"(?:[\s,;]|(?://|#|```)[^\r\n]*)*+")
_OPENING = re.compile(_GAP.pattern + r'(?:(?P<line>\{[ \t]*")|\{\s*"|\[\s*[{\["\]])')
_decode = json.JSONDecoder(strict=False).raw_decode


class Documents(NamedTuple):
    """These are some decoded documents, with the number that messages give to each."""

    values: list[Json]
    numbers: list[int]


def is_json(file: Input, options: ReadOptions) -> bool:
    return _OPENING.match(file.head_text(options.encoding)) is not None


def read_json(file: Input, options: ReadOptions, report: ImportReport, least_evidence: int = 1) -> Content:
    problems = len(report.unreadable)
    reader = _JsonReader(file, options, report)
    blocks = reader.blocks()
    first = next(blocks, None)
    if first is None:
        raise InputError(next(iter(report.unreadable[problems:]), f"{file} is empty"))
    assert isinstance(first, Documents)
    content = read_documents(first, blocks, options, least_evidence=least_evidence)
    reader.is_flat = content.inference is None
    return content


def read_records(
    export: RecordFormat, inputs: Sequence[Input], options: ReadOptions, report: ImportReport
) -> Content:
    """Read an export whose reader gives one record for each post."""
    records, numbers = export.records(inputs, options, report), count(1)
    lists = iter(lambda: list(islice(records, _RECORDS_AT_ONCE)), [])
    blocks = (Documents(values, list(islice(numbers, len(values)))) for values in lists)
    return read_documents(next(blocks, Documents([], [])), blocks, options, export.mapping)


def read_documents(
    first: Documents,
    others: Iterable[Documents | pa.Table],
    options: ReadOptions,
    mapping: FieldMapping | None = None,
    least_evidence: int = 1,
) -> Content:
    """Find the posts in the first documents, and read all the documents in that way."""
    sample = _sample(first)
    given = options.field_mapping
    if (
        mapping := given
        if given.records
        else mapping or (None if given.columns else matching_mapping(sample))
    ):
        found: Inference | None = Inference(replace(mapping, records=mapping.records or (TOP,)), {})
    else:
        found = infer_structure(sample, options.given_columns, least_evidence=least_evidence)
    if found is None and least_evidence > 1:
        return Content(iter([pa.table({ROW: pa.nulls(0, pa.int64())})]))
    if found is None or (
        found.mapping.records == (TOP,)
        and not (found.mapping.name or found.mapping.article or found.mapping.is_nested)
    ):
        return Content(_chunks(chain([first], others), None))
    mapping = found.mapping
    notes = [f"read the posts in {listed(mapping.records)}"] * (
        mapping.records != (TOP,) and not mapping.name
    )
    if unused := unused_lists(sample, mapping):
        notes.append(f"did not read the lists {listed(unused)}")
    inference = Inference(replace(mapping, columns=flat_columns(mapping)), found.rivals)
    keeps_all = not mapping.platform or options.keep_everything or bool(options.columns)
    wanted = None if keeps_all else {*chain(*inference.mapping.columns.values()), *mapping.skip, IS_ARTICLE}
    if wanted and (
        others_here := sorted(
            {name for node in sample if node.kind in mapping.records for name in node.fields}
            - wanted
            - {*mapping.records},
            key=len,
        )
    ):
        notes.append(f"left out the fields {listed(others_here)}")
    return Content(_chunks(chain([first], others), mapping, wanted), inference, notes)


def _sample(documents: Documents) -> list[Node]:
    """Take the first nodes of each kind, so that a long list does not hide those after it."""
    counts, sample = Counter[str](), []
    for node in islice(walk(documents.values[:SAMPLE_ROWS]), _NODES_SAMPLED):
        counts[node.kind] += 1
        if counts[node.kind] <= SAMPLE_ROWS:
            sample.append(node)
    return sample


def _chunks(
    blocks: Iterable[Documents | pa.Table], mapping: FieldMapping | None, wanted: set[str] | None = None
) -> Iterator[pa.Table]:
    """Without a mapping, each document is a row."""
    for block in blocks:
        if isinstance(block, pa.Table):
            yield block
            continue
        nodes = walk(block.values)
        if mapping is None:
            rows: Iterator[tuple[Node, Record]] = (
                (node, node.fields) for node in nodes if node.holder is None
            )
        else:
            rows = flatten(nodes, mapping, people(walk(block.values), mapping))
        while True:
            some = list(islice(rows, CHUNK_ROWS))
            yield _table([row for _, row in some], [block.numbers[node.document] for node, _ in some], wanted)
            if len(some) < CHUNK_ROWS:
                break


def _table(rows: list[Record], numbers: list[int], wanted: set[str] | None) -> pa.Table:
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
    columns = {
        name: column_of([row.get(name) for row in rows]) for name in names if not wanted or name in wanted
    }
    return pa.table(columns | {ROW: pa.array(numbers, pa.int64())})


class _JsonReader:
    """Decode a file. Once its lines are known to be plain rows, Arrow reads blocks that keep their types."""

    def __init__(self, file: Input, options: ReadOptions, report: ImportReport) -> None:
        self._file, self._options, self._report = file, options, report
        self.is_flat = False

    def blocks(self) -> Iterator[Documents | pa.Table]:
        with self._file.open_as_utf8(self._options.encoding) as content:
            start = content.tell()
            is_lines = _holds_lines(content)
            content.seek(start)
            yield from self._line_blocks(content) if is_lines else self._whole(content)

    def _line_blocks(self, content: IO[bytes]) -> Iterator[Documents | pa.Table]:
        line, schema = 1, None
        while block := content.read(CHUNK_BYTES):
            rest = content.readline(LONGEST_ROW_BYTES)
            if len(rest) == LONGEST_ROW_BYTES:
                raise InputError(
                    f"{self._file} has a line of over {LONGEST_ROW_BYTES >> 20} MB; put one post on a line"
                )
            block += rest
            if schema is not None and (chunk := _parse_block(block, schema)) is not None:
                yield numbered(chunk, line)
                line += len(chunk)
                continue
            lines = block.splitlines()
            documents = self._decode_lines(lines, line)
            line += len(lines)
            if documents.values:
                yield documents
                schema = _schema_of(documents.values, schema) if self.is_flat else None

    def _decode_lines(self, lines: list[bytes], first_line: int) -> Documents:
        documents = Documents([], [])
        for number, line in enumerate((line.decode().strip() for line in lines), first_line):
            if not line or line.startswith(_REMARKS):
                continue
            try:
                record, end = _decode(line)
                if not isinstance(record, dict | list) or line[end:] not in ("", ","):
                    raise json.JSONDecodeError("Expecting one object", line, 0)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                self._report.unreadable.append(f"{self._file}, line {number}: not valid JSON ({cause})")
                continue
            documents.values.append(record)
            documents.numbers.append(number)
        return documents

    def _whole(self, content: IO[bytes]) -> Iterator[Documents]:
        """Read one document, or several that were written one after another."""
        text = content.read(LARGEST_DOCUMENT_BYTES).decode() if _fits(content) else None
        if text is None:
            raise InputError(
                f"{self._file} is one JSON document of over 1 GB; save it as JSON Lines, a post to a line"
            )
        values, end = list[Json](), 0
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            try:
                value, end = _decode(text, gap.end())
            except (ValueError, RecursionError) as error:
                raise InputError(f"{self._file} is not valid JSON ({error})") from error
            values += value if isinstance(value, list) else _transposed(value) or [value]
        del text, gap
        if values:
            yield Documents(values, list(range(1, len(values) + 1)))


def _fits(content: IO[bytes]) -> bool:
    start = content.tell()
    content.seek(start + LARGEST_DOCUMENT_BYTES)
    is_within = not content.read(1)
    content.seek(start)
    return is_within


def _holds_lines(content: IO[bytes]) -> bool:
    """Tell JSON Lines, whose first line may be damaged, from a document with one record to a line."""
    lines = (line.strip() for line in iter(lambda: content.readline(LONGEST_ROW_BYTES), b""))
    first, *second = list(
        islice((line for line in lines if line and not line.startswith((b"//", b"#", b"```"))), 2)
    ) or [b""]
    if not second or not first.startswith((b'{"', b'{ "', b"[{")):
        return False
    with suppress(ValueError, RecursionError):
        return bool(_decode(first.decode(errors="replace")))
    return first.startswith(b"{") and second[0].startswith(b"{") and not first.endswith((b"[", b"{", b","))


def _schema_of(records: list[Json], before: pa.Schema | None) -> pa.Schema | None:
    try:
        kind = pa.array(records).type
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return None
    return (
        common_schema([pa.schema(kind), *([before] if before else [])]) if pa.types.is_struct(kind) else None
    )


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


def _transposed(document: Json) -> list[Record]:
    """Return the rows of a table that was saved column by column, as pandas does. Other JSON has none."""
    if not isinstance(document, dict):
        return []
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        with suppress(TypeError, ValueError):
            return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
    columns = list(document.values())
    if len(columns) < 2 or not all(
        isinstance(each, dict | list) and len(each) == len(columns[0]) for each in columns
    ):
        return []
    cells = [dict(enumerate(each)) if isinstance(each, list) else each for each in columns]
    if not all(str(key).isdecimal() for each in cells for key in each) or all(
        isinstance(value, dict | list) for each in cells for value in each.values()
    ):
        return []
    rows: dict[Any, Record] = defaultdict(dict)
    for name, column in zip(document, cells, strict=True):
        for key, value in column.items():
            rows[key][name] = value
    return list(rows.values())
