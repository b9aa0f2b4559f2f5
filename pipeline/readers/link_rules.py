"""Apply the rules for links that a site could not have recorded to batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.links import LinkEvidence, LinkRules
from replytree.pipeline.arrow.columns import Rows, with_columns
from replytree.pipeline.arrow.spool import Spool
from replytree.pipeline.readers.options import ReadOptions
from replytree.records import TRUE_SOURCES, Post, Thread
from replytree.trees import depths

_REPLIES_WEIGHED = 10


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


def comment_depths(batch: Batch) -> Rows:
    """Return each post's depth, with unlabelled comments at top level."""
    parents, roots = batch.rows_of("parent_id"), batch.root_of_row
    return depths(np.where((parents < 0) & (roots != np.arange(len(roots))), roots, parents))


def with_two_level_caps(batch: Batch, evidence: dict[str, LinkEvidence], *, is_known: bool) -> Batch:
    """Do as `mark_capped` at depth 2, on each site whose `evidence` so far shows only one level of replies.

    This works on columns, since a large table may be capped throughout.
    """
    parents, roots = batch.rows_of("parent_id"), batch.root_of_row
    depth = comment_depths(batch)
    is_true = batch.has_source(TRUE_SOURCES)
    replies = np.flatnonzero(depth == 2)
    is_later = np.zeros(len(depth), bool)
    is_later[np.delete(replies, np.unique(parents[replies], return_index=True)[1])] = True
    is_capped = np.full(len(batch), is_known)
    sites = batch.threads["site"].combine_chunks().dictionary_encode()
    site_of_row = np.array(sites.indices)[batch.thread_of_row]
    counts = [np.bincount(site_of_row, (depth == level) & (parents >= 0)) for level in (2, 3)]
    for number, site in enumerate(() if is_known else sites.dictionary.to_pylist()):
        seen = evidence[site]
        seen.depths.update({2: int(counts[0][number]), 3: int(counts[1][number])})
        if seen.lacks_depth_3:
            # A comment that is not known to be at top level says nothing of the replies below it.
            rows = np.flatnonzero(is_later & is_true & (site_of_row == number) & (parents[parents] == roots))
            for row in rows[:_REPLIES_WEIGHED].tolist():
                branch = [parents[row], *np.flatnonzero(parents[:row] == parents[row])]
                seen.add_reply(
                    batch.posts["text"][row].as_py(), batch.posts["author"].take(branch).to_pylist()
                )
            is_capped[np.array(sites.indices) == number] = seen.has_two_levels
    if not is_capped.any():
        return batch
    sources = pc.if_else(
        is_later & is_true & is_capped[batch.thread_of_row], "capped", batch.posts["parent_source"]
    )
    caps = pc.if_else(is_capped, pa.scalar(2, pa.int32()), batch.threads["depth_cap"])
    return Batch(
        with_columns(batch.posts, parent_source=sources), with_columns(batch.threads, depth_cap=caps)
    )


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
