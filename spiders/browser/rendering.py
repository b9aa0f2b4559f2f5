"""Open one article, scroll to its comments, and press "more" until nothing new arrives."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scrapy.http import Response

from replytree.outcomes import Outcome
from replytree.parsers.traffic.exchanges import Exchange
from replytree.spiders.browser.chromium import Chromium
from replytree.spiders.browser.network import PageNetwork
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import FetchError, OutOfTime

if TYPE_CHECKING:
    from playwright.async_api import Frame, Page

MAX_PRESSES = 2000
# A kind of control is given up after this many presses in a row that brought nothing.
_MAX_FRUITLESS = 3
_MAX_FRAMES = 20
# In milliseconds: how long a page must be quiet, and how long one that seems unfinished is waited for.
_QUIET = 120
_PATIENCE = (400, 800, 1600)
# A page whose text never stops changing counts as settled after this many pauses without a request.
_MAX_PAUSES = 8
# The rank from which `reader.js` turns a page, which replaces the comments shown.
_TURNS_PAGE = 3


@dataclass(frozen=True)
class Progress:
    """What has been read of a page's comments."""

    comments: int
    # The replies tell of more comments, or nothing yet shows whether there are any.
    is_unfinished: bool
    is_from_json: bool


@dataclass
class Rendering:
    """What a page fetched and showed."""

    network: PageNetwork
    # The HTML of the page and of its frames: before each turn of a page of comments, and at the end.
    views: list[list[str]] = field(default_factory=list)
    # Why the page was left before all its controls had been pressed.
    obstacle: FetchError | None = None


# Judges the JSON so far, and is given the frames' HTML if it found no comments in that.
Judge = Callable[[Sequence[Exchange], Sequence[str]], Progress]


async def render(
    client: SiteClient, article: Response, closed: dict[str, FetchError], judge: Judge
) -> Rendering:
    """Load an article in the browser. A page that hangs or crashes raises FetchError."""
    from playwright.async_api import Error

    chromium = Chromium.of(client.crawler)
    network = PageNetwork(client, article, chromium.cache, closed)
    try:
        async with chromium.page(client, network) as page:
            return await _Visit(page, network, client, judge).run(article.url)
    except TimeoutError:
        raise FetchError(f"{article.url} hung in the browser") from None
    except Error as error:
        raise FetchError(
            f"{article.url} failed in the browser: {error.message.splitlines()[0]:.200}"
        ) from None


