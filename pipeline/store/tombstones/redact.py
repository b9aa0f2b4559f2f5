"""Remove forgotten posts from one thread, with others' quotes and mentions of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

import stringzilla

from replytree.pipeline.privacy.edits import Edit, apply_edits, longest_first
from replytree.pipeline.privacy.masking import Masker, written_names
from replytree.pipeline.privacy.normalize import fold
from replytree.pipeline.store.tombstones.digests import Tombstones
from replytree.pipeline.store.tombstones.text import letters_of, own_id, sentences
from replytree.quotes import QUOTE_BLOCK
from replytree.records import Post, Quote, Thread

REMOVED = "[removed]"
_LINE = re.compile(r"^((?:> ?)*)(.*)\n?", re.MULTILINE)
_HEADER = re.compile(r"(.{1,80}) wrote:")
_ELISION = re.compile(r"\[?(?:\.{3}|…)\]?|\n")
# Fewer letters than this match by chance.
_SHORTEST_MATCH = 12
_MOST_WORDS_IN_NAME = 4
# How far back part of a sentence is sought, so that huge threads stay linear. Whole ones are on the list.
_BYTES_SEARCHED = 2**19
_content = attrgetter("author", "author_id", "created_text", "title", "text", "quotes", "url", "deleted")


@dataclass
class _QuoteLines:
    """Holds the lines of one quote, without those of the quotes nested in it."""

    author: str | None
    lines: list[re.Match[str]] = field(default_factory=list)


class Redactor:
    def __init__(
        self, thread: Thread, masker: Masker, forgotten: Tombstones, is_theirs: Sequence[bool]
    ) -> None:
        self._thread, self._masker, self._forgotten = thread, masker, forgotten
        self._their_ids = {post.post_id for post in thread.posts if is_theirs[post.position]}
        self._namesakes = {post.author for post in thread.posts if post.post_id not in self._their_ids}
        self._has_their_post = forgotten.has(
            "thread with post", thread.site, own_id(thread.site, thread.thread_id)
        )
        self._their_letters, self._other_letters = bytearray(), bytearray()

    def redact(self) -> list[bool]:
        """Change the thread in place, and say which of its posts changed."""
        is_named = self._register_full_names() or bool(self._their_ids)
        changed = []
        for post in self._thread.posts:
            before = _content(post)
            is_theirs = post.post_id in self._their_ids
            if self._their_ids:
                own_letters = letters_of(QUOTE_BLOCK.sub("", post.text or ""))
            if is_theirs:
                _blank(post)
            elif post.text or post.title or post.quotes:
                self._clean(post, is_named)
            if self._their_ids:
                (self._their_letters if is_theirs else self._other_letters).extend(
                    f"{own_letters}\n".encode()
                )
            changed.append(_content(post) != before)
        return changed

    def _clean(self, post: Post, is_named: bool) -> None:
        linked = {quote.text for quote in post.quotes if quote.post_id in self._their_ids}

        def cleaned(text: str) -> str:
            edits = chain(
                self._quotes(text, linked), self._copies(text), self._names(text, post.position, is_named)
            )
            return text and apply_edits(text, edits)

        post.text, post.title = cleaned(post.text), post.title and cleaned(post.title)
        post.quotes = [
            Quote(cleaned(quote.text), quote.author, quote.post_id)
            for quote in post.quotes
            if quote.text not in linked and not self._is_their_quote(quote.author, quote.text or "")
        ]

    def _quotes(self, text: str, linked: set[str]) -> Iterator[Edit]:
        for passage in _quote_lines(text) if ">" in text else ():
            first, *rest = passage.lines
            words = "\n".join(line[2] for line in (rest if passage.author else passage.lines)).strip()
            if words in linked or self._is_their_quote(passage.author, words):
                yield Edit(*first.span(2), REMOVED)
                yield from (Edit(line.start() - 1, line.end(2), "") for line in rest)

    def _is_their_quote(self, author: str | None, words: str) -> bool:
        if self._forgotten.has_sentence_of(words) or (author and self._is_them(author)):
            return True
        pieces = map(letters_of, _ELISION.split(words)) if self._their_letters else ()
        return any(
            _contains_recently(self._their_letters, piece)
            and not _contains_recently(self._other_letters, piece)
            for piece in pieces
            if len(piece) >= _SHORTEST_MATCH
        )

    def _copies(self, text: str) -> Iterator[Edit]:
        """Find their sentences where a reply repeats them without marking a quote."""
        for letters, match in sentences(text) if self._has_their_post else ():
            if self._forgotten.has_sentence(letters, "sentence"):
                yield Edit(match.end() - len(match[0].lstrip()), match.end(), REMOVED)

    def _names(self, text: str, position: int, is_named: bool) -> list[Edit]:
        masker = self._masker
        edits = chain(
            masker.headers(text, position) if "wrote:" in text or is_named else (),
            masker.handles(text, position) if "@" in text or "u/" in text else (),
            masker.names(text, position) if is_named else (),
        )
        theirs = (Edit(start, stop, REMOVED) for start, stop, name in edits if self._is_them(name))
        return longest_first(theirs)

    def _is_them(self, name: str) -> bool:
        return name not in self._namesakes and self._forgotten.has_name(self._thread.site, name)

    def _register_full_names(self) -> bool:
        """Tell the masker of forgotten names of several words, which no post here need bear."""
        text = "\n".join(f"{post.title or ''}\n{post.text or ''}" for post in self._thread.posts)
        names = sorted(filter(self._is_them, _full_names(text, self._forgotten)))
        for name in names:
            self._masker.add_name(name)
        return bool(names)


def may_need_redaction(site: str, text: str, quotes: Sequence[Quote], forgotten: Tombstones) -> bool:
    """Return False if `Redactor` would leave this text alone in a thread with no forgotten post."""
    everything = "\n".join([text, *(quote.text or "" for quote in quotes)])
    passages = list(_quote_lines("\n\n".join(QUOTE_BLOCK.findall(everything))))
    names = written_names(everything) | _full_names(text, forgotten)
    names.update(filter(None, [each.author for each in passages] + [each.author for each in quotes]))
    # A set, since a line stands in the text and in `quotes`, and is often quoted again.
    lines = {line[2] for passage in passages for line in passage.lines}
    lines.update(line for quote in quotes for line in (quote.text or "").split("\n"))
    return any(forgotten.has_name(site, name) for name in names) or any(map(forgotten.has_sentence_of, lines))


def _contains_recently(letters: bytearray, piece: str) -> bool:
    return bool(stringzilla.contains(letters, piece, max(len(letters) - _BYTES_SEARCHED, 0)))


def _full_names(text: str, forgotten: Tombstones) -> set[str]:
    """Return the runs of words that start as a forgotten name does."""
    words = fold(text).split() if forgotten.has_any("first name") else []
    first_names = forgotten.first_names_among(words)
    starts = (index for index, word in enumerate(words) if word in first_names) if first_names else ()
    sizes = range(2, _MOST_WORDS_IN_NAME + 1)
    return {" ".join(words[start : start + size]) for start in starts for size in sizes}


def _quote_lines(text: str) -> Iterator[_QuoteLines]:
    open_passages: dict[int, _QuoteLines] = {}
    for line in _LINE.finditer(text):
        depth, header = line[1].count(">"), _HEADER.fullmatch(line[2])
        for ended in [level for level in open_passages if level > depth or (header and level == depth)]:
            yield open_passages.pop(ended)
        if depth:
            open_passages.setdefault(depth, _QuoteLines(header[1] if header else None)).lines.append(line)
    yield from open_passages.values()


def _blank(post: Post) -> None:
    """Blank a post, keeping its id, parent and time so that replies keep their place."""
    post.author = post.author_id = post.created_text = post.title = post.url = None
    post.text, post.quotes, post.deleted = "", [], True
