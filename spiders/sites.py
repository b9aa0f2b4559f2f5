"""Crawl many sites side by side, so that no site's trouble reaches another."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence

from replytree.spiders.items import Item, SiteClosed
from replytree.spiders.options import SiteOptions

_SITES_AT_ONCE = 200


async def crawl_concurrently(
    sites: Sequence[SiteOptions], crawl_site: Callable[[SiteOptions, float], AsyncIterator[Item]]
) -> AsyncIterator[Item]:
    """Merge the items of all sites. `crawl_site` gets a site and its deadline, and ends with `SiteClosed`."""
    started = time.monotonic()
    waiting = iter(sites)
    items: asyncio.Queue[Item] = asyncio.Queue(1)

    async def work() -> None:
        for options in waiting:
            async for item in crawl_site(options, started + (options.max_time or math.inf)):
                await items.put(item)

    workers = [asyncio.create_task(work()) for _ in sites[:_SITES_AT_ONCE]]
    # To stop, Scrapy cancels this task without closing the generator, then waits for every request under way.
    reader = asyncio.current_task()
    assert reader
    reader.add_done_callback(lambda _: [worker.cancel() for worker in workers])
    for _ in sites:
        while not isinstance(item := await items.get(), SiteClosed):
            yield item
        yield item
