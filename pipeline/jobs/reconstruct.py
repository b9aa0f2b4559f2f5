"""Fill in the reply links that a site does not show."""

import copy
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.model.constraints import ancestors_at
from replytree.model.method import Method, checked_prediction, make_method
from replytree.model.persistence import Model
from replytree.model.threads import Prediction, Rows, Threads
from replytree.pipeline.distributed.dask import cluster_map
from replytree.pipeline.labels.file import (
    BY_LABELS,
    LABELLED_PARENT,
    LabelSource,
    labelled_parents,
    with_labels,
)
from replytree.pipeline.labels.sheet import LabelSheet
from replytree.pipeline.labels.stored import is_predicted
from replytree.pipeline.readers import Source, as_frame, read_batches
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.store import record_output
from replytree.pipeline.writers.derived import write_derived
from replytree.progress import progress
from replytree.records import TRUE_SOURCES
from replytree.schema import INPUT_ROW, PREDICTIONS, prediction_columns
from replytree.trees import depths, on_cycles

ModelSource = Model | Method | str | Path | None
KNOWN_REASON = "the site shows this link"
LABELLED_REASON = "you labelled this link"
_MOST_PARENTS = 10


def choose_model(model: ModelSource = None, method: str | None = None) -> Model:
    """Return the model given, or a method that needs no training, or else the bundled model."""
    if model is not None and method is not None:
        raise UsageError("give a model or a method, not both")
    if isinstance(model, Model):
        return model
    if isinstance(model, Method):
        return Model(model)
    if model is not None:
        return Model.load(Path(model).expanduser())
    if method in (None, "default"):
        return Model.load()
    untrained = make_method(method)
    if untrained.needs_training:
        raise UsageError(f"{method} must be trained first: run `train --method {method}`, then pass --model")
    return Model(untrained)


@dataclass(frozen=True)
class Reconstructor:
    """Adds the columns of `PREDICTIONS` to one batch at a time."""

    model: Model
    top_k: int = 1
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise UsageError(f"the least confidence must be from 0 to 1, not {self.min_confidence}")
        if not 1 <= self.top_k <= _MOST_PARENTS:
            raise UsageError(f"top-k must be from 1 to {_MOST_PARENTS}, not {self.top_k}")
        if self.top_k > 1 and "top_k" not in self.model.method.get_params():
            raise UsageError(
                f"{self.model.method.name} gives no alternatives; top-k needs the default method"
            )

    def __call__(self, batch: Batch) -> Batch:
        method = copy.copy(self.model.method)
        if self.top_k > 1:
            method.set_params(top_k=self.top_k)
        labelled, threads = labelled_parents(batch), Threads.with_known_links(batch)
        batch, is_labelled = batch.without_columns([LABELLED_PARENT]), labelled >= 0
        threads = replace(threads, known=np.where(is_labelled, labelled, threads.known))
        prediction = checked_prediction(method, threads)

        is_comment = batch.is_comment
        is_known = (batch.has_source(TRUE_SOURCES) | is_labelled) & is_comment
        parents = np.where(is_known, batch.rows_of("parent_id"), prediction.parent)
        parents = np.where(is_labelled, labelled, parents)
        confidence = np.where(is_known, 1.0, prediction.confidence)
        # A known reply that is dated before its parent can close a loop with predicted links.
        looped = on_cycles(parents)
        looped = looped[~is_known[looped] | is_labelled[looped]]
        parents[looped], confidence[looped] = batch.starts[batch.thread_of_row[looped]], 0.0

        is_guess = is_comment & ~is_known
        is_linked = is_comment & ~(confidence < self.min_confidence)
        reasons = pa.nulls(len(parents)) if prediction.reason is None else prediction.reason
        reasons = pc.if_else(is_known, KNOWN_REASON, reasons.cast(pa.string()))
        columns = {
            "predicted_parent_id": batch.ids_of(np.where(is_linked, parents, -1)),
            "confidence": pa.array(confidence, pa.float64(), mask=~is_comment | np.isnan(confidence)),
            "reason": pc.if_else(is_linked, pc.if_else(is_labelled, LABELLED_REASON, reasons), None),
            "predicted_by": pc.if_else(
                is_guess, self.model.identity, pc.if_else(is_labelled, BY_LABELS, None)
            ),
            "seen_in_training": self.model.has_seen(threads)[threads.thread_of_row],
        }
        if self.top_k > 1:
            columns |= _alternatives(batch, prediction, is_guess)
        batch = batch.without_columns(prediction_columns(batch.posts.column_names))
        conversations = batch.ids_of(_top_level_ancestors(np.where(is_linked, parents, -1), is_comment))
        return batch.with_columns(
            **columns, **{_conversation_column(batch.posts.column_names): conversations}
        )


