"""Learn SLARTS's location prior and frequent word pairs from labelled links."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.papers import terms
from replytree.model.papers.pairs import MAX_THREAD_POSTS, FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.terms import count_matrix, kept_cells, with_values
from replytree.model.text import Keys, hash_words
from replytree.model.threads import Rows

# Exact up to 12, and then ever wider, since few threads reach any one late position.
_EDGES = np.unique([*range(12), *np.geomspace(12, MAX_THREAD_POSTS, 28).round().astype(int)])
_BIN = np.searchsorted(_EDGES, np.arange(MAX_THREAD_POSTS), "right") - 1
_FREQUENT_WORDS = 1000
_LEAST_PAIR_COUNT = 3


def learn_locations(corpus: FeatureCache, parents: Rows) -> FeatureColumn:
    """Estimate the probability of a link from the candidate's position and its distance."""
    position = corpus.threads.position
    children = np.flatnonzero(parents >= 0)
    cells = (_BIN[position[parents[children]]], _BIN[children - parents[children]])
    links = count_matrix(*cells, (len(_EDGES) - 1, len(_EDGES) - 1)).toarray()
    # A cell's chances are the comments at each sum of its positions and distances: a double running sum.
    comments = np.bincount(position[children], minlength=2 * MAX_THREAD_POSTS)
    sums = np.concatenate([[0, 0], comments.cumsum().cumsum()])[_EDGES + _EDGES[:, None]]
    chances = np.diff(np.diff(sums, axis=0), axis=1)
    # A cell with few chances leans on the others at its distance.
    by_distance = (links[1:].sum(axis=0) + 1e-3) / (chances[1:].sum(axis=0) + 1)
    prior: FeatureColumn = ((links + by_distance) / (chances + 1)).astype(np.float32)
    return prior


def location_prior(pairs: Pairs, prior: FeatureColumn) -> FeatureColumn:
    chances: FeatureColumn = prior[
        _BIN[pairs.threads.position[pairs.candidate]], _BIN[pairs.child - pairs.candidate]
    ]
    return chances


@dataclass(frozen=True)
class WordPairs:
    """Holds equation 6 for the commonest words: `scores[child's word, parent's word]`, by their hashes."""

    keys: Keys
    scores: FeatureColumn

    @classmethod
    def learn(cls, corpus: FeatureCache, parents: Rows) -> Self:
        children = np.flatnonzero(parents >= 0)
        counts = corpus.cached(terms.stems).counts
        usage = np.bincount(
            counts[np.union1d(children, parents[children])].indices, minlength=counts.shape[1]
        )
        commonest = np.argsort(-usage, kind="stable")[:_FREQUENT_WORDS]
        keys = np.unique(corpus.cached(_stem_keys)[commonest[usage[commonest] >= _LEAST_PAIR_COUNT]])
        in_children, in_parents = (_present(corpus, rows, keys) for rows in (children, parents[children]))
        together = (in_children.T @ in_parents).toarray()
        apart = np.outer(in_children.sum(axis=0), in_parents.sum(axis=0)).clip(min=1)
        # Times the number of links, so that the scale does not change with the training set's size.
        scores = np.where(together >= _LEAST_PAIR_COUNT, len(children) * together / apart, 0)
        return cls(keys, scores.astype(np.float32))

    def __call__(self, pairs: Pairs) -> FeatureColumn:
        """Sum the scores of every word of the child with every word of the candidate (pseudocode 2)."""
        return pairs.by_block(self._of_block)

    def _of_block(self, pairs: Pairs) -> FeatureColumn:
        first = pairs.candidate.min()
        is_candidate = np.bincount(pairs.candidate - first) > 0
        expected = _present(pairs.corpus, pairs.child[pairs.starts], self.keys) @ self.scores
        in_candidates = _present(pairs.corpus, first + np.flatnonzero(is_candidate), self.keys)
        sums: FeatureColumn = in_candidates @ np.ascontiguousarray(expected.T)
        scores: FeatureColumn = sums[(np.cumsum(is_candidate) - 1)[pairs.candidate - first], pairs.group]
        return scores


def _stem_keys(corpus: FeatureCache) -> Keys:
    return hash_words(corpus.cached(terms.stems).words.to_pylist())


def _present(corpus: FeatureCache, rows: Rows, keys: Keys) -> csr_array:
    """Return which of these words each row uses."""
    counts = corpus.cached(terms.stems).counts[rows]
    used = corpus.cached(_stem_keys)[counts.indices]
    columns = pc.index_in(used, pa.array(keys)).fill_null(-1).to_numpy()
    return kept_cells(with_values(counts, 1), columns, columns >= 0, len(keys))
