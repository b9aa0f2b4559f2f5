"""Store threads and commit progress from Scrapy's item pipeline, which holds the dataset's lock."""

import asyncio
import logging
import sqlite3
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, cast
from urllib.parse import urlsplit

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DropItem

from replytree.batch import Batch
from replytree.errors import DatasetError, ReplytreeError
from replytree.outcomes import Outcome
from replytree.parsers.urls import site_of
from replytree.pipeline.crawl.reconcile import reconcile
from replytree.pipeline.crawl.recorder import Recorder
from replytree.pipeline.crawl.reports import SiteReport
from replytree.pipeline.crawl.state import StoredState, unforgotten
from replytree.pipeline.crawl.summary import conclude
from replytree.pipeline.crawl.warc import WarcArchive
from replytree.pipeline.crawl.write_buffer import WriteBuffer
from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.store.moves import MoveDetector, finish_moves, record_move, renamed_id
from replytree.records import Thread
from replytree.spiders.base import SiteSpider
from replytree.spiders.items import Item, SiteClosed, SiteOpened, ThreadItem
from replytree.spiders.origins import is_local

logger = logging.getLogger("replytree")


class DatasetPipeline:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._resources = ExitStack()
        self._recorders: dict[str, Recorder] = {}
        self._next_commit: asyncio.TimerHandle | None = None
        self._began = time.monotonic()
        self._has_feeds = bool(crawler.settings.getdict("FEEDS"))
        # The targets that have found each site's new threads.
        self._targets_of: defaultdict[str, set[str]] = defaultdict(set)
        self._unclosed: set[str] = set()
        self.reports: dict[str, SiteReport] = {}
        # After a failure to write nothing more is committed, so the next run starts from the last commit.
        self.error: Exception | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open_spider(self) -> None:
        self._spider = spider = cast(SiteSpider, self._crawler.spider)
        folder = Path(spider.output)
        try:
            writer = self._resources.enter_context(DatasetWriter(folder))
            spider.ledger = state = StoredState(folder, writer.forgotten)
            self._resources.enter_context(closing(state.database))
            finish_moves(writer)
            self._buffer = WriteBuffer(writer, state)
            self._moves = MoveDetector(writer.dataset, writer.dataset.threads())
            reconcile(self._buffer, {site.target for site in spider.sites if site.accept_loss})
        except (ReplytreeError, OSError) as error:
            self._stop(error)
            raise CloseSpider("dataset_error", error=True) from None
        spider.sites = unforgotten(spider.sites, writer.forgotten)
        if any(not site.contact and not is_local(urlsplit(site.url).hostname or "") for site in spider.sites):
            logger.warning(
                "sites' owners cannot reach you; set REPLYTREE_CONTACT to your e-mail or web address"
            )
        now = datetime.now(UTC).isoformat(timespec="seconds")
        for site in spider.sites:
            self.reports[site.target] = SiteReport(url=site.url, site=site_of(site.url), started_at=now)
        self._unclosed = set(self.reports)
        if any(site.warc for site in spider.sites):
            self._archive = WarcArchive(writer, self._stop)
            self._resources.callback(self._archive.close)
            self._crawler.signals.connect(self._archive.keep, signals.response_received)

    def process_item(self, item: Item) -> Thread:
        try:
            thread = None if self.error else self._handle(item)
        except Exception as error:
            self._stop(error)
            thread = None
        if self._next_commit is None:
            wait = self._buffer.seconds_between_commits
            self._next_commit = asyncio.get_running_loop().call_later(wait, self._commit)
        if thread is None:
            raise DropItem("not a thread")
        return thread

    def close_spider(self) -> None:
        try:
            for site in self._spider.sites:
                if site.target in self._unclosed and not self.error:
                    self.reports[site.target].interrupted = True
                    self._close_site(SiteClosed(site, finished=False))
            if not self.error:
                self._follow_moves()
            self._commit()
        except Exception as error:
            self._stop(error)
        # Passing the error on keeps the writer from trying to flush again.
        self._resources.__exit__(type(self.error) if self.error else None, self.error, None)

    def _handle(self, item: Item) -> Thread | None:
        if isinstance(item, ThreadItem):
            if item.thread:
                self._name_site(item.thread, item.target)
            return self._recorders[item.target].record(item, at_once=self._has_feeds)
        if isinstance(item, SiteOpened):
            report = self.reports[item.options.target]
            report.platform, report.training_refused = item.platform, bool(item.training_refused)
            self._recorders[item.options.target] = Recorder(self._buffer, item, report)
        else:
            self._close_site(item)
        return None

    def _name_site(self, thread: Thread, target: str) -> None:
        """Give a thread the name under which its site is stored, which differs if the site has moved."""
        sites, stored = self._buffer.writer.sites, self._buffer.stored
        if thread.site not in sites.aliases and thread.thread_id not in stored:
            self._targets_of[thread.site].add(target)
            for other, other_id in self._moves.candidates(
                thread.site, thread.thread_id, thread.title
            ).items():
                if other_id in stored and not self._moves.is_proven(thread.site, other):
                    self._moves.compare(Batch.from_threads([thread]), [other_id])
                    self._follow_moves()
        if site := sites.aliases.get(thread.site):
            thread.thread_id, thread.site = renamed_id(thread.thread_id, thread.site, site), site
            for post in thread.posts:
                post.site, post.thread_id = site, thread.thread_id

    def _follow_moves(self) -> None:
        """Join each site to the stored one that it has proved to be, unless both answer in this run."""
        sites = self._buffer.writer.sites
        for alias, site in self._moves.moves().items():
            is_alive = any(
                sites.stored_name(report.site).partition("/")[0] == site.partition("/")[0]
                and (target in self._unclosed or report.threads_read or report.outcome is Outcome.OK)
                for target, report in self.reports.items()
                if target not in self._targets_of[alias]
            )
            if not is_alive and sites.aliases.keys().isdisjoint((alias, site)):
                self._merge_readings()
                self._buffer.write()
                record_move(self._buffer.writer, alias, site)
                self._buffer.state.rename_site(alias, site)
                self._buffer.load_index()

    def _merge_readings(self) -> None:
        for recorder in self._recorders.values():
            recorder.merge()

    def _close_site(self, closed: SiteClosed) -> None:
        target = closed.options.target
        self._unclosed.discard(target)
        report = self.reports[target]
        client = self._spider.clients.get(target)
        report.requests, report.finished = client.requests if client else 0, closed.finished
        report.seconds = round(time.monotonic() - self._began, 1)
        held_back = None
        if recorder := self._recorders.pop(target, None):
            held_back = recorder.close(closed)
        else:
            recorder = Recorder(self._buffer, SiteOpened(closed.options, "", training_refused=False), report)
        conclude(report, recorder, closed)
        if held_back:
            report.outcome, report.detail = Outcome.HELD_BACK, held_back
        self._buffer.state.add_run(target, report.as_json())
        level = logging.INFO if report.outcome is Outcome.OK else logging.WARNING
        self._spider.logger.log(level, "%s: %s: %s", report.url, report.outcome, report.message)
        self._crawler.stats.inc_value(f"replytree/outcome/{report.outcome}")

    def _commit(self) -> None:
        if self._next_commit:
            self._next_commit.cancel()
        self._next_commit = None
        try:
            if not self.error:
                self._merge_readings()
                self._buffer.commit()
        except Exception as error:
            self._stop(error)

    def _stop(self, error: Exception) -> None:
        if self.error:
            return
        self.error = error
        if isinstance(error, OSError | sqlite3.Error):
            cause = error.strerror if isinstance(error, OSError) and error.strerror else error
            self.error = DatasetError(
                f"cannot write {self._spider.output}: {cause}; what was stored is intact"
            )
        self._spider.logger.error("%s", self.error, exc_info=not isinstance(self.error, ReplytreeError))
        self._closing = asyncio.ensure_future(
            self._crawler.engine.close_spider_async(reason="dataset_error", error=True)
        )
