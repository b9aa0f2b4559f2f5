"""Write root-to-leaf conversations, for training chat models."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Rows, as_mask
from replytree.pipeline.publish.formats import ParquetFormat
from replytree.records import TRUE_SOURCES
from replytree.trees import depths

# Posts repeat in every conversation below them, so only this much text is spelt out at a time.
_BYTES_AT_ONCE = 16 * 2**20


class ConversationsFormat(ParquetFormat):
    suffix = "jsonl"
    folders: ClassVar[dict[str, str]] = {"conversations": "data"}
    needs = (
        "chains of stated or nested links; run `reconstruct`, then publish its output with --links predicted"
    )

    def add(self, batch: Batch, split: str) -> None:
        parents, sources = best_links(batch, TRUE_SOURCES)
        posts = batch.posts
        messages = pa.table(
            {
                "content": posts["text"],
                "author": posts["author"],
                "post_id": posts["post_id"],
                "link": sources,
            }
        )
        for paths in _in_chunks(
            _paths(batch, parents), pc.binary_length(posts["text"]).fill_null(0).to_numpy()
        ):
            self._put("conversations", split, _conversations(batch, messages, paths))


def best_links(batch: Batch, sources: tuple[str, ...]) -> tuple[Rows, pa.ChunkedArray]:
    """Return each post's parent row and its source, which is one of `sources` or `predicted`."""
    is_trusted = batch.has_source(sources)
    parents = np.where(is_trusted, batch.rows_of("parent_id"), -1)
    names = pc.if_else(is_trusted, batch.posts["parent_source"], None)
    if "predicted_parent_id" not in batch.posts.column_names:
        return parents, names
    predicted = batch.rows_of("predicted_parent_id")
    is_guess = (predicted >= 0) & ~batch.has_source(TRUE_SOURCES)
    return np.where(is_guess, predicted, parents), pc.if_else(is_guess, "predicted", names)


def _paths(batch: Batch, parents: Rows) -> Iterator[list[int]]:
    """Yield the paths from the root, or from top-level comments if it has no text. A gap ends a path."""
    has_text = as_mask(pc.not_equal(batch.posts["text"], "")) & ~as_mask(batch.posts["deleted"])
    is_root = batch.posts["position"].to_numpy() == 0
    is_start = has_text & (is_root | ((parents >= 0) & (is_root & ~has_text)[parents]))
    # What a start does not lead to is made its own parent, which `depths` reports as a cycle.
    links = np.where(is_start, -1, np.where(has_text & (parents >= 0), parents, np.arange(len(parents))))
    is_reply = depths(links) > 0
    is_answered = np.bincount(links[is_reply], minlength=len(links)) > 0
    above = links.tolist()
    for leaf in np.flatnonzero(is_reply & ~is_answered).tolist():
        path = [leaf]
        while above[path[-1]] >= 0:
            path.append(above[path[-1]])
        yield path[::-1]


def _in_chunks(paths: Iterator[list[int]], sizes: Rows) -> Iterator[list[list[int]]]:
    chunk, size = [], 0
    for path in paths:
        chunk.append(path)
        size += int(sizes[path].sum())
        if size >= _BYTES_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _conversations(batch: Batch, messages: pa.Table, paths: list[list[int]]) -> pa.Table:
    rows, offsets = np.concatenate(paths), np.cumsum([0, *map(len, paths)], dtype=np.int32)
    turns = np.arange(len(rows)) - np.repeat(offsets[:-1], np.diff(offsets))
    said = messages.take(rows).add_column(0, "role", pa.array(["user", "assistant"]).take(turns % 2))
    threads = batch.threads.select(["site", "thread_id", "title"]).take(
        batch.thread_of_row[rows[offsets[:-1]]]
    )
    return threads.append_column(
        "messages", pa.ListArray.from_arrays(offsets, said.to_struct_array().combine_chunks())
    )
