"""Compute the features of a pair that more than one paper uses."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replytree.model.constraints import Mask
from replytree.model.papers import terms
from replytree.model.papers.pairs import FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.terms import DotProduct, Terms, count_matrix, with_values
from replytree.model.text import Tokens, tokenize
from replytree.model.threads import Floats, Rows


def distance(pairs: Pairs) -> Rows:
    return pairs.child - pairs.candidate


def seconds_apart(pairs: Pairs) -> Floats:
    """Return the time between the posts, or 0 where a time is missing or runs backwards."""
    time = pairs.threads.time
    gaps: Floats = np.fmax(time[pairs.child] - time[pairs.candidate], 0)
    return gaps


def same_author(pairs: Pairs) -> Mask:
    speaker = pairs.corpus.cached(speakers)
    return np.equal(speaker[pairs.child], speaker[pairs.candidate])


def cosine(pairs: Pairs) -> FeatureColumn:
    """Return the cosine of the posts' TF-IDF vectors, without stop words and words that occur once."""
    return pairs.corpus.cached(_cosines)(pairs)


def own_cosine(pairs: Pairs) -> FeatureColumn:
    """Return `cosine` without the posts' quotes."""
    return pairs.corpus.cached(_own_cosines)(pairs)


def names_author(pairs: Pairs) -> Mask:
    """Return whether the comment holds any part of the name of the candidate's author."""
    return pairs.corpus.cached(_mentions)(pairs) > 0


def own_words_name_author(pairs: Pairs) -> Mask:
    return pairs.corpus.cached(_own_mentions)(pairs) > 0


def speakers(corpus: FeatureCache) -> Rows:
    """Number the authors of each thread by first appearance. Each anonymous post has its own number."""
    threads = corpus.threads
    rows = np.arange(len(threads.author))
    keys = np.where(threads.author < 0, -1 - rows, threads.thread_of_row * len(rows) + threads.author)
    _, first_rows, speaker = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(first_rows[speaker], return_inverse=True)[1]


def name_words(corpus: FeatureCache) -> Tokens:
    return tokenize(corpus.threads.author_name).words()


def name_stems(corpus: FeatureCache) -> csr_array:
    """Return the parts of each author's name that are no stop words, in the columns of `terms.stems`."""
    names, known = corpus.cached(name_words), corpus.cached(terms.stems)
    stem = pc.index_in(terms.porter_stems(names), known.words).fill_null(-1).to_numpy()[names.word]
    is_used = (stem >= 0) & ~names.vocabulary.is_stopword[names.word]
    return with_values(count_matrix(names.row[is_used], stem[is_used], known.counts.shape), 1)


def row_sums(matrix: csr_array) -> NDArray[np.float32]:
    sums: NDArray[np.float32] = matrix @ np.ones(matrix.shape[1], np.float32)
    return sums


def _cosines(corpus: FeatureCache) -> DotProduct:
    return _cosines_over(corpus, corpus.cached(terms.terms))


def _own_cosines(corpus: FeatureCache) -> DotProduct:
    return _cosines_over(corpus, corpus.cached(terms.own_terms))


def _cosines_over(corpus: FeatureCache, used: Terms) -> DotProduct:
    counts = used.counts
    recurs = np.bincount(counts.indices, counts.data, counts.shape[1]) > 1
    # One more post than there is, or a word shared by a whole short thread would weigh nothing.
    weights = counts.data * (used.idf(corpus.threads.sizes + 1) * recurs)[counts.indices]
    lengths = np.sqrt(row_sums(with_values(counts, weights**2))).clip(min=1e-9)
    vectors = with_values(counts, weights / np.repeat(lengths, np.diff(counts.indptr)))
    return DotProduct(corpus, vectors, vectors)


def _mentions(corpus: FeatureCache) -> DotProduct:
    used = corpus.cached(terms.terms)
    return DotProduct(corpus, used.counts, used.align(corpus.cached(name_stems)))


def _own_mentions(corpus: FeatureCache) -> DotProduct:
    used = corpus.cached(terms.own_terms)
    return DotProduct(corpus, used.counts, used.align(corpus.cached(name_stems)))
