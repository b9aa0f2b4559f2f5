"""The list of what a dataset has forgotten. It holds salted digests, never names or text."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from w3lib.encoding import html_to_unicode

from replytree.errors import DatasetError
from replytree.files import replacing
from replytree.pipeline.privacy.keys import Key, new_secret
from replytree.pipeline.privacy.normalize import UNSPACED, words_of

FORGOTTEN = "forgotten.json"

Kind = Literal[
    "request",
    "site",
    "thread",
    "url",
    # A thread's first two texts, by which it is known under any site or id.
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
]

_SENTENCE = re.compile(r"[^\n.!?\"“”„«»。！？؟]{12,}")
_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
# In UTF-8, so that fewer letters are enough in a script where each says more.
_SHORTEST_SENTENCE_BYTES = 30
_WORDS_REMEMBERED = 2**18
_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_BLOCK_TAG = re.compile(r"</?(?:p|br|div|li|blockquote|td|h\d|title|description)\b[^<>]*>|<!\[CDATA\[|\]\]>")
_TAG = re.compile(r"<[^<>]*>")
_FIELD = re.compile(r"[^<>\"\n]+")
_ID_IN_ADDRESS = re.compile(r"(?:/|[?&](?:thread|topic|post)(?:_id)?=)([^/.?&]+)")
_BYLINE = re.compile(r"^(?:By:? |by |@)|(?: (?:says|said|wrote))?:$")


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

    def has_site(self, site: str) -> bool:
        return self.has("site", site)

    def has_thread(self, site: str, thread_id: str | None = None, url: str | None = None) -> bool:
        return (
            self.has_site(site)
            or (thread_id is not None and self.has("thread", site, own_id(site, thread_id)))
            or (url is not None and self.has("url", plain_url(url)))
        )

    def add_name(self, site: str, name: str) -> None:
        """So that quote headers and mentions are recognised."""
        # Imported late, as most datasets have forgotten nothing.
        from replytree.pipeline.privacy.vocabulary import is_everyday

        words = words_of(name)
        self.add("alias", _host_of(site), alias_of(name))
        if len(words) > 1 and not all(map(is_everyday, words)):
            self.add("first name", words[0])
            self._other_words.discard(words[0])

    def has_name(self, site: str, name: str) -> bool:
        return self.has("alias", _host_of(site), alias_of(name))

    def first_names_among(self, words: Iterable[str]) -> set[str]:
        if len(self._other_words) > _WORDS_REMEMBERED:
            self._other_words.clear()
        unknown = set(words) - self._other_words
        names = {word for word in unknown if self.has("first name", word)}
        self._other_words |= unknown - names
        return names

    def has_sentence_of(self, text: str) -> bool:
        found = (letters for letters, _ in sentences(text))
        return any(self.has("sentence", each) or self.has("thread sentence", each) for each in found)

    def is_in_response(self, site: str, url: str, body: bytes) -> bool:
        """Whether a raw page, feed or API reply holds anything that was forgotten."""
        if not self:
            return False
        # A blog in a folder is a site of its own.
        if any(map(self.has_site, accumulate(plain_url(url).split("/"), "{}/{}".format))):
            return True
        # An API's address holds the thread's id, where a page's is the thread's own.
        if any(self.has_thread(site, part, url) for part in _ID_IN_ADDRESS.findall(url)):
            return True
        markup = _JSON_STRING.sub(_unescaped, html_to_unicode(None, body)[1])
        # Twice, for feeds, which escape their markup.
        markup = html.unescape(html.unescape(markup))
        for field in {field.strip() for field in _FIELD.findall(markup)}:
            if self.has("url", plain_url(field)) or self.has_name(site, _BYLINE.sub("", field)):
                return True
        return self.has_sentence_of(_TAG.sub("", _BLOCK_TAG.sub("\n", markup)))


def sentences(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The letters of each sentence that is too long to be written twice by chance, and where it stands."""
    for match in _SENTENCE.finditer(text):
        letters = letters_of(match[0])
        if len(letters.encode()) >= _SHORTEST_SENTENCE_BYTES:
            yield letters, match


def letters_of(text: str) -> str:
    # Bytes are several times faster than the pattern, and leave it little to do.
    letters = text.casefold().encode().translate(None, _ASCII_MARKS).decode()
    return letters if letters.isascii() or letters.isalnum() else _NOT_LETTERS.sub("", letters)


def opening_of(texts: Iterable[str | None]) -> str | None:
    """From a thread's first two texts; None if they are too short to tell it from others."""
    root, *comment = (letters_of(text or "") for text in texts)
    return root + comment[0] if comment and len(comment[0]) >= _SHORTEST_SENTENCE_BYTES else None


def alias_of(name: str) -> str:
    words = words_of(name)
    return "".join(words) if words and not UNSPACED.search(name) else same_name(name)


def same_name(name: str) -> str:
    """Sites do not tell names apart by case or spacing."""
    return " ".join(name.casefold().split())


def own_id(site: str, thread_id: str) -> str:
    """Without the site that the store may have put in front."""
    return thread_id.removeprefix(f"{site}/")


def plain_url(url: str) -> str:
    return url.partition("#")[0].split("://")[-1].removeprefix("www.").rstrip("/")


def _host_of(site: str) -> str:
    """A raw response tells its host, but not which of the host's blogs it belongs to."""
    return site.partition("/")[0]


def _unescaped(string: re.Match[str]) -> str:
    try:
        # The round trip mends the halves of emoji that a site has cut in two.
        return f'"{json.loads(string[0])}"'.encode(errors="replace").decode()
    except ValueError:
        return string[0]
