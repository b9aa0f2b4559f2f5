"""Parse Lemmy's `/post`, `/post/list` and `/comment/list`, in API v3 and v4."""

from replytree.parsers.api.fragments import (
    Json,
    ThreadFragment,
    absent,
    erased,
    identifier,
    label,
    whole_number,
)
from replytree.parsers.api.markdown import markdown_to_text
from replytree.parsers.api.service import Service, with_keys
from replytree.parsers.dates import parse_time
from replytree.parsers.urls import resolve_url, site_of
from replytree.records import Post


def recognises(reply: Json) -> bool:
    views = views_of(reply)
    return bool(views) and isinstance(views[0], dict) and {"post", "creator", "community"} <= views[0].keys()


def read(reply: Json, url: str | None) -> list[ThreadFragment]:
    views = views_of(reply)
    instance = url or _instance_in(views)
    return [read_view(view, instance) for view in views]


def read_view(view: Json, instance: str | None) -> ThreadFragment:
    """Read a post or a comment. Ids hold only on the instance that gave them."""
    key = identifier(view["post"]["id"])
    fragment = ThreadFragment(
        platform="lemmy",
        site=site_of(instance),
        key=key,
        root=absent(f"post-{key}"),
        url=resolve_url(instance, f"/post/{key}"),
        section=label(view["community"].get("name")),
    )
    if "comment" in view:
        fields = view["comment"]
        parent = fields["path"].split(".")[-2:][0]
        parent_id = fragment.root.post_id if parent == "0" else parent
        fragment.comments = [_post(identifier(fields["id"]), parent_id, fields, view)]
    else:
        fragment.root = _post(fragment.root.post_id, None, view["post"], view)
        fragment.counted = counts_of(view).get("comments")
    return fragment


def counts_of(view: Json) -> Json:
    """Return a post's counts, which v3 keeps beside the post and v4 within it."""
    return view.get("counts", view["post"])


def time_of(fields: Json, name: str) -> Json:
    """Return a time by its name in v3, to which v4 adds `_at`."""
    return fields.get(name) or fields.get(f"{name}_at")


def views_of(reply: Json) -> list[Json]:
    listed = reply.get("items") or reply.get("comments") or reply.get("posts")
    views = [reply["post_view"]] if "post_view" in reply else listed
    return views if isinstance(views, list) else []


def _instance_in(views: list[Json]) -> str | None:
    things = (view.get(name, {}) for view in views for name in ("community", "post", "comment", "creator"))
    return next((thing.get("ap_id") or thing.get("actor_id") for thing in things if thing.get("local")), None)


def _post(post_id: str, parent_id: str | None, fields: Json, view: Json) -> Post:
    creator = view["creator"]
    text, quotes = markdown_to_text(fields.get("content") or fields.get("body") or "")
    home = "" if creator.get("local") else f"@{site_of(creator.get('actor_id') or creator.get('ap_id'))}"
    post = Post(
        post_id=post_id,
        parent_id=parent_id,
        parent_source="stated",
        author=label(creator["name"] + home),
        author_id=label(creator.get("id")),
        created_at=parse_time(time_of(fields, "published")),
        created_text=label(time_of(fields, "published")),
        title=label(fields.get("name")),
        text=text,
        quotes=quotes,
        url=resolve_url(None, fields.get("ap_id")),
        score=whole_number(view.get("counts", fields).get("score")),
    )
    # Older servers still send the text of what was deleted.
    return erased(post) if fields.get("deleted") or fields.get("removed") else post


SERVICE = Service(
    name="lemmy",
    title="Lemmy",
    signatures=[with_keys("ap_id", "creator", "community")],
    recognises=recognises,
    read=read,
    always_threaded=True,
)
