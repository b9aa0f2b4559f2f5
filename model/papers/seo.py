"""An approximation of Seo, Croft and Smith (2011), without quotes, as Balali et al. ran it."""

from typing import ClassVar

import numpy as np

from replytree.model.constraints import Mask
from replytree.model.papers.examples import Examples, rivalled
from replytree.model.papers.features import (
    own_cosine,
    own_words_name_author,
    same_author,
    seconds_apart,
    speakers,
)
from replytree.model.papers.method import PairMethod
from replytree.model.papers.pairs import Column, Corpus, Feature, Pairs
from replytree.model.papers.priors import learn_locations, location_prior
from replytree.model.papers.ranking import rank_scores, ranking_weights
from replytree.model.threads import Floats


def time_gap(pairs: Pairs) -> Floats:
    """As a share of the time from the thread's start to the comment."""
    elapsed = pairs.threads.time[pairs.child] - pairs.corpus.once(_start_times)[pairs.child]
    return pairs.column(seconds_apart) / np.fmax(elapsed, 1)


def takes_turn(pairs: Pairs) -> Mask:
    """Whether the candidate named the comment's author, after that author had posted."""
    # The same feature with the two posts' parts exchanged, which needs the pairs sorted the other way.
    order = np.argsort(pairs.candidate, kind="stable")
    is_named = np.empty(len(pairs), bool)
    is_named[order] = own_words_name_author(Pairs(pairs.corpus, pairs.candidate[order], pairs.child[order]))
    speaker = pairs.corpus.once(speakers)
    return is_named & (speaker[pairs.child] <= np.maximum.accumulate(speaker)[pairs.candidate])


class Seo(PairMethod):
    """A ranking SVM over text similarity, location, time and authors."""

    name = "seo"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = {
        "similarity": (own_cosine,),
        "time": (time_gap,),
        "same_author": (same_author,),
        "author_name": (own_words_name_author,),
        "turn_taking": (takes_turn,),
    }

    def _learn(self, examples: Examples) -> None:
        pairs = examples.pairs(rivalled)
        self.learned_["locations"] = learn_locations(examples.corpus, examples.parents)
        self.learned_["weights"] = ranking_weights(
            pairs, self._columns(pairs), examples.is_link(pairs), np.ones(len(pairs), bool), self.random_state
        )

    def scores(self, pairs: Pairs) -> Column:
        return rank_scores(self._columns(pairs), self.learned_["weights"])

    def _columns(self, pairs: Pairs) -> list[Column]:
        return [*super()._columns(pairs), location_prior(pairs, self.learned_["locations"])]


def _start_times(corpus: Corpus) -> Floats:
    threads = corpus.threads
    earliest: Floats = np.fmin.reduceat(threads.time, threads.starts[:-1])
    return earliest[threads.thread_of_row]
