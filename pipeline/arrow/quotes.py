"""Fill in `quotes` for posts that came from a table."""

from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import as_mask, matches
from replytree.quotes import POSTS_SEARCHED, QuoteSources, find_quotes
from replytree.schema import POSTS

_QUOTES = POSTS.field("quotes").type
_STRETCH = 20_000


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
    starts = batch.root_of_row
    # A long chat is searched a stretch at a time.
    for (start, _), quoting in groupby(rows.tolist(), lambda row: (starts.item(row), row // _STRETCH)):
        stretch = list(quoting)
        first = max(start, stretch[0] - POSTS_SEARCHED)
        posts = (each[first : stretch[-1] + 1].to_pylist() for each in columns)
        found += _thread_quotes([row - first for row in stretch], *posts)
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
