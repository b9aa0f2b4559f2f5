"""An inverted index within each thread, from which posts are compared in linear time."""

from collections.abc import Callable
from enum import IntFlag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from replytree.model.default.arrays import Features, Values, matrix, run_starts
from replytree.model.text import Keys
from replytree.model.threads import Rows, Threads

Places = NDArray[np.uint8]
_PLACE_BITS = 8
_SLAB_ROWS = 128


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
        self._shared_row = self.row[self._shared]
        # For each shared entry, its run.
        self.run = np.cumsum(self.rank[self._shared] % reach == 0, dtype=np.int32) - 1
        self.run_count = len(self.run) and int(self.run[-1]) + 1

    def at(self, place: Place) -> NDArray[np.bool_]:
        return self.places & np.uint8(place) > 0

    def totals(self, weights: NDArray[Any]) -> Values:
        """Sum each post's weights."""
        return np.bincount(self.row, weights, self.post_count).astype(np.float32)

    def of_keys(self, function: Callable[[Keys], Values]) -> Values:
        """Apply a function to each entry's key, calling it with distinct keys only."""
        is_first = run_starts(self.key)
        return np.asarray(function(self.key[is_first])[np.cumsum(is_first) - 1])

    def weights(self, weights: NDArray[Any], divisors: Values | None = None) -> Values:
        """Return the weights of the entries whose term is in another post too, over their posts' divisors."""
        shared = weights[self._shared]
        if divisors is not None:
            shared = shared / np.where(divisors > 0, divisors, np.float32(1))[self._shared_row]
        return np.asarray(shared, np.float32)

    def unit_weights(self, weights: NDArray[Any]) -> Values:
        """Return `weights`, scaled for cosines."""
        return self.weights(weights, np.sqrt(self.totals(weights * weights)))

    def as_matrix(self, shared: NDArray[Any]) -> csr_array:
        """Arrange the result of `weights` as posts by runs of a term."""
        used = np.flatnonzero(shared)
        starts = np.zeros(self.run_count + 1, np.int32)
        np.cumsum(np.bincount(self.run[used], minlength=self.run_count), out=starts[1:])
        parts = (shared[used], self._shared_row[used], starts)
        return csc_array(parts, (self.post_count, self.run_count)).tocsr()

    def terms(self, weights: NDArray[Any], divisors: Values | None = None) -> csr_array:
        return self.as_matrix(self.weights(weights, divisors))

    def links_back(self, weights: NDArray[Any], steps: NDArray[np.int32] | int) -> csr_array:
        """Return posts by posts, giving each entry's weight to the term's user `steps` entries back."""
        entries = np.flatnonzero((self.rank > 0) & (weights > 0))
        sources = self.row[entries - np.broadcast_to(steps, self.rank.shape)[entries]]
        return matrix(weights[entries], self.row[entries], sources, (self.post_count, self.post_count))


class PairProducts:
    """Multiplies weighted terms for chosen pairs of posts, finding the shared terms once for all weights."""

    def __init__(self, postings: Postings, factors: dict[str, tuple[Values, Values]]) -> None:
        """Each of `factors` has the `Postings.weights` of a reply's terms and of a parent's."""
        self.factors = factors
        self._run_starts = np.flatnonzero(run_starts(postings.run)).astype(np.int32)
        # Posts by runs, with each entry's place in its run, from 1.
        places = np.arange(1, len(postings.run) + 1) - self._run_starts[postings.run]
        self._places = postings.as_matrix(places.astype(np.uint8))

    def at(self, candidates: Rows, least: float, names: tuple[str, ...] | None = None) -> Features:
        """Return the products of each row with its candidates, or 0 where they are under `least`."""
        mine, theirs, starts = self._matches(candidates)
        is_earlier = candidates < np.arange(len(candidates))[:, None]
        pairs = csr_array(
            (np.empty(len(mine), np.float32), theirs, starts), (candidates.size, self._places.nnz)
        )
        products = {}
        for name, (of_replies, of_parents) in self.factors.items():
            if not names or name in names:
                pairs.data = of_replies[mine]
                product = (pairs @ of_parents).reshape(candidates.shape)
                products[name] = product * (is_earlier & (product >= least))
        return products

    def _matches(self, candidates: Rows) -> tuple[Rows, NDArray[np.int32], NDArray[np.int32]]:
        """Return the entries that a row and a candidate have in one run, and where each such pair's start."""
        places, width = self._places, candidates.shape[1]
        run_count = places.shape[1]
        table, found = np.zeros(_SLAB_ROWS * run_count, np.uint8), []
        for start in range(0, len(candidates), _SLAB_ROWS):
            bounds = places.indptr[start : start + _SLAB_ROWS + 1]
            offsets, own = np.arange(len(bounds) - 1) * run_count, slice(bounds[0], bounds[-1])
            cells = np.repeat(offsets, np.diff(bounds)) + places.indices[own]
            table[cells] = places.data[own]
            theirs = places[candidates[start : start + _SLAB_ROWS].ravel()]
            wanted = np.repeat(offsets, np.diff(theirs.indptr[::width]))
            wanted += theirs.indices
            mine = table[wanted]
            hits = np.flatnonzero(mine > 0)
            before_run = self._run_starts[theirs.indices[hits]] - 1
            counts = np.diff(np.searchsorted(hits, theirs.indptr))
            found.append((before_run + mine[hits], before_run + theirs.data[hits], counts))
            table[cells] = 0
        mine, theirs, counts = map(np.concatenate, zip(*found, strict=True))
        return mine.astype(np.int64), theirs, np.append(0, np.cumsum(counts)).astype(np.int32)
