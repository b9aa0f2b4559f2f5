"""Ridge regression from a post's hashed n-grams to its role in the tree."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from replytree.model.default.arrays import Features, Values, run_starts
from replytree.model.default.parallel import in_parallel
from replytree.model.text import Mask, TextRegion, Tokens
from replytree.model.threads import Rows, Threads

# Buckets of hashed terms by `_ROLES`. It has no rows if nothing was learned.
NgramPrior = NDArray[np.float16]

_ROLES = ("top level", "answered", "a follow-up", "a rejoinder")
NO_NGRAM_PRIOR: NgramPrior = np.zeros((0, len(_ROLES)), np.float16)
_BUCKET_BITS = 18
_OPENING_TOKENS = 4
_FEWEST_POSTS = 3
_MOST_REPLIES = 3
_RIDGE = 4
# Brings scores to about the size of the other features.
_SCALE = 4


def ngram_scores(tokens: Tokens, ngram_prior: NgramPrior) -> Values:
    return np.asarray(_terms(tokens) @ ngram_prior.astype(np.float32))


def named_scores(scores: Values) -> Features:
    return {f"reads like {role}": score for role, score in zip(_ROLES, scores.T, strict=True)}


def fit_ngram_prior(
    datasets: Sequence[tuple[Threads, Rows, Tokens]], folds: Rows, fold_count: int
) -> tuple[NgramPrior, Values]:
    """Fit the weights, and return them with each row's out-of-fold scores."""
    from sklearn.linear_model import Ridge

    terms = vstack([_terms(tokens) for _, _, tokens in datasets], "csr")
    roles, is_link = map(np.concatenate, zip(*(_roles(*dataset[:2]) for dataset in datasets), strict=True))
    roles -= roles[is_link].mean(axis=0)

    def regress(fold: int) -> Values:
        weights, rows = np.zeros((terms.shape[1], len(_ROLES)), np.float32), is_link & (folds != fold)
        labelled = terms[rows]
        common = np.flatnonzero(np.bincount(labelled.indices) >= _FEWEST_POSTS)
        if len(common):
            ridge = Ridge(_RIDGE, fit_intercept=False, solver="sparse_cg", tol=0.01)
            weights[common] = ridge.fit(labelled[:, common], roles[rows] * _SCALE).coef_.T
        return weights

    by_fold = in_parallel(regress, range(fold_count))
    held_out = np.stack([terms @ weights for weights in by_fold])[folds, np.arange(len(folds))]
    return np.mean(by_fold, axis=0).astype(np.float16), held_out


def _terms(tokens: Tokens) -> csr_array:
    """Return posts by the buckets of their own stems and pairs of stems, with opening pairs apart."""
    own = tokens.where(tokens.part == TextRegion.OWN)
    pair_rows, pair_keys = own.ngrams(2)
    opening_rows, opening_keys = own.where(own.offset < _OPENING_TOKENS).ngrams(2)
    rows = np.concatenate([own.row, pair_rows, opening_rows])
    keys = np.concatenate([own.stem_keys, pair_keys, ~opening_keys])
    cells = np.sort(rows.astype(np.int64) << _BUCKET_BITS | keys % 2**_BUCKET_BITS)
    cells = cells[run_starts(cells)]
    starts = np.searchsorted(cells >> _BUCKET_BITS, np.arange(own.text_count + 1)).astype(np.int32)
    counts = np.diff(starts)
    values = np.repeat(counts.clip(1).astype(np.float32) ** -0.5, counts)
    buckets = (cells & 2**_BUCKET_BITS - 1).astype(np.int32)
    return csr_array((values, buckets, starts), (own.text_count, 2**_BUCKET_BITS))


def _roles(threads: Threads, parents: Rows) -> tuple[Values, Mask]:
    """Return each row's `_ROLES`, and whether it had a choice of parent."""
    author, is_named = threads.author, threads.author >= 0
    roles = (
        parents == threads.root_of_row,
        np.sqrt(np.bincount(parents[parents >= 0], minlength=len(parents)).clip(0, _MOST_REPLIES)),
        is_named & (author[parents] == author),
        is_named & (parents[parents] >= 0) & (author[parents[parents]] == author),
    )
    return np.column_stack(roles).astype(np.float32), threads.has_choice(parents)
