"""Report what a dataset holds and how its crawls went. This takes no lock, so it works during a crawl."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from replytree.outcomes import Outcome
from replytree.pipeline.crawl.reports import SiteReport
from replytree.pipeline.crawl.state import stored_runs
from replytree.pipeline.store import Dataset

_COLUMNS = [
    "site",
    "platform",
    "outcome",
    "comments_found",
    "comments_expected",
    "training_refused",
    "fetched_at",
]


def run_history(dataset: str | Path) -> list[SiteReport]:
    """Return every run over every address, oldest first."""
    return [report for _, report in _runs(Path(dataset))]


def status(dataset: str | Path) -> dict[str, Any]:
    """Return totals, and for each site what is stored and how its last runs went, as JSON."""
    threads: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for thread in Dataset(dataset).threads().select(_COLUMNS).to_pylist():
        threads[thread["site"]].append(thread)
    last_runs: defaultdict[str, list[SiteReport]] = defaultdict(list)
    for report in dict(_runs(Path(dataset))).values():
        last_runs[report.site].append(report)
    sites = [_site_status(site, threads[site], last_runs[site]) for site in sorted({*threads, *last_runs})]
    return {
        "threads": sum(site["threads"] for site in sites),
        "comments": sum(site["comments_found"] for site in sites),
        "sites": sites,
    }


def _site_status(site: str, threads: list[dict[str, Any]], runs: list[SiteReport]) -> dict[str, Any]:
    worst = next((run for run in runs if run.outcome is not Outcome.OK), runs[0] if runs else None)
    counts = [thread["comments_expected"] for thread in threads]
    found = [thread["comments_found"] for thread in threads]
    expected = sum(shown if count is None else count for count, shown in zip(counts, found, strict=True))
    fetched = max((thread["fetched_at"] for thread in threads if thread["fetched_at"]), default=None)
    platforms = Counter(thread["platform"] for thread in threads)
    return {
        "site": site,
        "platform": platforms.most_common(1)[0][0] if platforms else worst and worst.platform,
        "outcome": worst and worst.outcome,
        "message": worst and worst.message,
        "threads": len(threads),
        "threads_waiting": sum(run.threads_waiting for run in runs),
        "thread_outcomes": dict(Counter(thread["outcome"] for thread in threads)),
        "comments_found": sum(found),
        "comments_expected": expected if any(count is not None for count in counts) else None,
        "training_refused": any(thread["training_refused"] for thread in threads),
        "last_fetched_at": fetched and fetched.isoformat(timespec="seconds"),
        "last_runs": [run.as_json() for run in runs],
    }


def _runs(dataset: Path) -> list[tuple[str, SiteReport]]:
    runs = [(target, SiteReport.from_json(report)) for target, report in stored_runs(dataset)]
    return sorted(runs, key=lambda run: run[1].started_at)
