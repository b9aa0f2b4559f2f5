"""The services whose API replies can be read. To add one, add its module to the list."""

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
from replytree.parsers.api.service import Service

# Every record is offered to each in turn, so those that come in large dumps are first.
_MODULES = (reddit, hackernews, discourse, lobsters, guardian, lemmy, blogger, disqus, wordpress)
SERVICES: dict[str, Service] = {module.SERVICE.name: module.SERVICE for module in _MODULES}


def read_reply(reply: Json, url: str | None) -> list[ThreadFragment] | None:
    """Read any service's reply, or return None. Without its `url`, a fragment may have an empty site."""
    if isinstance(reply, list):
        return [fragment for item in reply for fragment in read_reply(item, url) or ()] or None
    if isinstance(reply, dict):
        for service in SERVICES.values():
            if service.recognises(reply):
                return [checked(fragment) for fragment in service.read(reply, url)]
    return None
