"""Fill in `quotes` for posts that came from a table."""

from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import as_mask, matches
from replytree.quotes import QuoteSources, find_quotes
from replytree.schema import POSTS

_QUOTES = POSTS.field("quotes").type


def with_quotes(batch: Batch) -> Batch:
    """Read `quotes` from the text wherever it is null."""
    known = batch.posts["quotes"]
    if not known.null_count:
        return batch
    is_unknown, texts = as_mask(known.is_null()), batch.posts["text"]
    is_quoting = is_unknown & (as_mask(pc.starts_with(texts, ">")) | matches(texts, r"\n>"))
    rows = np.flatnonzero(is_quoting)
    # Only the texts that quote need be decoded.
    columns = [batch.posts["post_id"], batch.posts["author"], texts.cast(pa.binary())]
    found = []
    for start, quoting in groupby(rows.tolist(), batch.starts[batch.thread_of_row].item):
        positions = [row - start for row in quoting]
        found += _thread_quotes(
            positions, *(each.slice(start, positions[-1] + 1).to_pylist() for each in columns)
        )
    choices = pa.concat_arrays([pa.array([[], *found], _QUOTES), *known.chunks])
    picked = np.where(is_unknown, np.cumsum(is_quoting) * is_quoting, 1 + len(found) + np.arange(len(known)))
    return batch.with_columns(quotes=choices.take(picked))


def _thread_quotes(
    positions: list[int], ids: list[str], authors: list[str | None], texts: list[bytes]
) -> list[list[tuple[str | None, str | None, str]]]:
    sources = QuoteSources(ids, authors, texts)
    return [
        [
            (quote.author, sources.find(quote, position), quote.text)
            for quote in find_quotes(texts[position].decode())
        ]
        for position in positions
    ]
