"""Parse Lobsters' `/s/ID.json`, in its present shape and in the older one that gave only depths."""

from replytree.parsers.api.fragments import Json, ThreadFragment, erased, label, whole_number
from replytree.parsers.api.service import Service, with_keys
from replytree.parsers.dates import parse_time
from replytree.parsers.text import html_to_text
from replytree.parsers.urls import resolve_url, site_of
from replytree.records import Post


def recognises(reply: Json) -> bool:
    return "short_id" in reply and "submitter_user" in reply


def read(reply: Json, url: str | None) -> list[ThreadFragment]:
    address = resolve_url(url, reply.get("comments_url") or reply.get("short_id_url"))
    root = _post(reply, reply.get("description"), reply["submitter_user"])
    root.post_id, root.title, root.url = f"post-{root.post_id}", label(reply.get("title")), address
    fragment = ThreadFragment(
        platform="lobsters",
        site=site_of(address),
        key=reply["short_id"],
        root=root,
        url=address,
        counted=reply.get("comment_count"),
    )
    ancestors = [root.post_id]
    for comment in reply.get("comments", ()):
        post = _post(comment, comment.get("comment"), comment.get("commenting_user"))
        if "parent_comment" in comment:
            post.parent_id, post.parent_source = comment["parent_comment"] or root.post_id, "stated"
        else:
            del ancestors[max(comment["indent_level"], 1) :]
            post.parent_id, post.parent_source = ancestors[-1], "nested"
            ancestors.append(post.post_id)
        fragment.comments.append(
            erased(post) if comment.get("is_deleted") or comment.get("is_moderated") else post
        )
    return [fragment]


def _post(fields: Json, html: str | None, user: Json) -> Post:
    text, quotes = html_to_text(html or "")
    author = label(user["username"] if isinstance(user, dict) else user)
    return Post(
        post_id=fields["short_id"],
        author=author,
        author_id=author,
        created_at=parse_time(fields.get("created_at")),
        created_text=label(fields.get("created_at")),
        text=text,
        quotes=quotes,
        url=resolve_url(None, fields.get("short_id_url")),
        score=whole_number(fields.get("score")),
    )


SERVICE = Service(
    name="lobsters",
    title="Lobsters",
    signatures=[with_keys("short_id", "submitter_user|commenting_user")],
    recognises=recognises,
    read=read,
    always_threaded=True,
)
