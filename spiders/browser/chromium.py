"""Start and stop the Chromium that all the sites of a crawl share."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

from scrapy import signals
from scrapy.crawler import Crawler

from replytree.errors import UsageError
from replytree.outcomes import Outcome
from replytree.spiders.browser.network import AssetCache
from replytree.spiders.errors import StopSite

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright

PATH_VARIABLE = "REPLYTREE_CHROMIUM"
PAGES_AT_ONCE = 4
# Chromium and Playwright's driver grow with each page, so both are started afresh after this many.
PAGES_PER_START = 100
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_SECONDS_TO_CLOSE = 15
_ARGUMENTS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--blink-settings=imagesEnabled=false"),
    # The browser itself can reach nothing, whatever a page tries.
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)


def find_chromium() -> str:
    """Return the browser's path, or raise UsageError to say what must be installed."""
    if find_spec("playwright") is None:
        raise UsageError("the browser needs Playwright; install replytree with its `browser` extra")
    named = os.environ.get(PATH_VARIABLE)
    if path := next(filter(None, map(shutil.which, [named] if named else _NAMES)), None):
        return path
    if named:
        raise UsageError(f"{PATH_VARIABLE} is {named}, which is not a program")
    raise UsageError(f"the browser needs Chromium; put it on PATH, or its path in {PATH_VARIABLE}")


class _Process:
    """One start of the browser and its driver."""

    def __init__(self, driver: "Playwright", browser: "Browser") -> None:
        self.driver, self.browser = driver, browser
        self.pages_opened = self.pages_open = 0
        self.is_spent = False

    async def stop(self) -> None:
        # The driver kills a browser that does not close.
        for close in (self.browser.close, self.driver.stop):
            with suppress(Exception):
                await asyncio.wait_for(close(), _SECONDS_TO_CLOSE)


class Chromium:
    """Lend each page a new context, with no cookies or storage. The browser starts when first needed."""

    _by_crawler: ClassVar["WeakKeyDictionary[Crawler, Chromium]"] = WeakKeyDictionary()

    def __init__(self) -> None:
        self.cache = AssetCache()
        self._places = asyncio.Semaphore(PAGES_AT_ONCE)
        self._starting = asyncio.Lock()
        self._processes: list[_Process] = []

    @classmethod
    def of(cls, crawler: Crawler) -> "Chromium":
        if crawler not in cls._by_crawler:
            cls._by_crawler[crawler] = chromium = cls()
            crawler.signals.connect(chromium.close, signals.spider_closed)
        return cls._by_crawler[crawler]

    @asynccontextmanager
    async def context(self, user_agent: str, timeout: float) -> AsyncIterator["BrowserContext"]:
        async with self._places:
            process = await self._process()
            process.pages_open += 1
            is_closed = False
            try:
                context = await asyncio.wait_for(_new_context(process.browser, user_agent), max(timeout, 30))
                try:
                    yield context
                finally:
                    with suppress(Exception):
                        await asyncio.wait_for(context.close(), _SECONDS_TO_CLOSE)
                        is_closed = True
            finally:
                process.pages_open -= 1
                process.is_spent |= not is_closed
                if process.is_spent and not process.pages_open and process in self._processes:
                    self._processes.remove(process)
                    await process.stop()

    async def close(self) -> None:
        while self._processes:
            await self._processes.pop().stop()

    async def _process(self) -> _Process:
        async with self._starting:
            usable = (each for each in self._processes if not each.is_spent and each.browser.is_connected())
            if (process := next(usable, None)) is None:
                self._processes.append(process := await _start())
            process.pages_opened += 1
            process.is_spent = process.pages_opened >= PAGES_PER_START
            return process


async def _start() -> _Process:
    from playwright.async_api import Error, async_playwright

    path, driver = find_chromium(), await async_playwright().start()
    try:
        browser = await driver.chromium.launch(
            executable_path=path,
            args=_ARGUMENTS,
            # Chromium has no sandbox for root.
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            # Scrapy stops the crawl, and then the browser.
            handle_sigint=False,
        )
    except Error as error:
        await driver.stop()
        cause = (
            "its sandbox is not available here" if "sandbox" in error.message.lower()[:300] else error.message
        )
        raise StopSite(f"{path} did not start: {cause.splitlines()[0]}", Outcome.SCRIPT_LOADED) from None
    return _Process(driver, browser)


async def _new_context(browser: "Browser", user_agent: str) -> "BrowserContext":
    context = await browser.new_context(
        user_agent=user_agent,
        viewport={"width": 1280, "height": 1000},
        # Times that a script writes out are then those that the parser assumes.
        timezone_id="UTC",
        reduced_motion="reduce",
        service_workers="block",
        accept_downloads=False,
    )
    await context.add_init_script((files("replytree.spiders.browser") / "reader.js").read_text("utf-8"))
    return context
