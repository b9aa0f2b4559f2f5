"""Record what one method got right, in a form small enough to gather over any number of batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.model.constraints import Mask
from replytree.model.evaluation.metrics import RATIOS, count_by_thread
from replytree.model.threads import Prediction, Rows, Threads


@dataclass(frozen=True)
class Scores:
    """Holds one method's results by thread and by comment.

    `threads` has the site, size and counts of each scored thread. `comments` has each scored comment's ids,
    `is_right`, `confidence`, and `distance` from its true parent, where 0 stands for the root.
    """

    threads: pd.DataFrame
    comments: pd.DataFrame

    @classmethod
    def concat(cls, parts: Sequence["Scores"]) -> Self:
        return cls(
            pd.concat([part.threads for part in parts], ignore_index=True),
            pd.concat([part.comments for part in parts], ignore_index=True),
        )

    def without_paths(self) -> Self:
        """Drop the path metrics, since in a sample of comments only the shortest paths are labelled."""
        path_counts = [base for _, base in RATIOS.values() if base.startswith("traced")]
        return replace(self, threads=self.threads.assign(**dict.fromkeys(path_counts, 0.0)))


def score_threads(
    threads: Threads, truth: Rows, prediction: Prediction, scored: Mask, ids: pa.Table, **by_thread: Any
) -> Scores:
    """Score the labelled rows that are `scored`. `ids` has each row's `site`, `thread_id` and `post_id`."""
    facts = {"site": threads.site.to_numpy(zero_copy_only=False), "size": threads.sizes - 1}
    counts = pd.DataFrame(facts | count_by_thread(threads, truth, prediction.parent, scored) | by_thread)
    rows = np.flatnonzero(scored & (truth >= 0))
    predicted = prediction.parent[rows]
    comments = {
        **{name: ids[name].take(rows).to_pandas() for name in ("site", "thread_id", "post_id")},
        "parent_id": ids["post_id"].take(truth[rows]).to_pandas(),
        "predicted_parent_id": ids["post_id"].take(pa.array(predicted, mask=predicted < 0)).to_pandas(),
        "fold": counts["fold"].to_numpy()[threads.thread_of_row[rows]],
        "is_right": predicted == truth[rows],
        "confidence": prediction.confidence[rows],
        "distance": np.where(truth[rows] == threads.root_of_row[rows], 0, rows - truth[rows]).astype(
            np.int32
        ),
    }
    return Scores(counts[counts["comments"] > 0].reset_index(drop=True), pd.DataFrame(comments))
