"""Take what was forgotten out of a batch."""

from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.anonymity import named_or_none
from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, Rows, take_rows
from replytree.pipeline.privacy.pseudonyms import thread_maskers
from replytree.pipeline.store.tombstones.digests import Tombstones
from replytree.pipeline.store.tombstones.redact import Redactor, may_need_redaction
from replytree.pipeline.store.tombstones.text import (
    letters_of,
    normalize_name,
    normalize_url,
    opening_of,
    own_id,
    sentences,
)
from replytree.quotes import QUOTE_BLOCK
from replytree.records import Post, Quote, Thread
from replytree.schema import POSTS

# "Thanks!" by a John of another site is not a copy.
_SHORTEST_WRITING = 30
_IMPERSONAL_COLUMNS = (
    *("split", "predicted_parent_id", "confidence", "predicted_by"),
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
    is_dropped = _forgotten_threads(batch, forgotten)
    is_row_dropped = is_dropped[batch.thread_of_row]
    dropped, rows = np.flatnonzero(is_row_dropped), np.flatnonzero(~is_row_dropped)
    batch = batch.take(~is_dropped) if len(dropped) else batch
    if not forgotten.has_any("author", "author id", "thread sentence"):
        return Erasure(batch, dropped, rows[:0])
    is_theirs = _add_post_tombstones(batch, forgotten)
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


def add_tombstones(batch: Batch, forgotten: Tombstones) -> Rows:
    """Add tombstones that identify the batch's forgotten threads and posts, and return their rows."""
    is_dropped = _forgotten_threads(batch, forgotten)
    dropped = batch.take(is_dropped)
    for thread, opening in zip(dropped.to_threads(), _openings(dropped), strict=True):
        if opening:
            forgotten.add("opening", opening)
        # A whole site's sentences would make the list as large as the site, and other sites rarely quote it.
        if not forgotten.has_site(thread.site):
            if thread.url:
                forgotten.add("url", normalize_url(thread.url))
            for sentence in _first_written(thread, np.ones(len(thread.posts), bool)):
                forgotten.add("thread sentence", sentence)
    is_theirs = _add_post_tombstones(batch, forgotten) & ~batch.posts["deleted"].to_numpy()
    return np.flatnonzero(is_dropped[batch.thread_of_row] | is_theirs)


def _forgotten_threads(batch: Batch, forgotten: Tombstones) -> Mask:
    facts = zip(*(batch.threads[name].to_pylist() for name in ("site", "thread_id", "url")), strict=True)
    found = [
        forgotten.has_thread(*thread) or (opening is not None and forgotten.has("opening", opening))
        for thread, opening in zip(facts, _openings(batch), strict=True)
    ]
    return np.array(found, bool)


def _may_need_redaction(batch: Batch, forgotten: Tombstones) -> Iterator[bool]:
    """Yield for each thread whether it needs a close search. Most do not."""
    texts = pc.binary_join_element_wise(
        *(batch.posts[name].fill_null("") for name in ("title", "text")), "\n"
    )
    facts = zip(*(batch.threads[name].to_pylist() for name in ("site", "thread_id")), strict=True)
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


def _forgotten_posts(batch: Batch, forgotten: Tombstones) -> Mask:
    # Sites, threads and authors repeat from row to row, and digests are slow.
    has = cache(forgotten.has)
    normal = cache(normalize_name)

    def is_forgotten(site: str, thread_id: str, post_id: str, author: str, author_id: str, row: int) -> bool:
        thread_id = own_id(site, thread_id)
        if has("thread with post", site, thread_id) and forgotten.has("post", site, thread_id, post_id):
            return True
        if has("author id", site, author_id) or has("author", site, name := normal(author)):
            return True
        return has("writer", name) and forgotten.has("writing", name, batch.posts["text"][row].as_py() or "")

    names = ("site", "thread_id", "post_id", "author", "author_id")
    columns = (batch.posts[name].fill_null("").to_pylist() for name in names)
    return np.fromiter(map(is_forgotten, *columns, count()), bool)


def _add_post_tombstones(batch: Batch, forgotten: Tombstones) -> Mask:
    """Find forgotten authors' posts, and add tombstones for their ids, sentences and names."""
    is_theirs = _forgotten_posts(batch, forgotten)
    picked = np.unique(batch.thread_of_row[is_theirs])
    for index, thread in zip(picked, batch.take(picked).to_threads(), strict=True):
        site, thread_id = thread.site, own_id(thread.site, thread.thread_id)
        forgotten.add("thread with post", site, thread_id)
        chosen = is_theirs[batch.starts[index] : batch.starts[index + 1]]
        for post in (post for post in thread.posts if chosen[post.position]):
            forgotten.add("post", site, thread_id, post.post_id)
            _add_author_tombstones(post, forgotten)
        for sentence in _first_written(thread, chosen):
            forgotten.add("sentence", sentence)
    return is_theirs


def _first_written(thread: Thread, chosen: Mask) -> Iterator[str]:
    """Yield the sentences of the chosen posts, less those that they copied from earlier ones."""
    others: set[str] = set()
    for post in thread.posts[: np.flatnonzero(chosen)[-1] + 1]:
        written = {letters for letters, _ in sentences(QUOTE_BLOCK.sub("", post.text or ""))}
        if chosen[post.position]:
            yield from written - others
        else:
            others |= written


def _openings(batch: Batch) -> list[str | None]:
    texts = batch.posts["text"]
    return [
        opening_of(texts[start : min(start + 2, stop)].to_pylist()) for start, stop in pairwise(batch.starts)
    ]


def _add_author_tombstones(post: Post, forgotten: Tombstones) -> None:
    if post.author and named_or_none(post.author):
        forgotten.add_name(post.site, post.author)
        if len(letters_of(post.text or "")) >= _SHORTEST_WRITING:
            forgotten.add("writer", normalize_name(post.author))
            forgotten.add("writing", normalize_name(post.author), post.text)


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
    threads = original.threads
    for name in ("title", "comments_found"):
        merged = pc.if_else(touched, cleaned.threads[name], threads[name])
        threads = threads.set_column(threads.schema.get_field_index(name), name, merged)
    return Batch(cleaned.with_columns(**others).posts, threads)
