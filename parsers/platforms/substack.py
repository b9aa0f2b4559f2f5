"""Read the whole tree, with exact times, from the JSON on a Substack post's `/comments` page."""

from replytree.parsers.dates import parse_time
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.linked_data import Json, dig, json_after, load_json, objects_in, string_in
from replytree.parsers.tree.document import Document
from replytree.parsers.words.numbers import score_in
from replytree.records import Post


def read_embedded(document: Document) -> Extraction | None:
    if not document.mentions("initialComments"):
        return None
    preloads = load_json(string_in(json_after("JSON.parse(", document.html, after="window._preloads")))
    top_level = objects_in(dig(preloads, "initialComments"))
    pending: list[tuple[Json, str | None]] = [(comment, None) for comment in top_level]
    posts = []
    while pending:
        comment, parent_id = pending.pop()
        posts.append(_post(comment, parent_id))
        pending += [(reply, posts[-1].post_id) for reply in objects_in(comment.get("children"))]
    return Extraction(posts) if posts else None


def _post(comment: Json, parent_id: str | None) -> Post:
    post = Post(
        post_id=string_in(comment.get("id")) or "",
        parent_id=parent_id,
        parent_source="stated" if parent_id else None,
        created_at=parse_time(string_in(comment.get("date"))),
        score=score_in(string_in(comment.get("reaction_count"))),
        deleted=bool(comment.get("deleted")) or not comment.get("body"),
    )
    if not post.deleted:
        post.author, post.author_id = string_in(comment.get("name")), string_in(comment.get("user_id"))
        post.text = (string_in(comment["body"]) or "").strip()
    return post
