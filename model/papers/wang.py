"""Approximate Wang, Joshi, Cohen and Rosé (2008): cosine similarity within a window."""

from typing import ClassVar

import numpy as np

from replytree.errors import UsageError
from replytree.model.papers.examples import TrainingPairs, complete
from replytree.model.papers.features import cosine, distance
from replytree.model.papers.method import PairMethod
from replytree.model.papers.pairs import Feature, FeatureColumn, Pairs
from replytree.model.papers.threadrecon import thread_length

# Each window's sizes: a number of posts, a share of the earlier posts, and a power of the nearness.
WINDOWS = {"fixed": (1, 2, 3, 5, 10, 20, 50), "dynamic": (0.05, 0.1, 0.25, 0.5, 1), "time": (1, 2, 4, 8, 16)}
_THRESHOLDS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)


class Wang(PairMethod):
    """Takes the most similar post in the window as the parent, or the root if none passes a threshold.

    Training only picks the size and the threshold, and with `window="best"` the window too.
    """

    name = "wang"
    features: ClassVar[dict[str, tuple[Feature, ...]]] = {}

    def __init__(self, window: str = "best", random_state: int = 0, n_jobs: int | None = None) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.window = window

    def _learn(self, examples: TrainingPairs) -> None:
        if self.window not in ("best", *WINDOWS):
            raise UsageError(f"wang has no window {self.window!r}; choose from best, {', '.join(WINDOWS)}")
        pairs = examples.pairs(complete)
        is_link, hits = examples.is_link(pairs), {}
        for number, (window, sizes) in enumerate(WINDOWS.items()):
            for size in sizes if self.window in ("best", window) else ():
                windowed = _windowed(pairs, window, size)
                for threshold in _THRESHOLDS:
                    winner, _ = pairs.best(_with_threshold(pairs, windowed, threshold))
                    hits[number, size, threshold] = is_link[winner].sum()
        self.learned_["setting"] = np.array(max(hits, key=hits.__getitem__), np.float64)

    def scores(self, pairs: Pairs) -> FeatureColumn:
        number, size, threshold = self.learned_["setting"]
        return _with_threshold(pairs, _windowed(pairs, list(WINDOWS)[int(number)], size), threshold)


def _windowed(pairs: Pairs, window: str, size: float) -> FeatureColumn:
    apart = pairs.column(distance)
    if window == "time":
        return pairs.column(cosine) * (1 - apart / pairs.column(thread_length)) ** np.float32(size)
    reach = size if window == "fixed" else np.ceil(size * pairs.threads.position[pairs.child])
    return np.where(apart <= reach, pairs.column(cosine), -1)


def _with_threshold(pairs: Pairs, scores: FeatureColumn, threshold: float) -> FeatureColumn:
    """Raise the score of the earliest candidate (the root, or the top of a capped branch) to this."""
    raised = scores.copy()
    raised[pairs.starts] = scores[pairs.starts].clip(min=threshold)
    return raised
