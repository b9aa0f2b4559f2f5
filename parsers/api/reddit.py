"""Parse Reddit's listings, and the bare comments and submissions of Pushshift's dumps."""

import re
from collections.abc import Iterator

from replytree.parsers.api.fragments import Json, ThreadFragment, absent, erased, label, whole_number
from replytree.parsers.api.markdown import markdown_to_text
from replytree.parsers.api.service import Service, with_keys
from replytree.parsers.dates import parse_time
from replytree.parsers.text import Text
from replytree.records import Post

SITE = "reddit.com"
GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")
_SPOILER = re.compile(r">!(.+?)!<")


def recognises(reply: Json) -> bool:
    if reply.get("kind") in ("Listing", "t1", "t3"):
        return "data" in reply
    if isinstance(wrapped := reply.get("data") or reply.get("json"), list | dict):
        first = wrapped[0] if isinstance(wrapped, list) else wrapped
        return isinstance(first, dict) and recognises(first)
    return "things" in reply or _is_comment(reply) or _is_submission(reply)


def read(reply: Json, url: str | None = None) -> list[ThreadFragment]:
    return [_comment(thing) if _is_comment(thing) else _submission(thing) for thing in _things(reply)]


def reddit_text(source: str) -> Text:
    """Convert Reddit's Markdown to text, without taking a spoiler for a quote."""
    source = _unescaped(source)
    return markdown_to_text(_SPOILER.sub(r"\1", source) if ">!" in source else source)


def _unescaped(source: str) -> str:
    return source.replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&")


def _is_comment(thing: Json) -> bool:
    return "link_id" in thing and "parent_id" in thing and "body" in thing and "id" in thing


def _is_submission(thing: Json) -> bool:
    return all(name in thing for name in ("id", "title", "num_comments", "created_utc"))


def _things(reply: Json) -> Iterator[Json]:
    """Yield every comment and submission. A `more` stub is skipped, and shows in the submission's count."""
    waiting = [reply]
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, list):
            waiting += reversed(thing)
        elif isinstance(thing, dict):
            if _is_comment(thing) or _is_submission(thing):
                yield thing
            waiting += filter(None, map(thing.get, ("replies", "children", "data", "json", "things")))


def _fragment(key: str, thing: Json) -> ThreadFragment:
    url = f"https://www.{SITE}/comments/{key}"
    return ThreadFragment(
        platform="reddit",
        site=SITE,
        key=key,
        root=absent(key),
        url=url,
        section=label(thing.get("subreddit")),
        counts_all=True,
    )


def _comment(thing: Json) -> ThreadFragment:
    fragment = _fragment(_bare_id(thing["link_id"]), thing)
    post = _post(thing, thing["body"] or "")
    # Some dumps have null for the submission, and a number in base 10 for a comment.
    parent = thing["parent_id"] or fragment.key
    post.parent_id, post.parent_source = _bare_id(parent), "stated"
    fragment.comments = [erased(post) if thing["body"] in GONE or _was_deleted_later(thing) else post]
    return fragment


def _submission(thing: Json) -> ThreadFragment:
    fragment = _fragment(_bare_id(thing["id"]), thing)
    if _was_deleted_later(thing):
        # Reddit goes on showing the title.
        thing = thing | {"selftext": "", "author": None}
    source = thing.get("selftext") or ""
    fragment.root = _post(thing, "" if source in GONE else source)
    fragment.root.title = label(_unescaped(thing["title"] or ""))
    fragment.counted = thing["num_comments"]
    return fragment


def _was_deleted_later(thing: Json) -> bool:
    """Return whether Arctic Shift, which keeps the text, found it gone on its second visit."""
    return "_meta" in thing and bool((thing["_meta"] or {}).get("was_deleted_later"))


def _post(thing: Json, source: str) -> Post:
    text, quotes = reddit_text(source)
    author = None if thing.get("author") in GONE else label(thing.get("author"))
    permalink = label(thing.get("permalink"))
    return Post(
        post_id=_bare_id(thing["id"]),
        author=author,
        author_id=author,
        created_at=parse_time(thing.get("created_utc")),
        created_text=label(thing.get("created_utc")),
        text=text,
        quotes=quotes,
        url=f"https://www.{SITE}{permalink}" if permalink and permalink[0] == "/" else None,
        score=None if thing.get("score_hidden") else whole_number(thing.get("score")),
    )


def _bare_id(name: str | int) -> str:
    if isinstance(name, str):
        return name.rpartition("_")[2]
    digits = ""
    while name > 0:
        name, digit = divmod(name, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits


SERVICE = Service(
    name="reddit",
    title="Reddit",
    signatures=[
        [r'"kind"\s*:\s*"Listing"'],
        with_keys("link_id", "parent_id", "author", "body", "created_utc"),
        with_keys("selftext", "num_comments", "created_utc"),
    ],
    recognises=recognises,
    read=read,
    always_threaded=True,
)
