"""Recognise a thread by its content: as one that a model was trained on, or as a copy of another.

A thread's sketch is a 16-bit checksum of each of its first posts, with a checksum of when its first comment
was written. Countless texts share each checksum, so a sketch reveals no text or author. Two sketches match
when most of their checksums do. Posts that were deleted or changed by `forget` count neither way.
"""

import hashlib
import zlib
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import spans
from replytree.model.constraints import Mask
from replytree.model.threads import Rows, Threads

SKETCH_POSTS = 12
# Each field is 0 where it is unknown.
SKETCH = np.dtype([("posts", "<u2", SKETCH_POSTS), ("size", "u1"), ("time", "<u4")])
Sketches = NDArray[np.void]

_CHECKSUMS = 2**16
_CHARACTERS_READ = 4000
_REMOVED = r"\[(?:removed|deleted)\]"
# A text in this many more threads than chance explains is a notice, and tells no thread from another.
_MOST_THREADS_WITH_A_TEXT = 30
_THREADS_AT_ONCE = 5000


@dataclass(frozen=True)
class SeenThreads:
    """Holds the threads that a model was trained on. Files of format 2 have only `fingerprints`."""

    sketches: Sketches = field(default_factory=lambda: np.zeros(0, SKETCH))
    fingerprints: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def of(cls, *parts: Threads) -> Self:
        return cls(np.unique(np.concatenate([np.zeros(0, SKETCH), *map(sketch, parts)])))

    def __len__(self) -> int:
        return len(self.sketches) + len(self.fingerprints)

    def __or__(self, other: "SeenThreads") -> Self:
        return type(self)(
            np.union1d(self.sketches, other.sketches), np.union1d(self.fingerprints, other.fingerprints)
        )

    def contains(self, threads: Threads) -> Mask:
        """Return, for each thread, whether it or a copy of it is here."""
        is_seen = np.zeros(len(threads), bool)
        if len(self.fingerprints):
            is_seen |= np.isin(fingerprints(threads), self.fingerprints)
        if len(self.sketches):
            sketches = sketch(threads)
            is_seen[_matches(sketches, self.sketches)[0]] = True
            # A thread with little but common notices matches only as a whole.
            whole, stored = (each.view(f"S{SKETCH.itemsize}") for each in (sketches, self.sketches))
            is_seen |= np.isin(whole, stored) & sketches["posts"].any(axis=1)
        return is_seen


def identities(threads: Threads) -> Rows:
    """Number the threads by their content alone, so that copies of a thread share a number."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    sketches = sketch(threads)
    minutes = np.nan_to_num(threads.time[_first_comments(threads)] // 60).astype(np.int64)
    keys = np.column_stack([fingerprints(threads).view(np.int64), minutes, sketches["posts"]])
    _, distinct, number = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    one, other = _matches(sketches[distinct], sketches[distinct])
    copies = csr_array((np.ones(len(one), bool), (one, other)), (len(distinct), len(distinct)))
    return np.asarray(connected_components(copies, directed=False)[1], np.int64)[number.ravel()]


def fingerprints(threads: Threads) -> NDArray[np.uint64]:
    """Hash each thread's title and first comment. This orders threads whatever their ids are."""
    parts = (threads.title.take(threads.starts[:-1]), threads.text.take(_first_comments(threads)))
    openings = zip(*(pc.utf8_slice_codeunits(part, 0, 400).to_pylist() for part in parts), strict=True)
    letters = ("".join(filter(str.isalnum, "".join(texts)))[:200] for texts in openings)
    digests = (hashlib.blake2b(each.encode(), digest_size=8).digest() for each in letters)
    return np.frombuffer(b"".join(digests), "<u8")


