"""Parse Discourse's `/t/ID.json` and `/t/ID/posts.json`. A post's id is its number in the topic."""

import re
from urllib.parse import urlsplit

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
from replytree.parsers.urls import site_of
from replytree.records import Post

_LEFT_OUT_TYPES = {"3": "moderation notice", "4": "private"}
_LIKE = 2
_UPLOADED_AVATAR = re.compile(r"(?:https?:)?(//)?(.*?)/user_avatar/([^/]+)/")


def recognises(reply: Json) -> bool:
    return "post_stream" in reply


def read(reply: Json, url: str | None) -> list[ThreadFragment]:
    posts = reply["post_stream"]["posts"]
    topic = identifier(reply["id"] if "id" in reply else posts[0]["topic_id"])
    forum = url.rpartition("/t/")[0] if url else _forum_in_avatars(posts)
    address = f"{forum}/t/{reply.get('slug') or _slug_of(posts)}/{topic}" if forum else None
    fragment = ThreadFragment(
        platform="discourse",
        site=site_of(forum),
        key=topic_key(forum, topic),
        root=absent("1"),
        url=address,
        # A topic has only its category's number, which the spider replaces with the name.
        section=label(reply.get("category_id")),
        counted=_counted(reply),
        counts_all=True,
        withheld="private" if reply.get("archetype") == "private_message" else None,
    )
    for fields in posts:
        if reason := _LEFT_OUT_TYPES.get(str(label(fields.get("post_type")))):
            fragment.left_out[identifier(fields["post_number"])] = reason
        elif identifier(fields["post_number"]) == "1":
            fragment.root = _post(fields, topic, address)
            fragment.root.title = label(reply.get("title"))
        else:
            fragment.comments.append(_post(fields, topic, address))
    return [fragment]


def topic_key(forum: str, topic: str) -> str:
    """Prefix a topic's id with its forum's folder, since each forum on a host has its own numbering."""
    return f"{urlsplit(forum).path}/{topic}".lstrip("/")


def _post(fields: Json, topic: str, address: str | None) -> Post:
    text, quotes = html_to_text(fields.get("cooked") or "", topic=topic)
    # Null means either "answers the opening post" or "used the topic's Reply button", so it stays null.
    target = label(fields.get("reply_to_post_number"))
    number = identifier(fields["post_number"])
    post = Post(
        post_id=number,
        parent_id=target,
        parent_source="stated" if target else None,
        author=label(fields.get("username")),
        author_id=label(fields.get("user_id")),
        created_at=parse_time(fields.get("created_at")),
        created_text=label(fields.get("created_at")),
        text=text,
        quotes=quotes,
        url=address and f"{address}/{number}",
        score=_likes(fields),
    )
    return erased(post) if any(map(fields.get, ("hidden", "user_deleted", "deleted_at"))) else post


def _likes(fields: Json) -> int | None:
    """Count a post's likes. Its `score` is a rank that readers never see."""
    if (actions := fields.get("actions_summary")) is None:
        return None
    return whole_number(next((action.get("count", 0) for action in actions if action["id"] == _LIKE), 0))


def _counted(reply: Json) -> int | None:
    if "posts_count" not in reply:
        return None
    return int(len(reply["post_stream"].get("stream") or ()) or reply["posts_count"]) - 1


def _slug_of(posts: list[Json]) -> str:
    return str(posts[0].get("topic_slug") or "-") if posts else "-"


def _forum_in_avatars(posts: list[Json]) -> str:
    """Find the forum's address in those of uploaded avatars, the only place where a reply names it."""
    for post in posts:
        if found := _UPLOADED_AVATAR.match(post.get("avatar_template") or ""):
            is_on_cdn, folder, host = found.groups()
            return f"https://{host}{'' if is_on_cdn else folder}"
    return ""


SERVICE = Service(
    name="discourse",
    title="Discourse",
    signatures=[with_keys("post_stream")],
    recognises=recognises,
    read=read,
    always_threaded=True,
)
