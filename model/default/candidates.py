"""The first cut: a few cheap features of every recent or early post, and of any that is quoted or named."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from replytree.model.constraints import Branches
from replytree.model.default.arrays import Features, Values, best_columns, squash, stack
from replytree.model.default.beliefs import IMPOSSIBLE, Beliefs
from replytree.model.default.layout import chosen
from replytree.model.default.network import Picker
from replytree.model.default.reading import Reading, elapsed
from replytree.model.text import Mask
from replytree.model.threads import Rows, Threads

WINDOW = 768
# Where a site sorts by votes, the earliest comments stay on top and are answered to the end.
EARLIEST = 32
_BLOCK_ROWS = 96
_STRONG_SIGNAL = 0.3


class Block(NamedTuple):
    """Some consecutive rows by the columns that may be their parents."""

    rows: Rows
    columns: Rows
    allowed: Mask
    features: Features


def pick(reading: Reading, picker: Picker, count: int) -> Beliefs:
    """The `count` likeliest parents of each row, padded with the root."""
    candidates = np.repeat(reading.threads.root_of_row[:, None], count, axis=1)
    log_chances = np.full(candidates.shape, IMPOSSIBLE)
    for rows, columns, allowed, features in blocks(reading):
        pairs = stack(chosen(features, picker.layout.pair), allowed.shape, np.float64)
        scores = np.where(allowed, picker.score_pairs(pairs).astype(np.float32), IMPOSSIBLE)
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True, dtype=np.float64))
        best = best_columns(scores, count)
        picked, filled = (np.arange(len(rows))[:, None], best), (rows, slice(best.shape[1]))
        candidates[filled] = np.where(allowed[picked], columns[best], candidates[filled])
        log_chances[filled] = np.where(allowed[picked], scores[picked], IMPOSSIBLE)
    return Beliefs.ranked(candidates, log_chances)


def blocks(reading: Reading) -> Iterator[Block]:
    threads, overlaps, mentions = reading.threads, reading.overlaps, reading.mentions
    branches = Branches(threads)
    named = reduce(add, mentions.values()).tanh()
    signals = {
        "words": overlaps["words"],
        "phrases": overlaps["phrases"] / 4 + overlaps["opening pairs"] + overlaps["marked phrases"],
        "quote": overlaps["quote"] + overlaps["first quote"],
        "named": named,
        "naming": named.T.tocsr(),
    }
    for start, stop in _row_ranges(threads):
        rows = np.arange(start, stop)
        columns = _columns(reading, signals, rows)
        yield Block(
            rows, columns, _allowed(branches, rows, columns), _features(reading, signals, rows, columns)
        )


def _allowed(branches: Branches, rows: Rows, columns: Rows) -> Mask:
    threads, child = branches.threads, rows[:, None]
    allowed = (columns < child) & (columns >= threads.root_of_row[child])
    if (threads.within[rows] >= 0).any():
        row, column = np.nonzero(allowed)
        allowed[row, column] = branches.allow(rows[row], columns[column])
    is_known = threads.known[rows] >= 0
    allowed[is_known] = columns == threads.known[child[is_known]]
    return allowed


def _row_ranges(threads: Threads) -> Iterator[tuple[int, int]]:
    """Short threads share a block. A long one is cut at the same places whatever its neighbours."""
    start = 0
    for root, end in zip(threads.starts[:-1].tolist(), threads.starts[1:].tolist(), strict=True):
        if end - start <= _BLOCK_ROWS:
            continue
        if root > start:
            yield start, root
        start = root
        if end - root > _BLOCK_ROWS:
            yield from ((first, min(first + _BLOCK_ROWS, end)) for first in range(root, end, _BLOCK_ROWS))
            start = end
    if start < threads.starts[-1]:
        yield start, int(threads.starts[-1])


def _columns(reading: Reading, signals: dict[str, csr_array], rows: Rows) -> Rows:
    threads, speakers = reading.threads, reading.speakers
    root = threads.root_of_row[rows[0]]
    edge = max(root, rows[0] - WINDOW)
    near = np.arange(edge, rows[-1] + 1)
    if edge == root:
        return near
    quoted, named = (_strong_columns(signals[name], rows) for name in ("quote", "named"))
    has_spoken = (named >= 0) & (named < rows)
    latest_of_named = speakers.latest_before(named[has_spoken], rows[has_spoken])
    earliest = root + np.arange(EARLIEST)
    far = np.concatenate([earliest, threads.known[rows], threads.within[rows], quoted, latest_of_named])
    return np.union1d(near, far[(far >= root) & (far < edge)])


def _strong_columns(signal: csr_array, rows: Rows) -> Rows:
    """Each row's strongest column, or -1 if none is strong."""
    signal = signal[rows]
    return np.where(signal.max(axis=1).toarray() > _STRONG_SIGNAL, signal.argmax(axis=1), -1)


def _features(reading: Reading, signals: dict[str, csr_array], rows: Rows, columns: Rows) -> Features:
    threads, speakers, traits = reading.threads, reading.speakers, reading.traits
    child, speaker = rows[:, None], speakers.of_row[columns]
    own_previous = speakers.previous[rows]

    def dense(name: str, wanted_rows: Rows, wanted_columns: Rows) -> Values:
        return np.asarray(signals[name][wanted_rows][:, wanted_columns].toarray())

    shown_parent = np.maximum(threads.known, threads.within)[columns]
    answered = np.where(shown_parent < 0, -1, speakers.of_row[shown_parent])
    features = {
        "distance": squash(child.astype(np.float32) - columns.astype(np.float32)),
        "gap": elapsed(reading.minutes[child] - reading.minutes[columns]),
        "root": threads.position[columns] == 0,
        "same speaker": speakers.of_row[child] == speaker,
        "speaker's latest": (speakers.next[columns] == columns) | (speakers.next[columns] >= child),
        "after own post": columns > own_previous[:, None],
        "shown to answer me": answered == speakers.of_row[child],
        "words": np.sqrt(dense("words", rows, columns)),
        "phrases": squash(dense("phrases", rows, columns)),
        "quote": dense("quote", rows, columns),
        "named": dense("named", rows, speaker),
        "names me": dense("naming", speakers.of_row[rows], columns),
        "its length": traits["length"][columns],
        "its position": traits["position"][columns],
        "its turn": traits["turn"][columns],
        "its later turns": traits["later turns"][columns],
        "turn": traits["turn"][child],
        "position": traits["position"][child],
        "untimed": traits["untimed"][child],
    }
    has_spoken = (own_previous < rows)[:, None]
    for space, meaning in reading.meanings.items():
        theirs = meaning.whole[columns].T
        features[f"{space}: whole"] = meaning.whole[rows] @ theirs
        features[f"{space}: opening"] = meaning.opening[rows] @ theirs
        features[f"{space}: own previous"] = meaning.whole[own_previous] * has_spoken @ theirs
    return features
