"""Compare the copies of threads that a run brings with the stored ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, as_mask, find, take_rows
from replytree.pipeline.store.dataset import Dataset
from replytree.pipeline.store.merge_values import post_keys
from replytree.pipeline.store.tombstones.text import letters_of
from replytree.schema import OBSERVATION_COLUMNS, THREADS


def is_passed_over(fresh: Batch, merged: Batch) -> Mask:
    """Mark the fresh posts whose words the merge has not taken. Sources differ in their punctuation."""
    given = fresh.posts["text"]
    kept = take_rows(merged.posts["text"], find(post_keys(fresh), post_keys(merged)))
    differs = as_mask(pc.not_equal(given, "")) & ~as_mask(pc.equal(given, kept))
    pairs = zip(*(each.filter(differs).fill_null("").to_pylist() for each in (given, kept)), strict=True)
    differs[np.flatnonzero(differs)] = [letters_of(one) != letters_of(other) for one, other in pairs]
    return differs


def is_unchanged(merged: Batch, stored: Batch) -> bool:
    """Return whether nothing has changed but an undated file's estimate of its age."""
    threads = [batch.threads.drop_columns("seen_at") for batch in (merged, stored)]
    return bool(merged.posts.equals(stored.posts) and threads[0].equals(threads[1]))


def has_same_content(fresh: Batch, stored: Batch) -> Mask:
    """Mark the threads that a merge would leave as they are, which is quicker to see than to merge."""
    facts = [name for name in THREADS.names if name not in OBSERVATION_COLUMNS]
    is_same = (fresh.sizes == stored.sizes) & _equal_rows(fresh.threads.select(facts), stored.threads)
    new, old = (batch if is_same.all() else batch.take(is_same) for batch in (fresh, stored))
    # A table's quotes are found later, from its text.
    posts = (
        new.posts.drop_columns("quotes") if new.posts["quotes"].null_count == len(new.posts) else new.posts
    )
    is_same[np.flatnonzero(is_same)] = ~new.any_by_thread(~_equal_rows(posts, old.posts))
    return np.asarray(is_same)


def stored_copies(batch: Batch, dataset: Dataset) -> tuple[Mask, Batch]:
    """Return which threads have the same posts in `dataset`, and those copies with all their columns."""
    stored = Batch.concat(dataset.batches(batch.threads["thread_id"].to_pylist()))
    places = find(batch.threads["thread_id"], stored.threads["thread_id"])
    shared = [name for name in batch.posts.column_names if name in stored.posts.column_names]
    before = Batch(stored.posts.select(shared), stored.threads)
    is_same = np.zeros(len(batch), bool)
    for index in np.flatnonzero(places >= 0).tolist():
        place = int(places[index])
        is_same[index] = batch.slice(index, index + 1).posts.equals(before.slice(place, place + 1).posts)
    return is_same, stored.take(places[is_same])


def _equal_rows(table: pa.Table, other: pa.Table) -> Mask:
    """Mark the rows whose every cell is also in the other table. Lists are compared only as whole columns."""
    is_equal = np.ones(len(table), bool)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in other.column_names or column.type != other[name].type:
            is_equal[:] = False
        elif pa.types.is_nested(column.type):
            is_equal &= column.equals(other[name])
        elif not column.equals(other[name]):
            is_equal &= as_mask(pc.equal(column, other[name])) | as_mask(
                pc.and_(column.is_null(), other[name].is_null())
            )
    return is_equal
