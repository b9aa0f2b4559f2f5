"""Crawl any site through its pages, and learn which of its links lead to threads on the way."""

import re
from collections import Counter
from collections.abc import AsyncIterator
from http import HTTPStatus

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.spiders.base import SiteSpider
from replytree.spiders.errors import THREAD_ERRORS, FetchError, StopSite
from replytree.spiders.html.accounting import Accounting
from replytree.spiders.html.addresses import folder_of, is_under, lead_to, page_key
from replytree.spiders.html.comment_feed import commented_posts
from replytree.spiders.html.discovery import Discovery
from replytree.spiders.html.feeds import FeedFetcher, read_feed
from replytree.spiders.html.link_queue import Role
from replytree.spiders.html.pages import PageFetcher
from replytree.spiders.html.sitemaps import Sitemaps
from replytree.spiders.html.visits import PageVisitor, validators_of
from replytree.spiders.items import Problem, ThreadItem
from replytree.spiders.saved_options import recalled
from replytree.spiders.wordpress_page import WordPressPage, is_wordpress

# A run ends after this many new threads in a row whose comments cannot be read. The next one goes on.
MOST_UNREADABLE_THREADS = 200
_UNREADABLE = (Outcome.SCRIPT_LOADED, Outcome.UNKNOWN_MARKUP)


