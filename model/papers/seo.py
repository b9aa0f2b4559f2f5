"""Approximate Seo, Croft and Smith (2011) as Balali et al. ran it, without quotes."""

from typing import ClassVar

import numpy as np

from replytree.model.constraints import Mask
from replytree.model.papers.examples import TrainingPairs, for_ranking
from replytree.model.papers.features import (
    own_cosine,
    own_words_name_author,
    same_author,
    seconds_apart,
    speakers,
)
from replytree.model.papers.method import PairMethod
from replytree.model.papers.pairs import Feature, FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.priors import learn_locations, location_prior
from replytree.model.papers.ranking import rank_scores, ranking_weights
from replytree.model.threads import Floats


def time_gap(pairs: Pairs) -> Floats:
    """Return the time between the posts as a share of the thread's age at the comment."""
    elapsed = pairs.threads.time[pairs.child] - pairs.corpus.cached(_start_times)[pairs.child]
    return pairs.column(seconds_apart) / np.fmax(elapsed, 1)


def takes_turn(pairs: Pairs) -> Mask:
    """Return whether the candidate named the comment's author, after that author had posted."""
    # The same feature with the two posts' parts exchanged, which needs the pairs sorted the other way.
    order = np.argsort(pairs.candidate, kind="stable")
    is_named = np.empty(len(pairs), bool)
    is_named[order] = own_words_name_author(Pairs(pairs.corpus, pairs.candidate[order], pairs.child[order]))
    speaker = pairs.corpus.cached(speakers)
    return is_named & (speaker[pairs.child] <= np.maximum.accumulate(speaker)[pairs.candidate])


class Seo(PairMethod):
    """Fits a ranking SVM over text similarity, location, time and authors."""

    name = "seo"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = {
        "similarity": (own_cosine,),
        "time": (time_gap,),
        "same_author": (same_author,),
        "author_name": (own_words_name_author,),
        "turn_taking": (takes_turn,),
    }

    def _learn(self, examples: TrainingPairs) -> None:
        pairs = examples.pairs(for_ranking)
        self.learned_["locations"] = learn_locations(examples.corpus, examples.parents)
        self.learned_["weights"] = ranking_weights(
            pairs, self._columns(pairs), examples.is_link(pairs), np.ones(len(pairs), bool), self.random_state
        )

    def scores(self, pairs: Pairs) -> FeatureColumn:
        return rank_scores(self._columns(pairs), self.learned_["weights"])

    def _columns(self, pairs: Pairs) -> list[FeatureColumn]:
        return [*super()._columns(pairs), location_prior(pairs, self.learned_["locations"])]


def _start_times(corpus: FeatureCache) -> Floats:
    threads = corpus.threads
    earliest: Floats = np.fmin.reduceat(threads.time, threads.starts[:-1])
    return earliest[threads.thread_of_row]
