"""Crawl one site once: changes first, then new threads, revisits and backfill, within the limits."""

import math
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, ClassVar, Protocol

from replytree.assembly import assemble
from replytree.ledger import Frontier, Lead, ListingChange, Priority
from replytree.outcomes import Outcome
from replytree.spiders.ai_optout import is_known_reserved
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import THREAD_ERRORS, OutOfTime
from replytree.spiders.items import Problem, ThreadItem
from replytree.spiders.options import SiteOptions

# Listings shift while they are paged, so each is read again after this many seconds.
_RELIST_AFTER = 30 * 86400


class ThreadSource(Protocol):
    """Lists and reads the threads of one site. `SiteSpider` documents each member."""

    name: str
    batch_size: ClassVar[int]
    client: SiteClient
    options: SiteOptions
    frontier: Frontier
    cursor: dict[str, Any]

    def changes(self) -> AsyncIterator[Lead]: ...

    def listings(self) -> list[str]: ...

    def top_of(self, listing: str) -> str: ...

    async def list_page(self, token: str) -> tuple[list[Lead], str | None]: ...

    def queue_more(self) -> bool: ...

    def second_looks(self) -> list[Lead]: ...

    def final_problem(self) -> Problem | None: ...

    def visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]: ...


class SiteCrawl:
    def __init__(self, spider: ThreadSource) -> None:
        self._spider = spider
        self._options = spider.options
        self._threads_read = 0
        self._seems_broken = False
        self._backfilled: set[str] = set()
        self.finished = False
        # The first feed or listing that could not be read.
        self.problem: Problem | None = None

    async def items(self) -> AsyncIterator[ThreadItem]:
        if self._options.refresh:
            self._spider.frontier.want_all()
        await self._note_changes()
        listings = [self._progress_of(first) for first in self._spider.listings()]
        for progress in listings:
            await self._note_latest(progress)
        async for item in self._read_all(listings):
            yield item
        for lead in self._spider.second_looks() if self._threads_left > 0 else ():
            async for item in self._visit([lead]):
                yield item
        # A second look at an index may have queued its threads.
        async for item in self._read_all([]):
            yield item
        if self._threads_left > 0:
            self._spider.frontier.drop_held()
            self.problem = self.problem or self._spider.final_problem()
        self.finished = self._threads_left > 0 and not self.problem

    async def _read_all(self, listings: list[dict[str, Any]]) -> AsyncIterator[ThreadItem]:
        while True:
            async for item in self._read_queue():
                yield item
            if self._threads_left <= 0 or not (await self._backfill(listings) or self._spider.queue_more()):
                return

    @property
    def _threads_left(self) -> float:
        """Return how many more threads this run may read."""
        return (self._options.max_threads or math.inf) - self._threads_read

    async def _note_changes(self) -> None:
        try:
            async for lead in self._spider.changes():
                self._spider.frontier.want(lead)
        except THREAD_ERRORS as error:
            self.problem = Problem.of(error, "the feed of changes")

    def _progress_of(self, first: str) -> dict[str, Any]:
        """Return the progress through a listing. `next` is the page to go on from, or None at the end."""
        since = self._options.since.timestamp() if self._options.since else 0
        progress: dict[str, Any] = self._spider.cursor.setdefault("listings", {}).setdefault(first, {})
        is_stale = progress.get("next") is None and time.time() - progress.get("began", 0) > _RELIST_AFTER
        if is_stale or since < progress["since"] or (self._options.refresh and progress["next"] is None):
            progress.update(first=first, next=first, began=time.time(), since=since)
        elif progress["next"]:
            # Deletions since the last run may have moved threads up onto the last page listed.
            progress["next"] = progress.get("last") or progress["next"]
        progress["last"] = None
        return progress

    async def _note_latest(self, progress: dict[str, Any]) -> None:
        """Page from the top until what was seen before. If that is cut off, backfill takes it up."""
        if not progress.get("has_begun"):
            return
        token, resume_at, seen = self._spider.top_of(progress["first"]), progress["next"], set()
        while page := await self._list(token, Priority.NEW):
            seen.add(token)
            following, changes = page
            if following is None or following in seen:
                progress["next"] = None
                return
            if not changes or changes[-1] is ListingChange.NONE:
                progress["next"] = resume_at
                return
            progress["next"] = token = following

    async def _backfill(self, listings: list[dict[str, Any]]) -> bool:
        """List one more page, if there is one."""
        while listings and listings[0]["next"] is None:
            listings.pop(0)
        if not listings:
            return False
        progress, token = listings[0], listings[0]["next"]
        self._backfilled.add(token)
        if page := await self._list(token, Priority.BACKFILL):
            progress.update(next=None if page[0] in self._backfilled else page[0], last=token, has_begun=True)
        else:
            listings.pop(0)
        return True

    async def _list(self, token: str, priority: Priority) -> tuple[str | None, list[ListingChange]] | None:
        try:
            leads, next_token = await self._spider.list_page(token)
        except THREAD_ERRORS as error:
            self.problem = self.problem or Problem.of(error, token)
            return None
        return next_token, [self._spider.frontier.note(lead, priority) for lead in leads]

    async def _read_queue(self) -> AsyncIterator[ThreadItem]:
        spider = self._spider
        while self._threads_left > 0:
            if time.monotonic() > spider.client.deadline:
                raise OutOfTime
            leads = spider.frontier.take(int(min(self._threads_left, spider.batch_size)), self._options.since)
            if not leads:
                return
            missing = []
            async for item in self._visit(leads):
                if item.is_gone and item.problem and item.lead.thread_id:
                    missing.append(item)
                else:
                    yield item
            async for item in self._confirm_deletions(missing):
                yield item

    async def _visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        client = self._spider.client
        client.expects_failure = all(lead.failures for lead in leads)
        client.may_overrun = not self._threads_read and not client.expects_failure
        async for item in self._spider.visit(leads):
            item.target = self._options.target
            self._finish(item)
            client.may_overrun &= not self._threads_read
            yield item
        client.expects_failure = client.may_overrun = False

    def _finish(self, item: ThreadItem) -> None:
        self._seems_broken &= not (item.is_unchanged or item.thread)
        if (thread := item.thread) is None:
            return
        item.lead.started_at = thread.root.created_at or item.lead.started_at
        since = self._options.since
        if since and item.lead.started_at and item.lead.started_at < since and not item.lead.thread_id:
            item.thread, item.is_too_old = None, True
            return
        thread.fetched_at = datetime.now(UTC)
        thread.platform = thread.platform or self._spider.name
        if thread.outcome is Outcome.OK and not thread.comments_found:
            thread.outcome = Outcome.NO_COMMENTS
        thread.training_refused |= is_known_reserved(self._spider.client, thread.url)
        assemble(thread)
        self._spider.client.site = thread.site
        self._threads_read += not item.is_reread

    async def _confirm_deletions(self, missing: list[ThreadItem]) -> AsyncIterator[ThreadItem]:
        """Believe a 404 only the second time, with another thread read in between: broken sites 404 too."""
        leads = [item.lead for item in missing]
        if leads and await self._site_is_healthy({lead.key for lead in leads}):
            async for item in self._visit(leads):
                yield item
        else:
            for item in missing:
                item.is_gone, item.may_be_gone = False, True
                yield item

    async def _site_is_healthy(self, missing: set[str]) -> bool:
        others = (lead for lead in self._spider.frontier.stored() if lead.key not in missing)
        if not (controls := sorted(islice(others, 100), key=lambda lead: (lead.failures, lead.comments))):
            return len(missing) == 1
        for control in () if self._seems_broken else controls[:3]:
            if any([item.is_unchanged or item.thread async for item in self._spider.visit([control])]):
                return True
        self._seems_broken = True
        return False
