"""Turn posts into sparse vectors of terms, and multiply those of one thread."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replytree.model.constraints import Mask
from replytree.model.papers.pairs import FeatureCache, FeatureColumn, Pairs
from replytree.model.text import TextRegion, Tokens, Vocabulary, tokenize
from replytree.model.threads import Rows, Threads

_POSTS_AT_ONCE = 8000


@dataclass(frozen=True)
class Stems:
    """Holds how often each row uses each of `words`, stop words aside."""

    words: pa.Array
    counts: csr_array


class Terms:
    """Holds counts with a column for each word of each thread, so that no product crosses threads."""

    def __init__(self, counts: csr_array, thread_of_row: Rows) -> None:
        self._thread_of_row = thread_of_row
        self._keys, columns = np.unique(self._keys_of(counts), return_inverse=True)
        self.counts = csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(self._keys)))
        self.thread = self._keys // max(counts.shape[1], 1)

    @cached_property
    def posts_using(self) -> Rows:
        return np.bincount(self.counts.indices, minlength=len(self._keys))

    def idf(self, thread_sizes: Rows) -> FeatureColumn:
        """Return Balali's equation 1, with the root counted among the comments."""
        idf: FeatureColumn = np.log(thread_sizes[self.thread] / self.posts_using, dtype=np.float32)
        return idf

    def align(self, counts: csr_array) -> csr_array:
        """Move other counts of the same words into these columns, dropping words that the thread lacks."""
        keys = self._keys_of(counts)
        columns = np.searchsorted(self._keys, keys)
        return kept_cells(counts, columns, np.append(self._keys, -1)[columns] == keys, len(self._keys))

    def _keys_of(self, counts: csr_array) -> Rows:
        keys: Rows = np.repeat(self._thread_of_row, np.diff(counts.indptr)) * counts.shape[1] + counts.indices
        return keys


class DotProduct:
    """Multiplies a child's vector in `left` with a candidate's in `right`, over the columns of `Terms`.

    `vector_of_row` says which vector stands for each row, where rows share them. Vectors are in thread order.
    """

    def __init__(
        self, corpus: FeatureCache, left: csr_array, right: csr_array, vector_of_row: Rows | None = None
    ) -> None:
        threads = corpus.threads
        self._vector = np.arange(threads.starts[-1]) if vector_of_row is None else vector_of_row
        # Numbered within their thread, all threads' candidates fit one narrow matrix.
        self._slot = self._vector - self._vector[threads.root_of_row]
        slots = np.zeros(right.shape[0], np.int64)
        slots[self._vector] = self._slot
        by_term = right.T.tocsr()
        shape = (right.shape[1], slots.max(initial=0) + 1)
        self._right = _narrow(by_term.data, slots[by_term.indices], by_term.indptr, shape)
        self._left = _narrow(left.data, left.indices, left.indptr, left.shape)

    def against_thread(self, vectors: Rows) -> FeatureColumn:
        """Return a row for each vector, with a column for each of its thread's vectors."""
        product: FeatureColumn = (self._left[vectors] @ self._right).toarray()
        return product

    def __call__(self, pairs: Pairs) -> FeatureColumn:
        return pairs.by_block(self._of_block)

    def _of_block(self, pairs: Pairs) -> FeatureColumn:
        vectors, index = np.unique(self._vector[pairs.child[pairs.starts]], return_inverse=True)
        products: FeatureColumn = self.against_thread(vectors)[
            index[pairs.group], self._slot[pairs.candidate]
        ]
        return products


def words(corpus: FeatureCache) -> Tokens:
    """Tokenize each post's title and text, in slices, which take far less memory."""
    texts = titled_texts(corpus.threads)
    numbers: dict[str, int] = {}
    slices = []
    for start in range(0, max(len(texts), 1), _POSTS_AT_ONCE):
        tokens = tokenize(texts[start : start + _POSTS_AT_ONCE]).words()
        number = np.array(
            [numbers.setdefault(word, len(numbers)) for word in tokens.vocabulary.words], np.int32
        )
        slices.append(((start + tokens.row).astype(np.int32), number[tokens.word], tokens.part))
    return Tokens(Vocabulary(list(numbers)), len(texts), *map(np.concatenate, zip(*slices, strict=True)))


def stems(corpus: FeatureCache) -> Stems:
    return _count_stems(corpus, corpus.cached(words))


def own_stems(corpus: FeatureCache) -> Stems:
    """Count each post's stems without its quotes."""
    return _count_stems(corpus, corpus.cached(words).words(TextRegion.OWN))


def terms(corpus: FeatureCache) -> Terms:
    return Terms(corpus.cached(stems).counts, corpus.threads.thread_of_row)


def own_terms(corpus: FeatureCache) -> Terms:
    return Terms(corpus.cached(own_stems).counts, corpus.threads.thread_of_row)


def porter_stems(tokens: Tokens) -> pa.Array:
    """Stem each word of the vocabulary: by Porter's rules for English, else by those of its script."""
    vocabulary, porter = tokens.vocabulary, Stemmer.Stemmer("porter", 0)
    pairs = zip(vocabulary.words, vocabulary.stems, strict=True)
    return pa.array([porter.stemWord(word) if word.isascii() else stem for word, stem in pairs], pa.string())


def count_matrix(rows: Rows, columns: NDArray[Any], shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def with_values(matrix: csr_array, values: NDArray[Any] | float) -> csr_array:
    """Return the same cells with other values."""
    data = np.broadcast_to(values, matrix.nnz).astype(np.float32)
    changed = csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    changed.eliminate_zeros()
    return changed


def kept_cells(matrix: csr_array, columns: Rows, is_kept: Mask, width: int) -> csr_array:
    """Return some of the cells, each moved to a new column."""
    starts = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    return csr_array((matrix.data[is_kept], columns[is_kept], starts), (matrix.shape[0], width))


def titled_texts(threads: Threads) -> pa.Array:
    """Put the title before the root's text only, since a forum's replies repeat it."""
    titles = pc.if_else(threads.position == 0, threads.title, None)
    newline = pa.scalar("\n", threads.text.type)
    return pc.coalesce(pc.binary_join_element_wise(titles, threads.text, newline), threads.text)


def _stem_numbers(corpus: FeatureCache) -> tuple[pa.Array, Rows]:
    """Number the stems alphabetically, so that sums run in one order whatever else is in the batch."""
    stem_of_word = porter_stems(corpus.cached(words))
    distinct = stem_of_word.unique().sort()
    return distinct, pc.index_in(stem_of_word, distinct).to_numpy()


def _count_stems(corpus: FeatureCache, tokens: Tokens) -> Stems:
    distinct, stem_of_word = corpus.cached(_stem_numbers)
    tokens = tokens.where(~tokens.vocabulary.is_stopword[tokens.word])
    shape = (tokens.text_count, len(distinct))
    return Stems(distinct, count_matrix(tokens.row, stem_of_word[tokens.word], shape))


def _narrow(data: NDArray[Any], indices: Rows, starts: Rows, shape: tuple[int, int]) -> csr_array:
    """Build a matrix with one width of index, or SciPy would convert it for every product."""
    return csr_array((data.astype(np.float32), indices.astype(np.int32), starts.astype(np.int32)), shape)
