"""Detect from its content whether each source is a dataset, an export or a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.pipeline.readers import tables
from replytree.pipeline.readers.formats import Format
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.releases import release_files
from replytree.pipeline.readers.report import UNKNOWN_FILE, ImportReport
from replytree.pipeline.readers.tables.columnar import read_frame
from replytree.pipeline.readers.tables.raw_table import RawTable
from replytree.pipeline.store import Dataset, is_dataset
from replytree.pipeline.writers.thread_flags import flagged_posts
from replytree.records import Thread

Source = str | Path | pd.DataFrame | Thread

# In a folder, text with another ending is not tried as a table: scripts and styles have commas too.
_TABLE_ENDINGS = {".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json"}
# What Spark, Dask, DuckDB and Hugging Face call the files of one table.
_PIECE_NAME = re.compile(r"(?:part|data|chunk|shard)?[-_.]?\d[\w.-]*|[0-9a-f]{32}-\d+")
_SPLIT_NAME = re.compile(r"(train|validation|test)(?:-\d[\w-]*)?")


@dataclass
class SourceDetector:
    options: ReadOptions
    report: ImportReport
    # Not read when it turns up inside a folder.
    output: Path | None = None
    datasets: list[Dataset] = field(default_factory=list)
    exports: dict[Format, list[Input]] = field(default_factory=dict)
    parts: list[RawTable] = field(default_factory=list)
    # The files in which releases describe their threads.
    thread_tables: list[Path] = field(default_factory=list)
    _seen: set[Path] = field(default_factory=set)
    # What each site name was made for, so that two files called comments.csv stay two sites.
    _site_owners: dict[str, object] = field(default_factory=dict)

    def add(self, source: Source) -> None:
        if not isinstance(source, Source):
            raise UsageError(f"an input is a path, a DataFrame or a Thread, not {type(source).__name__}")
        if isinstance(source, Thread):
            self.add(flagged_posts(Batch.from_threads([source])).to_pandas())
            return
        if isinstance(source, pd.DataFrame):
            site = self._site("table", len(self.parts))
            self.parts.append(RawTable("the DataFrame", site, read_frame(source), "DataFrame"))
            return
        path = Path(source).expanduser()
        if not path.exists():
            hint = "; to fetch a site, use `replytree crawl`" if str(source).startswith("http") else ""
            raise InputError(f"{source}: there is no such file or folder{hint}")
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{source} is a pipe or a device; save its content to a file first")
        is_new = path.resolve() not in self._seen
        if is_new and not self._add_path(path, None):
            raise InputError(_why_unread(Input(path)))

    def _add_path(self, path: Path, top: Path | None) -> bool:
        """Add a path, and return whether it held anything. `top` is the folder that the user named."""
        self._seen.add(path.resolve())
        file = Input(path)
        if path.is_dir() and is_dataset(path):
            self.datasets.append(Dataset(path))
            name = "dataset"
        elif name := tables.certain_format(file) or "":
            self._add_table(file, name, top)
        elif export := _export_format(file):
            self.exports.setdefault(export, []).append(file)
            name = export.name
        elif path.is_dir():
            self.thread_tables += release_files(path, "threads")
            return (
                sum(self._add_entry(entry, top or path) for entry in release_files(path) or _entries(path))
                > 0
            )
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

    def _text_table_format(self, file: Input, top: Path | None) -> str | None:
        is_tried = top is None or _TABLE_ENDINGS & {ending.lower() for ending in file.path.suffixes}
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
        chunks = tables.read_chunks(file, table_format, self.options, self.report)
        self.parts.append(RawTable(str(file), site, chunks, table_format, constants, is_named=top is None))

    def _site(self, name: str, owner: object) -> str:
        site, number = name, 1
        while self._site_owners.setdefault(site, owner) != owner:
            site = f"{name}-{(number := number + 1)}"
        return site


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, Source) or not isinstance(sources, Iterable) else list(sources)


def _export_format(file: Input) -> Format | None:
    # Imported late, so that Parquet and DataFrames do not wait for it.
    from replytree.pipeline.readers.exports import FORMATS

    return next((export for export in FORMATS if export.recognises(file)), None)


def _entries(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith((".", "~$", "__MACOSX")) and (entry.is_file() or entry.is_dir()):
            yield entry


def _why_unread(file: Input) -> str:
    if file.path.is_dir():
        return f"{file} is not a dataset, and holds no export, saved page or table that can be read"
    if not file.head.strip():
        return f"{file} is empty"
    if file.head.startswith(b"PK") or file.head[257:262] == b"ustar":
        return f"{file} is an archive; unpack it, and give the folder"
    return f"{file} is not an export, saved page or table in a format that replytree knows"
