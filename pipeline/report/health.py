"""Summarise how each site's crawls have gone, and how the dataset has grown."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from replytree.messages import pluralize
from replytree.outcomes import Outcome
from replytree.pipeline.crawl import SiteReport, run_history, status
from replytree.pipeline.report.charts import Axis, Chart
from replytree.pipeline.report.sampling import CorpusSummary

_HEALTHY = (Outcome.OK, Outcome.NO_COMMENTS)
_DAY = timedelta(days=1).total_seconds()


def site_rows(summary: CorpusSummary, dataset: Path | None) -> list[dict[str, object]]:
    """List the sites, those with problems first. Outcomes come without their details, which hold URLs."""
    crawls = {site["site"]: site for site in status(dataset)["sites"]} if dataset else {}
    rows = []
    for name in sorted({*summary.sites, *crawls}):
        counts, crawl = summary.sites[name], crawls.get(name, {})
        problems = [
            f"{count:,} of its threads: {Outcome(outcome).advice}"
            for outcome, count in summary.outcomes[name].most_common()
            if outcome not in _HEALTHY
        ]
        if crawl.get("outcome") not in (None, Outcome.OK):
            problems.insert(0, f"Last run, {crawl['outcome']}: {Outcome(crawl['outcome']).advice}")
        row: dict[str, object] = {key: counts[key] for key in ("threads", "comments", "missing")}
        row |= {
            "name": name,
            "linked": counts["true_links"] / counts["comments"] if counts["comments"] else float("nan"),
            "crawled": (crawl.get("last_fetched_at") or "")[:10],
            "problems": problems,
        }
        rows.append(row)
    return sorted(rows, key=lambda row: (not row["problems"], -summary.sites[str(row["name"])]["comments"]))


def growth_charts(dataset: Path | None) -> list[Chart]:
    """Chart the totals after each run, once there have been two."""
    latest: dict[str, SiteReport] = {}
    totals: defaultdict[str, dict[float, float]] = defaultdict(dict)
    for run in run_history(dataset) if dataset else ():
        latest[run.url] = run
        day = datetime.fromisoformat(run.started_at).timestamp() / _DAY
        totals["Comments"][day] = sum(each.comments for each in latest.values())
        totals["Threads"][day] = sum(each.threads for each in latest.values())
    days = list(totals["Comments"])
    if len(days) < 2:
        return []
    span = days[-1] - days[0]
    pattern = "%b %Y" if span > 180 else "%d %b" if span > 4 else "%a %H:%M"

    def format_day(day: float) -> str:
        return datetime.fromtimestamp(day * _DAY, UTC).strftime(pattern)

    return [
        Chart(
            f"{name} over runs",
            {name: list(points.items())},
            Axis("time of the run", format_day),
            Axis(f"{name.lower()} stored"),
            pluralize(len(days), "run"),
        )
        for name, points in totals.items()
    ]
