"""Derive labels for flat forums: a comment that quotes one earlier post is taken to answer it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.model.threads import Rows, Threads, earlier_parents, labels
from replytree.quotes import link_quotes, split_quotes


def with_weak_labels(batch: Batch) -> tuple[Threads, Rows]:
    """Return the threads and their labels, with quotes standing in where no true link is known.

    A comment labelled by its quotes loses them, or a method would learn nothing but to read quotes.
    """
    true_parents = labels(batch)
    marked = earlier_parents(batch, ("quoted",))
    quoted = np.where(marked >= 0, marked, _sole_quoted_rows(batch))
    is_weak = (quoted >= 0) & (true_parents < 0)
    threads = Threads.flat(batch)
    texts = threads.text.to_pylist()
    for row in np.flatnonzero(is_weak):
        texts[row] = split_quotes(texts[row])[0]
    return replace(threads, text=pa.array(texts, pa.large_string())), np.where(is_weak, quoted, true_parents)


def _sole_quoted_rows(batch: Batch) -> Rows:
    quoted = np.full(len(batch.posts), -1)
    for start, thread in zip(batch.starts[:-1], batch.to_threads(), strict=True):
        for post in thread.posts:
            post.quotes = post.quotes or split_quotes(post.text or "")[1]
        link_quotes(thread.posts)
        earlier: dict[str | None, int] = {}
        for post in thread.posts:
            sources = {earlier[quote.post_id] for quote in post.quotes if quote.post_id in earlier}
            if len(sources) == 1:
                quoted[start + post.position] = start + sources.pop()
            earlier[post.post_id] = post.position
    return quoted
