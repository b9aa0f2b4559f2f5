"""Match a reply's word pieces with a candidate's by late interaction (MaxSim)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Features, Values, l2_normalize
from replytree.model.default.features.encoder import Encoding
from replytree.model.default.network import log_softmax
from replytree.model.threads import Rows

_KEPT_PIECES, _DIMENSIONS = 64, 192
# Unit vectors are stored as bytes on this scale, which also makes their dot products exact.
_SCALE = 400
# A piece this far into a post counts half as much as its first.
_HALFWAY_PIECES = 12
_SHARPNESS = 10
_SLAB_ROWS = 4


@dataclass(frozen=True)
class TokenEmbeddings:
    """Holds the vector, IDF and offset of each post's rarest word pieces."""

    vectors: NDArray[np.int8]
    idf: Values
    offset: Values

    @classmethod
    def empty(cls, post_count: int) -> Self:
        shape = (post_count, _KEPT_PIECES)
        return cls(np.zeros((*shape, _DIMENSIONS), np.int8), *np.zeros((2, *shape), np.float32))

    def fill(self, rows: Rows, encodings: list[Encoding]) -> None:
        users = np.bincount(np.concatenate([np.unique(encoding.pieces) for encoding in encodings]))
        for row, (pieces, states) in zip(rows, encodings, strict=True):
            idf = 1 - np.log(users[pieces]) / np.log(len(rows) + 8)
            kept = np.argsort(-idf, kind="stable")[:_KEPT_PIECES]
            vectors = np.rint(l2_normalize(states[kept, :_DIMENSIONS]) * _SCALE).clip(-127, 127)
            self.vectors[row, : len(kept), : vectors.shape[1]] = vectors
            self.idf[row, : len(kept)], self.offset[row, : len(kept)] = idf[kept], kept

    def matches(self, candidates: Rows) -> Features:
        best = self._best_cosines(candidates)
        lead = best - best.mean(axis=1, keepdims=True)
        # Each piece votes for the candidate that accounts for it best.
        votes = np.exp(log_softmax(lead * _SHARPNESS))
        weights: Features = {
            "pieces": self.idf,
            "opening pieces": self.idf / (1 + self.offset / _HALFWAY_PIECES),
        }
        features = {"encoder: leading piece": 2 * (lead * self.idf[:, None]).max(axis=2)}
        for name, weight in weights.items():
            share = (weight / weight.sum(axis=1, keepdims=True))[:, None]
            for measure, values in (("match", best), ("lead", lead), ("votes", votes)):
                features[f"encoder: {measure} of {name}"] = 4 * (values * share).sum(axis=2)
        return features

    def _best_cosines(self, candidates: Rows) -> Values:
        """Return the best cosines, as replies by candidates by the reply's pieces."""
        best = np.empty((*candidates.shape, _KEPT_PIECES), np.float32)
        for start in range(0, len(candidates), _SLAB_ROWS):
            rows = slice(start, start + _SLAB_ROWS)
            mine, theirs = self.vectors[rows].astype(np.float32), self.vectors[candidates[rows]]
            products = theirs.reshape(len(mine), -1, _DIMENSIONS).astype(np.float32) @ mine.transpose(0, 2, 1)
            best[rows] = products.reshape(*theirs.shape[:3], -1).max(axis=2)
        return best / np.float32(_SCALE**2)
