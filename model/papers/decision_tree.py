"""An entropy tree from scikit-learn, pruned as C4.5 prunes, and kept as plain arrays."""

from collections.abc import Sequence

import numpy as np

from replytree.errors import ModelError
from replytree.model.constraints import Mask
from replytree.model.papers.method import Arrays
from replytree.model.papers.pairs import Column
from replytree.model.threads import Floats, Rows

# C4.5's defaults. Splitting on a number, it keeps a twentieth of the cases on each side, within these limits.
_PRUNING_CONFIDENCE = 0.25
_SMALLEST_LEAF = (2, 25)
# A split of this many cases is believed by half.
_SHRINKAGE = 200


def grow_tree(columns: Sequence[Column], is_link: Mask, seed: int) -> Arrays:
    """A leaf scores over 0 where the pruned tree says "link". The pruned branches only order the scores."""
    from sklearn.tree import DecisionTreeClassifier

    smallest = int(np.clip(len(is_link) // 20, *_SMALLEST_LEAF))
    grower = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=smallest, random_state=seed)
    tree = grower.fit(np.column_stack(columns), is_link).tree_
    below, above, sizes = tree.children_left, tree.children_right, tree.n_node_samples
    share = tree.value[:, 0, 1]
    is_cut = _pruned_nodes(below, above, sizes, share)
    says_link, chance = share > 0.5, share.copy()
    for node in np.flatnonzero(below >= 0):
        sides = [below[node], above[node]]
        chance[sides] = chance[node] + (share[sides] - share[node]) / (1 + _SHRINKAGE / sizes[node])
        if is_cut[node]:
            is_cut[sides], says_link[sides] = True, says_link[node]
    arrays = {"below": below, "above": above, "feature": tree.feature, "threshold": tree.threshold}
    return {name: array.copy() for name, array in arrays.items()} | {"score": says_link - 1 + chance}


def tree_scores(tree: Arrays, columns: Sequence[Column]) -> Column:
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
    """The nodes that, as leaves, would have no more errors to fear than their subtrees have."""
    from scipy.special import betaincinv

    errors = np.round(np.minimum(share, 1 - share) * sizes)
    # The upper confidence limit of the error rate, times the number of cases.
    feared = sizes * betaincinv(errors + 1, sizes - errors, 1 - _PRUNING_CONFIDENCE)
    is_cut = np.zeros(len(sizes), bool)
    for node in np.flatnonzero(below >= 0)[::-1]:
        if_split = feared[below[node]] + feared[above[node]]
        is_cut[node], feared[node] = feared[node] <= if_split, min(feared[node], if_split)
    return is_cut
