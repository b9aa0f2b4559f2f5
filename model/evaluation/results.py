"""Build the tables of an evaluation."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from replytree.model.evaluation.metrics import (
    RATIOS,
    ThreadCounts,
    calibration_error,
    coverage,
    f_score,
    pooled,
    thread_means,
)
from replytree.model.evaluation.scores import Scores
from replytree.model.evaluation.significance import accuracy_interval, fold_margin, paired_p_value

_SIZE_EDGES = (1, 10, 30, 100, 300)
_DISTANCE_EDGES = (1, 2, 3, 6, 21)
_AVERAGES = {"pooled": pooled, "thread_mean": thread_means}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Holds tables with a row for each method. docs/evaluating.md defines the columns."""

    scores: Mapping[str, Scores]
    # How the figures were got.
    protocol: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        headline = ["comments", "accuracy", "accuracy_low", "accuracy_high", "f_edge", "ece", "p_value"]
        return self.summary[headline].round(3).to_string()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Return every metric, pooled over comments. `p_value` compares accuracy with the first method's."""
        reference = next(iter(self.scores.values()))
        return _by_method({name: _summarise(scores, reference) for name, scores in self.scores.items()})

    @cached_property
    def thread_means(self) -> pd.DataFrame:
        """Return the metrics as Balali et al. give them, with every thread weighing the same."""
        return _by_method(
            {name: thread_means(_counts(scores.threads)) for name, scores in self.scores.items()}
        )

    def margins(self, average: str = "thread_mean") -> pd.DataFrame:
        """Return half of each metric's 95% interval over the folds, for `pooled` or `thread_mean`."""
        margins = {}
        for name, scores in self.scores.items():
            folds = pd.DataFrame(
                _AVERAGES[average](_counts(fold)) for _, fold in scores.threads.groupby("fold")
            )
            margins[name] = {metric: fold_margin(folds[metric].to_numpy()) for metric in folds}
        return _by_method(margins)

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Return the accuracy in each `group`, `by` thread size, reply distance, site and fold."""
        rows = [
            (name, by, group, int(comments), right / comments)
            for name, scores in self.scores.items()
            for by, group, comments, right in _groups(scores)
        ]
        return pd.DataFrame(rows, columns=["method", "by", "group", "comments", "accuracy"])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Return each method's parent and confidence for each scored comment, beside the true parent."""
        columns = [
            "site",
            "thread_id",
            "post_id",
            "parent_id",
            "predicted_parent_id",
            "confidence",
            "is_right",
        ]
        parts = {name: scores.comments[[*columns, "fold"]] for name, scores in self.scores.items()}
        return pd.concat(parts, names=["method", None]).reset_index("method").reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as JSON values, with None for what is undefined."""
        margins = {average: _plain(self.margins(average), "index") for average in _AVERAGES}
        means = _plain(self.thread_means, "index")
        methods = {
            name: figures
            | {"margin": margins["pooled"][name]}
            | {"thread_mean": means[name] | {"margin": margins["thread_mean"][name]}}
            for name, figures in _plain(self.summary, "index").items()
        }
        return {
            "protocol": dict(self.protocol),
            "methods": methods,
            "breakdown": _plain(self.breakdown, "records"),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return one figure a row: `method`, `by`, `group`, `metric`, `value` and `margin`."""
        parts = []
        for average, table in {"pooled": self.summary, "thread_mean": self.thread_means}.items():
            values = table.reset_index().melt("method", var_name="metric")
            margins = (
                self.margins(average).reset_index().melt("method", var_name="metric", value_name="margin")
            )
            parts.append(values.merge(margins, how="left").assign(by=average))
        parts.append(self.breakdown.melt(["method", "by", "group"], var_name="metric"))
        return pd.concat(parts, ignore_index=True)[["method", "by", "group", "metric", "value", "margin"]]


def _summarise(scores: Scores, reference: Scores) -> dict[str, float]:
    counts = _counts(scores.threads)
    metrics = pooled(counts)
    low, high = accuracy_interval(counts["right"], counts["comments"])
    is_right, confidence = scores.comments["is_right"].to_numpy(), scores.comments["confidence"].to_numpy()
    reference_right = reference.threads["right"].to_numpy()
    return {
        "threads": len(scores.threads),
        "comments": len(scores.comments),
        "accuracy": metrics.pop("accuracy"),
        "accuracy_low": low,
        "accuracy_high": high,
        "p_value": np.nan if scores is reference else paired_p_value(counts["right"], reference_right),
        **metrics,
        **_pair_metrics(scores.threads),
        "ece": calibration_error(is_right, confidence),
        "coverage_at_90": coverage(is_right, confidence),
    }


def _pair_metrics(threads: pd.DataFrame) -> dict[str, float]:
    """Return Aumayr's measure, over as many false pairs as true ones."""
    right, called, links = threads.reindex(columns=["right_pairs", "called_pairs", "pair_links"]).sum()
    precision, recall = (right / base if base else np.nan for base in (called, links))
    return {"p_pair": precision, "r_pair": recall, "f_pair": f_score(precision, recall)}


def _groups(scores: Scores) -> Iterator[tuple[str, str, float, float]]:
    threads, comments = scores.threads, scores.comments
    for by, keys in [
        ("thread_size", _binned(threads["size"], _SIZE_EDGES)),
        ("site", "site"),
        ("fold", "fold"),
    ]:
        for group, count, right in (
            threads.groupby(keys, observed=True)[["comments", "right"]].sum().itertuples()
        ):
            yield by, group, count, right
    distances = _binned(comments["distance"], (0, *_DISTANCE_EDGES)).cat.rename_categories({"0": "root"})
    for group, count, right in (
        comments.groupby(distances, observed=True)["is_right"].agg(["size", "sum"]).itertuples()
    ):
        yield "reply_distance", group, count, right


def _binned(values: "pd.Series[int]", edges: tuple[int, ...]) -> Any:
    names = [str(low) if high == low + 1 else f"{low}-{high - 1}" for low, high in pairwise(edges)]
    return pd.cut(values, [*edges, np.inf], right=False, labels=[*names, f"{edges[-1]}+"])


def _counts(threads: pd.DataFrame) -> ThreadCounts:
    return {name: threads[name].to_numpy() for ratio in RATIOS.values() for name in ratio}


def _by_method(rows: Mapping[str, Mapping[Any, float]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"))


def _plain(table: pd.DataFrame, orient: Any) -> Any:
    return json.loads(table.to_json(orient=orient, double_precision=6))
