"""Find forgotten threads and posts, and add the tombstones by which they are known again."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache
from itertools import count, pairwise, starmap

import numpy as np

from replytree.anonymity import named_or_none
from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, Rows, as_times, tuples
from replytree.pipeline.store.tombstones.digests import Tombstones
from replytree.pipeline.store.tombstones.text import (
    letters_of,
    normalize_name,
    normalize_url,
    opening_of,
    own_id,
    sentences,
)
from replytree.quotes import QUOTE_BLOCK
from replytree.records import Post, Thread

# "Thanks!" by a John of another site is not a copy.
_SHORTEST_WRITING = 30
_DAY = 86400e6


def forgotten_threads(batch: Batch, forgotten: Tombstones) -> Mask:
    return np.fromiter(starmap(forgotten.has_thread, tuples(batch.threads, "site", "thread_id", "url")), bool)


def add_tombstones(
    read: Callable[[], Iterable[Batch]],
    forgotten: Tombstones,
    on_found: Callable[[Batch, Rows], None] = lambda _batch, _rows: None,
) -> None:
    """Add what identifies the forgotten content of a dataset, and tell `on_found` its rows.

    An address, a fingerprint or a sentence identifies nothing if something that stays has it too.
    """
    identifiers = _Identifiers()
    for batch in read():
        is_dropped = forgotten_threads(batch, forgotten)
        is_theirs = add_post_tombstones(batch, forgotten) & ~batch.posts["deleted"].to_numpy()
        identifiers.collect(batch, is_dropped, is_theirs, forgotten)
        on_found(batch, np.flatnonzero(is_dropped[batch.thread_of_row] | is_theirs))
    for batch in read() if identifiers else ():
        kept = batch.take(~forgotten_threads(batch, forgotten))
        identifiers.discard_shared(kept, _forgotten_posts(kept, forgotten))
    identifiers.add_to(forgotten)


def add_copy_tombstones(batch: Batch, forgotten: Tombstones, known_sites: Container[str]) -> None:
    """Among threads that are new to the dataset, add tombstones for copies of forgotten ones."""
    facts = (batch.threads[name].to_pylist() for name in ("site", "thread_id"))
    for site, thread_id, start, fingerprint in zip(*facts, batch.starts, _fingerprints(batch), strict=False):
        is_copy = fingerprint is not None and forgotten.has("copy", fingerprint)
        # Threads of one site often open alike, so an opening counts only under a new site's name.
        if not is_copy and site not in known_sites and forgotten.has_any("opening"):
            stop = min(start + 2, batch.starts[batch.thread_of_row[start] + 1])
            opening = opening_of(batch.posts["text"][start:stop].to_pylist())
            is_copy = opening is not None and forgotten.has("opening", opening)
        if is_copy:
            forgotten.add("thread", site, own_id(site, thread_id))


class _Identifiers:
    """Holds addresses, fingerprints and sentences until it is known that only forgotten content has them."""

    def __init__(self) -> None:
        self._urls: set[str] = set()
        self._fingerprints: set[str | None] = set()
        self._thread_sentences: set[str] = set()
        # Each sentence is common if a post that stays had it before this time.
        self._written_at: dict[str, float] = {}
        self._common: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._urls or self._fingerprints or self._written_at)

    def collect(self, batch: Batch, is_dropped: Mask, is_theirs: Mask, forgotten: Tombstones) -> None:
        dropped = batch.take(is_dropped)
        self._fingerprints.update(filter(None, _fingerprints(dropped)))
        # A whole site's sentences would make the list as large as the site, and other sites rarely quote it.
        is_named = [not forgotten.has_site(site) for site in dropped.threads["site"].to_pylist()]
        for thread in dropped.take(np.array(is_named, bool)).to_threads():
            if thread.url:
                self._urls.add(normalize_url(thread.url))
            written = {sentence for sentence, _ in _first_written(thread, np.ones(len(thread.posts), bool))}
            self._thread_sentences |= written
            self._written_at |= dict.fromkeys(written, math.inf)
        picked = np.unique(batch.thread_of_row[is_theirs])
        for index, thread in zip(picked, batch.take(picked).to_threads(), strict=True):
            for sentence, post in _first_written(
                thread, is_theirs[batch.starts[index] : batch.starts[index + 1]]
            ):
                moment = post.created_at.timestamp() * 1e6 if post.created_at else -math.inf
                self._written_at[sentence] = min(moment, self._written_at.get(sentence, moment))

    def discard_shared(self, kept: Batch, is_theirs: Mask) -> None:
        if self._urls:
            self._urls -= {normalize_url(url) for url in kept.threads["url"].drop_null().to_pylist()}
        if self._fingerprints:
            self._fingerprints -= set(_fingerprints(kept))
        times = np.nan_to_num(as_times(kept.posts["created_at"]), nan=np.finfo(float).max)
        is_searched = ~is_theirs & (times < max(self._written_at.values(), default=-math.inf))
        for text, moment in zip(
            kept.posts["text"].filter(is_searched).to_pylist(), times[is_searched], strict=True
        ):
            shared = self._written_at.keys() & _own_sentences(text)
            self._common.update(sentence for sentence in shared if moment < self._written_at[sentence])

    def add_to(self, forgotten: Tombstones) -> None:
        for url in self._urls:
            forgotten.add("url", url)
        for fingerprint in filter(None, self._fingerprints):
            forgotten.add("copy", fingerprint)
        for sentence in self._thread_sentences:
            forgotten.add("thread sentence", sentence)
        for sentence in self._written_at:
            (forgotten.add if sentence in self._common else forgotten.discard)("common sentence", sentence)


def _fingerprints(batch: Batch) -> Iterator[str | None]:
    """Yield each thread's title, first two posts and first comment's time, or else all its text."""
    times = as_times(batch.posts["created_at"])
    titles = batch.threads["title"].fill_null("").to_pylist()
    for title, (start, stop) in zip(titles, pairwise(batch.starts.tolist()), strict=True):
        is_timed = stop > start + 1 and times[start + 1] % _DAY > 0
        texts = batch.posts["text"][start : start + 2 if is_timed else stop].fill_null("").to_pylist()
        letters = letters_of("".join([title, *texts]))
        moment = f"{times[start + 1] // 60e6:.0f} " if is_timed else ""
        yield moment + letters if len(letters) >= _SHORTEST_WRITING else None


def _own_sentences(text: str | None) -> set[str]:
    return {letters for letters, _ in sentences(QUOTE_BLOCK.sub("", text or ""))}


def _forgotten_posts(batch: Batch, forgotten: Tombstones) -> Mask:
    # Sites, threads and authors repeat from row to row, and digests are slow.
    has = cache(forgotten.has)
    normal = cache(normalize_name)

    def is_forgotten(site: str, thread_id: str, post_id: str, author: str, author_id: str, row: int) -> bool:
        thread_id = own_id(site, thread_id)
        if has("thread with post", site, thread_id) and forgotten.has("post", site, thread_id, post_id):
            return True
        if has("author id", site, author_id) or has("author", site, name := normal(author)):
            return True
        return has("writer", name) and forgotten.has("writing", name, batch.posts["text"][row].as_py() or "")

    names = ("site", "thread_id", "post_id", "author", "author_id")
    columns = (batch.posts[name].fill_null("").to_pylist() for name in names)
    return np.fromiter(map(is_forgotten, *columns, count()), bool)


def add_post_tombstones(batch: Batch, forgotten: Tombstones) -> Mask:
    """Find forgotten authors' posts, and add tombstones for their ids, sentences and names."""
    is_theirs = _forgotten_posts(batch, forgotten)
    picked = np.unique(batch.thread_of_row[is_theirs])
    for index, thread in zip(picked, batch.take(picked).to_threads(), strict=True):
        site, thread_id = thread.site, own_id(thread.site, thread.thread_id)
        forgotten.add("thread with post", site, thread_id)
        chosen = is_theirs[batch.starts[index] : batch.starts[index + 1]]
        for post in (post for post in thread.posts if chosen[post.position]):
            forgotten.add("post", site, thread_id, post.post_id)
            _add_author_tombstones(post, forgotten)
        for sentence, _ in _first_written(thread, chosen):
            forgotten.add("sentence", sentence)
    return is_theirs


def _first_written(thread: Thread, chosen: Mask) -> Iterator[tuple[str, Post]]:
    """Yield the sentences of the chosen posts, less those that they copied from earlier ones."""
    others: set[str] = set()
    for post in thread.posts[: np.flatnonzero(chosen)[-1] + 1]:
        written = _own_sentences(post.text)
        if chosen[post.position]:
            yield from ((sentence, post) for sentence in written - others)
        else:
            others |= written


def _add_author_tombstones(post: Post, forgotten: Tombstones) -> None:
    if post.author and named_or_none(post.author):
        forgotten.add_name(post.site, post.author)
        if len(letters_of(post.text or "")) >= _SHORTEST_WRITING:
            forgotten.add("writer", normalize_name(post.author))
            forgotten.add("writing", normalize_name(post.author), post.text)
