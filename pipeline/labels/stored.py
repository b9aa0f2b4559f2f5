"""Read the predictions that an input came with, whether `reconstruct` or another program made them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.model.constraints import Mask
from replytree.model.threads import Floats
from replytree.pipeline.arrow.columns import as_text, is_among
from replytree.pipeline.labels.file import BY_LABELS


def has_predictions(batch: Batch) -> bool:
    return "predicted_parent_id" in batch.posts.column_names


def is_predicted(batch: Batch) -> Mask:
    """Return the rows for which a method chose a parent or abstained. A copied link is no prediction."""
    if not has_predictions(batch):
        return np.zeros(len(batch.posts), bool)
    if "predicted_by" not in batch.posts.column_names:
        return batch.is_comment
    source = as_text(batch.posts["predicted_by"]).fill_null("")
    return batch.is_comment & ~is_among(source, ["", BY_LABELS])


def stored_confidence(batch: Batch) -> Floats:
    """Return each row's `confidence`, or NaN where it has none."""
    if "confidence" not in batch.posts.column_names:
        return np.full(len(batch.posts), np.nan)
    given = batch.posts["confidence"].to_pandas()
    confidence: Floats = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    is_written = (given.notna() & (given != "")).to_numpy()
    for row in np.flatnonzero(is_written & ~((confidence >= 0) & (confidence <= 1)))[:1]:
        raise InputError(
            f"the column `confidence` must hold probabilities from 0 to 1, not {str(given[row])[:40]!r}; "
            "rename it if it means something else"
        )
    return confidence


def was_seen(batch: Batch) -> Mask:
    """Return, for each thread, whether the model that predicted its links was trained on it."""
    if "seen_in_training" not in batch.posts.column_names:
        return np.zeros(len(batch), bool)
    flags = pc.utf8_lower(batch.posts["seen_in_training"].cast(pa.string()))
    return batch.any_by_thread(is_among(flags, ["true", "1"]))
