"""Choose how each of a site's articles gets its comments, and learn to do without the browser."""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from scrapy.http import Response, TextResponse

from replytree.ledger import Lead, Priority
from replytree.outcomes import Outcome
from replytree.parsers.fields import FieldMapping
from replytree.parsers.page import ParsedPage, read_page
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.learning import Observation, learn_profile
from replytree.parsers.traffic.profile import (
    ADDRESS_NAMES,
    LEARN,
    NONE,
    WidgetProfile,
    built_in_widgets,
    load_widget,
)
from replytree.parsers.urls import clean_url
from replytree.records import Thread
from replytree.spiders.ai_optout import host_refuses_training
from replytree.spiders.base import SiteSpider
from replytree.spiders.browser.rendering import render
from replytree.spiders.errors import FetchError
from replytree.spiders.items import Problem, ThreadItem
from replytree.spiders.widgets.direct import fetch_comments
from replytree.spiders.widgets.learnt import LearntProfile
from replytree.spiders.widgets.rendered import RenderedArticle

logger = logging.getLogger("replytree")
# A page does not change with its widget's comments. So besides those that are due, each run reads again
# this many of the threads that were last active, and as many of those that were read longest ago.
RECHECKS = 50
_OBSERVATIONS_KEPT = 4
# After this many tries that gained nothing, a profile is no longer doubted, or no longer sought.
_MAX_FUTILE = 3


