"""Choose how each of a site's articles gets its comments, and learn to do without the browser."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import cast

from scrapy.http import Response, TextResponse

from replytree.ledger import Lead, Priority
from replytree.outcomes import Outcome
from replytree.parsers.fields import FieldMapping
from replytree.parsers.page import ParsedPage, read_page
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.learning import Observation, guess_paging
from replytree.parsers.traffic.profile import (
    LEARN,
    NONE,
    WidgetProfile,
    built_in_widgets,
    load_widget,
)
from replytree.parsers.urls import clean_url
from replytree.parsers.widgets import widget_label
from replytree.records import Thread
from replytree.spiders.ai_optout import host_refuses_training
from replytree.spiders.base import SiteSpider
from replytree.spiders.browser.rendering import Rendering, render
from replytree.spiders.errors import FetchError
from replytree.spiders.items import Problem, ThreadItem
from replytree.spiders.widgets.direct import fetch_comments, fetch_later_pages
from replytree.spiders.widgets.learner import ProfileLearner
from replytree.spiders.widgets.rendered import RenderedArticle

# A page does not change with its widget's comments. So besides those that are due, each run reads again
# this many of the threads that were last active, and as many of those that were read longest ago.
RECHECKS = 50
# A site may count comments that it never shows. After this many renderings that found no more than the
# direct request, its counts no longer send an article to the browser.
_MAX_FUTILE = 3
# Pages that seem to be no articles are no longer rendered after this many in a row have had no comments.
_MAX_BARREN = 20
_SURE_INDEX = 0.9
_MAY_LOAD = re.compile(rb"<(?:script|iframe)", re.IGNORECASE)


class WidgetReader:
    """Complete the articles of one site, for the HTML spider."""

    def __init__(self, spider: SiteSpider) -> None:
        self._spider, self._client, self._options = spider, spider.client, spider.options
        choice = self._options.widget
        self._given = load_widget(choice) if choice not in (None, LEARN, NONE) else None
        self._learner: ProfileLearner | None = None
        if choice in (None, LEARN):
            dataset = Path(cast(SiteSpider, self._client.crawler.spider).output).expanduser()
            self._learner = ProfileLearner(dataset, self._client, spider.cursor.setdefault("widget", {}))
        self._mapping: FieldMapping | None = None
        self._closed_origins: dict[str, FetchError] = {}
        self._futile_renders = self._barren_pages = 0

    def queue_rechecks(self) -> None:
        leads = [lead for lead in self._spider.frontier.stored() if "widget" in lead.notes]
        others = sorted(leads[RECHECKS:], key=lambda lead: lead.notes["widget"])
        for lead in leads[:RECHECKS] + others[:RECHECKS]:
            self._spider.frontier.want(lead, Priority.REVISIT)

    async def read(self, lead: Lead, page: ParsedPage, response: Response) -> ThreadItem | None:
        """Return the article with its widget's comments, or None if the page is to be taken as it is."""
        static = page.thread
        if page.widget:
            # The report names it, should the comments stay unread.
            lead.notes["widget_label"] = widget_label(page.widget)
        is_whole = static.comments and (static.outcome is Outcome.OK or page.other_pages)
        if is_whole or not isinstance(response, TextResponse):
            return None
        # A page's kind is only a guess until its comments are there, so all but sure indexes are tried.
        was_widget = "widget" in lead.notes
        is_expected = was_widget or (page.kind != "index" and (page.is_thread or bool(page.widget)))
        if not (is_expected or page.widget) and page.kind_scores.get("index", 0) > _SURE_INDEX:
            return None
        url = clean_url(response.url)
        chosen = None if static.comments else self._profile_for(page, url, response.text)
        may_render = self._options.browser and (is_expected or self._barren_pages < _MAX_BARREN)
        if not chosen and not (may_render and _MAY_LOAD.search(response.body)):
            return None
        try:
            item = await self._read_directly(lead, page, response, *chosen) if chosen else None
            item = item or await self._read_in_browser(lead, page, response)
        except FetchError as error:
            item = ThreadItem(lead, problem=Problem.of(error, url))
        if item and item.thread and item.thread.comments:
            self._barren_pages = 0
        elif not is_expected:
            self._barren_pages += not chosen
            # An index may load the widget's script for its counts of comments.
            if page.kind == "index" or (item and item.thread and not static.root.text):
                return None
        if item:
            lead.notes.update(widget=int(time.time()), validators={})
        return item

    def _profile_for(
        self, page: ParsedPage, url: str, html: str
    ) -> tuple[WidgetProfile, dict[str, str]] | None:
        profiles = [self._given, self._learner.profile if self._learner else None]
        if self._options.widget is None:
            profiles += [profile for profile in built_in_widgets() if profile.name == page.widget]
        for profile in filter(None, profiles):
            if values := profile.values_in(url, html):
                return profile, values
        return None

    async def _read_directly(
        self,
        lead: Lead,
        page: ParsedPage,
        response: TextResponse,
        profile: WidgetProfile,
        values: dict[str, str],
    ) -> ThreadItem | None:
        """Return None to leave the article to the browser."""
        learner = self._learner
        if learner and (profile is not learner.profile or learner.is_edited):
            learner = None
        try:
            comments, first = await fetch_comments(
                self._client, profile, values, learner.refine if learner else None
            )
        except FetchError as error:
            # The browser is no way round a refusal, nor any help in an outage.
            if self._options.browser and error.outcome is Outcome.UNKNOWN_MARKUP:
                return None
            raise
        thread = comments.as_thread(page.thread, profile.name)
        thread.training_refused |= await host_refuses_training(self._client, first)
        is_doubtful = False
        if learner and lead.notes.get("rendered_comments") != len(comments.posts):
            is_doubtful = learner.may_have_more_pages(comments) or learner.may_have_wrong_address(
                comments, values
            )
        if self._options.browser and (
            is_doubtful or (comments.is_short and self._futile_renders < _MAX_FUTILE)
        ):
            rendered = await self._read_in_browser(lead, page, response)
            if not (rendered and rendered.thread) or len(rendered.thread.comments) > len(thread.comments):
                return rendered or ThreadItem(lead, thread)
            self._futile_renders += comments.is_short
        elif is_doubtful:
            thread.outcome = Outcome.INCOMPLETE
            detail = f"the learnt request may not give all the comments of {thread.url}; crawl with --browser"
            return ThreadItem(lead, thread, Problem(Outcome.INCOMPLETE, detail))
        if learner:
            learner.note_served(comments, values)
        return ThreadItem(lead, thread)

    async def _read_in_browser(
        self, lead: Lead, page: ParsedPage, response: TextResponse
    ) -> ThreadItem | None:
        url = clean_url(response.url)

        def parse(html: str) -> Thread:
            options = self._options
            now, zone = datetime.now(UTC), options.timezone or None
            return read_page(html, url, fetched_at=now, timezone=zone, profile=options.profile).thread

        article = RenderedArticle(page, url, self._mapping, parse)
        rendering = await render(self._client, response, self._closed_origins, article.judge)
        self._client.pages_rendered += 1
        if article.comments and article.comments.has_whole_list is False and not rendering.obstacle:
            await self._finish_list(article.comments, rendering, url)
        thread, comments, error = article.read(rendering)
        if thread is None:
            if error:
                raise error
            if page.widget:
                detail = f"{url} showed no comments in the browser, and did not say that it has none"
                return ThreadItem(lead, problem=Problem(Outcome.SCRIPT_LOADED, detail))
            return None
        sources = rendering.network.sources
        for source in [comments.exchanges[0][0].url] if comments else sources:
            thread.training_refused |= await host_refuses_training(
                self._client, rendering.network.responses[source]
            )
        lead.notes["rendered_comments"] = len(comments.posts) if comments else 0
        if comments:
            self._mapping = comments.mapping
            if self._learner:
                earlier = takewhile(
                    lambda each: each is not comments.exchanges[0][0], rendering.network.exchanges
                )
                await self._learner.observe(
                    Observation(url, response.text, comments, list(earlier)), str(thread.platform)
                )
        if error:
            thread.outcome = Outcome.INCOMPLETE
        return ThreadItem(lead, thread, Problem(Outcome.INCOMPLETE, str(error)) if error else None)

    async def _finish_list(self, comments: CommentSet, rendering: Rendering, url: str) -> None:
        """Ask for the later pages of a widget that stalled because robots.txt closes its settings."""
        is_stalled = any(error.outcome is Outcome.ROBOTS_REFUSED for _, error in rendering.network.failures)
        if is_stalled and (profile := guess_paging(comments.exchanges[0][0], url)):
            # What is still missing leaves the thread incomplete.
            with suppress(FetchError):
                await fetch_later_pages(self._client, profile, {"url": url}, comments)
