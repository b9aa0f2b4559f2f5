"""Read a dataset folder."""

import hashlib
import json
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import DatasetError
from replytree.pipeline.store.shards import Shard, list_shards, take_threads
from replytree.pipeline.store.tombstones import Tombstones
from replytree.schema import THREADS

FORMAT_VERSION = 2
MANIFEST = "replytree.json"


def is_dataset(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


class Dataset:
    """Reads a dataset on disk. It takes no lock, and is safe while a writer works."""

    def __init__(self, folder: str | Path, *, is_raw: bool = False) -> None:
        """With `is_raw`, give what a `forget` that was cut short has yet to remove from the shards."""
        self._is_raw = is_raw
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
        if self._unfinished_forget:
            return pa.concat_tables([THREADS.empty_table(), *(batch.threads for batch in self.batches())])
        shards = self.shards()
        for shard in shards:
            shard.read_schema()  # So that posts that are lost are not counted.
        return pa.concat_tables([THREADS.empty_table(), *(shard.read_threads() for shard in shards)])

    def batches(self, thread_ids: Collection[str] | None = None) -> Iterator[Batch]:
        """Yield every thread, or those named, a shard at a time."""
        if not (forgotten := self._unfinished_forget):
            return self._stored_batches(thread_ids)
        from replytree.pipeline.store.tombstones.erasure import erase

        return filter(None, (erase(batch, forgotten).kept for batch in self._stored_batches(thread_ids)))

    @cached_property
    def _unfinished_forget(self) -> Tombstones | None:
        """Return the tombstones if the shards may still hold something that they name."""
        if self._is_raw or (forgotten := Tombstones(self.folder)).is_applied:
            return None
        # Imported late, as this is rare.
        from replytree.pipeline.store.tombstones.identify import add_tombstones

        add_tombstones(self._stored_batches, forgotten)
        return forgotten

    def _stored_batches(self, thread_ids: Collection[str] | None = None) -> Iterator[Batch]:
        wanted = None if thread_ids is None else pa.array(list(thread_ids), pa.string())
        for shard in self.shards():
            if wanted is None:
                if batch := shard.read():
                    yield batch
            elif pc.any(pc.is_in(shard.read_threads()["thread_id"], wanted)).as_py():
                batch = shard.read()
                yield take_threads(batch, np.flatnonzero(pc.is_in(batch.threads["thread_id"], wanted)))

    def revision(self) -> str:
        """Return a value that changes whenever any post does, or what may be done with a thread."""
        files = (shard.posts_path.stat() for shard in self.shards())
        stamps: list[object] = [(file.st_size, file.st_mtime_ns) for file in files]
        stamps += ["forgetting"] if self._unfinished_forget else []
        for threads in (shard.read_threads() for shard in self.shards()):
            for is_barred in (threads["held_back"].is_valid(), threads["training_refused"]):
                stamps += threads["thread_id"].filter(is_barred).to_pylist()
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
