"""Start and stop the Chromium that all the sites of a crawl share."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

from scrapy import signals
from scrapy.crawler import Crawler

from replytree.errors import UsageError
from replytree.outcomes import Outcome
from replytree.spiders.browser.network import AssetCache, PageNetwork
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import StopSite

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page, Playwright, Route

PATH_VARIABLE = "REPLYTREE_CHROMIUM"
PAGES_AT_ONCE = 4
# Chromium and Playwright's driver grow with each page, so both are started afresh after this many.
LOADS_PER_START = 100
_LOADS_PER_TAB = 25
_SECONDS_IDLE = 120
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_SECONDS_TO_CLOSE = 15
# This list replaces Playwright's own. The first few draw a toolbar that nobody sees, at the cost of a page.
_FEATURES_OFF = (
    "InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,Translate,"
    "MediaRouter,LensOverlay,OptimizationHints,NetworkTimeServiceQuerying,DestroyProfileOnBrowserClose,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,AimEnabled,"
    "PreconnectToSearch"
)
_ARGUMENTS = (
    f"--disable-features={_FEATURES_OFF}",
    "--disable-software-rasterizer",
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


@dataclass(eq=False)
class _Process:
    """One start of the browser and its driver."""

    driver: "Playwright"
    browser: "Browser"
    loads: int = 0
    tabs: int = 0
    is_retired: bool = False

    @property
    def is_spent(self) -> bool:
        return self.is_retired or self.loads >= LOADS_PER_START or not self.browser.is_connected()

    async def stop(self) -> None:
        # The driver kills a browser that does not close.
        for close in (self.browser.close, self.driver.stop):
            with suppress(Exception):
                await asyncio.wait_for(close(), _SECONDS_TO_CLOSE)


@dataclass(eq=False)
class _Tab:
    """A page in a context of its own. It serves one site, since opening it costs as much as a load."""

    process: _Process
    page: "Page"
    site: str
    network: PageNetwork | None = None
    loads: int = 0

    async def route(self, route: "Route") -> None:
        if self.network:
            self.network.route(route)
        else:
            with suppress(Exception):
                await route.abort()


class Chromium:
    """Lend out pages. The browser starts when first needed, and stops when it has long been idle."""

    _by_crawler: ClassVar["WeakKeyDictionary[Crawler, Chromium]"] = WeakKeyDictionary()

    def __init__(self) -> None:
        self.cache = AssetCache()
        self._places = asyncio.Semaphore(PAGES_AT_ONCE)
        self._opening = asyncio.Lock()
        self._processes: list[_Process] = []
        self._idle: list[_Tab] = []
        self._idle_timer: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, crawler: Crawler) -> "Chromium":
        if crawler not in cls._by_crawler:
            cls._by_crawler[crawler] = chromium = cls()
            crawler.signals.connect(chromium.close, signals.spider_closed)
        return cls._by_crawler[crawler]

    @asynccontextmanager
    async def page(self, client: SiteClient, network: PageNetwork) -> AsyncIterator["Page"]:
        """Lend a page whose requests go to `network`. One that fails is not used again."""
        async with self._places:
            async with self._opening:
                tab = await self._tab_for(client)
            tab.network, network.page, is_reusable = network, tab.page, False
            tab.loads, tab.process.loads = tab.loads + 1, tab.process.loads + 1
            try:
                yield tab.page
                tab.network = None
                with suppress(Exception):
                    await asyncio.wait_for(_clear(tab.page), _SECONDS_TO_CLOSE)
                    is_reusable = tab.loads < _LOADS_PER_TAB and not tab.process.is_spent
            finally:
                tab.network = None
                network.close()
                if is_reusable:
                    self._keep(tab)
                else:
                    await self._close_tab(tab)

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle.clear()
        while self._processes:
            await self._processes.pop().stop()

    async def _tab_for(self, client: SiteClient) -> _Tab:
        own = next((tab for tab in self._idle if tab.site == client.options.target), None)
        if own and not own.process.is_spent and not own.page.is_closed():
            self._idle.remove(own)
            return own
        unwanted = [
            tab
            for tab in self._idle
            if tab is own or tab.process.is_spent or tab in self._idle[:-PAGES_AT_ONCE]
        ]
        self._idle = [tab for tab in self._idle if tab not in unwanted]
        for tab in unwanted:
            await self._close_tab(tab)
        if (process := next((each for each in self._processes if not each.is_spent), None)) is None:
            self._processes.append(process := await _start())
        process.tabs += 1
        try:
            return await asyncio.wait_for(_open_tab(process, client), max(client.options.timeout, 60))
        except Exception:
            process.is_retired = True
            await self._release(process)
            raise

    def _keep(self, tab: _Tab) -> None:
        async def close_idle() -> None:
            await asyncio.sleep(_SECONDS_IDLE)
            self._idle_timer = None
            while self._idle:
                self._idle[-1].process.is_retired |= self._idle[-1].process.tabs == 1
                await self._close_tab(self._idle.pop())

        self._idle.append(tab)
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.create_task(close_idle())

    async def _close_tab(self, tab: _Tab) -> None:
        try:
            await asyncio.wait_for(tab.page.context.close(), _SECONDS_TO_CLOSE)
        except Exception:
            tab.process.is_retired = True
        await self._release(tab.process)

    async def _release(self, process: _Process) -> None:
        process.tabs -= 1
        if process.is_spent and not process.tabs and process in self._processes:
            self._processes.remove(process)
            await process.stop()


async def _clear(page: "Page") -> None:
    """Stop an article's scripts, and forget its cookies, as the rest of the crawl does."""
    await page.goto("about:blank", wait_until="commit")
    await page.context.clear_cookies()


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


async def _open_tab(process: _Process, client: SiteClient) -> _Tab:
    context = await process.browser.new_context(
        user_agent=client.user_agent,
        viewport={"width": 1280, "height": 1000},
        # Times that a script writes out are then those that the parser assumes.
        timezone_id="UTC",
        reduced_motion="reduce",
        service_workers="block",
        accept_downloads=False,
    )
    await context.add_init_script((files("replytree.spiders.browser") / "reader.js").read_text("utf-8"))
    tab = _Tab(process, await context.new_page(), client.options.target)
    await context.route("**/*", tab.route)
    return tab
