"""Visit one link: fetch its page, read it as a thread or an index, and tell the queue what it was."""

import re
from http import HTTPStatus

from scrapy.http import Response, TextResponse

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.profiles import platform_facts
from replytree.parsers.urls import site_of
from replytree.records import Thread
from replytree.spiders.ai_optout import page_refuses_training
from replytree.spiders.base import SiteSpider
from replytree.spiders.errors import FetchError, Gone
from replytree.spiders.html.accounting import Accounting
from replytree.spiders.html.addresses import folder_of, is_under, page_key, without_session
from replytree.spiders.html.discovery import Discovery
from replytree.spiders.html.duplicates import Duplicates
from replytree.spiders.html.link_queue import Result, Role, role_of
from replytree.spiders.html.pages import FetchedPage, PageFetcher
from replytree.spiders.html.row_counts import RowFacts
from replytree.spiders.html.sections import Sections
from replytree.spiders.html.thread_links import ThreadLinks
from replytree.spiders.html.thread_pages import ThreadReader
from replytree.spiders.items import ThreadItem
from replytree.spiders.widgets import WidgetReader
from replytree.spiders.wordpress_page import WordPressPage, is_blog_post, is_wordpress

_PASSWORD_FORM = re.compile(rb"<form[^<>]+action=postpass")
# A page that is a thread with this probability stays one, whatever its address is like.
_SURE = 0.8
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def validators_of(response: Response) -> dict[str, str]:
    values = {condition: response.headers.get(name) for name, condition in _VALIDATORS.items()}
    return {condition: value.decode("latin-1") for condition, value in values.items() if value}


