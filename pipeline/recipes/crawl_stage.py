"""Run a recipe's `crawl` stage."""

import logging
from typing import Literal
from uuid import uuid4

from replytree.errors import ReplytreeError, UsageError
from replytree.messages import pluralize
from replytree.outcomes import Outcome
from replytree.pipeline.crawl import CrawlReport, crawl_sites
from replytree.pipeline.recipes.recipe import error_context
from replytree.pipeline.recipes.records import StageRecord
from replytree.pipeline.recipes.settings import CrawlSettings
from replytree.pipeline.recipes.stage import Stage, fingerprint

_STATUS_BY_EXIT_CODE: dict[int, Literal["done", "failed", "partial"]] = {0: "done", 1: "failed", 3: "partial"}

logger = logging.getLogger("replytree")


class CrawlStage(Stage[CrawlSettings]):
    needs_threads = False

    def check(self) -> None:
        from replytree.spiders.registry import spiders_for

        for site in self.workspace.recipe.sites:
            with error_context(site.url):
                spiders_for(site)
        for node in self.settings.nodes:
            if "@" in node:
                raise UsageError("a node's user name and password go in ~/.netrc, not in its address")
            if not node.startswith(("http://", "https://")):
                raise UsageError(f"a node's address is like http://HOST:6800, not {node!r}")

    def settings_fingerprint(self) -> str:
        # The contact may come from the environment, which differs between cron and a shell.
        sites = [
            site.as_json() | {"contact": None, "accept_loss": False} for site in self.workspace.recipe.sites
        ]
        return fingerprint(sites, self.settings.nodes)

    def inputs(self) -> dict[str, str]:
        # Only a crawl can tell whether the sites have anything new.
        return {"settings": self.settings_fingerprint(), "sites": uuid4().hex}

    def run(self, changes: set[str]) -> StageRecord:
        report = self._crawl()
        if report.interrupted:
            raise ReplytreeError("the crawl was stopped by a signal; the next run goes on")
        failing = [site for site in report.sites if site.outcome is not Outcome.OK]
        for site in failing:
            logger.warning("%s: %s: %s", site.url, site.outcome, site.message)
        threads = sum(site.threads_new for site in report.sites)
        comments = sum(site.comments_new for site in report.sites)
        summary = f"{pluralize(threads, 'new thread')}, {pluralize(comments, 'new comment')}"
        if failing:
            named = ", ".join(f"{site.url} ({site.outcome})" for site in failing)
            summary += f"; trouble at {len(failing)} of {len(report.sites)} sites: {named}"
        details = {"sites": [site.as_json() for site in report.sites]}
        return StageRecord(status=_STATUS_BY_EXIT_CODE[report.exit_code], summary=summary, details=details)

    def _crawl(self) -> CrawlReport:
        sites, dataset, scratch = self.workspace.recipe.sites, self.workspace.dataset, self.workspace.parts
        if self.settings.nodes or scratch.exists():
            from replytree.pipeline.distributed.scrapyd import crawl_on_nodes, gather_leftovers

            if scratch.exists():
                gather_leftovers(dataset, scratch)
            if self.settings.nodes:
                return crawl_on_nodes(sites, dataset, self.settings.nodes, scratch)
        return crawl_sites(sites, dataset)
