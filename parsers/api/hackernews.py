"""Parse Hacker News items, from Algolia's `/items/ID` (a tree) or Firebase's `/item/ID.json` (one item)."""

from collections.abc import Iterator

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
from replytree.records import Post

SITE = "news.ycombinator.com"
_TYPES = ("story", "comment", "poll", "pollopt", "job")
_GONE = ("[deleted]", "[dead]", "[flagged]", "[delayed]")


def recognises(reply: Json) -> bool:
    return _is_tree(reply) or is_single_item(reply)


def is_single_item(reply: Json) -> bool:
    has_fields = "by" in reply or "deleted" in reply
    return has_fields and reply.get("type") in _TYPES and "id" in reply and "time" in reply


def read(reply: Json, url: str | None = None) -> list[ThreadFragment]:
    """Read a tree or a single item.

    The top of a tree is its root, even if it is a comment. A single comment names only its parent,
    which stands as the root until the caller finds the story above it.
    """
    top, *below = _items(reply)
    is_lone_comment = not _is_tree(reply) and top.get("parent") is not None
    key = identifier(top["parent" if is_lone_comment else "id"])
    fragment = ThreadFragment(platform="hackernews", site=SITE, key=key, root=absent(key), url=item_url(key))
    if top.get("type") == "pollopt":
        fragment.withheld = "poll option"
    elif is_lone_comment:
        fragment.comments = [_post(top)]
    else:
        fragment.root, fragment.counted = _post(top), top.get("descendants")
    fragment.comments += [_post(item) for item in below if item.get("type") != "pollopt"]
    return [fragment]


def item_url(item_id: str) -> str:
    return f"https://{SITE}/item?id={item_id}"


def _is_tree(reply: Json) -> bool:
    children = reply.get("children")
    if not isinstance(children, list) or "id" not in reply:
        return False
    return any("created_at_i" in item for item in _items(reply))


def _items(top: Json) -> Iterator[Json]:
    """Yield an item and all those nested in it, under whatever key the client that saved them chose."""
    waiting = [top]
    while waiting:
        item = waiting.pop()
        yield item
        for value in item.values():
            if isinstance(value, list):
                # Algolia gives a deleted item as its id and its children alone.
                waiting += [
                    {"parent_id": item["id"]} | child for child in reversed(value) if _is_child(child)
                ]


def _is_child(value: Json) -> bool:
    return (
        isinstance(value, dict)
        and "id" in value
        and not value.keys().isdisjoint(("parent", "parent_id", "children"))
    )


def _post(item: Json) -> Post:
    text, quotes = html_to_text(item.get("text") or "")
    author, written = label(item.get("by") or item.get("author")), item.get("time") or item.get("created_at")
    post = Post(
        post_id=identifier(item["id"]),
        parent_id=label(item.get("parent") or item.get("parent_id")),
        parent_source="stated",
        author=author,
        author_id=author,
        created_at=parse_time(written),
        created_text=label(written),
        title=label(item.get("title")),
        text=text,
        quotes=quotes,
        url=item_url(identifier(item["id"])),
        score=whole_number(item.get("score", item.get("points"))),
    )
    is_gone = item.get("deleted") or item.get("dead") or text in _GONE or not (author or text or post.title)
    return erased(post) if is_gone else post


SERVICE = Service(
    name="hackernews",
    title="Hacker News",
    signatures=[
        with_keys("created_at_i", "children"),
        [
            r'"by"\s*:|\A\s*\{\s*"deleted"\s*:\s*true',
            r'"time"\s*:',
            rf'"type"\s*:\s*"(?:{"|".join(_TYPES)})"',
        ],
    ],
    recognises=recognises,
    read=read,
    always_threaded=True,
    thread_url=item_url,
)
