"""Read the threads and columns of a dataset that may be published."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import DatasetError, UsageError
from replytree.pipeline.arrow.columns import is_among, null_where
from replytree.pipeline.store import Dataset
from replytree.pipeline.store.tombstones import Tombstones
from replytree.pipeline.store.tombstones.erasure import erase
from replytree.records import TRUE_SOURCES
from replytree.schema import POSTS, PREDICTIONS

_PREDICTED_COLUMNS = ["predicted_parent_id", "confidence"]
# Masking holds several Python objects for each post.
_POSTS_AT_ONCE = 20_000


@dataclass(frozen=True)
class ReleaseSource:
    dataset: Dataset
    left_out_sites: list[str]
    forgotten: Tombstones | None
    kept_columns: list[str]
    with_predictions: bool

    def check(self) -> None:
        folder, sites = self.dataset.folder, self.dataset.threads()["site"]
        if not len(sites):
            raise DatasetError(f"{folder} has no threads to publish")
        if is_among(sites, self.left_out_sites).all():
            names = ", ".join(self.left_out_sites)
            raise DatasetError(f"every site refuses AI training ({names}); with permission, use --permitted")
        columns = self.dataset.shards()[0].read_schema().names
        for column in sorted(set(self.kept_columns) - {"score"}):
            if column not in columns or column in (*POSTS.names, *PREDICTIONS.names):
                others = [name for name in columns if name not in (*POSTS.names, *PREDICTIONS.names)]
                raise UsageError(
                    f"cannot add column {column!r}; the extra ones are: {', '.join(others) or 'none'}"
                )
        if self.with_predictions and not set(_PREDICTED_COLUMNS) <= set(columns):
            raise UsageError(f"{folder} has no predicted links; publish the output of `reconstruct`")

    def batches(self) -> Iterator[Batch]:
        for stored in self.dataset.batches():
            batch = erase(stored, self.forgotten).kept if self.forgotten else stored
            # Sorted, so that the order in which a crawl happened to finish threads makes no difference.
            order = pc.sort_indices(batch.threads["thread_id"]).to_numpy()
            order = order[~is_among(batch.threads["site"], self.left_out_sites)[order]]
            chunks = np.cumsum(np.diff(batch.starts)[order]) // _POSTS_AT_ONCE
            for chunk in np.unique(chunks):
                yield batch.take(order[chunks == chunk])
                pa.default_memory_pool().release_unused()

    def public_columns(self, batch: Batch) -> Batch:
        public = Batch(
            batch.posts.select(list(dict.fromkeys([*POSTS.names, *self.kept_columns]))), batch.threads
        )
        if not self.with_predictions:
            return public
        # `reconstruct` repeats the links that it was given, and those are not guesses.
        is_true = batch.has_source(TRUE_SOURCES)
        return public.with_columns(
            **{name: null_where(batch.posts[name], is_true) for name in _PREDICTED_COLUMNS}
        )
