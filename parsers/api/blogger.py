"""Parse Blogger's feeds of posts and of comments, with `alt=json`."""

import re

from replytree.anonymity import named_or_none
from replytree.parsers.api.fragments import Json, ThreadFragment, absent, erased, label
from replytree.parsers.api.service import Service
from replytree.parsers.dates import parse_time
from replytree.parsers.text import html_to_text
from replytree.parsers.urls import resolve_url, site_of
from replytree.records import Post

_ENTRY_ID = re.compile(r"tag:blogger\.com,1999:blog-\d+\.(?:post|page)-(\d+)")
_LAST_NUMBER = re.compile(r"/(\d+)(?:\?.*)?$")
_PROFILE = re.compile(r"blogger\.com/profile/(\d+)")
# A reply to a reply is stored as a reply to the comment above both.
_DEPTH_CAP = 2


def recognises(reply: Json) -> bool:
    top = reply.get("feed") or reply.get("entry")
    return isinstance(top, dict) and "tag:blogger.com,1999:" in str(top.get("id"))


def read(reply: Json, url: str | None) -> list[ThreadFragment]:
    site = "" if site_of(url) == "blogger.com" else site_of(url)
    return [read_entry(entry, site) for entry in entries_of(reply)]


def entries_of(reply: Json) -> list[Json]:
    return list(reply["feed"].get("entry", [])) if "feed" in reply else [reply["entry"]]


def link_of(entry: Json, relation: str) -> str | None:
    links = (link["href"] for link in entry.get("link", []) if link.get("rel") == relation)
    return resolve_url(None, next(links, None), keep_fragment=True)


def read_entry(entry: Json, site: str) -> ThreadFragment:
    post = _post(entry)
    # Despite its name, this is the blog post. The parent comment is in the `related` link.
    article = entry.get("thr$in-reply-to")
    key = _number(article["ref"]) if article else post.post_id
    url = resolve_url(None, article.get("href")) if article else link_of(entry, "alternate")
    fragment = ThreadFragment(
        platform="blogger",
        site=site or site_of(url),
        key=key,
        root=absent(f"post-{key}"),
        url=url,
        depth_cap=_DEPTH_CAP,
        counts_all=True,
    )
    if article:
        parent = _LAST_NUMBER.search(link_of(entry, "related") or "")
        post.parent_id, post.parent_source = parent[1] if parent else fragment.root.post_id, "stated"
        # An owner can set the feeds to give only the start of each comment.
        fragment.comments, fragment.is_cut = [post], "content" not in entry
    else:
        post.post_id, post.title = fragment.root.post_id, label(_value(entry, "title"))
        fragment.root, fragment.is_cut = post, "summary" in entry and "content" not in entry
        fragment.section = label((entry.get("category") or [{}])[0].get("term"))
        fragment.counted = int(_value(entry, "thr$total")) if "thr$total" in entry else None
    return fragment


def _post(entry: Json) -> Post:
    text, quotes = html_to_text(_value(entry, "content") or _value(entry, "summary"))
    author = (entry.get("author") or [{}])[0]
    name, profile = label(_value(author, "name")), _PROFILE.search(_value(author, "uri"))
    extras = {extra["name"]: extra["value"] for extra in entry.get("gd$extendedProperty", [])}
    post = Post(
        post_id=_number(_value(entry, "id")),
        author=named_or_none(name),
        author_id=profile[1] if profile else None,
        created_at=parse_time(_value(entry, "published")),
        created_text=label(_value(entry, "published")),
        text=text,
        quotes=quotes,
        url=link_of(entry, "alternate"),
    )
    return erased(post) if "blogger.contentRemoved" in extras else post


def _value(fields: Json, name: str) -> str:
    return str(fields.get(name, {}).get("$t", ""))


def _number(entry_id: str) -> str:
    if found := _ENTRY_ID.match(entry_id):
        return found[1]
    raise ValueError(f"{entry_id!r} is not the id of a Blogger entry")


SERVICE = Service(
    name="blogger",
    title="Blogger",
    signatures=[[r'"\$t"\s*:\s*"tag:blogger\.com,']],
    recognises=recognises,
    read=read,
    lists_every_page=True,
)
