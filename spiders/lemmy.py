"""Crawl Lemmy instances through API v3."""

import re
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.api import lemmy
from replytree.parsers.api.fragments import Json, ThreadFragment, join
from replytree.parsers.dates import parse_time
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.client import TransientError, read_json, with_query
from replytree.spiders.errors import FetchError, Gone
from replytree.spiders.service import ServiceSpider, not_gone, or_not_served

PAGE_SIZE = 50
LAST_PAGE = 100
_ROUTE = re.compile(r"/(post|comment|c)/([^/]+)")


class LemmySpider(ServiceSpider):
    name = "lemmy"

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return b"window.isoData" in response.body and b"site_view" in response.body

    async def prepare(self) -> None:
        self._api = urljoin(self.start_page.url, "/api/v3")
        self._listed: dict[str, ThreadFragment] = {}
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
            scope = {"community_name": unquote(wanted), "type_": "All"} if kind else {"type_": "Local"}
            self.first_page = with_query(f"{self._api}/post/list", scope | {"sort": "NewComments"})
            self._fetched = {self.first_page: await self._get(self.first_page, limit=PAGE_SIZE)}

    async def list_page(self, token: str) -> Listing:
        found = self._fetched.pop(token, None) or await self._get(token, limit=PAGE_SIZE)
        views = found["posts"]
        self._listed = {str(view["post"]["id"]): lemmy.read_view(view, self._api) for view in views}
        leads = [self._lead(view) for view in views]
        if len(views) < PAGE_SIZE or self.is_too_old(views[-1]["counts"].get("newest_comment_time")):
            return Listing(leads)
        if found.get("next_page"):
            return Listing(leads, with_query(self.listings()[0], {"page_cursor": found["next_page"]}))
        # Before 0.19 pages had numbers only.
        number = int(dict(parse_qsl(urlsplit(token).query)).get("page", 1))
        return Listing(
            leads, with_query(self.listings()[0], {"page": number + 1}) if number < LAST_PAGE else None
        )

    async def read(self, lead: Lead) -> Thread:
        post = self._listed.pop(lead.key, None)
        post = post or lemmy.read(await self._get(f"{self._api}/post", id=lead.key), self._api)[0]
        comments: dict[str, ThreadFragment] = {}
        # The server stops at page 100, so a longer thread is read from both ends.
        with not_gone():
            for order in ("Old", "New") if post.counted != 0 or lead.comments else ():
                if await self._add_comments(comments, lead.key, order):
                    break
        return join([post, *comments.values()])

    async def _add_comments(self, comments: dict[str, ThreadFragment], key: str, order: str) -> bool:
        """Whether the end was reached. With `max_depth` the server would cut the list at 300, unannounced."""
        for number in range(1, LAST_PAGE + 1):
            paging = {"sort": order, "type_": "All", "limit": PAGE_SIZE, "page": number}
            found = await self._get(f"{self._api}/comment/list", post_id=key, **paging)
            known = len(comments)
            comments |= {fragment.comments[0].post_id: fragment for fragment in lemmy.read(found, self._api)}
            if len(found["comments"]) < PAGE_SIZE or len(comments) == known:
                return True
        return False

    async def _get(self, url: str, **params: object) -> Json:
        return await self.client.fetch(url, _read_reply, params=params, accept=[400])

    def _lead(self, view: Json) -> Lead:
        post, counts = view["post"], view.get("counts", {})
        stamp = f"{counts.get('comments')} {counts.get('newest_comment_time')} {post.get('updated')}"
        return Lead(
            str(post["id"]), urljoin(self._api, f"/post/{post['id']}"), stamp, parse_time(post["published"])
        )


def _read_reply(response: Response) -> Json:
    """Lemmy answers 400 to nearly everything that goes wrong."""
    reply = read_json(response)
    if response.status != 400:
        return reply
    error = str(reply.get("error"))
    message = f"{response.url} answered {error!r:.80}"
    if error in ("couldnt_find_post", "not_found"):
        raise Gone(message)
    if error in ("rate_limit_error", "too_many_requests"):
        raise TransientError(message, Outcome.BLOCKED, 429)
    raise FetchError(message, Outcome.BLOCKED if error == "instance_is_private" else Outcome.UNREACHABLE)
