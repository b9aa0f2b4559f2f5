"""Read Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from replytree.errors import InputError
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables.names import header_score, is_whole_header, unique_names
from replytree.pipeline.readers.tables.raw_table import CHUNK_ROWS, HEADER_ROWS, chunk_of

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


def read_workbook(file: Input, options: ReadOptions) -> Iterator[pa.Table]:
    try:
        with file.path.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            sheet = _choose_sheet(file, workbook, options)
    except CalamineError as error:
        raise InputError(f"{file} cannot be opened as a workbook ({error})") from error
    number, header = _find_header(sheet, options)
    names, rows = unique_names(header), islice(sheet.iter_rows(), number, None)
    while True:
        cells = [[_value(cell) for cell in row] for row in islice(rows, CHUNK_ROWS)]
        yield chunk_of(names, cells, range(number + 1, number + 1 + len(cells)))
        if len(cells) < CHUNK_ROWS:
            return
        number += len(cells)


def _choose_sheet(file: Input, workbook: CalamineWorkbook, options: ReadOptions) -> CalamineSheet:
    """Return the sheet named, or else the only one with a table of posts."""
    names = [
        name for name in workbook.sheet_names if (options.worksheet or name).casefold() == name.casefold()
    ]
    if not names:
        raise InputError(
            f"{file} has no sheet {options.worksheet!r}; it has {', '.join(workbook.sheet_names)}"
        )
    opened = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheets = [sheet for sheet in opened if sheet.start is not None]
    if not sheets:
        raise InputError(f"{file} is empty")
    headers = [(sheet, _find_header(sheet, options)[1]) for sheet in sheets]
    tables = [sheet.name for sheet, header in headers if is_whole_header(header, options.columns)]
    if len(tables) > 1:
        raise InputError(f"{file} has posts on several sheets ({', '.join(tables)}); choose with --worksheet")
    return max(headers, key=lambda each: (each[0].name in tables, header_score(each[1], options.columns)))[0]


def _find_header(sheet: CalamineSheet, options: ReadOptions) -> tuple[int, list[Any]]:
    rows = enumerate(islice(sheet.iter_rows(), HEADER_ROWS), 1)
    return max(rows, key=lambda each: header_score(each[1], options.columns))


def _value(cell: Any) -> Any:
    kind = type(cell)
    if kind is float:
        return int(cell) if cell.is_integer() and abs(cell) < _EXACT_BELOW else cell
    # A time at midnight comes as a bare date.
    return datetime.combine(cell, time()) if kind is date else None if cell == "" else cell
