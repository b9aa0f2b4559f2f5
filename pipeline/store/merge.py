"""Combine two copies of the same threads, so that nothing that either knows is lost."""

from collections import defaultdict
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
    common_schema,
    conformed,
    find,
    is_among,
    joined,
    null_where,
    take_rows,
    with_columns,
)
from replytree.pipeline.arrow.spool import open_spool
from replytree.pipeline.arrow.thread_order import ROOT_ID, Arrangement, rank_rows
from replytree.records import TRUE_SOURCES
from replytree.schema import INPUT_ROW, THREADS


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
        spooled = [(spool.put(batch.posts), batch.threads) for batch in batches]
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
            batch = batch if all(is_last) else batch.take(is_last)
            for other in sorted(copies, reverse=True):
                batch = merge_into(batch, Batch(spooled[other][0](), spooled[other][1]).take(copies[other]))
            if batch:
                yield batch


def merge_copies(stored: Batch, fresh: Batch) -> Batch:
    """Merge two batches of the same threads in the same order. Where both have a value, `fresh` wins."""
    stored, fresh = _with_root_of(stored, fresh), _with_root_of(fresh, stored)
    fresh = _flat_where_stored_is(fresh, stored)
    schema = common_schema([stored.posts.schema, fresh.posts.schema])
    old, new = (conformed(batch.posts, schema) for batch in (stored, fresh))
    old_keys, new_keys = _post_keys(stored), _post_keys(fresh)
    new_of_old, is_added = find(old_keys, new_keys), find(new_keys, old_keys) < 0
    posts = pa.concat_tables([_updated(old, new, new_of_old), new.filter(is_added)])
    threads = np.concatenate([stored.thread_of_row, fresh.thread_of_row[is_added]])
    new_rows = np.concatenate([new_of_old, np.flatnonzero(is_added)])

    has_less, has_more = _has_others(stored, fresh), _has_others(fresh, stored)
    # A copy that has every post has their order too; else time decides.
    order = pc.if_else(has_less[threads], posts["position"], take_rows(new["position"], new_rows))
    ranks = _ranks(posts, threads, null_where(order, (has_less & has_more)[threads]))
    root_keys = joined(np.arange(len(stored)), _root_ids(stored, fresh, new_of_old))
    ranks[find(root_keys, joined(threads, posts["post_id"]))] = -1
    merged = Batch.from_posts(Arrangement(with_columns(posts, position=ranks), threads).arrange(_ignore))
    return Batch(merged.posts, _merged_facts(stored.threads, fresh.threads, merged.threads, has_less))


def _ignore(_kind: str, _rows: Rows) -> None:
    """Ignore a fault, since each copy's faults were reported when it was read."""


def thread_keys(threads: pa.Table) -> Column:
    return joined(threads["site"], threads["thread_id"])


def _post_keys(batch: Batch) -> Column:
    return joined(batch.thread_of_row, batch.posts["post_id"])


def _has_others(batch: Batch, other: Batch) -> Mask:
    """Mark the threads with a post that the other copy lacks, or has only a placeholder for."""
    copies = find(_post_keys(batch), _post_keys(other))
    is_own = (copies < 0) | (_is_placeholder(other.posts)[copies] & ~_is_placeholder(batch.posts))
    return batch.any_by_thread(is_own)


def _ranks(posts: pa.Table, threads: Rows, positions: Column) -> Rows:
    """Rank the rows, keeping a placeholder with its first reply, which is the row below it."""
    times = posts["created_at"].take(
        (np.arange(len(posts)) + _is_placeholder(posts)).clip(max=len(posts) - 1)
    )
    return rank_rows(pa.table({"position": positions, "created_at": times}), threads)


def _is_placeholder(posts: pa.Table) -> Mask:
    """Mark the gaps in a copy. A deleted post with a date is the site's word that it is gone."""
    is_blank = pc.and_(pc.equal(posts["text"], ""), posts["created_at"].is_null())
    return as_mask(posts["deleted"]) & as_mask(is_blank)


