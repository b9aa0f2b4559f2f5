"""The tree that a ranking implies, as sparse matrices of probabilities."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from replytree.model.default.arrays import as_matrix, gather, pruned
from replytree.model.default.candidates import Candidates
from replytree.model.threads import Rows, Threads

DEPTHS = 7
# Less likely links are left out of the matrices, to keep them sparse.
MIN_PROB = 0.03


class ExpectedTree:
    """Holds matrices of posts by posts. Only `links` has the root, which would fill the others' products.

    Attributes:
        top_level: each post's chance of answering the root.
        depth: its chance of lying at each depth from 1, the last column standing for anything deeper.
        branches: the top-level comments that it may be, or lie below.
    """

    def __init__(self, threads: Threads, ranking: Candidates) -> None:
        candidates, probs = ranking.parents, ranking.probs
        is_root = candidates == threads.root_of_row[:, None]
        self.top_level = (probs * is_root).sum(axis=1)
        self.best_parent, self.best_prob = candidates[:, 0], probs[:, 0]

        links = as_matrix(probs, candidates, probs > MIN_PROB / 30)
        self.links = diags_array(1 / links.sum(axis=1).clip(MIN_PROB)) @ links
        self.parents = as_matrix(probs, candidates, ~is_root & (probs > MIN_PROB))
        self.children = self.parents.T.tocsr()
        self.ancestors = self.parents
        for _ in range(DEPTHS // 2):
            higher = self.parents + self.parents @ self.ancestors
            self.ancestors = pruned(self.parents + self.parents @ higher, MIN_PROB)
        self.reply_count, self.descendant_count = self.parents.sum(axis=0), self.ancestors.sum(axis=0)

        levels = [(threads.position == 0).astype(np.float32)]
        for _ in range(DEPTHS - 1):
            levels.append(self.links @ levels[-1])
        self.depth = np.stack([*levels[1:], 1 - sum(levels)], axis=1)

        tops = diags_array(self.top_level)
        self.branches = pruned(self.ancestors @ tops + tops, MIN_PROB)
        self.best_branch = _strongest(self.branches)
        self.best_branch_prob = gather(self.branches, np.arange(len(probs)), self.best_branch)


def _strongest(links: csr_array) -> Rows:
    """Return each row's largest column, or the row itself where it is empty."""
    entries = links.tocoo()
    order = np.argsort(entries.data, kind="stable")
    strongest = np.arange(links.shape[0])
    strongest[entries.row[order]] = entries.col[order]
    return strongest
