"""Gather the tables and charts of the corpus page."""

from dataclasses import dataclass
from pathlib import Path

from replytree.pipeline.report.accuracy import Accuracy, measure_accuracy
from replytree.pipeline.report.charts import Chart
from replytree.pipeline.report.health import growth_charts, site_rows
from replytree.pipeline.report.predictions import SamplePredictions
from replytree.pipeline.report.sampling import CorpusSummary
from replytree.pipeline.report.shapes import Shapes, measure_shapes


@dataclass(frozen=True)
class Overview:
    totals: dict[str, int]
    sampled_threads: int
    is_sampled: bool
    sites: list[dict[str, object]]
    growth: list[Chart]
    accuracy: Accuracy
    shapes: Shapes


def build_overview(summary: CorpusSummary, predictions: SamplePredictions, dataset: Path | None) -> Overview:
    totals = {name: summary.total(name) for name in ("threads", "comments", "true_links")}
    return Overview(
        totals=totals | {"sites": len(summary.sites)},
        sampled_threads=len(summary.sample),
        is_sampled=sum(summary.sample.threads["comments_found"].to_pylist()) < totals["comments"],
        sites=site_rows(summary, dataset),
        growth=growth_charts(dataset),
        accuracy=measure_accuracy(predictions),
        shapes=measure_shapes(predictions),
    )
