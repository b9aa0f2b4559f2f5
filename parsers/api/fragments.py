"""A thread arrives in parts, such as the pages of an API or the records of a dump."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from replytree.outcomes import Outcome
from replytree.records import Post, Thread

Json = Any
# What a parser raises on JSON that is not of the shape that it knows.
WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(slots=True, kw_only=True)
class ThreadFragment:
    """What one reply or record says about one thread."""

    platform: str
    site: str
    # The service's id for the thread.
    key: str
    root: Post
    comments: list[Post] = field(default_factory=list)
    url: str | None = None
    language: str | None = None
    depth_cap: int | None = None
    fetched_at: datetime | None = None
    utc_assumed: bool = False
    # The service's count of comments, and whether it includes those deleted or left out.
    counted: int | None = None
    counts_all: bool = False
    # Some comments, or some of their text, are known to be missing.
    is_cut: bool = False
    # The reason for each comment that stays out, by its id.
    left_out: dict[str, str] = field(default_factory=dict)
    # The reason why the whole thread stays out.
    withheld: str | None = None

    @property
    def thread_id(self) -> str:
        return f"{self.site}/{self.key}"


def absent(post_id: str) -> Post:
    """Stands for a post that this part does not hold."""
    return Post(post_id=post_id, deleted=True)


def erased(post: Post) -> Post:
    """What is kept of a deleted post: its place in the tree and in time."""
    return Post(
        post_id=post.post_id,
        parent_id=post.parent_id,
        parent_source=post.parent_source,
        created_at=post.created_at,
        created_text=post.created_text,
        deleted=True,
    )


def label(value: Json) -> str | None:
    """A name, title or id as one line that UTF-8 can hold; JSON allows half a surrogate pair."""
    # pandas writes a column of ids with gaps as 12.0.
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    line = " ".join(str("" if value is None else value).split())
    return (line if line.isascii() else line.encode(errors="replace").decode()) or None


def identifier(value: Json) -> str:
    if name := label(value):
        return name
    raise ValueError("an id is missing")


def checked(part: ThreadFragment) -> ThreadFragment:
    """Raise one of WRONG_SHAPE for an id that no table can hold, while it costs only this part."""
    ids = [name for post in (part.root, *part.comments) for name in (post.post_id, post.parent_id or "")]
    "".join([part.thread_id, part.url or "", *ids]).encode()
    count = label(part.counted) or ""
    part.counted = int(count) if count.isdecimal() and len(count) < 10 else None
    return part


def left_out_of(parts: Sequence[ThreadFragment]) -> dict[str, str]:
    """The comments that stay out, going by the last part that mentions each."""
    left_out: dict[str, str] = {}
    for part in parts:
        for post in part.comments if left_out else ():
            left_out.pop(post.post_id, None)
        left_out |= part.left_out
    return left_out


def join(parts: Sequence[ThreadFragment]) -> Thread:
    """One thread, not yet assembled. A later part's version of a post replaces an earlier part's."""
    latest_first = [checked(part) for part in reversed(parts)]
    newest, left_out = latest_first[0], left_out_of(parts)
    comments = _latest_comments(parts, left_out)
    roots = (part.root for part in latest_first if not part.root.deleted or part.root.created_at)
    thread = Thread(
        site=newest.site,
        thread_id=newest.thread_id,
        posts=[next(roots, newest.root), *comments],
        platform=newest.platform,
        url=next((part.url for part in latest_first if part.url), None),
        language=next((part.language for part in latest_first if part.language), None),
        depth_cap=newest.depth_cap,
        fetched_at=newest.fetched_at,
        utc_assumed=any(part.utc_assumed for part in parts),
    )
    found = thread.comments_found
    counting = next((part for part in latest_first if part.counted is not None), newest)
    if counting.counted is not None:
        unreadable = len(comments) - found + len(left_out) if counting.counts_all else 0
        thread.comments_expected = max(counting.counted - unreadable, 0)
    if found < (thread.comments_expected or 0) or newest.is_cut:
        thread.outcome = Outcome.INCOMPLETE
    elif not found:
        thread.outcome = Outcome.NO_COMMENTS
    return thread


def _latest_comments(parts: Sequence[ThreadFragment], left_out: dict[str, str]) -> list[Post]:
    """Two posts with one id in the same part both stay, for `assemble` to report."""
    last_part = {post.post_id: index for index, part in enumerate(parts) for post in part.comments}
    return [
        post
        for index, part in enumerate(parts)
        for post in part.comments
        if last_part[post.post_id] == index and post.post_id not in left_out
    ]
