"""Read Excel and OpenDocument workbooks."""

import shlex
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from replytree.errors import InputError
from replytree.parsers.fields.roles import infer_roles
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables.headers import HeaderRow, find_header_row, given_names
from replytree.pipeline.readers.tables.raw_table import CHUNK_ROWS, HEADER_ROWS, Content, chunk_of
from replytree.pipeline.readers.tables.roles import listed

LARGEST_UNPACKED_BYTES = 4 * 2**30
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\x03\x04"
# Spreadsheets round whole numbers from here up.
_EXACT_BELOW = 1e15


def is_workbook(file: Input) -> bool:
    if not (file.head.startswith(_ZIP) and zipfile.is_zipfile(file.path)):
        return file.head.startswith(_OLD_EXCEL)
    with zipfile.ZipFile(file.path) as archive:
        is_excel = any(name.startswith("xl/workbook.") for name in archive.namelist())
        if is_excel and sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED_BYTES:
            raise InputError(f"{file} unpacks to more than 4 GB; save it as CSV")
    return is_excel or b"opendocument.spreadsheet" in file.head[:200]


def read_workbook(file: Input, options: ReadOptions) -> Content:
    try:
        with file.path.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            sheet, others = _choose_sheet(file, workbook, options)
    except CalamineError as error:
        raise InputError(f"{file} cannot be opened as a workbook ({error})") from error
    notes = [f"read the sheet {listed([sheet.name])}, and not {listed(others)}"] if others else []
    return Content(_chunks(sheet, _find_header(sheet, options)), notes=notes)


def _chunks(sheet: CalamineSheet, header: HeaderRow) -> Iterator[pa.Table]:
    number, rows = header.first_row, islice(sheet.iter_rows(), header.first_row, None)
    while True:
        cells = [[_value(cell) for cell in row] for row in islice(rows, CHUNK_ROWS)]
        yield chunk_of(header.names, cells, range(number + 1, number + 1 + len(cells)))
        if len(cells) < CHUNK_ROWS:
            return
        number += len(cells)


def _choose_sheet(
    file: Input, workbook: CalamineWorkbook, options: ReadOptions
) -> tuple[CalamineSheet, list[str]]:
    """Return the sheet named, or else the only one with a table of posts, and the names of the others."""
    names = [
        name for name in workbook.sheet_names if (options.worksheet or name).casefold() == name.casefold()
    ]
    if not names:
        raise InputError(f"{file} has no sheet {options.worksheet!r}; it has {listed(workbook.sheet_names)}")
    opened = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheets = [sheet for sheet in opened if sheet.start is not None]
    if not sheets:
        raise InputError(f"{file} is empty")
    roles = [_main_roles(sheet, options) if len(sheets) > 1 else 0 for sheet in sheets]
    tables = [sheet for sheet, count in zip(sheets, roles, strict=True) if count >= min(max(roles), 3)]
    if len(tables) > 1 and max(roles):
        choices = " or ".join(f"--worksheet {shlex.quote(sheet.name)}" for sheet in tables)
        raise InputError(f"{file} has posts on several sheets; pass {choices}")
    return tables[0], [sheet.name for sheet in sheets if sheet is not tables[0]]


def _main_roles(sheet: CalamineSheet, options: ReadOptions) -> int:
    """Count the signs that a sheet holds posts."""
    header = _find_header(sheet, options)
    rows = [list(map(_value, row)) for row in islice(sheet.iter_rows(), header.first_row, HEADER_ROWS * 2)]
    columns = infer_roles(dict(zip(header.names, zip(*rows, strict=True), strict=False))).mapping.columns
    return ("text" in columns) * len(
        columns.keys() & {"text", "post_id", "author", "created_at", "parent_id"}
    )


def _find_header(sheet: CalamineSheet, options: ReadOptions) -> HeaderRow:
    return find_header_row(
        [list(map(_value, row)) for row in islice(sheet.iter_rows(), 2 * HEADER_ROWS)], given_names(options)
    )


def _value(cell: Any) -> Any:
    kind = type(cell)
    if kind is float:
        return int(cell) if cell.is_integer() and abs(cell) < _EXACT_BELOW else cell
    # A time at midnight comes as a bare date.
    return datetime.combine(cell, time()) if kind is date else None if cell == "" else cell
