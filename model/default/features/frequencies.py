"""Document frequencies of words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Values, look_up, run_starts
from replytree.model.default.features.word_vectors import glossed, is_dictionary_word
from replytree.model.text import Keys, TextRegion, Tokens

FREQUENT_TOKENS = 400
# What was known of a word's frequency counts for as much as this many new posts.
_PRIOR_POSTS = 2000
_FEWEST_POSTS = 4
_RAREST_SHARE = 1e-4
# A dictionary word that is this common says nothing of an author whose name has it.
_PUBLIC_SHARE = 0.002
# Nor does any word that is used so much more often than its namesakes write, such as "llm" for llm_fan.
_USES_PER_OWN_POST, _FEWEST_PUBLIC_USES = 10, 20


@dataclass(frozen=True)
class DocumentFrequencies:
    """Holds hashed stems, the share of posts that use each, and the most frequent of them."""

    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint32))
    shares: NDArray[np.float16] = field(default_factory=lambda: np.zeros(0, np.float16))
    frequent: Keys = field(default_factory=lambda: np.zeros(0, np.uint32))

    def updated(self, texts: Iterable[Tokens], names: Keys) -> Self:
        """Return a copy with these texts counted in, less the stems that give away one of these `names`.

        `names` has a stem once for each post by its bearer. The frequent tokens are chosen once,
        since networks know them by their place.
        """
        used, post_count = [], 0
        for tokens in texts:
            own = tokens.where(tokens.part == TextRegion.OWN)
            uses = np.sort(own.row << 32 | own.stem_keys)
            used.append(uses[run_starts(uses)].astype(np.uint32))
            post_count += tokens.text_count
        new_keys, counts = np.unique(np.concatenate(used), return_counts=True)
        keys = np.union1d(self.keys, new_keys[counts >= _FEWEST_POSTS])
        posts_using = _counts_of(keys, new_keys, counts)
        own_posts = _counts_of(keys, *np.unique(names, return_counts=True))
        shares = (posts_using + _PRIOR_POSTS * self._shares_of(keys)) / (post_count + _PRIOR_POSTS)
        is_public = is_dictionary_word(keys) & ((shares > _PUBLIC_SHARE) | np.isin(keys, self.keys))
        is_public |= posts_using >= np.maximum(_USES_PER_OWN_POST * own_posts, _FEWEST_PUBLIC_USES)
        is_kept = (own_posts == 0) | is_public
        keys, shares = keys[is_kept], shares[is_kept]
        frequent = self.frequent if len(self.frequent) else _most_frequent(glossed(keys), shares)
        return type(self)(keys, shares.astype(np.float16), frequent)

    def idf(self, stems: Keys, least_shares: Values | int = 0) -> Values:
        """Return each stem's IDF, from 0 if every post uses it to 1 if next to none does."""
        shares = np.maximum(self._shares_of(stems), least_shares) + np.float32(_RAREST_SHARE)
        return np.asarray(np.log(shares) / np.float32(np.log(_RAREST_SHARE))).clip(0)

    def _shares_of(self, keys: Keys) -> Values:
        return np.pad(self.shares, (0, 1)).astype(np.float32)[look_up(self.keys, keys)]


def _counts_of(wanted: Keys, keys: Keys, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.pad(counts, (0, 1))[look_up(keys, wanted)]


def _most_frequent(stems: Keys, shares: Values) -> Keys:
    distinct, stem = np.unique(stems, return_inverse=True)
    return np.sort(distinct[np.argsort(-np.bincount(stem, shares), kind="stable")[:FREQUENT_TOKENS]])
