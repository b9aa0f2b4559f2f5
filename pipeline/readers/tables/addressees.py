"""Link replies that give their parent by its author's name or by its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.parsers.fields.values import NULLS
from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    Rows,
    as_mask,
    find,
    is_among,
    joined,
    null_where,
    take_rows,
    with_columns,
)
from replytree.pipeline.arrow.thread_order import rank_rows
from replytree.pipeline.readers.tables.parents import top_ancestors
from replytree.pipeline.readers.tables.raw_table import working
from replytree.pipeline.readers.tables.values import gist

DEPTH, REPLY_TO, _PARENT_TEXT = map(working, ("depth", "reply_to", "parent_text"))


def names_agree(rows: pa.Table, parents: Rows) -> bool:
    """Say whether replies name authors in the branches that their depths put them in."""
    found, _ = _parents_by_name(rows[REPLY_TO], rows["author"], top_ancestors(parents), np.arange(len(rows)))
    is_named = as_mask(rows[REPLY_TO].is_valid())
    return bool((found[is_named] >= 0).sum() >= 0.9 * is_named.sum())


def link_by_name(rows: pa.Table, threads: Rows) -> pa.Table:
    """Link each reply to the last post by the author that it names. Among several, that is only a guess."""
    parents, is_sure = _parents_by_name(rows[REPLY_TO], rows["author"], threads, rank_rows(rows, threads))
    is_top = as_mask(rows[REPLY_TO].is_null())
    if DEPTH in rows.column_names:
        is_top &= as_mask(pc.equal(rows[DEPTH], pc.min(rows[DEPTH])))
    return _linked(rows, parents, is_sure, is_top)


def link_by_text(rows: pa.Table, threads: Rows) -> pa.Table:
    """Link each reply to the nearest row above with the text that it gives as its parent's."""
    wanted, texts = (gist(rows[name]) for name in (_PARENT_TEXT, "text"))
    is_top = is_among(wanted.fill_null(""), ("", *NULLS)) | as_mask(pc.equal(wanted, texts))
    parents, is_sure = _parents_by_name(null_where(wanted, is_top), texts, threads, np.arange(len(rows)))
    anywhere = find(joined(threads, wanted), joined(threads, texts))
    parents = np.where((parents < 0) & (anywhere != np.arange(len(rows))), anywhere, parents)
    return _linked(rows, parents, is_sure, is_top)


def named_siblings(batch: Batch) -> tuple[Rows, Mask]:
    """Return the last earlier reply by the author whom each reply names, and whether it is the only one."""
    posts, above = batch.posts, batch.rows_of("parent_id")
    siblings, is_sure = _parents_by_name(posts[REPLY_TO], posts["author"], above, np.arange(len(posts)))
    names = (pc.utf8_ltrim(each, "@") for each in (posts[REPLY_TO], take_rows(posts["author"], above)))
    return np.where(as_mask(pc.equal(*names)) | (above < 0), -1, siblings), is_sure


def uncap_by_name(batch: Batch) -> Batch:
    """Give a capped reply its true parent, where it names an author with one earlier post in the branch."""
    siblings, is_sure = named_siblings(batch)
    is_found = batch.has_source(["capped"]) & (siblings >= 0) & is_sure
    return batch.with_columns(
        parent_id=batch.ids_of(np.where(is_found, siblings, batch.rows_of("parent_id"))),
        parent_source=pc.if_else(is_found, "stated", batch.posts["parent_source"]),
    )


def _linked(rows: pa.Table, parents: Rows, is_sure: Mask, is_top: Mask) -> pa.Table:
    ids = pc.if_else(is_top, "0", take_rows(rows["post_id"], parents))
    return with_columns(rows, parent_id=ids, parent_source=np.where(is_sure | is_top, "stated", "quoted"))


def _parents_by_name(names: Column, authors: Column, groups: Rows, ranks: Rows) -> tuple[Rows, Mask]:
    """Return the last earlier row in each row's group whose author has the name, and whether it is alone."""
    keys = [joined(groups, pc.utf8_ltrim(each, "@")) for each in (authors, names)]
    distinct = pc.unique(keys[0]).drop_null()
    own, wanted = (np.array(pc.index_in(key, distinct).fill_null(-1), np.int64) for key in keys)
    size = len(ranks) + 1
    order = np.argsort(own * size + ranks)
    places = (own * size + ranks)[order]
    first, stop = (np.searchsorted(places, wanted * size + bound) for bound in (0, ranks))
    return np.where((wanted >= 0) & (stop > first), order[stop - 1], -1), stop - first == 1
