"""Many sites side by side: each gets its spider, and no site's trouble reaches another."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from scrapy.http import Response

from replytree.spiders.ai_optout import page_refuses_training, robots_refuse_training
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import NotServed, OutOfTime
from replytree.spiders.items import Item, Problem, SiteClosed, SiteOpened
from replytree.spiders.middleware.throttle import LONGEST_WAIT, asked_to_wait
from replytree.spiders.options import SiteOptions
from replytree.spiders.saved_options import with_remembered
from replytree.spiders.site_crawl import SiteCrawl
from replytree.spiders.truncation import fetch_start_page

if TYPE_CHECKING:
    from replytree.spiders.base import SiteSpider

logger = logging.getLogger(__name__)
_SITES_AT_ONCE = 200


async def crawl_sites(host: "SiteSpider") -> AsyncIterator[Item]:
    started = time.monotonic()
    # The longest wait goes first, so that a time limit cannot starve the end of a long list.
    waiting = iter(sorted(host.sites, key=lambda site: host.ledger.cursor(site.target).get("crawled_at", 0)))
    items: asyncio.Queue[Item] = asyncio.Queue(1)

    async def work() -> None:
        for options in waiting:
            async for item in _crawl_site(host, options, started + (options.max_time or math.inf)):
                await items.put(item)

    workers = [asyncio.create_task(work()) for _ in host.sites[:_SITES_AT_ONCE]]
    # To stop, Scrapy cancels this task without closing the generator, then waits for every request under way.
    reader = asyncio.current_task()
    assert reader
    reader.add_done_callback(lambda _: [worker.cancel() for worker in workers])
    for _ in host.sites:
        while not isinstance(item := await items.get(), SiteClosed):
            yield item
        yield item


async def _crawl_site(host: "SiteSpider", options: SiteOptions, deadline: float) -> AsyncIterator[Item]:
    client = host.clients[options.target] = SiteClient(host.crawler, options, deadline)
    cursor = host.ledger.cursor(options.target)
    finished, problem, spider = False, None, None
    try:
        await _honour_earlier_hold(client, cursor.get("not_before", 0))
        spider = await _pick_spider(host, client)
        cursor["crawled_at"] = time.time()
        spider.options = with_remembered(options, client.site, host.ledger)
        yield SiteOpened(spider.options, spider.name, _refuses_training(spider))
        round_ = SiteCrawl(spider)
        async for visit in round_.visits():
            yield visit
        finished, problem = round_.finished, round_.problem
    except OutOfTime:
        # Time that went on retries is no clean stop. The limit itself can cut a request short, though.
        if client.trouble and (spider is None or client.trouble.status):
            problem = Problem.of(client.trouble, options.url)
    except Exception as error:
        logger.debug("%s stopped", options.url, exc_info=True)
        problem = Problem.of(error, options.url)
    cursor["not_before"] = max(client.not_before, cursor.get("not_before", 0))
    yield SiteClosed(options, finished, problem, spider.site_comments if spider else None)


async def _honour_earlier_hold(client: SiteClient, until: float) -> None:
    if until - time.time() > LONGEST_WAIT:
        raise asked_to_wait(until)
    await client.wait(max(0, until - time.time()))


async def _pick_spider(host: "SiteSpider", client: SiteClient) -> "SiteSpider":
    candidates: Sequence[type[SiteSpider]] = host.candidates(client.options)
    start_page: Response | None = None
    by_address = [kind for kind in candidates if kind.claims_url(client.options.url)]
    for kind in (*by_address, *(kind for kind in candidates if kind not in by_address)):
        if kind not in by_address:
            start_page = start_page or await fetch_start_page(client)
            is_named = kind is candidates[-1] or kind.name == client.options.platform
            if not is_named and not kind.claims_page(start_page):
                continue
        spider = kind.for_site(client, host.ledger, start_page)
        try:
            await spider.prepare()
        except NotServed as error:
            refusal = error
            logger.debug("%s does not serve %s: %s", kind.name, client.options.url, error)
        else:
            return spider
    raise refusal


def _refuses_training(spider: "SiteSpider") -> bool:
    if hasattr(spider, "start_page") and page_refuses_training(spider.start_page):
        return True
    return any(robots_refuse_training(robots, spider.url) for robots in spider.client.robots.values())
