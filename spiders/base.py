"""The base of every spider. A platform says how to list threads and how to read one; the rest is shared."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from scrapy import Spider
from scrapy.http import Response

from replytree.errors import UsageError
from replytree.ledger import CrawlState, Frontier, Lead
from replytree.records import Thread
from replytree.spiders.client import SiteClient, read_json
from replytree.spiders.errors import THREAD_ERRORS
from replytree.spiders.items import Item, ThreadItem
from replytree.spiders.job import read_job
from replytree.spiders.options import SiteOptions
from replytree.spiders.sites import crawl_sites

DEFAULT_OUTPUT = "datasets/crawled"


class Listing(NamedTuple):
    """One page of a list of threads, most recently active first."""

    leads: list[Lead]
    next_token: str | None = None


class SiteSpider(Spider):
    """Scrapy starts one instance, with `-a url=...` and the other options of `crawl`.

    That one makes an instance for each site, on which the hooks below are called.
    """

    # The platform's API, where that is not on the site's own host. `--api-url` replaces it.
    api_url: str | None = None
    # The shortest pause between requests that the service's terms allow.
    least_delay: ClassVar[float] = 0
    # How many leads `visit` gets at once.
    batch_size: ClassVar[int] = 1

    # Set by the item pipeline.
    ledger: CrawlState
    # Set for each site.
    client: SiteClient
    options: SiteOptions
    url: str
    frontier: Frontier
    cursor: dict[str, Any]
    # Not fetched for a spider that claims the address itself.
    start_page: Response
    site_comments: int | None = None

    def __init__(
        self, *, output: str = DEFAULT_OUTPUT, sites: Sequence[SiteOptions] | None = None, **options: Any
    ) -> None:
        super().__init__()
        self.output = output
        self.clients: dict[str, SiteClient] = {}
        # Scrapyd adds `_job` and `_version`.
        options = {name: value for name, value in options.items() if not name.startswith("_")}
        if job := options.pop("job", None):
            sites = read_job(Path(job))
        if sites is None:
            urls = str(options.get("url") or "").split()
            if not urls:
                raise UsageError("give the address of a site, a section or a thread with -a url=...")
            sites = [SiteOptions.checked(options | {"url": url}) for url in urls]
        self.sites = list({site.target: site for site in sites}.values())

    async def start(self) -> AsyncIterator[Item]:
        async for item in crawl_sites(self):
            yield item

    def candidates(self, options: SiteOptions) -> Sequence[type["SiteSpider"]]:
        """The spiders that may read a site. The last one needs no sign that the site is of its platform."""
        return [type(self)]

    @classmethod
    def for_site(cls, client: SiteClient, ledger: CrawlState, start_page: Response | None) -> Self:
        spider = cls.from_crawler(client.crawler, sites=[client.options])
        spider.client, spider.options, spider.url = client, client.options, client.options.url
        spider.frontier = ledger.frontier(spider.options.target, cls.name)
        spider.cursor = ledger.cursor(spider.options.target).setdefault(cls.name, {})
        if start_page is not None:
            spider.start_page = start_page
        if api_url := spider.options.api_url or cls.api_url:
            spider.api_url = api_url.rstrip("/")
            client.origins.append(api_url)
        # A service's limit does not bind a mirror of its API.
        client.delay = max(spider.options.delay, 0 if spider.options.api_url else cls.least_delay)
        return spider

    # What a platform provides.

    @classmethod
    def claims_url(cls, url: str) -> bool:
        return False

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return False

    async def prepare(self) -> None:
        """Work out what the address covers. Raise NotServed to leave it to the next spider."""

    async def changes(self) -> AsyncIterator[Lead]:
        """Threads to read now, whatever is stored: those in a change feed, or the one that the user named."""
        leads: list[Lead] = []
        for lead in leads:
            yield lead

    def listings(self) -> list[str]:
        """A token for the first page of each list of threads. Tokens are stored, so they hold no secrets."""
        return []

    def top_of(self, listing: str) -> str:
        """Where later runs look for news of a listing, if not on its first page."""
        return listing

    async def list_page(self, token: str) -> Listing:
        raise NotImplementedError

    async def read(self, lead: Lead) -> Thread | None:
        """The whole thread, or None if the lead holds none. Raise Gone if the site has deleted it."""
        raise NotImplementedError

    async def visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        """Override this in place of `read` to read many threads with one request."""
        for lead in leads:
            try:
                visit = ThreadItem(lead, await self.read(lead))
            except THREAD_ERRORS as error:
                visit = ThreadItem.failed(lead, error)
            yield visit

    # What a platform calls. Both take the keywords of `SiteClient.fetch`.

    async def fetch(self, url: str, **details: Any) -> Response:
        return await self.client.fetch(url, lambda response: response, **details)

    async def fetch_json(self, url: str, **details: Any) -> Any:
        details.setdefault("headers", {"Accept": "application/json"})
        return await self.client.fetch(url, read_json, **details)
