"""Fit the priors of one site."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.ngram_prior import (
    fit_ngram_prior,
    named_scores,
)
from replytree.model.default.features.site import SitePriors
from replytree.model.default.training.data import TrainingSet


def fit_site_priors(
    datasets: Sequence[TrainingSet], terms: Sequence[csr_array], fold_count: int, has_author_stats: bool
) -> tuple[SitePriors, list[Features]]:
    """Fit site priors, and return them with each data set's out-of-fold features."""
    author_stats = AuthorStats.counted(
        [(dataset.threads, dataset.parents) for dataset in datasets if has_author_stats]
    )
    folds = np.concatenate([dataset.folds(fold_count) for dataset in datasets])
    labelled = [
        (dataset.threads, dataset.parents, each) for dataset, each in zip(datasets, terms, strict=True)
    ]
    ngram_prior, scores = fit_ngram_prior(labelled, folds, fold_count)
    ends = np.cumsum([len(dataset.parents) for dataset in datasets])
    features = [
        author_stats.of_authors(dataset.threads, dataset.parents) | named_scores(own_scores)
        for dataset, own_scores in zip(datasets, np.split(scores, ends[:-1]), strict=True)
    ]
    return SitePriors(author_stats, ngram_prior), features