class HtmlSpider(SiteSpider):
    name = "html"
    # Set where another spider reads the site's blog, and this one only its forum.
    is_beside_blog = False

    async def prepare(self) -> None:
        is_blog = is_wordpress(self.start_page) and not self.is_beside_blog
        self.blog = WordPressPage.of(self.start_page) if is_blog else None
        if self.blog:
            self.client.site = self.blog.site
        self.options = recalled(self.options, self.client.site, self.ledger)
        self._pages = PageFetcher(self)
        self._start = start = self._pages.parse(self.start_page)
        if start.thread.outcome is Outcome.BLOCKED:
            raise StopSite(f"{self.url} shows a challenge or a login form")
        if start.thread.outcome is Outcome.UNDECODABLE:
            raise StopSite(self.url, Outcome.UNDECODABLE)
        if "patterns" not in self.cursor and not self.is_beside_blog:
            # Version 0.1.0 named leads by hand-written patterns.
            self.frontier.rekey_threads(page_key)
        self._is_one_thread = self._starts_at_thread()
        self._discovery = Discovery(
            self, self._pages, start, None if self._is_one_thread else self._folder(), is_blog=is_blog
        )
        if self.options.refresh:
            self.cursor.pop("shortfalls", None)
            self.cursor.pop("unread", None)
        self._accounting = Accounting(self.frontier, self.cursor, self._discovery)
        self._visitor = PageVisitor(self, self._pages, self._discovery, self._accounting, start, self.blog)
        self._visitor.skips_blog_posts = self.is_beside_blog
        self._feeds = FeedFetcher(self.client)
        self._sitemaps = Sitemaps(self, self._discovery, self._feeds, is_blog=is_blog)
        self._unreadable: Counter[Outcome] = Counter()
        self._is_start_unread = False

    @property
    def _is_front_page(self) -> bool:
        if self.is_beside_blog:
            return False
        return self.blog.is_whole_site if self.blog else "/" in (self._start.key, page_key(self.url))

    def _folder(self) -> str | None:
        if self.blog and self.blog.is_whole_site:
            return "" if self._start.key == "/" else folder_of(self.blog.home)
        if self.blog and (self.blog.post_filter or "archive" in self.blog.body_classes):
            return None
        return "" if self._is_front_page else folder_of(self._start.url)

    def _starts_at_thread(self) -> bool:
        """Tell a thread from a section's page, which may pass for one but leads to pages below itself."""
        start = self._start
        if self._is_front_page or self.is_beside_blog:
            return False
        if (known := self.frontier.get(start.key)) and known.comments and self.cursor.get("is_one_thread"):
            return True
        if self.blog and (self.blog.post_id or "archive" in self.blog.body_classes):
            return self.blog.post_id is not None and start.parsed.kind != "index"
        if not start.parsed.is_thread or start.own_id:
            return start.parsed.is_thread
        if start.posts_are_rows():
            return False
        folder = folder_of(start.url)
        below = {anchor.key.partition("?")[0] for anchor in start.anchors if is_under(anchor.key, folder)}
        # A thread's own pages and posts differ only in a number.
        return len({re.sub(r"\d+", "", key) for key in below} if start.has_posts else below) <= 3

    async def changes(self) -> AsyncIterator[Lead]:
        start, discovery = self._start, self._discovery
        # Labels can be changed in place, but times and texts have to be read again.
        if self.cursor.get("timezone") != self._pages.settings:
            self.frontier.want_all()
            self.cursor["timezone"] = self._pages.settings
        if self.options.browser and not self.cursor.get("has_used_browser"):
            # Without a browser, an article whose comments are still to be loaded may pass for another page.
            self.frontier.want_all()
            self.cursor["has_used_browser"] = True
        self._visitor.widgets.queue_rechecks()
        self.cursor["is_one_thread"] = self._is_one_thread
        if self._is_one_thread:
            yield lead_to(start.url)
            return
        if start.thread.outcome is Outcome.SCRIPT_LOADED and not start.anchors and not self.options.browser:
            raise StopSite(f"{self.url} is built by a script, and links to nothing", Outcome.SCRIPT_LOADED)
        self._is_start_unread = bool(start.thread.comments) and not start.posts_are_rows()
        if self.blog:
            for lead in await commented_posts(self, self.blog, self._feeds):
                yield lead
        is_mapped = not self.is_beside_blog and await self._sitemaps.read_all(start)
        # WordPress's index of sitemaps should name every post.
        self._visitor.is_blog_mapped = bool(self.blog and is_mapped)
        self._check_start_page()
        await discovery.messages.probe(start)
        self._read_start_page(turns_pages=discovery.is_rerun or not self._visitor.is_blog_mapped)
        if self._is_front_page and (index := self._unlinked_index()):
            discovery.offer(lead_to(index), Role.TITLE if not self.blog else Role.OTHER)
        self.cursor["has_run"] = True
        if discovery.is_rerun:
            discovery.updates.watch_indexes()
        if self._feeds.error:
            raise self._feeds.error

    def _unlinked_index(self) -> str | None:
        """Return the index that bbPress or MediaWiki has of its discussions, even if no page links to it."""
        if self.blog:
            return self.blog.forum
        if b'content="MediaWiki' not in self.start_page.body:
            return None
        script = next((anchor.url for anchor in self._start.anchors if "?title=" in anchor.url), None)
        return script and script.partition("?")[0] + "?title=Special:AllPages&namespace=1"

    def _read_start_page(self, *, turns_pages: bool) -> None:
        start, notes = self._start, {"is_main": not self._visitor.is_blog_mapped}
        lead = Lead(start.key, start.url, notes=notes, visited=self._discovery.is_rerun)
        self._discovery.read_index(lead, start, turns_pages=turns_pages)

    def _check_start_page(self) -> None:
        """A notice of maintenance, or a parked domain, links to none of the pages that have yielded."""
        if self.cursor.get("start_has_yielded") and not self._start_leads_to_finds():
            raise FetchError(
                f"{self._start.url} no longer leads to any thread or index", Outcome.MARKUP_DRIFT
            )

    def _start_leads_to_finds(self) -> bool:
        start, patterns = self._start, self._discovery.patterns
        if self.blog or start.thread.comments or self._unlinked_index():
            return True
        return any(patterns.has_yielded(patterns.pattern_of(anchor.key)) for anchor in start.anchors)

    def queue_more(self) -> bool:
        return self._discovery.queue.release()

    def second_looks(self) -> list[Lead]:
        leads = self._accounting.settled(self._pages)
        for lead in leads:
            lead.notes["is_reread"] = True
        # The start page comes last, when its lists and excerpts can be told from comments of its own.
        if self._is_start_unread and not self._start_posts_are_rows():
            self.frontier.want(lead_to(self._start.url))
        if self._discovery.is_rerun and not (self.blog or self._is_one_thread):
            # These come last, so that they never use up a limit that new threads need.
            self._discovery.updates.watch_threads()
        if self._visitor.is_blog_mapped and not self._discovery.is_rerun:
            # The sitemaps have been read, and the index shows whether they have left posts out.
            self._read_start_page(turns_pages=True)
        if not self._is_one_thread and self._start_leads_to_finds():
            self.cursor["start_has_yielded"] = True
        self._pages.save_evidence()
        return leads

    def _start_posts_are_rows(self) -> bool:
        start, patterns = self._start, self._discovery.patterns
        keys = {
            anchor.key for anchor in start.anchors if anchor.key != start.key and start.is_in_post(anchor)
        }
        finds = sum(patterns.stats(patterns.pattern_of(key)).hits > 0 for key in keys)
        return 2 * finds >= len(start.thread.comments)

    def final_problem(self) -> Problem | None:
        if shortfall := self._accounting.shortfalls.problem() or self._accounting.unread.problem():
            return shortfall
        if self._is_one_thread or self._visitor.threads_read or self._discovery.patterns.any_threads():
            return None
        if self.is_beside_blog and self._start.parsed.kind != "index":
            return None
        if (
            not self.is_beside_blog
            and any(True for _ in self.frontier.stored())
            and not self._discovery.is_rerun
            and self._start.anchors
        ):
            return None
        if error := self._accounting.first_failure:
            return Problem(error.outcome, f"no thread or article could be read; {error}")
        start = self._start
        detail = f"{start.url} leads to no page that reads as a thread or an article"
        is_built_by_script = not start.anchors and next(start.parsed.tree.iter("script"), None) is not None
        if is_built_by_script or start.thread.outcome is Outcome.SCRIPT_LOADED:
            return Problem(Outcome.SCRIPT_LOADED, detail)
        is_blank = not start.anchors and start.thread.outcome is Outcome.NO_COMMENTS
        return Problem(Outcome.NO_COMMENTS if is_blank else Outcome.UNKNOWN_MARKUP, detail)

    async def visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        for lead in leads:
            try:
                is_sitemap = "sitemap_depth" in lead.notes
                item = await (self._visit_sitemap(lead) if is_sitemap else self._visitor.visit(lead))
            except (LookupError, ValueError, ArithmeticError) as error:
                # Any markup can be parsed, so these are no sign of what the site has sent.
                item = ThreadItem(lead, problem=Problem.internal(error, lead.url or lead.key))
            except THREAD_ERRORS as error:
                item = ThreadItem.failed(lead, error)
            item.is_reread = lead.notes.pop("is_reread", False)
            yield item
            self._stop_if_unreadable(item)

    async def _visit_sitemap(self, lead: Lead) -> ThreadItem:
        def read(response: Response) -> ThreadItem:
            if response.status == HTTPStatus.NOT_MODIFIED:
                return ThreadItem(lead, is_unchanged=True)
            self._sitemaps.note(lead, read_feed(response))
            lead.notes["validators"] = validators_of(response)
            return ThreadItem(lead)

        conditions = {} if self.options.refresh else lead.notes.get("validators", {})
        return await self.client.fetch(lead.url or "", read, headers=conditions, accept=[304])

    def _stop_if_unreadable(self, item: ThreadItem) -> None:
        if item.thread and item.thread.outcome not in _UNREADABLE:
            self._unreadable.clear()
        elif item.thread and not item.lead.visited:
            self._unreadable[item.thread.outcome] += 1
        if self._unreadable.total() >= MOST_UNREADABLE_THREADS:
            raise StopSite(
                f"{MOST_UNREADABLE_THREADS} pages in a row gave no comments",
                self._unreadable.most_common()[0][0],
            )
