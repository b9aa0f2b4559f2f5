"""Define the base of the papers' methods, which score every earlier post and take the best."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from replytree.errors import ModelError, UsageError
from replytree.model.constraints import Mask, settle
from replytree.model.method import Method
from replytree.model.papers.examples import TrainingPairs, complete
from replytree.model.papers.pairs import Feature, FeatureCache, FeatureColumn, Pairs
from replytree.model.threads import Floats, Prediction, Rows, Threads

Arrays = dict[str, NDArray[Any]]

_MARGIN_BINS = 12
# Stands for the endless margin of a sole candidate.
_LARGEST_MARGIN = 1e6


class PairMethod(Method):
    """Scores pairs of a comment and a candidate. `without` names features or filters to leave out.

    Confidence is how often, in training, a winner with such a margin over the next candidate was right.
    `n_jobs` is the number of threads that predict, where -1 is one for each core.
    """

    features: ClassVar[Mapping[str, tuple[Feature, ...]]]
    other_switches: ClassVar[tuple[str, ...]] = ()
    n_jobs: int | None = None
    learned_: Arrays

    def __init__(self, without: Sequence[str] = (), random_state: int = 0, n_jobs: int | None = None) -> None:
        self.without = without
        self.random_state = random_state
        self.n_jobs = n_jobs

    @abstractmethod
    def _learn(self, examples: TrainingPairs) -> None:
        """Fill `learned_`."""

    @abstractmethod
    def scores(self, pairs: Pairs) -> FeatureColumn:
        """Score each pair: higher for a likelier parent, and minus infinity for one that is ruled out."""

    def fit(self, threads: Threads, parents: Rows) -> Self:
        return self.fit_examples(TrainingPairs(FeatureCache(threads), parents, self.random_state))

    def fit_examples(self, examples: TrainingPairs) -> Self:
        switches = [*self.features, *self.other_switches]
        if unknown := sorted(set(self.without) - set(switches)):
            raise UsageError(f"{self.name} has no {', '.join(unknown)}; it has {', '.join(switches)}")
        if not len(pairs := examples.pairs(complete)):
            raise ModelError(f"{self.name} has nothing to learn from: no labelled comment has two candidates")
        self.learned_ = {}
        self._learn(examples)
        winner, margin = pairs.best(self.scores(pairs))
        self.learned_ |= _fit_calibration(margin, examples.is_link(pairs)[winner])
        return self

    def predict(self, threads: Threads) -> Prediction:
        return predict_together([self], FeatureCache(threads), np.ones(len(threads), bool))[0]

    def confidence(self, margin: FeatureColumn) -> Floats:
        return self.learned_["hit_rates"][np.searchsorted(self.learned_["leads"], margin)]

    def to_arrays(self) -> Arrays:
        return dict(self.learned_)

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        self.learned_ = dict(arrays)
        return self

    def _columns(self, pairs: Pairs) -> list[FeatureColumn]:
        used = (group for name, group in self.features.items() if name not in self.without)
        columns = [pairs.column(feature) for group in used for feature in group]
        return columns or [np.zeros(len(pairs), np.float32)]


class PairClassifier(PairMethod):
    """Learns from balanced pairs, and calls any pair a link if it scores over 0."""


def predict_together(methods: Sequence[PairMethod], corpus: FeatureCache, chosen: Mask) -> list[Prediction]:
    """Return each method's links for the chosen threads, computing the features once."""
    if not methods:
        return []
    threads = corpus.threads
    parents = np.tile(corpus.branches.first(), (len(methods), 1))
    confidences = np.zeros(parents.shape)
    is_open = chosen[threads.thread_of_row] & (threads.position > 1) & (threads.known < 0)

    def predict_block(pairs: Pairs) -> None:
        for method, parent, confidence in zip(methods, parents, confidences, strict=True):
            winner, margin = pairs.best(method.scores(pairs))
            parent[pairs.child[winner]] = pairs.candidate[winner]
            confidence[pairs.child[winner]] = method.confidence(margin)

    blocks = corpus.in_blocks(np.flatnonzero(is_open))
    n_jobs = next((method.n_jobs for method in methods if method.n_jobs), 1)
    # The first block fills the cache, which the others then only read.
    for pairs in islice(blocks, None if n_jobs == 1 else 1):
        predict_block(pairs)
    if n_jobs != 1:
        from joblib import Parallel, delayed

        Parallel(n_jobs, require="sharedmem")(map(delayed(predict_block), blocks))
    return [settle(threads, *answer) for answer in zip(parents, confidences, strict=True)]


def weighted_sum(columns: Sequence[FeatureColumn], weights: NDArray[Any]) -> FeatureColumn:
    """Sum the columns so that, unlike in a matrix product, rounding does not depend on a pair's place."""
    total = np.zeros(len(columns[0]), np.float32)
    for column, weight in zip(columns, weights.astype(np.float32), strict=True):
        total += weight * column
    return total


def _fit_calibration(margin: FeatureColumn, is_right: Mask) -> Arrays:
    quantiles = np.linspace(0, 1, _MARGIN_BINS + 1)[1:-1]
    edges = np.unique([*np.quantile(margin.clip(max=_LARGEST_MARGIN), quantiles), _LARGEST_MARGIN])
    bins = np.searchsorted(edges, margin)
    right, seen = (np.bincount(bins, weights, len(edges) + 1) for weights in (is_right, None))
    return {"leads": edges, "hit_rates": (right + is_right.mean()) / (seen + 1)}
