"""Build the tables and charts of the corpus page."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from replytree.batch import Batch
from replytree.errors import InputError, ModelError
from replytree.model.analysis import corpus_statistics
from replytree.model.analysis.tree_statistics import link_statistics, post_statistics
from replytree.model.baselines import First, Last
from replytree.model.evaluation.metrics import CONFIDENCE_BINS, score
from replytree.model.method import make_method
from replytree.model.threads import Rows
from replytree.pipeline.jobs.analyze import Analysis
from replytree.pipeline.jobs.evaluate import Protocol, cross_validate
from replytree.pipeline.report.charts import Chart, Curve, percent
from replytree.pipeline.report.health import growth_charts, site_rows
from replytree.pipeline.report.predictions import SamplePredictions
from replytree.pipeline.report.sampling import CorpusSummary

_FEWEST_IN_BIN = 5
# With fewer threads to learn from, the papers' methods would be straw men.
_FEWEST_FOR_FOLDS = 20
_PAPERS = {"slarts": "SLARTS (Balali et al.)", "threadrecon": "ThreadRecon (Aumayr et al.)"}
_HIGHEST_DEGREE = 30


class MethodRow(NamedTuple):
    name: str
    figures: Mapping[str, object]


@dataclass(frozen=True)
class Overview:
    totals: dict[str, int]
    sampled_threads: int
    is_sampled: bool
    sites: list[dict[str, object]]
    growth: list[Chart]
    methods: list[MethodRow]
    # Of the threads scored, how many the model was trained on.
    seen_threads: int
    confidence: list[Chart]
    shapes: list[Chart]


def build_overview(summary: CorpusSummary, predictions: SamplePredictions, dataset: Path | None) -> Overview:
    is_labelled = predictions.batch.any_by_thread(predictions.truth >= 0)
    is_fair = is_labelled & ~predictions.was_trained_on
    is_scored = is_fair if is_fair.any() else is_labelled
    truth = np.where(is_scored[predictions.batch.thread_of_row], predictions.truth, -1)
    by_method = {
        predictions.method_name: predictions.prediction,
        "first: always the opening post": First().predict(predictions.flat),
        "last: always the comment before": Last().predict(predictions.flat),
    }
    methods = [MethodRow(name, score(predictions.flat, truth, each)) for name, each in by_method.items()]
    methods[1:1] = _papers_methods(predictions.batch.take(is_scored))
    totals = {name: summary.total(name) for name in ("threads", "comments", "true_links")}
    return Overview(
        totals=totals | {"sites": len(summary.sites)},
        sampled_threads=len(summary.sample),
        is_sampled=sum(summary.sample.threads["comments_found"].to_pylist()) < totals["comments"],
        sites=site_rows(summary, dataset),
        growth=growth_charts(dataset),
        methods=methods if is_scored.any() else [],
        seen_threads=int((is_scored & predictions.was_trained_on).sum()),
        confidence=_drawable(_confidence_charts(predictions, truth)),
        shapes=_drawable(_shape_charts(predictions)),
    )


def _papers_methods(batch: Batch) -> list[MethodRow]:
    """Cross-validate the papers' methods, unless the threads are too few, too long or not for training."""
    if len(batch) < _FEWEST_FOR_FOLDS:
        return []
    methods = {name: make_method(name) for name in _PAPERS}
    try:
        scores = cross_validate(methods, [batch], Protocol(min_comments=1), fold_count=3).summary
    except (InputError, ModelError):
        return []
    return [
        MethodRow(
            f"{title}, trained here in three folds",
            dict(zip(scores.columns, scores.loc[name], strict=True)),
        )
        for name, title in _PAPERS.items()
    ]


