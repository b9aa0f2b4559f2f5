"""Read a saved reply of any service."""

from replytree.parsers.api import (
    blogger,
    discourse,
    disqus,
    guardian,
    hackernews,
    lemmy,
    lobsters,
    reddit,
    wordpress,
)
from replytree.parsers.api.fragments import Json, ThreadFragment, checked

# Each has `recognises(reply)` and `read(reply, url)`. Those that come in large dumps are first.
_SERVICES = (reddit, hackernews, discourse, lobsters, guardian, lemmy, blogger, disqus, wordpress)


def read_reply(reply: Json, url: str | None) -> list[ThreadFragment] | None:
    """None if no service gives such a reply. Without its `url`, a part may have an empty site."""
    if isinstance(reply, list):
        return [part for item in reply for part in read_reply(item, url) or ()] or None
    if isinstance(reply, dict):
        for service in _SERVICES:
            if service.recognises(reply):
                return [checked(part) for part in service.read(reply, url)]
    return None
