"""Buffer threads for the dataset, and commit them together with the crawl's progress."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import find, take_rows
from replytree.pipeline.crawl.state import StoredState
from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.store.merge_values import post_keys
from replytree.pipeline.store.moves import read_in_order
from replytree.records import Thread
from replytree.schema import POSTS, microseconds

# Posts as objects take several times the room of posts in columns.
MOST_LOOSE_POSTS = 5_000


@dataclass(slots=True)
class StoredThread:
    """Holds the columns of `threads` that a crawl needs without reading a thread's posts."""

    thread_id: str
    url: str | None
    comments_found: int
    comments_expected: int | None
    training_refused: bool
    held_back: str | None
    # In microseconds since 1970.
    seen_at: int | None


class WriteBuffer:
    def __init__(self, writer: DatasetWriter, state: StoredState) -> None:
        self.writer = writer
        self.state = state
        # A commit rewrites a shard, so commits are spaced to take a fiftieth of the time at most.
        self.seconds_between_commits = 1.0
        self._loose: list[Thread] = []
        self._loose_posts = 0
        self._unwritten: set[str] = set()
        self._updates: dict[str, dict[str, object]] = {}
        self._removed: set[str] = set()
        self.load_index()

    def load_index(self) -> None:
        """Fill `stored`, which then follows every change that is made through this buffer."""
        threads = self.writer.dataset.threads()
        columns = {name: threads[name] for name in StoredThread.__slots__}
        columns["seen_at"] = columns["seen_at"].cast(pa.int64())
        rows = map(StoredThread, *(column.to_pylist() for column in columns.values()))
        self.stored = {row.thread_id: row for row in rows}

    def put(self, thread: Thread) -> None:
        self._note(thread)
        self._loose.append(thread)
        self._loose_posts += len(thread.posts)
        if self._loose_posts > MOST_LOOSE_POSTS:
            self._pack()

    def put_with_columns(self, threads: Sequence[Thread], source: Batch) -> None:
        """Put threads with the carried columns that they have in `source`, a batch in the same order."""
        self._pack()
        for thread in threads:
            self._note(thread)
        batch = Batch.from_threads(threads)
        if names := [name for name in source.posts.column_names if name not in POSTS.names]:
            rows = find(post_keys(batch), post_keys(source))
            batch = batch.with_columns(**{name: take_rows(source.posts[name], rows) for name in names})
        self.writer.put(batch)

    def mark_seen(self, reading: Thread) -> None:
        """Record that a stored thread was read again, and had not changed."""
        times = {"fetched_at": reading.fetched_at, "seen_at": reading.seen_at, "whole_at": reading.whole_at}
        self._updates.setdefault(reading.thread_id, {}).update(
            {name: microseconds(moment) for name, moment in times.items() if moment}
        )
        self.stored[reading.thread_id].seen_at = microseconds(reading.seen_at)

    def set_held_back(self, thread_id: str, reason: str | None) -> None:
        if (stored := self.stored.get(thread_id)) and stored.held_back != reason:
            stored.held_back = self._updates.setdefault(thread_id, {})["held_back"] = reason

    def remove(self, thread_id: str) -> None:
        self.stored.pop(thread_id, None)
        self._removed.add(thread_id)

    def read(self, thread_ids: list[str]) -> Batch:
        """Read stored threads, in this order. One that was forgotten on its way in is left out."""
        if any(each in self._unwritten or each in self._updates for each in thread_ids):
            self.write()
        return read_in_order(self.writer.dataset, thread_ids)

    def commit(self) -> None:
        began = time.monotonic()
        self.write()
        self.state.commit()
        self.seconds_between_commits = max(1.0, 50 * (time.monotonic() - began))

    def write(self) -> None:
        self._pack()
        self.writer.flush()
        self.writer.update_threads(self._updates)
        if self._removed:
            self.writer.remove(self._removed)
        self._unwritten, self._updates, self._removed = set(), {}, set()

    def _note(self, thread: Thread) -> None:
        self._unwritten.add(thread.thread_id)
        self._removed.discard(thread.thread_id)
        self._updates.pop(thread.thread_id, None)
        facts = (thread.comments_found, thread.comments_expected, thread.training_refused, thread.held_back)
        self.stored[thread.thread_id] = StoredThread(
            thread.thread_id, thread.url, *facts, microseconds(thread.seen_at)
        )

    def _pack(self) -> None:
        if self._loose:
            self.writer.put(Batch.from_threads(self._loose))
        self._loose, self._loose_posts = [], 0
