"""Implement SLARTS (Balali et al. 2014). docs/papers.md lists the choices that the paper leaves open."""

from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from replytree.model.constraints import Mask
from replytree.model.papers import similarity, terms
from replytree.model.papers.examples import TrainingPairs, for_ranking
from replytree.model.papers.features import names_author, same_author, speakers
from replytree.model.papers.method import PairMethod
from replytree.model.papers.pairs import Feature, FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.priors import WordPairs, learn_locations, location_prior
from replytree.model.papers.ranking import rank_scores, ranking_weights
from replytree.model.papers.terms import count_matrix
from replytree.model.threads import Floats, Rows


def author_pattern(pairs: Pairs) -> FeatureColumn:
    """Count how often the two authors' comments stand next to each other (equation 4)."""
    return pairs.by_block(_look_up_turns)


def length_ratio(pairs: Pairs) -> Floats:
    """Return the candidate's length over the comment's, in words (equation 5)."""
    lengths = pairs.corpus.cached(terms.words).lengths
    return lengths[pairs.candidate] / np.maximum(lengths[pairs.child], 1)


def returns_to_root(pairs: Pairs) -> Mask:
    """Rule out the root for an author who has posted before (filter 1)."""
    is_ruled_out: Mask = pairs.corpus.cached(_has_posted)[pairs.child] & (
        pairs.threads.position[pairs.candidate] == 0
    )
    return is_ruled_out


def answers_self(pairs: Pairs) -> Mask:
    """Rule out the author's own comments (filter 2)."""
    return (pairs.column(same_author) > 0) & (pairs.threads.position[pairs.candidate] > 0)


def single_poster_replies(pairs: Pairs) -> Mask:
    """Rule out all but the root for a named author with one post in the thread (filter 3)."""
    return pairs.corpus.cached(_posts_once)[pairs.child] & (pairs.threads.position[pairs.candidate] > 0)


FILTERS = {"filter1": returns_to_root, "filter2": answers_self, "filter3": single_poster_replies}


class Slarts(PairMethod):
    """Fits a ranking SVM over eight features, among the candidates that three filters leave."""

    name = "slarts"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = {
        "similarity": (similarity.similarity,),
        "authors_language": (similarity.authors_language,),
        "author_name": (names_author,),
        "global_similarity": (similarity.global_similarity,),
        "author_pattern": (author_pattern,),
        "length_ratio": (length_ratio,),
    }
    other_switches = ("location_prior", "word_pairs", *FILTERS)

    def _learn(self, examples: TrainingPairs) -> None:
        corpus, pairs = examples.corpus, examples.pairs(for_ranking)
        # Each half is scored by the other half's counts, or the SVM would trust what they have memorised.
        half = np.random.default_rng(self.random_state).integers(2, size=len(corpus.threads))
        half = half[corpus.threads.thread_of_row]
        counted = np.zeros((2, len(pairs)), np.float32)
        for side in (0, 1):
            self._count(corpus, np.where(half == side, -1, examples.parents))
            counted[:, half[pairs.child] == side] = self._counted_columns(
                pairs.where(half[pairs.child] == side)
            )
        self._count(corpus, examples.parents)
        columns = [*self._columns(pairs), *counted]
        self.learned_["weights"] = ranking_weights(
            pairs, columns, examples.is_link(pairs), self._is_open(pairs), self.random_state
        )

    def scores(self, pairs: Pairs) -> FeatureColumn:
        columns = [*self._columns(pairs), *self._counted_columns(pairs)]
        return np.where(self._is_open(pairs), rank_scores(columns, self.learned_["weights"]), -np.inf)

    def _count(self, corpus: FeatureCache, parents: Rows) -> None:
        nothing = np.full(len(parents), -1)
        word_pairs = WordPairs.learn(corpus, nothing if "word_pairs" in self.without else parents)
        self.learned_ |= {
            "locations": learn_locations(corpus, nothing if "location_prior" in self.without else parents),
            "word_keys": word_pairs.keys,
            "word_pairs": word_pairs.scores,
        }

    def _counted_columns(self, pairs: Pairs) -> list[FeatureColumn]:
        word_pairs = WordPairs(self.learned_["word_keys"], self.learned_["word_pairs"])
        return [location_prior(pairs, self.learned_["locations"]), word_pairs(pairs)]

    def _is_open(self, pairs: Pairs) -> Mask:
        """Return the pairs that pass the filters, or all those of a comment for which none does."""
        is_open = np.ones(len(pairs), bool)
        for name, rules_out in FILTERS.items():
            if name not in self.without:
                is_open &= pairs.column(rules_out) == 0
        has_choice: Mask = np.logical_or.reduceat(is_open, pairs.starts)
        return is_open | ~has_choice[pairs.group]


def _has_posted(corpus: FeatureCache) -> Mask:
    speaker = corpus.cached(speakers)
    is_kept: Mask = np.diff(np.maximum.accumulate(speaker), prepend=-1) == 0
    return is_kept


def _posts_once(corpus: FeatureCache) -> Mask:
    speaker = corpus.cached(speakers)
    has_posted: Mask = np.logical_and(np.bincount(speaker)[speaker] == 1, corpus.threads.author >= 0)
    return has_posted


def _turns(corpus: FeatureCache) -> csr_array:
    """Count each speaker's turns with each other speaker, who is numbered within the thread."""
    threads, speaker = corpus.threads, corpus.cached(speakers)
    rows = np.flatnonzero((threads.position > 1) & (speaker != np.roll(speaker, 1)))
    ones, others = np.append(rows, rows - 1), np.append(rows - 1, rows)
    slots = speaker[others] - speaker[threads.root_of_row[others]]
    return count_matrix(speaker[ones], slots, (len(speaker), threads.sizes.max()))


def _look_up_turns(pairs: Pairs) -> FeatureColumn:
    speaker = pairs.corpus.cached(speakers)
    turns: FeatureColumn = pairs.corpus.cached(_turns)[speaker[pairs.child[pairs.starts]]].toarray()
    counts: FeatureColumn = turns[
        pairs.group, speaker[pairs.candidate] - speaker[pairs.threads.root_of_row[pairs.candidate]]
    ]
    return counts
