"""Measure the words, phrases and quotes that two posts of a thread share."""

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, Values, backward_products, gather_candidates, pruned
from replytree.model.default.features.lexical import CONTENT_IDF, LexicalIndex
from replytree.model.default.features.postings import PairProducts, Place, Postings
from replytree.model.text import TextRegion, hash_words
from replytree.model.threads import Rows

_VERY_RARE = 0.7
# Most overlaps are smaller than this, and mean nothing.
_MIN_OVERLAP = 0.006
_BEGINNING_LETTERS = 4
_IDEOGRAPHS = "\u3400"

Matrices = dict[str, csr_array]


class Overlaps:
    """Measures how much a reply shares with an earlier post, in each of many ways.

    Attributes:
        matrices: posts by earlier posts, for the ways that are sparse or that retrieval needs.
            The others are measured only for the candidates.
    """

    def __init__(self, lexical: LexicalIndex) -> None:
        words, self._products = _shared_words(lexical)
        self.matrices = (
            words | _shared_beginnings(lexical) | _shared_pairs(lexical) | _shared_phrases(lexical)
        )

    def at(self, candidates: Rows, names: tuple[str, ...] | None = None) -> Features:
        """Return each row's overlaps with its candidates: all of them, or those that are named."""
        matrices = {name: each for name, each in self.matrices.items() if not names or name in names}
        return gather_candidates(matrices, candidates) | self._products.at(candidates, _MIN_OVERLAP, names)


def _thread_idf(lexical: LexicalIndex, postings: Postings) -> Values:
    """Return an IDF from 0 for a term in every post of a long thread to about 1 for a term in one."""
    threads = lexical.threads
    log_sizes = np.log((threads.sizes[threads.thread_of_row] + 8).astype(np.float32))[postings.row]
    return np.asarray(1 - np.log(postings.users.astype(np.float32)) / log_sizes)


def _shared_words(lexical: LexicalIndex) -> tuple[Matrices, PairProducts]:
    words = lexical.words
    keep = np.flatnonzero((lexical.idf > CONTENT_IDF)[words.word] & (words.part <= TextRegion.QUOTE))
    index = Postings(lexical.threads, words.row[keep], words.stem_keys[keep], lexical.places[keep], reach=48)
    idf = index.of_keys(lexical.stem_idf)
    weight = idf * _thread_idf(lexical, index) * (1 + np.log(index.count.astype(np.float32)))
    own, opening, quote = (
        index.unit_weights(weight * index.at(place)) for place in (Place.OWN, Place.OPENING, Place.QUOTE)
    )
    own_idf, has = idf * index.at(Place.OWN), index.weights(index.at(Place.OWN))
    # Each word's weight, divided among the earlier posts that could have supplied it.
    owed = own_idf**2 / index.rank.clip(1) * (index.rank < 16)
    factors = {
        "very rare words": (index.weights((own_idf > _VERY_RARE) & (index.users <= 4)), has),
        "opening and opening words": (opening, opening),
        "its words covered": (has, index.weights(own_idf, index.totals(own_idf) + 1)),
        "opening words": (opening, own),
        "quoted words": (quote, own),
        "words of its quote": (opening, quote),
        "marked words": (index.weights(weight * index.at(Place.MARKED)), has),
        "owed opening words": (index.weights(owed * index.at(Place.OPENING)), has),
    }
    if lexical.is_format_2:
        factors["opening and ending words"] = (opening, index.unit_weights(weight * index.at(Place.ENDING)))
        factors["owed words"] = (index.weights(owed), has)
    own_terms = index.as_matrix(own)
    matrices = {
        "words": _overlap(own_terms, own_terms),
        "words it brought in": pruned(
            index.links_back(own_idf / np.sqrt(index.rank.clip(1)), index.rank), _MIN_OVERLAP
        ),
        "words it used last": pruned(index.links_back(own_idf * weight, 1), _MIN_OVERLAP),
    }
    return matrices, PairProducts(index, factors)


def _shared_beginnings(lexical: LexicalIndex) -> Matrices:
    """Match the first letters of words, which stands in for a stemmer, and single Chinese characters."""
    words = lexical.words
    keys = hash_words(
        [word[: 1 if word >= _IDEOGRAPHS else _BEGINNING_LETTERS] for word in lexical.vocabulary.words]
    )
    used = np.flatnonzero((words.part == TextRegion.OWN) & (lexical.idf > 2 * CONTENT_IDF)[words.word])
    index = Postings(lexical.threads, words.row[used], keys[words.word[used]], lexical.places[used], reach=24)
    own = index.as_matrix(index.unit_weights(_thread_idf(lexical, index) ** 2))
    return {"beginnings": _overlap(own, own)}


def _ngram_postings(lexical: LexicalIndex, size: int, reach: int) -> Postings:
    words = lexical.words
    rows, keys = words.ngrams(size)
    places = lexical.places * (words.part != TextRegion.QUOTED_NAME)
    in_one_post = words.row[: 1 - size] == words.row[size - 1 :]
    return Postings(
        lexical.threads, rows, keys, (places[: 1 - size] & places[size - 1 :])[in_one_post], reach
    )


def _shared_pairs(lexical: LexicalIndex) -> Matrices:
    index = _ngram_postings(lexical, 2, reach=16)
    weight = (index.users <= 16) * index.at(Place.OWN) / np.sqrt(index.users, dtype=np.float32)
    has, owed = index.terms(np.sign(weight)), weight / index.rank.clip(1)
    matrices = {
        "opening pairs": _overlap(index.terms(owed * index.at(Place.OPENING)), has),
        "owed pairs": _overlap(index.terms(owed), has),
    }
    if lexical.is_format_2:
        own = index.as_matrix(index.unit_weights(weight))
        matrices["pairs"] = _overlap(own, own)
    return matrices


def _shared_phrases(lexical: LexicalIndex) -> Matrices:
    index = _ngram_postings(lexical, 3, reach=48)
    weight, is_own = 1 / np.sqrt(index.users, dtype=np.float32), index.at(Place.OWN)
    own, quote = index.terms(is_own), index.terms(index.at(Place.QUOTE))

    def shares(place: Place) -> csr_array:
        weights = weight * index.at(place)
        return index.terms(weights, index.totals(weights) + 0.5)

    is_repeated, quote_shares = index.at(Place.OWN | Place.QUOTE), shares(Place.QUOTE)
    return {
        "phrases it brought in": pruned(
            index.links_back(is_repeated / index.users, index.rank), _MIN_OVERLAP
        ),
        "its phrases covered": _overlap(
            index.terms(is_repeated), index.terms(is_own, index.totals(is_own) + 0.5)
        ),
        "quote": _overlap(quote_shares, own),
        "first quote": _overlap(shares(Place.FIRST_QUOTE), own),
        "last quote": _overlap(shares(Place.LAST_QUOTE), own),
        "same quote": _overlap(quote_shares, quote),
        "nested quote": _overlap(shares(Place.NESTED_QUOTE), quote),
        "marked phrases": _overlap(shares(Place.MARKED), own),
        "opening phrases": _overlap(shares(Place.OPENING), own),
        "phrases": _overlap(index.terms(weight**2 * is_own * (index.users <= 8)), own),
    }


def _overlap(of_replies: csr_array, of_parents: csr_array) -> csr_array:
    """Multiply each post's weighted terms with those of each earlier post."""
    return backward_products(of_replies, of_parents, _MIN_OVERLAP)
