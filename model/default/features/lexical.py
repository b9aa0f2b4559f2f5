"""Measure the words, phrases and quotes that any two posts of a thread share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.default.arrays import Values, backward_products, pruned, run_starts
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.postings import Place, Places, Postings
from replytree.model.text import Mask, TextRegion, Tokens, hash_words, tokenize
from replytree.model.threads import Threads

# Posts by posts: a reply's row, and its possible parent's column.
Overlaps = dict[str, csr_array]

OPENING_WORDS, ENDING_WORDS = 20, 30
# Words less rare than this, which are in about one post of eight, say nothing of the subject.
CONTENT_IDF = 0.23
_VERY_RARE = 0.7
# Most overlaps are smaller than this, and mean nothing.
_MIN_OVERLAP = 0.006
_LONGEST_MARKED = 40
_BEGINNING_LETTERS = 4
_IDEOGRAPHS = "\u3400"


def read_posts(threads: Threads) -> Tokens:
    return tokenize(titled_texts(threads))


def titled_texts(threads: Threads) -> pa.Array:
    """Join each root's title to its text. Comments' titles are left out, since most repeat their parent's."""
    text = threads.text.cast(pa.large_string())
    title = pc.if_else(threads.position == 0, threads.title.cast(text.type), pa.scalar("", text.type))
    return pc.binary_join_element_wise(title, text, pa.scalar("\n", text.type))


