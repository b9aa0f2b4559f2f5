"""One run over one site: changes first, then new threads, revisits and backfill, within the limits."""

import math
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from replytree.assembly import assemble
from replytree.ledger import Lead, ListingChange, Priority
from replytree.outcomes import Outcome
from replytree.spiders.errors import THREAD_ERRORS, OutOfTime
from replytree.spiders.items import Problem, ThreadItem

if TYPE_CHECKING:
    from replytree.spiders.base import SiteSpider

# Listings shift while they are paged, so each is walked again after this many seconds.
_RELIST_AFTER = 30 * 86400


class SiteCrawl:
    def __init__(self, spider: "SiteSpider") -> None:
        self._spider = spider
        self._options = spider.options
        self._threads_read = 0
        self._seems_broken = False
        self._backfilled: set[str] = set()
        self.finished = False
        # The first feed or listing that could not be read.
        self.problem: Problem | None = None

    async def visits(self) -> AsyncIterator[ThreadItem]:
        if self._options.refresh:
            self._spider.frontier.want_all()
        await self._note_changes()
        walks = [self._walk_of(first) for first in self._spider.listings()]
        for walk in walks:
            await self._note_latest(walk)
        while True:
            async for visit in self._read_queue():
                yield visit
            if self._room <= 0 or not await self._backfill(walks):
                break
        self.finished = self._room > 0 and not self.problem

    @property
    def _room(self) -> float:
        """How many more threads this run may read."""
        return (self._options.max_threads or math.inf) - self._threads_read

    async def _note_changes(self) -> None:
        try:
            async for lead in self._spider.changes():
                self._spider.frontier.want(lead)
        except THREAD_ERRORS as error:
            self.problem = Problem.of(error, "the feed of changes")

    def _walk_of(self, first: str) -> dict[str, Any]:
        """How far a listing has been walked. `next` is the page to go on from, and None after the last."""
        since = self._options.since.timestamp() if self._options.since else 0
        walk: dict[str, Any] = self._spider.cursor.setdefault("listings", {}).setdefault(first, {})
        is_stale = walk.get("next") is None and time.time() - walk.get("began", 0) > _RELIST_AFTER
        if is_stale or since < walk["since"] or (self._options.refresh and walk["next"] is None):
            walk.update(first=first, next=first, began=time.time(), since=since)
        elif walk["next"]:
            # Deletions since the last run may have moved threads up onto the last page listed.
            walk["next"] = walk.get("last") or walk["next"]
        walk["last"] = None
        return walk

    async def _note_latest(self, walk: dict[str, Any]) -> None:
        """Page from the top until what was seen before. If that is cut off, backfill takes it up."""
        if not walk.get("has_begun"):
            return
        token, resume_at, seen = self._spider.top_of(walk["first"]), walk["next"], set()
        while page := await self._list(token, Priority.NEW):
            seen.add(token)
            following, news = page
            if following is None or following in seen:
                walk["next"] = None
                return
            if not news or news[-1] is ListingChange.NONE:
                walk["next"] = resume_at
                return
            walk["next"] = token = following

    async def _backfill(self, walks: list[dict[str, Any]]) -> bool:
        """List one more page, if there is one."""
        while walks and walks[0]["next"] is None:
            walks.pop(0)
        if not walks:
            return False
        walk, token = walks[0], walks[0]["next"]
        self._backfilled.add(token)
        if page := await self._list(token, Priority.BACKFILL):
            walk.update(next=None if page[0] in self._backfilled else page[0], last=token, has_begun=True)
        else:
            walks.pop(0)
        return True

    async def _list(self, token: str, urgency: Priority) -> tuple[str | None, list[ListingChange]] | None:
        try:
            leads, next_token = await self._spider.list_page(token)
        except THREAD_ERRORS as error:
            self.problem = self.problem or Problem.of(error, token)
            return None
        return next_token, [self._spider.frontier.note(lead, urgency) for lead in leads]

    async def _read_queue(self) -> AsyncIterator[ThreadItem]:
        spider = self._spider
        while self._room > 0:
            if time.monotonic() > spider.client.deadline:
                raise OutOfTime
            leads = spider.frontier.take(int(min(self._room, spider.batch_size)), self._options.since)
            if not leads:
                return
            missing = []
            async for visit in self._visit(leads):
                if visit.is_gone and visit.problem and visit.lead.thread_id:
                    missing.append(visit)
                else:
                    yield visit
            async for visit in self._confirm_deletions(missing):
                yield visit

    async def _visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        client = self._spider.client
        client.expects_failure = all(lead.failures for lead in leads)
        client.may_overrun = not self._threads_read and not client.expects_failure
        async for visit in self._spider.visit(leads):
            visit.target = self._options.target
            self._finish(visit)
            client.may_overrun &= not self._threads_read
            yield visit
        client.expects_failure = client.may_overrun = False

    def _finish(self, visit: ThreadItem) -> None:
        self._seems_broken &= not (visit.is_unchanged or visit.thread)
        if (thread := visit.thread) is None:
            return
        visit.lead.started_at = thread.root.created_at or visit.lead.started_at
        since = self._options.since
        if since and visit.lead.started_at and visit.lead.started_at < since and not visit.lead.thread_id:
            visit.thread, visit.is_too_old = None, True
            return
        thread.fetched_at = datetime.now(UTC)
        thread.platform = thread.platform or self._spider.name
        if thread.outcome is Outcome.OK and not thread.comments_found:
            thread.outcome = Outcome.NO_COMMENTS
        assemble(thread)
        self._spider.client.site = thread.site
        self._threads_read += 1

    async def _confirm_deletions(self, missing: list[ThreadItem]) -> AsyncIterator[ThreadItem]:
        """A broken site answers 404 too, so a thread must be missing twice, with another read in between."""
        leads = [visit.lead for visit in missing]
        if leads and await self._site_is_well({lead.key for lead in leads}):
            async for visit in self._visit(leads):
                yield visit
        else:
            for visit in missing:
                visit.is_gone = False
                yield visit

    async def _site_is_well(self, missing: set[str]) -> bool:
        others = (lead for lead in self._spider.frontier.stored() if lead.key not in missing)
        if not (controls := sorted(islice(others, 100), key=lambda lead: (lead.failures, lead.comments))):
            return len(missing) == 1
        for control in () if self._seems_broken else controls[:3]:
            if any([visit.is_unchanged or visit.thread async for visit in self._spider.visit([control])]):
                return True
        self._seems_broken = True
        return False
