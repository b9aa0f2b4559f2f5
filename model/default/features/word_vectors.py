"""The fixed tables of word vectors. Trained models depend on them, so they must never change."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Values, look_up
from replytree.model.text import Keys, Vocabulary, hash_words
from replytree.model.threads import Rows

# Made by benchmarks/build_word_vectors.py and benchmarks/build_multilingual_vectors.py.
ENGLISH_PATH = Path(__file__).with_name("word_vectors.npz")
MULTILINGUAL_PATH = Path(__file__).with_name("multilingual_vectors.npz")
_PREFIX_LENGTHS = range(8, 3, -1)


class EnglishTable(NamedTuple):
    """Holds sorted hashes of English stems, and a vector for each."""

    keys: Keys
    vectors: Values


class MultilingualTable(NamedTuple):
    """Holds sorted hashes of stems in many languages, with vectors in the English table's first dimensions.

    Attributes:
        common: the sorted stems that are common in some language other than English.
        shares: for each common stem, about what share of posts in its language use it.
        glosses: for each common stem, the frequent English stem of the same meaning, or else itself.
    """

    keys: Keys
    vectors: NDArray[np.int8]
    common: Keys
    shares: NDArray[np.float16]
    glosses: Keys


@cache
def english_table() -> EnglishTable:
    with np.load(ENGLISH_PATH) as table:
        return EnglishTable(table["keys"], table["vectors"].astype(np.float32))


@cache
def multilingual_table() -> MultilingualTable:
    with np.load(MULTILINGUAL_PATH) as table:
        return MultilingualTable(**table)


def word_vectors(vocabulary: Vocabulary, is_multilingual: bool) -> Values:
    """Return each word's vector, or zeros. The English table comes first."""
    english = english_table()
    entries = look_up(english.keys, vocabulary.stem_keys)
    vectors = english.vectors[entries]
    missing = np.flatnonzero(entries < 0)
    vectors[missing] = 0
    if is_multilingual:
        others, entries = multilingual_table().vectors, _multilingual_entries(vocabulary, missing)
        vectors[missing[entries >= 0], : others.shape[1]] = others[entries[entries >= 0]]
    return vectors


def _multilingual_entries(vocabulary: Vocabulary, words: Rows) -> Rows:
    """Look up each word's stem or else its longest known prefix, since most languages have no stemmer."""
    keys = multilingual_table().keys
    entries = look_up(keys, vocabulary.stem_keys[words])
    lengths = np.array([len(vocabulary.words[word]) for word in words.tolist()]).clip(_PREFIX_LENGTHS[-1])
    for length in _PREFIX_LENGTHS:
        missing = np.flatnonzero((entries < 0) & (lengths >= length))
        prefixes = [vocabulary.words[word][:length] for word in words[missing].tolist()]
        entries[missing] = look_up(keys, hash_words(prefixes))
    return entries


def foreign_shares(stems: Keys) -> Values:
    """Return the share of posts in another language that use each stem, or 0 unless it is common there."""
    table = multilingual_table()
    return np.pad(table.shares, (0, 1)).astype(np.float32)[look_up(table.common, stems)]


def glossed(stems: Keys) -> Keys:
    """Replace the likes of "gracias" by "thanks", so that what is learned of one holds for the other."""
    table = multilingual_table()
    entries = look_up(table.common, stems)
    return np.where(entries < 0, stems, table.glosses[entries])


def is_dictionary_word(stems: Keys) -> NDArray[np.bool_]:
    """Mark the stems that either table holds."""
    return (look_up(english_table().keys, stems) >= 0) | (look_up(multilingual_table().keys, stems) >= 0)
