"""Index who speaks when in a thread, and whom each post names."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.batch import spans
from replytree.model.default.arrays import Values, look_up, matrix
from replytree.model.default.features.groups import Groups
from replytree.model.default.features.lexical import LexicalIndex
from replytree.model.default.features.postings import Place
from replytree.model.text import Keys, Mask, TextRegion, hash_words, tokenize
from replytree.model.threads import Rows, Threads

GREETING_WORDS = 3
_PREFIX_LETTERS = 4
_NAME_WORDS = 6
_ATTRIBUTION_WORDS = 25
# Where the words of "BasDP" or "ines84" meet.
_NAME_JOINT = r"(\p{Ll})([\p{Lu}\d])"
# A word that fits more of a thread's names than this picks out nobody.
_MOST_NAMESAKES = 20


class Speakers(Groups):
    """Indexes the authors within each thread. Each anonymous post has a speaker of its own."""

    def __init__(self, threads: Threads) -> None:
        rows = np.arange(threads.starts[-1])
        super().__init__(np.where(threads.author < 0, -1 - rows, threads.author), threads.thread_of_row)
        self.matrix = matrix(np.ones(len(rows)), rows, self.of_row, (len(rows), len(rows)))


class Names(NamedTuple):
    """Holds the ways to write each speaker's name.

    Attributes:
        terms: sorted, each a thread's number above the key of a word.
        strengths: speakers by terms.
    """

    terms: Rows
    strengths: csr_array

    @classmethod
    def of(cls, threads: Threads, speakers: Speakers) -> Self:
        speaker, keys, strength = _name_keys(threads, np.flatnonzero(speakers.turn == 0))
        terms, term, namesakes = np.unique(
            threads.thread_of_row[speaker] << 32 | keys, return_inverse=True, return_counts=True
        )
        shape, is_telling = (len(speakers.of_row), len(terms)), namesakes[term] <= _MOST_NAMESAKES
        return cls(terms, matrix(strength[is_telling], speaker[is_telling], term[is_telling], shape))

    def likeness(self) -> csr_array:
        """Return speakers by speakers: how alike their names are, as "ines" and "Ines Varga" are."""
        return (self.strengths @ self.strengths.T).sqrt().tanh()


def mentions(lexical: LexicalIndex, names: Names) -> dict[str, csr_array]:
    """Return posts by speakers: how strongly the post names the speaker, in each of several ways."""
    threads, words, vocabulary = lexical.threads, lexical.words, lexical.vocabulary
    terms, name_keys = names.terms, names.terms.astype(np.uint32)
    greets = np.zeros(len(words.row), bool)
    greets[words.part == TextRegion.OWN] = lexical.own.offset < GREETING_WORDS
    is_header = words.part == TextRegion.QUOTED_NAME
    whole = np.flatnonzero(
        np.isin(vocabulary.keys, name_keys)[words.word] & (is_header | (words.part == TextRegion.OWN))
    )
    short = np.flatnonzero(greets | lexical.follows_at)
    used = np.concatenate([whole, short])
    distinct, which = np.unique(words.word[short], return_inverse=True)
    prefixes = hash_words([_prefix(vocabulary.words[word]) for word in distinct.tolist()])
    keys = np.concatenate([vocabulary.keys[words.word[whole]], prefixes[which]])
    used_term = look_up(terms, threads.thread_of_row[words.row[used]] << 32 | keys)
    used, used_term = used[used_term >= 0], used_term[used_term >= 0]
    idf, places = lexical.idf[words.word[used]] ** 2, lexical.places[used]
    weights = {
        "name": idf * ~is_header[used],
        "greeting": idf * greets[used],
        "at name": lexical.follows_at[used],
        "first quoted name": is_header[used] & (places & np.uint8(Place.FIRST_QUOTE) > 0),
        "attribution": idf * _is_before_quote(lexical, used),
        "last quoted name": is_header[used] & (places & np.uint8(Place.LAST_QUOTE) > 0),
    }
    return {
        way: (matrix(weight, words.row[used], used_term, names.strengths.shape) @ names.strengths.T).tanh()
        for way, weight in weights.items()
    }


def _is_before_quote(lexical: LexicalIndex, used: Rows) -> Mask:
    """Mark the words that stand shortly before their post's first quote, as in "On Monday, Ines wrote:"."""
    words = lexical.words
    quoted = np.append(np.flatnonzero(words.part != TextRegion.OWN), len(words.row))
    first = quoted[np.searchsorted(quoted, words.starts[words.row[used]])]
    return (used < first) & (first <= used + _ATTRIBUTION_WORDS) & (first < words.starts[words.row[used] + 1])


def name_stems(threads: Threads) -> Keys:
    """Return the stems of the words in authors' names, whole and split, once for each post of the author."""
    counted = pc.value_counts(threads.author_name.cast(pa.string()).drop_null())
    names, posts = counted.field("values"), counted.field("counts").to_numpy()
    spellings = (
        names,
        pc.replace_substring_regex(names, _NAME_JOINT, r"\1 \2"),
        pc.replace_substring_regex(names, r"[^\pL\pN]", ""),
    )
    words = tokenize(pa.concat_arrays(spellings)).words()
    stems = np.unique(words.row % max(len(names), 1) << 32 | words.stem_keys)
    return np.repeat(stems.astype(np.uint32), posts[stems >> 32])


def _name_keys(threads: Threads, rows: Rows) -> tuple[Rows, Keys, Values]:
    """List the ways to write the authors of these rows, with each one's row, key and strength."""
    names = threads.author_name.take(rows).cast(pa.string()).fill_null("").dictionary_encode()
    words = tokenize(pc.replace_substring_regex(names.dictionary, _NAME_JOINT, r"\1 \2")).words()
    spelled = [words.vocabulary.words[word] for word in words.word.tolist()]
    forms = [
        _name_forms(spelled[start:stop][:_NAME_WORDS]) for start, stop in pairwise(words.starts.tolist())
    ]
    counts = np.array([len(ways) for ways in forms], np.int64)
    name, ends = names.indices.to_numpy(), np.cumsum(counts)
    picked = spans(ends[name] - counts[name], ends[name])
    keys = hash_words(form for ways in forms for form in ways)
    strengths = np.array([strength for ways in forms for strength in ways.values()], np.float32)
    return np.repeat(rows, counts[name]), keys[picked], strengths[picked]


def _name_forms(words: list[str]) -> dict[str, float]:
    if not words:
        return {}
    forms = {_prefix(words[0]): 0.3}
    if len(words) > 1:
        forms["".join(word[0] for word in words)] = 0.5
    whole = "".join(words)
    return forms | dict.fromkeys(words, len(words) ** -0.5) | {whole.rstrip("0123456789"): 0.8, whole: 1}


def _prefix(word: str) -> str:
    return word[:_PREFIX_LETTERS] + "-"
