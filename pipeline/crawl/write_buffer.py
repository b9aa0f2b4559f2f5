"""Buffer threads for the dataset, and commit them together with the crawl's progress."""

import time
from collections.abc import Collection, Iterator
from functools import cached_property

from replytree.batch import Batch
from replytree.pipeline.crawl.state import StoredState
from replytree.pipeline.store import DatasetWriter
from replytree.records import Thread

# Posts as objects take several times the room of posts in columns.
_MOST_LOOSE_POSTS = 5_000


class WriteBuffer:
    def __init__(self, writer: DatasetWriter, state: StoredState) -> None:
        self.writer = writer
        self.state = state
        # A commit rewrites a shard, so commits are spaced to take a twentieth of the time at most.
        self.seconds_between_commits = 1.0
        self._loose: list[Thread] = []
        self._loose_posts = 0
        self._unwritten: set[str] = set()
        self._removed: set[str] = set()

    @cached_property
    def comments_at_start(self) -> dict[str, int]:
        """Return the number of comments of each thread that the dataset held when first asked."""
        threads = self.writer.dataset.threads()
        return dict(zip(threads["thread_id"].to_pylist(), threads["comments_found"].to_pylist(), strict=True))

    def put(self, thread: Thread) -> None:
        self._loose.append(thread)
        self._loose_posts += len(thread.posts)
        self._unwritten.add(thread.thread_id)
        self._removed.discard(thread.thread_id)
        if self._loose_posts > _MOST_LOOSE_POSTS:
            self._pack()

    def remove(self, thread_id: str) -> None:
        self._removed.add(thread_id)

    def read(self, thread_ids: Collection[str]) -> Iterator[Thread]:
        if not self._unwritten.isdisjoint(thread_ids):
            self._write()
        for batch in self.writer.dataset.batches(thread_ids) if thread_ids else ():
            yield from batch.to_threads()

    def commit(self) -> None:
        began = time.monotonic()
        self._write()
        self.state.commit()
        self.seconds_between_commits = max(1.0, 20 * (time.monotonic() - began))

    def _pack(self) -> None:
        if self._loose:
            self.writer.put(Batch.from_threads(self._loose))
        self._loose, self._loose_posts = [], 0

    def _write(self) -> None:
        self._pack()
        self.writer.flush()
        if self._removed:
            self.writer.remove(self._removed)
        self._unwritten, self._removed = set(), set()
