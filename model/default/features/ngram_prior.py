"""Ridge regression from a post's hashed n-grams to its role in the tree."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from replytree.model.default.arrays import Features, Values, look_up, run_starts
from replytree.model.text import Keys, Mask, TextRegion, Tokens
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
_UNKNOWN = np.uint32(0x51ED270B)
# Brings scores to about the size of the other features.
_SCALE = 4


def ngram_scores(terms: csr_array, ngram_prior: NgramPrior) -> Values:
    return np.asarray(terms @ ngram_prior.astype(np.float32))


def named_scores(scores: Values) -> Features:
    return {f"reads like {role}": score for role, score in zip(_ROLES, scores.T, strict=True)}


def fit_ngram_prior(
    datasets: Sequence[tuple[Threads, Rows, csr_array]], folds: Rows, fold_count: int
) -> tuple[NgramPrior, Values]:
    """Fit the weights, and return them with each row's out-of-fold scores."""
    terms = vstack([terms for _, _, terms in datasets], "csr")
    roles, is_link = map(np.concatenate, zip(*(_roles(*dataset[:2]) for dataset in datasets), strict=True))
    roles -= roles[is_link].mean(axis=0)

    common = np.flatnonzero(np.bincount(terms[is_link].indices) >= _FEWEST_POSTS)
    terms = terms[:, common]
    is_used = is_link[:, None] & (folds[:, None] != np.arange(fold_count))
    by_fold = _ridge(terms, is_used[:, :, None], roles[:, None] * _SCALE)
    scores = terms @ by_fold.reshape(len(common), fold_count * len(_ROLES))
    ngram_prior = np.zeros((2**_BUCKET_BITS, len(_ROLES)), np.float16)
    ngram_prior[common] = by_fold.mean(axis=1)
    return ngram_prior, scores.reshape(len(folds), fold_count, -1)[np.arange(len(folds)), folds]


def _ridge(terms: csr_array, is_used: Mask, targets: Values) -> Values:
    """Return weights as terms by folds by roles. All are solved as one system, which reads `terms` least."""
    from scipy.sparse.linalg import LinearOperator, cg

    shape = np.broadcast_shapes(is_used.shape, targets.shape)
    columns = shape[1] * shape[2]

    def back_projected(errors: Values) -> Values:
        return np.ravel(terms.T @ (errors * is_used).reshape(-1, columns))

    def normal_equations(weights: Values) -> Values:
        return back_projected((terms @ weights.reshape(-1, columns)).reshape(shape)) + _RIDGE * weights

    system = LinearOperator((terms.shape[1] * columns,) * 2, normal_equations, dtype=np.float32)
    return np.reshape(cg(system, back_projected(targets), rtol=0.01)[0], (-1, *shape[1:]))


def ngram_terms(tokens: Tokens, known: Keys | None) -> csr_array:
    """Return posts by the buckets of their own stems and pairs of stems, with opening pairs apart.

    Stems that are not `known` count as one word. So do authors' names, which a weight would give away.
    """
    own, stems = tokens.where(tokens.part == TextRegion.OWN), tokens.vocabulary.stem_keys
    if known is not None:
        stems = np.where(look_up(known, stems) < 0, _UNKNOWN, stems)
    pair_rows, pair_keys = own.ngrams(2, stems)
    opening_rows, opening_keys = own.where(own.offset < _OPENING_TOKENS).ngrams(2, stems)
    rows = np.concatenate([own.row, pair_rows, opening_rows])
    keys = np.concatenate([stems[own.word], pair_keys, ~opening_keys])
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
