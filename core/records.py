"""Define the records that parsers produce and datasets store. docs/dataset.md defines each field.

Their fields are the dataset's columns. To add a column, append a field that has a default.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from replytree.outcomes import Outcome
from replytree.outline import as_html

ParentSource = Literal["stated", "nested", "capped", "quoted"]
TRUE_SOURCES: tuple[ParentSource, ...] = ("stated", "nested")


@dataclass(slots=True)
class Quote:
    text: str
    author: str | None = None
    post_id: str | None = None


@dataclass(slots=True, kw_only=True)
class Post:
    """Holds an article, opening post or comment. `assemble` fills in `site`, `thread_id` and `position`."""

    site: str = ""
    thread_id: str = ""
    post_id: str
    position: int = 0
    parent_id: str | None = None
    parent_source: ParentSource | None = None
    author: str | None = None
    author_id: str | None = None
    created_at: datetime | None = None
    created_text: str | None = None
    title: str | None = None
    text: str = ""
    quotes: list[Quote] = field(default_factory=list)
    url: str | None = None
    deleted: bool = False
    # Net votes or likes, as the site shows them.
    score: int | None = None


@dataclass(slots=True, kw_only=True)
class Thread:
    """Holds a root and its comments, root first."""

    site: str
    thread_id: str
    posts: list[Post]
    url: str | None = None
    platform: str | None = None
    language: str | None = None
    depth_cap: int | None = None
    comments_expected: int | None = None
    fetched_at: datetime | None = None
    outcome: Outcome = Outcome.OK
    # Times were shown without a zone, and none was given.
    utc_assumed: bool = False
    # Positions follow the nested display, which gives the tree away.
    display_ordered: bool = False
    # The site signals that its content is not for training AI.
    training_refused: bool = False
    # The subreddit, forum or category.
    section: str | None = None
    # The latest time at which this copy is known to be current: `fetched_at`, or its file's latest post.
    seen_at: datetime | None = None
    # When a copy was last seen to hold every comment, so that an earlier comment which it lacks was deleted.
    whole_at: datetime | None = None
    # Why the site may have withdrawn some of this copy. Such a thread is kept, but not published.
    held_back: str | None = None
    # Such as "test", where an export says. It becomes a column of the posts.
    split: str | None = None

    @property
    def root(self) -> Post:
        return self.posts[0]

    @property
    def comments(self) -> list[Post]:
        return self.posts[1:]

    @property
    def title(self) -> str | None:
        return self.root.title

    @property
    def comments_found(self) -> int:
        return sum(not post.deleted for post in self.comments)

    def _repr_html_(self) -> str:
        return as_html(self.posts)
