"""Measure the posts, threads and authors of reply trees (Balali et al. 2014, section 6)."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.model.constraints import Mask, ancestors_at
from replytree.model.text import tokenize
from replytree.model.threads import Floats, Rows, Threads
from replytree.trees import depths

THREAD_KEY = ["site", "thread_id"]
# Tokens take some fifteen times the memory of their text.
_TEXTS_AT_ONCE = 5000


def post_statistics(batch: Batch, parents: Rows) -> pd.DataFrame:
    """Return the `link_statistics`, with each post's number of `words`."""
    texts, posts = batch.posts["text"], link_statistics(batch, parents)
    pieces = (texts.slice(start, _TEXTS_AT_ONCE) for start in range(0, len(texts) + 1, _TEXTS_AT_ONCE))
    words = np.concatenate([tokenize(piece.combine_chunks()).words().lengths for piece in pieces])
    posts.insert(list(posts).index("hours_after_root"), "words", pd.Series(words, dtype="Int64"))
    return posts


def link_statistics(batch: Batch, parents: Rows) -> pd.DataFrame:
    """Return a row for each post. Where the links above a post do not reach the root, it has no depth."""
    threads, is_linked = Threads.flat(batch), parents >= 0
    level = depths(parents)
    parents = np.where(level < 0, -1, parents)
    is_rooted = threads.position[ancestors_at(parents, level, 0)] == 0
    replies = np.bincount(parents[parents >= 0], minlength=len(parents))
    top = ancestors_at(parents, level, 1)
    is_starter = is_rooted & (level == 1) & (replies > 0)
    is_date_only = _is_date_only(batch, threads.time)
    time = np.where(is_date_only, np.nan, threads.time)
    columns = {
        "is_date_only": is_date_only,
        "author": threads.author_name,
        "reply_to": batch.ids_of(parents),
        "parent_position": pa.array(threads.position[parents], mask=parents < 0),
        "hours_after_root": (time - time[threads.root_of_row]) / 3600,
        "hours_after_parent": np.where(is_linked, time - time[parents], np.nan) / 3600,
        "depth": pa.array(level, mask=~is_rooted),
        "replies": replies,
        "descendants": _descendants(parents, level),
        "is_starter": is_starter,
        "discussion_id": batch.ids_of(np.where(is_starter[top], top, -1)),
        "ends_conversation": is_rooted & (level > 1) & (replies == 0),
    }
    posts = batch.posts.select([*THREAD_KEY, "post_id", "position", "author", "author_id", "created_at"])
    table = pa.table(dict(zip(posts.column_names, posts.columns, strict=True)) | columns)
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame


def with_links(posts: pd.DataFrame, parents: Rows) -> pd.DataFrame:
    """Return what the curves need of `link_statistics`, for other links that all reach the root."""
    position, hours = posts["position"].to_numpy(), _hours(posts)
    return posts[["site", "position", "hours_after_root"]].assign(
        parent_position=pd.Series(position[parents], posts.index, "Int64").mask(parents < 0),
        hours_after_parent=np.where(parents < 0, np.nan, hours - hours[parents]),
        depth=depths(parents),
    )


class TreeMeasures:
    """Computes the measures that depend on links, for any number of trees over the same posts.

    `parents` has each row's parent row, and `depth` its depth. Both are -1 where they are unknown.
    """

    def __init__(self, posts: pd.DataFrame) -> None:
        self.thread, self.author = thread_numbers(posts), author_numbers(posts)
        self.author_count = int(self.author.max(initial=-1)) + 1
        self._position = posts["position"].to_numpy(np.int64)
        self._roots = np.flatnonzero(self._position == 0)
        # The row in which each post's author first appears in its thread.
        keys = self.thread * (self.author_count + 1) + self.author + 1
        _, first_rows, speaker = np.unique(keys, return_index=True, return_inverse=True)
        self._first_row = first_rows[speaker]

    def of_threads(self, parents: Rows, depth: Rows) -> dict[str, Rows]:
        """Return each thread's measures."""
        has_replies, is_placed = _count(parents, len(parents)) > 0, depth > 0
        # A thread has at least as many rows as levels, so row n of a thread can count its level n.
        widths = np.bincount((self._roots[self.thread] + depth)[is_placed], minlength=len(depth))
        levels = self._position * (widths > 0)
        return {
            "top_level": self._by_thread(np.add, depth == 1),
            "depth": self._by_thread(np.maximum, levels),
            "width": self._by_thread(np.maximum, widths),
            "controversy": self._by_thread(np.maximum, levels * (widths >= levels)),
            "discussions": self._by_thread(np.add, (depth == 1) & has_replies),
            "conversations": self._by_thread(np.add, (depth > 1) & ~has_replies),
            "hub_replies": self._by_thread(np.maximum, self._received_in_thread(parents)),
        }

    def of_authors(self, parents: Rows, depth: Rows) -> dict[str, Rows]:
        """Return each named author's measures, but for those of the reply graph."""
        is_starter = (depth == 1) & (_count(parents, len(parents)) > 0)
        return {
            "discussions_started": _count(self.author[is_starter], self.author_count),
            "replies_received": _count(self.author[self._answered(parents)], self.author_count),
        }

    def hubs(self, parents: Rows) -> Rows:
        """Return a row of each thread's author whose comments drew most replies from others, or -1."""
        received = self._received_in_thread(parents)
        best = np.lexsort((self.author, -received, self.thread))[self._roots]
        return np.where(received[best] > 0, best, -1)

    def _answered(self, parents: Rows) -> Rows:
        """Return the named comment that each reply from another answers. The root would always be the hub."""
        answered = self.author[parents]
        is_counted = (
            (parents >= 0) & (answered >= 0) & (self.author != answered) & (self._position[parents] > 0)
        )
        counted: Rows = parents[is_counted]
        return counted

    def _received_in_thread(self, parents: Rows) -> Rows:
        return np.bincount(self._first_row[self._answered(parents)], minlength=len(parents))

    def _by_thread(self, operation: np.ufunc, values: NDArray[Any]) -> Rows:
        reduced: Rows = operation.reduceat(values, self._roots, dtype=np.int64)
        return reduced


