"""Fit a ranking SVM (Joachims 2006): a linear SVM on the differences between a parent and other posts.

It sees the square root of each feature, which keeps a few huge values from setting the weights.
"""

from collections.abc import Sequence

import numpy as np

from replytree.model.constraints import Mask
from replytree.model.papers.method import weighted_sum
from replytree.model.papers.pairs import FeatureColumn, Pairs
from replytree.model.threads import Floats

_MAX_DIFFERENCES = 100_000
# The cost of all margin violations together, so that it means the same at every size of training set.
_TOTAL_COST = 1000


def ranking_weights(
    pairs: Pairs, columns: Sequence[FeatureColumn], is_link: Mask, is_open: Mask, seed: int
) -> Floats:
    """Learn a weight for each column, among the pairs that are open as candidates."""
    from sklearn.svm import LinearSVC

    link_of_child = np.full(len(pairs.starts), -1)
    link_of_child[pairs.group[is_link & is_open]] = np.flatnonzero(is_link & is_open)
    negatives = np.flatnonzero(is_open & ~is_link & (link_of_child[pairs.group] >= 0))
    negatives = np.random.default_rng(seed).permutation(negatives)[:_MAX_DIFFERENCES]
    if len(negatives) < 2:
        return np.zeros(len(columns))
    links = link_of_child[pairs.group[negatives]]
    differences = np.column_stack([np.sqrt(column[links]) - np.sqrt(column[negatives]) for column in columns])
    scale = np.sqrt((differences**2).mean(axis=0, dtype=np.float64)).clip(min=1e-6)
    # A classifier needs two classes, and turning a difference round changes nothing else.
    signs = np.resize([1, -1], len(negatives))
    cost = min(_TOTAL_COST / len(negatives), 0.1)
    svm = LinearSVC(loss="hinge", C=cost, fit_intercept=False, tol=0.01, max_iter=100_000, random_state=seed)
    weights: Floats = svm.fit(differences / scale * signs[:, None], signs).coef_[0] / scale
    return weights


def rank_scores(columns: Sequence[FeatureColumn], weights: Floats) -> FeatureColumn:
    return weighted_sum([np.sqrt(column) for column in columns], weights)
