"""Retrieve candidate parents by cheap features of every recent, early, quoted or named post."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from replytree.batch import spans
from replytree.model.constraints import Branches
from replytree.model.default.arrays import Features, Values, log_scale, stack, strongest_columns, top_k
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
        pairs = select_features(features, scorer.feature_index.pair)
        if context.is_format_2:
            scores = scorer.score_pairs(stack(pairs, allowed.shape, np.float64)).astype(np.float32)
        else:
            scores = scorer.score_on_grid(pairs, allowed.shape)
        scores = np.where(allowed, scores, IMPOSSIBLE)
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True, dtype=np.float64))
        best = top_k(scores, count)
        picked, filled = (np.arange(len(rows))[:, None], best), (rows, slice(best.shape[1]))
        candidates[filled] = np.where(allowed[picked], columns[best], candidates[filled])
        log_probs[filled] = np.where(allowed[picked], scores[picked], IMPOSSIBLE)
    return Candidates.ranked(candidates, log_probs)


def blocks(context: FeatureContext) -> Iterator[CandidateBlock]:
    threads, overlaps = context.threads, context.overlaps.matrices
    branches = Branches(threads)
    named = reduce(add, (each for way, each in context.mentions.items() if way != "attribution")).tanh()
    phrases = overlaps["phrases"] / 4 + overlaps["opening pairs"] + overlaps["marked phrases"]
    signals = {
        "words": _mapped(np.sqrt, overlaps["words"]),
        "phrases": _mapped(log_scale, phrases),
        "quote": overlaps["quote"] + overlaps["first quote"],
        "named": named,
        "naming": named.T.tocsr(),
    }
    quoted, addressed = (strongest_columns(signals[name], _STRONG_SIGNAL) for name in ("quote", "named"))
    for start, stop in _row_ranges(threads):
        rows = np.arange(start, stop)
        columns = _columns(context, rows, quoted[rows], addressed[rows])
        yield CandidateBlock(
            rows, columns, _allowed(branches, rows, columns), _features(context, signals, rows, columns)
        )


def _mapped(function: Callable[[Values], Values], sparse: csr_array) -> csr_array:
    return csr_array((function(sparse.data), sparse.indices, sparse.indptr), sparse.shape)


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


def _columns(context: FeatureContext, rows: Rows, quoted: Rows, named: Rows) -> Rows:
    threads, speakers = context.threads, context.speakers
    root = threads.root_of_row[rows[0]]
    edge = max(root, rows[0] - WINDOW)
    near = np.arange(edge, rows[-1] + 1)
    if edge == root:
        return near
    has_spoken = (named >= 0) & (named < rows)
    latest_of_named = speakers.latest_before(named[has_spoken], rows[has_spoken])
    earliest = root + np.arange(EARLIEST)
    far = np.concatenate([earliest, threads.known[rows], threads.within[rows], quoted, latest_of_named])
    return np.union1d(near, far[(far >= root) & (far < edge)])


def _features(context: FeatureContext, signals: dict[str, csr_array], rows: Rows, columns: Rows) -> Features:
    threads, speakers, post_features = context.threads, context.speakers, context.post_features
    child, speaker = rows[:, None], speakers.of_row[columns]
    own_previous = speakers.previous[rows]

    def dense(name: str, wanted_rows: Rows, wanted_columns: Rows) -> Values:
        return _dense(signals[name], wanted_rows, wanted_columns)

    gap = context.minutes[child] - context.minutes[columns]
    shown_parent = np.maximum(threads.known, threads.within)[columns]
    answered = np.where(shown_parent < 0, -1, speakers.of_row[shown_parent])
    features = {
        "distance": log_scale(np.arange(rows[-1] - columns[0] + 1))[(child - columns).clip(0)],
        "gap": elapsed(gap) if context.is_format_2 else np.log(np.fmax(gap, 0) + 1) / 2,
        "root": threads.position[columns] == 0,
        "same speaker": speakers.of_row[child] == speaker,
        "speaker's latest": (speakers.next[columns] == columns) | (speakers.next[columns] >= child),
        "after own post": columns > own_previous[:, None],
        "shown to answer me": answered == speakers.of_row[child],
        "words": dense("words", rows, columns),
        "phrases": dense("phrases", rows, columns),
        "quote": dense("quote", rows, columns),
        "named": dense("named", rows, speaker),
        "names me": dense("naming", speakers.of_row[rows], columns),
        "addresses its speaker": context.addressing.addressee[child] == speaker,
        "it addresses me": context.addressing.addressee[columns] == speakers.of_row[child],
        "its notice": post_features["notice"][columns],
        "length": post_features["length"][child],
        "root length": post_features["length"][threads.root_of_row[child]],
        "thread addresses by handle": context.addressing.share_by_handle[child],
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


def _dense(sparse: csr_array, rows: Rows, columns: Rows) -> Values:
    """Return these rows by these columns, without the cost of SciPy's indexing."""
    starts, stops = sparse.indptr[rows].astype(np.int64), sparse.indptr[rows + 1]
    entries, (distinct, column) = spans(starts, stops), np.unique(columns, return_inverse=True)
    # Other columns all go to a spare one.
    place = np.full(sparse.shape[1], len(distinct))
    place[distinct] = np.arange(len(distinct))
    dense = np.zeros((len(rows), len(distinct) + 1), np.float32)
    dense[np.repeat(np.arange(len(rows)), stops - starts), place[sparse.indices[entries]]] = sparse.data[
        entries
    ]
    return dense[:, :-1] if np.array_equal(distinct, columns) else dense[:, column]
