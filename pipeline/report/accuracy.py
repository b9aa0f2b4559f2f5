"""Score the sample's recovered links, on the threads that the model was not trained on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.errors import InputError, ModelError
from replytree.model.baselines import First, Last
from replytree.model.evaluation.metrics import CONFIDENCE_BINS, count_by_thread, score
from replytree.model.method import make_method
from replytree.model.threads import Rows
from replytree.pipeline.jobs.evaluate import Protocol, cross_validate
from replytree.pipeline.report.charts import Axis, Chart, as_curve, describe_basis, percent
from replytree.pipeline.report.predictions import SamplePredictions
from replytree.pipeline.selection.exclusions import in_split

_FEWEST_COMMENTS = 20
# With fewer threads to learn from, the papers' methods would be straw men.
_FEWEST_TRAINING_THREADS = 20
_PAPERS = {"slarts": "SLARTS (Balali et al.)", "threadrecon": "ThreadRecon (Aumayr et al.)"}
# The count of comments that each metric rests on.
_BASES = {"accuracy": "comments", "path_accuracy": "traced", "f_edge": "replies", "ece": "comments"}
_ALL_SHARES = (0, 0.25, 0.5, 0.75, 1)
_CONFIDENCE = Axis("confidence", percent, _ALL_SHARES)
_SHARE_RIGHT = Axis("links that are right", percent, _ALL_SHARES)


class MethodRow(NamedTuple):
    name: str
    figures: Mapping[str, object]


@dataclass(frozen=True)
class Accuracy:
    methods: list[MethodRow]
    counts: dict[str, int]
    basis: str
    # The labelled threads that were left out because the model was trained on them.
    seen_threads: int
    # Why the papers' methods have no rows, if they have none.
    without_papers: str
    charts: list[Chart]
    fewest_comments: int = _FEWEST_COMMENTS


def measure_accuracy(sample: SamplePredictions) -> Accuracy:
    flat, is_labelled = sample.flat, sample.batch.any_by_thread(sample.truth >= 0)
    is_scored = is_labelled & ~sample.was_trained_on
    truth = np.where(is_scored[flat.thread_of_row], sample.truth, -1)
    by_method = {
        sample.method_name: sample.prediction,
        "first: always the opening post": First().predict(flat),
        "last: always the comment before": Last().predict(flat),
    }
    methods, without_papers = [], ""
    if is_scored.any():
        methods = [MethodRow(name, score(flat, truth, each)) for name, each in by_method.items()]
        try:
            methods[1:1] = _papers_methods(sample.batch.take(is_labelled), is_scored[is_labelled])
        except (InputError, ModelError) as error:
            without_papers = str(error)
    counts = count_by_thread(flat, truth, sample.prediction.parent)
    basis = describe_basis(counts["comments"].sum(), "true link", is_scored.sum())
    return Accuracy(
        methods=methods,
        counts={metric: int(counts[base].sum()) for metric, base in _BASES.items()},
        basis=basis,
        seen_threads=int((is_labelled & ~is_scored).sum()),
        without_papers=without_papers,
        charts=list(_confidence_charts(sample, truth, basis)),
    )


def _papers_methods(batch: Batch, is_scored: NDArray[np.bool_]) -> list[MethodRow]:
    """Score the papers' methods on the model's threads, trained on the other threads or else in folds."""
    methods, protocol = {name: make_method(name) for name in _PAPERS}, Protocol(min_comments=1)
    may_train = ~in_split(batch, "test")
    if (others := (may_train & ~is_scored).sum()) >= _FEWEST_TRAINING_THREADS:
        kept = may_train | is_scored
        marked = batch.with_columns(split=np.where(is_scored, "test", "train")[batch.thread_of_row])
        scores = cross_validate(methods, [marked.take(kept)], protocol, "split").summary
        how = f"trained on {others:,} other threads of the sample"
    elif (may_train & is_scored).sum() >= _FEWEST_TRAINING_THREADS:
        scores = cross_validate(methods, [batch.take(is_scored)], protocol, fold_count=3).summary
        how = "trained here in three folds"
    else:
        raise InputError(f"the sample has fewer than {_FEWEST_TRAINING_THREADS} threads to train them on")
    return [
        MethodRow(f"{title}, {how}", dict(zip(scores.columns, scores.loc[name], strict=True)))
        for name, title in _PAPERS.items()
    ]


def _confidence_charts(sample: SamplePredictions, truth: Rows, basis: str) -> Iterator[Chart]:
    prediction, thread = sample.prediction, sample.flat.thread_of_row
    links = pd.DataFrame({"confidence": prediction.confidence, "is_right": prediction.parent == truth})
    # A rule such as `last` gives no confidence.
    is_counted = (
        (sample.flat.position > 0) & ~sample.was_trained_on[thread] & ~np.isnan(prediction.confidence)
    )
    if not is_counted.any():
        return
    bins = (links["confidence"][is_counted] * CONFIDENCE_BINS).astype(int).clip(upper=CONFIDENCE_BINS - 1)
    shares = bins.value_counts(normalize=True).reindex(range(CONFIDENCE_BINS), fill_value=0)
    yield Chart(
        "Links by confidence",
        {"links": as_curve(shares.rename(lambda each: (each + 0.5) / CONFIDENCE_BINS))},
        _CONFIDENCE,
        Axis("share of links", percent),
        describe_basis(is_counted.sum(), "predicted link", len(set(thread[is_counted])))
        + " that the model was not trained on",
    )

    scored = links[is_counted & (truth >= 0)].sort_values("confidence", ascending=False)
    if len(scored) < _FEWEST_COMMENTS:
        return
    # Groups of equal size, so that every link counts and no point rests on a few.
    groups = min(CONFIDENCE_BINS, len(scored) // _FEWEST_COMMENTS)
    means = scored.groupby(np.arange(len(scored)) * groups // len(scored)).mean()
    curves = {"measured": as_curve(means.set_index("confidence")["is_right"]), "ideal": [(0, 0), (1, 1)]}
    note = (
        "Close to the dashed line, a confidence is the chance of being right. "
        f"Each point has about {len(scored) // groups:,} links."
    )
    yield Chart("Accuracy against confidence", curves, _CONFIDENCE, _SHARE_RIGHT, basis, note)
    accuracy = scored["is_right"].expanding().mean().to_numpy()
    sizes = [size for step in range(1, 21) if (size := len(scored) * step // 20) >= _FEWEST_COMMENTS]
    kept = {"accuracy": [(size / len(scored), float(accuracy[size - 1])) for size in sizes]}
    title = "Accuracy when only the surest links are kept"
    yield Chart(title, kept, Axis("links kept", percent, _ALL_SHARES), _SHARE_RIGHT, basis)
