"""Read the JSON from which LiveJournal's newer designs build their comments."""

from replytree.anonymity import named_or_none
from replytree.parsers.dates import parse_time
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.linked_data import Json, dig, json_after, objects_in, string_in
from replytree.parsers.text import html_to_text
from replytree.parsers.tree.document import Document
from replytree.records import Post


def read_embedded(document: Document) -> Extraction | None:
    page = json_after("Site.page = ", document.html) if document.mentions('"dtalkid"') else None
    # An entry without an id only offers to load more.
    posts = [_post(comment) for comment in objects_in(dig(page, "comments")) if comment.get("dtalkid")]
    return Extraction(posts) if posts else None


def _post(comment: Json) -> Post:
    text, quotes = html_to_text(string_in(comment.get("article")) or "")
    parent_id = string_in(comment.get("parent") or None)
    return Post(
        post_id=string_in(comment["dtalkid"]) or "",
        parent_id=parent_id,
        parent_source="stated" if parent_id else None,
        author=named_or_none(string_in(comment.get("dname") or comment.get("uname"))),
        created_at=parse_time(string_in(comment.get("ctime_ts"))),
        created_text=string_in(comment.get("ctime")),
        title=string_in(comment.get("subject")),
        text=text,
        quotes=quotes,
        deleted=not text,
    )
