"""Implement ThreadRecon (Aumayr, Chan and Hayes 2011) with each of the paper's two classifiers."""

from typing import ClassVar

import numpy as np

from replytree.model.papers.decision_tree import fit_tree, tree_scores
from replytree.model.papers.examples import TrainingPairs, balanced
from replytree.model.papers.features import cosine, distance, seconds_apart
from replytree.model.papers.method import PairClassifier
from replytree.model.papers.pairs import Feature, FeatureColumn, Pairs
from replytree.model.papers.quoting import quoted_share, quotes_author
from replytree.model.threads import Rows

_LANDMARKS = 100
_MAX_SVM_PAIRS = 30_000
_PAIRS_AT_ONCE = 4096


def thread_length(pairs: Pairs) -> Rows:
    return pairs.threads.sizes[pairs.threads.thread_of_row[pairs.child]]


FEATURES: dict[str, tuple[Feature, ...]] = {
    "distance": (distance,),
    "time": (seconds_apart,),
    "quotes": (quoted_share, quotes_author),
    "cosine": (cosine,),
    "length": (thread_length,),
}


class ThreadRecon(PairClassifier):
    """Fits a pruned decision tree. Of the candidates that it calls links, the parent is the likeliest."""

    name = "threadrecon"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = FEATURES

    def _learn(self, examples: TrainingPairs) -> None:
        pairs = examples.pairs(balanced)
        self.learned_ |= fit_tree(self._columns(pairs), examples.is_link(pairs), self.random_state)

    def scores(self, pairs: Pairs) -> FeatureColumn:
        return tree_scores(self.learned_, self._columns(pairs))


class ThreadReconSvm(PairClassifier):
    """Fits an SVM whose radial kernel is approximated from a hundred pairs (the Nyström method)."""

    name = "threadrecon-svm"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = FEATURES

    def _learn(self, examples: TrainingPairs) -> None:
        from sklearn.kernel_approximation import Nystroem
        from sklearn.svm import LinearSVC

        pairs = examples.pairs(balanced)
        taken = np.random.default_rng(self.random_state).permutation(len(pairs))[:_MAX_SVM_PAIRS]
        points = self._points(pairs)[taken].astype(np.float64)
        # With this scale the kernel is LIBSVM's default on standardised features.
        scale = points.std(axis=0).clip(min=1e-3) * np.sqrt(points.shape[1])
        kernel = Nystroem(gamma=1, n_components=min(_LANDMARKS, len(points)), random_state=self.random_state)
        mapped = kernel.fit_transform(points / scale)
        svm = LinearSVC(dual=False, tol=1e-3).fit(mapped, examples.is_link(pairs)[taken])
        self.learned_ |= {
            "scale": scale,
            "landmarks": kernel.components_,
            "weights": kernel.normalization_.T @ svm.coef_[0],
            "intercept": svm.intercept_,
        }

    def scores(self, pairs: Pairs) -> FeatureColumn:
        from scipy.spatial.distance import cdist

        points, scores = self._points(pairs) / self.learned_["scale"], np.empty(len(pairs), np.float32)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            kernel = np.exp(-cdist(points[some], self.learned_["landmarks"], "sqeuclidean"))
            scores[some] = np.einsum("ij,j", kernel, self.learned_["weights"]) + self.learned_["intercept"]
        return scores

    def _points(self, pairs: Pairs) -> FeatureColumn:
        points: FeatureColumn = np.log1p(np.column_stack(self._columns(pairs)))
        return points
