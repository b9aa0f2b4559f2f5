"""Queue what a site's sitemaps and feeds list."""

import re
from urllib.parse import urljoin

from replytree.ledger import Lead, Priority
from replytree.parsers.dates import machine_time, to_utc
from replytree.parsers.urls import resolve_url
from replytree.spiders.base import SiteSpider
from replytree.spiders.html.addresses import is_action, is_file, is_under, is_view, lead_to, page_key
from replytree.spiders.html.discovery import Discovery
from replytree.spiders.html.feeds import Entry, Feed, FeedFetcher
from replytree.spiders.html.link_queue import Role
from replytree.spiders.html.pages import FetchedPage
from replytree.spiders.origins import on_origin_of

_DEEPEST_SITEMAP = 3
_MOST_SITEMAPS = 20
# Of the sitemaps that give no date, this many at each end of their index are read on every run.
_UNDATED_SITEMAPS = 5
_SITEMAP_LINE = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE)
_NOT_OF_THREADS = re.compile(
    r"(?<![a-z])(?:taxonomies|users?|members?|authors?|category|tags?|images?|attachments?|reply)(?![a-z])"
)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")


class Sitemaps:
    """Reads the lists of one site. They tell sections apart only by their folders."""

    def __init__(
        self, spider: SiteSpider, discovery: Discovery, feeds: FeedFetcher, *, is_blog: bool
    ) -> None:
        self._spider, self._frontier = spider, spider.frontier
        self._discovery, self._feeds, self._is_blog = discovery, feeds, is_blog
        self._folder = discovery.folder

    async def read_all(self, start: FetchedPage) -> bool:
        """Read the start page's feed and the site's sitemaps. Tell whether there is an index of sitemaps."""
        if self._folder is None:
            return False
        is_rerun = self._discovery.is_rerun
        if (url := self._feed_of(start)) and (feed := await self._feeds.fetch(url)):
            for entry in feed.entries:
                stamp, name = (
                    (entry.modified, "feed") if entry.comments is None else (str(entry.comments), "count")
                )
                # A forum's feed lists single posts.
                role = Role.SITEMAP if self._is_blog or entry.comments is not None else Role.OTHER
                self._note_entry(entry, role, stamp, name, is_new=is_rerun)
        lines = (
            url for robots in self._spider.client.robots.values() for url in _SITEMAP_LINE.findall(robots)
        )
        named = list(dict.fromkeys(filter(None, (on_origin_of(url, start.url) for url in lines))))
        usual = urljoin(start.url, f"{self._folder if self._is_blog else ''}/sitemap.xml")
        has_index = False
        for url in named[:_MOST_SITEMAPS] or [usual]:
            if sitemap := await self._feeds.fetch(url):
                self.note(Lead("", url, visited=is_rerun), sitemap)
                has_index |= sitemap.is_index and any(map(self._is_in_scope, sitemap.entries))
        return has_index

    def note(self, lead: Lead, sitemap: Feed) -> None:
        if sitemap.is_index:
            self._note_children(lead, sitemap.entries)
            return
        for entry in _newest_first(sitemap.entries):
            if self._is_in_scope(entry) and not self._is_before_since(entry):
                self._note_entry(entry, Role.SITEMAP, entry.modified, "sitemap", is_new=lead.visited)

    def _feed_of(self, page: FetchedPage) -> str | None:
        links = (
            link.get("href") for link in page.parsed.tree.iter("link") if link.get("type") in _FEED_TYPES
        )
        urls = (on_origin_of(resolve_url(page.url, link) or "", page.url) for link in links)
        # A section's page also names the feed of the whole site.
        own = (url for url in urls if url and "comments" not in url and is_under(page_key(url), self._folder))
        return next(own, None)

    def _note_entry(self, entry: Entry, role: Role, stamp: str | None, listing: str, *, is_new: bool) -> None:
        lead = lead_to(entry.url)
        # A blog may well have a post called "search" or "report".
        if is_file(entry.url) or (not self._is_blog and (is_action(lead.key) or is_view(lead.key))):
            return
        lead.stamp, lead.started_at = stamp, entry.published
        priority = Priority.NEW if is_new else Priority.BACKFILL
        self._discovery.offer(lead, role, priority)
        if stamp and self._frontier.get(lead.key):
            self._frontier.note(lead, priority, listing)

    def _note_children(self, parent: Lead, entries: list[Entry]) -> None:
        if (depth := parent.notes.get("sitemap_depth", 0) + 1) > _DEEPEST_SITEMAP:
            return
        wanted = [entry for entry in entries if not _NOT_OF_THREADS.search(entry.url.rpartition("/")[2])]
        ends = {*wanted[:_UNDATED_SITEMAPS], *wanted[-_UNDATED_SITEMAPS:]}
        for entry in _newest_first(wanted):
            if self._is_before_since(entry):
                continue
            lead = Lead(
                f"sitemap {page_key(entry.url)}", entry.url, entry.modified, notes={"sitemap_depth": depth}
            )
            self._frontier.note(lead, Priority.NEW if parent.visited else Priority.EXPLORE)
            known = self._frontier.get(lead.key) if entry in ends and not entry.modified else None
            if known and known.visited:
                self._frontier.want(lead, Priority.NEW)

    def _is_in_scope(self, entry: Entry) -> bool:
        return is_under(page_key(entry.url), self._folder)

    def _is_before_since(self, entry: Entry) -> bool:
        """Tell whether an entry was last changed before `since`, and so cannot have begun after."""
        since, modified = self._spider.options.since, machine_time(entry.modified or "")
        return bool(since and modified and to_utc(modified).date() < since.date())


def _newest_first(entries: list[Entry]) -> list[Entry]:
    """Sort by date, or else from the end."""
    return sorted(entries, key=lambda entry: entry.modified or "")[::-1]