class LexicalIndex:
    """Holds every word of some threads, with its normalised IDF and its `Place` in its post."""

    def __init__(self, threads: Threads, frequencies: DocumentFrequencies) -> None:
        self.threads, self.frequencies = threads, frequencies
        self.tokens = read_posts(threads)
        # Arrow would keep what tokenising took, though all that follows is NumPy's.
        pa.default_memory_pool().release_unused()
        self.vocabulary = self.tokens.vocabulary
        self.idf = frequencies.idf(self.vocabulary.stem_keys)
        # The frequencies cover too little of other languages to show their commonest words.
        is_foreign = np.array([not word.isascii() for word in self.vocabulary.words], bool)
        self.idf[is_foreign & self.vocabulary.is_stopword] = 0
        is_word = self.vocabulary.is_word[self.tokens.word]
        self.words = self.tokens.where(is_word)
        self.own = self.words.where(self.words.part == TextRegion.OWN)
        self.follows_at = np.roll(self._is_mark("@"), 1)[is_word] & (self.tokens.offset[is_word] > 0)
        self.places = self._quote_places() | self._is_in_quotation_marks()[is_word] * np.uint8(Place.MARKED)
        self.places[self.words.part == TextRegion.OWN] |= self._own_places()

    def overlaps(self) -> Overlaps:
        return (
            self._shared_words() | self._shared_beginnings() | self._shared_pairs() | self._shared_phrases()
        )

    def _is_mark(self, mark: str) -> Mask:
        return np.asarray((self.vocabulary.keys == hash_words([mark]))[self.tokens.word])

    def _is_in_quotation_marks(self) -> Mask:
        marks = np.flatnonzero(self._is_mark('"') & (self.tokens.part == TextRegion.OWN))
        rows = self.tokens.row[marks]
        opens = (np.arange(len(marks)) - np.searchsorted(rows, rows))[:-1] % 2 == 0
        opens &= (rows[:-1] == rows[1:]) & (np.diff(marks) <= _LONGEST_MARKED)
        steps = np.zeros(len(self.tokens.row), np.int8)
        steps[marks[:-1][opens]], steps[marks[1:][opens]] = 1, -1
        return np.cumsum(steps, dtype=np.int8) > 0

    def _own_places(self) -> Places:
        own = self.own
        is_ending = own.offset >= own.lengths[own.row] - ENDING_WORDS
        opening = (own.offset < OPENING_WORDS) * np.uint8(Place.OPENING)
        return np.asarray(np.uint8(Place.OWN) | opening | is_ending * np.uint8(Place.ENDING))

    def _quote_places(self) -> Places:
        row, part = self.words.row, self.words.part
        places: Places = (part == TextRegion.NESTED_QUOTE) * np.uint8(Place.NESTED_QUOTE)
        quoted = np.flatnonzero((part == TextRegion.QUOTE) | (part == TextRegion.QUOTED_NAME))
        rows, is_header = row[quoted], part[quoted] == TextRegion.QUOTED_NAME
        own_words_before = np.cumsum(part == TextRegion.OWN)[quoted]
        block = np.cumsum(run_starts(rows, own_words_before) | (run_starts(is_header) & is_header))
        is_first = block == block[np.searchsorted(rows, rows)]
        is_last = block == block[np.searchsorted(rows, rows, "right") - 1]
        places[quoted] = Place.QUOTE | is_first * Place.FIRST_QUOTE | is_last * Place.LAST_QUOTE
        return places

    def _thread_idf(self, postings: Postings) -> Values:
        """Return an IDF from 0 for a term in every post of a long thread to about 1 for a term in one."""
        sizes = (self.threads.sizes[self.threads.thread_of_row] + 8).astype(np.float32)[postings.row]
        return np.asarray(1 - np.log(postings.users.astype(np.float32)) / np.log(sizes))

    def _shared_words(self) -> Overlaps:
        words = self.words
        keep = (self.idf[words.word] > CONTENT_IDF) & (words.part <= TextRegion.QUOTE)
        index = Postings(self.threads, words.row[keep], words.stem_keys[keep], self.places[keep], reach=48)
        idf = self.frequencies.idf(index.key)
        weight = idf * self._thread_idf(index) * (1 + np.log(index.count.astype(np.float32)))
        own, opening, ending, quote = (
            index.unit_terms(weight * index.at(place))
            for place in (Place.OWN, Place.OPENING, Place.ENDING, Place.QUOTE)
        )
        own_idf = idf * index.at(Place.OWN)
        has = index.terms(index.at(Place.OWN).astype(np.float32))
        # Each word's weight, divided among the earlier posts that could have supplied it.
        owed = own_idf**2 / index.rank.clip(1) * (index.rank < 16)
        is_very_rare = (own_idf > _VERY_RARE) & (index.users <= 4)
        return {
            "words": _overlap(own, own),
            "very rare words": _overlap(index.terms(is_very_rare.astype(np.float32)), has),
            "opening and opening words": _overlap(opening, opening),
            "its words covered": _overlap(has, index.terms(own_idf, index.totals(own_idf) + 1)),
            "opening words": _overlap(opening, own),
            "opening and ending words": _overlap(opening, ending),
            "quoted words": _overlap(quote, own),
            "words of its quote": _overlap(opening, quote),
            "marked words": _overlap(index.terms(weight * index.at(Place.MARKED)), has),
            "owed words": _overlap(index.terms(owed), has),
            "owed opening words": _overlap(index.terms(owed * index.at(Place.OPENING)), has),
            "words it brought in": pruned(
                index.links_back(own_idf / np.sqrt(index.rank.clip(1)), index.rank), _MIN_OVERLAP
            ),
            "words it used last": pruned(index.links_back(own_idf * weight, 1), _MIN_OVERLAP),
        }

    def _shared_beginnings(self) -> Overlaps:
        """Match the first letters of words, which stands in for a stemmer, and single Chinese characters."""
        words = self.words
        keys = hash_words(
            word[: 1 if word >= _IDEOGRAPHS else _BEGINNING_LETTERS] for word in self.vocabulary.words
        )
        used = (words.part == TextRegion.OWN) & (self.idf > 2 * CONTENT_IDF)[words.word]
        index = Postings(self.threads, words.row[used], keys[words.word[used]], self.places[used], reach=24)
        own = index.unit_terms(self._thread_idf(index) ** 2)
        return {"beginnings": _overlap(own, own)}

    def _ngram_postings(self, size: int, reach: int) -> Postings:
        rows, keys = self.words.ngrams(size)
        places = self.places * (self.words.part != TextRegion.QUOTED_NAME)
        in_one_post = self.words.row[: 1 - size] == self.words.row[size - 1 :]
        return Postings(
            self.threads, rows, keys, (places[: 1 - size] & places[size - 1 :])[in_one_post], reach
        )

    def _shared_pairs(self) -> Overlaps:
        index = self._ngram_postings(2, reach=16)
        weight = (index.users <= 16) * index.at(Place.OWN) / np.sqrt(index.users, dtype=np.float32)
        own, has = index.unit_terms(weight), index.terms(np.sign(weight))
        owed = weight / index.rank.clip(1)
        return {
            "pairs": _overlap(own, own),
            "opening pairs": _overlap(index.terms(owed * index.at(Place.OPENING)), has),
            "owed pairs": _overlap(index.terms(owed), has),
        }

    def _shared_phrases(self) -> Overlaps:
        index = self._ngram_postings(3, reach=48)
        weight = 1 / np.sqrt(index.users, dtype=np.float32)
        own = index.terms(index.at(Place.OWN).astype(np.float32))
        quote = index.terms(index.at(Place.QUOTE).astype(np.float32))

        def shares(place: Place) -> csr_array:
            weights = weight * index.at(place)
            return index.terms(weights, index.totals(weights) + 0.5)

        is_repeated = index.at(Place.OWN | Place.QUOTE)
        return {
            "phrases it brought in": pruned(
                index.links_back(is_repeated / index.users, index.rank), _MIN_OVERLAP
            ),
            "its phrases covered": _overlap(
                index.terms(is_repeated.astype(np.float32)),
                index.terms(index.at(Place.OWN), index.totals(index.at(Place.OWN)) + 0.5),
            ),
            "quote": _overlap(shares(Place.QUOTE), own),
            "first quote": _overlap(shares(Place.FIRST_QUOTE), own),
            "last quote": _overlap(shares(Place.LAST_QUOTE), own),
            "same quote": _overlap(shares(Place.QUOTE), quote),
            "nested quote": _overlap(shares(Place.NESTED_QUOTE), quote),
            "marked phrases": _overlap(shares(Place.MARKED), own),
            "opening phrases": _overlap(shares(Place.OPENING), own),
            "phrases": _overlap(index.terms(weight**2 * index.at(Place.OWN) * (index.users <= 8)), own),
        }


def _overlap(of_replies: csr_array, of_parents: csr_array) -> csr_array:
    """Multiply each post's weighted terms with those of each earlier post."""
    return backward_products(of_replies, of_parents, _MIN_OVERLAP)
