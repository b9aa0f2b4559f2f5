"""Document frequencies and fixed vectors of words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Values, look_up
from replytree.model.text import Keys, TextRegion, Tokens

# Made by benchmarks/build_word_vectors.py. Trained models depend on it, so it must never change.
WORD_VECTORS_PATH = Path(__file__).with_name("word_vectors.npz")
FREQUENT_TOKENS = 400
# What was known of a word's frequency counts for as much as this many new posts.
_PRIOR_POSTS = 2000
_FEWEST_POSTS = 4
_RAREST_SHARE = 1e-4


@dataclass(frozen=True)
class DocumentFrequencies:
    """Holds hashed stems, the share of posts that use each, and the most frequent of them."""

    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint32))
    shares: NDArray[np.float16] = field(default_factory=lambda: np.zeros(0, np.float16))
    frequent: Keys = field(default_factory=lambda: np.zeros(0, np.uint32))

    def updated(self, texts: Iterable[Tokens]) -> Self:
        """Return a copy with these texts counted in.

        The frequent tokens are chosen once, since networks know them by their place.
        """
        used, post_count = [], 0
        for tokens in texts:
            own = tokens.where(tokens.part == TextRegion.OWN)
            used.append((np.unique(own.row << 32 | own.stem_keys, sorted=False)).astype(np.uint32))
            post_count += tokens.text_count
        new_keys, counts = np.unique(np.concatenate(used), return_counts=True)
        keys = np.union1d(self.keys, new_keys[counts >= _FEWEST_POSTS])
        posts_using = np.pad(counts, (0, 1))[look_up(new_keys, keys)] + _PRIOR_POSTS * self._shares_of(keys)
        shares = posts_using / (post_count + _PRIOR_POSTS)
        frequent = (
            self.frequent
            if len(self.frequent)
            else np.sort(keys[np.argsort(-shares, kind="stable")[:FREQUENT_TOKENS]])
        )
        return type(self)(keys, shares.astype(np.float16), frequent)

    def idf(self, stems: Keys) -> Values:
        """Return each stem's IDF, from 0 if every post uses it to 1 if next to none does."""
        shares = self._shares_of(stems) + np.float32(_RAREST_SHARE)
        return np.asarray(np.log(shares) / np.float32(np.log(_RAREST_SHARE))).clip(0)

    def _shares_of(self, keys: Keys) -> Values:
        return np.pad(self.shares, (0, 1)).astype(np.float32)[look_up(self.keys, keys)]


class WordTable(NamedTuple):
    """Holds sorted hashes of English stems, and a vector for each."""

    keys: Keys
    vectors: Values


@cache
def word_table() -> WordTable:
    with np.load(WORD_VECTORS_PATH) as table:
        return WordTable(table["keys"], table["vectors"].astype(np.float32))
