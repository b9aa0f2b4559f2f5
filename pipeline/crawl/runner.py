"""Start a crawl from Python. Twisted's reactor runs once in a process, so each crawl gets its own."""

import json
import logging
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from replytree import errors
from replytree.errors import ReplytreeError, UsageError
from replytree.pipeline.crawl.reports import CrawlReport, SiteReport
from replytree.progress import progress
from replytree.spiders.options import SiteOptions

logger = logging.getLogger("replytree")


def crawl(urls: str | Iterable[str], output: str | Path, **options: Any) -> CrawlReport:
    """Crawl sites, sections or threads into the dataset at `output`, or bring it up to date.

    The options are those of `replytree crawl`, such as `max_threads=100` or `max_time="30m"`. A site that
    fails raises nothing: it is logged as a warning, and the report names its outcome.
    """
    addresses = [urls] if isinstance(urls, str) else list(urls)
    report = crawl_sites([SiteOptions.checked(options | {"url": url}) for url in addresses], output)
    for site in report.sites:
        if site.outcome != "ok":
            logger.warning("%s: %s: %s", site.url, site.outcome, site.message)
    return report


def crawl_sites(sites: Sequence[SiteOptions], output: str | Path) -> CrawlReport:
    """Crawl as `crawl` does, with separate options for each site."""
    if not sites:
        raise UsageError("give at least one address to crawl")
    job = {"sites": [site.as_json() for site in sites], "output": str(Path(output).expanduser())}
    # -P keeps a file in the user's folder from standing in for a module.
    command = [sys.executable, "-P", "-m", "replytree.pipeline.crawl.worker"]
    with (
        # In its own group, so that Ctrl-C reaches only this process, which then stops the worker.
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0
        ) as worker,
        progress("Crawling threads") as advance,
    ):
        assert worker.stdin and worker.stdout
        try:
            print(json.dumps(job), file=worker.stdin, flush=True)
            report = _listen(worker.stdout, advance)
        finally:
            # The worker stops cleanly when its input ends.
            worker.communicate()
    if report is None:
        raise ReplytreeError(f"the crawl ended with status {worker.returncode}; run it again to carry on")
    return report


def _listen(lines: Iterable[str], advance: Callable[[float], None]) -> CrawlReport | None:
    for kind, *details in map(json.loads, lines):
        if kind == "thread":
            advance(1)
        elif kind == "log":
            logger.log(details[0], "%s", details[1])
        elif kind == "error":
            raise getattr(errors, details[0])(details[1])
        else:
            return CrawlReport([SiteReport.from_json(site) for site in details[0]], details[1])
    return None