def _confidence_charts(predictions: SamplePredictions, truth: Rows) -> Iterator[Chart]:
    prediction = predictions.prediction
    links = pd.DataFrame({"confidence": prediction.confidence, "is_right": prediction.parent == truth})
    links = links.assign(is_scored=truth >= 0)[predictions.flat.position > 0]
    # A rule such as `last` gives no confidence.
    if links["confidence"].isna().any():
        return
    bins = (links["confidence"] * CONFIDENCE_BINS).astype(int).clip(upper=CONFIDENCE_BINS - 1)
    shares = (
        bins.value_counts(normalize=True).sort_index().rename(lambda each: (each + 0.5) / CONFIDENCE_BINS)
    )
    yield Chart("Links by confidence", "confidence", {"links": _curve(shares)}, "", percent, percent)

    scored = links[links["is_scored"]]
    groups = scored.groupby(bins[links["is_scored"]])
    means = groups[["confidence", "is_right"]].mean()[groups.size() >= _FEWEST_IN_BIN]
    if len(means):
        curves = {
            "measured": _curve(means.set_index("confidence")["is_right"]),
            "ideal": [(0.0, 0.0), (1.0, 1.0)],
        }
        note = "Close to the dashed line, a confidence can be read as the chance of being right."
        yield Chart("Accuracy against confidence", "confidence", curves, note, percent, percent)
        accuracy = scored.sort_values("confidence", ascending=False)["is_right"].expanding().mean().to_numpy()
        kept = [(step / 20, float(accuracy[max(len(accuracy) * step // 20 - 1, 0)])) for step in range(1, 21)]
        title = "Accuracy when only the surest links are kept"
        yield Chart(title, "links kept", {"accuracy": kept}, "", percent, percent)


def _shape_charts(predictions: SamplePredictions) -> Iterator[Chart]:
    """Draw the figures of Balali et al. and of Aumayr et al., for true and for recovered links."""
    posts, since_start = (
        post_statistics(predictions.batch, predictions.prediction.parent),
        "hours after it began",
    )
    analyses = {"recovered": Analysis(posts)}
    if (predictions.truth >= 0).any():
        analyses["true"] = Analysis(link_statistics(predictions.batch, predictions.truth))

    def by_tree(figure: Callable[[Analysis], "pd.Series[float]"]) -> dict[str, Curve]:
        return {name: _curve(figure(analysis)) for name, analysis in analyses.items()}

    sizes = corpus_statistics.thread_sizes(posts).cumsum()
    yield Chart("Threads up to each size", "comments", {"all": _curve(sizes)}, format_y=percent)
    hours = corpus_statistics.root_hours(posts)
    yield Chart(
        "When threads begin", "hour of the day, UTC", {"all": _curve(_gapless(hours))}, format_y=percent
    )
    rate = _gapless(corpus_statistics.comments_by_hour(posts))
    yield Chart("Comments a thread gets each hour", since_start, {"all": _curve(rate)})
    lengths = corpus_statistics.comment_lengths(posts)
    yield Chart("Comments by length", "words", {"all": _curve(lengths)}, format_y=percent)
    depths = by_tree(lambda each: corpus_statistics.comment_depths(each.posts))
    yield Chart("Comments by depth", "depth", depths, format_y=percent)
    ageing = by_tree(lambda each: corpus_statistics.depth_by_hour(each.posts))
    yield Chart("Mean depth as a thread ages", since_start, ageing)
    delays = by_tree(lambda each: _gapless(corpus_statistics.reply_delays(each.posts)))
    yield Chart("How soon replies come", "hours after the parent", delays, format_y=percent)
    to_root = by_tree(_chance_of_answering_the_root)
    yield Chart("Comments that answer the opening post", "position in the thread", to_root, format_y=percent)
    answered = by_tree(lambda each: _degree_shares(each.authors["in_degree"]))
    yield Chart("Authors by in-degree", "people who answer them", answered, format_y=percent)
    answering = by_tree(lambda each: _degree_shares(each.authors["out_degree"]))
    yield Chart("Authors by out-degree", "people they answer", answering, format_y=percent)


def _chance_of_answering_the_root(analysis: Analysis) -> "pd.Series[float]":
    chances = corpus_statistics.parent_positions(analysis.posts)
    return chances["chance"].where(chances["parent_position"] == 0, 0).groupby(chances["position"]).sum()


def _degree_shares(degrees: "pd.Series[int]") -> "pd.Series[float]":
    return _gapless(degrees.clip(upper=_HIGHEST_DEGREE).value_counts(normalize=True))


def _gapless(counts: "pd.Series[float]") -> "pd.Series[float]":
    """Add the zeros, which a line would otherwise pass over."""
    return counts.reindex(range(int(max(counts.index, default=-1)) + 1), fill_value=0)


def _curve(values: "pd.Series[float]") -> Curve:
    known = values.dropna()
    return list(zip(map(float, known.index), map(float, known), strict=True))


def _drawable(charts: Iterator[Chart]) -> list[Chart]:
    return [chart for chart in charts if any(chart.curves.values())]
