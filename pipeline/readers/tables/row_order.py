"""Decide which way a table's rows run, where their times do not settle the order of the posts."""

from collections.abc import Callable
from itertools import groupby

import numpy as np
import pyarrow as pa

from replytree.links import addresses
from replytree.pipeline.arrow.columns import Mask, Rows, matches, null_where
from replytree.quotes import QuoteSources, find_quotes
from replytree.trees import depths

OLDEST_FIRST, NEWEST_FIRST, BY_ID = "oldest-first", "newest-first", "by id"
_DAY = 86_400 * 10**6
_ROWS_READ = 3000
# How far from a text its addressee is sought.
_NEAR = 8


def has_ties(rows: pa.Table, threads: Rows) -> bool:
    """Say whether many rows have no time, only a day, or the time of the row above."""
    if rows["position"].null_count < len(rows):
        return False
    times = _numbers(rows["created_at"].cast(pa.int64()))
    is_same = (np.diff(times) == 0) & (np.diff(threads) == 0)
    return bool(
        2 * (np.isnan(times) | (times % _DAY == 0)).sum() > len(rows) or 5 * is_same.sum() > len(rows)
    )


def find_order(rows: pa.Table, threads: Rows, parents: Rows) -> tuple[str, str] | None:
    """Return the order with what shows it, or None if nothing does."""
    order = np.argsort(threads, kind="stable")
    is_step = np.diff(threads[order]) == 0
    times, ids = _numbers(rows["created_at"].cast(pa.int64())), _serial_ids(rows)
    by_id = np.lexsort((ids, threads))
    # Ids that count up from row to row may be mere row numbers.
    counts_rows = np.mean(np.diff(ids) == 1) > 0.9 if len(ids) > 1 else True
    id_steps = np.diff(ids[order])[is_step]
    if not np.isnan(ids).any() and not counts_rows:
        agreement = _verdict(np.diff(times[by_id])[np.diff(threads[by_id]) == 0], least=3, share=0.95)
        if agreement == OLDEST_FIRST:
            return BY_ID, "dates"
    is_reply = parents >= 0
    tests: dict[str, Callable[[], str | None]] = {
        "dates": lambda: (
            _verdict(
                np.diff(times[order][~is_reply[order]])[np.diff(threads[order][~is_reply[order]]) == 0],
                least=1,
                share=0.8,
            )
            or _verdict(np.diff(times[order])[is_step], least=1, share=0.8)
        ),
        "parents": lambda: _verdict((np.arange(len(rows)) - parents)[is_reply], least=1, share=0.8),
        "quotes and mentions": lambda: _verdict(
            _text_steps(rows.take(order[:_ROWS_READ]), threads[order]), least=3, share=0.65
        ),
        "ids": lambda: None if counts_rows else _verdict(id_steps, least=4, share=0.9),
    }
    return next(((found, sign) for sign, test in tests.items() if (found := test())), None)


def in_order(rows: pa.Table, parents: Rows, order: str) -> Rows:
    """Return the rows from oldest to newest, as far as their times leave that open. Parents come first."""
    ranks = (
        np.arange(len(rows))[::-1]
        if order == NEWEST_FIRST
        else np.argsort(np.argsort(_serial_ids(rows), kind="stable"))
    )
    above = parents.copy()
    for _ in range(len(rows).bit_length() + 1):
        if not (is_below := above >= 0).any():
            break
        ranks = np.where(is_below, np.maximum(ranks, ranks[above]), ranks)
        above = np.where(is_below, above[above], -1)
    return np.lexsort((depths(parents), ranks))


def positions_for_mixed_zones(rows: pa.Table, threads: Rows, is_unzoned: Mask) -> pa.Array:
    """Number the rows of threads that mix times with and without a zone, if each kind runs forward."""
    times = _numbers(rows["created_at"].cast(pa.int64()))
    size = np.bincount(threads)
    unzoned = np.bincount(threads, is_unzoned)
    order = np.lexsort((is_unzoned, threads))
    is_same_kind = (np.diff(threads[order]) == 0) & (is_unzoned[order][1:] == is_unzoned[order][:-1])
    falls = np.bincount(threads[order][1:], is_same_kind & (np.diff(times[order]) < 0), len(size))
    is_by_row = (unzoned > 0) & (unzoned < size) & (falls == 0)
    return pa.array(np.arange(len(rows), dtype=float), mask=~is_by_row[threads])


def _verdict(steps: np.ndarray, least: int, share: float) -> str | None:
    forward, backward = int((steps > 0).sum()), int((steps < 0).sum())
    if abs(forward - backward) < least or max(forward, backward) < share * (forward + backward):
        return None
    return OLDEST_FIRST if forward > backward else NEWEST_FIRST


def _text_steps(rows: pa.Table, threads: Rows) -> np.ndarray:
    """Return 1 for each quote or mention of a row above, and -1 for each of a row below."""
    steps = []
    posts = zip(threads.tolist(), rows["author"].to_pylist(), rows["text"].to_pylist(), strict=False)
    for _, thread in groupby(posts, lambda post: post[0]):
        _, authors, texts = zip(*thread, strict=True)
        above, below = _refers_back(authors, texts), _refers_back(authors[::-1], texts[::-1])[::-1]
        steps += [int(up) - int(down) for up, down in zip(above, below, strict=True)]
    return np.array(steps)


def _refers_back(authors: tuple[str | None, ...], texts: tuple[str, ...]) -> list[bool]:
    sources = QuoteSources(["found"] * len(texts), authors, [text.encode() for text in texts])
    return [
        any(sources.find(quote, at) for quote in find_quotes(text))
        or any(
            name and name != authors[at] and addresses(text, name)
            for name in authors[max(at - _NEAR, 0) : at]
        )
        for at, text in enumerate(texts)
    ]


def _serial_ids(rows: pa.Table) -> np.ndarray:
    ids = rows["post_id"]
    return _numbers(null_where(ids, ~matches(ids, r"^\d{1,19}$")))


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    return np.array(column.cast(pa.float64(), safe=False), np.float64)
