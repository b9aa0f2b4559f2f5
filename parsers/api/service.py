"""The declaration of a service whose API replies can be read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from replytree.parsers.api.fragments import Json, ThreadFragment

_STARTS_AS_JSON = re.compile(r"\s*[\[{]")


@dataclass(frozen=True, kw_only=True)
class Service:
    """Everything that importers need to know of one service. `registry.SERVICES` lists them."""

    # The `platform` of its threads, and its name in messages.
    name: str
    title: str
    # A file is the service's if its start matches every pattern of any one signature.
    signatures: Sequence[Sequence[str]]
    # Whether a decoded reply is the service's, and the fragments of a reply that came from an address.
    recognises: Callable[[Json], bool]
    read: Callable[[Json, str | None], list[ThreadFragment]]
    # Readers could always answer any comment, so a thread without replies is no sign of a flat site.
    always_threaded: bool = False
    # Its dumps and lists hold every page of a site, whether or not anyone commented on it.
    lists_every_page: bool = False
    # Makes a comment's address from its root's address and its id, where replies give none.
    comment_url: Callable[[str, str], str] | None = None
    # Makes a thread's address from its key, where a comment names its parent but not its thread.
    thread_url: Callable[[str], str] | None = None

    def matches(self, head: str) -> bool:
        """Return whether a file that starts with this text holds the service's JSON."""
        return bool(_STARTS_AS_JSON.match(head)) and any(
            all(re.search(pattern, head) for pattern in signature) for signature in self.signatures
        )


def with_keys(*keys: str) -> list[str]:
    """Return the signature of JSON that has all these keys, each given as a regular expression."""
    return [rf'"(?:{key})"\s*:' for key in keys]
