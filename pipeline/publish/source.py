"""Read the threads and columns of a dataset that may be published."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import DatasetError, UsageError
from replytree.messages import pluralize
from replytree.pipeline.arrow.columns import as_mask, find, is_among, joined, null_where, take_rows
from replytree.pipeline.selection.exclusions import refusing_sites
from replytree.pipeline.selection.view import Removal
from replytree.pipeline.store import Dataset
from replytree.records import TRUE_SOURCES
from replytree.schema import POSTS, prediction_columns

_PREDICTED_COLUMNS = ["predicted_parent_id", "confidence"]
# Masking holds several Python objects for each post.
_POSTS_AT_ONCE = 20_000


class ReleaseSource:
    """Leaves out sites that refuse AI training, and threads that their site may have withdrawn.

    Posts always come from `dataset`, and only the guessed links from `predictions`, which may be older.
    """

    def __init__(
        self,
        dataset: Dataset,
        predictions: Dataset | None,
        permitted: Collection[str],
        kept_columns: list[str],
    ) -> None:
        self.dataset, self._predictions, self._kept_columns = dataset, predictions, kept_columns
        self._threads = threads = dataset.threads()
        refusing = refusing_sites(threads) | refusing_sites(predictions.threads() if predictions else threads)
        self.refusing_sites = sorted(refusing.difference(permitted))
        self.permitted_sites = sorted(refusing.intersection(permitted))
        self._is_refused = is_among(threads["site"], self.refusing_sites)
        self._is_held = as_mask(threads["held_back"].is_valid()) & ~self._is_refused
        self.count = int((~self._is_refused & ~self._is_held).sum())
        self.held_sites = sorted(set(threads["site"].filter(self._is_held).to_pylist()))

    @property
    def removals(self) -> list[Removal]:
        comments = self._threads["comments_found"].fill_null(0).to_numpy()
        steps = {
            "site refuses AI training": self._is_refused,
            "possibly withdrawn by the site": self._is_held,
        }
        return [
            Removal(step, int(out.sum()), int(comments[out].sum()))
            for step, out in steps.items()
            if out.any()
        ]

    def check(self) -> None:
        folder = self.dataset.folder
        if not len(self._threads):
            raise DatasetError(f"{folder} has no threads to publish")
        if self._is_refused.all():
            names = ", ".join(self.refusing_sites)
            raise DatasetError(f"every site refuses AI training ({names}); with permission, use --permitted")
        if 2 * self._is_held.sum() > (~self._is_refused).sum():
            raise DatasetError(
                f"most of {folder} is held back, as {pluralize(int(self._is_held.sum()), 'thread')} of "
                f"{', '.join(self.held_sites)} may have been withdrawn; look at the site, and if the loss "
                "is real, crawl or run with --accept-loss"
            )
        columns = self.dataset.shards()[0].read_schema().names
        extras = [name for name in columns if name not in (*POSTS.names, *prediction_columns(columns))]
        for column in self._kept_columns:
            if column not in extras:
                raise UsageError(
                    f"cannot add column {column!r}; the extra ones are: {', '.join(extras) or 'none'}"
                )
        if predictions := self._predictions:
            predicted = {name for shard in predictions.shards()[:1] for name in shard.read_schema().names}
            if not predicted.issuperset(_PREDICTED_COLUMNS):
                raise UsageError(
                    f"{predictions.folder} has no predicted links; publish the output of `reconstruct`"
                )

    def authors(self) -> Iterator[pa.ChunkedArray]:
        """Yield the authors of every post, including those that are not published."""
        return (shard.read_column("author") for shard in self.dataset.shards())

    def batches(self, *, with_predictions: bool = False) -> Iterator[Batch]:
        for batch in self.dataset.batches():
            if with_predictions and self._predictions:
                batch = self._with_predictions(batch, self._predictions)
            threads = batch.threads
            # Sorted, so that the order in which a crawl happened to finish threads makes no difference.
            order = pc.sort_indices(threads["thread_id"]).to_numpy()
            is_out = is_among(threads["site"], self.refusing_sites) | as_mask(threads["held_back"].is_valid())
            order = order[~is_out[order]]
            chunks = np.cumsum(batch.sizes[order]) // _POSTS_AT_ONCE
            for chunk in np.unique(chunks):
                yield batch.take(order[chunks == chunk])
                pa.default_memory_pool().release_unused()

    def public_columns(self, batch: Batch) -> Batch:
        predicted = _PREDICTED_COLUMNS if self._predictions else []
        return Batch(batch.posts.select([*POSTS.names, *self._kept_columns, *predicted]), batch.threads)

    def _with_predictions(self, batch: Batch, predictions: Dataset) -> Batch:
        if predictions is not self.dataset:
            found = Batch.concat(predictions.batches(batch.threads["thread_id"].to_pylist())).posts
            rows = find(*(joined(posts["thread_id"], posts["post_id"]) for posts in (batch.posts, found)))
            kinds = zip(_PREDICTED_COLUMNS, (pa.string(), pa.float64()), strict=True)
            batch = batch.with_columns(
                **{
                    name: take_rows(found[name] if len(found) else pa.nulls(0, kind), rows)
                    for name, kind in kinds
                }
            )
        # `reconstruct` repeats the links that it was given, and those are not guesses.
        is_void = batch.has_source(TRUE_SOURCES) | (batch.rows_of("predicted_parent_id") < 0)
        return batch.with_columns(
            **{name: null_where(batch.posts[name], is_void) for name in _PREDICTED_COLUMNS}
        )
