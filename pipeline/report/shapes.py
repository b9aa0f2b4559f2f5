"""Chart the shapes of the sample's threads, as in the figures of Balali et al. and of Aumayr et al."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from replytree.model.analysis import corpus_statistics
from replytree.model.analysis.tree_statistics import author_numbers, thread_numbers
from replytree.pipeline.arrow.columns import Mask
from replytree.pipeline.jobs.analyze import Analysis, analyze_batch
from replytree.pipeline.report.charts import Axis, Chart, Curve, as_curve, describe_basis, percent
from replytree.pipeline.report.predictions import SamplePredictions

_STATISTICS = {
    "depth": "Depth",
    "width": "Width",
    "top_level": "Top-level comments",
    "discussions": "Discussions",
}
_HIGHEST_DEGREE = 30
# A thread with more gaps than this has no true shape to compare with.
_MOST_UNLINKED = 0.1
_FEWEST_FOR_A_POINT = 10
_ENOUGH_COMMENTS = f"Each point has at least {_FEWEST_FOR_A_POINT} comments."
_SINCE_START = Axis("hours after the thread began")


@dataclass(frozen=True)
class Shapes:
    statistics: list[str]
    # For true and for recovered links, the mean of each statistic.
    means: dict[str, list[float]]
    basis: str
    note: str
    charts: list[Chart]
    # The titles of the charts that have no point to draw.
    undrawn: list[str]


def measure_shapes(sample: SamplePredictions) -> Shapes:
    analyses, chosen, note = _comparable_trees(sample)
    # The reader has drawn trees for every thread already, and drawing is the slow step.
    threads = {
        links: each.threads if links == "true" else sample.analysis.threads[chosen]
        for links, each in analyses.items()
    }
    means = {
        links: [float(table[f"expected_{name}"].mean()) for name in _STATISTICS]
        for links, table in threads.items()
    }
    posts = next(iter(analyses.values())).posts
    charts = [*_charts_of_posts(sample.analysis.posts), *_charts_of_trees(analyses)]
    return Shapes(
        list(_STATISTICS.values()),
        means,
        _basis(posts, posts["position"] > 0),
        note,
        [chart for chart in charts if any(chart.curves.values())],
        [chart.title for chart in charts if not any(chart.curves.values())],
    )


def _comparable_trees(sample: SamplePredictions) -> tuple[dict[str, Analysis], Mask, str]:
    """Analyse true and recovered trees on the same threads; also mark those, and explain the choice."""
    batch, is_unseen = sample.batch, ~sample.was_trained_on
    comments = batch.sizes - 1
    linked = batch.count_by_thread(sample.has_true_link)
    is_whole = linked >= (1 - _MOST_UNLINKED) * comments
    if not is_unseen.any() and is_whole.any():
        true = analyze_batch(batch.take(is_whole), links="true")
        note = "The model was trained on these threads, so only their true trees are shown."
        return {"true": true}, is_whole, note
    if not is_unseen.any():
        note = "The model was trained on the known links of these threads."
        return {"recovered": sample.analysis}, ~is_unseen, note
    note = "" if is_unseen.all() else "Trees that the model was trained on are left out. "
    has_truth = 2 * comments[is_whole & is_unseen].sum() >= comments[is_unseen].sum()
    chosen = is_unseen & is_whole if has_truth else is_unseen
    analyses = {
        "recovered": sample.analysis if chosen.all() else analyze_batch(sample.recovered.take(chosen))
    }
    if has_truth:
        analyses["true"] = analyze_batch(batch.take(chosen), links="true")
        note += "" if is_whole[is_unseen].all() else "Trees whose true links have large gaps are left out."
    elif linked.any():
        note += "The true trees have too many gaps to be drawn."
    return analyses, chosen, note


def _charts_of_posts(posts: pd.DataFrame) -> Iterator[Chart]:
    is_comment, of_threads = posts["position"] > 0, Axis("share of threads", percent)
    everything = _basis(posts, is_comment)
    sizes = corpus_statistics.thread_sizes(posts).cumsum()
    yield Chart("Threads up to each size", {"all": as_curve(sizes)}, Axis("comments"), of_threads, everything)
    lengths = {"all": as_curve(corpus_statistics.comment_lengths(posts))}
    yield Chart("Comments by length", lengths, Axis("words"), Axis("share of comments", percent), everything)
    yield Chart(
        "When threads begin",
        {"all": as_curve(_gapless(corpus_statistics.root_hours(posts)))},
        Axis("hour of the day, UTC", ticks=range(0, 25, 6)),
        of_threads,
        _basis(posts, ~is_comment & posts["hours_after_root"].notna(), "opening post")
        + " with a time of day",
    )
    yield Chart(
        "How fast comments come",
        {"all": as_curve(_gapless(corpus_statistics.comments_by_hour(posts)))},
        _SINCE_START,
        Axis("comments an hour"),
        _basis(posts, is_comment & posts["hours_after_root"].notna()) + " with a time of day",
    )


def _charts_of_trees(analyses: dict[str, Analysis]) -> Iterator[Chart]:
    def curves(figure: Callable[[Analysis], "pd.Series[float]"]) -> dict[str, Curve]:
        return {name: as_curve(figure(analysis)) for name, analysis in analyses.items()}

    posts, of_comments = next(iter(analyses.values())).posts, Axis("share of comments", percent)
    is_comment = posts["position"] > 0
    hours = posts.loc[is_comment, "hours_after_root"] // 1
    everything = _basis(posts, is_comment)
    depths = curves(lambda each: corpus_statistics.comment_depths(each.drawn_posts))
    yield Chart("Comments by depth", depths, Axis("depth"), of_comments, everything)
    yield Chart(
        "Comments that answer the opening post",
        curves(lambda each: _with_enough_comments(_chance_of_answering_the_root(each), posts["position"])),
        Axis("position in the thread"),
        of_comments,
        everything,
        _ENOUGH_COMMENTS,
    )
    yield Chart(
        "Depth as a thread ages",
        curves(lambda each: _with_enough_comments(corpus_statistics.depth_by_hour(each.drawn_posts), hours)),
        _SINCE_START,
        Axis("mean depth"),
        _basis(posts, is_comment & posts["hours_after_root"].notna()) + " with a time of day",
        _ENOUGH_COMMENTS,
    )
    yield Chart(
        "How soon replies come",
        curves(lambda each: _gapless(corpus_statistics.reply_delays(each.drawn_posts))),
        Axis("hours after the parent"),
        Axis("share of replies", percent),
        _basis(posts, (posts["parent_position"] > 0) & posts["hours_after_parent"].notna(), "timed link"),
    )
    authors = describe_basis(author_numbers(posts).max() + 1, "author", (~is_comment).sum())
    for degree, label in {"in_degree": "people who answer them", "out_degree": "people they answer"}.items():
        shares = {name: as_curve(_capped(each.degree_shares(degree))) for name, each in analyses.items()}
        title = f"Authors by {degree.replace('_', '-')}"
        yield Chart(title, shares, Axis(label), Axis("share of authors", percent), authors)


def _basis(posts: pd.DataFrame, is_counted: "pd.Series[bool]", noun: str = "comment") -> str:
    counted = is_counted.fillna(False).to_numpy(bool)
    return describe_basis(counted.sum(), noun, len(np.unique(thread_numbers(posts)[counted])))


def _chance_of_answering_the_root(analysis: Analysis) -> "pd.Series[float]":
    chances = corpus_statistics.parent_positions(analysis.drawn_posts)
    return chances["chance"].where(chances["parent_position"] == 0, 0).groupby(chances["position"]).sum()


def _with_enough_comments(means: "pd.Series[float]", keys: "pd.Series[float]") -> "pd.Series[float]":
    """Keep the means whose key enough comments have."""
    counts = keys.value_counts()
    return means[means.index.isin(counts.index[counts >= _FEWEST_FOR_A_POINT])]


def _capped(shares: "pd.Series[float]") -> "pd.Series[float]":
    return _gapless(shares.groupby(np.minimum(shares.index, _HIGHEST_DEGREE)).sum())


def _gapless(counts: "pd.Series[float]") -> "pd.Series[float]":
    """Add the zeros, which a line would otherwise pass over."""
    return counts.reindex(range(int(max(counts.index, default=-1)) + 1), fill_value=0)
