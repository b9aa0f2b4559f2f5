"""Hold whole threads in Arrow columns, the form in which every stage after parsing passes them on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from replytree.outcomes import Outcome
from replytree.records import Post, Quote, Thread
from replytree.schema import POSTS, THREADS, with_schema


@dataclass(frozen=True)
class Batch:
    """Holds whole threads as two tables.

    `posts` has each thread contiguous and in position order from 0, with the columns of `POSTS` and perhaps
    others. `threads` has one row of `THREADS` for each, in the same order.
    """

    posts: pa.Table
    threads: pa.Table

    @classmethod
    def from_threads(cls, threads: Sequence[Thread]) -> Self:
        """Build a batch from threads that have been through `assemble`."""
        posts = [post for thread in threads for post in thread.posts]
        post_columns = _columns(posts, POSTS)
        post_columns["quotes"] = [[(q.author, q.post_id, q.text) for q in post.quotes] for post in posts]
        table = pa.table(post_columns, POSTS)
        if any(thread.split for thread in threads):
            table = table.append_column("split", [[thread.split for thread in threads for _ in thread.posts]])
        return cls(table, pa.table(_columns(threads, THREADS), THREADS))

    @classmethod
    def from_posts(cls, posts: pa.Table) -> Self:
        """Build a batch from ordered posts about whose threads nothing more is known."""
        starts = _starts(posts)
        roots = posts.select(["site", "thread_id", "url", "title"]).take(starts[:-1])
        is_found = ~posts["deleted"].to_numpy() & (posts["position"].to_numpy() > 0)
        found = np.diff(np.concatenate([[0], np.cumsum(is_found)])[starts])
        threads = with_columns(roots, comments_found=found, outcome=[Outcome.OK] * len(roots))
        return cls(with_schema(posts, POSTS), with_schema(threads, THREADS))

    @classmethod
    def concat(cls, batches: Iterable["Batch"]) -> Self:
        parts = list(batches) or [cls.from_threads([])]
        return cls(
            pa.concat_tables([part.posts for part in parts], promote_options="permissive"),
            pa.concat_tables([part.threads for part in parts]),
        )

    def __len__(self) -> int:
        """Return the number of threads."""
        return len(self.threads)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Return each thread's first row, then the number of rows."""
        return _starts(self.posts)

    @cached_property
    def thread_of_row(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """Return each thread's number of posts."""
        return np.diff(self.starts)

    @property
    def root_of_row(self) -> NDArray[np.int64]:
        return self.starts[self.thread_of_row]

    @property
    def is_comment(self) -> NDArray[np.bool_]:
        return np.asarray(self.posts["position"].to_numpy() > 0)

    def count_by_thread(self, holds: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Return for each thread the number of its rows of which this holds."""
        return np.bincount(self.thread_of_row[holds], minlength=len(self))

    def any_by_thread(self, holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return for each thread whether this holds of any of its rows."""
        return self.count_by_thread(holds) > 0

    def take(self, threads: ArrayLike) -> Self:
        """Return the threads picked by indices or by a mask."""
        picked = np.arange(len(self))[np.asarray(threads)] if np.size(threads) else np.zeros(0, np.int64)
        rows = spans(self.starts[picked], self.starts[picked + 1])
        return type(self)(self.posts.take(rows), self.threads.take(picked))

    def slice(self, first: int, stop: int) -> Self:
        """Return threads `first` to `stop`, without copying."""
        return type(self)(self.posts[self.starts[first] : self.starts[stop]], self.threads[first:stop])

    def with_columns(self, **columns: Any) -> Self:
        """Return a copy with these columns of `posts` replaced or added."""
        return type(self)(with_columns(self.posts, **columns), self.threads)

    def with_thread_columns(self, **columns: Any) -> Self:
        """Return a copy with these columns of `threads` replaced."""
        return type(self)(self.posts, with_columns(self.threads, **columns))

    def with_shared_columns(self, **columns: list[str]) -> Self:
        """Replace columns that both tables have, such as `site`, given a value for each thread."""
        arrays = {name: pa.array(values, pa.string()) for name, values in columns.items()}
        of_posts = {name: each.take(self.thread_of_row) for name, each in arrays.items()}
        return self.with_columns(**of_posts).with_thread_columns(**arrays)

    def without_columns(self, names: Collection[str]) -> Self:
        kept = [name for name in self.posts.column_names if name not in names]
        return type(self)(self.posts.select(kept), self.threads)

    def has_source(self, sources: Sequence[str]) -> NDArray[np.bool_]:
        """Return for each row whether its `parent_source` is one of these."""
        return np.array(pc.is_in(self.posts["parent_source"], pa.array(sources, pa.string())), bool)

    def rows_of(self, column: str) -> NDArray[np.int64]:
        """Return the row that each id in a column such as `parent_id` names in its thread, or -1."""
        ids = pc.unique(self.posts["post_id"])
        own, wanted = (
            pc.index_in(self.posts[name].cast(ids.type), ids).fill_null(-1).to_numpy()
            for name in ("post_id", column)
        )
        own_keys, wanted_keys = (self.thread_of_row * len(ids) + codes for codes in (own, wanted))
        order = np.argsort(own_keys, kind="stable")
        rows = order[np.searchsorted(own_keys, wanted_keys, sorter=order).clip(max=len(order) - 1)]
        return np.where((wanted >= 0) & (own_keys[rows] == wanted_keys), rows, -1)

    def ids_of(self, rows: NDArray[np.integer[Any]]) -> pa.ChunkedArray:
        """Return the post id of each row, and null for -1."""
        return self.posts["post_id"].take(pa.array(rows, mask=rows < 0))

    def to_threads(self) -> Iterator[Thread]:
        for facts, (start, stop) in zip(self.threads.to_pylist(), pairwise(self.starts), strict=True):
            rows = self.posts[start:stop].select(POSTS.names).to_pylist()
            posts = [Post(**row | {"quotes": [Quote(**q) for q in row["quotes"] or ()]}) for row in rows]
            del facts["title"], facts["comments_found"]
            yield Thread(**facts | {"outcome": Outcome(facts["outcome"])}, posts=posts)


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def spans(starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[np.int64]:
    """Concatenate the ranges from each start to its stop."""
    sizes = stops - starts
    return np.arange(sizes.sum(), dtype=np.int64) + np.repeat(stops - np.cumsum(sizes), sizes)


def _starts(posts: pa.Table) -> NDArray[np.int64]:
    return np.append(np.flatnonzero(posts["position"].to_numpy() == 0), len(posts))


def _columns(records: Sequence[object], schema: pa.Schema) -> dict[str, list[Any]]:
    return {name: [getattr(record, name) for record in records] for name in schema.names}
