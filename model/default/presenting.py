"""What one pass is shown of some threads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, Values, from_fixed, stack, to_fixed
from replytree.model.default.beliefs import Beliefs
from replytree.model.default.customs import customs
from replytree.model.default.evidence import pair_evidence, reply_evidence
from replytree.model.default.layout import Layout, chosen
from replytree.model.default.network import Inputs, Ranker
from replytree.model.default.reading import Reading
from replytree.model.default.structure import Structure
from replytree.model.default.visits import visits

_TILE_ROWS = 128
# These only repeat what the last stage made of the comment.
_VERDICT_FEATURES = ("chance", "log chance", "top level", "best chance")


@dataclass(frozen=True)
class Case:
    """`pairs` are in `Fixed` form, since they are most of a long thread's memory."""

    pairs: Features
    replies: Features
    cues: csr_array
    prior: Values

    @classmethod
    def of(cls, reading: Reading, beliefs: Beliefs) -> Self:
        pairs = _in_fixed(pair_evidence(reading, beliefs.candidates))
        structure = Structure(reading, beliefs)
        read_back: Features = {}
        for group in structure.pair_features():
            read_back |= {
                name: group[name] for name in group.keys() & {"answers me", "I answered it already"}
            }
            pairs |= _in_fixed(group)
        awaits_me = read_back["answers me"] * (1 - read_back["I answered it already"]).clip(0)
        pairs |= _in_fixed(visits(reading, beliefs, awaits_me))
        replies = reply_evidence(reading) | structure.reply_features() | customs(reading, structure)
        return cls(pairs, replies, reading.cues, beliefs.prior())

    def layout(self, corrects: bool) -> Layout:
        """For a ranker that corrects the last stage's verdict, or one that judges afresh."""
        pairs, replies = (
            {name: values for name, values in features.items() if corrects or name not in _VERDICT_FEATURES}
            for features in (self.pairs, self.replies)
        )
        return Layout.of(pairs, replies)

    def hiding(self, words: tuple[str, ...]) -> Self:
        """With every feature blank whose name has one of these words."""

        def blanked(features: Features) -> Features:
            return features | {name: 0 * features[name] for name in features if any(w in name for w in words)}

        return replace(self, pairs=blanked(self.pairs), replies=blanked(self.replies))

    def tiles(self, ranker: Ranker) -> Iterator[Inputs]:
        """A few rows at a time, which stay in the processor's cache."""
        count, width = len(self.prior), self.prior.shape[1] - 1
        pairs, replies = (
            chosen(self.pairs, ranker.layout.pair),
            stack(chosen(self.replies, ranker.layout.reply), (count,)),
        )
        for start in range(0, count, _TILE_ROWS):
            rows, size = slice(start, start + _TILE_ROWS), min(_TILE_ROWS, count - start)
            yield Inputs(
                from_fixed(stack([values[rows] for values in pairs], (size, width), np.int16)),
                np.ascontiguousarray(replies[rows]),
                from_fixed(self.cues[rows, : ranker.cue_count].toarray()),
                self.prior[rows],
            )


def _in_fixed(features: Features) -> Features:
    """Empties `features`, so that each is freed as it is converted."""
    return {name: to_fixed(np.asarray(features.pop(name), np.float32)) for name in list(features)}
