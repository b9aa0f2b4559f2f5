"""Fit an entropy tree with scikit-learn, prune it as C4.5 does, and keep it as plain arrays."""

from collections.abc import Sequence

import numpy as np

from replytree.errors import ModelError
from replytree.model.constraints import Mask
from replytree.model.papers.method import Arrays
from replytree.model.papers.pairs import FeatureColumn
from replytree.model.threads import Floats, Rows

# C4.5's defaults. Splitting on a number, it keeps a twentieth of the cases on each side, within these limits.
_PRUNING_CONFIDENCE = 0.25
_SMALLEST_LEAF = (2, 25)
# A split of this many cases is believed by half.
_SHRINKAGE = 200


def fit_tree(columns: Sequence[FeatureColumn], is_link: Mask, seed: int) -> Arrays:
    """Fit a tree whose leaves score over 0 where the pruned tree says "link".

    The pruned branches only order the scores.
    """
    from sklearn.tree import DecisionTreeClassifier

    smallest = int(np.clip(len(is_link) // 20, *_SMALLEST_LEAF))
    classifier = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=smallest, random_state=seed)
    tree = classifier.fit(np.column_stack(columns), is_link).tree_
    below, above, sizes = tree.children_left, tree.children_right, tree.n_node_samples
    share = tree.value[:, 0, 1]
    is_cut = _pruned_nodes(below, above, sizes, share)
    says_link, probability = share > 0.5, share.copy()
    for node in np.flatnonzero(below >= 0):
        sides = [below[node], above[node]]
        probability[sides] = probability[node] + (share[sides] - share[node]) / (1 + _SHRINKAGE / sizes[node])
        if is_cut[node]:
            is_cut[sides], says_link[sides] = True, says_link[node]
    arrays = {"below": below, "above": above, "feature": tree.feature, "threshold": tree.threshold}
    return {name: array.copy() for name, array in arrays.items()} | {"score": says_link - 1 + probability}


def tree_scores(tree: Arrays, columns: Sequence[FeatureColumn]) -> FeatureColumn:
    scores = np.empty(len(columns[0]), np.float32)
    waiting = [(0, np.arange(len(scores)))]
    while waiting:
        node, pairs = waiting.pop()
        below, above = tree["below"][node], tree["above"][node]
        if below < 0 or not len(pairs):
            scores[pairs] = tree["score"][node]
        elif node < below < above:
            is_below = columns[tree["feature"][node]][pairs] <= tree["threshold"][node]
            waiting += [(below, pairs[is_below]), (above, pairs[~is_below])]
        else:
            raise ModelError("the model is damaged: its decision tree has a loop")
    return scores


def _pruned_nodes(below: Rows, above: Rows, sizes: Rows, share: Floats) -> Mask:
    """Return the nodes whose pessimistic error as leaves is no higher than that of their subtrees."""
    from scipy.special import betaincinv

    errors = np.round(np.minimum(share, 1 - share) * sizes)
    # The upper confidence limit of the error rate, times the number of cases.
    pessimistic = sizes * betaincinv(errors + 1, sizes - errors, 1 - _PRUNING_CONFIDENCE)
    is_cut = np.zeros(len(sizes), bool)
    for node in np.flatnonzero(below >= 0)[::-1]:
        if_split = pessimistic[below[node]] + pessimistic[above[node]]
        is_cut[node], pessimistic[node] = pessimistic[node] <= if_split, min(pessimistic[node], if_split)
    return is_cut
