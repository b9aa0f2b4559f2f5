"""Find threads that are copies of each other, from the MinHash signatures of their posts.

A thread is the set of its posts' hashes, so a copy is found although some comments are edited, missing or
newer. Hashes that many threads have, such as those of a bot's notice or of "Thanks!", count for little.
Threads that open with the same article are copies too, whatever their comments.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replytree.pipeline.arrow.columns import Mask, Rows
from replytree.pipeline.selection.minhash import SHINGLE_BYTES, Signatures

HASHES_PER_POST = 4
# Each hash is paired with this many other threads at most, which keeps the work linear.
_NEIGHBOURS = 8
# A hash that more threads than this have loses weight in proportion.
_COMMON = 10
_SHORTEST_ARTICLE = 150
_SHARED_BY_COPIES = 0.5
_SHARED_BY_DUPLICATES = 0.7
# A thread with fewer hashes in common is a copy only of one of like size.
_HASHES_TO_CONTAIN = 2.5 * HASHES_PER_POST

# Sorted and distinct. Each is a post's hash in the high 32 bits, and its thread's index in the low ones.
ThreadHashes = NDArray[np.uint64]


class Copies(NamedTuple):
    """Lists pairs of threads that are copies, with the number of hashes that they share."""

    first: Rows
    second: Rows
    shared: Rows
    # The number of hashes of each thread.
    sizes: Rows

    def groups(self) -> Rows:
        """Return for each thread the least index among its copies, their copies and so on."""
        labels = np.arange(len(self.sizes))
        while (labels[self.first] != labels[self.second]).any():
            ends = labels[self.first], labels[self.second]
            np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
            while (labels != labels[labels]).any():
                labels = labels[labels]
        return labels

    def duplicates(self, rank: Rows, is_kept: Mask) -> Mask:
        """Return which of the kept threads are mostly repeated by a kept one of lower rank."""
        worse = np.where(rank[self.first] > rank[self.second], self.first, self.second)
        is_repeated = self.shared >= _SHARED_BY_DUPLICATES * self.sizes[worse]
        is_repeated &= is_kept[self.first] & is_kept[self.second]
        return np.bincount(worse[is_repeated], minlength=len(self.sizes)) > 0


def thread_hashes(signatures: Signatures, lengths: Rows, threads: Rows, roots: Rows) -> ThreadHashes:
    """Pack the hashes of posts with the index of each one's thread. A short post gives fewer."""
    is_used = lengths[:, None] > np.arange(HASHES_PER_POST) * (SHINGLE_BYTES // 2)
    of_posts = pack(signatures[:, :HASHES_PER_POST] | np.uint32(1), threads[:, None])[is_used]
    # An article also gives one hash of all of its own, which is known by being even.
    articles = roots[lengths[roots] >= _SHORTEST_ARTICLE]
    whole = signatures[articles, :HASHES_PER_POST].sum(axis=1, dtype=np.uint32) & ~np.uint32(1)
    return np.concatenate([of_posts, pack(whole, threads[articles])])


def pack(hashes: NDArray[np.uint32], threads: Rows) -> NDArray[np.uint64]:
    return np.asarray(hashes.astype(np.uint64) << np.uint64(32) | threads.astype(np.uint64))


def unpack(packed: NDArray[np.uint64]) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    return (packed >> np.uint64(32)).astype(np.uint32), packed.astype(np.int32)


def sorted_distinct(parts: list[NDArray[np.uint64]]) -> ThreadHashes:
    packed = np.concatenate([np.zeros(0, np.uint64), *parts])
    packed.sort()
    return packed[_run_starts(packed)]


def find_copies(packed: ThreadHashes, count: int) -> Copies:
    """Compare `count` threads by their hashes."""
    # Imported here, as SciPy is slow to load.
    from scipy.sparse import csr_array

    hashes, threads = unpack(packed)
    holders = np.diff(np.flatnonzero(np.append(_run_starts(hashes), True))).astype(np.int32)
    holders = np.repeat(holders, holders)
    weights = np.minimum(np.float32(1), np.float32(_COMMON) / holders.astype(np.float32))
    sizes, totals = np.bincount(threads, minlength=count), np.bincount(threads, weights, minlength=count)
    weights[(hashes % 2 == 0) & (holders <= _COMMON)] = totals.max(initial=0)
    is_shared = holders > 1
    hashes, threads, weights = hashes[is_shared], threads[is_shared], weights[is_shared]
    # The real part sums weights, and the imaginary part counts hashes.
    sums = csr_array((count, count), dtype=np.complex64)
    for step in range(1, _NEIGHBOURS + 1):
        is_pair = hashes[step:] == hashes[:-step]
        ends = threads[:-step][is_pair], threads[step:][is_pair]
        sums += csr_array((weights[step:][is_pair] + np.complex64(1j), ends), (count, count))
    pairs = sums.tocoo()
    first, second, weight, shared = pairs.row, pairs.col, pairs.data.real, pairs.data.imag
    smaller, larger = np.minimum(totals[first], totals[second]), np.maximum(totals[first], totals[second])
    is_copy = weight > _SHARED_BY_COPIES * np.asarray(np.where(weight >= _HASHES_TO_CONTAIN, smaller, larger))
    first, second, shared = (each[is_copy].astype(np.int64) for each in (first, second, shared))
    return Copies(first, second, shared, sizes)


def _run_starts(values: NDArray[np.uint64] | NDArray[np.uint32]) -> Mask:
    return np.concatenate([np.ones(min(len(values), 1), bool), values[1:] != values[:-1]])
