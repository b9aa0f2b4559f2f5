"""Run the crawl of one partition, and move it to the next node when its own fails."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from replytree.pipeline.crawl import SiteOptions, SiteReport
from replytree.pipeline.distributed.scrapyd.client import Node, NodeError
from replytree.pipeline.distributed.scrapyd.partitions import Partition
from replytree.spiders.job import write_job

logger = logging.getLogger("replytree")


class _Attempt(NamedTuple):
    node: Node
    job_id: str
    file: Path


class CrawlJob:
    """Tries each node once, in turn, and never while another is still at work on the partition."""

    def __init__(self, part: Partition, sites: Sequence[SiteOptions], nodes: Sequence[Node]) -> None:
        self.part, self._sites, self._untried = part, sites, list(nodes)
        self.reports: dict[str, SiteReport] = {}
        self.failure = ""
        self._attempt: _Attempt | None = None
        self._began = datetime.now(UTC).replace(microsecond=0)

    @property
    def sites_left(self) -> list[SiteOptions]:
        return [site for site in self._sites if site.target not in self.reports]

    def advance(self) -> bool:
        """Poll the job, restart it if need be, and return whether it is still running."""
        if self._attempt and self._is_running(self._attempt):
            return True
        while self.sites_left and self._untried:
            if self.failure:
                logger.warning("%s; trying %s", self.failure, self._untried[0].url)
            try:
                self._start(self._untried.pop(0))
            except NodeError as error:
                self.failure = str(error)
            else:
                return True
        return False

    def cancel(self) -> None:
        if self._attempt:
            self._attempt.file.unlink(missing_ok=True)
            self._attempt.node.cancel(self._attempt.job_id)

    def _start(self, node: Node) -> None:
        file = self.part.folder / f"job-{uuid4().hex}.json"
        sites = [self._with_remaining_limits(site) if self.failure else site for site in self.sites_left]
        write_job(sites, file)
        try:
            self._attempt = _Attempt(node, node.start(file, self.part.dataset), file)
        except BaseException:
            file.unlink()
            raise
        logger.info("%s crawls %s", node.url, ", ".join(site.target for site in sites))

    def _is_running(self, attempt: _Attempt) -> bool:
        try:
            if attempt.node.is_busy_with(attempt.job_id):
                return True
            lost = None
        except NodeError as error:
            lost = str(error)
        attempt.file.unlink(missing_ok=True)
        if self.part.is_in_use():
            return True
        self._attempt = None
        self.reports = {
            target: each for target, each in self.part.new_reports().items() if not each.interrupted
        }
        if self.sites_left:
            self.failure = lost or attempt.node.explain(attempt.job_id)
        return False

    def _with_remaining_limits(self, site: SiteOptions) -> SiteOptions:
        """Reduce a site's limits by what earlier nodes used, since they hold for the whole run."""
        elapsed = (datetime.now(UTC) - self._began).total_seconds()
        return replace(
            site,
            max_threads=site.max_threads
            and max(site.max_threads - self.part.count_read(site, self._began), 1),
            max_time=site.max_time and max(site.max_time - elapsed, 1),
        )
