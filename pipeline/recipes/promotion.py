"""Train a challenger, and compare it with the current model on recent threads that neither has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.model.identity import fingerprints, identities
from replytree.model.persistence import Model
from replytree.model.threads import Threads, labels
from replytree.pipeline.jobs.train import fit_model

# A site with fewer labelled comments to score would be a coin toss with a full vote.
FEWEST_COMMENTS = 10
MOST_THREADS_PER_SITE = 200


@dataclass(frozen=True)
class ChallengerResult:
    challenger: Model
    # A row for each site: `threads`, `comments`, and the accuracy of `current` and `challenger`.
    sites: pd.DataFrame

    def mean_accuracy(self, side: str) -> float:
        return fmean(self.sites[side])

    @property
    def is_promotable(self) -> bool:
        return self.mean_accuracy("challenger") >= self.mean_accuracy("current")


def try_challenger(
    current: Model, start: Model, batch: Batch, share: float, weak_labels: bool
) -> ChallengerResult | None:
    """Train a challenger from `start` and score both models, or return None if threads are too few."""
    is_held_out = recent_unseen(batch, [current, start], share)
    # A copy of a scored thread, as under a second address, would give the answers away.
    identity = identities(Threads.flat(batch))
    training, judged = batch.take(~np.isin(identity, identity[is_held_out])), batch.take(is_held_out)
    if not training or not judged:
        return None
    challenger = fit_model(start, training, weak_labels)
    return ChallengerResult(challenger, _accuracy_by_site(judged, current=current, challenger=challenger))


def recent_unseen(batch: Batch, models: Sequence[Model], share: float) -> NDArray[np.bool_]:
    """Choose up to this share of each site's labelled threads: the latest that no model has seen."""
    flat = Threads.flat(batch)
    threads = pd.DataFrame(
        {
            "site": flat.site.to_pylist(),
            "began": np.fmin.reduceat(flat.time, flat.starts[:-1]),
            # Settles ties, so that the order in which threads were stored makes no difference.
            "fingerprint": fingerprints(flat),
            "comments": np.bincount(flat.thread_of_row, labels(batch) >= 0, len(flat)),
            "is_seen": np.any([model.has_seen(flat) for model in models], axis=0),
        }
    )
    labelled = threads[threads["comments"] > 0].sort_values(["began", "fingerprint"], ascending=False)
    quota = (
        (share * labelled.groupby("site")["site"].transform("size")).round().clip(1, MOST_THREADS_PER_SITE)
    )
    is_unseen = ~labelled["is_seen"]
    recent = labelled[is_unseen & (is_unseen.groupby(labelled["site"]).cumsum() <= quota)]
    has_enough = recent.groupby("site")["comments"].transform("sum") >= FEWEST_COMMENTS
    if not has_enough.any():
        # Small sites together are still evidence, where there is no larger one for them to outvote.
        has_enough[:] = recent["comments"].sum() >= FEWEST_COMMENTS
    return np.isin(threads.index, recent.index[has_enough])


def _accuracy_by_site(batch: Batch, **models: Model) -> pd.DataFrame:
    flat, truth = Threads.flat(batch), labels(batch)
    rows = pd.DataFrame({name: model.method.predict(flat).parent == truth for name, model in models.items()})
    rows = rows.assign(site=batch.posts["site"].to_pylist(), thread=flat.thread_of_row)[truth >= 0]
    accuracies = {name: (name, "mean") for name in models}
    return rows.groupby("site").agg(threads=("thread", "nunique"), comments=("thread", "size"), **accuracies)
