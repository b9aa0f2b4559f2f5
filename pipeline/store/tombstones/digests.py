"""Store what a dataset has forgotten, as salted digests and never as names or text."""

import json
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal

from replytree.errors import DatasetError
from replytree.files import replacing
from replytree.keys import Key, new_secret
from replytree.pipeline.store.tombstones.text import name_key, normalize_url, own_id, sentences

FORGOTTEN = "forgotten.json"

Kind = Literal[
    "request",
    "site",
    "thread",
    "url",
    # A thread's fingerprint, by which a copy is known under any site or id. Format 1 has its first two texts.
    "copy",
    "opening",
    "author",
    "author id",
    # A name as others may spell it, and the first word of one that has several.
    "alias",
    "first name",
    # A forgotten author's post: its thread, its id, and its author and text under any site or id.
    "thread with post",
    "post",
    "writer",
    "writing",
    # What a forgotten author wrote, and what a forgotten thread held.
    "sentence",
    "thread sentence",
    # One of those that somebody else has written too, so that it stays.
    "common sentence",
]

_WORDS_REMEMBERED = 2**18


class Tombstones:
    def __init__(self, dataset: Path) -> None:
        self._path = dataset / FORGOTTEN
        stored: dict[str, Any] = {"salt": new_secret(), "is_applied": True, "requests": {}, "digests": {}}
        try:
            with suppress(FileNotFoundError):
                stored = json.loads(self._path.read_bytes())
            self._salt = str(stored["salt"])
            self._digests = {kind: set(digests) for kind, digests in dict(stored["digests"]).items()}
            # False while the shards may still hold something on the list.
            self.is_applied = bool(stored["is_applied"])
            # For the digest of each request, the times at which the outputs that held its content were made.
            self.requests: dict[str, list[str]] = dict(stored["requests"])
        except (ValueError, KeyError, TypeError) as error:
            raise DatasetError(f"{self._path} is damaged; restore it from a backup ({error})") from error
        self._key = Key(self._salt)
        # Words found to be nobody's first name, since digests are slow.
        self._other_words: set[str] = set()

    def __len__(self) -> int:
        return sum(map(len, self._digests.values()))

    def digest(self, kind: Kind, *parts: str) -> str:
        return self._key.digest(kind, *parts)

    def add(self, kind: Kind, *parts: str) -> None:
        self._digests.setdefault(kind, set()).add(self.digest(kind, *parts))

    def discard(self, kind: Kind, *parts: str) -> None:
        self._digests.get(kind, set()).discard(self.digest(kind, *parts))

    def has(self, kind: Kind, *parts: str) -> bool:
        return kind in self._digests and self.digest(kind, *parts) in self._digests[kind]

    def has_any(self, *kinds: Kind) -> bool:
        return any(kind in self._digests for kind in kinds)

    def save(self, is_applied: bool) -> None:
        self.is_applied = is_applied
        stored = {
            "salt": self._salt,
            "is_applied": is_applied,
            "requests": self.requests,
            "digests": {kind: sorted(digests) for kind, digests in self._digests.items()},
        }
        with replacing(self._path) as draft:
            draft.write_text(json.dumps(stored) + "\n")

    def copied_to(self, dataset: Path) -> "Tombstones":
        """Give an empty dataset these tombstones, and return its copy."""
        copy = Tombstones(dataset)
        copy._salt, copy._key, copy._digests = self._salt, self._key, deepcopy(self._digests)
        copy.save(is_applied=True)
        return copy

    def is_within(self, other: "Tombstones") -> bool:
        """Return whether the other list names every subject that this one does."""
        subjects = ("site", "thread", "author", "author id")
        return all(self._digests.get(kind, set()) <= other._digests.get(kind, set()) for kind in subjects)

    def has_site(self, site: str) -> bool:
        return self.has("site", site)

    def has_thread(self, site: str, thread_id: str | None = None, url: str | None = None) -> bool:
        return (
            self.has_site(site)
            or (thread_id is not None and self.has("thread", site, own_id(site, thread_id)))
            or (url is not None and self.has("url", normalize_url(url)))
        )

    def add_name(self, site: str, name: str) -> None:
        """Add a name in the form in which quote headers and mentions are matched."""
        # Imported late, as most datasets have forgotten nothing.
        from replytree.pipeline.privacy.normalize import words_of
        from replytree.pipeline.privacy.vocabulary import is_everyday

        words = words_of(name)
        self.add("alias", _host_of(site), name_key(name))
        if len(words) > 1 and not all(map(is_everyday, words)):
            self.add("first name", words[0])
            self._other_words.discard(words[0])

    def has_name(self, site: str, name: str) -> bool:
        return self.has("alias", _host_of(site), name_key(name))

    def first_names_among(self, words: Iterable[str]) -> set[str]:
        if len(self._other_words) > _WORDS_REMEMBERED:
            self._other_words.clear()
        unknown = set(words) - self._other_words
        names = {word for word in unknown if self.has("first name", word)}
        self._other_words |= unknown - names
        return names

    def has_sentence_of(self, text: str) -> bool:
        found = (letters for letters, _ in sentences(text))
        return any(self.has_sentence(each, "sentence", "thread sentence") for each in found)

    def has_sentence(self, letters: str, *kinds: Kind) -> bool:
        return any(self.has(kind, letters) for kind in kinds) and not self.has("common sentence", letters)


def _host_of(site: str) -> str:
    """Return a site's host, since a raw response does not tell which of the host's blogs it belongs to."""
    return site.partition("/")[0]
