"""Decide which comments are scored, what the methods are shown, and what stands beside them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.model.baselines import First, Last
from replytree.model.constraints import Mask
from replytree.model.evaluation.comparison import Comparison
from replytree.model.evaluation.results import Evaluation
from replytree.model.evaluation.scores import Scores
from replytree.model.flatten import flatten_batch
from replytree.model.method import Method
from replytree.model.threads import Rows, Threads, labels
from replytree.pipeline.labels.file import labelled_parents

OMITS_ROOT_WARNING = "a site stores no links to the root, so the figures are of replies to comments alone"


@dataclass(frozen=True)
class Protocol:
    """Says which threads are scored, and how much of their trees the methods are shown."""

    depth: int = 0
    min_comments: int = 4
    max_comments: int | None = None
    random_state: int = 0
    include_seen: bool = False
    # The name of the file whose labels are attached to the batches, and stand in for the site's links.
    labels: str | None = None

    def truth(self, batch: Batch) -> Rows:
        return labelled_parents(batch) if self.labels else labels(batch)

    def scorable(self, batch: Batch) -> Batch:
        comments = batch.sizes - 1
        has_labels = batch.any_by_thread(self.truth(batch) >= 0)
        return batch.take(
            has_labels & (comments >= self.min_comments) & (comments <= (self.max_comments or np.inf))
        )

    def comparison(self, batch: Batch) -> Comparison:
        truth, capped = self.truth(batch), None
        if self.depth:
            capped = Threads.with_known_links(flatten_batch(batch, self.depth))
        elif self.labels:
            capped = as_shown(batch, truth >= 0)
        return Comparison(Threads.flat(batch), truth, batch.posts, capped, self.random_state)

    def evaluation(self, scores: Mapping[str, Scores], **facts: Any) -> Evaluation:
        if not any(len(each.comments) for each in scores.values()):
            raise self.nothing_to_score()
        if self.labels:
            scores = {name: each.without_paths() for name, each in scores.items()}
        return Evaluation(scores, asdict(self) | facts)

    def nothing_to_score(self) -> InputError:
        sizes = f"{self.min_comments} " + (f"to {self.max_comments}" if self.max_comments else "or more")
        below = f" below depth {self.depth}" if self.depth else ""
        return InputError(
            f"nothing to score: no thread of {sizes} comments (see --min-comments) has a stated or nested "
            f"link{below}; for a flat site, label a sample in the report and give it to --labels"
        )


def as_shown(batch: Batch, is_scored: Mask) -> Threads:
    """Return the threads with the site's links and caps, or flat where those would give an answer away."""
    threads = Threads.with_known_links(batch)
    is_hidden = batch.any_by_thread(is_scored & (threads.known >= 0))[batch.thread_of_row]
    return replace(
        threads, known=np.where(is_hidden, -1, threads.known), within=np.where(is_hidden, -1, threads.within)
    )


def with_baselines(methods: Mapping[str, Method]) -> dict[str, Method]:
    return {**methods} | {rule.name: rule for rule in (First(), Last()) if rule.name not in methods}