def reconstruct(
    posts: Source,
    model: ModelSource = None,
    *,
    method: str | None = None,
    top_k: int = 1,
    min_confidence: float = 0.0,
    labels: LabelSource | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Return every input row and column, with each comment's predicted parent.

    The new columns are `predicted_parent_id`, `confidence`, `reason`, `predicted_by` and `conversation_id`,
    the id of the post's top-level ancestor. If the input has a `conversation_id` of its own, that stays, and
    the new one is `predicted_conversation_id`.

    Stated and nested links are kept, and so are your `labels`.
    A DataFrame keeps its index and its order.
    """
    reconstructor = Reconstructor(choose_model(model, method), top_k, min_confidence)
    result = Batch.concat(_reconstructed(posts, reconstructor, scheduler, labels, reading))
    return _joined_to_input(posts, result) if isinstance(posts, pd.DataFrame) else as_frame([result])


def reconstruct_file(
    source: Path,
    output: Path,
    reconstructor: Reconstructor,
    sheet: LabelSheet | None = None,
    scheduler: str | None = None,
    labels: LabelSource | None = None,
    **reading: Any,
) -> Counter[str]:
    """Write the result; count the `threads`, and the links `kept`, `filled` and `abstained`."""
    counts: Counter[str] = Counter()
    if sheet is not None and sheet.path.resolve() == output.resolve():
        raise UsageError("the sheet and the output must be different files")

    def counted() -> Iterator[Batch]:
        for batch in _reconstructed(source, reconstructor, scheduler, labels, reading):
            counts.update(count_links(batch))
            if sheet is not None:
                sheet.offer(batch)
            yield batch

    write_derived(counted(), source, output, "reconstruct")
    if sheet is not None:
        sheet.write()
        record_output([source], sheet.path, "reconstruct --sample")
    return counts


def _reconstructed(
    source: Source,
    reconstructor: Reconstructor,
    scheduler: str | None,
    labels: LabelSource | None,
    reading: dict[str, Any],
) -> Iterator[Batch]:
    options = ReadOptions(keep_everything=True, **reading)
    batches = with_labels(read_batches(source, options), labels, options.encoding)
    batch = None
    with progress("Reconstructing posts") as advance:
        for batch in cluster_map(reconstructor, batches, scheduler):
            advance(len(batch.posts))
            yield batch
    if batch is None:
        # An empty input gets the new columns too.
        yield reconstructor(Batch.concat([]))


def count_links(batch: Batch) -> dict[str, int]:
    comments = len(batch.posts) - len(batch)
    guessed, linked = int(is_predicted(batch).sum()), pc.count(batch.posts["predicted_parent_id"]).as_py()
    kept = comments - guessed
    return {"threads": len(batch), "kept": kept, "filled": linked - kept, "abstained": comments - linked}


def _top_level_ancestors(parents: Rows, is_comment: NDArray[np.bool_]) -> Rows:
    """Return the row that opens each row's conversation. A root or an unlinked comment opens its own."""
    links = np.where((parents >= 0) & is_comment[parents], parents, -1)
    return ancestors_at(links, depths(links), 0)


def _conversation_column(names: Collection[str]) -> str:
    """Name the new column so that it never replaces the input's, which often holds its thread ids."""
    return "predicted_conversation_id" if "conversation_id" in names else "conversation_id"


def _alternatives(batch: Batch, prediction: Prediction, is_guess: NDArray[np.bool_]) -> dict[str, pa.Array]:
    assert prediction.alternatives is not None and prediction.alternative_confidence is not None
    is_offered = (prediction.alternatives >= 0) & is_guess[:, None]
    offsets = np.concatenate([[0], np.cumsum(is_offered.sum(axis=1))]).astype(np.int32)
    values = {
        "alternative_ids": batch.ids_of(prediction.alternatives[is_offered]).combine_chunks(),
        "alternative_confidences": pa.array(prediction.alternative_confidence[is_offered], pa.float64()),
    }
    return {
        name: pa.ListArray.from_arrays(offsets, flat, PREDICTIONS.field(name).type)
        for name, flat in values.items()
    }


def _joined_to_input(frame: pd.DataFrame, result: Batch) -> pd.DataFrame:
    input_rows = result.posts[INPUT_ROW].fill_null(-1).to_numpy() if result else np.zeros(0, np.int64)
    result_rows = np.full(len(frame), -1)
    result_rows[input_rows[input_rows >= 0]] = np.flatnonzero(input_rows >= 0)
    names = prediction_columns(result.posts.column_names)
    added = result.posts.select(names).take(pa.array(result_rows, mask=result_rows < 0)).to_pandas()
    if "post_id" in frame and pd.api.types.is_numeric_dtype(frame["post_id"]):
        # Numbers go in, so numbers come out, unless a placeholder's id is no number.
        for name in (name for name in names if name.endswith("_id")):
            if added[name].dropna().str.fullmatch(r"-?\d{1,19}").all():
                added[name] = pd.to_numeric(added[name], dtype_backend="numpy_nullable")
    joined = frame.drop(columns=prediction_columns(list(frame.columns)))
    return joined.assign(**{name: added[name].array for name in names})
