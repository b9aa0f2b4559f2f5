"""Fetch and parse a site's pages, with what its other pages have taught the parser."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from html import unescape

from scrapy.http import Response, TextResponse
from w3lib.encoding import http_content_type_encoding

from replytree.outcomes import Outcome
from replytree.parsers.dates import resolve_zone
from replytree.parsers.page import ParsedPage, read_page
from replytree.parsers.profiles import load_profile, platform_names
from replytree.parsers.site_evidence import SiteEvidence
from replytree.parsers.text import UNSEEN_TAGS, line_of
from replytree.parsers.urls import resolve_url
from replytree.records import Thread
from replytree.spiders.base import SiteSpider
from replytree.spiders.client import TransientError
from replytree.spiders.errors import FetchError
from replytree.spiders.html.addresses import is_period, numbers_in, page_key, without_session
from replytree.spiders.html.anchors import Anchor, Turn, read_anchors
from replytree.spiders.html.indexes import IndexLayout, is_title, named_count
from replytree.spiders.origins import on_origin_of
from replytree.spiders.truncation import is_closed, is_unclosed_html

_REFRESH = re.compile(rb"""refresh["']?\s+content=["']?[0-3] ?; ?url=["']?([^"'>]+)""", re.IGNORECASE)
_LARGEST_REDIRECT, _MOST_REFRESHES = 2000, 3
_SAMPLE = 40


def _refresh_target(response: Response) -> str | None:
    """Return where a page that only redirects leads. A copy of a site has one for each HTTP redirect."""
    found = _REFRESH.search(response.body) if len(response.body) < _LARGEST_REDIRECT else None
    url = found and resolve_url(response.url, unescape(found[1].decode(errors="replace")))
    return on_origin_of(url, response.url) if url and url != response.url else None


class PageFetcher:
    """Fetches the pages of one site."""

    def __init__(self, spider: SiteSpider) -> None:
        self._client, self._cursor, options = spider.client, spider.cursor, spider.options
        self.profile = load_profile(options.profile) if options.profile else None
        self._platform = options.platform if options.platform in platform_names() else None
        self._zone, self._encoding = options.timezone or None, options.encoding or None
        self.zone = resolve_zone(self._zone)
        self._closes_pages = is_closed(spider.start_page)
        self.evidence = SiteEvidence.from_json(self._cursor.get("evidence"))
        self._pages_parsed = 0

    @property
    def settings(self) -> str | None:
        """Return the options that change what a page says, so that a change has it read again."""
        return " ".join(filter(None, (self._zone, self._encoding))) or None

    async def download(
        self, url: str, conditions: Mapping[str, str], *, is_optional: bool = False
    ) -> Response:
        def check(response: Response) -> Response:
            if response.status < 300 and self._closes_pages and is_unclosed_html(response):
                raise TransientError(f"{url} is cut short")
            return response

        response = await self._client.fetch(
            url, check, headers=conditions, accept=[304] if conditions else (), is_optional=is_optional
        )
        for _ in range(_MOST_REFRESHES):
            if not (target := _refresh_target(response)):
                break
            response = await self._client.fetch(target, check, is_optional=is_optional)
        return response

    def parse(self, response: Response, *, is_later: bool = False) -> "FetchedPage":
        if not isinstance(response, TextResponse):
            raise FetchError(f"{response.url} is not a web page", Outcome.UNKNOWN_MARKUP)
        url = without_session(response.url)
        declared = http_content_type_encoding((response.headers.get("Content-Type") or b"").decode("latin-1"))
        parsed = read_page(
            response.body,
            url,
            fetched_at=datetime.now(UTC),
            timezone=self._zone,
            profile=self.profile,
            platform=self._platform,
            encoding=self._encoding or declared,
            site=self.evidence,
            is_continuation=is_later,
        )
        self._pages_parsed += 1
        if self._pages_parsed % 20 == 1:
            self.save_evidence()
        return FetchedPage(self, response, url, parsed)

    def save_evidence(self) -> None:
        self._cursor["evidence"] = self.evidence.to_json()


class FetchedPage:
    """Holds a page as it was sent and as it was parsed."""

    def __init__(self, fetcher: PageFetcher, response: Response, url: str, parsed: ParsedPage) -> None:
        self._fetcher = fetcher
        self.response, self.parsed = response, parsed
        self.url, self.key = url, page_key(url)
        self.thread: Thread = parsed.thread
        self.has_posts = parsed.kind == "thread"
        # The id that the site gives the thread, where its address is not all that names it.
        self.own_id = parsed.thread_key

    @cached_property
    def anchors(self) -> list[Anchor]:
        return read_anchors(self.parsed.tree, self.url, with_scripted=not self.parsed.is_thread)

    @cached_property
    def onward_anchors(self) -> list[Anchor]:
        """Return the links to other pages, without those for actions."""
        return [anchor for anchor in self.anchors if not anchor.is_action and anchor.key != self.key]

    @cached_property
    def turns(self) -> list[tuple[Anchor, Turn]]:
        """Return the links whose labels offer to turn the page."""
        return [(anchor, turn) for anchor in self.onward_anchors if (turn := anchor.turn)]

    @property
    def may_get_comments(self) -> bool:
        thread = self.thread
        signs = (thread.root.created_text, thread.comments_expected, self.parsed.offers_replying, self.own_id)
        return thread.root.created_at is not None or any(sign is not None for sign in signs)

    def is_in_post(self, anchor: Anchor) -> bool:
        return not set(self.parsed.post_elements).isdisjoint(anchor.element.iterancestors())

    def posts_are_rows(
        self,
        is_listed: Callable[[str], bool] = lambda key: False,
        is_thread: Callable[[str], bool] = lambda key: False,
        fewest: int = 3,
    ) -> bool:
        """Tell whether most posts link to a page by a title of their own, as the rows of an index do."""
        posts, authors = set(self.parsed.post_elements), {post.author for post in self.thread.posts}
        titles: dict[object, str] = {}
        for anchor in self.onward_anchors:
            text = "" if anchor.fragment else anchor.text
            is_wordy = text.count(" ") >= 2 and sum(map(str.isdigit, text)) < 3 and "://" not in text
            # A title may have been read as the author.
            if text and (is_thread(anchor.key) if text in authors else is_wordy or is_listed(anchor.key)):
                post = next((above for above in anchor.element.iterancestors() if above in posts), None)
                titles.setdefault(post, text)
        titles.pop(None, None)
        return len(set(titles.values())) >= max(fewest, len(posts) / 2) or len(self._homes_of_posts()) >= 3

    def _homes_of_posts(self) -> set[str]:
        """Return the other pages on which the posts' own links say that they are."""
        homes = set()
        posts = {post: numbers_in(post.get("id", ""))[-1:] for post in self.parsed.post_elements}
        for anchor in self.onward_anchors:
            post = next((above for above in anchor.element.iterancestors() if above in posts), None)
            own = [] if post is None else posts[post]
            # An address with the post's number in it is a redirect to wherever the post is.
            if own and numbers_in(anchor.fragment) == own and own[0] not in numbers_in(anchor.key):
                homes.add(anchor.key)
        return homes

    def lists_articles(self) -> bool:
        """Tell whether what passes for an article or a thread shows articles that have pages of their own."""
        anchors, thread = [anchor for anchor in self.onward_anchors if anchor.key != "/"], self.thread
        if is_period(self.key) and not self.own_id:
            return any(is_title(anchor.element) or named_count(anchor.text) is not None for anchor in anchors)
        if thread.comments or (self.own_id and not is_period(self.key)):
            return False
        if any(anchor.text == thread.title and is_title(anchor.element) for anchor in anchors):
            return not self.has_posts
        # Its longest paragraph is then in the row of one of them.
        sample = max(thread.root.text.split("\n"), key=len).lstrip("> ")[:_SAMPLE]
        rows = IndexLayout().rows(self.anchors, self.key) if sample and not self.has_posts else []
        places = Counter(
            (row.element.tag, row.element.getparent()) for row in rows if is_title(row.title.element)
        )
        listed = (row.element for row in rows if places[row.element.tag, row.element.getparent()] > 1)
        return any(sample in line_of(element) for element in listed)

    def pieces_outside_posts(self) -> Iterator[str]:
        posts = set(self.parsed.post_elements)
        waiting = list(self.parsed.tree.iterchildren("body"))
        while waiting:
            element = waiting.pop()
            yield element.tail or ""
            if element not in posts and element.tag not in UNSEEN_TAGS:
                yield element.text or ""
                waiting += element

    def text_outside_posts(self) -> str:
        return " ".join(" ".join(self.pieces_outside_posts()).split())

    def parse_as_later_page(self) -> "FetchedPage":
        return self._fetcher.parse(self.response, is_later=True)
