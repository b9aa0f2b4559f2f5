"""Read tables of posts from CSV, TSV, Excel, JSON, XML, Parquet and DataFrames."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.pipeline.arrow.columns import conformed
from replytree.pipeline.arrow.prefetch import prefetch
from replytree.pipeline.arrow.spool import open_spool
from replytree.pipeline.readers.identities import address_key, choose_site
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import UNKNOWN_FILE, ImportReport
from replytree.pipeline.readers.tables.articles import find_article_tables
from replytree.pipeline.readers.tables.cleaning import ChunkNormalizer
from replytree.pipeline.readers.tables.columnar import is_parquet, read_parquet
from replytree.pipeline.readers.tables.csv import find_header, read_delimited
from replytree.pipeline.readers.tables.json_decoding import is_json
from replytree.pipeline.readers.tables.json_records import read_json
from replytree.pipeline.readers.tables.privacy import AddressMask
from replytree.pipeline.readers.tables.raw_table import ROW, Content, RawTable
from replytree.pipeline.readers.tables.replies import join_reply_tables
from replytree.pipeline.readers.tables.reshaping import one_post_a_row
from replytree.pipeline.readers.tables.roles import listed
from replytree.pipeline.readers.tables.table import TableReader
from replytree.pipeline.readers.tables.times import TimeReader
from replytree.pipeline.readers.tables.workbooks import is_workbook, read_workbook
from replytree.pipeline.readers.tables.xml import read_xml, root_name
from replytree.pipeline.writers.tables import unescape_formulas

# JSON in a folder is as likely to be a page's settings as a table, so it needs more than a text to count.
_EVIDENCE_IN_A_FOLDER = 2
_ONE_COLUMN_ENDINGS = {".csv", ".tsv", ".txt"}


def certain_format(file: Input) -> str | None:
    """Return the format of a table that cannot be an export, whatever columns it carries."""
    if file.head.startswith(b'{"site":') and b',"parent_source":' in file.head:
        return "JSON"
    return "Parquet" if is_parquet(file) else "Excel" if is_workbook(file) else None


def text_format(file: Input, options: ReadOptions) -> str | None:
    """Return the table format of a text file that is no known export."""
    if is_json(file, options):
        return "JSON"
    head = file.head_text(options.encoding)
    if root_name(head):
        return "XML"
    if "\0" in head[:100] or head.lstrip().startswith("<") or not head.strip():
        return None
    header = find_header(file, options)
    is_table = len(header.names) > 1 or header.is_known or _ONE_COLUMN_ENDINGS & file.endings
    return "CSV" if is_table else None


def read_content(
    file: Input, table_format: str, options: ReadOptions, report: ImportReport, is_named: bool = True
) -> Content:
    match table_format:
        case "Parquet":
            return Content(prefetch(read_parquet(file)))
        case "Excel":
            return read_workbook(file, options)
        case "XML":
            return read_xml(file, options)
        case "JSON":
            return read_json(file, options, report, 1 if is_named else _EVIDENCE_IN_A_FOLDER)
    return Content(prefetch(read_delimited(file, options, report)))


def read_cells(path: str | Path, options: ReadOptions | None = None) -> pa.Table:
    """Read any table as text under its own column names."""
    file, options, report = Input(Path(path)), options or ReadOptions(), ImportReport()
    table_format = certain_format(file) or text_format(file, options)
    if table_format is None:
        raise InputError(f"{path} is not a table")
    chunks = [chunk.drop_columns(ROW) for chunk in read_content(file, table_format, options, report).chunks]
    if report.unreadable:
        raise InputError(report.unreadable[0])
    schema = pa.schema(dict.fromkeys((name for chunk in chunks for name in chunk.column_names), pa.string()))
    cells = pa.concat_tables(conformed(chunk, schema) for chunk in chunks)
    return pa.table([unescape_formulas(column) for column in cells.columns], schema=schema)


def read_tables(
    parts: Sequence[RawTable], options: ReadOptions, report: ImportReport, output: Path | None = None
) -> Iterator[Batch]:
    """Read tables as batches. Those that may share a site are read as one, as threads can span them."""
    parts, articles = find_article_tables(parts, options, report)
    parts = join_reply_tables(parts, options)
    addresses = AddressMask(partial(address_key, output, report))
    with open_spool() as spool:
        tables: dict[str | None, TableReader] = {}
        rows_read = 0
        for part in parts:
            try:
                content = part.open(report)
                # A result that goes back into the user's DataFrame must have its rows.
                if not (options.keep_everything and part.format == "DataFrame"):
                    content = one_post_a_row(content, options)
                first = next(content.chunks)
                normalizer = ChunkNormalizer(part, first, content.inference, options, report, addresses)
            except InputError as error:
                if part.is_named:
                    raise
                _skip_table(part, error, report)
                continue
            site = None
            if "site" not in normalizer.mapping.columns and not options.site:
                sample = partial(_trial, part, first, content, options)
                site = normalizer.site = choose_site(part.site, part.path, sample, output, report)
            table = tables.setdefault(site, TableReader(spool, options, report))
            try:
                rows_read = table.add(
                    part, normalizer, chain([first], content.chunks), content.notes, rows_read
                )
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
                raise InputError(
                    f"{part.label} has a column whose values cannot be read ({error})"
                ) from error
        if options.keep_everything and parts and report.unreadable:
            raise InputError(report.unreadable[0])
        yield from chain.from_iterable([table.batches(articles) for table in tables.values()])
    for each in articles:
        roles = listed([f"{name} as {role}" for role, name in each.columns.items()])
        report.add_note(logging.INFO, each.label, f"joined to the comments as their articles, with {roles}")
        report.leave_out("post without comments", each.unused)


def _trial(part: RawTable, chunk: pa.Table, content: Content, options: ReadOptions) -> pa.Table:
    """Convert a chunk without reporting anything of it."""
    normalizer = ChunkNormalizer(part, chunk, content.inference, options, ImportReport(), AddressMask())
    return normalizer.clean(chunk, TimeReader(options))


def _skip_table(part: RawTable, error: InputError, report: ImportReport) -> None:
    """Report a table that cannot be read. JSON in a folder may well be settings, and is only counted."""
    report.formats[part.format] -= 1
    if part.label.lower().endswith(".json"):
        report.leave_out(UNKNOWN_FILE)
    else:
        report.unreadable.append(str(error))
