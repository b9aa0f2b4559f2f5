"""Crawl the Guardian's articles from its pages, and their comments from the API that those pages use."""

import re
from itertools import islice
from urllib.parse import parse_qsl, urlsplit

from scrapy.http import Response, TextResponse

from replytree.ledger import Lead
from replytree.parsers.api import guardian
from replytree.parsers.api.fragments import Json, ThreadFragment, join
from replytree.parsers.dates import parse_time
from replytree.parsers.page import read_page
from replytree.parsers.urls import resolve_url, site_of
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.client import read_json_object
from replytree.spiders.errors import FetchError, Gone
from replytree.spiders.origins import on_origin_of
from replytree.spiders.service import ServiceSpider, not_gone

PAGE_SIZE = 100
_COUNTS_PER_REQUEST = 50
_ARTICLE = re.compile(r"/(\d{4})/([a-z]{3})/(\d\d)/(?!all$)[^/]+$")
_ONLY_LINEAR = "DISCUSSION_ONLY_AVAILABLE_IN_LINEAR_FORMAT"


class GuardianSpider(ServiceSpider):
    name = "guardian"
    api_url = "https://discussion.theguardian.com/discussion-api"

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return site_of(response.url) == guardian.SITE or b'"discussionApiUrl"' in response.body

    async def prepare(self) -> None:
        url, self.client.site = self.start_page.url, guardian.SITE
        self.named = _lead(url)
        self.first_page = None if self.named else url
        self._fetched = {self.named.url if self.named else url: self.start_page}

    async def changed(self) -> list[Lead]:
        """Find changed discussions by their counts, which the API gives for many at once."""
        still_open = iter([lead for lead in self.frontier.stored() if lead.notes.get("is_open")])
        leads = []
        while some := {f"/{lead.notes['key']}": lead for lead in islice(still_open, _COUNTS_PER_REQUEST)}:
            counts = await self.fetch_json(
                f"{self.api_url}/getCommentCounts", params={"short-urls": ",".join(some)}
            )
            leads += [lead for key, lead in some.items() if counts.get(key) != lead.notes["count"]]
        return leads

    async def list_page(self, token: str) -> Listing:
        page = self._fetched.pop(token, None) or await self.fetch(token)
        written = page.xpath("//a/@href").getall() if isinstance(page, TextResponse) else []
        links = [on_origin_of(resolve_url(page.url, link) or "", page.url) or "" for link in written]
        leads = {lead.key: lead for lead in map(_lead, links) if lead}
        if all(lead.started_at and self.is_too_old(lead.started_at.isoformat()) for lead in leads.values()):
            return Listing(list(leads.values()))
        following = (link for link in links if _page_number(link) == _page_number(page.url) + 1)
        return Listing(list(leads.values()), next(following, None))

    async def read(self, lead: Lead) -> Thread | None:
        page = self._fetched.pop(lead.url, None) or await self.fetch(lead.url or "")
        article = guardian.read_article(page.body, read_page(page.body, page.url).thread)
        if article is None:
            return None
        try:
            return join([article, *await self._discussion(article.key, lead)])
        except Gone:
            if lead.thread_id:
                raise
            return None

    async def _discussion(self, key: str, lead: Lead) -> list[ThreadFragment]:
        """Fetch a discussion's pages. Without `maxResponses` each comment comes with all of its replies."""
        url = f"{self.api_url}/discussion//{key}"
        params: Json = {"orderBy": "oldest", "pageSize": PAGE_SIZE, "displayThreaded": "true"}
        first = await self._get(url, params)
        if first.get("errorCode") == _ONLY_LINEAR:
            params["displayThreaded"] = "false"
            first = await self._get(url, params)
        with not_gone():
            rest = [await self._get(url, params | {"page": page}) for page in range(2, first["pages"] + 1)]
        about = first["discussion"]
        lead.notes = {
            "key": key,
            "count": about["commentCount"],
            "is_open": not about.get("isClosedForComments"),
        }
        return [fragment for reply in (first, *rest) for fragment in guardian.read(reply)]

    async def _get(self, url: str, params: Json) -> Json:
        reply = await self.client.fetch(url, read_json_object, params=params, accept=[400])
        if reply.get("status") == "error" and reply.get("errorCode") != _ONLY_LINEAR:
            raise FetchError(f"{url} answered {reply.get('errorCode')!r:.80}")
        return reply


def _lead(url: str) -> Lead | None:
    """Return a lead if the address is an article's, which holds its date."""
    address = urlsplit(url)._replace(query="", fragment="")
    if not (dated := _ARTICLE.search(address.path)):
        return None
    year, month, day = dated.groups()
    return Lead(address.path, address.geturl(), started_at=parse_time(f"{day} {month} {year} 23:59"))


def _page_number(url: str) -> int:
    number = dict(parse_qsl(urlsplit(url).query)).get("page", "")
    return int(number) if number.isdecimal() else 1
