"""Read CSV and TSV: with Arrow while they are well formed, and with the csv module from the first flaw."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from replytree.errors import InputError
from replytree.parsers.fields.names import name_scores
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables.headers import find_header_row, given_names
from replytree.pipeline.readers.tables.raw_table import (
    CHUNK_BYTES,
    LONGEST_ROW_BYTES,
    chunk_of,
    is_replytree_table,
    numbered,
)
from replytree.pipeline.writers.tables import unescape_formulas

_SEPARATORS = ",;\t|"
# These count only between known names.
_RARE_SEPARATORS = "$^~"
# For a table of one column, whose commas are text.
_NO_SEPARATOR = "\x1f"
_LINES_SAMPLED = 200
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    # The header's lines with any title above them, the rows that those make, and whether we know a name.
    lines: list[str]
    rows: int
    is_known: bool
    # A space follows every separator.
    is_spaced: bool
    # A row that ends before its text is damaged; other cells at the end may be left off.
    fewest_cells: int


def find_header(file: Input, options: ReadOptions) -> Header:
    """Find the separator that gives the best known names, or else the most regular rows."""
    return _find_header(file.head_text(options.encoding), given_names(options))


# A file is looked at once for its format, and again to be read.
@lru_cache(1)
def _find_header(head: str, given: frozenset[str]) -> Header:
    lines = [line[0] for line in islice(_LINE.finditer(head), _LINES_SAMPLED)]
    found = {}
    for separator in (
        *_SEPARATORS,
        *(each for each in _RARE_SEPARATORS if each in head[:100]),
        _NO_SEPARATOR,
    ):
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, ends = [], [0]
        with suppress(csv.Error):
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        header = find_header_row(rows, given)
        # Sentences have commas too, but with a space after them, and not the same number each.
        is_prose = len(header.names) < 3 and 2 * head.count(f"{separator} ") > head.count(separator)
        is_prose &= header.regularity < 1 or len(rows) < 8
        is_prose |= separator in _RARE_SEPARATORS
        is_split = len(header.names) > 1 and (header.score > 0 or (header.regularity > 0.8 and not is_prose))
        if is_split or separator == _NO_SEPARATOR:
            found[separator] = header, lines[: ends[header.first_row]]
    separator = max(
        found,
        key=lambda each: (
            found[each][0].score
            * (each != _NO_SEPARATOR or found[each][0].first_row == 1)
            * (0.5 if each == _NO_SEPARATOR else 1),
            each != _NO_SEPARATOR,
            found[each][0].regularity,
            len(found[each][0].names),
        ),
    )
    header, above = found[separator]
    is_spaced = bool(above) and above[-1].count(separator + " ") == len(header.names) - 1 > 0
    texts = [name_scores(name).get("text", 0) for name in header.names]
    fewest_cells = texts.index(max(texts)) + 1 if texts else 1
    return Header(header.names, separator, above, header.first_row, header.score > 0, is_spaced, fewest_cells)


def read_delimited(file: Input, options: ReadOptions, report: ImportReport) -> Iterator[pa.Table]:
    header = find_header(file, options)
    chunks = _chunks(file, header, options, report)
    return map(_unescaped, chunks) if is_replytree_table(header.names) else chunks


def _chunks(file: Input, header: Header, options: ReadOptions, report: ImportReport) -> Iterator[pa.Table]:
    row = header.rows + 1
    with file.open_as_utf8(options.encoding) as content:
        content.read(len("".join(header.lines).encode())).decode()
        block = b""
        while not header.is_spaced:
            more = content.read(CHUNK_BYTES)
            block += more
            if not block or not (parsed := _parse_whole_rows(block, header, is_last=not more)):
                break
            chunk, used = parsed
            yield numbered(chunk, row)
            row, block = row + len(chunk), block[used:]
        yield from LenientCsvReader(file, header, _lines(block, content), report).chunks(row)


def _parse_whole_rows(block: bytes, header: Header, is_last: bool) -> tuple[pa.Table, int] | None:
    """Return the rows that end in this block and their length in bytes, or None if malformed."""
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    # Arrow would take in a stray quote, and silently join every row up to the next one.
    outside = data.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    if not np.isin(outside, [_QUOTE, _RETURN, _NEWLINE, ord(header.separator)]).all():
        return None
    end = len(block) if is_last else block.rfind(b"\n") + 1
    while (opened := np.searchsorted(quotes, end)) % 2:
        end = block.rfind(b"\n", 0, quotes[opened - 1]) + 1
    try:
        chunk = pyarrow.csv.read_csv(
            pa.py_buffer(block)[:end],
            pyarrow.csv.ReadOptions(column_names=header.names, use_threads=False, block_size=end + 1),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(header.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not is_replytree_table(header.names),
            ),
        )
    except pa.ArrowInvalid:
        return None
    return chunk, end


def _lines(block: bytes, content: IO[bytes]) -> Iterator[str]:
    content.seek(-len(block), io.SEEK_CUR)
    with io.TextIOWrapper(content, "utf-8", newline="") as text:
        yield from iter(lambda: text.readline(LONGEST_ROW_BYTES + 1), "")


class LenientCsvReader:
    """Read rows with cells missing, quotes that are only text, or a space after each separator."""

    def __init__(self, file: Input, header: Header, lines: Iterator[str], report: ImportReport) -> None:
        self._file, self._header, self._lines, self._import_report = file, header, lines, report
        self._row_lines: list[str] = []
        self._put_back: deque[str] = deque()
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW_BYTES))

    def __iter__(self) -> "LenientCsvReader":
        return self

    def __next__(self) -> str:
        line = self._put_back.popleft() if self._put_back else next(self._lines)
        if len(line) > LONGEST_ROW_BYTES:
            raise InputError(f"{self._file} has a row of more than {LONGEST_ROW_BYTES >> 20} MB")
        self._row_lines.append(line)
        return line

    def chunks(self, first_row: int) -> Iterator[pa.Table]:
        names = self._header.names
        rows, numbers, size = [], [], 0
        for number, cells in enumerate(self._rows(), first_row):
            surplus = cells if len(cells) < self._header.fewest_cells else cells[len(names) :]
            if any(map(str.strip, surplus)):
                cause = f"the header has {len(names)} cells and this row {len(cells)}; is a quote missing?"
                self._import_report.unreadable.append(f"{self._file}, row {number}: {cause}")
                continue
            rows.append([cell or None for cell in cells[: len(names)]] + [None] * (len(names) - len(cells)))
            numbers.append(number)
            size += sum(map(len, self._row_lines)) + 50 * len(names)
            if size > CHUNK_BYTES:
                yield chunk_of(names, rows, numbers)
                rows, numbers, size = [], [], 0
        yield chunk_of(names, rows, numbers)

    def _rows(self) -> Iterator[list[str]]:
        header = self._header
        reader = csv.reader(self, delimiter=header.separator, skipinitialspace=header.is_spaced, strict=True)
        while True:
            self._row_lines = []
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                self._put_back.extendleft(reversed(self._row_lines[1:]))
                cells = self._loose_cells(self._row_lines[0].rstrip("\r\n"))
            yield cells

    def _loose_cells(self, line: str) -> list[str]:
        """Split a line in which quotes count only where they enclose a whole cell."""
        separator = re.escape(self._header.separator)
        cells = re.findall(rf'(?:"((?:[^"]|"")*+)" *|([^{separator}]*)){separator}', line + separator[-1])
        return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _unescaped(chunk: pa.Table) -> pa.Table:
    columns = [unescape_formulas(each) if each.type == pa.string() else each for each in chunk.columns]
    return pa.table(columns, unescape_formulas(pa.array(chunk.column_names)).to_pylist())