class WidgetReader:
    """Complete the articles of one site, for the HTML spider."""

    def __init__(self, spider: SiteSpider) -> None:
        self._spider, self._client, self._options = spider, spider.client, spider.options
        choice = self._options.widget
        self._given = load_widget(choice) if choice not in (None, LEARN, NONE) else None
        self._learnt: LearntProfile | None = None
        if choice in (None, LEARN):
            dataset = Path(cast(SiteSpider, self._client.crawler.spider).output).expanduser()
            self._learnt = LearntProfile(dataset, self._client.site, spider.cursor)
        self._observations: list[Observation] = []
        self._mapping: FieldMapping | None = None
        self._closed_origins: dict[str, FetchError] = {}
        self._futile_renders = self._failed_trials = 0
        # Which of an article's addresses were equal, for each article that the learnt profile has served.
        self._address_forms: set[tuple[int, ...]] = set()

    def queue_rechecks(self) -> None:
        leads = [lead for lead in self._spider.frontier.stored() if "widget" in lead.notes]
        others = sorted(leads[RECHECKS:], key=lambda lead: lead.notes["widget"])
        for lead in leads[:RECHECKS] + others[:RECHECKS]:
            self._spider.frontier.want(lead, Priority.REVISIT)

    async def read(self, lead: Lead, page: ParsedPage, response: Response) -> ThreadItem | None:
        """Return the article with its widget's comments, or None if the page is to be taken as it is."""
        static = page.thread
        is_whole = static.comments and (static.outcome is Outcome.OK or page.other_pages)
        if is_whole or not (page.is_thread or page.widget) or not isinstance(response, TextResponse):
            return None
        url = clean_url(response.url)
        chosen = None if static.comments else self._profile_for(page, url, response.text)
        if not chosen and not (self._options.browser and b"<script" in response.body.lower()):
            return None
        was_widget = "widget" in lead.notes
        lead.notes.update(widget=int(time.time()), validators={})
        try:
            item = await self._read_directly(lead, page, response, *chosen) if chosen else None
            item = item or await self._read_in_browser(lead, page, response)
        except FetchError as error:
            item = ThreadItem(lead, problem=Problem.of(error, url))
        # An index may load the widget's script for its counts of comments.
        if item is None or not (page.is_thread or (item.thread and item.thread.comments)):
            if not was_widget:
                del lead.notes["widget"]
            return None
        return item

    def _profile_for(
        self, page: ParsedPage, url: str, html: str
    ) -> tuple[WidgetProfile, dict[str, str]] | None:
        profiles = [self._given, self._learnt.profile if self._learnt else None]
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
        learnt = self._learnt if self._learnt and profile is self._learnt.profile else None
        is_guess = learnt is not None and not learnt.is_edited
        try:
            comments, first = await fetch_comments(self._client, profile, values, may_refine=is_guess)
        except FetchError as error:
            # The browser is no way round a refusal, nor any help in an outage.
            is_stale = error.outcome in (Outcome.UNKNOWN_MARKUP, Outcome.UNREACHABLE) and not error.is_outage
            if self._options.browser and is_stale:
                return None
            raise
        thread = comments.as_thread(page.thread, profile.name)
        thread.training_refused |= await host_refuses_training(self._client, first)
        item = ThreadItem(lead, thread)
        if learnt and comments.posts:
            learnt.save(replace(profile, fields=comments.mapping))
        may_check = self._options.browser and self._futile_renders < _MAX_FUTILE
        if may_check and (comments.is_short or (is_guess and self._is_doubtful(comments, profile, values))):
            rendered = await self._read_in_browser(lead, page, response)
            if rendered and rendered.thread and len(rendered.thread.comments) > len(thread.comments):
                return rendered
            self._futile_renders += 1
        self._address_forms.add(_address_form(values))
        return item

    def _is_doubtful(self, comments: CommentSet, profile: WidgetProfile, values: dict[str, str]) -> bool:
        """Return whether a learnt request may have missed comments, though its reply tells of none."""
        if not comments.posts:
            return _address_form(values) not in self._address_forms
        if comments.has_whole_list or profile.next:
            return False
        listed = len(comments.lists[None].ids)
        is_full_page = listed % 5 == 0 or any(
            str(listed) == value for _, value in comments.exchanges[0][0].parameters
        )
        return is_full_page or max(comments.lists[None].status.totals, default=0) > listed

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
        thread, comments, error = article.read(rendering)
        if thread is None:
            if error:
                raise error
            if page.widget:
                detail = f"{url} showed no comments in the browser, and did not say that it has none"
                return ThreadItem(lead, problem=Problem(Outcome.SCRIPT_LOADED, detail))
            return None
        urls = (
            [exchange.url for exchange, _ in comments.exchanges[:1]]
            if comments
            else list(rendering.network.responses)
        )
        for source in urls:
            thread.training_refused |= await host_refuses_training(
                self._client, rendering.network.responses[source]
            )
        if comments:
            self._mapping = comments.mapping
            await self._learn(Observation(url, response.text, comments), str(thread.platform))
        if error:
            thread.outcome = Outcome.INCOMPLETE
        return ThreadItem(lead, thread, Problem(Outcome.INCOMPLETE, str(error)) if error else None)

    async def _learn(self, observation: Observation, name: str) -> None:
        """Adopt a profile if, tried on this article, it gives every comment that the browser found."""
        if self._learnt is None or self._learnt.is_edited or self._failed_trials >= _MAX_FUTILE:
            return
        # Those with the most requests show how the comments are paged.
        earlier = sorted(self._observations, key=lambda each: len(each.comments.exchanges))
        self._observations = [*earlier[1 - _OBSERVATIONS_KEPT :], observation]
        profile = learn_profile(self._observations, name) or learn_profile(self._observations[-2:], name)
        if profile is None or not (values := profile.values_in(observation.url, observation.page)):
            return
        if (before := self._learnt.profile) and before.first == profile.first:
            profile = replace(
                profile, next=profile.next or before.next, replies=profile.replies or before.replies
            )
        try:
            replayed, _ = await fetch_comments(self._client, profile, values)
        except FetchError:
            replayed = None
        if replayed is None or not replayed.posts.keys() >= observation.comments.posts.keys():
            self._failed_trials += 1
            return
        if self._learnt.profile is None:
            logger.info(
                "Learnt how to ask %s for comments without the browser: %s",
                self._client.site,
                self._learnt.path,
            )
        self._learnt.save(profile)
        self._address_forms.add(_address_form(values))


def _address_form(values: dict[str, str]) -> tuple[int, ...]:
    """Describe which values are equal. Of two that were, the profile may have taken the wrong one."""
    texts = [values[name] for name in ADDRESS_NAMES]
    return tuple(map(texts.index, texts))
