"""Fetch and join the pages of one thread."""

import heapq
import time
from collections.abc import Awaitable, Callable

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.diagnosis import judge_count
from replytree.parsers.joining import join_pages
from replytree.parsers.page import ParsedPage
from replytree.records import TRUE_SOURCES
from replytree.spiders.errors import THREAD_ERRORS
from replytree.spiders.html.addresses import first_page, page_number
from replytree.spiders.items import Problem, ThreadItem

MOST_PAGES = 5000
# A forum's topic of more pages than this is read whole once a week, and in between only from near its end.
_MOST_PAGES_REREAD = 5
_WHOLE_AGAIN_AFTER = 7 * 86400


async def read_thread(
    lead: Lead,
    first: ParsedPage,
    url: str,
    fetch_page: Callable[[str], Awaitable[ParsedPage]],
    *,
    whole: bool,
) -> ThreadItem:
    """Read a thread's pages. One that fails leaves it partial, and one with no new post leads no further."""
    is_recent = time.time() - lead.notes.get("read_whole_at", 0) < _WHOLE_AGAIN_AFTER
    tail: str | None = lead.notes.get("tail") if is_recent and lead.thread_id and not whole else None
    lowest = page_number(tail or "")
    pages = [(first.page_number or 1, url, first.thread)]
    seen_posts = {post.post_id for post in first.thread.posts}
    queued = {url, page_number(url) or first.page_number}
    waiting: list[tuple[int, str]] = []
    problem = None

    def queue(urls: list[str]) -> None:
        for other in urls:
            number = page_number(other)
            if number >= lowest and queued.isdisjoint({other, number or other}):
                queued.update({other, number or other})
                heapq.heappush(waiting, (number, other))

    queue([tail, *first.other_pages] if tail else first.other_pages)
    while waiting and len(pages) < MOST_PAGES:
        number, other = heapq.heappop(waiting)
        try:
            page = await fetch_page(other)
        except THREAD_ERRORS as error:
            problem = problem or Problem.of(error, other)
            continue
        if page.thread.outcome is Outcome.BLOCKED or page.thread.thread_id != first.thread.thread_id:
            problem = problem or Problem(Outcome.INCOMPLETE, f"{other} is not a page of its thread")
        elif added := {post.post_id for post in page.thread.posts if not post.deleted} - seen_posts:
            seen_posts |= added
            pages.append((page.page_number or number, other, page.thread))
            queue(page.other_pages)
    if waiting:
        problem = Problem(Outcome.INCOMPLETE, f"{url} has more than {MOST_PAGES:,} pages")
    pages.sort(key=lambda page: page[0])
    thread = join_pages([page[2] for page in pages])
    thread.url = thread.root.url = first_page(first.thread.url or url)
    if problem:
        thread.outcome = Outcome.INCOMPLETE
    elif first.other_pages and len(pages) == 1:
        thread.outcome = judge_count(thread)
    # A reply to a comment can land on any page, where a forum's posts go at the end.
    is_forum = not any(post.parent_source in TRUE_SOURCES for post in thread.comments)
    lead.notes["tail"] = None
    if is_forum and not problem and len(pages) > (2 if tail else _MOST_PAGES_REREAD):
        lead.notes.update(
            tail=pages[-2][1], read_whole_at=lead.notes["read_whole_at"] if tail else time.time()
        )
    return ThreadItem(lead, thread, problem, is_update=bool(tail))
