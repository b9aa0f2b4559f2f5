"""Measure what a merge would take from stored threads, and tell a collapse from ordinary deletions."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.anonymity import named_or_none
from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Column, Mask, as_mask, as_times, find, joined, take_rows
from replytree.pipeline.store.merge_values import post_keys

# The values of the thread column `held_back`.
LOSS, REUSED_IDS, MISSING, DRIFT, UNCHECKED = "loss", "reused_ids", "missing", "drift", "unchecked"

# A site may lose this many posts in one run whatever its size, unless they are most of it.
ORDINARY_LOSS = 10
_MOST_ACCOUNTS_CLOSED = 2
_SHORTEST_HALF = 20
_WORD = re.compile(r"\w+")
# A post's date moves by up to a day with the time zone, and by another where it is shown as "yesterday".
_REDATED = 2 * 86400e6


class Loss(NamedTuple):
    """Counts what one thread would lose."""

    # Posts that would be removed, blanked, replaced by other words, or left without their author.
    posts: int = 0
    # How many separate deletions that takes, where a post takes its replies with it.
    deletions: int = 0
    # Most ids that the copies share now belong to other posts.
    has_reused_ids: bool = False

    def __bool__(self) -> bool:
        return bool(self.posts or self.has_reused_ids)


def measure_losses(stored: Batch, fresh: Batch, merged: Batch) -> list[Loss]:
    """Compare three batches of the same threads: both copies, and their merge."""
    keys, is_live = post_keys(stored), ~as_mask(stored.posts["deleted"])
    after = take_rows(merged.posts.select(["text", "deleted", "author"]), find(keys, post_keys(merged)))
    is_lost = is_live & (as_mask(after["deleted"].fill_null(True)) | is_rewritten(stored, after["text"]))
    if is_lost.any():
        # A post whose id is a digest may come back under another.
        is_new = find(post_keys(merged), keys) < 0
        texts = [joined(each.thread_of_row, each.posts["text"]) for each in (stored, merged)]
        is_lost &= find(texts[0], texts[1].filter(is_new & ~as_mask(merged.posts["deleted"]))) < 0
    is_lost |= _has_lost_names(stored, after)
    parents = stored.rows_of("parent_id")
    is_deletion = is_lost & ~(is_lost[parents] & (parents > stored.root_of_row))
    counts = (*map(stored.count_by_thread, (is_lost, is_deletion)), _has_reused_ids(stored, fresh))
    return list(map(Loss, *(each.tolist() for each in counts)))


def is_large(losses: Iterable[Loss], stored_comments: int) -> bool:
    """Return whether one run's losses on a site are more than its people's ordinary deletions explain."""
    posts = deletions = 0
    for loss in losses:
        posts, deletions = posts + loss.posts, deletions + loss.deletions
    if deletions <= 1:
        return posts > ORDINARY_LOSS and posts >= stored_comments
    usual = max(ORDINARY_LOSS, min(stored_comments / 10, 500 + stored_comments / 100))
    return posts > usual or (posts > 2 and 4 * posts >= 3 * stored_comments)


def is_rewritten(batch: Batch, texts: Column) -> Mask:
    """Mark the rows of which these other texts keep under a third of the words."""
    is_changed = as_mask(pc.not_equal(batch.posts["text"], texts))
    pairs = zip(*(each.filter(is_changed).to_pylist() for each in (batch.posts["text"], texts)), strict=True)
    is_changed[np.flatnonzero(is_changed)] = [_has_few_words_of(old, new) for old, new in pairs]
    return is_changed


def _has_few_words_of(old: str, new: str) -> bool:
    half = len(old) // 2
    # Most edits leave one half alone, which is quicker to see.
    if half > _SHORTEST_HALF and (old[:half] in new or old[half:] in new):
        return False
    words = set(_WORD.findall(old.lower()))
    return 3 * len(words.intersection(_WORD.findall(new.lower()))) < len(words)


def _has_lost_names(stored: Batch, after: pa.Table) -> Mask:
    """Mark the posts that would lose their author, in threads where more people would than close accounts."""
    before = stored.posts["author"]
    is_lost = as_mask(before.is_valid()) & ~as_mask(pc.equal(before, after["author"]))
    is_lost &= ~as_mask(after["deleted"].fill_null(True))
    rows = np.flatnonzero(is_lost)
    names = zip(before.take(rows).to_pylist(), after["author"].take(rows).to_pylist(), strict=True)
    is_lost[rows] = [bool(named_or_none(old) and not named_or_none(new)) for old, new in names]
    people = set(zip(stored.thread_of_row[is_lost].tolist(), before.filter(is_lost).to_pylist(), strict=True))
    counts = np.bincount([thread for thread, _ in people], minlength=len(stored))
    return np.asarray(is_lost & (counts[stored.thread_of_row] > _MOST_ACCOUNTS_CLOSED))


def _has_reused_ids(stored: Batch, fresh: Batch) -> Mask:
    old = stored.posts
    new = take_rows(
        fresh.posts.select(["text", "deleted", "author", "created_at"]),
        find(post_keys(stored), post_keys(fresh)),
    )
    is_shared = ~as_mask(old["deleted"]) & ~as_mask(new["deleted"].fill_null(True))
    is_shared &= as_mask(pc.not_equal(new["text"], ""))
    is_changed = is_shared & as_mask(pc.not_equal(old["text"], new["text"]))
    if not is_changed.any():
        return np.zeros(len(stored), bool)
    shift = np.abs(as_times(old["created_at"]) - as_times(new["created_at"]))
    is_renamed, shared = pc.not_equal(old["author"], new["author"]), stored.count_by_thread(is_shared)
    # With neither dates nor names, only the words of several posts can tell.
    has_only_words = np.isnan(shift) & as_mask(is_renamed.is_null()) & (shared > 1)[stored.thread_of_row]
    is_redated, is_reworded = is_changed & (shift > _REDATED), is_shared & is_rewritten(stored, new["text"])
    is_other = is_redated | (is_reworded & (as_mask(is_renamed) | has_only_words))
    # The root may be alike in both, as a platform's welcome post is.
    is_comment = is_shared & stored.is_comment
    others, comments = stored.count_by_thread(is_other), stored.count_by_thread(is_comment)
    other_comments = stored.count_by_thread(is_comment & is_redated & is_reworded)
    has_comments = stored.threads["comments_found"].to_numpy() > 0
    return np.asarray(has_comments & ((2 * others > shared) | (2 * other_comments > comments)))
