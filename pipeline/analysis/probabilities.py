"""Turn the predictions stored in a batch into the probabilities from which trees are drawn."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.model.analysis.tree_sampling import ParentDistribution
from replytree.model.bundled import bundled_identity
from replytree.model.constraints import Mask
from replytree.model.method import Method
from replytree.model.persistence import Model
from replytree.model.threads import Floats, Rows, Threads
from replytree.pipeline.arrow.columns import as_mask
from replytree.pipeline.labels.stored import is_predicted, stored_confidence

CANDIDATES = 10
# Stored probabilities are rounded.
_NEGLIGIBLE = 0.002
# The bundled model leans to the root where it is in doubt, which gains links but widens trees. This factor
# on those odds was chosen on the train splits of the corpora of benchmarks/tree_intervals.py.
_BUNDLED_ROOT_ODDS = 0.6


def parent_distribution(batch: Batch) -> ParentDistribution:
    """Read each predicted comment's parents and their probabilities.

    Where the stored ones leave part of the probability unassigned, as a single link or an abstention does,
    the bundled model shares that part among the other earlier posts.
    """
    parents, is_guess = batch.rows_of("predicted_parent_id"), is_predicted(batch)
    rows = np.arange(len(parents))
    shown = Threads.with_known_links(batch)
    threads = replace(shown, known=np.where(is_guess | (parents >= rows), -1, parents))
    candidates, probabilities = _stored(batch, parents)
    is_listed = (candidates >= 0) & (candidates < rows[:, None]) & is_guess[:, None]
    candidates, probabilities = np.where(is_listed, candidates, -1), np.where(is_listed, probabilities, 0)

    unassigned = (1 - probabilities.sum(axis=1)).clip(0)
    # Where every earlier post is listed, the bundled model has none to add.
    has_room = is_listed.sum(axis=1) < np.minimum(CANDIDATES, threads.position)
    is_short = is_guess & has_room & (unassigned > _NEGLIGIBLE)
    if is_short.any():
        short = np.flatnonzero(is_short)
        others, shares = _bundled_candidates(threads, short)
        unlisted = (1 - shares.sum(axis=1)).clip(0)
        shares[(others[:, :, None] == candidates[short, None, :]).any(axis=2)] = 0
        shares *= (unassigned[short] / (shares.sum(axis=1) + unlisted).clip(1e-9))[:, None]
        merged, weights = np.hstack([candidates[short], others]), np.hstack([probabilities[short], shares])
        best = np.arange(len(short))[:, None], np.argsort(-weights, axis=1, kind="stable")[:, :CANDIDATES]
        candidates[short], probabilities[short] = np.where(weights[best] > 0, merged[best], -1), weights[best]
    is_leaning = (candidates == threads.root_of_row[:, None]) & _is_by_bundled(batch)[:, None]
    removed = probabilities * is_leaning * (1 - _BUNDLED_ROOT_ODDS)
    probabilities = (probabilities - removed) / (1 - removed.sum(axis=1, keepdims=True))
    return ParentDistribution.of(threads, parents, candidates, probabilities)


def _is_by_bundled(batch: Batch) -> Mask:
    if "predicted_by" not in batch.posts.column_names:
        return np.zeros(len(batch.posts), bool)
    return as_mask(pc.equal(batch.posts["predicted_by"].cast(pa.string()), bundled_identity()))


def _stored(batch: Batch, parents: Rows) -> tuple[Rows, Floats]:
    """Return the predicted parent and its alternatives. Lists that a CSV file made text of are let go."""
    candidates, probabilities = np.full((len(parents), CANDIDATES), -1), np.zeros((len(parents), CANDIDATES))
    candidates[:, 0], probabilities[:, 0] = parents, stored_confidence(batch)
    names, posts = ("alternative_ids", "alternative_confidences"), batch.posts
    if all(name in posts.column_names and posts[name].type.num_fields == 1 for name in names):
        for rank in range(1, CANDIDATES):
            ids, confidences = (_element(posts[name], rank - 1) for name in names)
            if ids.null_count == len(ids):
                break
            candidates[:, rank] = batch.with_columns(predicted_parent_id=ids).rows_of("predicted_parent_id")
            probabilities[:, rank] = confidences.cast(pa.float64()).fill_null(0).to_numpy()
    return candidates, probabilities


def _element(lists: pa.ChunkedArray, index: int) -> pa.ChunkedArray:
    """Return this element of each list, or null where the list is shorter."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return pc.list_flatten(lists).take(pa.array(np.cumsum(lengths) - lengths + index, mask=lengths <= index))


def _bundled_candidates(threads: Threads, rows: Rows) -> tuple[Rows, Floats]:
    """Return the bundled model's candidates for these rows, predicting only the threads that hold them."""
    picked = np.unique(threads.thread_of_row[rows])
    held = threads.rows(picked)
    prediction = copy.copy(_bundled()).set_params(top_k=CANDIDATES).predict(threads.take(picked))
    assert prediction.alternatives is not None and prediction.alternative_confidence is not None
    wanted = np.searchsorted(held, rows)
    candidates = np.column_stack([prediction.parent, prediction.alternatives])[wanted]
    probabilities = np.column_stack([prediction.confidence, prediction.alternative_confidence])[wanted]
    return np.where(candidates < 0, -1, held[candidates]), probabilities * (candidates >= 0)


@cache
def _bundled() -> Method:
    return Model.load().method
