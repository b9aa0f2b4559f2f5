"""Parse the Guardian's `/discussion-api/discussion//p/KEY`, threaded or not."""

import re
from dataclasses import replace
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
from replytree.parsers.urls import resolve_url
from replytree.records import Post, Thread

SITE = "theguardian.com"
_KEY_IN_PAGE = re.compile(rb'shortUrlId(?:"|&quot;):\s*(?:"|&quot;)/(p/\w+)')
_CLOSED_TO_COMMENTS = re.compile(rb'"commentable":\s*false')


def recognises(reply: Json) -> bool:
    discussion = reply.get("discussion")
    return isinstance(discussion, dict) and str(discussion.get("key")).startswith("/p/")


def read(reply: Json, url: str | None = None) -> list[ThreadFragment]:
    discussion = reply["discussion"]
    address = resolve_url(None, discussion.get("webUrl"))
    fragment = _fragment(discussion["key"].strip("/"), address)
    # The API has no article text, so this root gives way to one from the article's page.
    fragment.root.title, fragment.root.url = label(discussion.get("title")), address
    fragment.counted = discussion.get("commentCount")
    # A discussion from before threading offered no way to reply.
    top_level = fragment.root.post_id if discussion.get("isThreaded", True) else None
    for comment in discussion["comments"]:
        fragment.comments.append(_post(comment, top_level))
        fragment.comments += [
            _post(answer, identifier(comment["id"])) for answer in comment.get("responses") or ()
        ]
    return [fragment]


def read_article(html: bytes, page: Thread) -> ThreadFragment | None:
    """Return the article as the root of its discussion, or None if the page takes no comments."""
    found = _KEY_IN_PAGE.search(html)
    if not found or _CLOSED_TO_COMMENTS.search(html):
        return None
    fragment = _fragment(found[1].decode(), page.url)
    fragment.root, fragment.language = replace(page.root, post_id=fragment.root.post_id), page.language
    return fragment


def _fragment(key: str, url: str | None) -> ThreadFragment:
    root = absent(f"post-{key.removeprefix('p/')}")
    section = urlsplit(url or "").path.lstrip("/").partition("/")[0] or None
    return ThreadFragment(
        platform="guardian", site=SITE, key=key, root=root, url=url, section=section, counts_all=True
    )


def _post(comment: Json, shown_under: str | None) -> Post:
    text, quotes = html_to_text(comment.get("body") or "")
    profile = comment.get("userProfile") or {}
    parent_id = label((comment.get("responseTo") or {}).get("commentId")) or shown_under
    post = Post(
        post_id=identifier(comment["id"]),
        parent_id=parent_id,
        parent_source="stated" if parent_id else None,
        author=label(profile.get("displayName")),
        author_id=label(profile.get("userId")),
        created_at=parse_time(comment.get("isoDateTime")),
        created_text=label(comment.get("date")),
        text=text,
        quotes=quotes,
        url=resolve_url(None, comment.get("webUrl")),
        score=whole_number(comment.get("numRecommends")),
    )
    return post if comment.get("status", "visible") == "visible" else erased(post)


SERVICE = Service(
    name="guardian",
    title="Guardian",
    signatures=[with_keys("discussion", "commentCount", "comments")],
    recognises=recognises,
    read=read,
    always_threaded=True,
    lists_every_page=True,
)
