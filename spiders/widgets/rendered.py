"""Read an article's comments from what it fetched and showed in the browser."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from replytree.outcomes import Outcome
from replytree.parsers.fields import FieldMapping
from replytree.parsers.joining import join_pages
from replytree.parsers.page import ParsedPage
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.exchanges import Exchange
from replytree.parsers.traffic.frames import platform_of, under_article
from replytree.parsers.traffic.selection import find_comments, shows_no_comments
from replytree.records import Thread
from replytree.spiders.browser.rendering import Progress, Rendering
from replytree.spiders.errors import FetchError

_SAYS_NONE = re.compile(
    r">\s*(?:(?:there are )?no comments?\b|0 comments\b|be the first to comment|(?:noch )?keine kommentare"
    r"|aucun commentaire|(?:no hay|sin) comentarios|nessun commento"
    r"|(?:пока )?нет комментариев|[暂没][无有]评论)",
    re.IGNORECASE,
)


class Reading(NamedTuple):
    """What the browser found. With no thread, nothing showed whether the article has comments."""

    thread: Thread | None
    # None unless the comments came as JSON.
    comments: CommentSet | None = None
    error: FetchError | None = None


class RenderedArticle:
    """Judge one article's progress in the browser, and read its thread at the end."""

    def __init__(
        self, page: ParsedPage, url: str, known: FieldMapping | None, parse: Callable[[str], Thread]
    ) -> None:
        self._page, self._url, self._known, self._parse = page, url, known, parse
        self.comments: CommentSet | None = None
        self._exchanges_read = 0
        self._parsed: dict[str, Thread] = {}

    def judge(self, exchanges: Sequence[Exchange], view: Sequence[str]) -> Progress:
        if len(exchanges) > self._exchanges_read:
            self.comments = find_comments(exchanges, self._url, self._known)
            self._known = self.comments.mapping if self.comments else self._known
            self._exchanges_read = len(exchanges)
        # JSON that only adds to the comments in the page's HTML is not the whole thread.
        if self.comments and not self._page.thread.comments:
            is_unfinished = self.comments.is_short
            return Progress(len(self.comments.posts), is_unfinished, is_from_json=True)
        shown = self._shown(view)
        if shown and shown.comments:
            return Progress(len(shown.comments), shown.outcome is Outcome.INCOMPLETE, is_from_json=False)
        # A widget may say "0 comments" while it is loading, so only its JSON ends the wait.
        return Progress(0, not shows_no_comments(exchanges, self._url), is_from_json=False)

    def read(self, rendering: Rendering) -> Reading:
        network, article = rendering.network, self._page.thread
        self.judge(network.exchanges, ())
        platform = platform_of(self._page.widget)
        shown = self._join_views(rendering.views) if article.comments or not self.comments else None
        if not article.root.text and rendering.views and rendering.views[-1]:
            # A script may have written the article too.
            written = self._parse(rendering.views[-1][0]).root
            article = replace(article, posts=[replace(written, post_id=article.root.post_id)])
        if (found := self.comments) and not (shown and len(shown.comments) > len(found.posts)):
            thread = found.as_thread(article, platform)
            endpoints = {exchange.endpoint for exchange, _ in found.exchanges}
            lost = (
                error
                for asked, error in network.failures
                if (asked.endpoint in endpoints or found.parent_asked_for(asked))
                and not any(asked.text == exchange.text for exchange, _ in found.exchanges)
            )
            is_proven = found.has_whole_list and not found.is_short
            return Reading(thread, found, None if is_proven else next(lost, rendering.obstacle))
        errors = [error for asked, error in network.failures if asked.may_ask_for_comments(self._url)]
        if shown:
            return Reading(under_article(article, shown, platform), error=rendering.obstacle)
        if self._is_empty(network.exchanges, () if errors else rendering.views[-1]):
            return Reading(
                replace(article, outcome=Outcome.NO_COMMENTS, comments_expected=0, platform=platform)
            )
        if self._page.widget:
            # The widget's script may have any name.
            errors += [error for _, error in network.failures]
        return Reading(None, error=rendering.obstacle or next(iter(errors), None))

    def _is_empty(self, exchanges: Sequence[Exchange], view: Sequence[str]) -> bool:
        return shows_no_comments(exchanges, self._url) or any(map(_SAYS_NONE.search, view))

    def _shown(self, view: Sequence[str]) -> Thread | None:
        """Return the thread of the frame that shows the most comments."""
        if view:
            self._parsed = {html: self._parsed.get(html) or self._parse(html) for html in view}
        return max(
            (self._parsed[html] for html in view), key=lambda thread: len(thread.comments), default=None
        )

    def _join_views(self, views: list[list[str]]) -> Thread | None:
        pages = [thread for view in views if (thread := self._shown(view)) and thread.comments]
        return join_pages(pages) if pages else None
