"""Leave-one-out means of the predicted links, for each thread and each speaker."""

import numpy as np

from replytree.model.default.arrays import Features, Values, log_scale, sums_of_others
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.tree import TreeFeatures
from replytree.model.text import Mask
from replytree.model.threads import Rows

# The means of these tell a chat from a mailing list, a forum or a blog.
_STYLE_FEATURES = (
    "since previous post",
    "addresses by handle",
    "nested length",
    "opens in lower case",
    "share of posts",
)


def thread_features(context: FeatureContext, tree_features: TreeFeatures) -> Features:
    threads, tree, post_features = context.threads, tree_features.tree, context.post_features
    thread, distances = threads.thread_of_row, tree_features.child - tree_features.candidates
    to_previous = (tree_features.probs * (distances == 1)).sum(axis=1)
    shares = {
        "top level": tree.top_level,
        "to previous": to_previous,
        "sure": tree.best_prob,
        "deep": tree.depth[:, -2:].sum(axis=1),
        "speakers": context.speakers.turn == 0,
    }
    features: Features = {
        f"thread {name}": sums_of_others(thread, share) / threads.sizes[thread]
        for name, share in shares.items()
    }
    has_choice = threads.position > 1
    is_bare = has_choice & (post_features["quoted length"] == 0)
    means = {
        "bare at top level": (tree.top_level, is_bare),
        "bare to previous": (to_previous, is_bare),
        "reach": ((tree_features.probs * log_scale(distances)).sum(axis=1), has_choice),
        "quoting": (~is_bare, has_choice),
        "greeting": (post_features["greets anyone"], has_choice),
        "length": (post_features["length"], has_choice),
    }
    for who, groups in (("thread", thread), ("speaker", context.speakers.of_row)):
        features |= {f"{who} {name}": _mean_of_others(groups, *mean) for name, mean in means.items()}
    is_comment = threads.position > 0
    features |= {
        f"thread {name}": _mean_of_others(thread, post_features[name], is_comment & ~post_features["notice"])
        for name in _STYLE_FEATURES
    }
    for side, shift, is_there in (("before", 1, is_comment), ("after", -1, np.roll(is_comment, -1))):
        features[f"post {side} at top level"] = np.roll(tree.top_level, shift) * is_there
        features[f"post {side} to previous"] = np.roll(to_previous, shift) * is_there
    return features


def _mean_of_others(groups: Rows, values: Values, is_counted: Mask) -> Values:
    return sums_of_others(groups, values * is_counted) / (sums_of_others(groups, is_counted) + 0.5)
