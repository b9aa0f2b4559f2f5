"""Read and write a shard: a file of posts and a file of their threads, changed together or not at all."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from replytree.batch import Batch
from replytree.errors import DatasetError
from replytree.files import sync
from replytree.schema import POSTS, THREADS, with_schema

_ROWS_PER_GROUP = 10_000
_ROWS_PER_READ = 2000
_MOST_RUNS = 50
_SCHEMAS = {"posts": POSTS, "threads": THREADS}
# Every shard has the columns of format 1. Later ones come after them, and older shards lack them.
_FORMAT_1_COLUMNS = {"posts": POSTS.names[:15], "threads": THREADS.names[:14]}


@dataclass(frozen=True, order=True)
class Shard:
    folder: Path
    number: int

    @property
    def posts_path(self) -> Path:
        return self.folder / "posts" / f"part-{self.number:05}.parquet"

    @property
    def threads_path(self) -> Path:
        return self.folder / "threads" / self.posts_path.name

    def read(self) -> Batch:
        # A writer may commit between the two reads, but not on every try.
        for _ in range(3):
            threads, posts = self.read_threads(), _read(self.posts_path)
            roots = posts["thread_id"].filter(pc.equal(posts["position"], 0))
            if roots.equals(threads["thread_id"]):
                return Batch(posts, threads)
        raise DatasetError(f"{self.threads_path} does not list the threads of {self.posts_path}")

    def read_threads(self) -> pa.Table:
        try:
            if self._is_half_committed():
                return _read(_draft(self.threads_path))
        except DatasetError:
            pass  # The writer has just renamed the draft.
        return _read(self.threads_path)

    def read_column(self, name: str) -> pa.ChunkedArray:
        return _read(self.posts_path, [name])[name]

    def is_current(self) -> bool:
        """Return whether both files have all of today's columns."""
        for path in (self.posts_path, self.threads_path):
            schema = _SCHEMAS[path.parent.name]
            with _open(path) as file:
                if list(file.schema_arrow)[: len(schema)] != list(schema):
                    return False
        return True

    def read_schema(self) -> pa.Schema:
        with _open(self.posts_path) as file:
            return file.schema_arrow

    def write(self, batch: Batch, stored: Batch | None = None) -> None:
        """Replace the files that differ from `stored`. Renaming the posts is the commit."""
        self.recover()
        try:
            if stored is None or not stored.posts.equals(batch.posts):
                _write(batch.posts, _draft(self.posts_path))
                _write(batch.threads, _draft(self.threads_path))
                _rename(_draft(self.posts_path), self.posts_path)
            elif not stored.threads.equals(batch.threads):
                self.write_threads(batch.threads)
        finally:
            self.recover()

    def write_threads(self, threads: pa.Table) -> None:
        """Replace the rows of the same threads, and leave their posts."""
        self.recover()
        _write(threads, _draft(self.threads_path, "alone"))
        _rename(_draft(self.threads_path, "alone"), self.threads_path)

    def recover(self) -> None:
        """Finish a write that was committed, and undo one that was not."""
        if self._is_half_committed():
            _rename(_draft(self.threads_path), self.threads_path)
        # In this order: a draft of threads that stands alone counts as committed.
        for draft in (_draft(self.threads_path), _draft(self.posts_path), _draft(self.threads_path, "alone")):
            draft.unlink(missing_ok=True)

    def _is_half_committed(self) -> bool:
        return _draft(self.threads_path).exists() and not _draft(self.posts_path).exists()


def list_shards(folder: Path) -> list[Shard]:
    files = [*folder.glob("posts/part-*.parquet"), *folder.glob("threads/part-*.parquet")]
    numbers = (file.stem.removeprefix("part-") for file in files)
    return sorted({Shard(folder, int(number)) for number in numbers if number.isdecimal()})


def take_threads(batch: Batch, threads: ArrayLike) -> Batch:
    """Return the threads at these indices. Where they form few runs, nothing is copied."""
    runs = np.split(np.asarray(threads), np.flatnonzero(np.diff(threads) != 1) + 1)
    if not np.size(threads) or len(runs) > _MOST_RUNS:
        return batch.take(threads)
    return Batch.concat(batch.slice(run[0], run[-1] + 1) for run in runs)


def _draft(path: Path, ending: str = "tmp") -> Path:
    return path.with_name(f".{path.stem}.{ending}")


def _write(table: pa.Table, path: Path) -> None:
    repetitive = ["site", "thread_id", "parent_source", "author", "author_id", "platform", "outcome"]
    pq.write_table(
        table,
        path,
        row_group_size=_ROWS_PER_GROUP,
        compression="zstd",
        use_dictionary=repetitive,
        write_page_checksum=True,
    )
    sync(path)
    _sync_folder(path.parent)


def _rename(draft: Path, path: Path) -> None:
    draft.replace(path)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """Flush a folder, since recovery reads file names and a power cut must not reorder them."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _open(path: Path) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True)
    except (OSError, pa.ArrowException) as error:
        raise _damaged(path, error) from error
    found = file.schema_arrow.names
    if absent := [name for name in _FORMAT_1_COLUMNS[path.parent.name] if name not in found]:
        file.close()
        raise _damaged(path, f"it has no column {absent[0]}")
    return file


def _read(path: Path, columns: list[str] | None = None) -> pa.Table:
    with _open(path) as file:
        try:
            # In small pieces on one thread, which leaves the least memory behind.
            pieces = list(file.iter_batches(_ROWS_PER_READ, columns=columns, use_threads=False))
            table = pa.Table.from_batches(pieces) if pieces else file.read(columns)
        except (OSError, pa.ArrowInvalid) as error:
            raise _damaged(path, error) from error
    return table if columns else with_schema(table, _SCHEMAS[path.parent.name])


def _damaged(path: Path, error: object) -> DatasetError:
    return DatasetError(f"{path} is missing or damaged; restore it from a backup ({error})")
