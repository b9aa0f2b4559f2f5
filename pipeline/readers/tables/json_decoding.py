"""Decode a file of JSON or JSON Lines, in the forms that people and programs save."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.json

from replytree.errors import InputError
from replytree.parsers.api.fragments import Json
from replytree.parsers.fields.nesting import Record, named_rows, walk
from replytree.parsers.fields.structure import matching_mapping
from replytree.pipeline.arrow.columns import common_schema
from replytree.pipeline.readers.inputs import Input, fits
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables.json_stream import JsonStream
from replytree.pipeline.readers.tables.raw_table import (
    CHUNK_BYTES,
    LONGEST_ROW_BYTES,
    numbered,
)

# A document is read whole, unless it is a list of objects or a chat, and is longer than the second size.
LARGEST_DOCUMENT_BYTES, STREAMED_BYTES = 2**30, 2**24
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_REMARKS = ("//", "#", "```")
_GAP = re.compile(r"(?:[\s,;]|(?://|#|```)[^\r\n]*)*+")
_OPENING = re.compile(
    _GAP.pattern + r'(?:(?P<line>\{[ \t]*")|\{\s*"|\[\s*[{\["\]]|"\[(?:\\n| )*\{(?:\\n| )*\\")'
)
_decode = json.JSONDecoder(strict=False).raw_decode


class Documents(NamedTuple):
    """These are some decoded documents, with the number that messages give to each."""

    values: list[Json]
    numbers: list[int]


def numbered_documents(blocks: Iterable[list[Json]]) -> Iterator[Documents]:
    numbers = count(1)
    return (Documents(values, list(islice(numbers, len(values)))) for values in blocks)


def is_json(file: Input, options: ReadOptions) -> bool:
    return _OPENING.match(file.head_text(options.encoding)) is not None


class JsonDecoder:
    """Decode a file. Once its lines are known to be plain rows, Arrow reads blocks that keep their types."""

    def __init__(self, file: Input, options: ReadOptions, report: ImportReport) -> None:
        self._file, self._options, self._report = file, options, report
        self.is_flat = False

    def blocks(self) -> Iterator[Documents | pa.Table]:
        with self._file.open_as_utf8(self._options.encoding) as content:
            start = content.tell()
            is_lines = _holds_lines(content)
            content.seek(start)
            if is_lines:
                yield from self._line_blocks(content)
                return
            is_streamed = not fits(content, STREAMED_BYTES) and (yield from self._parts(content))
            if not is_streamed:
                content.seek(start)
                yield from self._whole(content)

    def _parts(self, content: IO[bytes]) -> Generator[Documents, None, bool]:
        """Read a long document in parts, and return whether it is of a kind that allows that."""
        head = self._file.head_text(self._options.encoding)
        text = io.TextIOWrapper(content, "utf-8")
        is_list = _LIST_OF_OBJECTS.match(head) is not None
        # A chat needs no large sample, and one emoji makes each character of its buffer take four bytes.
        stream = JsonStream(text, CHUNK_BYTES // (1 if is_list else 4), LARGEST_DOCUMENT_BYTES)
        try:
            blocks: Iterator[list[Json]]
            if is_list:
                blocks = stream.lists(may_split=False)
            elif stream.peek() == "{":
                # Elsewhere, what follows a list may be needed to read it.
                first = next(parts := stream.parts(), None)
                mapping = matching_mapping(list(walk([first])))
                if not mapping or mapping.blank_parent != "unknown":
                    return False
                blocks = ([part] for part in chain([first], parts))
            else:
                return False
            # A script that appends to its file leaves one document after another.
            later = (values for _ in iter(stream.peek, "") for values in stream.lists(may_split=False))
            yield from numbered_documents(chain(blocks, later))
        except UnicodeError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self._file} is not valid JSON ({error})") from error
        finally:
            text.detach()
        return True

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
        text = (
            content.read(LARGEST_DOCUMENT_BYTES).decode() if fits(content, LARGEST_DOCUMENT_BYTES) else None
        )
        if text is None:
            raise InputError(
                f"{self._file} is one JSON object of over 1 GB; save it as JSON Lines, a post to a line"
            )
        values, end = list[Json](), 0
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            try:
                value, end = _decode(text, gap.end())
                # A script may save the result of `json.dumps` with `json.dump`.
                value = json.loads(value) if isinstance(value, str) else value
            except (ValueError, RecursionError) as error:
                raise InputError(f"{self._file} is not valid JSON ({error})") from error
            values += value if isinstance(value, list) else _transposed(value) or [value]
        del text, gap
        yield from numbered_documents([named_rows(values) or values] if values else [])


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
