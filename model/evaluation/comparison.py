"""Run several methods over the same threads and folds, and score their predictions."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from replytree.model.constraints import Mask, settle
from replytree.model.evaluation.folds import Fold
from replytree.model.evaluation.scores import Scores, score_threads
from replytree.model.method import Method, checked_prediction
from replytree.model.papers.examples import TrainingPairs, balanced
from replytree.model.papers.method import PairClassifier, PairMethod, predict_together
from replytree.model.papers.pairs import FeatureCache
from replytree.model.threads import Prediction, Rows, Threads


class Comparison:
    """Trains methods on `flat`, and predicts on `capped` if it is given. Neither shows a scored link."""

    def __init__(
        self, flat: Threads, truth: Rows, ids: pa.Table, capped: Threads | None = None, random_state: int = 0
    ) -> None:
        self._ids = ids
        self._examples = TrainingPairs(FeatureCache(flat), truth, random_state)
        self._shown = self._examples.corpus if capped is None else FeatureCache(capped)
        self._fold = np.full(len(flat), "", object)
        self.predictions: dict[str, Prediction] = {}
        self._classified_links: dict[str, Mask] = {}

    def cross_validate(
        self, methods: Mapping[str, Method], folds: Sequence[Fold], advance: Callable[[float], None]
    ) -> dict[str, Scores]:
        """Train a new copy of each method on each fold, and score it on the rest."""
        for fold in folds:
            trained = {}
            for name, method in methods.items():
                trained[name] = self._fit(method.clone(), fold.trained)
                advance(1)
            self._predict(trained, fold)
        return self._scores()

    def score(self, methods: Mapping[str, Method]) -> dict[str, Scores]:
        """Score methods that are already trained."""
        everything = np.ones(len(self._fold), bool)
        self._predict(methods, Fold("all", ~everything, everything))
        return self._scores()

    def _fit(self, method: Method, chosen: Mask) -> Method:
        if isinstance(method, PairMethod):
            return method.fit_examples(self._examples.of(chosen))
        threads, picked = self._examples.corpus.threads, np.flatnonzero(chosen)
        method.fit(threads.take(picked), threads.take_links(self._examples.parents, picked))
        return method

    def _predict(self, methods: Mapping[str, Method], fold: Fold) -> None:
        threads, picked = self._shown.threads, np.flatnonzero(fold.scored)
        rows = threads.rows(picked)
        self._fold[picked] = fold.name
        pairwise = {name: method for name, method in methods.items() if isinstance(method, PairMethod)}
        together = predict_together(list(pairwise.values()), self._shown, fold.scored)
        answers = dict(zip(pairwise, together, strict=True))
        for name, method in methods.items():
            if name not in self.predictions:
                unscored = np.full(threads.starts[-1], np.nan)
                self.predictions[name] = settle(threads, self._shown.branches.first(), unscored)
            whole = self.predictions[name]
            if name in answers:
                whole.parent[rows], whole.confidence[rows] = (
                    answers[name].parent[rows],
                    answers[name].confidence[rows],
                )
            else:
                part = checked_prediction(method, threads.take(picked))
                whole.parent[rows] = np.where(part.parent < 0, -1, rows[part.parent])
                whole.confidence[rows] = part.confidence
            self._classify_pairs(name, method, fold.scored)

    def _classify_pairs(self, name: str, method: Method, chosen: Mask) -> None:
        """Classify each balanced pair: by a classifier's score, or by whether it is a link of the tree."""
        pairs = self._examples.pairs(balanced)
        is_chosen = chosen[pairs.threads.thread_of_row[pairs.child]]
        some, called = (
            pairs.where(is_chosen),
            self._classified_links.setdefault(name, np.zeros(len(pairs), bool)),
        )
        if isinstance(method, PairClassifier) and len(some):
            called[is_chosen] = method.scores(some) > 0
        else:
            called[is_chosen] = self.predictions[name].parent[some.child] == some.candidate

    def _scores(self) -> dict[str, Scores]:
        threads, truth, pairs = self._shown.threads, self._examples.parents, self._examples.pairs(balanced)
        scored = (self._fold != "")[threads.thread_of_row] & (threads.known < 0)
        is_link = self._examples.is_link(pairs)
        # Under a cap, most random negatives lie outside the branch, so the pairs would measure nothing.
        is_counted = np.full(len(pairs), self._shown is self._examples.corpus)
        scores = {}
        for name, prediction in self.predictions.items():
            called = self._classified_links[name]
            kinds = {"pair_links": is_link, "called_pairs": called, "right_pairs": called & is_link}
            extra = {
                kind: np.bincount(threads.thread_of_row[pairs.child], holds & is_counted, len(threads))
                for kind, holds in kinds.items()
            }
            scores[name] = score_threads(
                threads, truth, prediction, scored, self._ids, fold=self._fold, **extra
            )
        return scores
