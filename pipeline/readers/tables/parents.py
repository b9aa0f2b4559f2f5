"""Work out each row's parent from ids, paths, depths or authors' names, whichever a table has."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.parsers.fields.links import last_ancestor
from replytree.parsers.fields.names import parse_name
from replytree.parsers.fields.values import NULLS, TOP_MARKS, kind_level, listed_ids
from replytree.pipeline.arrow.columns import (
    Column,
    Rows,
    as_mask,
    find,
    is_among,
    joined,
    matches,
    null_where,
    take_rows,
)
from replytree.pipeline.arrow.thread_order import bare_ids
from replytree.pipeline.readers.tables.values import ROUNDED, read_flags, trimmed

_ROWS_TRIED = 2000
_BRANCHES_TO_JUDGE = 15


def read_parents(named: Sequence[Column], paths: Column, ids: Column, separator: str | None) -> Column:
    """Return the first of several columns that names a post, or else what the paths or the ids show."""
    if len(named) > 1:
        marks = (*TOP_MARKS, *NULLS)
        direct = [null_where(each, is_among(each, marks) | as_mask(pc.equal(each, ids))) for each in named]
        # Where no column names a post, the last says best whether that means top level.
        return pc.coalesce(*direct, named[-1])
    if named:
        return named[0]
    if paths.null_count < len(paths):
        pairs = zip(paths.to_pylist(), ids.to_pylist(), strict=True)
        return pa.array([last_ancestor(path or "", own) for path, own in pairs], pa.string())
    if separator:
        pieces = pc.split_pattern(ids, separator, max_splits=1, reverse=True)
        return null_where(pc.list_element(pieces, 0), ~as_mask(pc.match_substring(ids, separator)))
    return pa.nulls(len(ids), pa.string())


def unrounded(parents: Column, ids: Column) -> Column:
    """Restore the last digits of parents that pandas saved as decimals, wherever only one id fits."""
    if not as_mask(pc.match_substring(parents, "e+")).any():
        return parents
    long_ids = pc.unique(ids.filter(matches(ids, r"^\d{16,20}$")))
    rounded = np.array(long_ids.cast(pa.float64()))
    _, firsts, counts = np.unique(rounded, return_index=True, return_counts=True)
    alone = firsts[counts == 1]
    wanted = null_where(parents, ~matches(parents, ROUNDED)).cast(pa.float64())
    return pc.coalesce(take_rows(long_ids.take(alone), find(wanted, pa.array(rounded[alone]))), parents)


def completed(parents: Column, ids: Column) -> Column:
    """Give each parent the start of its id, where ids such as `news-12` are referred to as `12`."""
    if parents.null_count == len(parents) or (find(parents[:_ROWS_TRIED], ids) >= 0).any():
        return parents
    ends = pc.replace_substring_regex(ids, r"^.*[-_:]", "")
    if len(pc.unique(ends)) < len(pc.unique(ids)):
        return parents
    return pc.coalesce(take_rows(ids, find(null_where(parents, is_among(parents, TOP_MARKS)), ends)), parents)


def read_kinds(column: Column) -> Column:
    """Read words such as `post`, `comment` and `reply` as the depths 0, 1 and 2."""
    words = pc.unique(trimmed(column)).drop_null()
    return pa.array(map(kind_level, words.to_pylist()), pa.int64()).take(pc.index_in(trimmed(column), words))


def read_depths(column: Column, name: str, reply_pattern: str | None) -> Column:
    """Read levels, or flags such as `is_reply` and `is_root`, as numbers that grow with depth."""
    texts, concepts = trimmed(column), parse_name(name).concepts
    if reply_pattern:
        cells = pc.replace_substring_regex(texts.fill_null(""), r"^(\d+)\.0$", r"\1")
        return pa.array(1 + matches(cells, reply_pattern).astype(np.int64))
    if not concepts or ("depth" in concepts and concepts.isdisjoint({"top", "flag"})):
        texts = pc.replace_substring_regex(texts, r"^\pL+ ?|\pL+$", "")
        return null_where(texts, ~matches(texts, r"^\d{1,6}(\.0)?$")).cast(pa.float64()).cast(pa.int64())
    says_top = "top" in concepts or ("parent" in concepts and "has" not in name.lower())
    return pa.array(1 + (as_mask(read_flags(column)) != says_top).astype(np.int64))


def parents_by_depth(depths: Column, threads: Rows, times: Column) -> Rows | None:
    """Return the nearest row above each that is less deep, or None if the rows are not in nested order."""
    order = np.argsort(threads, kind="stable")
    depth = np.array(depths.fill_null(pc.min(depths).as_py() or 0))[order]
    parents, rows = np.full(len(order), -1), np.arange(len(order))
    starts = np.searchsorted(threads[order], threads[order])
    for level in np.unique(depth)[1:]:
        above = np.maximum.accumulate(np.where(depth < level, rows, -1))
        parents = np.where((depth == level) & (above >= starts), above, parents)
    is_reply = parents >= 0
    found = np.full(len(order), -1)
    found[order[is_reply]] = order[parents[is_reply]]
    is_early = as_mask(pc.less(times, take_rows(times, found)))
    is_step = np.diff(threads[order]) == 0
    steps = np.diff(np.unique(depth, return_inverse=True)[1])[is_step]
    # A list of all the top-level comments and then all the replies would give every reply to the last one.
    is_by_level = (steps >= 0).all() and is_reply.sum() > 3 and (~is_reply).sum() > 3 * (threads.max() + 1)
    # In nested order, no level is skipped, and time often falls where a branch ends.
    is_later = as_mask(pc.greater(times.take(order[1:]), times.take(order[:-1])))
    is_by_time = (steps < 0).sum() >= _BRANCHES_TO_JUDGE and is_later[is_step].all()
    faults = max(is_early.sum(), (steps > 1).sum())
    return None if is_by_level or is_by_time or 10 * faults > is_reply.sum() else found


def parents_by_children(children: Column, ids: Column, threads: Rows) -> Rows:
    """Return the row of its thread that lists each row's id among its replies."""
    lists = [listed_ids(cell) for cell in children.to_pylist()]
    listing = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
    listed = bare_ids(pa.array(chain.from_iterable(lists), pa.string()))
    return np.append(listing, -1)[find(joined(threads, bare_ids(ids)), joined(threads[listing], listed))]


def top_ancestors(parents: Rows) -> Rows:
    """Return each row's topmost ancestor. Rows on a cycle get the first of its rows."""
    rows = np.arange(len(parents))
    above, least = np.where(parents < 0, rows, parents), rows
    for _ in range(len(parents).bit_length() + 1):
        least = np.minimum(least, least[above])
        if np.array_equal(higher := above[above], above) and (parents[above] < 0).all():
            break
        above = higher
    return np.where(parents[above] < 0, above, least[above])
