"""Decide which request a profile makes next, from the comments read so far."""

from collections.abc import Iterator

from replytree.parsers.api.fragments import Json
from replytree.parsers.traffic.comments import CommentList, CommentSet
from replytree.parsers.traffic.exchanges import leaves
from replytree.parsers.traffic.profile import WidgetProfile, fill


def lookup_values(document: Json) -> dict[str, str]:
    """Return the values in the reply to a profile's `lookup`."""
    return {f"lookup.{path}": str(value) for path, value in leaves(document) if not isinstance(value, bool)}


def position_values(comments: CommentSet, parent_id: str | None) -> dict[str, str]:
    """Return the values for the next page of the main list, or of one comment's replies."""
    listed = comments.lists.get(parent_id, CommentList())
    known = comments.descendants(parent_id) if parent_id else listed.ids
    last = (listed.ids or known or [""])[-1]
    values: dict[str, Json] = {
        "page": len(listed.pages) + 1,
        "index": len(listed.pages),
        "offset": len(known),
        "roots": len(comments.top_level),
    }
    sources = {
        "parent": comments.records.get(parent_id or ""),
        "last": comments.records.get(last),
        "reply": listed.pages[-1].document if listed.pages else None,
    }
    for name, source in sources.items():
        values |= {f"{name}.{path}": value for path, value in leaves(source) if not isinstance(value, bool)}
    return {name: str(value) for name, value in values.items()}


def later_requests(
    profile: WidgetProfile, values: dict[str, str], comments: CommentSet
) -> Iterator[tuple[str, str | None]]:
    """Yield each address after the first, with the comment whose replies it asks for.

    The caller adds each reply to `comments` before it takes the next address.
    """
    asked = {comments.exchanges[0][0].url}

    def pages(template: str, parent_id: str | None) -> Iterator[tuple[str, str | None]]:
        while comments.lacks_replies(parent_id) if parent_id else not comments.has_whole_list:
            known = values | position_values(comments, parent_id)
            url = fill(template, known.get, values["url"], is_lenient=parent_id is not None)
            if url is None or url in asked:
                return
            asked.add(url)
            before = len(comments.posts), len(comments.lists.get(parent_id, CommentList()).ids)
            yield url, parent_id
            if before == (len(comments.posts), len(comments.lists[parent_id].ids)):
                return

    if profile.next and comments.posts:
        yield from pages(profile.next, None)
    done = 0
    while profile.replies and (waiting := list(comments.posts)[done:]):
        done += len(waiting)
        for post_id in waiting:
            yield from pages(profile.replies, post_id)
