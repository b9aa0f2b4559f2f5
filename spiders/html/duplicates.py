"""Recognise posts that were already read under another address."""

import re
import zlib
from collections.abc import Iterable
from functools import cached_property

from replytree.ledger import Frontier, Lead
from replytree.records import Post, Thread

_QUOTED_LINE = re.compile(r"^>.*", re.MULTILINE)
_NOT_LETTERS = re.compile(r"[\W_]+")
_LETTERS_COMPARED = 48
# Shorter texts, such as "Thanks!", are written many times.
_FEWEST_LETTERS = 16


def fingerprint(post: Post) -> int | None:
    """Return a hash of a post's first own letters, which another view or an excerpt of it shares."""
    text = _QUOTED_LINE.sub("", post.text) if ">" in post.text else post.text
    letters = _NOT_LETTERS.sub("", text.lstrip()[: 2 * _LETTERS_COMPARED])[:_LETTERS_COMPARED]
    return hash(letters) if len(letters) >= _FEWEST_LETTERS else None


def _signature(thread: Thread) -> int | None:
    """Return a checksum of the title, the opening text and the first comment, if there is text to tell by."""
    first = thread.posts[:2]
    if thread.root.deleted or sum(len(post.text) for post in first) < _FEWEST_LETTERS:
        return None
    parts = [thread.title or "", *(f"{post.author}\0{post.text}" for post in first)]
    return zlib.crc32("\0".join(parts).encode(errors="replace")) << 16 | sum(map(len, parts)) % 2**16


class Duplicates:
    """Remembers the posts of this run, and a signature of each thread of earlier runs."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._thread_ids: set[str] = set()
        self._signatures: set[int | None] = set()
        self._fingerprints: set[int | None] = set()

    def add(self, lead: Lead, thread: Thread, parsed_id: str) -> None:
        self._thread_ids.update((thread.thread_id, parsed_id))
        lead.notes["signature"] = signature = _signature(thread)
        self._signatures.add(signature)
        self._fingerprints.update(map(fingerprint, thread.posts))

    def has_thread(self, thread: Thread, *, has_own_id: bool) -> bool:
        """Tell whether this run has read the thread. Threads to which the site gives two ids are two."""
        if thread.thread_id in self._thread_ids:
            return True
        return (
            not has_own_id and (signature := _signature(thread)) is not None and signature in self._signatures
        )

    def has_most_of(self, posts: Iterable[Post]) -> bool:
        """Tell whether most of the posts were read in this run, as those on a page of recent posts were."""
        known = [mark in self._fingerprints for mark in map(fingerprint, posts) if mark is not None]
        return bool(known) and 2 * sum(known) >= len(known)

    def stored_id(self, thread: Thread) -> str | None:
        """Return the id under which an earlier run stored the same thread."""
        return self._stored.get(_signature(thread) or -1)

    @cached_property
    def _stored(self) -> dict[int, str | None]:
        leads = self._frontier.stored()
        return {lead.notes["signature"]: lead.thread_id for lead in leads if lead.notes.get("signature")}
