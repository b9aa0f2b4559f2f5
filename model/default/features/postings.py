"""An inverted index within each thread, from which posts are compared in linear time."""

from enum import IntFlag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from replytree.model.default.arrays import Values, matrix, run_starts
from replytree.model.text import Keys
from replytree.model.threads import Rows, Threads

Places = NDArray[np.uint8]
_PLACE_BITS = 8


class Place(IntFlag):
    """Says where in a post a term stands."""

    OWN = auto()
    OPENING = auto()
    ENDING = auto()
    QUOTE = auto()
    FIRST_QUOTE = auto()
    LAST_QUOTE = auto()
    NESTED_QUOTE = auto()
    # Own words in quotation marks.
    MARKED = auto()


class Postings:
    """Holds an entry for each term of a thread and each post that uses it, ordered by term, then post.

    A term is compared only within runs of `reach` entries, which bounds the work for common terms.
    """

    def __init__(self, threads: Threads, rows: Rows, keys: Keys, places: Places, reach: int) -> None:
        packed = np.sort(keys.astype(np.uint64) << 32 | (rows << _PLACE_BITS | places).view(np.uint64))
        firsts = np.flatnonzero(run_starts(packed >> _PLACE_BITS))
        self.count = np.diff(firsts, append=len(packed)).astype(np.int32)
        self.places = np.bitwise_or.reduceat(packed.astype(np.uint8), firsts)
        self.key = (packed[firsts] >> 32).astype(np.uint32)
        self.row = (packed[firsts].astype(np.uint32) >> _PLACE_BITS).view(np.int32)
        term_starts = np.flatnonzero(run_starts(self.key, threads.thread_of_row[self.row]))
        users = np.diff(term_starts, append=len(firsts))
        # How many of the thread's posts use the term, and how many of them are earlier.
        self.users = np.repeat(users.astype(np.int32), users)
        self.rank = (np.arange(len(firsts)) - np.repeat(term_starts, users)).astype(np.int32)
        self.post_count = int(threads.starts[-1])
        self._shared = np.flatnonzero(self.users > 1)
        self._run = np.cumsum(self.rank[self._shared] % reach == 0, dtype=np.int32) - 1

    def at(self, place: Place) -> NDArray[np.bool_]:
        return self.places & np.uint8(place) > 0

    def totals(self, weights: NDArray[Any]) -> Values:
        """Sum each post's weights."""
        return np.bincount(self.row, weights, self.post_count).astype(np.float32)

    def terms(self, weights: NDArray[Any], divisors: Values | None = None) -> csr_array:
        """Return posts by the terms that they share with another, each post's weights over its divisor."""
        used = np.flatnonzero(weights[self._shared])
        entries, run_count = self._shared[used], len(self._run) and int(self._run[-1]) + 1
        rows = self.row[entries]
        values = weights[entries] if divisors is None else weights[entries] / divisors[rows]
        starts = np.concatenate([[0], np.cumsum(np.bincount(self._run[used], minlength=run_count))])
        parts = (values.astype(np.float32), rows.astype(np.int32), starts.astype(np.int32))
        return csc_array(parts, (self.post_count, run_count)).tocsr()

    def unit_terms(self, weights: NDArray[Any]) -> csr_array:
        """Return `terms`, scaled for cosines."""
        return self.terms(weights, np.sqrt(self.totals(weights * weights)))

    def links_back(self, weights: NDArray[Any], steps: NDArray[np.int32] | int) -> csr_array:
        """Return posts by posts, giving each entry's weight to the term's user `steps` entries back."""
        entries = np.flatnonzero((self.rank > 0) & (weights > 0))
        sources = self.row[entries - np.broadcast_to(steps, self.rank.shape)[entries]]
        return matrix(weights[entries], self.row[entries], sources, (self.post_count, self.post_count))
