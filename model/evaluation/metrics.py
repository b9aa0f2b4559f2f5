"""Measure a predicted tree (Balali et al. 2014, section 5.2) and the calibration of its confidences."""

from collections.abc import Mapping

import numpy as np

from replytree.model.constraints import Mask
from replytree.model.threads import Floats, Prediction, Rows, Threads
from replytree.trees import depths

# Per thread, each count that a metric needs.
ThreadCounts = dict[str, Floats]

# Each metric is one count over another. A "reply" answers a comment; a "traced" comment has a wholly
# labelled path to the root. The `discussion` metrics are the paper's declarative ones.
RATIOS = {
    "accuracy": ("right", "comments"),
    "path_accuracy": ("right_paths", "traced"),
    "p_relaxed_path": ("path_precision", "traced"),
    "r_relaxed_path": ("path_recall", "traced"),
    "type_accuracy": ("right_types", "comments"),
    "p_edge": ("right_replies", "predicted_replies"),
    "r_edge": ("right_replies", "replies"),
    "p_discussion_path": ("right_reply_paths", "traced_predicted_replies"),
    "r_discussion_path": ("right_reply_paths", "traced_replies"),
    "p_relaxed_discussion_path": ("reply_path_precision", "traced_predicted_replies"),
    "r_relaxed_discussion_path": ("reply_path_recall", "traced_replies"),
}
CONFIDENCE_BINS = 10


def score(threads: Threads, truth: Rows, prediction: Prediction) -> dict[str, float]:
    """Return every metric, pooled over the comments whose `truth` is not -1."""
    labelled = truth >= 0
    is_right, confidence = (prediction.parent == truth)[labelled], prediction.confidence[labelled]
    return {
        "comments": int(labelled.sum()),
        **pooled(count_by_thread(threads, truth, prediction.parent)),
        "ece": calibration_error(is_right, confidence),
        "coverage_at_90": coverage(is_right, confidence),
    }


def count_by_thread(
    threads: Threads, truth: Rows, predicted: Rows, scored: Mask | None = None
) -> ThreadCounts:
    """Count what the metrics need in each thread, over the labelled comments that are `scored`."""
    counted = truth >= 0 if scored is None else scored & (truth >= 0)
    is_right = predicted == truth
    is_reply, is_called_reply = truth != threads.root_of_row, predicted != threads.root_of_row
    per_row = {
        "comments": counted,
        "right": is_right,
        "right_types": is_reply == is_called_reply,
        "replies": is_reply,
        "predicted_replies": is_called_reply,
        "right_replies": is_right & is_reply,
    } | _path_counts(threads, truth, predicted)
    return {
        name: np.bincount(threads.thread_of_row, values * counted, len(threads)).astype(np.float64)
        for name, values in per_row.items()
    }


def pooled(counts: ThreadCounts) -> dict[str, float]:
    """Return each metric with every comment weighing the same, or NaN where there is nothing to count."""
    totals = {name: float(values.sum()) for name, values in counts.items()}
    return _with_f_scores(
        {name: totals[top] / totals[base] if totals[base] else np.nan for name, (top, base) in RATIOS.items()}
    )


def thread_means(counts: ThreadCounts) -> dict[str, float]:
    """Return each metric with every thread weighing the same. As in the paper, 0 out of 0 counts as 1."""
    means = {}
    for name, (top, base) in RATIOS.items():
        has_labels = counts["traced" if base.startswith("traced") else "comments"] > 0
        shares = np.divide(counts[top], counts[base], out=np.ones(len(has_labels)), where=counts[base] > 0)
        means[name] = float(shares[has_labels].mean()) if has_labels.any() else np.nan
    return _with_f_scores(means)


def f_score(precision: float, recall: float) -> float:
    return 0.0 if precision == 0 or recall == 0 else 2 * precision * recall / (precision + recall)


def calibration_error(is_right: Mask, confidence: Floats) -> float:
    """Return the mean gap between confidence and accuracy, in ten bins of confidence."""
    if not len(is_right) or np.isnan(confidence).any():
        return np.nan
    bins = (confidence * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, is_right - confidence)).sum() / len(is_right))


def coverage(is_right: Mask, confidence: Floats, accuracy: float = 0.9) -> float:
    """Return the largest share of comments, the most confident first, that reaches this accuracy."""
    if not len(is_right) or np.isnan(confidence).any():
        return np.nan
    level = np.unique(-confidence, return_inverse=True)[1]
    right, taken = np.cumsum(np.bincount(level, is_right)), np.cumsum(np.bincount(level))
    return float(taken[right >= accuracy * taken].max(initial=0) / len(is_right))


def _with_f_scores(metrics: Mapping[str, float]) -> dict[str, float]:
    completed = {}
    for name, value in metrics.items():
        completed[name] = value
        if name.startswith("r_"):
            completed["f" + name[1:]] = f_score(metrics["p" + name[1:]], value)
    return completed


def _path_counts(threads: Threads, truth: Rows, predicted: Rows) -> dict[str, Floats | Mask]:
    """Compare each comment's ancestors in both trees: with the root, or for a discussion path without."""
    true_depth, predicted_depth = depths(truth), depths(predicted)
    # Ending the unlabelled comments' paths at the root lengthens only the paths that pass through them.
    closed = np.where((truth < 0) & (threads.position > 0), threads.root_of_row, truth)
    traced = (truth >= 0) & (depths(closed) == true_depth)
    shared = depths(_first_shared_ancestor(np.where(traced, truth, -1), predicted))
    is_right_path = traced & (shared == true_depth) & (shared == predicted_depth)
    return {
        "traced": traced,
        "right_paths": is_right_path,
        "path_precision": traced * shared / predicted_depth.clip(min=1),
        "path_recall": traced * shared / true_depth.clip(min=1),
        "traced_replies": traced & (true_depth > 1),
        "traced_predicted_replies": traced & (predicted_depth > 1),
        "right_reply_paths": is_right_path & (true_depth > 1),
        "reply_path_precision": traced * (shared - 1) / (predicted_depth - 1).clip(min=1),
        "reply_path_recall": traced * (shared - 1) / (true_depth - 1).clip(min=1),
    }


def _first_shared_ancestor(truth: Rows, predicted: Rows) -> Rows:
    """Return each comment's deepest ancestor in both trees, by always moving up the later of two rows."""
    in_truth, in_predicted = truth.copy(), predicted.copy()
    apart = np.flatnonzero(truth >= 0)
    while len(apart := apart[in_truth[apart] != in_predicted[apart]]):
        truth_moves = in_truth[apart] > in_predicted[apart]
        in_truth[apart[truth_moves]] = truth[in_truth[apart[truth_moves]]]
        in_predicted[apart[~truth_moves]] = predicted[in_predicted[apart[~truth_moves]]]
        apart = apart[in_truth[apart] >= 0]
    return in_truth
