"""Detect from its content whether each source is a dataset, an export or a table."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd

from replytree.errors import InputError, UsageError
from replytree.pipeline.readers import tables
from replytree.pipeline.readers.archives import is_archive, unpack
from replytree.pipeline.readers.formats import Format, RecordFormat
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.releases import release_files
from replytree.pipeline.readers.report import UNKNOWN_FILE, ImportReport
from replytree.pipeline.readers.tables.columnar import read_frame
from replytree.pipeline.readers.tables.json_decoding import is_json
from replytree.pipeline.readers.tables.json_records import read_records
from replytree.pipeline.readers.tables.raw_table import Content, RawTable
from replytree.pipeline.store import Dataset, is_dataset
from replytree.records import Thread

Source = str | Path | pd.DataFrame | Thread

# In a folder, text with another ending is not tried as a table: scripts and styles have commas too.
_TABLE_ENDINGS = {".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json"}
# What Spark, Dask, DuckDB and Hugging Face call the files of one table.
_PIECE_NAME = re.compile(r"(?:part|data|chunk|shard)?[-_.]?\d[\w.-]*|[0-9a-f]{32}-\d+")
_SPLIT_NAME = re.compile(r"(train|validation|test)(?:-\d[\w-]*)?")
_DEEPEST_ARCHIVE = 2
# No export starts with a line of plain names between separators.
_ROW_OF_NAMES = re.compile(rb'(?:[\w "\x80-\xff]*[,;\t])+[\w "\x80-\xff]*\r?\n')


@dataclass
class SourceDetector:
    """Sort the sources by how they are read. Archives stay unpacked until `cleanup` is closed."""

    options: ReadOptions
    report: ImportReport
    cleanup: ExitStack
    # Not read when it turns up inside a folder.
    output: Path | None = None
    datasets: list[Dataset] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    exports: dict[Format, list[Input]] = field(default_factory=dict)
    parts: list[RawTable] = field(default_factory=list)
    # The files in which releases describe their threads.
    thread_tables: list[Path] = field(default_factory=list)
    _seen: set[Path] = field(default_factory=set)
    # What each site name was made for, so that two files called comments.csv stay two sites.
    _site_owners: dict[str, object] = field(default_factory=dict)
    _record_inputs: dict[tuple[RecordFormat, Path], list[Input]] = field(default_factory=dict)
    # The archive from which each temporary folder was unpacked.
    _archives: dict[Path, Path] = field(default_factory=dict)
    _archive_depth: int = 0

    def add(self, source: Source) -> None:
        if not isinstance(source, Source):
            raise UsageError(f"an input is a path, a DataFrame or a Thread, not {type(source).__name__}")
        if isinstance(source, Thread):
            self.threads.append(source)
            return
        if isinstance(source, pd.DataFrame):
            site = self._site("table", len(self.parts))
            self.parts.append(
                RawTable("the DataFrame", site, None, lambda _: Content(read_frame(source)), "DataFrame")
            )
            return
        path = Path(source).expanduser()
        if not path.exists():
            hint = "; to fetch a site, use `replytree crawl`" if str(source).startswith("http") else ""
            raise InputError(f"{source}: there is no such file or folder{hint}")
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{source} is a pipe or a device; save its content to a file first")
        is_new = path.resolve() not in self._seen
        problems = len(self.report.unreadable)
        if is_new and not self._add_path(path, None):
            raise InputError(next(iter(self.report.unreadable[problems:]), _why_unread(Input(path))))

    def add_articles(self, source: str | Path) -> None:
        """Add the table that `--articles` names. Call this first."""
        self.add(source)
        if not self.parts or self.exports or self.datasets:
            raise InputError(f"--articles: {source} is not a table")
        self.parts = [replace(part, is_articles=True) for part in self.parts]

    def _add_path(self, path: Path, top: Path | None) -> bool:
        """Add a path, and return whether it held anything. `top` is the folder that the user named."""
        self._seen.add(path.resolve())
        origin = self._origin(path)
        file = Input(path, None if origin == path else str(origin))
        if path.is_dir() and is_dataset(path):
            self.datasets.append(Dataset(path))
            name = "dataset"
        elif name := tables.certain_format(file) or "":
            self._add_table(file, name, top)
        elif is_archive(file):
            if self._archive_depth >= _DEEPEST_ARCHIVE:
                raise InputError(f"{file} is an archive within {_DEEPEST_ARCHIVE} others; unpack those first")
            return self._add_archive(file)
        elif export := self._export_format(file):
            self._add_export(file, export, top)
            name = export.name
        elif path.is_dir():
            self.thread_tables += release_files(path, "threads")
            entries = release_files(path) or _entries(path)
            return sum(self._add_entry(entry, top or path) for entry in entries) > 0
        elif name := self._text_table_format(file, top) or "":
            self._add_table(file, name, top)
        else:
            self.report.leave_out(UNKNOWN_FILE)
            return False
        self.report.formats[name] += 1
        return True

    def _add_entry(self, path: Path, top: Path) -> bool:
        resolved = path.resolve()
        if resolved in self._seen or (self.output and resolved == self.output.resolve()):
            return resolved in self._seen
        try:
            return self._add_path(path, top)
        except (InputError, OSError) as error:
            self.report.unreadable.append(str(error))
            return False

    def _add_archive(self, file: Input) -> bool:
        folder = unpack(file, Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())))
        self._archives[folder] = self._origin(file.path)
        self._archive_depth += 1
        try:
            return folder.exists() and self._add_path(folder, None)
        finally:
            self._archive_depth -= 1

    def _origin(self, path: Path) -> Path:
        """Return a path as the user knows it, which is inside its archive if it was unpacked."""
        for folder, archive in self._archives.items():
            if path.is_relative_to(folder):
                return archive / path.relative_to(folder)
        return path

    def _export_format(self, file: Input) -> Format | RecordFormat | None:
        if file.endings & {".csv", ".tsv"} and _ROW_OF_NAMES.match(file.head):
            return None
        # Imported late, so that most tables do not wait for it.
        from replytree.pipeline.readers.exports import FORMATS

        if self.options.mapping and file.path.is_file() and is_json(file, self.options):
            return None
        return next((export for export in FORMATS if export.recognises(file)), None)

    def _add_export(self, file: Input, export: Format | RecordFormat, top: Path | None) -> None:
        if isinstance(export, Format):
            self.exports.setdefault(export, []).append(file)
            return
        owner = export.owner(file, top)
        inputs = self._record_inputs.setdefault((export, owner.resolve()), [])
        inputs.append(file)
        if len(inputs) == 1:
            origin = self._origin(owner)
            site = self._site(Input(owner).name, owner.resolve())
            read = partial(read_records, export, inputs, self.options)
            self.parts.append(RawTable(str(origin), site, origin.resolve(), read, export.name))

    def _text_table_format(self, file: Input, top: Path | None) -> str | None:
        is_tried = top is None or _TABLE_ENDINGS & file.endings
        return tables.text_format(file, self.options) if is_tried else None

    def _add_table(self, file: Input, table_format: str, top: Path | None) -> None:
        owner, constants = file.path, {}
        if top is not None:
            folders = file.path.relative_to(top).parts[:-1]
            constants = dict(folder.split("=", 1) for folder in folders if "=" in folder)
            if split := _SPLIT_NAME.fullmatch(file.name):
                constants["split"] = split[1]
            if constants or _PIECE_NAME.fullmatch(file.name):
                owner = next(each for each in file.path.parents if "=" not in each.name or each == top)
        site = self._site(Input(owner).name, owner.resolve())
        read = partial(tables.read_content, file, table_format, self.options, is_named=top is None)
        origin = self._origin(owner).resolve()
        self.parts.append(
            RawTable(str(file), site, origin, read, table_format, constants, is_named=top is None)
        )

    def _site(self, name: str, owner: object) -> str:
        site, number = name, 1
        while self._site_owners.setdefault(site, owner) != owner:
            site = f"{name}-{(number := number + 1)}"
        return site


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, Source) or not isinstance(sources, Iterable) else list(sources)


def _entries(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith((".", "~$", "__MACOSX")) and (entry.is_file() or entry.is_dir()):
            yield entry


def _why_unread(file: Input) -> str:
    if file.path.is_dir() or is_archive(file):
        return f"{file} is not a dataset, and holds no export, saved page or table that can be read"
    if not file.head.strip():
        return f"{file} is empty"
    if file.head.startswith((b"7z\xbc", b"Rar!")) or file.head[257:262] == b"ustar":
        return f"{file} is an archive, but not a zip file; unpack it, and give the folder"
    return f"{file} is not an export, saved page or table in a format that replytree knows"
