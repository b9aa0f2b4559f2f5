"""What the papers' methods share: score every earlier post, and take the best."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from replytree.errors import ModelError, UsageError
from replytree.model.constraints import Mask, settle
from replytree.model.method import Method
from replytree.model.papers.examples import Examples, complete
from replytree.model.papers.pairs import Column, Corpus, Feature, Pairs
from replytree.model.threads import Floats, Prediction, Rows, Threads

Arrays = dict[str, NDArray[Any]]

_LEAD_BINS = 12
# Stands for the endless lead of a sole candidate.
_LARGEST_LEAD = 1e6


class PairMethod(Method):
    """`without` names features or filters to leave out. All that is learned lies in `learned_`.

    Confidence is how often, in training, a winner with such a lead over the next candidate was right.
    """

    features: ClassVar[Mapping[str, tuple[Feature, ...]]]
    other_switches: ClassVar[tuple[str, ...]] = ()
    learned_: Arrays

    def __init__(self, without: Sequence[str] = (), random_state: int = 0) -> None:
        self.without = without
        self.random_state = random_state

    @abstractmethod
    def _learn(self, examples: Examples) -> None:
        """Fill `learned_`."""

    @abstractmethod
    def scores(self, pairs: Pairs) -> Column:
        """Higher for a likelier parent, and minus infinity for one that is ruled out."""

    def fit(self, threads: Threads, parents: Rows) -> Self:
        return self.fit_examples(Examples(Corpus(threads), parents, self.random_state))

    def fit_examples(self, examples: Examples) -> Self:
        switches = [*self.features, *self.other_switches]
        if unknown := sorted(set(self.without) - set(switches)):
            raise UsageError(f"{self.name} has no {', '.join(unknown)}; it has {', '.join(switches)}")
        if not len(pairs := examples.pairs(complete)):
            raise ModelError(f"{self.name} has nothing to learn from: no labelled comment has two candidates")
        self.learned_ = {}
        self._learn(examples)
        winner, lead = pairs.best(self.scores(pairs))
        self.learned_ |= _calibration(lead, examples.is_link(pairs)[winner])
        return self

    def predict(self, threads: Threads) -> Prediction:
        return predict_together([self], Corpus(threads), np.ones(len(threads), bool))[0]

    def confidence(self, lead: Column) -> Floats:
        return self.learned_["hit_rates"][np.searchsorted(self.learned_["leads"], lead)]

    def to_arrays(self) -> Arrays:
        return dict(self.learned_)

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        self.learned_ = dict(arrays)
        return self

    def _columns(self, pairs: Pairs) -> list[Column]:
        used = (group for name, group in self.features.items() if name not in self.without)
        columns = [pairs.column(feature) for group in used for feature in group]
        return columns or [np.zeros(len(pairs), np.float32)]


class PairClassifier(PairMethod):
    """Learns from balanced pairs, and calls any pair a link if it scores over 0."""


def predict_together(methods: Sequence[PairMethod], corpus: Corpus, chosen: Mask) -> list[Prediction]:
    """Each method's links for the chosen threads, from one computation of the features."""
    threads = corpus.threads
    parents = np.tile(corpus.branches.first(), (len(methods), 1))
    confidences = np.zeros(parents.shape)
    is_open = chosen[threads.thread_of_row] & (threads.position > 1) & (threads.known < 0)
    for pairs in corpus.in_blocks(np.flatnonzero(is_open)):
        for method, parent, confidence in zip(methods, parents, confidences, strict=True):
            winner, lead = pairs.best(method.scores(pairs))
            parent[pairs.child[winner]] = pairs.candidate[winner]
            confidence[pairs.child[winner]] = method.confidence(lead)
    return [settle(threads, *answer) for answer in zip(parents, confidences, strict=True)]


def weighted_sum(columns: Sequence[Column], weights: NDArray[Any]) -> Column:
    """Unlike a matrix product, this rounds a pair's score the same wherever the pair stands."""
    total = np.zeros(len(columns[0]), np.float32)
    for column, weight in zip(columns, weights.astype(np.float32), strict=True):
        total += weight * column
    return total


def _calibration(lead: Column, is_right: Mask) -> Arrays:
    quantiles = np.linspace(0, 1, _LEAD_BINS + 1)[1:-1]
    edges = np.unique([*np.quantile(lead.clip(max=_LARGEST_LEAD), quantiles), _LARGEST_LEAD])
    bins = np.searchsorted(edges, lead)
    right, seen = (np.bincount(bins, weights, len(edges) + 1) for weights in (is_right, None))
    return {"leads": edges, "hit_rates": (right + is_right.mean()) / (seen + 1)}
