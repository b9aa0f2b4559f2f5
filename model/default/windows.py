"""Cut threads into chunks of bounded size: runs of short threads, and overlapping windows of a long one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replytree.model.default.arrays import look_up
from replytree.model.text import Mask
from replytree.model.threads import Rows, Threads

CHUNK_POSTS = 3500
# A longer thread is read in windows, since each post that is held takes about 30 kB.
MAX_WHOLE_POSTS = 5000
# A window predicts so many posts, and also reads some before and after them.
WINDOW_POSTS, _POSTS_BEFORE, _POSTS_AFTER = 3000, 768, 128


class Chunk(NamedTuple):
    """Names some rows of a `Threads`.

    Attributes:
        threads: the whole threads that it holds, or the one thread that it is a window of.
        window: the rows that a window predicts, or None.
    """

    threads: Rows
    window: range | None = None

    def read(self, source: Threads) -> tuple[Threads, Rows, Mask]:
        """Return the chunk's posts, their rows in `source`, and which of them the chunk predicts."""
        if self.window is None:
            rows = source.rows(self.threads)
            return source.take(self.threads), rows, np.ones(len(rows), bool)
        root, end = source.starts[self.threads[0] : self.threads[0] + 2]
        near = np.arange(
            max(self.window.start - _POSTS_BEFORE, root), min(self.window.stop + _POSTS_AFTER, end)
        )
        rows = np.unique(np.concatenate([[root], near, source.known[near], source.within[near]]))
        rows = rows[rows >= 0]
        posts = Threads(
            starts=np.array([0, len(rows)]),
            site=source.site.take(self.threads),
            title=source.title.take(rows),
            text=source.text.take(rows),
            author_name=source.author_name.take(rows),
            author=source.author[rows],
            time=source.time[rows],
            known=look_up(rows, source.known[rows]),
            within=look_up(rows, source.within[rows]),
        )
        if near[0] > root:
            # No training thread has a root that is years older than its first comment.
            posts = replace(posts, time=np.where(rows == root, np.nan, posts.time))
        return posts, rows, (rows >= self.window.start) & (rows < self.window.stop)


def chunks(threads: Threads, max_whole_posts: int = MAX_WHOLE_POSTS) -> Iterator[Chunk]:
    """Cover every row once, in chunks of about `CHUNK_POSTS` posts or of one long thread or window."""
    short = np.flatnonzero(threads.sizes <= max_whole_posts)
    sizes = threads.sizes[short]
    if len(short):
        yield from map(
            Chunk, np.split(short, np.flatnonzero(np.diff((sizes.cumsum() - sizes) // CHUNK_POSTS)) + 1)
        )
    for thread in np.flatnonzero(threads.sizes > max_whole_posts):
        root, end = threads.starts[thread : thread + 2]
        for start in range(root, end, WINDOW_POSTS):
            yield Chunk(np.array([thread]), range(start, min(start + WINDOW_POSTS, end)))
