"""Train a challenger, and compare it with the current model on recent threads that neither has seen."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.model.constraints import Mask
from replytree.model.identity import fingerprints, identities
from replytree.model.method import checked_prediction
from replytree.model.missing_labels import omits_root_links
from replytree.model.persistence import Model
from replytree.model.threads import Rows, Threads, labels
from replytree.pipeline.jobs.train import fit_model

# A site with fewer labelled comments to score would be a coin toss with a full vote.
FEWEST_COMMENTS = 10
MOST_THREADS_PER_SITE = 200
_ROOTLESS_MARGIN = 0.1


@dataclass(frozen=True)
class ChallengerResult:
    challenger: Model
    # A row for each site: `threads`, `comments`, and the accuracy of `current` and `challenger`. If some site
    # omits links to the root, also how many each model predicts there, as `current_root_links` and so on.
    sites: pd.DataFrame

    def mean_accuracy(self, side: str) -> float:
        return fmean(self.sites[side])

    def sites_without_root(self, side: str) -> list[str]:
        """Return the sites that omit links to the root and on which this model has learned to avoid it.

        Their labels cannot show that, so it is compared with the bundled model: it must choose the root at
        least half as often, unless the gap is within two standard errors.
        """
        if "bundled_root_links" not in self.sites:
            return []
        own, usual = self.sites[f"{side}_root_links"], self.sites["bundled_root_links"]
        return list(self.sites.index[(2 * own < usual) & (usual - own > 2 * np.sqrt(usual))])

    @property
    def is_promotable(self) -> bool:
        if self.sites_without_root("challenger"):
            return False
        # A model that avoids the root is replaced by any that is nearly as good at the other links.
        margin = _ROOTLESS_MARGIN if self.sites_without_root("current") else 0
        return self.mean_accuracy("challenger") >= self.mean_accuracy("current") - margin


def try_challenger(
    current: Model, start: Model, batch: Batch, share: float, weak_labels: bool
) -> ChallengerResult | None:
    """Train a challenger from `start` and score both models, or return None if threads are too few."""
    is_held_out = recent_unseen(batch, [current, start], share)
    # A copy of a scored thread, as under a second address, would give the answers away.
    flat = Threads.flat(batch)
    identity, omits_root = identities(flat), omits_root_links(flat, labels(batch))
    training, judged = batch.take(~np.isin(identity, identity[is_held_out])), batch.take(is_held_out)
    if not training or not judged:
        return None
    challenger = fit_model(start, training, weak_labels)
    sites = _score_sites(judged, omits_root[is_held_out], current=current, challenger=challenger)
    return ChallengerResult(challenger, sites) if len(sites) else None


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


def _score_sites(batch: Batch, omits_root: Mask, **models: Model) -> pd.DataFrame:
    """Return each site's accuracies and, where it omits links to the root, each model's number of those.

    Such a site's labels reward a model that never chooses the root, so there the best other parent counts.
    """
    flat, truth = Threads.flat(batch), labels(batch)
    is_in_doubt = omits_root[flat.thread_of_row] & (flat.position > 1)
    is_scored = (truth >= 0) & ~(omits_root[flat.thread_of_row] & (truth == flat.root_of_row))
    rows = pd.DataFrame({"site": batch.posts["site"].to_pylist(), "thread": flat.thread_of_row})
    for name, model in models.items():
        best, second = _two_best(model, flat)
        chooses_root = is_in_doubt & (best == flat.root_of_row)
        rows[name] = np.where(chooses_root, second, best) == truth
        rows[f"{name}_root_links"] = chooses_root
    accuracies = {name: (name, "mean") for name in models}
    sites: pd.DataFrame = (
        rows[is_scored]
        .groupby("site")
        .agg(threads=("thread", "nunique"), comments=("thread", "size"), **accuracies)
    )
    if not omits_root.any():
        return sites
    rows["bundled_root_links"] = is_in_doubt & (_two_best(Model.load(), flat)[0] == flat.root_of_row)
    return sites.join(rows.filter(like="_root_links").groupby(rows["site"]).sum())


def _two_best(model: Model, threads: Threads) -> tuple[Rows, Rows]:
    """Return each row's likeliest parent and the next, which is -1 for a method that gives none."""
    method = copy.copy(model.method)
    if "top_k" in method.get_params():
        method.set_params(top_k=2)
    prediction = checked_prediction(method, threads)
    if prediction.alternatives is None:
        return prediction.parent, np.full(len(prediction.parent), -1)
    return prediction.parent, prediction.alternatives[:, 0]
