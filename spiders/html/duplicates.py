"""Recognise posts that were already read under another address."""

import re
import zlib
from collections.abc import Iterable
from functools import cached_property

from replytree.ledger import Frontier, Lead
from replytree.records import Post, Thread

_QUOTED_LINE = re.compile(r"^>.*", re.MULTILINE)
_CHARACTERS_READ = 80
_LETTERS_COMPARED = 48
_MOST_FINGERPRINTS_KEPT = 200
_MOST_LINES_ADDED = 6
# Shorter texts, such as "Thanks!", are written many times.
_FEWEST_LETTERS = 18


def fingerprint(post: Post) -> int | None:
    """Return a checksum of a post's first own letters, which another view or an excerpt of it shares."""
    return _fingerprint(post.text)


def _fingerprints(post: Post) -> set[int]:
    """Return the checksums with which a post may be known, as a view may put a subject or byline first."""
    lines = post.text.split("\n", _MOST_LINES_ADDED)
    marks = (_fingerprint("\n".join(lines[start:]).lstrip()) for start in range(len(lines)))
    return {mark for mark in marks if mark is not None}


def _fingerprint(text: str) -> int | None:
    if ">" in text[:_CHARACTERS_READ]:
        text = _QUOTED_LINE.sub("", text).lstrip()
    letters = "".join(text[:_CHARACTERS_READ].split())[:_LETTERS_COMPARED]
    return zlib.crc32(letters.encode(errors="replace")) if len(letters) >= _FEWEST_LETTERS else None


def _signature(thread: Thread) -> int | None:
    """Return a checksum of the title, the opening text and the first comment, if there is text to tell by."""
    first = thread.posts[:2]
    if thread.root.deleted or sum(len(post.text) for post in first) < _FEWEST_LETTERS:
        return None
    parts = [thread.title or "", *(f"{post.author}\0{post.text}" for post in first)]
    return zlib.crc32("\0".join(parts).encode(errors="replace")) << 16 | sum(map(len, parts)) % 2**16


class Duplicates:
    """Remembers checksums of the posts read. Those of earlier runs are in the notes of their leads."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        # The title of each thread that this run has read, by id.
        self._titles: dict[str, int] = {}
        # The leads that have given a thread in this run, which a second look does not make repeats.
        self.keys: set[str] = set()
        self._signatures: set[int | None] = set()
        self._fingerprints: set[int | None] = set()

    def add(self, lead: Lead, thread: Thread, parsed_id: str) -> None:
        self.keys.add(lead.key)
        self._titles[thread.thread_id] = hash(thread.title)
        self._titles.setdefault(parsed_id, hash(thread.title))
        lead.notes["signature"] = signature = _signature(thread)
        self._signatures.add(signature)
        marks = [mark for mark in map(fingerprint, thread.posts) if mark is not None]
        self._fingerprints.update(marks)
        lead.notes["fingerprints"] = marks[-_MOST_FINGERPRINTS_KEPT:]

    def has_thread(self, thread: Thread, *, has_own_id: bool) -> bool:
        """Tell whether this run has read the thread. Threads to which the site gives two ids are two."""
        if (title := self._titles.get(thread.thread_id)) is not None:
            if title == hash(thread.title) and (has_own_id or _signature(thread) is None):
                return True
            return self.has_most_of(thread.posts) or (_signature(thread) or -1) in self._signatures
        signature = None if has_own_id else _signature(thread)
        return signature is not None and signature in self._signatures

    def has_most_of(self, posts: Iterable[Post]) -> bool:
        """Tell whether most of the posts were read in this run, as those on a page of recent posts were."""
        known = [bool(marks & self._fingerprints) for marks in map(_fingerprints, posts) if marks]
        return 2 * sum(known) > len(known)

    def has_all_of(self, comments: list[Post]) -> bool:
        """Tell whether there are several comments, and each was read in this run."""
        marks = set(map(fingerprint, comments)) - {None}
        return len(marks) > 1 and marks <= self._fingerprints

    def repeats_stored(self, thread: Thread) -> bool:
        """Tell whether most of a page's posts are in threads of earlier runs, and it is none of those."""
        known = self._fingerprints, self._stored_fingerprints
        marks = list(filter(None, map(_fingerprints, thread.posts)))
        repeated = sum(any(own & each for each in known) for own in marks)
        return 2 * repeated > len(marks) and _signature(thread) not in self._stored

    def id_for(self, lead: Lead, thread: Thread, *, has_own_id: bool) -> str:
        """Return the id that a thread was stored under, or else one that no other thread has."""
        by_address = f"{thread.site}/{lead.key.lstrip('/')}"
        if lead.thread_id and (not has_own_id or lead.thread_id == by_address):
            return lead.thread_id
        if not has_own_id and (stored := self._stored.get(_signature(thread))):
            return stored
        # What looks like a page's number in an address may be the thread's.
        title = self._titles.get(thread.thread_id)
        if has_own_id or lead.notes.get("is_reread"):
            is_taken = title not in (None, hash(thread.title))
        else:
            is_taken = title is not None or thread.thread_id in self._stored_ids
        return by_address if is_taken and not lead.thread_id else thread.thread_id

    @cached_property
    def _stored(self) -> dict[int | None, str | None]:
        leads = self._frontier.stored()
        return {lead.notes["signature"]: lead.thread_id for lead in leads if lead.notes.get("signature")}

    @cached_property
    def _stored_fingerprints(self) -> set[int]:
        return {mark for lead in self._frontier.stored() for mark in lead.notes.get("fingerprints", ())}

    @cached_property
    def _stored_ids(self) -> set[str | None]:
        return set(self._stored.values())
