"""Select the features of a network by name, so that a model outlives the addition of new ones."""

from typing import NamedTuple, Self

import numpy as np

from replytree.errors import ModelError
from replytree.model.default.arrays import Features, Values
from replytree.model.text import Keys, hash_words


class FeatureIndex(NamedTuple):
    """Holds hashed feature names, in the order of the rows of the `pair` and `reply` layers."""

    pair: Keys
    reply: Keys

    @classmethod
    def of(cls, pairs: Features, replies: Features | None = None) -> Self:
        return cls(hash_words(pairs), hash_words(replies or ()))

    def rearrange(self, weights: dict[str, Values], former: "FeatureIndex") -> dict[str, Values]:
        """Reorder weights that were learned with another index. A new feature starts at zero."""
        rearranged = dict(weights)
        for layer in weights.keys() & self._fields:
            rows = {key: row for row, key in enumerate(getattr(former, layer))}
            padded = np.pad(weights[layer], ((0, 1), (0, 0)))
            rearranged[layer] = padded[[rows.get(key, -1) for key in getattr(self, layer)]]
        return rearranged


def select_features(features: Features, keys: Keys) -> list[Values]:
    by_key = dict(zip(hash_words(features).tolist(), features.values(), strict=True))
    if not by_key.keys() >= set(keys.tolist()):
        raise ModelError("this model needs features that this version of replytree lacks; upgrade it")
    return [by_key[key] for key in keys.tolist()]
