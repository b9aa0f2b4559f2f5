"""Parse threads and posts from Disqus's API 3.0. Its XML export is brought to the same shape."""

from replytree.anonymity import named_or_none
from replytree.parsers.api.fragments import (
    Json,
    ThreadFragment,
    absent,
    erased,
    identifier,
    label,
    whole_number,
)
from replytree.parsers.api.service import Service, with_keys
from replytree.parsers.dates import parse_time
from replytree.parsers.text import html_to_text
from replytree.parsers.urls import resolve_url
from replytree.records import Post


def recognises(reply: Json) -> bool:
    items = _items(reply) if reply.get("code") == 0 else []
    return bool(items) and isinstance(items[0], dict) and {"forum", "createdAt"} <= items[0].keys()


def read(reply: Json, url: str | None = None) -> list[ThreadFragment]:
    threads = [item["thread"] for item in _items(reply) if isinstance(item.get("thread"), dict)]
    return [read_item(item) for item in (*threads, *_items(reply))]


def site_of_forum(forum: str) -> str:
    """Name the site after the forum, since a thread's link is any address at which the widget once ran."""
    return f"{forum.lower()}.disqus.com"


def read_item(item: Json) -> ThreadFragment:
    """Read a thread or a post."""
    thread = item.get("thread", item)
    key = identifier(thread["id"] if isinstance(thread, dict) else thread)
    fragment = ThreadFragment(
        platform="disqus", site=site_of_forum(item["forum"]), key=key, root=absent(f"post-{key}")
    )
    if thread is item:
        fragment.url, fragment.counted = resolve_url(None, item.get("link")), item.get("posts")
        fragment.root = _article(item, fragment)
        fragment.withheld = "deleted thread" if item.get("isDeleted") else None
    elif item.get("isSpam"):
        fragment.left_out[str(item["id"])] = "spam"
    elif item.get("isApproved", True) or item.get("isDeleted"):
        fragment.comments = [_comment(item, fragment.root.post_id)]
    else:
        fragment.left_out[str(item["id"])] = "unapproved"
    return fragment


def _items(reply: Json) -> list[Json]:
    response = reply.get("response")
    return response if isinstance(response, list) else [response]


def _article(thread: Json, fragment: ThreadFragment) -> Post:
    """Build the root, leaving out the thread's `author`, who is only the forum's owner."""
    return Post(
        post_id=fragment.root.post_id,
        created_at=parse_time(thread.get("createdAt")),
        created_text=label(thread.get("createdAt")),
        title=label(thread.get("clean_title") or thread.get("title")),
        text=html_to_text(thread.get("message") or "").text,
        url=fragment.url,
        score=_net_votes(thread),
    )


def _net_votes(item: Json) -> int | None:
    likes = whole_number(item.get("likes"))
    return None if likes is None else likes - (whole_number(item.get("dislikes")) or 0)


def _comment(item: Json, root_id: str) -> Post:
    text, quotes = html_to_text(item.get("message") or "")
    author = item.get("author") or {}
    name, account = label(author.get("name")), label(author.get("username"))
    post = Post(
        post_id=identifier(item["id"]),
        parent_id=label(item.get("parent")) or root_id,
        parent_source="stated",
        author=(name or account) if account else named_or_none(name),
        # The export has no numeric id.
        author_id=account,
        created_at=parse_time(item.get("createdAt")),
        created_text=label(item.get("createdAt")),
        text=text,
        quotes=quotes,
        score=_net_votes(item),
    )
    return erased(post) if item.get("isDeleted") else post


SERVICE = Service(
    name="disqus",
    title="Disqus",
    signatures=[with_keys("response", "forum", "createdAt")],
    recognises=recognises,
    read=read,
    lists_every_page=True,
)
