"""Bring the rows of each thread together, wherever in the table they lie."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.pipeline.arrow.columns import Rows, as_mask, joined
from replytree.pipeline.arrow.spool import Spool, Spooled

BATCH_BYTES = 16 * 2**20
# A column of the tables that come out: the thread's number, in order of first appearance.
THREAD = "_thread_number"


class ThreadGrouper:
    """Take every chunk, then hand their rows out in groups of whole threads."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._numbers: dict[str, int] = {}
        # Each chunk with its threads, and their sizes in it.
        self._chunks: list[tuple[Spooled, Rows, Rows]] = []

    def add(self, chunk: pa.Table) -> None:
        if not len(chunk):
            return
        # Rows of a thread mostly come in runs, and only the first of each need be looked up.
        is_same = [as_mask(pc.equal(chunk[name][1:], chunk[name][:-1])) for name in ("site", "thread_id")]
        is_first = np.append(True, ~(is_same[0] & is_same[1]))
        firsts = chunk.select(["site", "thread_id"]).filter(is_first)
        keys = joined(*firsts.columns).combine_chunks().dictionary_encode()
        key_of_row = np.array(keys.indices)[np.cumsum(is_first) - 1]
        numbers = self._numbers
        threads = np.array([numbers.setdefault(key, len(numbers)) for key in keys.dictionary.to_pylist()])
        text_bytes = np.array(pc.binary_length(chunk["text"]))
        row_bytes = text_bytes + (chunk.nbytes - text_bytes.sum()) / len(chunk)
        sizes = np.bincount(key_of_row, row_bytes).astype(np.int64)
        chunk = chunk.append_column(THREAD, pa.array(threads[key_of_row]))
        self._chunks.append((self._spool.put(chunk), threads, sizes))

    def groups(self) -> Iterator[list[pa.Table]]:
        """Yield pieces of chunks, in the input's order, that together hold some whole threads."""
        sizes = np.zeros(len(self._numbers), np.int64)
        for _, threads, sizes_here in self._chunks:
            sizes[threads] += sizes_here
        self._numbers = {}
        group_of = (np.cumsum(sizes) - sizes) // BATCH_BYTES
        pieces: dict[int, list[Spooled]] = {group: [] for group in np.unique(group_of).tolist()}
        for spooled, threads, _ in self._chunks:
            groups = group_of[threads]
            for group, piece in (
                [(groups[0], spooled)] if np.ptp(groups) == 0 else self._split(spooled, group_of)
            ):
                pieces[group].append(piece)
        for group_pieces in pieces.values():
            yield [piece() for piece in group_pieces]

    def _split(self, spooled: Spooled, group_of: Rows) -> Iterator[tuple[int, Spooled]]:
        chunk = spooled()
        groups = group_of[np.array(chunk[THREAD])]
        order = np.argsort(groups, kind="stable")
        chunk = chunk.take(order)
        for group, start, size in zip(
            *np.unique(groups[order], return_index=True, return_counts=True), strict=True
        ):
            yield group, self._spool.put(chunk.slice(start, size))
