"""Which features a network takes. They go by name, so a model outlives the addition of new ones."""

from typing import NamedTuple, Self

import numpy as np

from replytree.errors import ModelError
from replytree.model.default.arrays import Features, Values
from replytree.model.text import Keys, hash_words


class Layout(NamedTuple):
    """Hashed feature names, in the order of the rows of the input layers that bear these names."""

    pair: Keys
    reply: Keys

    @classmethod
    def of(cls, pairs: Features, replies: Features | None = None) -> Self:
        return cls(hash_words(pairs), hash_words(replies or ()))

    def rearrange(self, weights: dict[str, Values], former: "Layout") -> dict[str, Values]:
        """Weights that were learned with another layout. A new feature starts with none."""
        rearranged = dict(weights)
        for layer in weights.keys() & self._fields:
            rows = {key: row for row, key in enumerate(getattr(former, layer))}
            padded = np.pad(weights[layer], ((0, 1), (0, 0)))
            rearranged[layer] = padded[[rows.get(key, -1) for key in getattr(self, layer)]]
        return rearranged


def chosen(features: Features, keys: Keys) -> list[Values]:
    by_key = dict(zip(hash_words(features).tolist(), features.values(), strict=True))
    if not by_key.keys() >= set(keys.tolist()):
        raise ModelError("this model needs features that this version of replytree lacks; upgrade it")
    return [by_key[key] for key in keys.tolist()]
