"""Join a thread from fragments, such as the pages of an API or the records of a dump."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any

from replytree.assembly import latest_versions
from replytree.outcomes import Outcome
from replytree.records import Post, Thread

Json = Any
# What a parser raises on JSON that is not of the shape that it knows.
WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(slots=True, kw_only=True)
class ThreadFragment:
    """A fragment holds what one reply or record says about one thread."""

    platform: str
    site: str
    # The service's id for the thread.
    key: str
    root: Post
    comments: list[Post] = field(default_factory=list)
    url: str | None = None
    language: str | None = None
    section: str | None = None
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
    """Return a placeholder for a post that a fragment does not hold."""
    return Post(post_id=post_id, deleted=True)


def erased(post: Post) -> Post:
    """Return a deleted post with only its place in the tree and in time."""
    return Post(
        post_id=post.post_id,
        parent_id=post.parent_id,
        parent_source=post.parent_source,
        created_at=post.created_at,
        created_text=post.created_text,
        deleted=True,
    )


def label(value: Json) -> str | None:
    """Return a name, title or id as one line that UTF-8 can hold; JSON allows half a surrogate pair."""
    # pandas writes a column of ids with gaps as 12.0.
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    line = " ".join(str("" if value is None else value).split())
    return (line if line.isascii() else line.encode(errors="replace").decode()) or None


def whole_number(value: Json) -> int | None:
    """Return a score or count as an integer that a table can hold, or None if it is anything else."""
    if type(value) is not int:
        text = label(value) or ""
        value = int(text) if text.removeprefix("-").isdecimal() and len(text) < 20 else None
    return value if value is None or abs(value) < 2**31 else None


def identifier(value: Json) -> str:
    if name := label(value):
        return name
    raise ValueError("an id is missing")


def checked(fragment: ThreadFragment) -> ThreadFragment:
    """Raise one of WRONG_SHAPE for an id that no table can hold, while it costs only this fragment."""
    ids = [
        name for post in (fragment.root, *fragment.comments) for name in (post.post_id, post.parent_id or "")
    ]
    "".join([fragment.thread_id, fragment.url or "", *ids]).encode()
    count = label(fragment.counted) or ""
    fragment.counted = int(count) if count.isdecimal() and len(count) < 10 else None
    return fragment


def left_out_of(fragments: Sequence[ThreadFragment]) -> dict[str, str]:
    """Return why each comment stays out, going by the last fragment that mentions it."""
    left_out: dict[str, str] = {}
    for fragment in fragments:
        for post in fragment.comments if left_out else ():
            left_out.pop(post.post_id, None)
        left_out |= fragment.left_out
    return left_out


def join(fragments: Sequence[ThreadFragment]) -> Thread:
    """Join fragments into a thread that is not yet assembled. The latest version of each post wins."""
    if all(fragment.fetched_at for fragment in fragments):
        fragments = sorted(fragments, key=attrgetter("fetched_at"))
    latest_first = [checked(fragment) for fragment in reversed(fragments)]
    newest, left_out = latest_first[0], left_out_of(fragments)
    versions = latest_versions((each.comments, each.fetched_at is not None) for each in fragments)
    comments = [post for post in versions if post.post_id not in left_out]
    rooted = next((each for each in latest_first if not each.root.deleted or each.root.created_at), newest)
    thread = Thread(
        site=newest.site,
        thread_id=newest.thread_id,
        posts=[rooted.root, *comments],
        platform=newest.platform,
        url=next((fragment.url for fragment in latest_first if fragment.url), None),
        language=next((fragment.language for fragment in latest_first if fragment.language), None),
        section=next((fragment.section for fragment in latest_first if fragment.section), None),
        depth_cap=newest.depth_cap,
        fetched_at=newest.fetched_at,
        utc_assumed=any(fragment.utc_assumed for fragment in fragments),
    )
    found = thread.comments_found
    counting = next((fragment for fragment in latest_first if fragment.counted is not None), newest)
    if counting.counted is not None:
        unreadable = len(comments) - found + len(left_out) if counting.counts_all else 0
        thread.comments_expected = max(counting.counted - unreadable, 0)
    if found < (thread.comments_expected or 0) or newest.is_cut or rooted.is_cut:
        thread.outcome = Outcome.INCOMPLETE
    elif not found:
        thread.outcome = Outcome.NO_COMMENTS
    return thread
