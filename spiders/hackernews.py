"""Crawl Hacker News through Algolia's API, which gives a whole thread in one request."""

import time
from urllib.parse import parse_qsl, urlsplit

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.api import hackernews
from replytree.parsers.api.fragments import Json, join
from replytree.parsers.dates import parse_time
from replytree.parsers.urls import site_of
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.client import read_json
from replytree.spiders.errors import Gone, NotServed, StopSite
from replytree.spiders.service import ServiceSpider

# However it is paged, a search gives no more hits than this, so each page is a search of its own.
MOST_HITS = 1000
_NEWEST = "newest"
# A story takes comments for two weeks.
_SECONDS_OPEN = 15 * 86400
_TAGS = dict.fromkeys(("", "news", "newest", "front"), "story") | {"ask": "ask_hn", "show": "show_hn"}


class HackerNewsSpider(ServiceSpider):
    name = "hackernews"
    api_url = "https://hn.algolia.com/api/v1"
    # 10,000 requests an hour.
    least_delay = 0.36

    @classmethod
    def claims_url(cls, url: str) -> bool:
        return site_of(url) == hackernews.SITE

    async def prepare(self) -> None:
        if not self.claims_url(self.url):
            raise NotServed(f"the API serves only {hackernews.SITE}", Outcome.UNKNOWN_MARKUP)
        address = urlsplit(self.url)
        page, wanted = address.path.strip("/"), dict(parse_qsl(address.query)).get("id", "")
        if page == "item" and wanted.isdecimal():
            if "story" not in self.cursor:
                item = await self.fetch_json(f"{self.api_url}/items/{wanted}")
                self.cursor["story"] = str(item.get("story_id") or wanted)
            self.named = Lead(self.cursor["story"], hackernews.item_url(self.cursor["story"]))
        elif page in _TAGS or (page == "submitted" and wanted):
            self._tags, self.first_page = _TAGS.get(page) or f"story,author_{wanted}", _NEWEST
        else:
            raise StopSite(
                "give the front page, /ask, /show, /submitted?id= or /item?id=", Outcome.NO_COMMENTS
            )

    async def changed(self) -> list[Lead]:
        """Find changed stories by the counts of all that were still open at the last run."""
        began, leads = time.time(), []
        token = _NEWEST if "checked_at" in self.cursor else None
        while token:
            page, token = await self._search(token, int(self.cursor["checked_at"]) - _SECONDS_OPEN)
            leads += [lead for lead in page if self._is_news(lead)]
        self.cursor["checked_at"] = began
        return leads

    async def list_page(self, token: str) -> Listing:
        return await self._search(token, 0)

    async def read(self, lead: Lead) -> Thread:
        item = await self.client.fetch(f"{self.api_url}/items/{lead.key}", read_json)
        if item is None:
            raise Gone
        return join(hackernews.read(item))

    def _is_news(self, lead: Lead) -> bool:
        known = self.frontier.get(lead.key)
        return known is None or known.stamp != lead.stamp

    async def _search(self, latest: str, earliest: int) -> Listing:
        earliest = max(earliest, int(self.options.since.timestamp()) if self.options.since else 0)
        # Its documentation also offers a filter on `num_comments`, which the service has been seen to refuse.
        filters = f"created_at_i>={earliest}"
        if latest != _NEWEST:
            filters += f",created_at_i<={latest}"
        params = {"tags": self._tags, "numericFilters": filters, "hitsPerPage": MOST_HITS}
        found = await self.fetch_json(f"{self.api_url}/search_by_date", params=params)
        hits = found["hits"]
        has_more = len(hits) >= MOST_HITS or 0 < len(hits) < found["nbHits"]
        # The next page repeats this one's last second, which other stories may share.
        oldest = str(hits[-1]["created_at_i"]) if has_more else latest
        leads = [_lead(hit) for hit in hits if hit.get("num_comments")]
        return Listing(leads, None if oldest == latest else oldest)


def _lead(hit: Json) -> Lead:
    key = hit["objectID"]
    return Lead(key, hackernews.item_url(key), str(hit["num_comments"]), parse_time(hit["created_at_i"]))
