"""Define the base of every spider. A platform says how to list threads and how to read one."""

import logging
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from scrapy import Spider
from scrapy.http import Response

from replytree.errors import UsageError
from replytree.ledger import CrawlState, Frontier, Lead
from replytree.records import Thread
from replytree.spiders.ai_optout import site_refuses_training
from replytree.spiders.client import SiteClient, read_json
from replytree.spiders.errors import THREAD_ERRORS, NotServed, OutOfTime
from replytree.spiders.items import Item, Problem, SiteClosed, SiteOpened, ThreadItem
from replytree.spiders.job import read_job
from replytree.spiders.middleware.throttle import LONGEST_WAIT, asked_to_wait
from replytree.spiders.options import SiteOptions
from replytree.spiders.saved_options import with_remembered
from replytree.spiders.site_crawl import SiteCrawl
from replytree.spiders.sites import crawl_concurrently
from replytree.spiders.truncation import fetch_start_page

DEFAULT_OUTPUT = "datasets/crawled"

logger = logging.getLogger("replytree")


class Listing(NamedTuple):
    """Holds one page of a list of threads, most recently active first."""

    leads: list[Lead]
    next_token: str | None = None


class SiteSpider(Spider):
    """Crawls sites. Scrapy starts one instance, with `-a url=...` and the other options of `crawl`.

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
    # Why an API's spider left the site to this one.
    fallback: str | None = None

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
        # The longest wait goes first, so that a time limit cannot starve the end of a long list.
        sites = sorted(self.sites, key=lambda site: self.ledger.cursor(site.target).get("crawled_at", 0))
        async for item in crawl_concurrently(sites, self._crawl_site):
            yield item

    def candidates(self, options: SiteOptions) -> Sequence[type["SiteSpider"]]:
        """Return the spiders that may read a site. The last one needs no sign of its platform."""
        return [type(self)]

    @classmethod
    def for_site(cls, client: SiteClient, ledger: CrawlState, start_page: Response | None) -> Self:
        spider = cls.from_crawler(client.crawler, sites=[client.options])
        spider.client, spider.options, spider.url = client, client.options, client.options.url
        spider.ledger = ledger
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
        """Yield threads to read now: those in a change feed, or the one that the user named."""
        leads: list[Lead] = []
        for lead in leads:
            yield lead

    def listings(self) -> list[str]:
        """Return a token for the first page of each list of threads. Tokens are stored: put no secret in."""
        return []

    def top_of(self, listing: str) -> str:
        """Return the token at which later runs look for changes, if not the first page."""
        return listing

    async def list_page(self, token: str) -> Listing:
        raise NotImplementedError

    def queue_more(self) -> bool:
        """Add leads to the frontier once it and the listings have run out. Return whether there were any."""
        return False

    def second_looks(self) -> list[Lead]:
        """Return leads to visit at the end of the run, although it may have visited them already."""
        return []

    def final_problem(self) -> Problem | None:
        """Say why a run that has come to its end cannot count as whole."""
        return None

    async def read(self, lead: Lead) -> Thread | None:
        """Return the whole thread, or None if the lead holds none. Raise Gone if it was deleted."""
        raise NotImplementedError

    async def visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        """Override this in place of `read` to read many threads with one request."""
        for lead in leads:
            try:
                item = ThreadItem(lead, await self.read(lead))
            except THREAD_ERRORS as error:
                item = ThreadItem.failed(lead, error)
            yield item

    # What a platform calls. Both take the keywords of `SiteClient.fetch`.

    async def fetch(self, url: str, **details: Any) -> Response:
        return await self.client.fetch(url, lambda response: response, **details)

    async def fetch_json(self, url: str, **details: Any) -> Any:
        details.setdefault("headers", {"Accept": "application/json"})
        return await self.client.fetch(url, read_json, **details)

    # How the instance that Scrapy started crawls each site.

    async def _crawl_site(self, options: SiteOptions, deadline: float) -> AsyncIterator[Item]:
        client = self.clients[options.target] = SiteClient(self.crawler, options, deadline)
        cursor = self.ledger.cursor(options.target)
        finished, problem, spider = False, None, None
        try:
            await _obey_earlier_retry_after(client, cursor.get("not_before", 0))
            spider = await self._pick_spider(client)
            cursor["crawled_at"] = time.time()
            spider.options = with_remembered(options, client.site, self.ledger)
            is_refused = await site_refuses_training(client, getattr(spider, "start_page", None))
            yield SiteOpened(spider.options, spider.name, is_refused)
            crawl = SiteCrawl(spider)
            async for item in crawl.items():
                yield item
            finished, problem = crawl.finished, crawl.problem
        except OutOfTime:
            # Time that went on retries is no clean stop. The limit itself can cut a request short, though.
            if client.trouble and (spider is None or client.trouble.status):
                problem = Problem.of(client.trouble, options.url)
        except Exception as error:
            logger.debug("%s stopped", options.url, exc_info=True)
            problem = Problem.of(error, options.url)
        cursor["not_before"] = max(client.not_before, cursor.get("not_before", 0))
        counted, fallback = (spider.site_comments, spider.fallback) if spider else (None, None)
        yield SiteClosed(options, finished, problem, counted, fallback, client.pages_rendered)

    async def _pick_spider(self, client: SiteClient) -> "SiteSpider":
        candidates: Sequence[type[SiteSpider]] = self.candidates(client.options)
        start_page: Response | None = None
        fallback = None
        by_address = [kind for kind in candidates if kind.claims_url(client.options.url)]
        for kind in (*by_address, *(kind for kind in candidates if kind not in by_address)):
            if kind not in by_address:
                start_page = start_page or await fetch_start_page(client)
                is_named = kind is candidates[-1] or kind.name == client.options.platform
                if not is_named and not kind.claims_page(start_page):
                    continue
            spider = kind.for_site(client, self.ledger, start_page)
            try:
                await spider.prepare()
            except NotServed as error:
                refusal, fallback = error, f"{kind.name} API not used ({error})"
            else:
                if fallback:
                    logger.warning("%s: %s; reading pages", client.options.url, fallback)
                spider.fallback = fallback
                return spider
        raise refusal


async def _obey_earlier_retry_after(client: SiteClient, until: float) -> None:
    if until - time.time() > LONGEST_WAIT:
        raise asked_to_wait(until)
    await client.wait(max(0, until - time.time()))
