"""Index the words of each post: how rare each is, and where in the post it stands."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.model.default.arrays import Values, run_starts
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.postings import Place, Places
from replytree.model.default.features.word_vectors import foreign_shares, glossed
from replytree.model.text import Keys, Mask, TextRegion, Tokens, hash_words, tokenize
from replytree.model.threads import Threads

OPENING_WORDS, ENDING_WORDS = 20, 30
# Words less rare than this, which are in about one post of eight, say nothing of the subject.
CONTENT_IDF = 0.23
_LONGEST_MARKED = 40
# Mail programs also mark quotes as " > ", "JD> ", "| ", ": " or "] ", and mix these when they nest them.
_QUOTE_MARK = r"[ \t]{0,8}(?:[A-Za-z]{0,4}>|[|:\]][ >])"
_OTHER_QUOTE_MARK = r"(?m)^(?:[ \t]+>|[ \t]*(?:[A-Za-z]{1,4}>|[|:\]][ >])|> ?[|:\]] )"


def with_standard_quotes(threads: Threads) -> Threads:
    """Mark every quoted line with ">", and every nested one with "> >"."""
    is_odd = pc.match_substring_regex(threads.text, _OTHER_QUOTE_MARK)
    texts = pc.replace_substring_regex(threads.text.filter(is_odd), rf"(?m)^(?:{_QUOTE_MARK}){{2}}", "> >")
    texts = pc.replace_substring_regex(texts, rf"(?m)^{_QUOTE_MARK}", ">")
    return replace(threads, text=pc.replace_with_mask(threads.text, is_odd, texts))


def read_posts(threads: Threads) -> Tokens:
    return tokenize(titled_texts(threads))


def titled_texts(threads: Threads) -> pa.Array:
    """Join each root's title to its text. Comments' titles are left out, since most repeat their parent's."""
    text = threads.text.cast(pa.large_string())
    title = pc.if_else(threads.position == 0, threads.title.cast(text.type), pa.scalar("", text.type))
    return pc.binary_join_element_wise(title, text, pa.scalar("\n", text.type))


class LexicalIndex:
    """Holds every word of some threads, with its normalised IDF and its `Place` in its post."""

    def __init__(self, threads: Threads, frequencies: DocumentFrequencies, is_format_2: bool = False) -> None:
        self.threads, self.frequencies, self.is_format_2 = threads, frequencies, is_format_2
        self.tokens = read_posts(threads)
        # Arrow would keep what tokenising took, though all that follows is NumPy's.
        pa.default_memory_pool().release_unused()
        self.vocabulary = self.tokens.vocabulary
        stems = self.vocabulary.stem_keys
        self.idf = self.stem_idf(stems)
        self.glosses = stems if is_format_2 else glossed(stems)
        # The frequencies cover too little of other languages to show their commonest words.
        is_foreign = np.array([not word.isascii() for word in self.vocabulary.words], bool)
        self.idf[is_foreign & self.vocabulary.is_stopword] = 0
        is_word = self.vocabulary.is_word[self.tokens.word]
        self.words = self.tokens.where(is_word)
        self.own = self.words.where(self.words.part == TextRegion.OWN)
        self.follows_at = np.roll(self._is_mark("@"), 1)[is_word] & (self.tokens.offset[is_word] > 0)
        self.places = self._quote_places() | self._is_in_quotation_marks()[is_word] * np.uint8(Place.MARKED)
        self.places[self.words.part == TextRegion.OWN] |= self._own_places()

    def stem_idf(self, stems: Keys) -> Values:
        return self.frequencies.idf(stems, 0 if self.is_format_2 else foreign_shares(stems))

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
