"""Crawl any site through its pages: every platform and profile that the parsers know, and unknown ones."""

import re
from collections import Counter
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import urlsplit

from scrapy.http import Response, TextResponse

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.page import ParsedPage, read_page
from replytree.parsers.profiles import load_profile, platform_names
from replytree.parsers.urls import clean_url, site_of
from replytree.spiders.ai_optout import page_refuses_training
from replytree.spiders.base import SiteSpider
from replytree.spiders.client import TransientError
from replytree.spiders.errors import THREAD_ERRORS, FetchError, Gone, StopSite
from replytree.spiders.html import addresses
from replytree.spiders.html.comment_feed import commented_posts
from replytree.spiders.html.discovery import Discovery, lead_to
from replytree.spiders.html.feeds import FeedFetcher, read_feed
from replytree.spiders.html.thread_pages import read_thread
from replytree.spiders.items import ThreadItem
from replytree.spiders.truncation import is_closed, is_unclosed_html
from replytree.spiders.wordpress.pages import WordPressPage, is_wordpress

# A run ends after this many new pages in a row that are no readable threads. The next one goes on.
MOST_EMPTY_PAGES = 200
_PASSWORD_FORM = re.compile(rb"<form[^<>]+action=postpass")
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class HtmlSpider(SiteSpider):
    name = "html"

    async def prepare(self) -> None:
        self._profile = load_profile(self.options.profile) if self.options.profile else None
        self._platform = self.options.platform if self.options.platform in platform_names() else None
        self._closes_pages = is_closed(self.start_page)
        self._feeds = FeedFetcher(self.client)
        self._empty_pages: Counter[Outcome] = Counter()
        self.blog = WordPressPage.of(self.start_page) if is_wordpress(self.start_page) else None
        if self.blog:
            self.client.site = self.blog.site
        self._start = self._read_page(self.start_page)
        if self._start.thread.outcome is Outcome.BLOCKED:
            raise StopSite(f"{self.url} shows a challenge or a login form")
        self._start_lead = lead_to(self.start_page.url)
        self._discovery = Discovery(self, self.blog, self._feeds)

    @property
    def _zone(self) -> str | None:
        return self.options.timezone or None

    async def changes(self) -> AsyncIterator[Lead]:
        # Labels can be changed in place, but times have to be read again.
        if self.cursor.get("timezone") != self._zone:
            self.frontier.want_all()
            self.cursor["timezone"] = self._zone
        is_front_page = self.blog.is_whole_site if self.blog else self._start_lead.key == "/"
        has_posts = self._start.is_thread and self._start.thread.comments
        if has_posts or (self._start.is_thread and not is_front_page and self._is_surely_one_thread()):
            yield self._start_lead
            if not is_front_page:
                return
        elif self._start.thread.outcome is Outcome.SCRIPT_LOADED and not self._start.tree.xpath("//a[@href]"):
            raise StopSite(f"{self.url} is built by a script, and links to nothing", Outcome.SCRIPT_LOADED)
        if self.blog:
            for lead in await commented_posts(self, self.blog, self._feeds):
                yield lead
        await self._discovery.explore_start_page(self._start)
        if self._feeds.error:
            raise self._feeds.error

    def _is_surely_one_thread(self) -> bool:
        """Tell an article from a section's page, which leads to pages below itself."""
        if self.blog or addresses.topic_id(self.start_page.url):
            return not self.blog or self.blog.post_id is not None
        links = (self.start_page.urljoin(anchor.get("href", "")) for anchor in self._start.tree.iter("a"))
        folder = urlsplit(self.start_page.url).path.rstrip("/") + "/"
        below = {
            path for link in links if (path := urlsplit(link).path).startswith(folder) and path != folder
        }
        return len(below) < 3

    async def visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        for lead in leads:
            read = self._visit_sitemap if "sitemap_depth" in lead.notes else self._visit_page
            try:
                visit = await read(lead)
            except THREAD_ERRORS as error:
                visit = ThreadItem.failed(lead, error)
            yield visit
            self._stop_after_empty_pages(visit)

    async def _visit_sitemap(self, lead: Lead) -> ThreadItem:
        def read(response: Response) -> ThreadItem:
            if response.status == HTTPStatus.NOT_MODIFIED:
                return ThreadItem(lead, is_unchanged=True)
            self._discovery.note_sitemap(lead, read_feed(response))
            lead.notes["validators"] = _validators_of(response)
            return ThreadItem(lead)

        return await self.client.fetch(lead.url or "", read, headers=self._conditions(lead), accept=[304])

    async def _visit_page(self, lead: Lead) -> ThreadItem:
        if lead.notes.get("timezone") != self._zone:
            lead.notes.update(timezone=self._zone, validators={}, tail=None)
        if lead.key == self._start_lead.key:
            response = self.start_page
        else:
            response = await self._fetch_whole(lead.url or "", self._conditions(lead))
            if response.status == HTTPStatus.NOT_MODIFIED:
                return ThreadItem(lead, is_unchanged=True)
            if not isinstance(response, TextResponse) and not self._is_known_kind(lead):
                return ThreadItem(lead)
        page = self._read_page(response)
        # The first page's validators say nothing of the others.
        lead.notes["validators"] = {} if page.other_pages else _validators_of(response)
        if page.thread.outcome is Outcome.BLOCKED:
            raise FetchError(f"{response.url} shows a challenge or a login form", Outcome.BLOCKED)
        if self.blog and _PASSWORD_FORM.search(response.body) and page.is_thread and not page.thread.comments:
            raise Gone(f"{response.url} is not public")
        is_index = lead.notes.get("listing") or lead.notes.get("is_section")
        if page.is_thread and not is_index and not self._is_sent_elsewhere(lead, response):
            url = clean_url(response.url)
            visit = await read_thread(lead, page, url, self._fetch_page, whole=self.options.refresh)
            return self._named(visit, response)
        may_explore = self._discovery.may_explore(lead, response.url)
        found = may_explore and self._discovery.note_index(lead, page, clean_url(response.url))
        is_foreign = not is_wordpress(response) if self.blog else page.thread.platform == "generic"
        if is_foreign and not found and self._is_known_kind(lead):
            raise FetchError(f"{response.url} is not the kind of page expected", Outcome.UNKNOWN_MARKUP)
        return ThreadItem(lead)

    def _is_known_kind(self, lead: Lead) -> bool:
        """Tell whether a lead is a forum's topic or section, or a post that a blog lists as its own."""
        if self.blog:
            return "hops" not in lead.notes
        return self._discovery.is_forum and lead.key.startswith(("topic ", "section "))

    def _is_sent_elsewhere(self, lead: Lead, response: Response) -> bool:
        """Tell whether the site answered a missing page with its front page."""
        return lead.key != self._start_lead.key and lead_to(response.url).key in ("/", self._start_lead.key)

    def _named(self, visit: ThreadItem, response: Response) -> ThreadItem:
        if thread := visit.thread:
            thread.training_refused |= page_refuses_training(response)
            # A page need not name its blog's folder, where the response's headers have.
            is_own = self.blog and addresses.is_under(response.url, self.blog.home)
            if self.blog and is_own and thread.site == site_of(self.blog.home):
                thread.thread_id = self.blog.site + thread.thread_id.removeprefix(thread.site)
                thread.site = self.blog.site
        return visit

    async def _fetch_page(self, url: str) -> ParsedPage:
        if url == clean_url(self.start_page.url):
            return self._read_page(self.start_page)
        return self._read_page(await self._fetch_whole(url, {}))

    async def _fetch_whole(self, url: str, conditions: dict[str, str]) -> Response:
        def check(response: Response) -> Response:
            if response.status < 300 and self._closes_pages and is_unclosed_html(response):
                raise TransientError(f"{url} is cut short")
            return response

        return await self.client.fetch(url, check, headers=conditions, accept=[304] if conditions else ())

    def _conditions(self, lead: Lead) -> dict[str, str]:
        conditions: dict[str, str] = {} if self.options.refresh else lead.notes.get("validators", {})
        return conditions

    def _read_page(self, response: Response) -> ParsedPage:
        if not isinstance(response, TextResponse):
            raise FetchError(f"{response.url} is not a web page", Outcome.UNKNOWN_MARKUP)
        return read_page(
            response.body.decode(self.options.encoding, "replace")
            if self.options.encoding
            else response.text,
            clean_url(response.url),
            fetched_at=datetime.now(UTC),
            timezone=self._zone,
            profile=self._profile,
            platform=self._platform,
        )

    def _stop_after_empty_pages(self, visit: ThreadItem) -> None:
        outcome = visit.thread.outcome if visit.thread else Outcome.UNKNOWN_MARKUP
        if visit.thread and outcome not in (Outcome.SCRIPT_LOADED, Outcome.UNKNOWN_MARKUP):
            self._empty_pages.clear()
        elif not (visit.lead.visited or visit.is_too_old or "sitemap_depth" in visit.lead.notes):
            self._empty_pages[outcome if visit.thread else Outcome.NO_COMMENTS] += 1
        if self._empty_pages.total() >= MOST_EMPTY_PAGES:
            raise StopSite(
                f"{MOST_EMPTY_PAGES} pages in a row gave no comments", self._empty_pages.most_common()[0][0]
            )


def _validators_of(response: Response) -> dict[str, str]:
    values = {condition: response.headers.get(name) for name, condition in _VALIDATORS.items()}
    return {condition: value.decode("latin-1") for condition, value in values.items() if value}
