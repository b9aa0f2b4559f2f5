"""Hide links, as a flat site or one that caps its nesting would."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.model.constraints import ancestors_at
from replytree.records import TRUE_SOURCES
from replytree.schema import POSTS, QUOTE, prediction_columns
from replytree.trees import depths


def flatten_batch(batch: Batch, depth: int = 0) -> Batch:
    """Keep the links of comments down to `depth`, where a top-level comment is at 1.

    At 0 no link is left. Otherwise each deeper comment is `capped` under its ancestor at that depth.
    """
    if depth < 0:
        raise UsageError(f"the depth must be 0 or more, not {depth}")
    batch = batch.without_columns(prediction_columns(batch.posts.column_names))
    batch = batch.with_columns(quotes=_unlinked(batch.posts["quotes"]))
    if depth == 0:
        nothing = pa.nulls(len(batch.posts), pa.string())
        return batch.with_columns(parent_id=nothing, parent_source=nothing)

    parents = np.where(batch.has_source((*TRUE_SOURCES, "capped")), batch.rows_of("parent_id"), -1)
    roots = batch.root_of_row
    # An unlabelled comment is shown at the top level.
    level = depths(np.where((parents < 0) & (roots != np.arange(len(roots))), roots, parents))
    is_hidden = level > depth
    sources = pc.if_else(parents >= 0, batch.posts["parent_source"], None)
    return batch.with_columns(
        parent_id=batch.ids_of(np.where(is_hidden, ancestors_at(parents, level, depth), parents)),
        parent_source=pc.if_else(is_hidden, "capped", sources),
    )


def _unlinked(column: pa.ChunkedArray) -> pa.Array:
    """Return the quotes without the ids of their sources, which would give the parent away."""
    lists = column.combine_chunks()
    quotes = lists.values
    fields = [quotes.field("author"), pa.nulls(len(quotes), pa.string()), quotes.field("text")]
    unlinked = pa.StructArray.from_arrays(fields, fields=list(QUOTE))
    offsets = pa.array(lists.offsets.to_numpy())
    return pa.ListArray.from_arrays(offsets, unlinked, POSTS.field("quotes").type, mask=lists.is_null())
