"""Share sites out among nodes, wait for them, and gather what they fetched."""

import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from replytree.errors import ReplytreeError
from replytree.pipeline.crawl import CrawlReport, SiteOptions, run_history
from replytree.pipeline.crawl.state import unforgotten
from replytree.pipeline.distributed.scrapyd.client import Node
from replytree.pipeline.distributed.scrapyd.jobs import CrawlJob
from replytree.pipeline.distributed.scrapyd.partitions import Partition
from replytree.pipeline.store import DatasetWriter
from replytree.spiders.origins import provider_of
from replytree.spiders.registry import API_SPIDERS

POLL_SECONDS = 0.5
# Holds the dataset's state when its parts were copied. Once that has changed, they are out of date.
_BASE = "base.txt"

logger = logging.getLogger("replytree")


def crawl_on_nodes(
    sites: Sequence[SiteOptions], dataset: Path, urls: Sequence[str], scratch: Path
) -> CrawlReport:
    """Crawl as `crawl_sites` does, on nodes that see `scratch` at the same path but not the dataset."""
    nodes = [Node(url.rstrip("/")) for url in urls]
    with DatasetWriter(dataset) as writer:
        platforms = {report.url: report.platform for report in run_history(dataset) if report.platform}
        shares = assign_sites(unforgotten(sites, writer.forgotten), len(nodes), platforms)
        scratch.mkdir()
        (scratch / _BASE).write_text(_stamp(writer))
        jobs = []
        for number, share in enumerate(filter(None, shares)):
            part = Partition(scratch / f"part-{number}")
            part.fill(writer, share)
            jobs.append(CrawlJob(part, share, nodes[number:] + nodes[:number]))
        _wait_for(jobs)
        _gather(writer, scratch)
    for job in jobs:
        if job.sites_left:
            raise ReplytreeError(
                f"no node crawled {', '.join(site.target for site in job.sites_left)}: {job.failure}"
            )
    reports = {target: report for job in jobs for target, report in job.reports.items()}
    return CrawlReport([reports[site.target] for site in sites if site.target in reports])


def gather_leftovers(dataset: Path, scratch: Path) -> None:
    """Take in what nodes fetched for a run that was killed."""
    for job in scratch.glob("part-*/job-*.json"):
        job.unlink()
    for part in _parts(scratch):
        if part.is_in_use():
            logger.info("Waiting for a node that is still crawling for an earlier run")
        while part.is_in_use():
            time.sleep(POLL_SECONDS)
    with DatasetWriter(dataset) as writer:
        _gather(writer, scratch)


def assign_sites(
    sites: Sequence[SiteOptions], count: int, platforms: Mapping[str, str | None]
) -> list[list[SiteOptions]]:
    """Divide sites evenly, keeping those under one rate limit together. `platforms` is by URL."""
    groups: list[tuple[set[str], list[SiteOptions]]] = []
    for site in sites:
        providers, members = _providers(site, platforms.get(site.url)), [site]
        for group in [group for group in groups if group[0] & providers]:
            groups.remove(group)
            providers, members = providers | group[0], group[1] + members
        groups.append((providers, members))
    shares: list[list[SiteOptions]] = [[] for _ in range(count)]
    for _, members in sorted(groups, key=lambda group: -len(group[1])):
        min(shares, key=len).extend(members)
    return shares


def _providers(site: SiteOptions, last_platform: str | None) -> set[str]:
    api_urls = {spider.name: spider.api_url for spider in API_SPIDERS}
    urls = (site.url, site.api_url or api_urls.get(site.platform or last_platform or ""))
    return {provider_of(urlsplit(url).hostname or "") for url in urls if url}


def _wait_for(jobs: Sequence[CrawlJob]) -> None:
    running = list(jobs)
    try:
        while running := [job for job in running if job.advance()]:
            time.sleep(POLL_SECONDS)
    finally:
        for job in running:
            job.cancel()


def _gather(writer: DatasetWriter, scratch: Path) -> None:
    base = scratch / _BASE
    if base.exists() and base.read_text() == _stamp(writer):
        for part in _parts(scratch):
            part.gather(writer)
            base.write_text(_stamp(writer))
    base.unlink(missing_ok=True)
    shutil.rmtree(scratch)


def _parts(scratch: Path) -> list[Partition]:
    return [Partition(folder) for folder in sorted(scratch.glob("part-*"))]


def _stamp(writer: DatasetWriter) -> str:
    return f"{writer.dataset.revision()} {sorted(writer.forgotten.requests)}"
