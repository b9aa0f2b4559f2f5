"""Take what was forgotten out of a batch."""

from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, Rows, take_rows, tuples
from replytree.pipeline.privacy.pseudonyms import thread_maskers
from replytree.pipeline.store.tombstones.digests import Tombstones
from replytree.pipeline.store.tombstones.identify import (
    add_copy_tombstones,
    add_post_tombstones,
    forgotten_threads,
)
from replytree.pipeline.store.tombstones.redact import Redactor, may_need_redaction
from replytree.pipeline.store.tombstones.text import own_id
from replytree.records import Quote, Thread
from replytree.schema import POSTS

_IMPERSONAL_COLUMNS = (
    *("split", "predicted_parent_id", "confidence", "predicted_by", "seen_in_training"),
    *("conversation_id", "predicted_conversation_id"),
)


class Erasure(NamedTuple):
    kept: Batch
    # Rows of the batch that was given: those that were dropped or blanked, and others that were edited.
    removed: Rows
    edited: Rows

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.removed, self.edited])


def erase(batch: Batch, forgotten: Tombstones) -> Erasure:
    """Drop forgotten threads, leave placeholders for forgotten posts, and remove quotes and names of them.

    Posts that it meets for the first time join the list, so that quotes of them are known later.
    """
    is_dropped = forgotten_threads(batch, forgotten)
    is_row_dropped = is_dropped[batch.thread_of_row]
    dropped, rows = np.flatnonzero(is_row_dropped), np.flatnonzero(~is_row_dropped)
    batch = batch.take(~is_dropped) if len(dropped) else batch
    if not forgotten.has_any("author", "author id", "thread sentence"):
        return Erasure(batch, dropped, rows[:0])
    is_theirs = add_post_tombstones(batch, forgotten)
    suspects = np.flatnonzero(list(_may_need_redaction(batch, forgotten)))
    threads = list(batch.take(suspects).to_threads())
    maskers = thread_maskers(batch, lambda _site, name: name) if threads else []
    is_changed = np.zeros(len(batch.posts), bool)
    for index, thread in zip(suspects, threads, strict=True):
        span = slice(*batch.starts[index : index + 2])
        is_changed[span] = Redactor(thread, maskers[index], forgotten, is_theirs[span].tolist()).redact()
    if is_changed.any():
        cleaned = _with_threads(batch, suspects, threads)
        batch = _with_other_columns(cleaned, batch, is_theirs, is_changed, forgotten)
    return Erasure(
        batch, np.concatenate([dropped, rows[is_changed & is_theirs]]), rows[is_changed & ~is_theirs]
    )


def erase_incoming(batch: Batch, forgotten: Tombstones, is_new: Mask, known_sites: Container[str]) -> Batch:
    """Erase from threads that are being written, and drop new ones that are copies of forgotten ones."""
    listed = len(forgotten)
    if forgotten.has_any("copy", "opening"):
        add_copy_tombstones(batch.take(is_new), forgotten, known_sites)
    batch = erase(batch, forgotten).kept
    if len(forgotten) > listed:
        forgotten.save(forgotten.is_applied)
    return batch


def _may_need_redaction(batch: Batch, forgotten: Tombstones) -> Iterator[bool]:
    """Yield for each thread whether it needs a close search. Most do not."""
    texts = pc.binary_join_element_wise(
        *(batch.posts[name].fill_null("") for name in ("title", "text")), "\n"
    )
    facts = tuples(batch.threads, "site", "thread_id")
    for (site, thread_id), (start, stop) in zip(facts, pairwise(batch.starts), strict=True):
        quotes = [Quote(**each) for each in pc.list_flatten(batch.posts["quotes"][start:stop]).to_pylist()]
        yield forgotten.has("thread with post", site, own_id(site, thread_id)) or may_need_redaction(
            site, "\n".join(texts[start:stop].to_pylist()), quotes, forgotten
        )


def _with_threads(batch: Batch, indices: Rows, threads: list[Thread]) -> Batch:
    """Return our own columns, with these threads in place of those at the indices."""
    both = Batch.concat([Batch(batch.posts.select(POSTS.names), batch.threads), Batch.from_threads(threads)])
    order = np.arange(len(batch))
    order[indices] = np.arange(len(batch), len(both))
    return both.take(order)


def _with_other_columns(
    cleaned: Batch, original: Batch, is_theirs: Mask, is_changed: Mask, forgotten: Tombstones
) -> Batch:
    """Restore carried columns, blanking cells that may repeat a post's text or name its author."""
    others = {name: original.posts[name] for name in original.posts.column_names if name not in POSTS.names}
    sites = original.posts["site"].to_pylist()
    for name, column in others.items():
        if name in _IMPERSONAL_COLUMNS:
            continue
        is_blanked = is_theirs
        if not pa.types.is_primitive(column.type):
            cells = zip(sites, column.to_pylist(), strict=True)
            is_name = [isinstance(cell, str) and forgotten.has_name(site, cell) for site, cell in cells]
            is_blanked = is_theirs | is_changed | np.array(is_name, bool)
        others[name] = take_rows(column, np.where(is_blanked, -1, np.arange(len(column))))
    touched = original.any_by_thread(is_changed)
    # A table's threads can state what its posts do not, so only what was touched is counted again.
    names = ("title", "comments_found")
    facts = {name: pc.if_else(touched, cleaned.threads[name], original.threads[name]) for name in names}
    return Batch(cleaned.with_columns(**others).posts, original.threads).with_thread_columns(**facts)
