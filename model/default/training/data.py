"""Labelled training sets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow.compute as pc

from replytree.model.default.features.expected_tree import DEPTHS
from replytree.model.default.parallel import chunks
from replytree.model.default.training.augmentation import augment
from replytree.model.threads import Rows, Threads

# The features that describe a tree's depth, and the rest of its shape.
_DEPTH_FEATURES = frozenset({*(f"its depth {level + 1}" for level in range(DEPTHS)), "thread deep"})
_SHAPE_FEATURES = _DEPTH_FEATURES | {
    "position",
    "its position",
    "thread size",
    "branch size",
    "share of thread",
    "top level",
    "own previous at top level",
    "own next at top level",
    "speaker at top level",
    "earlier at top level",
    "later at top level",
    "thread top level",
    "thread bare at top level",
    "speaker bare at top level",
    "post before at top level",
    "post after at top level",
    "descendants",
    "words with its descendants",
    "name with its descendants",
    "quote with its descendants",
    "branch start",
}


@dataclass(frozen=True)
class TrainingSet:
    """Holds threads with their true parents, and the known biases of their source.

    Attributes:
        sample_weight: how much each comment counts.
        augmentation_rate: how many augmented copies of a thread are also shown, on average.
        omits_root_links: the source stores no link for a reply to the root, as Discourse does.
        is_pruned: the source dropped posts, so depths, positions and sizes mean nothing.
        has_depth_cap: the source allows no deep replies, though other sites do.
    """

    threads: Threads
    parents: Rows
    sample_weight: float = 1.0
    augmentation_rate: float = 0.2
    omits_root_links: bool = False
    is_pruned: bool = False
    has_depth_cap: bool = False

    @property
    def hidden_features(self) -> frozenset[str]:
        return _SHAPE_FEATURES if self.is_pruned else _DEPTH_FEATURES if self.has_depth_cap else frozenset()

    def take(self, threads: Rows) -> Self:
        parents = self.threads.take_links(self.parents, threads)
        return replace(self, threads=self.threads.take(threads), parents=parents)

    def split(self) -> Iterator[Self]:
        """Yield the threads that have a label, in chunks."""
        labelled = self.take(np.unique(self.threads.thread_of_row[self.parents >= 0]))
        return map(labelled.take, chunks(labelled.threads))

    def folds(self, count: int) -> Rows:
        """Return each row's fold. A thread always gets the same one, so a warm start has not seen it."""
        threads = self.threads
        # Several posts, since a site may open every thread with one notice. Lengths outlast alterations.
        rows = np.minimum(threads.starts[:-1, None] + np.arange(1, 4), threads.starts[1:, None] - 1)
        keys = pc.binary_length(threads.text).to_numpy()[rows].sum(axis=1)
        keys += pc.binary_length(threads.title).to_numpy()[threads.starts[:-1]]
        return np.asarray(keys % count, np.int64)[threads.thread_of_row]

    def augmented(self, random: np.random.Generator) -> Self:
        """Return augmented copies of some threads."""
        copies = (self.augmentation_rate + random.random(len(self.threads))).astype(np.int64)
        copy = self.take(np.repeat(np.arange(len(copies)), copies))
        return replace(copy, threads=augment(copy.threads, copy.parents, random))
