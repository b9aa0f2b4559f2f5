"""Merge fresh readings of stored threads with their stored copies, many at a time."""

import hashlib
import json
import sqlite3
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from replytree.assembly import assemble
from replytree.batch import Batch
from replytree.parsers.diagnosis import judge_count
from replytree.parsers.joining import finish
from replytree.pipeline.crawl.drift import deletions_explain
from replytree.pipeline.crawl.link_rules import LinkLabeller
from replytree.pipeline.crawl.write_buffer import WriteBuffer
from replytree.pipeline.store.losses import Loss, measure_losses
from replytree.pipeline.store.merge import merge_copies
from replytree.records import Thread
from replytree.schema import OBSERVATION_COLUMNS, POSTS, THREADS
from replytree.spiders.items import ThreadItem

_LEFT_OUT = ("site", "thread_id", "created_at", "text", "quotes")
_POST_VALUES = attrgetter(*(name for name in POSTS.names if name not in _LEFT_OUT))
_THREAD_VALUES = attrgetter(*(name for name in THREADS.names if name not in OBSERVATION_COLUMNS))
_CONTENT = attrgetter("post_id", "author", "text")


@dataclass
class Reading:
    """Holds a thread as one visit read it, with its lead's row before the visit."""

    item: ThreadItem
    thread: Thread
    row: sqlite3.Row
    digest: str
    # The site was seen not to refuse training, so the reading's own word on that stands.
    may_lift_refusal: bool = False


class Merged(NamedTuple):
    reading: Reading
    thread: Thread
    loss: Loss
    is_edited: bool


def digest_of(thread: Thread) -> str:
    """Return a value that is equal for two readings that found the same."""
    times = [post.created_at and post.created_at.timestamp() for post in thread.posts]
    sources = [(quote.author, quote.post_id) for post in thread.posts for quote in post.quotes]
    # Texts are most of a thread, and `repr` would look at each of their characters.
    values = repr((_THREAD_VALUES(thread), list(map(_POST_VALUES, thread.posts)), times, sources))
    values = "\0".join([values, *(post.text for post in thread.posts)])
    return hashlib.blake2b(values.encode(errors="replace"), digest_size=8).hexdigest()


def merge_readings(
    readings: dict[str, Reading], buffer: WriteBuffer, labeller: LinkLabeller
) -> tuple[list[Merged], Batch]:
    """Return each merge before the site's link rules apply, and a batch of them with any carried columns."""
    source = buffer.read(list(readings))
    stored = list(source.to_threads())
    for copy in stored:
        labeller.restore(copy)
        _prepare(readings[copy.thread_id], copy)
    fresh = buffer.writer.without_forgotten(
        Batch.from_threads([readings[copy.thread_id].thread for copy in stored])
    )
    if len(fresh) < len(stored):
        kept = set(fresh.threads["thread_id"].to_pylist())
        return merge_readings({key: each for key, each in readings.items() if key in kept}, buffer, labeller)
    if not stored:
        return [], source
    as_read = Batch.from_threads(stored)
    carried = {name: source.posts[name] for name in source.posts.column_names if name not in POSTS.names}
    merged = merge_copies(as_read.with_columns(**carried), fresh, is_newest=True)
    results = []
    for copy, thread, loss in zip(
        stored, merged.to_threads(), measure_losses(as_read, fresh, merged), strict=True
    ):
        reading = readings[thread.thread_id]
        if reading.item.is_update:
            finish(thread)
            thread.outcome = judge_count(thread, reading.item.problem is not None)
        else:
            assemble(thread)
        is_edited = list(map(_CONTENT, copy.posts)) != list(map(_CONTENT, thread.posts))
        results.append(Merged(reading, thread, loss, is_edited))
    return results, merged


def _prepare(reading: Reading, stored: Thread) -> None:
    """Tell the merge what only the crawl knows."""
    thread, item = reading.thread, reading.item
    if not (thread.whole_at or item.is_update or item.problem) and deletions_explain(thread, stored):
        thread.whole_at = thread.seen_at
    # Times that were read in a zone which the user has since changed are no better than the new ones.
    if reading.row["thread_id"] and reading.row["visited_at"]:
        stored.utc_assumed |= json.loads(reading.row["notes"]).get("timezone") != item.lead.notes.get(
            "timezone"
        )
    stored.training_refused &= not reading.may_lift_refusal
