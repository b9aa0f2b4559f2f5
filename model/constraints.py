"""Work out which parents are possible, given the links and the depth caps that a site shows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from replytree.model.threads import Floats, Prediction, Rows, Threads
from replytree.trees import depths

Mask = NDArray[np.bool_]


class Branches:
    """Limits a capped comment to its `within` row, or anything shown below that row."""

    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self._levels = list(_levels(threads))

    def allow(self, children: Rows, candidates: Rows) -> Mask:
        """Mark the pairs whose candidate lies in the child's branch."""
        allowed = np.ones(len(children), bool)
        for is_capped_here, top in self._levels:
            allowed &= ~is_capped_here[children] | (top[candidates] == self.threads.within[children])
        return allowed

    def first(self) -> Rows:
        """Return each row's earliest possible parent."""
        return np.where(self.threads.within >= 0, self.threads.within, self.threads.root_of_row)

    def last(self) -> Rows:
        """Return each row's latest possible parent."""
        latest = np.arange(self.threads.starts[-1]) - 1
        for is_capped_here, top in self._levels:
            order = np.argsort(top, kind="stable")
            before = np.empty_like(order)
            before[order] = np.roll(order, 1)
            latest = np.where(is_capped_here, before, latest)
        return latest


def settle(threads: Threads, parent: Rows, confidence: Floats) -> Prediction:
    """Build a prediction in which roots have no parent, and known links and first comments are certain."""
    is_root, is_known = threads.position == 0, threads.known >= 0
    return Prediction(
        np.where(is_root, -1, np.where(is_known, threads.known, parent)),
        np.where(is_known | (threads.position <= 1), 1.0, confidence),
    )


def ancestors_at(parents: Rows, depth: Rows, level: int) -> Rows:
    """Return each row's ancestor at depth `level`, or the row itself where it is no deeper."""
    top = np.where(depth > level, parents, np.arange(len(parents)))
    while not np.array_equal(higher := top[top], top):
        top = higher
    return top


def _levels(threads: Threads) -> Iterator[tuple[Mask, Rows]]:
    """Yield, for each depth with a cap below it, the rows capped there and each row's ancestor there."""
    is_capped = (threads.within >= 0) & (threads.known < 0)
    if not is_capped.any():
        return
    shown = np.where(is_capped, threads.within, threads.known)
    depth = depths(shown)
    for level in np.unique(depth[is_capped]) - 1:
        yield is_capped & (depth == level + 1), ancestors_at(shown, depth, level)
