"""Posts as sparse vectors of terms, and products between the posts of one thread."""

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
from replytree.model.papers.pairs import Column, Corpus, Pairs
from replytree.model.text import TextRegion, Tokens, Vocabulary, tokenize
from replytree.model.threads import Rows, Threads

_POSTS_AT_ONCE = 8000


@dataclass(frozen=True)
class Stems:
    """How often each row uses each of `words`, stop words aside."""

    words: pa.Array
    counts: csr_array


class Terms:
    """Counts with a column for each word of each thread, so that a product never crosses threads."""

    def __init__(self, counts: csr_array, thread_of_row: Rows) -> None:
        self._thread_of_row = thread_of_row
        self._keys, columns = np.unique(self._keys_of(counts), return_inverse=True)
        self.counts = csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(self._keys)))
        self.thread = self._keys // max(counts.shape[1], 1)

    @cached_property
    def posts_using(self) -> Rows:
        return np.bincount(self.counts.indices, minlength=len(self._keys))

    def idf(self, thread_sizes: Rows) -> Column:
        """Balali's equation 1, with the root counted among the comments."""
        idf: Column = np.log(thread_sizes[self.thread] / self.posts_using, dtype=np.float32)
        return idf

    def align(self, counts: csr_array) -> csr_array:
        """Other counts over the same words, in these columns. A word that the thread lacks is dropped."""
        keys = self._keys_of(counts)
        columns = np.searchsorted(self._keys, keys)
        return kept_cells(counts, columns, np.append(self._keys, -1)[columns] == keys, len(self._keys))

    def _keys_of(self, counts: csr_array) -> Rows:
        keys: Rows = np.repeat(self._thread_of_row, np.diff(counts.indptr)) * counts.shape[1] + counts.indices
        return keys


class Product:
    """The dot product of a child's vector in `left` with a candidate's in `right`, over `Terms` columns.

    `vector_of_row` says which vector stands for each row, where rows share them. Vectors are in thread order.
    """

    def __init__(
        self, corpus: Corpus, left: csr_array, right: csr_array, vector_of_row: Rows | None = None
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

    def against_thread(self, vectors: Rows) -> Column:
        """A row for each vector, with a column for each of its thread's vectors."""
        product: Column = (self._left[vectors] @ self._right).toarray()
        return product

    def __call__(self, pairs: Pairs) -> Column:
        return pairs.by_block(self._of_block)

    def _of_block(self, pairs: Pairs) -> Column:
        vectors, index = np.unique(self._vector[pairs.child[pairs.starts]], return_inverse=True)
        products: Column = self.against_thread(vectors)[index[pairs.group], self._slot[pairs.candidate]]
        return products


def words(corpus: Corpus) -> Tokens:
    """Every word that a post shows, its title first. Read in slices, which take far less memory."""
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


def stems(corpus: Corpus) -> Stems:
    return _count_stems(corpus, corpus.once(words))


def own_stems(corpus: Corpus) -> Stems:
    """Without the quotes."""
    return _count_stems(corpus, corpus.once(words).words(TextRegion.OWN))


def terms(corpus: Corpus) -> Terms:
    return Terms(corpus.once(stems).counts, corpus.threads.thread_of_row)


def own_terms(corpus: Corpus) -> Terms:
    return Terms(corpus.once(own_stems).counts, corpus.threads.thread_of_row)


def porter_stems(tokens: Tokens) -> pa.Array:
    """For each word of the vocabulary: Porter's stem for English, else the stem for its script."""
    vocabulary, porter = tokens.vocabulary, Stemmer.Stemmer("porter", 0)
    pairs = zip(vocabulary.words, vocabulary.stems, strict=True)
    return pa.array([porter.stemWord(word) if word.isascii() else stem for word, stem in pairs], pa.string())


def count_matrix(rows: Rows, columns: NDArray[Any], shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def with_values(matrix: csr_array, values: NDArray[Any] | float) -> csr_array:
    """The same cells with other values."""
    data = np.broadcast_to(values, matrix.nnz).astype(np.float32)
    changed = csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    changed.eliminate_zeros()
    return changed


def kept_cells(matrix: csr_array, columns: Rows, is_kept: Mask, width: int) -> csr_array:
    """Some of the cells, each moved to a new column."""
    starts = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    return csr_array((matrix.data[is_kept], columns[is_kept], starts), (matrix.shape[0], width))


def titled_texts(threads: Threads) -> pa.Array:
    """A forum's replies repeat the title, so only the root's counts."""
    titles = pc.if_else(threads.position == 0, threads.title, None)
    newline = pa.scalar("\n", threads.text.type)
    return pc.coalesce(pc.binary_join_element_wise(titles, threads.text, newline), threads.text)


def _stem_numbers(corpus: Corpus) -> tuple[pa.Array, Rows]:
    """Numbered in alphabetical order, so that sums run in one order whatever else is in the batch."""
    stem_of_word = porter_stems(corpus.once(words))
    distinct = stem_of_word.unique().sort()
    return distinct, pc.index_in(stem_of_word, distinct).to_numpy()


def _count_stems(corpus: Corpus, tokens: Tokens) -> Stems:
    distinct, stem_of_word = corpus.once(_stem_numbers)
    tokens = tokens.where(~tokens.vocabulary.is_stopword[tokens.word])
    shape = (tokens.text_count, len(distinct))
    return Stems(distinct, count_matrix(tokens.row, stem_of_word[tokens.word], shape))


def _narrow(data: NDArray[Any], indices: Rows, starts: Rows, shape: tuple[int, int]) -> csr_array:
    """With one width of index, or SciPy would convert the whole matrix for every product."""
    return csr_array((data.astype(np.float32), indices.astype(np.int32), starts.astype(np.int32)), shape)
