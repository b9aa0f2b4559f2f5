"""Find the threads that another dataset already holds unchanged."""

import numpy as np

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, find
from replytree.pipeline.store import Dataset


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
