"""Hide the sample's links, and predict them again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.model.flatten import flatten_batch
from replytree.model.persistence import Model
from replytree.model.threads import Floats, Prediction, Rows, Threads, labels
from replytree.pipeline.jobs.analyze import Analysis, analyze_batch, with_candidates
from replytree.pipeline.labels.stored import is_predicted, stored_confidence, was_seen
from replytree.records import TRUE_SOURCES
from replytree.schema import PREDICTIONS


@dataclass(frozen=True)
class SamplePredictions:
    batch: Batch
    # The same rows, with the columns of `PREDICTIONS`.
    recovered: Batch
    method_name: str
    was_trained_on: NDArray[np.bool_]

    @classmethod
    def of(cls, batch: Batch, model: Model) -> Self:
        """Predict every link. A thread with no true link keeps the predictions that it came with."""
        keeps_its_own = batch.any_by_thread(is_predicted(batch)) & ~batch.any_by_thread(
            batch.has_source(TRUE_SOURCES)
        )
        was_trained_on = np.where(keeps_its_own, was_seen(batch), model.has_seen(Threads.flat(batch)))
        parts = [
            with_candidates(flatten_batch(batch.take(~keeps_its_own)), model),
            _typed(batch.take(keeps_its_own)),
        ]
        recovered = Batch.concat(parts).take(np.argsort(np.argsort(keeps_its_own, kind="stable")))
        return cls(batch, recovered, model.method.name, was_trained_on)

    @cached_property
    def flat(self) -> Threads:
        return Threads.flat(self.batch)

    @cached_property
    def truth(self) -> Rows:
        return labels(self.batch)

    @cached_property
    def has_true_link(self) -> NDArray[np.bool_]:
        return self.batch.has_source(TRUE_SOURCES)

    @cached_property
    def analysis(self) -> Analysis:
        return analyze_batch(self.recovered)

    @cached_property
    def shown(self) -> Rows:
        """Return each row's parent as the site has it, from any source."""
        return self.batch.rows_of("parent_id")

    @cached_property
    def prediction(self) -> Prediction:
        confidence: Floats = self.recovered.posts["confidence"].to_numpy()
        return Prediction(self.recovered.rows_of("predicted_parent_id"), confidence)


def _typed(batch: Batch) -> Batch:
    """Cast predictions that a CSV file turned into text, and drop its lists of alternatives."""
    batch = batch.with_columns(confidence=pa.array(stored_confidence(batch), from_pandas=True))
    if "predicted_by" not in batch.posts.column_names:
        # Another program's reasons may hold names.
        batch = batch.without_columns(["reason"])
    present = [column for column in PREDICTIONS if column.name in batch.posts.column_names]
    kept = {
        column.name: pc.cast(batch.posts[column.name], column.type)
        for column in present
        if not column.type.num_fields or batch.posts[column.name].type.num_fields
    }
    return batch.without_columns(PREDICTIONS.names).with_columns(**kept)
