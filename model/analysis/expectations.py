"""Estimate the statistics of threads and authors, with 90% intervals, from drawn trees."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from replytree.model.analysis import reply_graphs
from replytree.model.analysis.tree_sampling import ParentDistribution
from replytree.model.analysis.tree_statistics import TreeMeasures
from replytree.model.constraints import Mask
from replytree.trees import depths

# A further draw falls between the 5th and the 95th of 99 nine times in ten.
DRAWS, _TAIL = 99, 5
# A curve averages over posts as well as draws, so a large corpus needs few draws.
_POSTS_FOR_CURVES = 200_000


class Expectations(NamedTuple):
    threads: pd.DataFrame
    authors: pd.DataFrame


def expectations(posts: pd.DataFrame, parents: ParentDistribution, random_state: int = 0) -> Expectations:
    """Return `expected_NAME`, with `_low` and `_high`, for each measure that depends on the links.

    They are null for a thread that has a link of unknown probability, and for that thread's authors.
    """
    measures = TreeMeasures(posts)
    of_threads: dict[str, _Summary] = defaultdict(_Summary)
    of_authors: dict[str, _Summary] = defaultdict(_Summary)
    for drawn in parents.draw(DRAWS if len(parents.rows) else 1, random_state):
        depth = depths(drawn)
        for name, values in measures.of_threads(drawn, depth).items():
            of_threads[name].add(values)
        graph = reply_graphs.vertex_statistics(reply_graphs.reply_graph(measures.author, drawn))
        for name, values in (
            measures.of_authors(drawn, depth) | {str(n): graph[n].to_numpy() for n in graph}
        ).items():
            of_authors[name].add(values)
    in_incomplete = measures.author[~parents.is_complete[measures.thread]]
    is_author_complete = ~np.isin(np.arange(measures.author_count), in_incomplete)
    return Expectations(_table(of_threads, parents.is_complete), _table(of_authors, is_author_complete))


def draws_for_curves(parents: ParentDistribution) -> int:
    return int(np.clip(_POSTS_FOR_CURVES // len(parents.parents), 1, DRAWS)) if len(parents.rows) else 1


class _Summary:
    """Keeps the sum and the tails of the draws of one measure, which is a tenth of keeping them all."""

    def __init__(self) -> None:
        self.count = 0
        self.total: NDArray[Any] = np.zeros(1)
        self.lowest: list[NDArray[Any]] = []
        self.highest: list[NDArray[Any]] = []

    def add(self, values: NDArray[Any]) -> None:
        self.count, self.total = self.count + 1, self.total + values
        for tail, inner, outer in [
            (self.lowest, np.maximum, np.minimum),
            (self.highest, np.minimum, np.maximum),
        ]:
            passed = values
            for place, held in enumerate(tail):
                tail[place], passed = outer(held, passed), inner(held, passed)
            if len(tail) < _TAIL:
                tail.append(passed)


def _table(summaries: Mapping[str, _Summary], is_known: Mask) -> pd.DataFrame:
    columns = {}
    for name, summary in summaries.items():
        mean = summary.total / summary.count
        # A value that few draws reach moves the mean, but not the tails.
        bounds = {
            "_low": np.minimum(summary.lowest[-1], mean),
            "_high": np.maximum(summary.highest[-1], mean),
        }
        for suffix, values in ({"": mean} | bounds).items():
            columns[f"expected_{name}{suffix}"] = np.where(is_known, values, np.nan)
    return pd.DataFrame(columns)