class PageVisitor:
    def __init__(
        self,
        spider: SiteSpider,
        pages: PageFetcher,
        discovery: Discovery,
        accounting: Accounting,
        start: FetchedPage,
        blog: WordPressPage | None,
    ) -> None:
        self._spider, self._pages, self._discovery, self._accounting = spider, pages, discovery, accounting
        self._start, self._blog = start, blog
        self.widgets = WidgetReader(spider)
        self._duplicates = Duplicates(spider.frontier)
        self._sections = Sections(spider.frontier, pages)
        # The pages of the lead in hand that need no request, by key.
        self._responses: dict[str, Response] = {}
        self.is_blog_mapped = self.skips_blog_posts = False
        self.threads_read = 0
        self._last_title: str | None = None
        self._start_title = None if start.has_posts else start.thread.title

    async def visit(self, lead: Lead) -> ThreadItem:
        discovery, notes = self._discovery, lead.notes
        if notes.get("is_section"):
            thread = await self._sections.read(lead)
            self._duplicates.add(lead, thread, thread.thread_id)
            self.threads_read += 1
            return ThreadItem(lead, thread)
        is_repeat = (
            discovery.was_read(lead.key) and lead.key != self._start.key and not notes.get("is_reread")
        )
        if not lead.thread_id and (is_repeat or not discovery.queue.is_wanted(lead)):
            return ThreadItem(lead)
        self._responses = self._accounting.take_responses(lead) | {self._start.key: self._start.response}
        if notes.get("timezone") != self._pages.settings or notes.get("is_reread"):
            notes.update(timezone=self._pages.settings, validators={}, tail=None)
        try:
            item, result = await self._read(lead)
        except FetchError as error:
            is_missing = isinstance(error, Gone) or error.outcome in (
                Outcome.OFF_SITE,
                Outcome.ROBOTS_REFUSED,
            )
            if error.outcome is Outcome.ROBOTS_REFUSED and role_of(lead).is_listed:
                self._accounting.first_failure = self._accounting.first_failure or error
            is_loss = is_missing or self._accounting.is_loss(lead, error)
            if not lead.visited and not (is_loss and not is_missing):
                discovery.queue.record(lead, Result.MISSING if is_missing else Result.NOTHING)
            if is_loss:
                raise
            return ThreadItem(lead)
        if not lead.visited or lead.failures or (item.thread and not lead.thread_id):
            discovery.queue.record(lead, result)
        notes.pop("via", None)
        return item

    async def _read(self, lead: Lead) -> tuple[ThreadItem, Result]:
        discovery, notes = self._discovery, lead.notes
        response = self._responses.get(lead.key) or await self._download(lead)
        if response.status == HTTPStatus.NOT_MODIFIED:
            return ThreadItem(lead, is_unchanged=True), Result.DUPLICATE
        key = page_key(without_session(response.url))
        if key != lead.key and discovery.was_read(key):
            # Some sites answer a missing page with their front page.
            is_front_page = key in ("/", self._start.key)
            return ThreadItem(lead, is_unchanged=bool(lead.thread_id) and not is_front_page), Result.DUPLICATE
        if not isinstance(response, TextResponse) and not lead.thread_id:
            return ThreadItem(lead), Result.NOTHING
        page = self._parse(response)
        self._responses[key] = response
        discovery.mark_read(lead.key)
        discovery.mark_read(key)
        notes["validators"] = validators_of(response)
        row: RowFacts | None = notes.pop("row_to_check", None) or notes.get("rows", {}).get(
            notes.pop("unread_row", "")
        )
        if self.skips_blog_posts and is_blog_post(response):
            return ThreadItem(lead), Result.DUPLICATE
        if page.has_posts and platform_facts(page.thread.platform or "").has_sections:
            self._sections.queue(page)
            discovery.read_thread_links([page], set())
            return ThreadItem(lead), Result.THREAD
        if "replies" in notes:
            # The first message does not change when a reply comes.
            notes["validators"] = {}
            self.threads_read += 1
            return await discovery.messages.read(lead, page), Result.THREAD
        return await self._read_page(lead, page, row)

    async def _read_page(
        self, lead: Lead, page: FetchedPage, row: RowFacts | None
    ) -> tuple[ThreadItem, Result]:
        discovery, notes, response = self._discovery, lead.notes, page.response
        if not page.has_posts and page.parsed.kind_scores["index"] < 1:
            self._accounting.note_empty(lead, page, self._pages.evidence)
        if not page.has_posts or page.parsed.kind_scores["thread"] < _SURE:
            await discovery.messages.probe(page)
        is_index = role_of(lead) is Role.PAGER or "lists" in notes or discovery.stats_of(lead).is_index
        if not is_index and (item := await self.widgets.read(lead, page.parsed, response)):
            return self._with_widget(item, page)
        is_thread = self._is_thread(lead, page) or self._accounting.is_unanswered(
            lead, page, row, self._pages.evidence
        )
        if is_thread and not discovery.messages.groups(page):
            return await self._read_thread(lead, page, row)
        if page.has_posts:
            self._accounting.note_overruled(lead, page)
        # An index's validators would hide its rows from the next run, and with them its later pages.
        notes["validators"] = {}
        discovery.mark_listed(page.key)
        if page.parsed.widget and not self._accounting.first_failure:
            self._accounting.first_failure = FetchError(f"{page.url} has a widget", Outcome.SCRIPT_LOADED)
        turns_pages = role_of(lead) is Role.PAGER or not (self.is_blog_mapped and is_wordpress(response))
        result = discovery.read_index(lead, page, turns_pages=turns_pages)
        is_stopgap = (
            self._blog and role_of(lead) is Role.SITEMAP and not page.anchors and not is_wordpress(response)
        )
        is_barren = result is not Result.NEW_THREADS and not (
            page.parsed.kind == "index" and result is not Result.NOTHING
        )
        if is_stopgap or (
            is_barren and not lead.thread_id and self._accounting.should_be_thread(lead, page, row)
        ):
            notes["is_sure"] = True
            raise FetchError(
                f"{page.url} is listed as a thread or an index, but reads as none", Outcome.UNKNOWN_MARKUP
            )
        is_text = page.parsed.kind == "article" and result is Result.NOTHING
        return ThreadItem(lead), Result.TEXT if is_text else result

    async def _download(self, lead: Lead) -> Response:
        stats = self._discovery.stats_of(lead)
        conditions = {} if self._spider.options.refresh else lead.notes.get("validators", {})
        is_trial = role_of(lead) is Role.OTHER and not (stats.hits or stats.stray_hits or lead.thread_id)
        return await self._pages.download(lead.url or "", conditions, is_optional=is_trial)

    def _parse(self, response: Response) -> FetchedPage:
        page = self._pages.parse(response)
        if page.thread.outcome is Outcome.BLOCKED:
            raise FetchError(f"{response.url} shows a challenge or a login form", Outcome.BLOCKED)
        if page.thread.outcome is Outcome.UNDECODABLE:
            raise FetchError(page.url, Outcome.UNDECODABLE)
        if (
            self._blog
            and page.parsed.is_thread
            and not page.thread.comments
            and _PASSWORD_FORM.search(response.body)
        ):
            raise Gone(f"{response.url} is not public")
        return page

    def _is_thread(self, lead: Lead, page: FetchedPage) -> bool:
        """Overrule the page's own class where the site's other pages know better."""
        if lead.thread_id or "role" not in lead.notes:
            is_same = lead.key == self._start.key or bool(
                lead.thread_id and page.thread.root.text and page.anchors
            )
            return page.parsed.is_thread or (is_same and not lead.comments)
        if not page.parsed.is_thread or (page.own_id and page.has_posts):
            return page.parsed.is_thread
        role, stats = role_of(lead), self._discovery.stats_of(lead)
        if not stats.threads and page.lists_articles():
            return False
        is_doubtful = not page.has_posts or page.parsed.kind_scores["thread"] < _SURE
        if is_doubtful and (stats.is_index or (role is Role.PAGER and not stats.has_threads)):
            return False
        threads, discovery = stats.threads + stats.stray_threads, self._discovery
        fewest = 1 if stats.indexes and not threads else 3
        if (
            page.has_posts
            and threads < 3
            and page.posts_are_rows(discovery.is_listed, discovery.is_thread, fewest)
        ):
            return False
        if page.has_posts or page.thread.outcome is not Outcome.NO_COMMENTS:
            return True
        if stats.indexes > stats.threads + stats.articles and not page.own_id:
            return False
        # An article that no list names, or with no date or place for comments, is as likely a page of help.
        return role.is_listed + page.may_get_comments + stats.has_threads >= 2

    async def _read_thread(
        self, lead: Lead, page: FetchedPage, row: RowFacts | None
    ) -> tuple[ThreadItem, Result]:
        discovery, duplicates = self._discovery, self._duplicates
        has_own_title = page.thread.title not in (self._last_title, self._start_title)
        self._last_title = page.thread.title
        links = ThreadLinks(page, discovery.patterns, discovery.is_listed, has_own_title=has_own_title)
        reader = ThreadReader(lead, links, self._fetch)
        is_new = not lead.thread_id and lead.key not in duplicates.keys
        if is_new and (
            self._is_duplicate(lead, page) or self._is_duplicate(lead, await reader.find_first_page())
        ):
            # A short index may pass for an article, with the same notice for its text as another has.
            result = Result.NOTHING if page.has_posts else discovery.read_index(lead, page, turns_pages=True)
            return ThreadItem(lead), result if result is Result.NEW_THREADS else Result.DUPLICATE
        if not is_new:
            await reader.find_first_page()
        count = discovery.counts.count_in(row) if row else None
        item = await reader.read(count, whole=self._spider.options.refresh)
        assert item.thread
        thread = self._named(item.thread, page)
        thread.thread_id = duplicates.id_for(lead, thread, has_own_id=page.own_id is not None)
        if (
            row
            and row["named_count"]
            and thread.outcome is Outcome.NO_COMMENTS
            and thread.comments_expected is None
        ):
            thread.outcome, thread.comments_expected = Outcome.UNKNOWN_MARKUP, row["named_count"]
        duplicates.add(lead, thread, page.thread.thread_id)
        if not (item.is_update or item.problem):
            # A profile knows what its platform counts.
            is_guess = thread.platform == "generic" or page.thread.comments_expected is None
            is_short = thread.outcome is Outcome.INCOMPLETE and not thread.root.deleted
            if is_guess and self._accounting.shortfalls.excuse(thread, reader.last_page, count) and is_short:
                thread.outcome = Outcome.OK if thread.comments else Outcome.NO_COMMENTS
            self._accounting.note_thread(lead, reader.pages, row, len(thread.comments))
        self._note_times(lead, thread)
        if len(reader.pages) > 1:
            # The first page's validators say nothing of the others.
            lead.notes["validators"] = {}
        for key in links.own_keys:
            discovery.queue.discard_stray(key)
        for part in reader.pages:
            discovery.mark_read(part.key)
        stats = discovery.stats_of(lead)
        if page.has_posts or stats.threads + stats.stray_threads >= 3 or page.own_id:
            discovery.read_thread_links([] if item.is_update else reader.pages, links.own_keys)
        elif discovery.folder is not None:
            # What passes for an article may be an index, such as a blog's list of whole posts.
            discovery.read_index(lead, page, turns_pages=True)
            lead.notes.pop("lists", None)
        if not page.has_posts and role_of(lead).is_listed and stats.threads >= 3:
            self._pages.evidence.add_bare_article()
        self.threads_read += 1
        return item, Result.THREAD if page.has_posts or thread.comments else Result.ARTICLE

    def _with_widget(self, item: ThreadItem, page: FetchedPage) -> tuple[ThreadItem, Result]:
        self._discovery.read_thread_links([page], set())
        if item.thread:
            self._named(item.thread, page)
            self.threads_read += 1
        return item, Result.THREAD if item.thread and item.thread.comments else Result.ARTICLE

    def _is_duplicate(self, lead: Lead, page: FetchedPage) -> bool:
        if self._duplicates.has_thread(page.thread, has_own_id=page.own_id is not None):
            return True
        # A print view, or a page of someone's posts, has an address of another pattern than the threads'.
        stats = self._discovery.stats_of(lead)
        if page.own_id and page.thread.platform != "generic":
            return False
        if stats.threads >= 3:
            return self._duplicates.has_all_of(page.thread.comments)
        is_stray_rerun = self._discovery.is_rerun and not role_of(lead).is_listed
        return self._duplicates.has_most_of(page.thread.posts) or (
            is_stray_rerun and self._duplicates.repeats_stored(page.thread)
        )

    async def _fetch(self, url: str, is_later: bool) -> FetchedPage:
        key = page_key(url)
        response = self._responses.get(key) or await self._pages.download(url, {})
        if not is_later:
            # It was fetched on the way back to the first page, and is needed again on the way forward.
            self._responses[key] = response
        page = self._pages.parse(response, is_later=is_later)
        if page.parsed.kind == "index" and page.parsed.kind_scores["index"] > _SURE and not page.own_id:
            self._discovery.mark_listed(key)
        return page

    def _named(self, thread: Thread, page: FetchedPage) -> Thread:
        thread.training_refused |= page_refuses_training(page.response)
        # A page need not name its blog's folder, where the response's headers have.
        blog = self._blog
        if blog and is_under(page.key, folder_of(blog.home)) and thread.site == site_of(blog.home):
            thread.thread_id = blog.site + thread.thread_id.removeprefix(thread.site)
            thread.site = blog.site
        return thread

    @staticmethod
    def _note_times(lead: Lead, thread: Thread) -> None:
        times = [post.created_at.timestamp() for post in thread.posts if post.created_at]
        lead.notes["times"] = [min(times), max(times)] if times else None
