"""Retrieve candidate parents by cheap features of every recent, early, quoted or named post."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from replytree.model.constraints import Branches
from replytree.model.default.arrays import Features, Values, log_scale, stack, top_k
from replytree.model.default.candidates import IMPOSSIBLE, Candidates
from replytree.model.default.feature_index import select_features
from replytree.model.default.features.context import FeatureContext, elapsed
from replytree.model.default.network import CandidateScorer
from replytree.model.text import Mask
from replytree.model.threads import Rows, Threads

WINDOW = 768
# Where a site sorts by votes, the earliest comments stay on top and are answered to the end.
EARLIEST = 32
_BLOCK_ROWS = 96
_STRONG_SIGNAL = 0.3


class CandidateBlock(NamedTuple):
    """Holds the features of some consecutive rows against the columns that may be their parents."""

    rows: Rows
    columns: Rows
    allowed: Mask
    features: Features


def retrieve(context: FeatureContext, scorer: CandidateScorer, count: int) -> Candidates:
    """Return the `count` likeliest parents of each row, padded with the root."""
    candidates = np.repeat(context.threads.root_of_row[:, None], count, axis=1)
    log_probs = np.full(candidates.shape, IMPOSSIBLE)
    for rows, columns, allowed, features in blocks(context):
        pairs = stack(select_features(features, scorer.feature_index.pair), allowed.shape, np.float64)
        scores = np.where(allowed, scorer.score_pairs(pairs).astype(np.float32), IMPOSSIBLE)
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True, dtype=np.float64))
        best = top_k(scores, count)
        picked, filled = (np.arange(len(rows))[:, None], best), (rows, slice(best.shape[1]))
        candidates[filled] = np.where(allowed[picked], columns[best], candidates[filled])
        log_probs[filled] = np.where(allowed[picked], scores[picked], IMPOSSIBLE)
    return Candidates.ranked(candidates, log_probs)


def blocks(context: FeatureContext) -> Iterator[CandidateBlock]:
    threads, overlaps, mentions = context.threads, context.overlaps, context.mentions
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
        columns = _columns(context, signals, rows)
        yield CandidateBlock(
            rows, columns, _allowed(branches, rows, columns), _features(context, signals, rows, columns)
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
    """Cut rows into blocks. Short threads share one; a long one is cut alike whatever its neighbours."""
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


def _columns(context: FeatureContext, signals: dict[str, csr_array], rows: Rows) -> Rows:
    threads, speakers = context.threads, context.speakers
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
    """Return each row's strongest column, or -1 if none is strong."""
    signal = signal[rows]
    return np.where(signal.max(axis=1).toarray() > _STRONG_SIGNAL, signal.argmax(axis=1), -1)


def _features(context: FeatureContext, signals: dict[str, csr_array], rows: Rows, columns: Rows) -> Features:
    threads, speakers, post_features = context.threads, context.speakers, context.post_features
    child, speaker = rows[:, None], speakers.of_row[columns]
    own_previous = speakers.previous[rows]

    def dense(name: str, wanted_rows: Rows, wanted_columns: Rows) -> Values:
        return np.asarray(signals[name][wanted_rows][:, wanted_columns].toarray())

    shown_parent = np.maximum(threads.known, threads.within)[columns]
    answered = np.where(shown_parent < 0, -1, speakers.of_row[shown_parent])
    features = {
        "distance": log_scale(child.astype(np.float32) - columns.astype(np.float32)),
        "gap": elapsed(context.minutes[child] - context.minutes[columns]),
        "root": threads.position[columns] == 0,
        "same speaker": speakers.of_row[child] == speaker,
        "speaker's latest": (speakers.next[columns] == columns) | (speakers.next[columns] >= child),
        "after own post": columns > own_previous[:, None],
        "shown to answer me": answered == speakers.of_row[child],
        "words": np.sqrt(dense("words", rows, columns)),
        "phrases": log_scale(dense("phrases", rows, columns)),
        "quote": dense("quote", rows, columns),
        "named": dense("named", rows, speaker),
        "names me": dense("naming", speakers.of_row[rows], columns),
        "its length": post_features["length"][columns],
        "its position": post_features["position"][columns],
        "its turn": post_features["turn"][columns],
        "its later turns": post_features["later turns"][columns],
        "turn": post_features["turn"][child],
        "position": post_features["position"][child],
        "untimed": post_features["untimed"][child],
    }
    has_spoken = (own_previous < rows)[:, None]
    for space, embedding in context.embeddings.items():
        theirs = embedding.whole[columns].T
        features[f"{space}: whole"] = embedding.whole[rows] @ theirs
        features[f"{space}: opening"] = embedding.opening[rows] @ theirs
        features[f"{space}: own previous"] = embedding.whole[own_previous] * has_spoken @ theirs
    return features
