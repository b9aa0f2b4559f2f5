"""Decide when a fresh reading of a thread may not replace the stored one."""

from typing import NamedTuple

from replytree.outcomes import Outcome
from replytree.records import Thread

# Losing over half of this many comments, with no count to confirm it, looks like a change of markup.
_FEWEST_FOR_A_FALL = 6
_UNREADABLE = (Outcome.SCRIPT_LOADED, Outcome.UNKNOWN_MARKUP)


class StoredCounts(NamedTuple):
    """Holds what is known of the stored thread without reading it."""

    thread_id: str
    comments: int
    expected: int | None = None
    digest: str | None = None


def looks_like_drift(thread: Thread, stored: StoredCounts) -> bool:
    before, found = stored.comments, thread.comments_found
    is_confirmed = thread.comments_expected is not None and len(thread.comments) >= thread.comments_expected
    if not before or is_confirmed:
        return False
    has_fallen = not found or (before >= _FEWEST_FOR_A_FALL and 2 * found < before)
    is_partial = found and thread.outcome is Outcome.INCOMPLETE
    return (has_fallen and not is_partial) or thread.thread_id != stored.thread_id


def may_lack_comments(thread: Thread, stored: StoredCounts) -> bool:
    """Return whether a read is partial. Some sites always count more, so only a wider gap shows that."""
    if thread.outcome is not Outcome.INCOMPLETE:
        return thread.outcome in _UNREADABLE
    if thread.comments_expected is None or stored.expected is None:
        return True
    return not 0 < thread.comments_expected - thread.comments_found <= stored.expected - stored.comments


def deletions_explain(thread: Thread, stored: Thread) -> bool:
    """Return whether the site's count has fallen by one for each branch that is gone.

    WordPress still counts the replies to a comment in the bin, but no longer shows them.
    """
    if thread.comments_expected is None or stored.comments_expected is None:
        return False
    before, now = ({post.post_id for post in each.comments if not post.deleted} for each in (stored, thread))
    gone = before - now
    branches = sum(post.post_id in gone and post.parent_id not in gone for post in stored.comments)
    return 0 < branches <= stored.comments_expected + len(now - before) - thread.comments_expected
