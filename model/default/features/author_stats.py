"""Target encoding of a site's regular authors. Names are kept only as keyed hashes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.model.default.arrays import Features, Values, log_scale, look_up
from replytree.model.default.features.author_key import find_secret, id_of, keyed_hashes, training_secret
from replytree.model.text import Keys, hash_words
from replytree.model.threads import Rows, Threads

Counts = NDArray[np.int32]
_FEWEST_COMMENTS = 4
# One much-answered post says little about its author.
_MOST_REPLIES = 4


class AuthorCount(IntEnum):
    """Names the counts. A link counts where there was a choice of parent; a bare one has no quote."""

    COMMENTS = 0
    REPLIES_RECEIVED = 1
    LINKS = 2
    TO_ROOT = 3
    TO_PREVIOUS = 4
    TO_SELF = 5
    BARE = 6
    BARE_TO_ROOT = 7
    BARE_TO_PREVIOUS = 8


_RATES = {
    "answered": (AuthorCount.REPLIES_RECEIVED, AuthorCount.COMMENTS),
    "to root": (AuthorCount.TO_ROOT, AuthorCount.LINKS),
    "to previous": (AuthorCount.TO_PREVIOUS, AuthorCount.LINKS),
    "to self": (AuthorCount.TO_SELF, AuthorCount.LINKS),
    "bare": (AuthorCount.BARE, AuthorCount.LINKS),
    "bare to root": (AuthorCount.BARE_TO_ROOT, AuthorCount.BARE),
    "bare to previous": (AuthorCount.BARE_TO_PREVIOUS, AuthorCount.BARE),
}


@dataclass(frozen=True)
class AuthorStats:
    """Holds sorted hashes of authors' names, and a row of counts for each.

    Attributes:
        key_id: tells which key the hashes were made with. Models of format 2 have none, and use plain hashes.
        secret: the key itself, which is never stored. It is None where this user lacks it.
    """

    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint32))
    counts: Counts = field(default_factory=lambda: np.zeros((0, len(AuthorCount)), np.int32))
    key_id: int | None = None
    secret: bytes | None = field(default=None, repr=False)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        stats = cls(arrays["habits.keys"], arrays["habits.counts"])
        if "habits.key_id" not in arrays:
            return stats
        key_id = int(arrays["habits.key_id"])
        return replace(stats, key_id=key_id, secret=find_secret(key_id))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {"habits.keys": self.keys, "habits.counts": self.counts}
        return arrays if self.key_id is None else arrays | {"habits.key_id": np.array(self.key_id, np.uint64)}

    @classmethod
    def counted(cls, datasets: Sequence[tuple[Threads, Rows]]) -> Self:
        if not datasets or not (secret := training_secret()):
            return cls()
        parts = [
            (_name_keys(threads, secret), _row_counts(threads, parents)) for threads, parents in datasets
        ]
        keys, row_counts = map(np.concatenate, zip(*parts, strict=True))
        keys, author = np.unique(keys, return_inverse=True)
        counts = _sums(author, row_counts)
        is_regular = counts[:, AuthorCount.COMMENTS] >= _FEWEST_COMMENTS
        if not is_regular.any():
            return cls()
        return cls(keys[is_regular], counts[is_regular], id_of(secret), secret)

    def of_authors(self, threads: Threads, counted_parents: Rows | None = None) -> Features:
        """Return how each row's author differs from the site's average, or 0 for an unknown one.

        For threads that were counted, `counted_parents` takes each thread's own links out again.
        """
        if not len(self.keys):
            return {}
        names = _name_keys(threads, self.secret)
        counts = np.pad(self.counts, ((0, 1), (0, 0)))[look_up(self.keys, names)]
        if self.key_id is not None and self.secret is None:
            counts *= 0
        if counted_parents is not None:
            speaker = np.unique(threads.thread_of_row << 32 | names, return_inverse=True)[1]
            counts -= _sums(speaker, _row_counts(threads, counted_parents))[speaker]
        counts *= counts[:, [AuthorCount.COMMENTS]] >= _FEWEST_COMMENTS
        site = self.counts.sum(axis=0) + 1

        def lean(part: AuthorCount, whole: AuthorCount) -> Values:
            expected = counts[:, whole] * (site[part] / site[whole])
            return np.asarray(np.log((counts[:, part] + 1) / (expected + 1)), np.float32)

        author_stats = {f"author {name}": lean(*rate) for name, rate in _RATES.items()}
        return author_stats | {"author links": log_scale(counts[:, AuthorCount.LINKS])}


def _name_keys(threads: Threads, secret: bytes | None) -> Keys:
    names = threads.author_name.fill_null("").dictionary_encode()
    distinct = names.dictionary.to_pylist()
    return np.asarray(
        (keyed_hashes(distinct, secret) if secret else hash_words(distinct))[names.indices.to_numpy()]
    )


def _row_counts(threads: Threads, parents: Rows) -> Counts:
    """Return what each row adds to its author's counts."""
    is_named = pc.greater(pc.binary_length(threads.author_name.fill_null("")), 0)
    is_link, rows = threads.has_choice(parents), np.arange(len(parents))
    has_quote = pc.match_substring_regex(threads.text, "(?m)^>").to_numpy(zero_copy_only=False)
    to_root, to_previous = is_link & (parents == threads.root_of_row), is_link & (parents == rows - 1)
    row_counts = {
        AuthorCount.COMMENTS: np.ones(len(rows), bool),
        AuthorCount.REPLIES_RECEIVED: np.bincount(parents[parents >= 0], minlength=len(rows)).clip(
            0, _MOST_REPLIES
        ),
        AuthorCount.LINKS: is_link,
        AuthorCount.TO_ROOT: to_root,
        AuthorCount.TO_PREVIOUS: to_previous,
        AuthorCount.TO_SELF: is_link & (threads.author[parents] == threads.author),
        AuthorCount.BARE: is_link & ~has_quote,
        AuthorCount.BARE_TO_ROOT: to_root & ~has_quote,
        AuthorCount.BARE_TO_PREVIOUS: to_previous & ~has_quote,
    }
    is_counted = is_named.to_numpy(zero_copy_only=False) & (threads.position > 0)
    return np.asarray(
        np.column_stack([row_counts[count] for count in AuthorCount]) * is_counted[:, None], np.int32
    )


def _sums(groups: Rows, row_counts: Counts) -> Counts:
    return np.column_stack([np.bincount(groups, column).astype(np.int32) for column in row_counts.T])
