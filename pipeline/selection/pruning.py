"""Take comments out of their trees."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, Rows, as_mask, take_rows, with_columns

# What a placeholder keeps.
_STRUCTURE = (
    *("site", "thread_id", "post_id", "position", "parent_id", "parent_source", "created_at", "split"),
    *("predicted_parent_id", "confidence", "predicted_by"),
)


def drop_comments(batch: Batch, is_dropped: Mask) -> Batch:
    """Remove these comments. One that has replies stays as a placeholder, so that they keep their place."""
    if not is_dropped.any():
        return batch
    posts, is_kept = batch.posts, _with_ancestors(batch, ~is_dropped)
    rows = np.where(is_dropped, -1, np.arange(len(posts)))[is_kept]
    kept = {
        name: posts[name].filter(is_kept) if name in _STRUCTURE else take_rows(posts[name], rows)
        for name in posts.column_names
    }
    before: Rows = np.cumsum(is_kept) - is_kept
    kept["position"] = (before - before[batch.root_of_row])[is_kept].astype(np.int32)
    kept["text"], kept["deleted"] = kept["text"].fill_null(""), kept["deleted"].fill_null(True)
    kept["quotes"] = kept["quotes"].fill_null(pa.scalar([], kept["quotes"].type))
    lost = batch.count_by_thread(is_dropped & ~as_mask(posts["deleted"]))
    found = pc.subtract(batch.threads["comments_found"], pa.array(lost, pa.int32()))
    return Batch(pa.table(kept), with_columns(batch.threads, comments_found=found))


def _with_ancestors(batch: Batch, is_kept: Mask) -> Mask:
    links = [
        batch.rows_of(name)
        for name in ("parent_id", "predicted_parent_id")
        if name in batch.posts.column_names
    ]
    rows = np.flatnonzero(is_kept)
    while len(rows):
        rows = np.concatenate([parents[rows] for parents in links])
        rows = np.unique(rows[(rows >= 0) & ~is_kept[rows]])
        is_kept[rows] = True
    return is_kept
