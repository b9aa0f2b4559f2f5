"""Read each section of a talk page as a thread of its own, which has its own lead."""

from replytree.ledger import Frontier, Lead
from replytree.outcomes import Outcome
from replytree.parsers.joining import split_sections
from replytree.records import Thread
from replytree.spiders.ai_optout import page_refuses_training
from replytree.spiders.errors import FetchError, Gone
from replytree.spiders.html.pages import FetchedPage, PageFetcher


class Sections:
    def __init__(self, frontier: Frontier, pages: PageFetcher) -> None:
        self._frontier, self._pages = frontier, pages
        # The sections of the last page read, by the keys of their leads.
        self._url: str | None = None
        self._threads: dict[str, Thread] = {}

    def queue(self, page: FetchedPage) -> None:
        """Queue a page's sections, which are then read next and need no request."""
        page.thread.training_refused |= page_refuses_training(page.response)
        self._url = page.url
        self._threads = {f"#{thread.thread_id}": thread for thread in split_sections(page.thread)}
        for key in self._threads:
            self._frontier.want(Lead(key, page.url, notes={"is_section": True}))

    async def read(self, lead: Lead) -> Thread:
        url = lead.url or ""
        if url != self._url:
            page = self._pages.parse(await self._pages.download(url, {}))
            if not page.own_id:
                raise FetchError(f"{url} no longer reads as a talk page", Outcome.MARKUP_DRIFT)
            self.queue(page)
        if lead.key not in self._threads:
            raise Gone(f"{url} no longer has one of its sections")
        return self._threads[lead.key]
