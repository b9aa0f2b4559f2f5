"""Track the threads that a site no longer has, so that they leave the dataset and stay out."""

import sqlite3
import time
from datetime import datetime
from functools import cached_property

from replytree.ledger import Priority
from replytree.pipeline.crawl.reports import SiteReport
from replytree.pipeline.crawl.visits import VisitLog
from replytree.pipeline.crawl.write_buffer import WriteBuffer
from replytree.spiders.html import HtmlSpider
from replytree.spiders.html.addresses import lead_to
from replytree.spiders.items import SiteClosed, ThreadItem


class Withdrawals:
    def __init__(self, buffer: WriteBuffer, visits: VisitLog, report: SiteReport, platform: str) -> None:
        self._buffer, self._visits, self._report, self._platform = buffer, visits, report, platform
        self._frontier = visits.frontier
        # Each stored thread that a visit would remove, with that visit and its lead's row.
        self.gone: list[tuple[str, ThreadItem, sqlite3.Row]] = []

    def note_gone(self, item: ThreadItem, row: sqlite3.Row) -> None:
        thread_id = row["thread_id"]
        if thread_id is None and item.problem:
            # An import may have stored it, or may bring it later.
            site = self._buffer.writer.sites.stored_name(self._report.site)
            own_id = f"{site}/{row['key']}"
            thread_id = own_id if own_id in self._buffer.stored else self._unclaimed_threads.get(row["url"])
            self._buffer.writer.sites.note_withdrawn(own_id, row["url"], time.time() * 1e6)
        if thread_id in self._buffer.stored:
            self.gone.append((thread_id, item, row))
        else:
            # What a listing has only just named may be missing by accident, so it gets another try soon.
            self._visits.succeeded(
                item, row, time.time() if item.problem and row["visited_at"] is None else None
            )

    @cached_property
    def _unclaimed_threads(self) -> dict[str, str]:
        """Return, by address, the stored threads that no crawl has read."""
        claimed = {lead["thread_id"] for lead in self._buffer.state.stored_leads()}
        threads = self._buffer.stored.values()
        return {each.url: each.thread_id for each in threads if each.url and each.thread_id not in claimed}

    def remove(self, thread_id: str, row: sqlite3.Row) -> None:
        """Remove a lead's thread, unless it has only moved to another address."""
        if (row["thread_id"] is None or self._frontier.release_thread(row)) and (
            stored := self._buffer.stored.get(thread_id)
        ):
            self._buffer.writer.sites.note_withdrawn(thread_id, stored.url, time.time() * 1e6)
            self._buffer.remove(thread_id)
            self._report.threads_removed += 1

    def note_listing(self, closed: SiteClosed) -> None:
        """Record that an API has listed the whole site, so that a thread which it lacks was withdrawn."""
        is_complete = closed.finished and closed.site_comments and closed.options.since is None
        if is_complete and not self._visits.problems and not self._frontier.count_unvisited(None):
            site = self._buffer.writer.sites.stored_name(self._report.site)
            began = datetime.fromisoformat(self._report.started_at).timestamp() * 1e6
            self._buffer.writer.sites.note_listed(site, self._platform, began)

    def queue_unlisted(self, closed: SiteClosed) -> None:
        """Queue the pages of threads that only an API, now closed, has given. They may have been deleted."""
        if self._platform != HtmlSpider.name or not closed.finished or not self._report.threads_read:
            return
        leads = self._buffer.state.stored_leads(closed.options.target)
        unlisted = {lead["thread_id"]: lead["site"] for lead in leads}
        for lead in leads:
            if lead["platform"] == self._platform:
                unlisted.pop(lead["thread_id"], None)
        for thread_id, site in unlisted.items():
            stored = self._buffer.stored.get(thread_id)
            if stored and stored.url and self._frontier.add(page := lead_to(stored.url), Priority.REVISIT):
                self._frontier.update(
                    page.key, site=site, thread_id=thread_id, comments=stored.comments_found
                )
