"""Compute ThreadRecon's quote features. As in the paper, a quote gives a name and text, never an id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.constraints import Mask
from replytree.model.papers import terms
from replytree.model.papers.features import name_words, row_sums
from replytree.model.papers.pairs import FeatureCache, FeatureColumn, Pairs
from replytree.model.papers.terms import DotProduct, Terms, count_matrix, with_values
from replytree.model.text import Keys, TextRegion, Tokens
from replytree.model.threads import Rows

_RUN_OF_WORDS = 3


def quoted_share(pairs: Pairs) -> FeatureColumn:
    """Return how much of what the comment quotes is in the candidate's own words."""
    return pairs.corpus.cached(_quoted_shares)(pairs)


def quotes_author(pairs: Pairs) -> Mask:
    """Return whether the comment has a quote headed with the whole name of the candidate's author."""
    return pairs.corpus.cached(_quoted_names)(pairs) > 0.999


def _quoted_shares(corpus: FeatureCache) -> DotProduct:
    words = corpus.cached(terms.words)
    quoting_rows, quoted_runs = words.words(TextRegion.QUOTE).ngrams(_RUN_OF_WORDS)
    quoted = Terms(_hashed(words, quoting_rows, quoted_runs), corpus.threads.thread_of_row)
    rows, runs = words.words(TextRegion.OWN).ngrams(_RUN_OF_WORDS)
    is_quoted = pc.is_in(runs, pa.array(quoted_runs)).to_numpy(zero_copy_only=False)
    written = _hashed(words, rows[is_quoted], runs[is_quoted])
    return DotProduct(corpus, _shares(quoted.counts), quoted.align(written))


def _quoted_names(corpus: FeatureCache) -> DotProduct:
    authors, headers = corpus.cached(name_words), corpus.cached(terms.words).words(TextRegion.QUOTED_NAME)
    names = Terms(_hashed(authors, authors.row, authors.stem_keys), corpus.threads.thread_of_row)
    return DotProduct(
        corpus, names.align(_hashed(headers, headers.row, headers.stem_keys)), _shares(names.counts)
    )


def _hashed(tokens: Tokens, rows: Rows, keys: Keys) -> csr_array:
    return with_values(count_matrix(rows, keys.astype(np.int64), (tokens.text_count, 2**32)), 1)


def _shares(present: csr_array) -> csr_array:
    return with_values(present, 1 / np.repeat(row_sums(present), np.diff(present.indptr)))
