"""Crawl Lemmy instances through API v4 or else v3."""

import re
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.api import lemmy
from replytree.parsers.api.fragments import Json, ThreadFragment, join
from replytree.parsers.dates import parse_time
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.client import TransientError, read_json_object, with_query
from replytree.spiders.errors import FetchError, Gone, NotServed
from replytree.spiders.service import ServiceSpider, not_gone, or_not_served

PAGE_SIZE = 50
LAST_PAGE = 100
_VERSION = re.compile(rb'"version":\s*"(\d+)\.\d+\.')
_ROUTE = re.compile(r"/(post|comment|c)/([^/]+)")


class LemmySpider(ServiceSpider):
    name = "lemmy"
    # The number of the last page of posts, and its last post. A server may repeat a page for ever.
    _last_listed = (0, "")

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return b"window.isoData" in response.body and b"site_view" in response.body

    async def prepare(self) -> None:
        self._listed: dict[str, ThreadFragment] = {}
        # Lemmy 1.0 still answers v3, but cannot page it.
        stated = _VERSION.search(self.start_page.body)
        if not (stated and stated[1] == b"0"):
            with suppress(NotServed):
                await self._start(4)
                return
        await self._start(3)

    async def _start(self, version: int) -> None:
        self._api, self._is_v4 = urljoin(self.start_page.url, f"/api/v{version}"), version == 4
        route = _ROUTE.match(urlsplit(self.start_page.url).path)
        kind, wanted = route.groups() if route else (None, "")
        # Lemmy's robots.txt asks for a minute between requests, so nothing is fetched twice.
        with or_not_served(404):
            if kind in ("post", "comment"):
                found = await self._get(f"{self._api}/{kind}", id=wanted)
                self.named = self._lead(found[f"{kind}_view"])
                self._listed = {fragment.key: fragment for fragment in lemmy.read(found, self._api)}
                return
            # A community on another instance is that instance's to give.
            scope = {"community_name": unquote(wanted)} if kind else {}
            scope |= self._choices(type_="All" if kind else "Local", sort="NewComments")
            first = with_query(f"{self._api}/post/list", scope)
            self._fetched = {first: await self._get(first, limit=PAGE_SIZE)}
            self.first_page = first

    async def list_page(self, token: str) -> Listing:
        found = self._fetched.pop(token, None) or await self._get(token, limit=PAGE_SIZE)
        views = found["items" if self._is_v4 else "posts"]
        leads = [self._lead(view) for view in views]
        number = int(dict(parse_qsl(urlsplit(token).query)).get("page", 1))
        if number > LAST_PAGE or (number > 1 and leads and self._last_listed == (number - 1, leads[-1].key)):
            raise FetchError(f"the instance lists no posts past page {number - 1}", Outcome.INCOMPLETE)
        self._listed = {str(view["post"]["id"]): lemmy.read_view(view, self._api) for view in views}
        if not views or self.is_too_old(_last_active(views[-1])):
            return Listing(leads)
        self._last_listed = (number, leads[-1].key)
        following = self._following(found, number)
        return Listing(leads, following and with_query(self.listings()[0], following))

    async def read(self, lead: Lead) -> Thread:
        post = self._listed.pop(lead.key, None)
        post = post or lemmy.read(await self._get(f"{self._api}/post", id=lead.key), self._api)[0]
        comments: dict[str, ThreadFragment] = {}
        # API v3 stops at page 100, so a longer thread is read from both ends.
        with not_gone():
            for order in ("Old", "New") if post.counted != 0 or lead.comments else ():
                if await self._add_comments(comments, lead.key, order):
                    break
        return join([post, *comments.values()])

    async def _add_comments(self, comments: dict[str, ThreadFragment], key: str, order: str) -> bool:
        """Return whether the end was reached. With `max_depth` the server would cut the list at 300."""
        params = {"post_id": key, "limit": PAGE_SIZE} | self._choices(sort=order, type_="All")
        paging: Json = {} if self._is_v4 else {"page": 1}
        while paging is not None and paging.get("page", 1) <= LAST_PAGE:
            found = await self._get(f"{self._api}/comment/list", **params, **paging)
            known = len(comments)
            comments |= {each.comments[0].post_id: each for each in lemmy.read(found, self._api)}
            paging = self._following(found, paging.get("page", 1))
            if len(comments) == known:
                break
        return paging is None

    def _following(self, found: Json, number: int) -> Json:
        """Return the parameters of the page after this one, or None after the last."""
        if not self._is_v4 and len(lemmy.views_of(found)) < PAGE_SIZE:
            return None
        if found.get("next_page"):
            return {"page_cursor": found["next_page"]}
        # In v3 comments have page numbers only, as posts had before 0.19.
        return None if self._is_v4 else {"page": number + 1}

    def _choices(self, **choices: str) -> dict[str, str]:
        """Spell v3's `NewComments` as `new_comments` for v4."""
        if not self._is_v4:
            return choices
        return {name: re.sub(r"\B(?=[A-Z])", "_", choice).lower() for name, choice in choices.items()}

    async def _get(self, url: str, **params: object) -> Json:
        return await self.client.fetch(url, _read_reply, params=params, accept=[400])

    def _lead(self, view: Json) -> Lead:
        post, counts = view["post"], lemmy.counts_of(view)
        newest = lemmy.time_of(counts, "newest_comment_time")
        stamp = f"{counts.get('comments')} {newest} {lemmy.time_of(post, 'updated')}"
        url = urljoin(self._api, f"/post/{post['id']}")
        return Lead(str(post["id"]), url, stamp, parse_time(lemmy.time_of(post, "published")))


def _last_active(view: Json) -> Json:
    newest = lemmy.time_of(lemmy.counts_of(view), "newest_comment_time")
    return newest or lemmy.time_of(view["post"], "published")


def _read_reply(response: Response) -> Json:
    """Lemmy answers 400 to nearly everything that goes wrong."""
    reply = read_json_object(response)
    if response.status != 400:
        return reply
    error = str(reply.get("error"))
    message = f"{response.url} answered {error!r:.80}"
    if error in ("couldnt_find_post", "not_found"):
        raise Gone(message)
    if error in ("rate_limit_error", "too_many_requests"):
        raise TransientError(message, Outcome.BLOCKED, 429)
    raise FetchError(message, Outcome.BLOCKED if error == "instance_is_private" else Outcome.UNREACHABLE)
