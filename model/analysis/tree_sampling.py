"""Draw reply trees from the probabilities of each comment's parents.

The likeliest tree is a biased guide to depth and width, because it gives every doubtful comment the same
kind of parent. The mean of a statistic over drawn trees is not, as far as the probabilities are calibrated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.constraints import Mask
from replytree.model.threads import Floats, Rows, Threads

# A model errs alike throughout a thread, so independent draws would give intervals that are too narrow. Each
# draw shifts a thread's log-odds for the root, and for distant parents, with these standard deviations.
ROOT_SPREAD = 0.7
DISTANCE_SPREAD = 1.0
# The shifts even out the probabilities, so these are first raised to this power. All three numbers were
# chosen on the train splits of the corpora of benchmarks/tree_intervals.py, Reddit apart.
SHARPENING = 1.15


@dataclass(frozen=True)
class ParentDistribution:
    """Holds one tree for each thread, and the other parents that its uncertain comments may have.

    Attributes:
        starts: each thread's first row, then the number of rows.
        parents: each row's parent row, or -1.
        is_complete: for each thread, whether every comment has a certain parent or probabilities.
        rows: the uncertain comments.
        distances: a column for each of `rows`, with how many rows back each of its candidates lies.
        probabilities: those of the candidates, and last that of any other earlier post.
    """

    starts: Rows
    parents: Rows
    is_complete: Mask
    rows: Rows
    distances: NDArray[np.int32]
    probabilities: NDArray[np.float32]

    @classmethod
    def certain(cls, starts: Rows, parents: Rows) -> Self:
        """Return the distribution that gives only these links."""
        unlinked = np.add.reduceat(parents < 0, starts[:-1], dtype=np.int64) - 1
        nothing = np.zeros((0, 0), np.int32), np.zeros((1, 0), np.float32)
        return cls(starts, parents, unlinked == 0, np.zeros(0, np.int64), *nothing)

    @classmethod
    def of(cls, threads: Threads, parents: Rows, candidates: Rows, probabilities: Floats) -> Self:
        """Build it from each row's candidate rows, padded with -1. NaN stands for unknown probabilities.

        A row without candidates keeps its entry of `parents`.
        """
        is_unknown = np.isnan(probabilities).any(axis=1)
        is_drawn = (candidates >= 0).any(axis=1) & ~is_unknown
        is_missing = is_unknown | (threads.position > 0) & (parents < 0) & ~is_drawn
        rows = np.flatnonzero(is_drawn)
        is_listed = candidates[rows] >= 0
        listed = probabilities[rows] * is_listed
        # Under a cap, a post at random would mostly lie outside the comment's branch.
        has_others = (is_listed.sum(axis=1) < threads.position[rows]) & (threads.within[rows] < 0)
        return cls(
            threads.starts,
            parents,
            np.bincount(threads.thread_of_row[is_missing], minlength=len(threads)) == 0,
            rows,
            np.ascontiguousarray(np.where(is_listed, rows[:, None] - candidates[rows], 1).T, np.int32),
            np.vstack([listed.T + 1e-9 * is_listed.T, (1 - listed.sum(axis=1)).clip(0) * has_others]).astype(
                np.float32, order="C"
            ),
        )

    @classmethod
    def concat(cls, parts: Sequence["ParentDistribution"]) -> Self:
        offsets = np.cumsum([0, *(len(part.parents) for part in parts)])
        shifted = list(zip(parts, offsets, strict=False))
        width = max(len(part.distances) for part in parts)
        padding = [((width - len(part.distances), 0), (0, 0)) for part in parts]
        return cls(
            np.concatenate([*(part.starts[:-1] + offset for part, offset in shifted), offsets[-1:]]),
            np.concatenate(
                [np.where(part.parents < 0, -1, part.parents + offset) for part, offset in shifted]
            ),
            np.concatenate([part.is_complete for part in parts]),
            np.concatenate([part.rows + offset for part, offset in shifted]),
            np.hstack(
                [
                    np.pad(part.distances, pad, constant_values=1)
                    for part, pad in zip(parts, padding, strict=True)
                ]
            ),
            np.hstack([np.pad(part.probabilities, pad) for part, pad in zip(parts, padding, strict=True)]),
        )

    def draw(self, count: int, random_state: int = 0) -> Iterator[Rows]:
        """Yield each row's parent row, `count` times."""
        random, columns = np.random.default_rng(random_state), np.arange(len(self.rows))
        thread = np.searchsorted(self.starts, self.rows, "right") - 1
        position = self.rows - self.starts[thread]
        span = np.log(position.clip(2), dtype=np.float32)
        is_root, remoteness = self.distances == position, np.log(self.distances, dtype=np.float32) / span
        weights = self.probabilities ** np.float32(SHARPENING)
        for _ in range(count):
            shifts = random.standard_normal((2, len(self.starts)), np.float32)[:, thread]
            to_root, to_distant = ROOT_SPREAD * shifts[0], DISTANCE_SPREAD * shifts[1]
            # A parent that is not listed is taken to lie at a log-uniform distance.
            other_remoteness = random.random(len(thread), np.float32)
            totals = np.empty_like(weights)
            total = np.zeros(len(thread), np.float32)
            for rank, weight in enumerate(weights[:-1]):
                total += weight * np.exp(is_root[rank] * to_root + remoteness[rank] * to_distant)
                totals[rank] = total
            totals[-1] = total + weights[-1] * np.exp(other_remoteness * to_distant)
            threshold = (1 - random.random(len(thread), np.float32)) * totals[-1]
            chosen = (totals < threshold).sum(axis=0, dtype=np.int8)
            distance = np.minimum(np.exp(other_remoteness * span).astype(np.int64), position)
            is_listed = chosen < len(self.distances)
            distance[is_listed] = self.distances[chosen[is_listed], columns[is_listed]]
            parents = self.parents.copy()
            parents[self.rows] = self.rows - distance
            yield parents
