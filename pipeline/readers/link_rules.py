"""Apply the rules for links that a site could not have recorded to batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC
from itertools import pairwise

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.links import LinkEvidence, LinkRules
from replytree.pipeline.arrow.columns import with_columns
from replytree.pipeline.arrow.spool import Spool
from replytree.pipeline.readers.options import ReadOptions
from replytree.records import Post, Thread


def with_given_rules(batch: Batch, options: ReadOptions) -> Batch:
    """Apply `--flat` and `--depth-cap`."""
    if not (options.flat or options.depth_cap):
        return batch
    return _applied(batch, defaultdict(lambda: LinkRules(flat=options.flat, depth_cap=options.depth_cap)))


def with_inferred_rules(batches: Iterable[Batch], spool: Spool, options: ReadOptions) -> Iterator[Batch]:
    """Apply what each site's threads, taken together, show of flat years and a depth cap."""
    evidence: dict[str, LinkEvidence] = defaultdict(LinkEvidence)

    def observed(batch: Batch) -> Batch:
        for thread in _link_only_threads(batch):
            evidence[thread.site].add(thread)
        return batch

    spooled = spool.put_batches(map(observed, batches))
    rules = {site: each.rules() for site, each in evidence.items()}
    if options.depth_cap:
        rules = {site: replace(each, depth_cap=options.depth_cap) for site, each in rules.items()}
    has_rules = any(each != LinkRules() for each in rules.values())
    yield from (_applied(batch, rules) if has_rules else batch for batch in spooled)


def _applied(batch: Batch, rules: dict[str, LinkRules]) -> Batch:
    threads = list(_link_only_threads(batch))
    for thread in threads:
        rules[thread.site].apply(thread)
    links = {
        name: pa.array([getattr(post, name) for thread in threads for post in thread.posts], pa.string())
        for name in ("parent_id", "parent_source")
    }
    caps = pa.array([thread.depth_cap for thread in threads], pa.int32())
    return Batch(with_columns(batch.posts, **links), with_columns(batch.threads, depth_cap=caps))


def _link_only_threads(batch: Batch) -> Iterator[Thread]:
    """Yield threads with only the fields that the rules look at."""
    columns = [
        batch.posts[name].to_pylist() for name in ("post_id", "position", "parent_id", "parent_source")
    ]
    # Arrow is slow to make times that have a zone.
    times = np.array(batch.posts["created_at"].cast(pa.timestamp("us"))).tolist()
    posts = [
        Post(
            post_id=post_id,
            position=position,
            parent_id=parent_id,
            parent_source=source,
            created_at=time and time.replace(tzinfo=UTC),
        )
        for post_id, position, parent_id, source, time in zip(*columns, times, strict=True)
    ]
    facts = batch.threads.select(["site", "thread_id", "depth_cap"]).to_pylist()
    for thread, (start, stop) in zip(facts, pairwise(batch.starts), strict=True):
        yield Thread(**thread, posts=posts[start:stop])