def _with_root_of(batch: Batch, other: Batch) -> Batch:
    """Where the root only stands in for an unnamed article, give it the id of the other copy's article."""
    roots, others = (each.posts.take(each.starts[:-1]) for each in (batch, other))
    is_unnamed = is_among(roots["post_id"], [ROOT_ID]) | as_mask(
        pc.equal(roots["post_id"], roots["thread_id"])
    )
    is_renamed = is_unnamed & _is_placeholder(roots) & ~_is_placeholder(others)
    if not is_renamed.any():
        return batch
    own_keys, other_keys = _post_keys(batch), _post_keys(other)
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
    is_flat = as_mask(stored.threads["platform"].is_valid()) & (np.diff(stored.starts) > 1)
    is_flat &= np.bincount(stored.thread_of_row, as_mask(stored.posts["parent_id"].is_valid())) == 0
    if not is_flat.any():
        return fresh
    is_reply = fresh.rows_of("parent_id") > fresh.starts[fresh.thread_of_row]
    is_void = (is_flat & (np.bincount(fresh.thread_of_row, is_reply) == 0))[fresh.thread_of_row]
    links = {name: null_where(fresh.posts[name], is_void) for name in ("parent_id", "parent_source")}
    return fresh.with_columns(**links)


def _root_ids(stored: Batch, fresh: Batch, new_of_old: Rows) -> pa.ChunkedArray:
    """Choose the stored root, unless the fresh copy shows it to be a reply or has a better one."""
    old, new = (batch.posts.take(batch.starts[:-1]) for batch in (stored, fresh))
    found_at = new_of_old[stored.starts[:-1]]
    is_root_seen = np.isin(fresh.starts[:-1], new_of_old)
    is_reply = (found_at >= 0) & as_mask(take_rows(fresh.posts["parent_id"], found_at).is_valid())
    is_better = ~is_root_seen & ((found_at >= 0) | (_is_placeholder(old) & ~_is_placeholder(new)))
    return pc.if_else(is_reply | is_better, new["post_id"], old["post_id"])


def _updated(old: pa.Table, new: pa.Table, new_of_old: Rows) -> pa.Table:
    """Return the stored rows, with every value that their fresh copies give."""
    copies = take_rows(new, new_of_old)
    has_copy = (new_of_old >= 0) & (~_is_placeholder(copies) | _is_placeholder(old))
    is_gone = has_copy & as_mask(copies["deleted"])
    has_text = is_gone | as_mask(pc.not_equal(copies["text"], ""))
    is_changed = has_text & as_mask(pc.not_equal(copies["text"], old["text"]))
    is_true = [is_among(each["parent_source"], TRUE_SOURCES) for each in (old, copies)]
    is_same_link = as_mask(pc.equal(old["parent_id"], copies["parent_id"]))
    # A part of a thread may not show the depth cap that the whole did.
    is_capped = is_same_link & is_among(old["parent_source"], ["capped"])
    has_link = (
        as_mask(copies["parent_id"].is_valid()) & ~is_capped & (is_true[1] | ~is_true[0] | is_same_link)
    )
    special = {"position": np.zeros(len(old), bool), "text": is_changed, "quotes": is_changed}
    special |= dict.fromkeys(("parent_id", "parent_source"), has_link)
    special |= {name: is_gone | as_mask(copies[name].is_valid()) for name in ("author", "author_id")}
    columns = {}
    for name in old.column_names:
        is_taken = special.get(name, has_copy & as_mask(copies[name].is_valid()))
        both = pa.chunked_array([*old[name].chunks, *copies[name].chunks], old[name].type)
        columns[name] = both.take(np.arange(len(old)) + len(old) * is_taken) if is_taken.any() else old[name]
    return pa.table(columns)


def _merged_facts(old: pa.Table, new: pa.Table, counted: pa.Table, has_less: Mask) -> pa.Table:
    """Merge the rows of `threads`. A table knows nothing of platforms, and a part too little."""
    is_informed = ~has_less & as_mask(new["platform"].is_valid())
    facts = {name: pc.if_else(is_informed, new[name], old[name]) for name in THREADS.names}
    facts = {name: pc.coalesce(column, old[name], new[name]) for name, column in facts.items()}
    facts |= {name: counted[name] for name in ("title", "comments_found")}
    facts["training_refused"] = pc.or_(old["training_refused"], new["training_refused"])
    facts["display_ordered"] = pc.or_(facts["display_ordered"], pc.and_(new["display_ordered"], ~has_less))
    return pa.table(facts, THREADS)
