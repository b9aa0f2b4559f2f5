"""From the parts and pages of many files to whole threads."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple, TypeVar

from replytree.assembly import assemble
from replytree.errors import InputError
from replytree.links import LinkEvidence
from replytree.parsers.api import hackernews
from replytree.parsers.api.fragments import ThreadFragment, absent, join, left_out_of
from replytree.parsers.joining import join_pages
from replytree.pipeline.arrow.grouping import grouped
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.records import Thread

Item = TypeVar("Item")
# These have always let a reader answer any comment, so a thread without replies is just that.
_ALWAYS_THREADED = ("discourse", "guardian", "hackernews", "lemmy", "livejournal", "lobsters", "reddit")
# Their dumps and lists hold every page of a site, whether or not anyone commented on it.
_LISTS_EVERY_PAGE = ("blogger", "disqus", "guardian", "livejournal", "wordpress")


class Page(NamedTuple):
    thread: Thread
    number: int | None


def from_each(
    inputs: Iterable[Input], read: Callable[[Input], Iterable[Item]], tally: ImportReport
) -> Iterator[Item]:
    """A file that cannot be read is reported and the others go on."""
    for source in inputs:
        try:
            yield from read(source)
        except (InputError, OSError, UnicodeError) as error:
            tally.unreadable.append(str(error) if str(source) in str(error) else f"{source}: {error}")


def gathered(
    items: Iterable[ThreadFragment | Page], options: ReadOptions, tally: ImportReport
) -> Iterator[Thread]:
    """Join the parts or pages of each thread, and null the links that its site could not have recorded."""
    keyed = (_keyed(item, options.site) for item in _under_their_stories(items))
    threads = (_joined(group, tally) for _, group in grouped(keyed))
    return _judged(filter(None, threads), tally)


def move_to_site(thread: Thread, site: str) -> None:
    thread.site, thread.thread_id = site, f"{site}/{thread.thread_id.removeprefix(f'{thread.site}/')}"


def _keyed(item: ThreadFragment | Page, site: str | None) -> tuple[str, ThreadFragment | Page]:
    if isinstance(item, ThreadFragment):
        item.site = site or item.site
        return item.thread_id, item
    if site:
        move_to_site(item.thread, site)
    return item.thread.thread_id, item


def _joined(group: Sequence[ThreadFragment | Page], tally: ImportReport) -> Thread | None:
    """An API states what a page only shows, so pages count where it gave no comments."""
    parts = [item for item in group if isinstance(item, ThreadFragment)]
    numbered = sorted((item for item in group if isinstance(item, Page)), key=lambda page: page.number or 0)
    pages = [page.thread for page in numbered]
    if pages and not any(part.comments or part.withheld for part in parts):
        return pages[0] if len(pages) == 1 else join_pages(pages)
    thread = join(parts)
    tally.left_out += Counter(left_out_of(parts).values())
    withheld = next((part.withheld for part in parts if part.withheld), None)
    if withheld:
        tally.leave_out(withheld, len(thread.posts))
    elif thread.platform in _LISTS_EVERY_PAGE and not thread.comments:
        tally.leave_out("post without comments")
    else:
        thread.training_refused = any(page.training_refused for page in pages)
        if pages and thread.root.deleted:
            pages[0].root.post_id = thread.root.post_id
            thread.posts[0] = pages[0].root
        if thread.platform == "wordpress" and thread.root.url:
            # Its API is asked for comments apart from their post, and without their addresses.
            for comment in (each for each in thread.comments if not (each.url or each.deleted)):
                comment.url = f"{thread.root.url}#comment-{comment.post_id}"
        return thread
    return None


def _judged(threads: Iterable[Thread], tally: ImportReport) -> Iterator[Thread]:
    """Whether a site is flat or capped shows only once all of its threads have been seen."""
    evidence: dict[str, LinkEvidence] = defaultdict(LinkEvidence)
    with tempfile.TemporaryFile() as spool:
        for thread in threads:
            if thread.platform in _ALWAYS_THREADED:
                yield thread
                continue
            for kind, post_id in assemble(thread):
                tally.add_fault(InputFault(kind, thread.site, thread.thread_id, post_id))
                tally.leave_out(kind, kind == "duplicate id")
            evidence[thread.site].add(thread)
            pickle.dump(thread, spool)
        rules = {site: evidence.pop(site).rules() for site in list(evidence)}
        for thread in _replayed(spool):
            rules[thread.site].apply(thread)
            yield thread


def _under_their_stories(items: Iterable[ThreadFragment | Page]) -> Iterator[ThreadFragment | Page]:
    """A Hacker News comment names its parent but not its story, which is found by climbing."""
    parent_of: dict[str, str] = {}
    with tempfile.TemporaryFile() as spool:
        for item in items:
            if isinstance(item, ThreadFragment) and item.platform == "hackernews":
                parent_of |= {post.post_id: post.parent_id for post in item.comments if post.parent_id}
                pickle.dump(item, spool)
            else:
                yield item
        for part in _replayed(spool):
            if (top := _top(part.key, parent_of)) != part.key:
                part.comments += [part.root] if part.root.created_at else []
                part.key, part.root, part.url, part.counted = top, absent(top), hackernews.item_url(top), None
            yield part


def _top(item_id: str, parent_of: dict[str, str]) -> str:
    """Shortens the path for the next climb. Taking each link out on the way also ends a cycle."""
    climbed = []
    while item_id in parent_of:
        climbed.append(item_id)
        item_id = parent_of.pop(item_id)
    parent_of |= {below: item_id for below in climbed if below != item_id}
    return item_id


def _replayed(spool: IO[bytes]) -> Iterator[Any]:
    size = spool.tell()
    spool.seek(0)
    while spool.tell() < size:
        yield pickle.load(spool)
