"""Read a dataset folder."""

import hashlib
import json
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import DatasetError
from replytree.pipeline.store.shards import Shard, list_shards, take_threads
from replytree.schema import THREADS

FORMAT_VERSION = 2
MANIFEST = "replytree.json"


def is_dataset(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


class Dataset:
    """Reads a dataset on disk. It takes no lock, and is safe while a writer works."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        if not is_dataset(self.folder):
            cause = f"it has no {MANIFEST}" if self.folder.exists() else "there is no such folder"
            raise DatasetError(f"{folder} is not a dataset: {cause}")
        try:
            self.format_version: int = json.loads((self.folder / MANIFEST).read_bytes())["format_version"]
            is_newer = self.format_version > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise DatasetError(f"{self.folder / MANIFEST} is damaged ({error})") from error
        if is_newer:
            raise DatasetError(f"{folder} was written by a newer replytree; upgrade to open it")

    def shards(self) -> list[Shard]:
        return list_shards(self.folder)

    def threads(self) -> pa.Table:
        """Return the row of every thread."""
        shards = self.shards()
        for shard in shards:
            shard.read_schema()  # So that posts that are lost are not counted.
        return pa.concat_tables([THREADS.empty_table(), *(shard.read_threads() for shard in shards)])

    def batches(self, thread_ids: Collection[str] | None = None) -> Iterator[Batch]:
        """Yield every thread, or those named, a shard at a time."""
        wanted = None if thread_ids is None else pa.array(list(thread_ids), pa.string())
        for shard in self.shards():
            if wanted is None:
                if batch := shard.read():
                    yield batch
            elif pc.any(pc.is_in(shard.read_threads()["thread_id"], wanted)).as_py():
                batch = shard.read()
                yield take_threads(batch, np.flatnonzero(pc.is_in(batch.threads["thread_id"], wanted)))

    def revision(self) -> str:
        """Return a value that changes whenever any post does."""
        files = (shard.posts_path.stat() for shard in self.shards())
        stamps = [(file.st_size, file.st_mtime_ns) for file in files]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
