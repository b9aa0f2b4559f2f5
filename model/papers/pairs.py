"""Pair comments with candidate parents, and cache their features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from replytree.batch import spans
from replytree.errors import InputError
from replytree.model.constraints import Branches, Mask
from replytree.model.threads import Rows, Threads

MAX_THREAD_POSTS = 5000
_BLOCK_COMMENTS = 512

FeatureColumn = NDArray[np.floating[Any]]
Feature = Callable[["Pairs"], NDArray[Any]]
Value = TypeVar("Value")


class FeatureCache:
    """Holds threads and caches what is derived from them. No feature depends on another thread."""

    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self._values: dict[object, Any] = {}

    def cached(self, make: Callable[["FeatureCache"], Value]) -> Value:
        if make not in self._values:
            if (largest := self.threads.sizes.max(initial=0)) > MAX_THREAD_POSTS:
                raise InputError(
                    f"a thread has {largest:,} posts; the papers' methods compare every pair and take at "
                    f"most {MAX_THREAD_POSTS:,}, so use the default method"
                )
            self._values[make] = make(self)
        value: Value = self._values[make]
        return value

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.threads)

    def all_pairs(self, children: Rows) -> "Pairs":
        """Pair each of these comments, which must be in order, with every parent that it could have."""
        child = np.repeat(children, self.threads.position[children])
        candidate = spans(self.threads.root_of_row[children], children)
        allowed = self.branches.allow(child, candidate)
        return Pairs(self, child[allowed], candidate[allowed])

    def in_blocks(self, children: Rows) -> Iterator["Pairs"]:
        for start in range(0, len(children), _BLOCK_COMMENTS):
            yield self.all_pairs(children[start : start + _BLOCK_COMMENTS])


@dataclass
class Pairs:
    """Holds pairs of rows, sorted by child and then by candidate."""

    corpus: FeatureCache
    child: Rows
    candidate: Rows
    _superset: tuple["Pairs", Mask] | None = None
    _columns: dict[Feature, FeatureColumn] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.child)

    @property
    def threads(self) -> Threads:
        return self.corpus.threads

    def column(self, feature: Feature) -> FeatureColumn:
        if self._superset is not None:
            superset, kept = self._superset
            return superset.column(feature)[kept]
        if feature not in self._columns:
            self._columns[feature] = feature(self).astype(np.float32, copy=False)
        return self._columns[feature]

    def where(self, keep: Mask) -> Self:
        """Return some of the pairs. They share features with the whole, so folds compute nothing twice."""
        return type(self)(self.corpus, self.child[keep], self.candidate[keep], (self, keep))

    @cached_property
    def starts(self) -> Rows:
        """Return each child's first pair."""
        return np.flatnonzero(np.diff(self.child, prepend=-1))

    @cached_property
    def group(self) -> Rows:
        """Return, for each pair, the number of its child among the children."""
        return np.cumsum(np.diff(self.child, prepend=-1) > 0) - 1

    def by_block(self, compute: Callable[["Pairs"], NDArray[Any]]) -> FeatureColumn:
        """Compute a feature that needs a matrix of children by candidates, a few children at a time."""
        if 0 < len(self.starts) <= _BLOCK_COMMENTS:
            return compute(self)
        edges = pairwise([*self.starts[::_BLOCK_COMMENTS], len(self)])
        blocks = (
            Pairs(self.corpus, self.child[start:end], self.candidate[start:end]) for start, end in edges
        )
        return np.concatenate([np.zeros(0, np.float32), *map(compute, blocks)])

    def best(self, scores: FeatureColumn) -> tuple[Rows, FeatureColumn]:
        """Return each child's best pair, the latest among equals, and its margin over the next best."""
        top = np.maximum.reduceat(scores, self.starts)
        is_top = scores == top[self.group]
        winner = np.maximum.reduceat(np.where(is_top, np.arange(len(self)), -1), self.starts)
        others = scores.copy()
        others[winner] = -np.inf
        return winner, top - np.maximum.reduceat(others, self.starts)
