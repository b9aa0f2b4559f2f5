"""Decide when a fresh reading of a thread may not replace the stored one."""

from replytree.outcomes import Outcome
from replytree.pipeline.crawl.write_buffer import StoredThread
from replytree.records import Thread

# Losing over half of this many comments, with no count to confirm it, looks like a change of markup.
_FEWEST_FOR_A_FALL = 6
_UNREADABLE = (Outcome.SCRIPT_LOADED, Outcome.UNKNOWN_MARKUP)


def looks_like_drift(thread: Thread, stored: StoredThread) -> bool:
    before, found = stored.comments_found, thread.comments_found
    is_confirmed = thread.comments_expected is not None and len(thread.comments) >= thread.comments_expected
    if not before or is_confirmed:
        return False
    has_fallen = not found or (before >= _FEWEST_FOR_A_FALL and 2 * found < before)
    is_partial = found and thread.outcome is Outcome.INCOMPLETE
    return (has_fallen and not is_partial) or thread.thread_id != stored.thread_id


def may_lack_comments(thread: Thread, stored: StoredThread) -> bool:
    """Return whether a read is partial. Some sites always count more, so only a wider gap shows that."""
    if thread.outcome is not Outcome.INCOMPLETE:
        return thread.outcome in _UNREADABLE
    if thread.comments_expected is None or stored.comments_expected is None:
        return True
    return (
        not 0
        < thread.comments_expected - thread.comments_found
        <= stored.comments_expected - stored.comments_found
    )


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