class _Visit:
    def __init__(self, page: "Page", network: PageNetwork, client: SiteClient, judge: Judge) -> None:
        self._page, self._network, self._client, self._judge = page, network, client, judge
        self._rendering = Rendering(network)
        self._progress = Progress(0, is_unfinished=True, is_from_json=False)
        self._text_length = 0
        # Rises whenever something new arrives, after which a control may be pressed again.
        self._gains = 0
        self._fruitless: Counter[str] = Counter()

    async def run(self, url: str) -> Rendering:
        await self._page.goto(url, wait_until="commit", timeout=1000 * self._client.options.timeout)
        await self._settle()
        await self._call(self._page.main_frame, "scroll")
        await self._take_in()
        for _ in range(MAX_PRESSES):
            if not (await self._press() or await self._scroll_for_more() or await self._wait_for_more()):
                break
        else:
            self._stop(f"{url} still offered more after {MAX_PRESSES:,} presses", Outcome.INCOMPLETE)
        await self._keep_view()
        return self._rendering

    async def _press(self) -> bool:
        """Press the most urgent control of any frame, and return whether there was one."""
        banned = [kind for kind, presses in self._fruitless.items() if presses >= _MAX_FRUITLESS]
        state = {"hasComments": self._progress.comments > 0, "progress": self._gains, "banned": banned}
        frames = self._frames()
        choices = zip(await self._call_all(frames, "choose", state), frames, strict=True)
        if not (found := [(choice, frame) for choice, frame in choices if choice]):
            return False
        choice, frame = min(found, key=lambda pair: pair[0]["rank"])
        if choice["rank"] >= _TURNS_PAGE:
            await self._keep_view()
        if await self._call(frame, "press", self._gains) is False:
            self._fruitless[choice["kind"]] = _MAX_FRUITLESS
            self._stop(f"a dialog covers the comments of {self._page.url}", Outcome.BLOCKED)
            return True
        has_gained = await self._take_in(has_turned=choice["rank"] >= _TURNS_PAGE)
        self._fruitless[choice["kind"]] = 0 if has_gained else self._fruitless[choice["kind"]] + 1
        return True

    async def _scroll_for_more(self) -> bool:
        before = self._progress.comments
        await self._call_all(self._frames(), "reveal")
        await self._take_in()
        return self._progress.comments > before

    async def _wait_for_more(self) -> bool:
        """Give a widget that starts on a timer, or is slow to draw its controls, a little longer."""
        before = self._progress.comments
        for pause in _PATIENCE if self._progress.is_unfinished else ():
            await self._settle(pause)
            await self._take_in()
            if self._progress.comments > before or await self._press():
                return True
        return False

    async def _take_in(self, *, has_turned: bool = False) -> bool:
        """Let the page settle, and return whether it has gained anything."""
        before, length_before = self._progress, self._text_length
        await self._settle()
        self._progress = self._judge(self._network.exchanges, ())
        if not self._progress.is_from_json:
            self._progress = self._judge(self._network.exchanges, await self._view())
        has_new_text = self._text_length != length_before if has_turned else self._text_length > length_before
        has_gained = self._progress.comments > before.comments or (
            has_new_text and not self._progress.is_from_json
        )
        self._gains += has_gained
        # Unfolding what is already known gains nothing, but may uncover another control.
        return has_gained or (has_new_text and self._progress.is_unfinished)

    async def _settle(self, pause: int = _QUIET) -> None:
        """Wait until no request is under way and the text has stopped changing."""
        pauses, loading_until = 0, time.monotonic() + self._client.options.timeout
        while pauses < _MAX_PAUSES:
            await self._network.is_idle.wait()
            started = self._network.started
            lengths = await self._call_all(self._frames(), "pause", pause)
            self._check_limits()
            if self._network.started != started or not self._network.is_idle.is_set():
                pauses += self._network.started == started
                continue
            if lengths[0] is None:
                if time.monotonic() > loading_until + self._client.delay * started:
                    raise TimeoutError
                continue
            length, pauses, pause = sum(filter(None, lengths)), pauses + 1, _QUIET
            if length == self._text_length:
                return
            self._text_length = length

    def _check_limits(self) -> None:
        if self._network.fatal:
            raise self._network.fatal
        if time.monotonic() > self._client.deadline and not self._client.may_overrun:
            raise OutOfTime

    def _stop(self, message: str, outcome: Outcome) -> None:
        self._rendering.obstacle = FetchError(message, outcome)

    async def _keep_view(self) -> None:
        if not self._progress.is_from_json or not self._rendering.views:
            self._rendering.views.append(await self._view())

    async def _view(self) -> list[str]:
        return [html for html in await self._call_all(self._frames(), "html") if isinstance(html, str)]

    def _frames(self) -> list["Frame"]:
        """Return the page's frame, and then those within it that have loaded something."""
        frames = (
            frame for frame in self._page.frames if frame.url and not frame.url.startswith("chrome-error")
        )
        return list(frames)[:_MAX_FRAMES]

    async def _call_all(self, frames: Sequence["Frame"], name: str, argument: object = None) -> list[Any]:
        results = await asyncio.gather(
            *(self._call(each, name, argument) for each in frames), return_exceptions=True
        )
        if error := next((each for each in results if isinstance(each, BaseException)), None):
            raise error
        return results

    async def _call(self, frame: "Frame", name: str, argument: object = None) -> Any:
        """Call a function of `reader.js`. An inner frame that has gone gives None."""
        from playwright.async_api import Error

        call = frame.evaluate("([name, argument]) => window.__replytree?.[name](argument)", [name, argument])
        try:
            return await asyncio.wait_for(call, self._client.options.timeout)
        except Error:
            if frame is self._page.main_frame:
                raise
            return None
