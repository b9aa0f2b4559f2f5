"""The candidate parents that one stage of the cascade hands to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from replytree.model.default.arrays import Values, top_k
from replytree.model.text import Mask
from replytree.model.threads import Rows

# The log-probability of a candidate that is only padding. It is finite so that it can be added to.
IMPOSSIBLE = np.float32(-1e4)


def is_possible(log_probs: Values) -> Mask:
    return log_probs > IMPOSSIBLE / 2


@dataclass(frozen=True)
class Candidates:
    """Holds each row's possible parents, best first, with log-probabilities that may sum to under 1."""

    parents: Rows
    log_probs: Values

    @classmethod
    def ranked(cls, candidates: Rows, log_probs: Values) -> Self:
        order = np.arange(len(candidates))[:, None], top_k(log_probs, log_probs.shape[1])
        return cls(candidates[order], log_probs[order])

    @property
    def probs(self) -> Values:
        return np.exp(self.log_probs)

    def best(self, count: int) -> Self:
        return type(self)(self.parents[:, :count], self.log_probs[:, :count])

    def prior(self) -> Values:
        """Return the log-probabilities, with a last column for a parent that is not on a full list."""
        rest = np.log((1 - self.probs.sum(axis=1)).clip(1e-4))
        return np.column_stack(
            [self.log_probs, np.where(is_possible(self.log_probs[:, -1]), rest, IMPOSSIBLE)]
        )

    def reranked(self, log_probs: Values) -> Self:
        """Return a copy re-ranked by new log-probabilities, which have the columns of `prior`."""
        return self.ranked(self.parents, np.where(is_possible(self.log_probs), log_probs[:, :-1], IMPOSSIBLE))

    def extended(self, earlier: "Candidates", count: int) -> Self:
        """Return a copy with up to `count` candidates, taking the rest from a longer, earlier ranking.

        They share the probability that this ranking leaves for a parent that is not on its list.
        """
        is_new = (earlier.parents[:, :, None] != self.parents[:, None]).all(axis=2)
        shares = np.where(is_new, earlier.log_probs, IMPOSSIBLE)
        total = np.logaddexp(np.logaddexp.reduce(shares, axis=1), earlier.prior()[:, -1])
        log_probs = np.minimum(shares + (self.prior()[:, -1] - total)[:, None], self.log_probs[:, -1:])
        best = np.arange(len(shares))[:, None], top_k(shares, count - self.parents.shape[1])
        log_probs = np.where(is_possible(shares), log_probs, IMPOSSIBLE)[best]
        return type(self)(
            np.hstack([self.parents, earlier.parents[best]]), np.hstack([self.log_probs, log_probs])
        )
