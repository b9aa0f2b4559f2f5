"""Build a stage's feature tensors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, Values, stack, to_fixed
from replytree.model.default.candidates import Candidates
from replytree.model.default.feature_index import FeatureIndex, select_features
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.conversation import Conversations
from replytree.model.default.features.expected_tree import DEPTHS
from replytree.model.default.features.pair import pair_features, reply_features
from replytree.model.default.features.retired import RETIRED, retired_features
from replytree.model.default.features.session import session_features
from replytree.model.default.features.thread import thread_features
from replytree.model.default.features.tree import TreeFeatures
from replytree.model.default.network import Packed, Ranker, RankerInputs
from replytree.model.default.shortlist import shortlist
from replytree.model.threads import Rows

_BATCH_ROWS = 128
# These only repeat what the last stage made of the comment.
_PRIOR_FEATURES = ("chance", "log chance", "top level", "best chance")
# How deep a tree may go differs by site, so only a model of one site takes these.
_DEPTH_FEATURES = (*(f"its depth {level + 1}" for level in range(DEPTHS)), "thread deep")


class PairFeatures(NamedTuple):
    """Holds some candidates, and in `Fixed` form their features that do not depend on the tree."""

    parents: Rows
    values: Features

    @classmethod
    def of(cls, context: FeatureContext, parents: Rows, is_first: bool) -> Self:
        of_posts = _in_fixed(context.post_features | context.site_priors)
        gathered = {
            f"its {name}": values.take(parents)
            for name, values in of_posts.items()
            if context.is_format_2 or f"its {name}" not in RETIRED
        }
        # The finer overlaps of words are slow, and tell the first stage little.
        is_brief = is_first and not context.is_format_2
        return cls(parents, _in_fixed(pair_features(context, parents, is_brief)) | gathered)

    def narrowed(self, parents: Rows) -> Self:
        """Return the features of some of each row's candidates."""
        columns = (parents[:, :, None] == self.parents[:, None]).argmax(axis=2)
        cells = columns + np.arange(len(parents))[:, None] * self.parents.shape[1]
        return type(self)(parents, {name: values.take(cells) for name, values in self.values.items()})


def stage_candidates(
    context: FeatureContext, ranking: Candidates, width: int, is_first: bool, earlier: PairFeatures | None
) -> tuple[Candidates, PairFeatures]:
    """Choose a stage's candidates. Given the `earlier` stage's features, reuse its best ones."""
    if earlier:
        ranking = ranking.best(width)
        return ranking, earlier.narrowed(ranking.parents)
    ranking = shortlist(context, ranking, width)
    return ranking, PairFeatures.of(context, ranking.parents, is_first)


@dataclass(frozen=True)
class StageFeatures:
    """Holds a stage's features. `pairs` are in `Fixed` form, since they take most of the memory."""

    pairs: Features
    replies: Features
    token_counts: csr_array
    prior: Values

    @classmethod
    def of(cls, context: FeatureContext, ranking: Candidates, of_pairs: PairFeatures) -> Self:
        pairs = dict(of_pairs.values)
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
        if context.is_format_2:
            pairs |= _in_fixed(retired_features(tree_features))
        else:
            conversations = Conversations(context, ranking)
            pairs |= _in_fixed(conversations.pair_features())
            replies |= conversations.reply_features()
        return cls(pairs, replies, context.token_counts, ranking.prior())

    def feature_index(self, residual: bool, has_depth: bool) -> FeatureIndex:
        """Index the features for a ranker. Only a residual one sees the last stage's probabilities."""
        left_out = RETIRED.union(() if residual else _PRIOR_FEATURES, () if has_depth else _DEPTH_FEATURES)
        pairs, replies = (
            {name: values for name, values in features.items() if name not in left_out}
            for features in (self.pairs, self.replies)
        )
        return FeatureIndex.of(pairs, replies)

    def batches(self, ranker: Ranker) -> Iterator[RankerInputs]:
        """Yield a few rows at a time, which stay in the processor's cache."""
        return (packed.take(slice(None)) for packed in self.packed_batches(ranker))

    def packed_batches(self, ranker: Ranker) -> Iterator[Packed]:
        count, width = len(self.prior), self.prior.shape[1] - 1
        pairs, replies = (
            select_features(self.pairs, ranker.feature_index.pair),
            stack(select_features(self.replies, ranker.feature_index.reply), (count,)),
        )
        for start in range(0, count, _BATCH_ROWS):
            rows, size = slice(start, start + _BATCH_ROWS), min(_BATCH_ROWS, count - start)
            yield Packed(
                stack([values[rows] for values in pairs], (size, width), np.int16),
                np.ascontiguousarray(replies[rows]),
                self.token_counts[rows].toarray() if ranker.token_inputs else np.zeros((size, 0), np.int16),
                self.prior[rows],
            )


def _in_fixed(features: Features) -> Features:
    """Convert the features to `Fixed`, emptying `features` so that each is freed in turn."""
    return {name: to_fixed(features.pop(name)) for name in list(features)}
