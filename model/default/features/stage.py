"""Build a stage's feature tensors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, Values, from_fixed, stack, to_fixed
from replytree.model.default.candidates import Candidates
from replytree.model.default.feature_index import FeatureIndex, select_features
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.pair import pair_features, reply_features
from replytree.model.default.features.session import session_features
from replytree.model.default.features.thread import thread_features
from replytree.model.default.features.tree import TreeFeatures
from replytree.model.default.network import Ranker, RankerInputs

_BATCH_ROWS = 128
# These only repeat what the last stage made of the comment.
_PRIOR_FEATURES = ("chance", "log chance", "top level", "best chance")


@dataclass(frozen=True)
class StageFeatures:
    """Holds a stage's features. `pairs` are in `Fixed` form, since they take most of the memory."""

    pairs: Features
    replies: Features
    token_counts: csr_array
    prior: Values

    @classmethod
    def of(cls, context: FeatureContext, ranking: Candidates) -> Self:
        pairs = _in_fixed(pair_features(context, ranking.parents))
        tree_features = TreeFeatures(context, ranking)
        read_back: Features = {}
        for group in tree_features.pair_features():
            read_back |= {
                name: group[name] for name in group.keys() & {"answers me", "I answered it already"}
            }
            pairs |= _in_fixed(group)
        awaits_me = read_back["answers me"] * (1 - read_back["I answered it already"]).clip(0)
        pairs |= _in_fixed(session_features(context, ranking, awaits_me))
        replies = (
            reply_features(context) | tree_features.reply_features() | thread_features(context, tree_features)
        )
        return cls(pairs, replies, context.token_counts, ranking.prior())

    def feature_index(self, residual: bool) -> FeatureIndex:
        """Index the features for a ranker. Only a residual one sees the last stage's probabilities."""
        pairs, replies = (
            {name: values for name, values in features.items() if residual or name not in _PRIOR_FEATURES}
            for features in (self.pairs, self.replies)
        )
        return FeatureIndex.of(pairs, replies)

    def masked(self, names: frozenset[str]) -> Self:
        """Return a copy with the named features set to zero."""

        if unknown := names - self.pairs.keys() - self.replies.keys():
            raise KeyError(f"no such features: {sorted(unknown)}")

        def blanked(features: Features) -> Features:
            return features | {name: 0 * features[name] for name in features.keys() & names}

        return replace(self, pairs=blanked(self.pairs), replies=blanked(self.replies))

    def batches(self, ranker: Ranker) -> Iterator[RankerInputs]:
        """Yield a few rows at a time, which stay in the processor's cache."""
        count, width = len(self.prior), self.prior.shape[1] - 1
        pairs, replies = (
            select_features(self.pairs, ranker.feature_index.pair),
            stack(select_features(self.replies, ranker.feature_index.reply), (count,)),
        )
        for start in range(0, count, _BATCH_ROWS):
            rows, size = slice(start, start + _BATCH_ROWS), min(_BATCH_ROWS, count - start)
            yield RankerInputs(
                from_fixed(stack([values[rows] for values in pairs], (size, width), np.int16)),
                np.ascontiguousarray(replies[rows]),
                from_fixed(self.token_counts[rows, : ranker.token_inputs].toarray()),
                self.prior[rows],
            )


def _in_fixed(features: Features) -> Features:
    """Convert the features to `Fixed`, emptying `features` so that each is freed in turn."""
    return {name: to_fixed(np.asarray(features.pop(name), np.float32)) for name in list(features)}
