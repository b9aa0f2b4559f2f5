"""Read the JSON that Flarum embeds in a page, as its HTML has no ids or times."""

import re

from replytree.parsers.dates import parse_time
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.linked_data import Json, dig, load_json, objects_in, string_in
from replytree.parsers.text import html_to_text
from replytree.parsers.tree.document import Document
from replytree.parsers.words.numbers import score_in
from replytree.records import Post

_MENTION = re.compile(r'class="PostMention"[^<>]* data-id="(\d+)"')


def read_embedded(document: Document) -> Extraction | None:
    scripts = document.by_id.get("flarum-json-payload", [])
    payload = dig(load_json(scripts[0].text), "apiDocument") if scripts else None
    if dig(payload, "data", "type") != "discussions":
        return None
    records = objects_in(dig(payload, "included"))
    users = {string_in(record.get("id")): record for record in records if record.get("type") == "users"}
    posts = [record for record in records if dig(record, "attributes", "contentType") == "comment"]
    if not posts:
        return None
    extraction = Extraction()
    for record in posts:
        post = _post(record, users)
        extraction.posts.append(post)
        if dig(record, "attributes", "number") == 1:
            extraction.opening_id = post.post_id
    if isinstance(count := dig(payload, "data", "attributes", "commentCount"), int):
        extraction.comments_expected = max(count - 1, 0)
    return extraction


def _post(record: Json, users: dict[str | None, Json]) -> Post:
    html = string_in(dig(record, "attributes", "contentHtml")) or ""
    user_id = string_in(dig(record, "relationships", "user", "data", "id"))
    text, quotes = html_to_text(html)
    post = Post(
        post_id=string_in(record.get("id")) or "",
        author=string_in(dig(users.get(user_id), "attributes", "displayName")),
        author_id=user_id,
        created_at=parse_time(string_in(dig(record, "attributes", "createdAt"))),
        text=text,
        quotes=quotes,
        score=score_in(string_in(dig(record, "attributes", "likesCount"))),
        deleted=not html,
    )
    # The reply button writes a mention, and so can the writer, any number of times.
    if len(mentioned := set(_MENTION.findall(html))) == 1:
        post.parent_id, post.parent_source = mentioned.pop(), "quoted"
    return post
