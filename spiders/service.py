"""Provide the base class and error handling that the services' spiders share."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.dates import parse_time
from replytree.spiders.base import SiteSpider
from replytree.spiders.client import read_json_object
from replytree.spiders.errors import FetchError, Gone, NotServed


class ServiceSpider(SiteSpider):
    """Crawl one thread or one listing: `prepare` sets `named` for the former, or else `first_page`."""

    named: Lead | None = None
    first_page: str | None = None

    def listings(self) -> list[str]:
        return [self.first_page] if self.first_page else []

    async def changes(self) -> AsyncIterator[Lead]:
        for lead in [self.named] if self.named else await self.changed():
            yield lead

    async def changed(self) -> list[Lead]:
        """Return the threads with new comments that the top of the listing would not show."""
        return []

    async def fetch_json(self, url: str, **details: Any) -> Any:
        details.setdefault("headers", {"Accept": "application/json"})
        return await self.client.fetch(url, read_json_object, **details)

    def is_too_old(self, written: str | float | None) -> bool:
        """Return whether a listing has reached back past `since`."""
        moment = parse_time(written)
        return bool(moment and self.options.since and moment < self.options.since)


@contextmanager
def or_not_served(*statuses: int) -> Iterator[None]:
    """Leave the site to the HTML spider if its API is closed to crawlers, absent, or answers like this."""
    try:
        yield
    except FetchError as error:
        is_closed = error.outcome in (Outcome.ROBOTS_REFUSED, Outcome.UNKNOWN_MARKUP, Outcome.OFF_SITE)
        if is_closed or error.status in statuses:
            raise NotServed(str(error), error.outcome) from None
        raise


@contextmanager
def not_gone() -> Iterator[None]:
    """Treat a missing later page as a failure, not as the deletion of its thread."""
    try:
        yield
    except Gone as error:
        raise FetchError(str(error)) from None