def sketch(threads: Threads) -> Sketches:
    """Return the sketch of each thread."""
    rows = np.flatnonzero(threads.position < SKETCH_POSTS)
    texts = pc.utf8_slice_codeunits(threads.text.take(rows), 0, _CHARACTERS_READ)
    # Quotes name people, and so change in a release.
    texts = pc.replace_substring_regex(texts, r"(?m)^>.*", "")
    titles = pc.if_else(threads.position[rows] == 0, threads.title.take(rows), "")
    texts = pc.binary_join_element_wise(titles, texts, pc.cast("", texts.type))
    texts = pc.if_else(pc.match_substring_regex(texts, _REMOVED), "", texts)
    letters = pc.replace_substring_regex(pc.utf8_slice_codeunits(texts, 0, 200), r"[^\pL\pN]+", "")
    sketches = np.zeros(len(threads), SKETCH)
    sketches["posts"][threads.thread_of_row[rows], threads.position[rows]] = [
        _checksum(each[:120]) % (_CHECKSUMS - 1) + 1 if each else 0 for each in letters.to_pylist()
    ]
    sketches["size"] = threads.sizes.clip(max=SKETCH_POSTS)
    # Midnight stands for a date with no time, which many threads share.
    minutes = np.nan_to_num(threads.time[_first_comments(threads)] // 60).astype(np.int64)
    sketches["time"] = [_checksum(each) if each % 1440 else 0 for each in minutes.tolist()]
    return sketches


def _checksum(value: object) -> int:
    return zlib.crc32(str(value).encode())


def _first_comments(threads: Threads) -> Rows:
    return np.minimum(threads.starts[:-1] + 1, threads.starts[1:] - 1)


def _matches(sought: Sketches, stored: Sketches) -> tuple[Rows, Rows]:
    """Return the pairs of a sought and a stored sketch that are of one thread."""
    stored_posts = _without_repeats(stored["posts"])
    usage = np.bincount(stored_posts.ravel(), minlength=_CHECKSUMS)
    is_telling = usage <= _MOST_THREADS_WITH_A_TEXT + 3 * usage[1:].mean()
    is_telling[0] = False
    sought_posts = _without_repeats(sought["posts"])
    sought_posts, stored_posts = (posts * is_telling[posts] for posts in (sought_posts, stored_posts))

    found = [np.zeros((2, 0), np.int64)]
    for start in range(0, len(sought), _THREADS_AT_ONCE):
        one, other = _equal_values(sought_posts[start : start + _THREADS_AT_ONCE], stored_posts)
        pairs, shared = np.unique((start + one) * len(stored) + other, return_counts=True)
        one, other = np.divmod(pairs, len(stored))
        # A thread may have grown since, so only the places that both have are compared.
        is_in_both = np.arange(SKETCH_POSTS) < np.minimum(sought["size"][one], stored["size"][other])[:, None]
        compared = np.minimum(
            *(((posts > 0) & is_in_both).sum(axis=1) for posts in (sought_posts[one], stored_posts[other]))
        )
        is_match = _is_match(shared, compared, sought["time"][one], stored["time"][other])
        found.append(np.stack([one[is_match], other[is_match]]))
    # Where no text is left, the time is all that there is to go by.
    is_blank = ~sought["posts"].any(axis=1)
    times, first = np.unique(stored["time"], return_index=True)
    one, other = _equal_values((sought["time"] * is_blank)[:, None], times[:, None])
    one, other = np.hstack([*found, np.stack([one, first[other]])])
    return one, other


def _is_match(shared: Rows, compared: Rows, time: NDArray[Any], other_time: NDArray[Any]) -> Mask:
    """Decide from the posts that two threads share. The less their times agree, the more it takes."""
    is_dated = (time > 0) & (other_time > 0)
    has_most = 2 * shared > compared
    if_undated = has_most & ((shared >= 3) | (shared == 2) & (compared == 2))
    if_times_differ = (shared >= 3) & (3 * shared >= 2 * compared)
    return np.where(is_dated, np.where(time == other_time, has_most, if_times_differ), if_undated)


def _without_repeats(posts: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """Blank each checksum that its thread has had before."""
    posts = posts.copy()
    for place in range(1, SKETCH_POSTS):
        posts[(posts[:, :place] == posts[:, place, None]).any(axis=1), place] = 0
    return posts


def _equal_values(left: NDArray[Any], right: NDArray[Any]) -> tuple[Rows, Rows]:
    """Return a row of each matrix for every pair of their cells that are equal and not 0."""
    left_rows, right_rows = np.nonzero(left)[0], np.nonzero(right)[0]
    wanted, held = left[left > 0], right[right > 0]
    order = np.argsort(held, kind="stable")
    starts, stops = (np.searchsorted(held[order], wanted, side) for side in ("left", "right"))
    return np.repeat(left_rows, stops - starts), right_rows[order[spans(starts, stops)]]
