"""Read sitemaps, RSS and Atom as lists of addresses."""

import re
import zlib
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from lxml import etree
from scrapy.http import Response

from replytree.outcomes import Outcome
from replytree.parsers.dates import machine_time, to_utc
from replytree.parsers.urls import resolve_url
from replytree.spiders.client import SiteClient, TransientError
from replytree.spiders.errors import FetchError
from replytree.spiders.html.indexes import digest
from replytree.spiders.origins import on_origin_of
from replytree.spiders.settings import DOWNLOAD_MAXSIZE

_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "RDF": "item", "feed": "entry"}
_OPENS_AS_LIST = re.compile(rb"<(?:urlset|sitemapindex|rss|rdf:RDF|feed)\b")


class Entry(NamedTuple):
    # With its fragment, which in a feed of comments names the comment.
    url: str
    published: datetime | None
    modified: str | None
    comments: int | None
    digest: str


class Feed(NamedTuple):
    # Its entries are other sitemaps.
    is_index: bool
    entries: list[Entry]


class FeedFetcher:
    """Fetches feeds and sitemaps. A site need not have any, but one that is out of order may hide threads."""

    def __init__(self, client: SiteClient) -> None:
        self._client = client
        self.error: FetchError | None = None

    async def fetch(self, url: str) -> Feed | None:
        try:
            return await self._client.fetch(url, read_feed)
        except FetchError as error:
            if error.is_outage:
                self.error = FetchError(str(error), Outcome.INCOMPLETE)
            return None


def read_feed(response: Response) -> Feed:
    """Read a sitemap or feed, leaving out entries on other sites."""
    body = _unpacked(response)
    opening = _OPENS_AS_LIST.search(body, 0, 4096)
    if not opening:
        raise FetchError(f"{response.url} is no sitemap or feed", Outcome.UNKNOWN_MARKUP)
    if b"</" + opening[0][1:] not in body[-16384:] and not body.rstrip().endswith(b"/>"):
        raise TransientError(f"{response.url} is cut short")
    parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
    root = etree.fromstring(body.lstrip(), parser)
    kind = _name(root) if root is not None else ""
    elements = root.iter(f"{{*}}{_ENTRIES[kind]}") if kind in _ENTRIES else ()
    entries = (_entry(element, response.url) for element in elements)
    return Feed(kind == "sitemapindex", [entry for entry in entries if entry])


def _unpacked(response: Response) -> bytes:
    if not response.body.startswith(b"\x1f\x8b"):
        return response.body
    try:
        body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(response.body, DOWNLOAD_MAXSIZE)
    except zlib.error:
        raise FetchError(f"{response.url} is damaged") from None
    if len(body) == DOWNLOAD_MAXSIZE:
        raise FetchError(
            f"{response.url} is larger than the limit of {DOWNLOAD_MAXSIZE >> 20} MB", Outcome.OVER_LIMIT
        )
    return body


def _entry(element: etree._Element, feed_url: str) -> Entry | None:
    fields: dict[str, str] = {}
    for child in element.iterchildren("*"):
        name, text = _name(child), (child.get("href") or child.text or "").strip()
        if name == "comments" and text.isdecimal():
            name = "total"
        if child.get("rel", "alternate") == "alternate":
            fields.setdefault(name, text)
    link = resolve_url(feed_url, fields.get("loc") or fields.get("link"), keep_fragment=True)
    if not (url := on_origin_of(link or "", feed_url)):
        return None
    total = fields.get("total", "")
    return Entry(
        url,
        _time(fields.get("pubDate") or fields.get("published")),
        fields.get("lastmod") or fields.get("updated"),
        int(total) if total.isdecimal() else None,
        digest(fields.get(name, "") for name in ("title", "encoded", "content", "description")),
    )


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _time(text: str | None) -> datetime | None:
    try:
        return to_utc(machine_time(text) or parsedate_to_datetime(text)) if text else None
    except (ValueError, OverflowError):
        return None
