"""Compute SLARTS's three features that rest on its similarity score (Balali, equations 2 and 3)."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, hstack

from replytree.model.papers import terms
from replytree.model.papers.features import row_sums, same_author, speakers
from replytree.model.papers.pairs import FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.spelling import near_spellings
from replytree.model.papers.terms import DotProduct, count_matrix, with_values
from replytree.model.threads import Rows

# A candidate that ranks lower would score under 1/33, and is given 0.
_RANKS_KEPT = 32
_RANKS_AT_ONCE = 2048


class Similarity:
    """Computes equation 2 between posts, or between the texts into which `text_of_row` gathers them."""

    def __init__(self, corpus: FeatureCache, text_of_row: Rows | None = None) -> None:
        used = corpus.cached(terms.terms)
        rows = np.arange(corpus.threads.starts[-1])
        text = rows if text_of_row is None else text_of_row
        gather = count_matrix(text, rows, (text.max(initial=-1) + 1, len(rows)))
        own, respelled = gather @ used.counts, gather @ corpus.cached(_respelled_counts)
        idf = used.idf(corpus.threads.sizes)[own.indices]
        # 1 + log(a * b) is (1 + log a) * 1 + 1 * log b: two dot products, set side by side.
        left = [with_values(own, idf * (1 + np.log(own.data))), with_values(own, idf)]
        right = [with_values(respelled, 1), with_values(respelled, np.log(respelled.data))]
        self.shared = DotProduct(corpus, hstack(left, "csr"), hstack(right, "csr"), text_of_row)
        self.log_length = np.log(row_sums(own).clip(min=2))[text]

    def __call__(self, pairs: Pairs) -> FeatureColumn:
        scores: FeatureColumn = self.shared(pairs) / (
            self.log_length[pairs.child] + self.log_length[pairs.candidate]
        )
        return scores

    def of_thread(self, start: int, end: int) -> FeatureColumn:
        lengths = self.log_length[start:end]
        scores: FeatureColumn = self.shared.against_thread(np.arange(start, end))[:, : end - start] / (
            lengths + lengths[:, None]
        )
        return scores


def similarity(pairs: Pairs) -> FeatureColumn:
    return pairs.corpus.cached(Similarity)(pairs)


def authors_language(pairs: Pairs) -> FeatureColumn:
    """Return the similarity of all that two different authors wrote in the thread."""
    return pairs.corpus.cached(_between_authors)(pairs) * (1 - pairs.column(same_author))


def global_similarity(pairs: Pairs) -> FeatureColumn:
    """Return 1 over the sum of the ranks that the posts give each other, or 0 if they share no word."""
    return pairs.by_block(_look_up_ranks)


def mutual_ranks(similarities: FeatureColumn) -> tuple[Rows, Rows, FeatureColumn]:
    """Return one thread's comments, their most similar candidates, and equation 3 for each pair."""
    size = len(similarities)
    earlier = np.tril(similarities, -1)
    floor = np.partition(earlier, max(size - _RANKS_KEPT, 0))[:, max(size - _RANKS_KEPT, 0), None]
    child, candidate = np.nonzero((earlier >= floor) & (earlier > 0))
    both_ways, ranks = earlier + earlier.T, np.zeros(len(child), np.float32)
    for start in range(0, len(child), _RANKS_AT_ONCE):
        some = slice(start, start + _RANKS_AT_ONCE)
        children, candidates = child[some], candidate[some]
        score, end = earlier[children, candidates, None], children[-1]
        is_visible = np.arange(end, dtype=np.int16) < children[:, None].astype(np.int16)
        ahead_for_child = earlier[children, :end] > score
        ahead_for_candidate = (both_ways[candidates, :end] > score) & is_visible
        ahead = ahead_for_child.view(np.uint8) + ahead_for_candidate.view(np.uint8)
        ranks[some] = 2 + ahead.sum(axis=1, dtype=np.int16)
    return child, candidate, 1 / ranks


def _between_authors(corpus: FeatureCache) -> Similarity:
    return Similarity(corpus, corpus.cached(speakers))


def _respelled_counts(corpus: FeatureCache) -> csr_array:
    """Count each post's words, and for a word that it lacks, that word's near spellings."""
    used, stems = corpus.cached(terms.terms), corpus.cached(terms.stems)
    near = used.align(stems.counts @ near_spellings(stems.words.to_pylist()))
    near.sort_indices()
    return used.counts + near - near * with_values(used.counts, 1)


def _ranks(corpus: FeatureCache) -> csr_array:
    """Return equation 3, with a column for each position."""
    threads, between_posts = corpus.threads, corpus.cached(Similarity)
    cells = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
    for start, end in pairwise(threads.starts):
        if end - start > 2:
            child, position, value = mutual_ranks(between_posts.of_thread(start, end))
            cells.append((start + child, position, value))
    rows, positions, values = map(np.concatenate, zip(*cells, strict=True))
    return csr_array((values, (rows, positions)), (threads.starts[-1], threads.sizes.max()))


def _look_up_ranks(pairs: Pairs) -> FeatureColumn:
    ranks: FeatureColumn = pairs.corpus.cached(_ranks)[pairs.child[pairs.starts]].toarray()
    return ranks[pairs.group, pairs.threads.position[pairs.candidate]]