def thread_statistics(posts: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each thread of `link_statistics`."""
    measures, parents, is_comment = TreeMeasures(posts), parent_rows(posts), posts["position"] > 0
    thread, author = measures.thread, pd.Series(measures.author, posts.index)
    of_links = measures.of_threads(parents, posts["depth"].fillna(-1).to_numpy(np.int64))
    hub_replies, hubs = of_links.pop("hub_replies"), measures.hubs(parents)
    table = posts.loc[~is_comment, THREAD_KEY].reset_index(drop=True)
    return table.assign(
        comments=np.bincount(thread) - 1,
        unlinked=(is_comment & posts["parent_position"].isna()).groupby(thread).sum().astype(int),
        authors=author.where(author >= 0).groupby(thread).nunique(),
        **of_links,
        hub=posts["author"].array.take(hubs, allow_fill=True),
        hub_replies=pd.Series(hub_replies, dtype="Int64").mask(hubs < 0),
    )


def author_statistics(posts: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each named author of each site, in the order of `author_numbers`."""
    measures = TreeMeasures(posts)
    author, facts = measures.author, posts[["site", "author", "author_id", "created_at"]]
    table = (
        facts.assign(thread=measures.thread)[author >= 0]
        .groupby(author[author >= 0])
        .agg(
            site=("site", "first"),
            author=("author", "first"),
            author_id=("author_id", "first"),
            posts=("thread", "size"),
            threads=("thread", "nunique"),
            first_post_at=("created_at", "min"),
            last_post_at=("created_at", "max"),
        )
    )
    of_links = measures.of_authors(parent_rows(posts), posts["depth"].fillna(-1).to_numpy(np.int64))
    return table.reset_index(drop=True).assign(**of_links)


def thread_numbers(posts: pd.DataFrame) -> Rows:
    return np.asarray((posts["position"] == 0).cumsum() - 1, np.int64)


def author_numbers(posts: pd.DataFrame) -> Rows:
    """Number the authors of each site, known by id or else by name. An anonymous post gets -1."""
    name = posts["author"].where(posts["author_id"].isna())
    is_named = (posts["author_id"].notna() | name.notna()).to_numpy()
    keys = pd.DataFrame({"site": posts["site"], "id": posts["author_id"], "name": name})[is_named]
    numbers = np.full(len(posts), -1)
    numbers[is_named] = keys.groupby(list(keys), dropna=False, sort=False).ngroup()
    return numbers


def parent_rows(posts: pd.DataFrame, column: str = "parent_position") -> Rows:
    positions = posts[column].fillna(-1).to_numpy(np.int64)
    return np.where(positions < 0, -1, np.arange(len(posts)) - posts["position"].to_numpy() + positions)


def _descendants(parents: Rows, level: Rows) -> Rows:
    counts = np.zeros(len(parents), np.int64)
    deepest_first = np.argsort(-level, kind="stable")[: (level > 0).sum()]
    for rows in np.split(deepest_first, np.flatnonzero(np.diff(level[deepest_first])) + 1):
        np.add.at(counts, parents[rows], counts[rows] + 1)
    return counts


def _count(values: Rows, size: int) -> Rows:
    """Count each number below `size`, passing over -1."""
    return np.bincount(values + 1, minlength=size + 1)[1:]


def _hours(posts: pd.DataFrame) -> Floats:
    """Return each post's time in hours, or NaN where it has no time of day."""
    times = posts["created_at"].mask(posts["is_date_only"]) - pd.Timestamp(0, tz="UTC")
    return np.asarray(times / pd.Timedelta(hours=1), np.float64)


def _is_date_only(batch: Batch, time: Floats) -> Mask:
    """Find the times that stand for a day: midnight in UTC, or in any zone if no clock time was written."""
    has_clock = pc.match_substring_regex(batch.posts["created_text"], r"\d[:h]\d|\d ?[aApP]\.?[mM]\b|\d{9}")
    is_date_only: Mask = (time % 86_400 == 0) | (time % 900 == 0) & ~has_clock.fill_null(True).to_numpy()
    return is_date_only
