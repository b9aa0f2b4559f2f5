"""Copy the thread flags that bar training into columns of the posts, so that one table holds them."""

import pyarrow as pa

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import as_mask, with_columns

THREAD_FLAGS = ("training_refused", "display_ordered")


def flagged_posts(batch: Batch) -> pa.Table:
    """Return the posts, with a column for each flag that some thread has."""
    flags = {name: as_mask(batch.threads[name]) for name in THREAD_FLAGS}
    columns = {name: is_set[batch.thread_of_row] for name, is_set in flags.items() if is_set.any()}
    return with_columns(batch.posts, **columns)


def with_unset_flags(posts: pa.Table) -> pa.Table:
    """Set a flag to false in the rows of batches that had no such column."""
    names = [each.name for each in posts.schema if each.name in THREAD_FLAGS and each.type == pa.bool_()]
    return with_columns(posts, **{name: posts[name].fill_null(False) for name in names})
