"""Embed posts as vectors whose dot products are cosines."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Values, l2_normalize
from replytree.model.default.features.encoder import Encoder
from replytree.model.default.features.lexical import CONTENT_IDF, LexicalIndex, titled_texts
from replytree.model.default.features.postings import Place
from replytree.model.default.features.token_embeddings import TokenEmbeddings
from replytree.model.default.features.word_vectors import word_vectors
from replytree.model.threads import Rows, Threads
from replytree.quotes import QUOTE_BLOCK

# A thread's common subject is taken out of its posts; less so where few posts define it.
_CENTRING_POSTS = 10
_OPENING_PIECES, _ENDING_PIECES = 24, 32
_ENCODED_AT_ONCE = 500


class Embeddings(NamedTuple):
    """Holds a vector for each post's own words, for their opening and for their ending."""

    whole: Values
    opening: Values
    ending: Values | None


def static_embeddings(lexical: LexicalIndex) -> Embeddings:
    """Embed each post as the weighted sum of its words' fixed vectors."""
    vectors = word_vectors(lexical.vocabulary, is_multilingual=not lexical.is_format_2)
    entries = np.where(vectors.any(axis=1), np.arange(len(vectors)), -1)

    def embed(place: Place) -> Values:
        return _centred(weighted_counts(lexical, place, entries, len(vectors)) @ vectors, lexical.threads)

    return Embeddings(
        embed(Place.OWN), embed(Place.OPENING), embed(Place.ENDING) if lexical.is_format_2 else None
    )


def weighted_counts(lexical: LexicalIndex, place: Place, entries: Rows, entry_count: int) -> csr_array:
    """Return posts by the entries of a table, given each word's entry or -1. Rare words weigh more."""
    weight = lexical.idf * ((entries >= 0) & (lexical.idf > CONTENT_IDF / 2))
    used = lexical.words.where((weight > 0)[lexical.words.word] & (lexical.places & np.uint8(place) > 0))
    return csr_array((weight[used.word], entries[used.word], used.starts), (used.text_count, entry_count))


def encoder_embeddings(threads: Threads, encoder: Encoder) -> tuple[Embeddings, TokenEmbeddings]:
    texts = own_texts(threads)
    views, pieces = [], TokenEmbeddings.empty(len(texts))
    for start, stop in pairwise(threads.starts.tolist()):
        # A long thread's states would not fit in memory, so words are weighed within runs of its posts.
        for rows in np.array_split(np.arange(start, stop), -(-(stop - start) // _ENCODED_AT_ONCE)):
            encodings = [encoder.encode(texts[row]) for row in rows]
            pieces.fill(rows, encodings)
            views += [_views(encoding.states) for encoding in encodings]
    return Embeddings(*(_centred(view, threads) for view in np.stack(views, axis=1))), pieces


def _views(states: Values) -> Values:
    parts = (states, states[:_OPENING_PIECES], states[-_ENDING_PIECES:])
    return np.stack([part.mean(axis=0) for part in parts])


def own_texts(threads: Threads) -> list[str]:
    return [QUOTE_BLOCK.sub("", text).strip() for text in titled_texts(threads).to_pylist()]


def _centred(vectors: Values, threads: Threads) -> Values:
    vectors = l2_normalize(vectors)
    centres = np.add.reduceat(vectors, threads.starts[:-1]) / (threads.sizes[:, None] + _CENTRING_POSTS)
    centred = l2_normalize(vectors - centres.astype(np.float32)[threads.thread_of_row])
    # On this grid dot products are exact, so they cannot depend on the size of a batch.
    return np.asarray(np.rint(centred * (vectors.any(axis=1, keepdims=True) * np.float32(1024))) / 1024)
