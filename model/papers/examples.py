"""Sample the labelled pairs that the papers' methods learn from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from replytree.batch import spans
from replytree.model.constraints import Mask
from replytree.model.papers.pairs import FeatureCache, Pairs
from replytree.model.threads import Rows

_RECENT_NEGATIVES = 4
_RANDOM_NEGATIVES = 8
_COMPLETE_COMMENTS = 3000

PairSampler = Callable[[FeatureCache, Rows, np.random.Generator], Pairs]


@dataclass(frozen=True)
class TrainingPairs:
    """Caches samples of pairs, so that each is drawn once for all folds. A hidden label is -1."""

    corpus: FeatureCache
    parents: Rows
    random_state: int
    _whole: "TrainingPairs | None" = None
    _drawn: dict[PairSampler, Pairs] = field(default_factory=dict)

    def of(self, threads: Mask) -> Self:
        """Return a copy that keeps the labels of these threads alone."""
        parents = np.where(threads[self.corpus.threads.thread_of_row], self.parents, -1)
        return replace(self, parents=parents, _whole=self, _drawn={})

    def pairs(self, draw: PairSampler) -> Pairs:
        if draw not in self._drawn:
            if self._whole is None:
                self._drawn[draw] = draw(self.corpus, self.parents, np.random.default_rng(self.random_state))
            else:
                whole = self._whole.pairs(draw)
                self._drawn[draw] = whole.where(self.parents[whole.child] >= 0)
        return self._drawn[draw]

    def is_link(self, pairs: Pairs) -> Mask:
        return np.equal(self.parents[pairs.child], pairs.candidate)


def balanced(corpus: FeatureCache, parents: Rows, random: np.random.Generator) -> Pairs:
    """Pair each comment with its parent and with one other earlier post at random, as Aumayr does."""
    children = _with_a_choice(corpus, parents)
    negatives = random.integers(corpus.threads.root_of_row[children], children - 1)
    negatives += negatives >= parents[children]
    candidates = np.sort(np.column_stack([parents[children], negatives]))
    return Pairs(corpus, np.repeat(children, 2), candidates.ravel())


def for_ranking(corpus: FeatureCache, parents: Rows, random: np.random.Generator) -> Pairs:
    """Pair each comment with its parent, the root, the latest posts and others at random."""
    children = _with_a_choice(corpus, parents)
    roots = corpus.threads.root_of_row[children]
    recent = np.maximum(roots, children - _RECENT_NEGATIVES)
    others = random.integers(roots, children, (_RANDOM_NEGATIVES, len(children)))
    child = np.concatenate([np.repeat(children, children - recent), np.tile(children, _RANDOM_NEGATIVES + 2)])
    candidate = np.concatenate([spans(recent, children), roots, parents[children], *others])
    keys = np.sort(child * len(parents) + candidate)
    return Pairs(corpus, *np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(parents)))


def complete(corpus: FeatureCache, parents: Rows, random: np.random.Generator) -> Pairs:
    """Pair some comments with all their candidates, as in prediction."""
    children = random.permutation(_with_a_choice(corpus, parents))[:_COMPLETE_COMMENTS]
    return corpus.all_pairs(np.sort(children))


def _with_a_choice(corpus: FeatureCache, parents: Rows) -> Rows:
    return np.flatnonzero(corpus.threads.has_choice(parents))
