"""Merge two copies of a thread, by one rule for crawls and imports. docs/dataset.md states it.

The newer copy's values win, except over stronger evidence. A post that only one copy has is kept, unless the
other was seen whole at a later time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    Rows,
    as_mask,
    as_times,
    common_schema,
    conformed,
    find,
    is_among,
    joined,
    null_where,
    with_columns,
)
from replytree.pipeline.arrow.spool import open_spool
from replytree.pipeline.arrow.thread_order import ROOT_ID, Arrangement, rank_rows
from replytree.pipeline.store.merge_values import CopyPair, is_placeholder, post_keys
from replytree.pipeline.store.observation import observed, observed_in_store
from replytree.schema import INPUT_ROW


def thread_keys(threads: pa.Table) -> Column:
    return joined(threads["site"], threads["thread_id"])


def merge_copies(stored: Batch, fresh: Batch, *, is_newest: bool = False) -> Batch:
    """Merge two batches of the same threads in the same order.

    Where the copies' times do not tell which is newer, `fresh` is. With `is_newest` it is in any case.
    """
    stored, fresh = observed_in_store(stored), observed(fresh)
    stored, fresh = _with_root_of(stored, fresh), _with_root_of(fresh, stored)
    if not is_newest:
        fresh = _flat_where_stored_is(fresh, stored)
    schema = common_schema([stored.posts.schema, fresh.posts.schema])
    older, newer = (Batch(conformed(batch.posts, schema), batch.threads) for batch in (stored, fresh))
    if not is_newest and (is_swapped := is_older(fresh, stored)).any():
        both, places = Batch.concat([older, newer]), np.arange(len(stored))
        older, newer = (both.take(places + len(stored) * side) for side in (is_swapped, ~is_swapped))
    pair = CopyPair(older, newer, is_newest)
    posts, threads, positions = pair.posts()
    ranks = _ranks(posts, threads, positions)
    ranks[find(joined(np.arange(len(stored)), pair.root_ids()), joined(threads, posts["post_id"]))] = -1
    merged = Batch.from_posts(Arrangement(with_columns(posts, position=ranks), threads).arrange(_ignore))
    return Batch(merged.posts, with_columns(pair.facts(merged), held_back=stored.threads["held_back"]))


def is_older(fresh: Batch, stored: Batch) -> Mask:
    """Mark the fresh copies that are older. One without any date is older than one that was fetched."""
    seen, stored_seen = (as_times(batch.threads["seen_at"]) for batch in (fresh, stored))
    return (seen < stored_seen) | (np.isnan(seen) & as_mask(stored.threads["fetched_at"].is_valid()))


def merge_into(fresh: Batch, stored: Batch) -> Batch:
    """Merge each thread of `fresh` with its copy in `stored`, which holds no other threads."""
    fresh, stored = (batch.without_columns([INPUT_ROW]) for batch in (fresh, stored))
    places = find(thread_keys(stored.threads), thread_keys(fresh.threads))
    parts = [
        merge_copies(stored, fresh.take(places)),
        fresh.take(np.setdiff1d(np.arange(len(fresh)), places)),
    ]
    schema = common_schema(part.posts.schema for part in parts)
    return Batch.concat(Batch(conformed(part.posts, schema), part.threads) for part in parts)


def each_thread_once(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Where a thread comes more than once, merge its copies into the last."""
    with open_spool() as spool:
        spooled = [(spool.put(part.posts), part.threads) for batch in batches for part in _distinct(batch)]
        # Where each thread came before: the batch, and the place in it.
        earlier: dict[str, list[tuple[int, int]]] = defaultdict(list)
        keys = [thread_keys(threads).to_pylist() for _, threads in spooled]
        last = {key: number for number, each in enumerate(keys) for key in each}
        for number, (posts, threads) in enumerate(spooled):
            copies = defaultdict(list)
            for place, key in enumerate(keys[number]):
                if last[key] > number:
                    earlier[key].append((number, place))
                    continue
                for other, other_place in earlier.pop(key, ()):
                    copies[other].append(other_place)
            batch, is_last = Batch(posts(), threads), [last[key] == number for key in keys[number]]
            batch = observed(batch) if copies else batch
            batch = batch if all(is_last) else batch.take(is_last)
            for other in sorted(copies, reverse=True):
                copy = observed(Batch(spooled[other][0](), spooled[other][1]))
                batch = merge_into(batch, copy.take(copies[other]))
            if batch:
                yield batch


def _distinct(batch: Batch) -> list[Batch]:
    """Split a batch into parts that each hold a thread only once."""
    keys = thread_keys(batch.threads)
    if len(pc.unique(keys)) == len(batch):
        return [batch]
    counts: Counter[str] = Counter()
    occurrences = np.zeros(len(batch), np.int64)
    for place, key in enumerate(keys.to_pylist()):
        occurrences[place] = counts[key]
        counts[key] += 1
    return [batch.take(occurrences == number) for number in np.unique(occurrences)]


def _ignore(_kind: str, _rows: Rows) -> None:
    """Ignore a fault, since each copy's faults were reported when it was read."""


def _ranks(posts: pa.Table, threads: Rows, positions: Column) -> Rows:
    """Rank the rows, keeping a placeholder with its first reply, which is the row below it."""
    times = posts["created_at"].take((np.arange(len(posts)) + is_placeholder(posts)).clip(max=len(posts) - 1))
    return rank_rows(pa.table({"position": positions, "created_at": times}), threads)


def _with_root_of(batch: Batch, other: Batch) -> Batch:
    """Where the root only stands in for an unnamed article, give it the id of the other copy's article."""
    roots, others = (each.posts.take(each.starts[:-1]) for each in (batch, other))
    is_unnamed = is_among(roots["post_id"], [ROOT_ID]) | as_mask(
        pc.equal(roots["post_id"], roots["thread_id"])
    )
    is_renamed = is_unnamed & is_placeholder(roots) & ~is_placeholder(others)
    if not is_renamed.any():
        return batch
    own_keys, other_keys = post_keys(batch), post_keys(other)
    is_renamed &= find(other_keys.take(other.starts[:-1]), own_keys) < 0
    is_renamed &= find(own_keys.take(batch.starts[:-1]), other_keys) < 0
    old_ids, new_ids = (each["post_id"].take(batch.thread_of_row) for each in (roots, others))
    renamed = {
        name: pc.if_else(is_renamed[batch.thread_of_row] & as_mask(pc.equal(ids, old_ids)), new_ids, ids)
        for name in ("post_id", "parent_id")
        for ids in [batch.posts[name]]
    }
    return batch.with_columns(**renamed)


def _flat_where_stored_is(fresh: Batch, stored: Batch) -> Batch:
    """Drop the links of a small export, where the stored copy shows a site without threading."""
    is_flat = as_mask(stored.threads["platform"].is_valid()) & (stored.sizes > 1)
    is_flat &= ~stored.any_by_thread(as_mask(stored.posts["parent_id"].is_valid()))
    if not is_flat.any():
        return fresh
    is_reply = fresh.rows_of("parent_id") > fresh.root_of_row
    is_void = (is_flat & ~fresh.any_by_thread(is_reply))[fresh.thread_of_row]
    links = {name: null_where(fresh.posts[name], is_void) for name in ("parent_id", "parent_source")}
    return fresh.with_columns(**links)
