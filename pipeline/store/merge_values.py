"""Choose which posts and which values survive the merge of an older and a newer copy."""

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
    find,
    joined,
    null_where,
    take_rows,
)
from replytree.pipeline.store.observation import as_timestamps
from replytree.quotes import QUOTE_BLOCK
from replytree.schema import POSTS, THREADS

# From the weakest evidence of a link to the strongest.
_LINK_SOURCES = ("quoted", "capped", "nested", "stated")
_MINUTE, _DAY = 60e6, 86400e6
# What a deleted post keeps of its other copy.
_KEPT_WHEN_DELETED = ("parent_id", "parent_source", "created_at", "created_text", "split")


def post_keys(batch: Batch) -> Column:
    return joined(batch.thread_of_row, batch.posts["post_id"])


def is_placeholder(posts: pa.Table) -> Mask:
    """Mark the gaps in a copy. A deleted post with a date or a parent is the site's word that it is gone."""
    is_blank = pc.and_(pc.equal(posts["text"], ""), posts["created_at"].is_null())
    return as_mask(posts["deleted"]) & as_mask(is_blank) & as_mask(posts["parent_id"].is_null())


class CopyPair:
    """Compares two batches that have the same columns, and the same threads in the same order."""

    def __init__(self, older: Batch, newer: Batch, is_newest: bool) -> None:
        self._older, self._newer, self._is_newest = older, newer, is_newest
        whole_at = as_times(newer.threads["whole_at"])
        # The newer copy was whole after the older was last seen, so what it lacks has been deleted.
        self._supersedes = ~np.isnan(whole_at) & (
            is_newest | ~(whole_at <= as_times(older.threads["seen_at"]))
        )
        self._is_dated = is_newest | as_mask(newer.threads["fetched_at"].is_valid())
        self._match_posts()
        self._copies = take_rows(newer.posts, self._new_of_old)
        self._takes_link = self._better_links()

    def posts(self) -> tuple[pa.Table, Rows, Column]:
        """Return the merged posts, each one's thread, and its position where a copy has them all."""
        older, newer = self._older, self._newer
        posts = pa.concat_tables([self._updated().filter(self._is_kept), newer.posts.filter(self._is_added)])
        threads = np.concatenate([older.thread_of_row[self._is_kept], newer.thread_of_row[self._is_added]])
        new_rows = np.concatenate([self._new_of_old[self._is_kept], np.flatnonzero(self._is_added)])
        is_old_order = self._has_less | self._keeps_time_order()
        order = pc.if_else(
            is_old_order[threads], posts["position"], take_rows(newer.posts["position"], new_rows)
        )
        return posts, threads, null_where(order, (is_old_order & self._has_more)[threads])

    def root_ids(self) -> pa.ChunkedArray:
        """Choose the older root, unless the newer copy shows it to be a reply or has a better one."""
        older, newer = self._older, self._newer
        old, new = (batch.posts.take(batch.starts[:-1]) for batch in (older, newer))
        found_at = self._new_of_old[older.starts[:-1]]
        is_reply = as_mask(take_rows(newer.posts["parent_id"], found_at).is_valid())
        is_unseen = ~np.isin(newer.starts[:-1], self._new_of_old)
        is_better = is_unseen & ((found_at >= 0) | (is_placeholder(old) & ~is_placeholder(new)))
        is_replaced = is_reply | is_better | ~self._is_kept[older.starts[:-1]]
        return pc.if_else(is_replaced, new["post_id"], old["post_id"])

    def facts(self, merged: Batch) -> pa.Table:
        """Merge the rows of `threads`. A table knows nothing of platforms, and a part too little."""
        old, new = self._older.threads, self._newer.threads
        is_informed = as_mask(new["platform"].is_valid()) & (self._is_newest | ~self._has_less)
        facts = {name: pc.if_else(is_informed, new[name], old[name]) for name in THREADS.names}
        facts = {name: pc.coalesce(column, old[name], new[name]) for name, column in facts.items()}
        facts |= {name: merged.threads[name] for name in ("title", "comments_found")}
        for name in ("fetched_at", "seen_at", "whole_at"):
            facts[name] = as_timestamps(np.fmax(as_times(old[name]), as_times(new[name])))
        for name in ("comments_expected", "depth_cap"):
            facts[name] = pc.if_else(self._supersedes & is_informed, new[name], facts[name])
        # A cap on how a page is drawn says nothing of links that stronger evidence gave.
        is_stronger = _link_strength(self._older.posts) > np.maximum(_link_strength(self._copies), 1)
        keeps_links = self._older.any_by_thread(is_stronger & ~self._takes_link & self._has_copy)
        facts["depth_cap"] = pc.if_else(keeps_links, old["depth_cap"], facts["depth_cap"])
        facts["training_refused"] = pc.or_(old["training_refused"], new["training_refused"])
        facts["utc_assumed"] = as_mask(facts["utc_assumed"]) & (self._has_more | ~self._keeps_zoned_times())
        is_displayed = as_mask(facts["display_ordered"]) | (as_mask(new["display_ordered"]) & ~self._has_less)
        facts["display_ordered"] = is_displayed & ~self._keeps_time_order()
        return pa.table(facts, THREADS)

    def _match_posts(self) -> None:
        older, newer = self._older, self._newer
        old_keys, new_keys = post_keys(older), post_keys(newer)
        new_of_old, old_of_new = find(old_keys, new_keys), find(new_keys, old_keys)
        old_gaps, new_gaps = is_placeholder(older.posts), is_placeholder(newer.posts)
        only_old = (new_of_old < 0) | (new_gaps[new_of_old] & ~old_gaps)
        only_new = (old_of_new < 0) | (old_gaps[old_of_new] & ~new_gaps)
        old_dropped = only_old & self._supersedes[older.thread_of_row]
        old_dropped[older.starts[:-1]] &= ~new_gaps[newer.starts[:-1]]
        # A file without a date may have gathered its posts over years, deleted ones among them.
        was_missing = (
            as_times(newer.posts["created_at"]) < as_times(older.threads["whole_at"])[newer.thread_of_row]
        )
        new_dropped = only_new & was_missing & ~(self._is_dated | self._supersedes)[newer.thread_of_row]
        new_dropped[newer.starts[:-1]] = False
        self._is_kept = ~old_dropped
        self._is_added = ~new_dropped & ((old_of_new < 0) | old_dropped[old_of_new])
        self._new_of_old = np.where(old_dropped | new_dropped[new_of_old], -1, new_of_old)
        self._has_copy = (self._new_of_old >= 0) & (old_gaps | ~new_gaps[new_of_old])
        self._has_less = older.any_by_thread(only_old & ~old_dropped)
        self._has_more = newer.any_by_thread(only_new & ~new_dropped)

    def _updated(self) -> pa.Table:
        """Return the older rows, with the values that their newer copies replace."""
        old, copies, thread = self._older.posts, self._copies, self._older.thread_of_row
        was_deleted = as_mask(old["deleted"]) & ~is_placeholder(old)
        # Only a dated copy can show that a deleted post has been put back.
        stays_deleted = was_deleted & ~as_mask(copies["deleted"]) & ~self._is_dated[thread]
        has_copy = self._has_copy & ~stays_deleted
        is_deleted = has_copy & as_mask(copies["deleted"]) & ~is_placeholder(copies)
        # In a whole copy, an empty text or a missing name is what the site shows, and no mere gap.
        is_final = has_copy & self._supersedes[thread] & self._older.is_comment
        has_text = is_deleted | is_final | (has_copy & as_mask(pc.not_equal(copies["text"], "")))
        is_edited = has_text & as_mask(pc.not_equal(copies["text"], old["text"]))
        shows_names = self._newer.any_by_thread(as_mask(self._newer.posts["author"].is_valid()))[thread]
        has_name = (has_copy & as_mask(copies["author"].is_valid())) | (is_final & shows_names)
        is_renamed = has_name & as_mask(old["author"].is_valid())
        is_renamed &= ~as_mask(pc.equal(old["author"], copies["author"]))
        is_retimed = has_copy & ~self._has_better_times()
        chosen = {
            "position": np.zeros(len(old), bool),
            "text": is_edited,
            "quotes": _has_other_quotes(old, copies, is_edited)
            | (is_final & as_mask(copies["quotes"].is_valid())),
            **dict.fromkeys(("parent_id", "parent_source"), self._takes_link),
            "created_at": is_retimed & as_mask(copies["created_at"].is_valid()),
        }
        columns = {}
        for name in old.column_names:
            is_taken = chosen.get(name, has_copy & as_mask(copies[name].is_valid()))
            if name in ("author", "author_id"):
                is_taken = is_taken | is_renamed
            is_personal = name in POSTS.names or not pa.types.is_primitive(old[name].type)
            if is_personal and name not in (*_KEPT_WHEN_DELETED, "position"):
                is_taken = is_taken | (is_deleted & ~was_deleted)
            both = pa.chunked_array([*old[name].chunks, *copies[name].chunks], old[name].type)
            columns[name] = (
                both.take(np.arange(len(old)) + len(old) * is_taken) if is_taken.any() else old[name]
            )
        return pa.table(columns)

    def _better_links(self) -> Mask:
        """Mark the older rows whose link the newer copy replaces."""
        older, newer, old, copies = self._older, self._newer, self._older.posts, self._copies
        is_better = as_mask(copies["parent_id"].is_valid()) & (_link_strength(copies) >= _link_strength(old))
        is_same = as_mask(pc.equal(old["parent_id"], copies["parent_id"]))
        if not self._is_newest:
            # A part of a thread may not show the depth cap that the whole did.
            old_capped, new_capped = (
                as_mask(pc.equal(each["parent_source"], "capped")) for each in (old, copies)
            )
            is_better = np.where(is_same & (old_capped | new_capped), new_capped, is_better)
        # A copy that shows no reply at all was drawn flat, unless the posts that were answered are gone.
        is_threaded = newer.any_by_thread(newer.rows_of("parent_id") > newer.root_of_row)
        parents = older.rows_of("parent_id")
        is_reply = (parents > older.root_of_row) & self._has_copy[parents]
        is_flattened = is_reply & ~is_threaded[older.thread_of_row] & (_link_strength(old) > 1)
        return np.asarray(is_better & ~is_flattened & self._has_copy)

    def _has_better_times(self) -> Mask:
        """Mark the older rows whose time has a zone, or a precision, that the newer copy lacks."""
        old, new = as_times(self._older.posts["created_at"]), as_times(self._copies["created_at"])
        is_rounded = np.zeros(len(old), bool)
        for unit in (_MINUTE, _DAY):
            is_rounded |= new == old // unit * unit
        return is_rounded | (self._keeps_zoned_times()[self._older.thread_of_row] & ~np.isnan(old))

    def _keeps_zoned_times(self) -> Mask:
        old, new = (as_mask(batch.threads["utc_assumed"]) for batch in (self._older, self._newer))
        return new & ~old & self._older.any_by_thread(as_mask(self._older.posts["created_at"].is_valid()))

    def _keeps_time_order(self) -> Mask:
        """Mark the threads whose newer copy has only the order of display, and no post of its own."""
        old, new = (as_mask(batch.threads["display_ordered"]) for batch in (self._older, self._newer))
        has_times = self._older.any_by_thread(as_mask(self._older.posts["created_at"].is_valid()))
        return new & ~old & has_times & ~self._has_more


def _has_other_quotes(old: pa.Table, new: pa.Table, is_edited: Mask) -> Mask:
    """Mark the edited rows, less a table's rows that quote as before, since linking quotes is slow."""
    may_keep = is_edited & as_mask(new["quotes"].is_null())
    pairs = zip(
        *(each["text"].filter(may_keep).fill_null("").to_pylist() for each in (old, new)), strict=True
    )
    has_other = is_edited.copy()
    has_other[may_keep] = [QUOTE_BLOCK.findall(one) != QUOTE_BLOCK.findall(other) for one, other in pairs]
    return has_other


def _link_strength(posts: pa.Table) -> Rows:
    """Return 0 for no link, 1 for a quoted one, and so on up to a stated one."""
    return find(posts["parent_source"], pa.array(_LINK_SOURCES)) + 1
