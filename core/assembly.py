"""Turn a root and loose comments into a valid, ordered thread. docs/dataset.md gives the rules."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from replytree.quotes import link_quotes, split_quotes
from replytree.records import Post, Thread

# Longer numbers are random (Blogger's), and say nothing of order.
_LONGEST_SERIAL = 15


class Fault(NamedTuple):
    kind: Literal["duplicate id", "missing parent", "cycle", "reply before its parent"]
    post_id: str


def assemble(thread: Thread) -> list[Fault]:
    """Repair, order and number `thread.posts` in place, and fill in their quotes.

    The root comes first; the comments may be in any order. Running it again changes nothing.
    """
    faults = repair_links(thread)
    _sort(thread)
    for position, post in enumerate(thread.posts):
        post.site, post.thread_id, post.position = thread.site, thread.thread_id, position
        post.quotes = post.quotes or split_quotes(post.text)[1]
    link_quotes(thread.posts)
    positions: dict[str | None, int] = {post.post_id: post.position for post in thread.posts}
    early = (post for post in thread.posts if positions.get(post.parent_id, 0) > post.position)
    return faults + [Fault("reply before its parent", post.post_id) for post in early]


def latest_versions(parts: Iterable[tuple[Iterable[Post], bool]]) -> list[Post]:
    """Join the pages or records of one copy of a thread, each given with whether its time is known.

    As when copies are merged, a later version of a post wins, a placeholder replaces nothing, and only a
    dated part puts a deleted post back. Duplicates within a part stay, for `assemble` to report.
    """
    versions: dict[str, tuple[int, list[Post]]] = {}
    for index, (posts, is_dated) in enumerate(parts):
        for post in posts:
            if (known := versions.get(post.post_id)) is None:
                versions[post.post_id] = index, [post]
            elif known[0] == index:
                known[1].append(post)
            elif not _is_placeholder(post):
                earlier = known[1][0]
                if is_dated or post.deleted or not earlier.deleted or _is_placeholder(earlier):
                    versions[post.post_id] = index, [post]
    return [post for _, posts in versions.values() for post in posts]


def _is_placeholder(post: Post) -> bool:
    return post.deleted and not post.text and post.created_at is None and post.parent_id is None


def repair_links(thread: Thread) -> list[Fault]:
    """Keep one post for each id, add placeholders for missing parents, and cut cycles."""
    root = thread.root
    root.parent_id = root.parent_source = None
    faults = []
    by_id = {root.post_id: root}
    for post in thread.comments:
        if post.post_id in by_id:
            faults.append(Fault("duplicate id", post.post_id))
        if post.post_id not in by_id or (by_id[post.post_id].deleted and post.post_id != root.post_id):
            by_id[post.post_id] = post
    thread.posts = []
    for post in list(by_id.values()):
        if post.parent_id is None:
            post.parent_source = None
        elif post.parent_id not in by_id:
            faults.append(Fault("missing parent", post.post_id))
            by_id[post.parent_id] = Post(post_id=post.parent_id, deleted=True)
            thread.posts.append(by_id[post.parent_id])
        thread.posts.append(post)
    return faults + _cut_cycles(by_id)


def _cut_cycles(by_id: dict[str, Post]) -> list[Fault]:
    faults = []
    reached_from: dict[str, str] = {}
    for start in by_id:
        current: str | None = start
        while current is not None and current not in reached_from:
            reached_from[current] = start
            current = by_id[current].parent_id
            if current is not None and reached_from.get(current) == start:
                by_id[current].parent_id = by_id[current].parent_source = None
                faults.append(Fault("cycle", current))
    return faults


def _sort(thread: Thread) -> None:
    root, comments = thread.root, thread.comments
    replies = [post for post in comments if post.parent_id not in (None, root.post_id)]
    if _has_serial_ids(comments, replies):
        comments.sort(key=lambda post: int(post.post_id))
    else:
        undated = sum(post.created_at is None and not post.deleted for post in comments)
        thread.display_ordered |= bool(replies) and 2 * undated > len(comments)
    times = _times_for_sorting(comments, replies)
    thread.posts = [root, *sorted(comments, key=lambda post: times[post.post_id])]


def _has_serial_ids(comments: Iterable[Post], replies: Iterable[Post]) -> bool:
    if not all(post.post_id.isdecimal() and len(post.post_id) <= _LONGEST_SERIAL for post in comments):
        return False
    steps = [int(post.post_id) - int(post.parent_id or 0) for post in replies]
    return 4 * sum(step < 0 for step in steps) <= len(steps)


def _times_for_sorting(comments: list[Post], replies: list[Post]) -> dict[str | None, float]:
    """Give an undated comment the time of the one listed before it, or of its first reply if earlier."""
    first_reply: dict[str | None, float] = {}
    for post in replies:
        if post.created_at:
            written = post.created_at.timestamp()
            first_reply[post.parent_id] = min(written, first_reply.get(post.parent_id, written))
    times: dict[str | None, float] = {}
    latest = float("-inf")
    for post in comments:
        if post.created_at:
            times[post.post_id] = latest = post.created_at.timestamp()
        else:
            guess = max(latest, times.get(post.parent_id, latest))
            times[post.post_id] = min(guess, first_reply.get(post.post_id, guess))
    return times
