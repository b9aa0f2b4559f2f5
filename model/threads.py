"""The input and output of a method. Ids and true links are absent, so they cannot leak."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.anonymity import ANONYMOUS_NAMES
from replytree.batch import Batch, spans
from replytree.records import TRUE_SOURCES

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Threads:
    """Holds whole threads as a flat page shows them: each a run of rows, root first, then in order.

    Attributes:
        starts: each thread's first row, then the number of rows.
        site: each thread's site.
        author: a number for each author of a site, or -1 for an anonymous one.
        time: seconds since 1970, or NaN.
        known: the parent's row where the site shows it, else -1. It is always an earlier row.
        within: at a depth cap, the row that the parent is, or lies below; else -1.
    """

    starts: Rows
    site: pa.Array
    title: pa.Array
    text: pa.Array
    author_name: pa.Array
    author: Rows
    time: Floats
    known: Rows
    within: Rows

    @classmethod
    def flat(cls, batch: Batch) -> Self:
        """Build threads with every link hidden."""
        posts = batch.posts
        is_nobody = pc.is_in(pc.utf8_lower(posts["author"]), pa.array(sorted(ANONYMOUS_NAMES)))
        names = pc.if_else(is_nobody, None, posts["author"])
        identity = pc.coalesce(_tagged("id", posts["author_id"]), _tagged("name", names))
        authors = pc.binary_join_element_wise(posts["site"], identity, "\0").combine_chunks()
        return cls(
            starts=batch.starts,
            site=batch.threads["site"].combine_chunks(),
            title=posts["title"].fill_null("").cast(pa.large_string()).combine_chunks(),
            text=posts["text"].fill_null("").cast(pa.large_string()).combine_chunks(),
            author_name=names.combine_chunks(),
            author=authors.dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64),
            time=posts["created_at"].cast(pa.int64()).to_numpy() / 1e6,
            known=np.full(len(posts), -1),
            within=np.full(len(posts), -1),
        )

    @classmethod
    def with_known_links(cls, batch: Batch) -> Self:
        """Build threads with true links as `known` and capped ones as `within`."""
        return replace(
            cls.flat(batch), known=earlier_parents(batch), within=earlier_parents(batch, ("capped",))
        )

    def __len__(self) -> int:
        """Return the number of threads."""
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Rows:
        return np.diff(self.starts)

    @cached_property
    def thread_of_row(self) -> Rows:
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def root_of_row(self) -> Rows:
        return self.starts[self.thread_of_row]

    @cached_property
    def position(self) -> Rows:
        return np.arange(self.starts[-1]) - self.root_of_row

    def has_choice(self, parents: Rows) -> NDArray[np.bool_]:
        """Mark the rows that have a link and more than one possible parent."""
        return (parents >= 0) & (self.position > 1)

    def rows(self, threads: Rows) -> Rows:
        """Return the rows of these threads."""
        return spans(self.starts[threads], self.starts[threads + 1])

    def take(self, threads: Rows) -> Self:
        rows = self.rows(threads)
        return type(self)(
            starts=np.concatenate([[0], np.cumsum(self.sizes[threads])]),
            site=self.site.take(threads),
            title=self.title.take(rows),
            text=self.text.take(rows),
            author_name=self.author_name.take(rows),
            author=self.author[rows],
            time=self.time[rows],
            known=self.take_links(self.known, threads),
            within=self.take_links(self.within, threads),
        )

    def take_links(self, parents: Rows, threads: Rows) -> Rows:
        """Return `parents` for `self.take(threads)`, in its row numbers."""
        rows = self.rows(threads)
        return np.where(parents[rows] < 0, -1, parents[rows] - rows + np.arange(len(rows)))


@dataclass(frozen=True)
class Prediction:
    """Holds an earlier row as the parent of each row (-1 for a root), and the chance that it is right.

    `alternatives` and their confidences have a column for each runner-up, best first, padded with -1 and 0.
    `reason` is the main evidence for each link, in words.
    """

    parent: Rows
    confidence: Floats
    alternatives: Rows | None = None
    alternative_confidence: Floats | None = None
    reason: pa.Array | None = None


def earlier_parents(batch: Batch, sources: tuple[str, ...] = TRUE_SOURCES) -> Rows:
    """Return each row's parent row where its link has one of these sources and points backwards, else -1."""
    parents = batch.rows_of("parent_id")
    return np.where(batch.has_source(sources) & (parents < np.arange(len(parents))), parents, -1)


def labels(batch: Batch, sources: tuple[str, ...] = TRUE_SOURCES) -> Rows:
    """Return the links to train and score on: `earlier_parents`, less those that the order gives away."""
    parents = earlier_parents(batch, sources)
    posts = batch.posts
    # An undated placeholder was put in its place by looking at its replies.
    is_placeholder = pc.and_(posts["deleted"], posts["created_at"].is_null()).to_numpy()
    is_placeholder = is_placeholder & (posts["position"].to_numpy() > 0)
    display_ordered = batch.threads["display_ordered"].to_numpy()[batch.thread_of_row]
    return np.where(is_placeholder | is_placeholder[parents] | display_ordered, -1, parents)


def _tagged(tag: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(tag, values, ":")
