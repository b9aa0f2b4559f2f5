"""Normalise text, names and addresses, so that other spellings of them have the same digest."""

import re
from collections.abc import Iterable, Iterator

_SENTENCE = re.compile(r"[^\n.!?\"“”„«»。！？؟]{12,}")
_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
# In UTF-8, so that fewer letters are enough in a script where each says more.
_SHORTEST_SENTENCE_BYTES = 30


def sentences(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the letters and the place of each sentence that is too long to recur by chance."""
    for match in _SENTENCE.finditer(text):
        letters = letters_of(match[0])
        if len(letters.encode()) >= _SHORTEST_SENTENCE_BYTES:
            yield letters, match


def letters_of(text: str) -> str:
    # Bytes are several times faster than the pattern, and leave it little to do.
    letters = text.casefold().encode().translate(None, _ASCII_MARKS).decode()
    return letters if letters.isascii() or letters.isalnum() else _NOT_LETTERS.sub("", letters)


def opening_of(texts: Iterable[str | None]) -> str | None:
    """Join a thread's first two texts, or return None if they are too short to identify it."""
    root, *comment = (letters_of(text or "") for text in texts)
    return root + comment[0] if comment and len(comment[0]) >= _SHORTEST_SENTENCE_BYTES else None


def name_key(name: str) -> str:
    # Imported late, as most datasets have forgotten nothing.
    from replytree.pipeline.privacy.normalize import UNSPACED, words_of

    words = words_of(name)
    return "".join(words) if words and not UNSPACED.search(name) else normalize_name(name)


def normalize_name(name: str) -> str:
    """Fold case and spacing, by which sites do not tell names apart."""
    return " ".join(name.casefold().split())


def own_id(site: str, thread_id: str) -> str:
    """Remove the site that the store may have put in front of a thread id."""
    return thread_id.removeprefix(f"{site}/")


def normalize_url(url: str) -> str:
    return url.partition("#")[0].split("://")[-1].removeprefix("www.").rstrip("/")
