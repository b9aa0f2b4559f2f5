"""Threads to learn from, and harder or easier versions of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow.compute as pc

from replytree.model.default.alterations import altered
from replytree.model.default.workers import chunks
from replytree.model.threads import Rows, Threads

# Words in the names of the features that describe a tree's depth, and the rest of its shape.
_DEPTH_WORDS = ("depth", "deep")
_SHAPE_WORDS = (
    *_DEPTH_WORDS,
    "position",
    "size",
    "share of thread",
    "top level",
    "descendants",
    "branch start",
)


@dataclass(frozen=True)
class Lesson:
    """Threads with their true parents, and what their source must not be allowed to teach.

    Attributes:
        importance: how much each comment counts.
        variety: how many altered copies of a thread are also shown, on average.
        omits_root_links: the source stores no link for a reply to the root, as Discourse does.
        is_pruned: the source dropped posts, so depths, positions and sizes mean nothing.
        has_depth_cap: the source allows no deep replies, though other sites do.
    """

    threads: Threads
    parents: Rows
    importance: float = 1.0
    variety: float = 0.2
    omits_root_links: bool = False
    is_pruned: bool = False
    has_depth_cap: bool = False

    @property
    def hidden_features(self) -> tuple[str, ...]:
        return _SHAPE_WORDS if self.is_pruned else _DEPTH_WORDS if self.has_depth_cap else ()

    def take(self, threads: Rows) -> Self:
        parents = self.threads.take_links(self.parents, threads)
        return replace(self, threads=self.threads.take(threads), parents=parents)

    def split(self) -> Iterator[Self]:
        """The threads that have a label, in chunks."""
        taught = self.take(np.unique(self.threads.thread_of_row[self.parents >= 0]))
        return map(taught.take, chunks(taught.threads))

    def folds(self, count: int) -> Rows:
        """Each row's fold. A thread is in the same one in every training, so a warm start has not seen it."""
        threads = self.threads
        # Several posts, since a site may open every thread with one notice. Lengths outlast alterations.
        rows = np.minimum(threads.starts[:-1, None] + np.arange(1, 4), threads.starts[1:, None] - 1)
        keys = pc.binary_length(threads.text).to_numpy()[rows].sum(axis=1)
        keys += pc.binary_length(threads.title).to_numpy()[threads.starts[:-1]]
        return np.asarray(keys % count, np.int64)[threads.thread_of_row]

    def varied(self, random: np.random.Generator) -> Self:
        """Altered copies of some threads."""
        copies = (self.variety + random.random(len(self.threads))).astype(np.int64)
        copy = self.take(np.repeat(np.arange(len(copies)), copies))
        return replace(copy, threads=altered(copy.threads, copy.parents, random))
