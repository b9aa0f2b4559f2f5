"""Count each site's threads exactly and draw a sample of them, in one pass over the input."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.model.sampling import sampled
from replytree.pipeline.arrow.columns import count_values, tuples, with_columns
from replytree.records import TRUE_SOURCES
from replytree.schema import POSTS, PREDICTIONS

SAMPLE_POSTS = 10_000
_USED_COLUMNS = {*POSTS.names, *PREDICTIONS.names, "split"}


class CorpusSummary:
    def __init__(self) -> None:
        self.sites: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.authors: Counter[str] = Counter()
        self.sample = Batch.concat([])

    def total(self, name: str) -> int:
        return sum(counts[name] for counts in self.sites.values())

    def add(self, batch: Batch) -> None:
        is_linked = batch.has_source(TRUE_SOURCES) & ~batch.posts["deleted"].to_numpy()
        true_links = batch.count_by_thread(is_linked).tolist()
        facts = tuples(batch.threads, "site", "outcome", "comments_found", "comments_expected")
        for (site, outcome, found, expected), links in zip(facts, true_links, strict=True):
            missing = max((expected or 0) - found, 0)
            self.sites[site].update(threads=1, comments=found, true_links=links, missing=missing)
            self.outcomes[site][outcome] += 1
        self.authors.update(count_values([batch.posts["author"]]))
        batch = batch.without_columns(set(batch.posts.column_names) - _USED_COLUMNS)
        discussed = batch.take(pc.greater(batch.threads["comments_found"], 0).to_numpy())
        self.sample = sampled(Batch.concat([self.sample, _truncated(discussed)]), SAMPLE_POSTS)


def _truncated(batch: Batch) -> Batch:
    """Cut each thread at the size of the sample."""
    is_early = batch.posts["position"].to_numpy() < SAMPLE_POSTS
    if is_early.all():
        return batch
    found = np.minimum(batch.threads["comments_found"].to_numpy(), SAMPLE_POSTS - 1)
    return Batch(batch.posts.filter(is_early), with_columns(batch.threads, comments_found=found))
