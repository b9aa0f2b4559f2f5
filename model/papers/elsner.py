"""Approximate Elsner and Charniak (2010) as Aumayr et al. ran it, without discourse features."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from replytree.model.papers import terms
from replytree.model.papers.examples import TrainingPairs, balanced
from replytree.model.papers.features import cosine, distance, names_author, same_author, seconds_apart
from replytree.model.papers.method import PairClassifier
from replytree.model.papers.pairs import Feature, FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.terms import DotProduct, count_matrix, with_values

_BUCKETS = 32
# A word in more of its thread's posts than this is a common one.
_RARE_POSTS = 3


def time_bucket(pairs: Pairs) -> FeatureColumn:
    return np.log2(1 + pairs.column(seconds_apart))


def distance_bucket(pairs: Pairs) -> FeatureColumn:
    return 2 * np.log2(pairs.column(distance))


def cosine_bucket(pairs: Pairs) -> FeatureColumn:
    return 10 * np.sqrt(pairs.column(cosine))


def rare_repeats(pairs: Pairs) -> FeatureColumn:
    return np.log2(1 + pairs.corpus.cached(_rare_words)(pairs))


def common_repeats(pairs: Pairs) -> FeatureColumn:
    return np.log2(1 + pairs.corpus.cached(_common_words)(pairs))


class Elsner(PairClassifier):
    """Fits a logistic regression with a weight for each bucket of each feature."""

    name = "elsner"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = {
        "time": (time_bucket,),
        "distance": (distance_bucket,),
        "same_author": (same_author,),
        "author_name": (names_author,),
        "cosine": (cosine_bucket,),
        "repeats": (rare_repeats, common_repeats),
    }

    def _learn(self, examples: TrainingPairs) -> None:
        from sklearn.linear_model import LogisticRegression

        pairs = examples.pairs(balanced)
        buckets = self._buckets(pairs)
        rows = np.tile(np.arange(len(pairs)), len(buckets))
        indicators = count_matrix(rows, np.concatenate(buckets), (len(pairs), len(buckets) * _BUCKETS))
        learner = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        self.learned_["weights"] = learner.fit(indicators.astype(np.float64), examples.is_link(pairs)).coef_[
            0
        ]

    def scores(self, pairs: Pairs) -> FeatureColumn:
        weights = self.learned_["weights"].astype(np.float32)
        return sum((weights[bucket] for bucket in self._buckets(pairs)), np.zeros(len(pairs), np.float32))

    def _buckets(self, pairs: Pairs) -> list[NDArray[np.int16]]:
        columns = enumerate(self._columns(pairs))
        return [
            number * _BUCKETS + column.clip(max=_BUCKETS - 1).astype(np.int16) for number, column in columns
        ]


def _rare_words(corpus: FeatureCache) -> DotProduct:
    return _shared_words(corpus, rare=True)


def _common_words(corpus: FeatureCache) -> DotProduct:
    return _shared_words(corpus, rare=False)


def _shared_words(corpus: FeatureCache, rare: bool) -> DotProduct:
    used = corpus.cached(terms.terms)
    present = with_values(used.counts, (used.posts_using[used.counts.indices] <= _RARE_POSTS) == rare)
    return DotProduct(corpus, present, present)
