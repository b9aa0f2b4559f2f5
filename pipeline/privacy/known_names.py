"""Find the names of a dataset's authors in threads where they wrote nothing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from replytree.anonymity import named_or_none
from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Column, Mask, is_text, tuples
from replytree.pipeline.privacy.normalize import UNSPACED, words_of
from replytree.pipeline.privacy.vocabulary import CommonWords, is_stop_word
from replytree.schema import POSTS, PREDICTIONS

_FULL_NAME = re.compile(r"[^\W\d_][\w'’.-]*(?: [\w'’.-]+){0,3} [^\W\d_]{2}[\w'’.-]*")
# No word is spelt like this: with an inner capital, a digit or an underscore.
_HANDLE = re.compile(r"(?=\S{5,40}$)(?=.*[^\W\d_]{2}).*?(?:[a-z][A-Z]|[\d_])")
_NAME = r"([A-ZÀ-ÞА-Я][^\W\d_A-Z]{2,20}(?: [A-ZÀ-ÞА-Я][^\W\d_A-Z]{1,20})?)"
_GREETED_OR_SIGNED = re.compile(
    rf"(?i:\b(?:hi|hello|hey|dear|thanks|thank you|hallo|danke|hola|gracias|merci|привет|спасибо)),? {_NAME}"
    rf"(?=[,.!:]|$)|(?:^[-–—~]+ ?|(?i:regards|cheers|thanks|best|sincerely),\s+){_NAME}\s*\Z",
    re.MULTILINE,
)
_LONGEST_NAME = 40
# A DFA searches over twice as fast, but takes up to a kilobyte for each byte of the names.
_MOST_IN_DFA = 60_000
# A name is a subject, like a commenter called Isaac Newton, if so many threads speak of it without them.
_THREADS_OF_SUBJECT = {"full name": 25, "other": 4}


class KnownNames:
    """Searches for the whole names that tell a person from others: full names, and handles such as `zq_9`.

    `is_forgotten(site, name)` knows those whom `forget` took out of the posts, but not out of addresses.
    """

    def __init__(
        self, posts_by_author: Counter[str], is_forgotten: Callable[[str, str], bool] | None = None
    ) -> None:
        self._posts, self._is_forgotten = posts_by_author, is_forgotten
        owners: dict[str, str] = {}
        for name in sorted(filter(named_or_none, self._posts), key=lambda name: (self._posts[name], name)):
            owners |= dict.fromkeys(_spellings(name), name)
        self._spellings, self._owners = list(owners), list(owners.values())
        patterns = [spelling.encode() for spelling in owners]
        kind = Implementation.DFA if sum(map(len, patterns)) < _MOST_IN_DFA else Implementation.ContiguousNFA
        self._automaton = BytesAhoCorasick(patterns, MatchKind.LeftmostLongest, kind)

    def find(self, batch: Batch, words: CommonWords) -> Iterator[tuple[int, str]]:
        """Yield each thread's index with each author whom it names, although they wrote nothing in it."""
        threads_of: dict[str, set[int]] = defaultdict(set)
        for column in ("title", "text"):
            for pattern, thread in self._search(batch, batch.posts[column]):
                spelling = self._spellings[pattern]
                if not (spelling.islower() and " " in spelling and _is_ordinary(spelling, words)):
                    threads_of[self._owners[pattern]].add(thread)
        authors = batch.posts["author"].to_pylist()
        for thread, name in zip(batch.thread_of_row.tolist(), authors, strict=True):
            if name in threads_of:
                threads_of[name].discard(thread)
        for name, threads in sorted(threads_of.items()):
            kind = "full name" if " " in name and not _is_ordinary(name, words) else "other"
            if len(threads) < max(_THREADS_OF_SUBJECT[kind], self._posts[name]):
                yield from ((thread, name) for thread in threads)
        if self._is_forgotten:
            for thread, (site, *places) in enumerate(tuples(batch.threads, "site", "thread_id", "url")):
                runs = _runs_of_words(unquote(" ".join(filter(None, places))).replace(site, ""))
                yield from ((thread, name) for name in sorted(runs) if self._is_forgotten(site, name))

    def _search(self, batch: Batch, texts: Column) -> set[tuple[int, int]]:
        column = texts.fill_null("").cast(pa.large_string()).combine_chunks()
        offsets = np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, column.offset * 8)
        content = column.buffers()[2].to_pybytes()[: offsets[-1]]
        edges = set(offsets.tolist())
        found = [
            (pattern, start)
            for pattern, start, stop in self._automaton.find_matches_as_indexes(content)
            if (start in edges or not content[start - 1 : start + 1].isalnum())
            and (stop in edges or not content[stop - 1 : stop + 1].isalnum())
            and start >= offsets[0]
        ]
        patterns, starts = np.array(found, np.int64).reshape(-1, 2).T
        threads = batch.thread_of_row[np.searchsorted(offsets, starts, side="right") - 1]
        return set(zip(patterns.tolist(), threads.tolist(), strict=True))


def guess_names(batch: Batch, words: CommonWords) -> Iterator[tuple[int, str]]:
    """Yield likely names for the threads whose comments have no authors.

    They come from greetings and signatures, and from any extra column that may be the authors' own.
    """
    own = (*POSTS.names, *PREDICTIONS.names, "split")
    extras = [each.name for each in batch.posts.schema if is_text(each.type) and each.name not in own]
    for thread in np.flatnonzero(lacks_authors(batch)).tolist():
        posts = batch.slice(thread, thread + 1).posts
        cells = (cell for name in extras for cell in pc.unique(posts[name]).drop_null().to_pylist())
        names = {
            cell.strip() for cell in cells if len(cell) <= _LONGEST_NAME and re.search(r"[^\W\d]{2}", cell)
        }
        for text in posts["text"].drop_null().to_pylist():
            names.update(match[match.lastindex or 0] for match in _GREETED_OR_SIGNED.finditer(text))
        for name in sorted(filter(named_or_none, names)):
            if UNSPACED.search(name) or (" " in name and name.istitle()) or not _is_ordinary(name, words):
                yield thread, name


def lacks_authors(batch: Batch) -> Mask:
    """Return for each thread whether it has comments, and none of them has an author."""
    is_comment = batch.is_comment & ~batch.posts["deleted"].to_numpy()
    is_named = batch.posts["author"].is_valid().to_numpy()
    return batch.any_by_thread(is_comment) & ~batch.any_by_thread(is_comment & is_named)


def _runs_of_words(text: str) -> set[str]:
    words = words_of(text)
    return {" ".join(words[start : start + size]) for start in range(len(words)) for size in range(1, 5)}


def _spellings(name: str) -> list[str]:
    if UNSPACED.search(name):
        return [name] if len(name) > 2 else []
    if " " not in name:
        return [name] if _HANDLE.match(name) else []
    name = re.split(r" *[(\[,|]", name)[0]
    parts = name.split()
    if not _FULL_NAME.fullmatch(name) or is_stop_word(parts[0].lower()):
        return []
    forms = [name, f"{parts[0]} {parts[-1]}"] if len(parts) == 3 and len(parts[1]) < 3 else [name]
    if not name.isascii():
        forms.append(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)))
    return [spelling for form in forms for spelling in (form, form.lower(), form.title(), form.upper())]


def _is_ordinary(name: str, words: CommonWords) -> bool:
    return words.are_ordinary(words_of(name), None)
