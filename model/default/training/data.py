"""Labelled training sets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.model.default.arrays import Values, look_up
from replytree.model.default.training.augmentation import augment
from replytree.model.default.windows import chunks
from replytree.model.text import Mask
from replytree.model.threads import Rows, Threads
from replytree.trees import depths

_EARLY_POSTS = 16


@dataclass(frozen=True)
class TrainingSet:
    """Holds threads with their true parents, and the known biases of their source.

    Attributes:
        sample_weight: how much each comment counts.
        root_weight: a factor on that for comments that answer the root, where the source has too few.
            Such a source lacks late ones most, so the factor grows as the square root of their position.
        rejoinder_weight: a factor for comments that answer a reply to their own author.
        augmentation_rate: how many augmented copies of a thread are also shown, on average.
        omits_root_links: the source stores no link to the root, so it must teach nothing about the root.
        depth_cap: the depth past which the source allows no replies, though other sites do.
        cut_depth: the depth past which the source lost all replies, so it says nothing of posts there.
        is_reply: the unlabelled rows whose parent is taken to be any post but the root.
    """

    threads: Threads
    parents: Rows
    sample_weight: float = 1.0
    root_weight: float | None = None
    rejoinder_weight: float = 1.0
    augmentation_rate: float = 0.2
    omits_root_links: bool = False
    depth_cap: int | None = None
    cut_depth: int | None = None
    is_reply: Mask | None = None

    def take(self, threads: Rows) -> Self:
        parents = self.threads.take_links(self.parents, threads)
        return self._with_rows(self.threads.take(threads), self.threads.rows(threads), parents)

    def _with_rows(self, threads: Threads, rows: Rows, parents: Rows) -> Self:
        is_reply = None if self.is_reply is None else self.is_reply[rows]
        return replace(self, threads=threads, parents=parents, is_reply=is_reply)

    def split(self) -> Iterator[Self]:
        """Yield the threads that have a label in chunks, and a long one in windows."""
        labelled = self.take(np.unique(self.threads.thread_of_row[self.parents >= 0]))
        for chunk in chunks(labelled.threads):
            if chunk.window is None:
                yield labelled.take(chunk.threads)
                continue
            threads, rows, is_own = chunk.read(labelled.threads)
            parents = np.where(is_own, look_up(rows, labelled.parents[rows]), -1)
            if (parents >= 0).any():
                yield labelled._with_rows(threads, rows, parents)

    def weights(self) -> Values:
        """Return how much each row counts."""
        weights = np.full(len(self.parents), self.sample_weight, np.float32)
        author, grandparents = self.threads.author, self.parents[self.parents]
        is_rejoinder = (author >= 0) & (grandparents >= 0) & (author[grandparents] == author)
        weights[is_rejoinder] *= self.rejoinder_weight
        if self.root_weight:
            to_root = self.parents == self.threads.root_of_row
            lateness = np.sqrt(self.threads.position[to_root] / _EARLY_POSTS).clip(1)
            weights[to_root] *= self.root_weight * lateness
        return weights

    def answers(self, candidates: Rows) -> NDArray[np.int8]:
        """Return `Targets.answers` for these candidates, and in a last column for any other post."""
        parents, is_root = self.parents, candidates == self.threads.root_of_row[:, None]
        is_answer = candidates == parents[:, None]
        if self.depth_cap:
            # Readers at the cap cannot answer each other, so the label is the addressee or else its parent.
            is_capped = depths(parents) >= self.depth_cap
            is_answer |= is_capped[:, None] & (parents[candidates] == parents[:, None])
        answers = np.column_stack([is_answer, (parents >= 0) & ~is_answer.any(axis=1)]).astype(np.int8)
        if self.is_reply is not None:
            answers[self.is_reply] = np.pad(~is_root[self.is_reply], ((0, 0), (0, 1)), constant_values=1)
        if self.cut_depth:
            answers[:, :-1][depths(parents)[candidates] >= self.cut_depth] = -1
        if self.omits_root_links:
            answers[:, :-1][is_root] = -1
        return answers

    def folds(self, count: int) -> Rows:
        """Return each row's fold. A thread always gets the same one, so a warm start has not seen it."""
        threads = self.threads
        # Several posts, since a site may open every thread with one notice. Lengths outlast augmentation.
        rows = np.minimum(threads.starts[:-1, None] + np.arange(1, 4), threads.starts[1:, None] - 1)
        keys = pc.binary_length(threads.text).to_numpy()[rows].sum(axis=1)
        keys += pc.binary_length(threads.title).to_numpy()[threads.starts[:-1]]
        return np.asarray(keys % count, np.int64)[threads.thread_of_row]

    def augmented(self, random: np.random.Generator) -> Self:
        """Return augmented copies of some threads."""
        copies = (self.augmentation_rate + random.random(len(self.threads))).astype(np.int64)
        copy = self.take(np.repeat(np.arange(len(copies)), copies))
        return replace(copy, threads=augment(copy.threads, copy.parents, random))
