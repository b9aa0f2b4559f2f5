"""Find threads in sitemaps, feeds and index pages, and queue them in the frontier."""

import re
from urllib.parse import urljoin, urlsplit

from replytree.ledger import Lead, ListingChange, Priority
from replytree.outcomes import Outcome
from replytree.parsers.dates import machine_time, to_utc
from replytree.parsers.page import ParsedPage
from replytree.parsers.urls import clean_url, resolve_url
from replytree.spiders.base import SiteSpider
from replytree.spiders.errors import FetchError
from replytree.spiders.html import addresses
from replytree.spiders.html.feeds import Entry, Feed, FeedFetcher
from replytree.spiders.html.indexes import Link, digest, read_index
from replytree.spiders.html.link_sorter import LinkSorter
from replytree.spiders.origins import on_origin_of
from replytree.spiders.wordpress.pages import WordPressPage

# How many pages that are no threads may lie between the start page and a thread, paging aside.
_MOST_HOPS = 3
_MOST_FEEDS = 3
_MOST_SITEMAPS = 20
# Of the sitemaps that give no date, this many at each end of their index are read on every run.
_UNDATED_SITEMAPS = 5
_SITEMAP_LINE = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE)
_NOT_OF_THREADS = re.compile(
    r"(?<![a-z])(?:taxonomies|users?|members?|authors?|category|tags?|images?|attachments?)(?![a-z])"
)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")


def lead_to(url: str) -> Lead:
    first = addresses.first_page(clean_url(url))
    return Lead(addresses.page_key(first), first)


