"""Draw a thread as a tree, for a terminal or a notebook."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from html import escape
from typing import Protocol, TypeVar

# Deeper replies are drawn at this depth, or they would run off the screen.
_DEEPEST_DRAWN = 24


class Drawable(Protocol):
    """Names the fields of `Post` that are drawn, since `records` imports this module."""

    post_id: str
    position: int
    parent_id: str | None
    author: str | None
    created_at: datetime | None
    created_text: str | None
    title: str | None
    text: str
    deleted: bool


_P = TypeVar("_P", bound=Drawable)


def walk(posts: Sequence[_P]) -> Iterator[tuple[_P, str]]:
    """Yield each post after its parent (the root, if unknown), with the branch lines to draw before it."""
    root, ids = posts[0], {post.post_id for post in posts}
    replies = defaultdict(list)
    for post in posts[1:]:
        replies[post.parent_id if post.parent_id in ids else root.post_id].append(post)
    stack = [(root, "", "")]
    while stack:
        post, branch, trunk = stack.pop()
        yield post, branch
        trunk = trunk[: 3 * (_DEEPEST_DRAWN - 1)]
        for from_last, reply in enumerate(reversed(replies.pop(post.post_id, []))):
            fork, below = ("├─ ", "│  ") if from_last else ("└─ ", "   ")
            stack.append((reply, trunk + fork, trunk + below))


def gist(post: Drawable) -> str:
    """Return the author, and the title or the post's own words, on one line."""
    if post.deleted and not post.text:
        return "[the article is not in the source]" if post.position == 0 else "[missing]"
    text = post.text or ""
    own_words = " ".join(line for line in text.split("\n") if not line.startswith(">")).strip()
    words = (post.title if post.position == 0 else None) or own_words or text
    return " ".join(f"{post.author or 'anonymous'}: {words}".split())


def shown_time(post: Drawable) -> str | None:
    return f"{post.created_at:%Y-%m-%d %H:%M}" if post.created_at else post.created_text


def as_html(posts: Sequence[Drawable]) -> str:
    """Draw the posts as nested branches that fold."""
    parts, open_branches = [], 0
    for post, branch in walk(posts):
        depth = len(branch) // 3
        heading = [post.title, post.author or "anonymous", shown_time(post)]
        if post.parent_id is None and depth:
            heading.append("parent unknown")
        parts += [
            "</details>" * (open_branches - depth),
            '<details open style="margin:.3em 0 0 .3em;padding-left:.8em;border-left:2px solid #8884">',
            f"<summary><b>{escape(' · '.join(filter(None, heading)))}</b></summary>",
            f'<div dir="auto" style="white-space:pre-wrap">{escape(post.text or "")}</div>',
        ]
        open_branches = depth + 1
    # These classes stop a notebook from typesetting what stands between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{"</details>" * open_branches}</div>'
