"""Change a dataset folder under its lock."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import DatasetError
from replytree.files import file_lock, is_vacant, replacing
from replytree.pipeline.arrow.columns import conformed, is_among, tuples, with_columns
from replytree.pipeline.store.columns import shared_schema
from replytree.pipeline.store.dataset import FORMAT_VERSION, MANIFEST, Dataset, is_dataset
from replytree.pipeline.store.destinations import checked_output
from replytree.pipeline.store.shards import Shard, take_threads
from replytree.pipeline.store.sites import SiteRecords
from replytree.pipeline.store.tombstones import Tombstones
from replytree.schema import INPUT_ROW, POSTS

# A shard takes new threads until it holds this much, measured in memory.
SHARD_BYTES = 32 * 2**20
# Marks a dataset that holds only what `replace_all` computed, and so may be replaced.
DERIVED_MARKER = ".derived"
_LOCK = ".lock"

logger = logging.getLogger("replytree")


def is_being_written(folder: Path) -> bool:
    try:
        with file_lock(folder / _LOCK):
            return False
    except TimeoutError:
        return True


class DatasetWriter:
    """Writes a dataset, and creates it if need be. Use it in a `with` block, which holds the lock.

    `put` buffers; threads are on disk after `flush`, or when the block ends without an error.
    Whatever the dataset has forgotten is taken out of them on the way.
    """

    def __init__(
        self, folder: str | Path, shard_bytes: int = SHARD_BYTES, *, finishes_forget: bool = True
    ) -> None:
        self._finishes_forget = finishes_forget
        self.folder = checked_output(folder)
        self._shard_bytes = shard_bytes
        self._lock = file_lock(self.folder / _LOCK)
        self._pending: list[Batch] = []
        self._pending_bytes = 0
        self._shard_of: dict[str, Shard] = {}
        self._site_of: dict[str, str] = {}
        self._full_shards: set[Shard] = set()

    def __enter__(self) -> Self:
        if not is_dataset(self.folder) and not is_vacant(self.folder):
            raise DatasetError(f"{self.folder} exists and is not a dataset; choose a new or empty folder")
        try:
            self._lock.acquire()
        except TimeoutError:
            raise DatasetError(f"another process is writing {self.folder}; wait for it to end") from None
        try:
            self._open()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.flush()
        finally:
            self._lock.release()

    def put(self, batch: Batch) -> list[str]:
        """Add whole threads, each in place of any stored one with its site and id. Give their ids."""
        (self.folder / DERIVED_MARKER).unlink(missing_ok=True)
        return self._put(batch)

    def _put(self, batch: Batch) -> list[str]:
        if not (batch := self.without_forgotten(batch)):
            return []
        batch = self._with_unique_ids(batch.without_columns([INPUT_ROW]))
        self._pending.append(batch)
        self._pending_bytes += batch.posts.nbytes
        if self._pending_bytes >= self._shard_bytes:
            self._flush(only_full_shards=True)
        return _thread_ids(batch)

    def replace_all(self, batches: Iterable[Batch], may_remove: Callable[[str], bool] | None = None) -> None:
        """Put these threads, then remove every other, or those of the sites that `may_remove` accepts.

        Columns that only the earlier threads had go with the last of them.
        """
        kept, columns = set(), set(POSTS.names)
        for batch in batches:
            kept.update(self._put(batch))
            columns.update(batch.posts.column_names)
        others = self._site_of.keys() - kept
        self.remove([each for each in others if may_remove is None or may_remove(self._site_of[each])])
        unused = set(self.dataset.shards()[-1].read_schema().names) - columns
        if unused and kept and self._site_of.keys() == kept:
            self.rewrite(lambda stored: stored.without_columns(unused))

    def update_threads(self, changes: Mapping[str, Mapping[str, object]]) -> None:
        """Set columns of the threads with these ids, without rewriting their posts."""
        self.flush()
        for shard in {self._shard_of[thread_id] for thread_id in changes if thread_id in self._shard_of}:
            stored = shard.read_threads()
            rows = [changes.get(thread_id, {}) for thread_id in stored["thread_id"].to_pylist()]
            columns = {}
            for name in set().union(*rows):
                values = pa.array([row.get(name) for row in rows], stored[name].type)
                columns[name] = pc.if_else(np.array([name in row for row in rows]), values, stored[name])
            if not (threads := with_columns(stored, **columns)).equals(stored):
                shard.write_threads(threads)

    def without_forgotten(self, batch: Batch) -> Batch:
        """Take out what the dataset has forgotten, and copies of it under other names."""
        if not (batch and self.forgotten):
            return batch
        # Imported late, as most datasets have forgotten nothing.
        from replytree.pipeline.store.tombstones.erasure import erase_incoming

        ids = map(self.stored_id, batch.threads["site"].to_pylist(), _thread_ids(batch))
        is_new = np.array([thread_id not in self._site_of for thread_id in ids])
        return erase_incoming(batch, self.forgotten, is_new, self._sites_at_start)

    def stored_id(self, site: str, thread_id: str) -> str:
        """Return a thread's id here: its own, or with its site in front if another site has that."""
        if thread_id not in self._site_of and self._site_of.get(f"{site}/{thread_id}") == site:
            return f"{site}/{thread_id}"
        while self._site_of.get(thread_id, site) != site:
            thread_id = f"{site}/{thread_id}"
        return thread_id

    def flush(self) -> None:
        self.sites.save()
        self._flush(only_full_shards=False)

    def remove(self, thread_ids: Collection[str]) -> None:
        self.flush()
        for shard in {self._shard_of[thread_id] for thread_id in thread_ids if thread_id in self._shard_of}:
            stored = shard.read()
            shard.write(stored.take(~is_among(stored.threads["thread_id"], thread_ids)))
        self._index()

    def rewrite(self, change: Callable[[Batch], Batch]) -> None:
        """Pass each shard through `change`, which may alter or drop its threads but adds none."""
        self.flush()
        for shard in self.dataset.shards():
            stored = shard.read()
            shard.write(change(stored), stored)
        self._index()

    def _open(self) -> None:
        # The version changes first, so that an older release refuses a dataset that is partly migrated.
        if not is_dataset(self.folder) or Dataset(self.folder).format_version < FORMAT_VERSION:
            with replacing(self.folder / MANIFEST) as draft:
                draft.write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")
        self.dataset = Dataset(self.folder, is_raw=True)
        self.sites = SiteRecords(self.folder)
        self.forgotten = Tombstones(self.folder)
        for table in ("posts", "threads"):
            (self.folder / table).mkdir(exist_ok=True)
        shards = self.dataset.shards()
        for shard in [*shards, Shard(self.folder, shards[-1].number + 1 if shards else 0)]:
            shard.recover()
        if not shards:
            Shard(self.folder, 0).write(Batch.from_threads([]))
        self._migrate()
        self._index()
        self._sites_at_start = set(self._site_of.values())
        if self._finishes_forget and not self.forgotten.is_applied:
            self._finish_forget()

    def _finish_forget(self) -> None:
        from replytree.pipeline.store.tombstones.identify import add_tombstones
        from replytree.pipeline.store.tombstones.warc import purge_responses

        logger.warning(
            "finishing a `forget` that was cut short; run it again to list the outputs that hold it"
        )
        add_tombstones(self.dataset.batches, self.forgotten)
        self.forgotten.save(is_applied=False)
        self.rewrite(self.without_forgotten)
        purge_responses(self.folder, self.forgotten, dry_run=False)
        self.forgotten.save(is_applied=True)

    def _migrate(self) -> None:
        """Give older shards today's columns.

        The first shard changes last. pandas and DuckDB take a folder's columns from it, and both pass over
        further columns in later files, so they read the dataset at every step.
        """
        outdated = [shard for shard in self.dataset.shards() if not shard.is_current()]
        for shard in reversed(outdated):
            shard.write(shard.read())
        if outdated:
            self._widen_schema()

    def _index(self) -> None:
        shard_of: dict[str, Shard] = {}
        site_of: dict[str, str] = {}
        for shard in self.dataset.shards():
            threads = shard.read_threads()
            shard_of |= dict.fromkeys(threads["thread_id"].to_pylist(), shard)
            site_of |= tuples(threads, "thread_id", "site")
        for batch in self._pending:
            site_of |= tuples(batch.threads, "thread_id", "site")
        self._shard_of, self._site_of, self._full_shards = shard_of, site_of, set()

    def _with_unique_ids(self, batch: Batch) -> Batch:
        given, unique = _thread_ids(batch), []
        for thread_id, site in zip(given, batch.threads["site"].to_pylist(), strict=True):
            unique.append(self.stored_id(site, thread_id))
            self._site_of[unique[-1]] = site
        return batch if unique == given else batch.with_shared_columns(thread_id=unique)

    def _flush(self, only_full_shards: bool) -> None:
        if not self._pending:
            return
        try:
            new = self._write_updates()
            rest = new and self._append(new, only_full_shards)
        except BaseException:
            # Some of it may be on disk, and must not be added again by another try.
            self._index()
            raise
        self._pending, self._pending_bytes = ([rest], rest.posts.nbytes) if rest else ([], 0)

    def _write_updates(self) -> Batch:
        """Write the pending threads that have a shard, and give the others."""
        schema = self._widen_schema()
        pending = Batch.concat(_conformed(batch, schema) for batch in self._pending)
        latest = {thread_id: index for index, thread_id in enumerate(_thread_ids(pending))}
        new: list[int] = []
        by_shard: dict[Shard, list[int]] = defaultdict(list)
        for thread_id, index in latest.items():
            (by_shard[self._shard_of[thread_id]] if thread_id in self._shard_of else new).append(index)
        for shard, indices in by_shard.items():
            stored = shard.read()
            shard.write(_updated(stored, take_threads(pending, indices)), stored)
        return take_threads(pending, new)

    def _widen_schema(self) -> pa.Schema:
        """Give every shard the columns that any has, in the same order as `_migrate`."""
        schemas = {shard: shard.read_schema() for shard in self.dataset.shards()}
        widest = shared_schema(schemas, self._pending)
        for shard, schema in reversed(schemas.items()):
            if not schema.equals(widest):
                shard.write(_conformed(shard.read(), widest))
        return widest

    def _append(self, batch: Batch, only_full_shards: bool) -> Batch:
        """Append new threads to shards, and return those that were not written."""
        ends = batch.starts * (batch.posts.nbytes / len(batch.posts))
        first = 0
        for shard, stored in self._shards_to_fill():
            room = self._shard_bytes - sum(part.posts.nbytes for part in stored)
            fills_it = ends[-1] - ends[first] >= room
            if first == len(batch) or (only_full_shards and not fills_it):
                break
            if room > 0:
                stop = min(int(np.searchsorted(ends, ends[first] + room)), len(batch))
                part, first = batch.slice(first, stop), stop
                shard.write(Batch.concat([*stored, part]))
                self._shard_of |= dict.fromkeys(_thread_ids(part), shard)
            if fills_it:
                self._full_shards.add(shard)
        return batch.slice(first, len(batch))

    def _shards_to_fill(self) -> Iterator[tuple[Shard, list[Batch]]]:
        """Yield the last shard, then emptied ones (kept, as a reader may list them), then new ones."""
        *earlier, last = self.dataset.shards()
        if last not in self._full_shards:
            yield last, [last.read()]
        numbers = {shard.number for shard in self._shard_of.values()}
        yield from ((shard, []) for shard in earlier if shard.number not in numbers)
        yield from ((Shard(self.folder, number), []) for number in count(last.number + 1))


def _thread_ids(batch: Batch) -> list[str]:
    thread_ids: list[str] = batch.threads["thread_id"].to_pylist()
    return thread_ids


def _conformed(batch: Batch, schema: pa.Schema) -> Batch:
    return Batch(conformed(batch.posts, schema), batch.threads)


def _updated(stored: Batch, fresh: Batch) -> Batch:
    """Return `stored` with the threads of `fresh` in their old places."""
    both = Batch.concat([stored, fresh])
    return take_threads(
        both, list({thread_id: index for index, thread_id in enumerate(_thread_ids(both))}.values())
    )