class Discovery:
    def __init__(self, spider: SiteSpider, blog: WordPressPage | None, feeds: FeedFetcher) -> None:
        self._spider = spider
        self._frontier = spider.frontier
        self._start = clean_url(spider.start_page.url)
        self._blog, self._feeds = blog, feeds
        is_section = addresses.section_id(self._start) or urlsplit(self._start).query
        # Sitemaps and feeds tell sections apart only by their folders.
        self._has_folder = blog.is_whole_site if blog else not is_section
        self._folder = blog.home if blog else self._start
        self._is_rerun = "start_links" in spider.cursor
        self._sorter = LinkSorter(self._start, is_blog=blog is not None)
        self._indexes_seen: set[str] = set()

    @property
    def is_forum(self) -> bool:
        return self._sorter.is_forum

    async def explore_start_page(self, page: ParsedPage) -> None:
        """Note what the start page leads to."""
        for url in self._feeds_of(page)[:_MOST_FEEDS] if self._has_folder else ():
            if feed := await self._feeds.fetch(url):
                self._note_feed(feed)
        is_mapped = self._has_folder and await self._note_sitemaps()
        # WordPress's index of sitemaps names every post.
        if self._blog and is_mapped:
            self._spider.cursor["start_links"] = 0
            return
        found = self.note_index(Lead("", self._start, visited=self._is_rerun), page, self._start)
        if not found and (before := self._spider.cursor.get("start_links")):
            raise FetchError(f"{self._start} led to {before} pages, and now to none", Outcome.MARKUP_DRIFT)
        self._spider.cursor["start_links"] = found

    def note_sitemap(self, lead: Lead, sitemap: Feed) -> None:
        if sitemap.is_index:
            self._note_child_sitemaps(lead, sitemap.entries)
            return
        for entry in _newest_first(sitemap.entries):
            if addresses.is_under(entry.url, self._folder) and not self._is_before_since(entry):
                self._note_entry(entry, entry.modified, "sitemap", is_new=lead.visited)

    def note_index(self, lead: Lead, page: ParsedPage, url: str) -> int:
        """Note the threads, sections and next page that an index page links to. Give their number."""
        index = read_index(page.tree, url, {*page.thread_links, *page.index_links})
        threads, sections = self._sorter.sort(index.links, page, url)
        listing = lead.notes.get("listing") or addresses.page_key(addresses.first_page(url))
        news = {self._note_link(lead, key, link, listing) for key, link in threads.items()}
        lead.notes["is_index"] = lead.notes.get("is_index") or ListingChange.UNKNOWN in news
        for key, link in sections.items():
            self._note_section(Lead(key, link.url, link.stamp), listing, is_rerun=lead.visited)
        # Past its end, an index shows its last page again, or an empty one for ever.
        content = digest(sorted(threads))
        if index.next_page and threads and content not in self._indexes_seen:
            notes = {"hops": lead.notes.get("hops", 0), "listing": listing}
            following = Lead(addresses.page_key(index.next_page), index.next_page, notes=notes)
            if not lead.visited:
                self._frontier.note(following, Priority.EXPLORE)
            elif news != {ListingChange.NONE}:
                self._frontier.want(following, Priority.NEW)
        self._indexes_seen.add(content)
        return len(threads) + len(sections)

    def may_explore(self, lead: Lead, url: str) -> bool:
        """Tell whether to follow the links of a page that turned out to be no thread."""
        if lead.notes.get("listing") or lead.notes.get("is_section"):
            return True
        is_unknown_site = not self._blog and not self.is_forum
        is_near = 0 < lead.notes.get("hops", 0) < _MOST_HOPS
        return is_unknown_site and is_near and addresses.is_under(url, self._start)

    def _note_link(self, index: Lead, key: str, link: Link, listing: str) -> ListingChange:
        hops = index.notes.get("hops", 0)
        found = Lead(key, link.url, link.stamp, notes={"hops": hops + 1})
        news = self._frontier.note(found, Priority.NEW if index.visited else Priority.BACKFILL, listing)
        # A page that the start page links to, and that has led to others, is looked at on every run.
        known = None if hops else self._frontier.get(key)
        if known and known.notes.get("is_index") and not known.thread_id:
            self._frontier.want(Lead(key))
        return news

    def _note_section(self, section: Lead, listing: str, *, is_rerun: bool) -> None:
        section.notes.update(is_section=True, has_stamp=section.stamp is not None)
        self._frontier.note(section, Priority.NEW if is_rerun else Priority.EXPLORE, listing)
        known = self._frontier.get(section.key)
        if is_rerun and known and known.visited and not known.notes.get("has_stamp"):
            self._frontier.want(Lead(section.key), Priority.NEW)

    def _feeds_of(self, page: ParsedPage) -> list[str]:
        links = (link.get("href") for link in page.tree.iter("link") if link.get("type") in _FEED_TYPES)
        urls = (on_origin_of(resolve_url(self._start, link) or "", self._start) for link in links)
        of_posts = (url for url in dict.fromkeys(urls) if url and "comments" not in url)
        # A section's page also names the feed of the whole site.
        return [url for url in of_posts if addresses.is_under(url, self._folder)]

    def _note_feed(self, feed: Feed) -> None:
        for entry in feed.entries:
            stamp, listing = (
                (entry.modified, "feed") if entry.comments is None else (str(entry.comments), "count")
            )
            self._note_entry(entry, stamp, listing, is_new=self._is_rerun)

    def _note_entry(self, entry: Entry, stamp: str | None, listing: str, *, is_new: bool) -> None:
        lead = lead_to(entry.url)
        lead.stamp, lead.started_at = stamp, entry.published
        is_index = lead.key in ("/", addresses.page_key(self._start)) or addresses.section_id(entry.url)
        # A blog may well have a post called "search" or "report".
        is_noise = addresses.is_file if self._blog else addresses.is_noise
        if not is_index and not is_noise(lead.url or ""):
            self._frontier.note(lead, Priority.NEW if is_new else Priority.BACKFILL, listing)

    async def _note_sitemaps(self) -> bool:
        """Queue what the sitemaps list, and tell whether there is an index of them."""
        lines = (
            url for robots in self._spider.client.robots.values() for url in _SITEMAP_LINE.findall(robots)
        )
        named = list(dict.fromkeys(filter(None, (on_origin_of(url, self._start) for url in lines))))
        usual = urljoin(self._folder if self._blog else urljoin(self._start, "/"), "sitemap.xml")
        has_index = False
        for url in named[:_MOST_SITEMAPS] or [usual]:
            if sitemap := await self._feeds.fetch(url):
                self.note_sitemap(Lead("", url, visited=self._is_rerun), sitemap)
                is_own = any(addresses.is_under(entry.url, self._folder) for entry in sitemap.entries)
                has_index |= sitemap.is_index and is_own
        return has_index

    def _note_child_sitemaps(self, parent: Lead, entries: list[Entry]) -> None:
        if (depth := parent.notes.get("sitemap_depth", 0) + 1) > _MOST_HOPS:
            return
        wanted = [entry for entry in entries if not _NOT_OF_THREADS.search(entry.url.rpartition("/")[2])]
        ends = {*wanted[:_UNDATED_SITEMAPS], *wanted[-_UNDATED_SITEMAPS:]}
        for entry in _newest_first(wanted):
            if self._is_before_since(entry):
                continue
            lead = Lead(
                f"sitemap {addresses.page_key(entry.url)}",
                entry.url,
                entry.modified,
                notes={"sitemap_depth": depth},
            )
            self._frontier.note(lead, Priority.NEW if parent.visited else Priority.EXPLORE)
            if (
                entry in ends
                and not entry.modified
                and (known := self._frontier.get(lead.key))
                and known.visited
            ):
                self._frontier.want(lead, Priority.NEW)

    def _is_before_since(self, entry: Entry) -> bool:
        """Tell whether an entry was last changed before `since`, and so cannot have begun after."""
        since, modified = self._spider.options.since, machine_time(entry.modified or "")
        return bool(since and modified and to_utc(modified).date() < since.date())


def _newest_first(entries: list[Entry]) -> list[Entry]:
    """Sort by date, or else from the end."""
    return sorted(entries, key=lambda entry: entry.modified or "")[::-1]
