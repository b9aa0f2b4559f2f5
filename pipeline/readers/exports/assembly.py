"""Join the fragments and pages of many files into whole threads."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import compress
from typing import IO, Any, NamedTuple, TypeVar

from replytree.assembly import assemble
from replytree.errors import InputError
from replytree.links import LinkEvidence
from replytree.parsers.api.fragments import ThreadFragment, absent, join, left_out_of
from replytree.parsers.api.registry import SERVICES
from replytree.parsers.joining import join_pages
from replytree.pipeline.arrow.grouping import grouped
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.records import Thread

Item = TypeVar("Item")
_ALWAYS_THREADED = {name for name, service in SERVICES.items() if service.always_threaded}
_THREAD_URLS = {name: service.thread_url for name, service in SERVICES.items() if service.thread_url}


class NumberedPage(NamedTuple):
    thread: Thread
    number: int | None


def read_each(
    inputs: Iterable[Input], read: Callable[[Input], Iterable[Item]], report: ImportReport
) -> Iterator[Item]:
    """Read each file in turn. One that cannot be read is reported, and the others go on."""
    for source in inputs:
        try:
            yield from read(source)
        except (InputError, OSError, UnicodeError) as error:
            report.unreadable.append(str(error) if str(source) in str(error) else f"{source}: {error}")


def assemble_threads(
    items: Iterable[ThreadFragment | NumberedPage],
    options: ReadOptions,
    report: ImportReport,
    *,
    always_threaded: bool = False,
    lists_every_page: bool = False,
    is_whole: bool = False,
) -> Iterator[Thread]:
    """Join the fragments or pages of each thread, and null links that its site could not have recorded.

    The first two keywords give these facts of a `Service` for a format that has none. With `is_whole`, the
    fragments of each `fetched_at` list every comment, and are yielded as a copy of their own.
    """
    keyed = (_keyed(item, options.site) for item in _with_thread_keys(items))
    groups = (copy for _, group in grouped(keyed) for copy in _copies(group, is_whole))
    threads: Iterator[Thread] = filter(None, (_joined(group, report, lists_every_page) for group in groups))
    threads = (_as_whole(thread, report) for thread in threads) if is_whole else threads
    return threads if always_threaded else _with_link_rules(threads, report)


def move_to_site(thread: Thread, site: str) -> None:
    thread.site, thread.thread_id = site, f"{site}/{thread.thread_id.removeprefix(f'{thread.site}/')}"


def _keyed(
    item: ThreadFragment | NumberedPage, site: str | None
) -> tuple[str, ThreadFragment | NumberedPage]:
    if isinstance(item, ThreadFragment):
        item.site = site or item.site
        return item.thread_id, item
    if site:
        move_to_site(item.thread, site)
    return item.thread.thread_id, item


def _copies(
    group: list[ThreadFragment | NumberedPage], is_whole: bool
) -> list[list[ThreadFragment | NumberedPage]]:
    """Put a thread's items in the order in which they were made, and split whole copies apart."""
    times = [(item if isinstance(item, ThreadFragment) else item.thread).fetched_at for item in group]
    dated = sorted(set(filter(None, times)))
    if len(dated) < 2 or None in times:
        return [group]
    copies: dict[datetime | None, list[ThreadFragment | NumberedPage]] = {time: [] for time in dated}
    for time, item in zip(times, group, strict=True):
        copies[time].append(item)
    if not is_whole:
        return [[item for copy in copies.values() for item in copy]]
    is_public = [not any(getattr(item, "withheld", None) for item in copy) for copy in copies.values()]
    return list(compress(copies.values(), is_public)) if is_public[-1] else [copies[dated[-1]]]


def _as_whole(thread: Thread, report: ImportReport) -> Thread:
    # A comment that a damaged file lacks has not been deleted.
    thread.whole_at = None if report.unreadable else thread.fetched_at
    return thread


def _joined(
    group: Sequence[ThreadFragment | NumberedPage], report: ImportReport, lists_every_page: bool
) -> Thread | None:
    """Join one thread's items. An API states what a page only shows, so its comments come first."""
    parts = [item for item in group if isinstance(item, ThreadFragment)]
    numbered = sorted(
        (item for item in group if isinstance(item, NumberedPage)), key=lambda page: page.number or 0
    )
    pages = [page.thread for page in numbered]
    if pages and not any(part.comments or part.withheld for part in parts):
        return pages[0] if len(pages) == 1 else join_pages(pages)
    thread = join(parts)
    service = SERVICES.get(thread.platform or "")
    report.left_out += Counter(left_out_of(parts).values())
    withheld = next((part.withheld for part in parts if part.withheld), None)
    if withheld:
        report.leave_out(withheld, len(thread.posts))
        report.withdrawn.append((thread.site, thread.thread_id, thread.fetched_at))
    elif (service.lists_every_page if service else lists_every_page) and not thread.comments:
        report.leave_out("post without comments")
    else:
        thread.training_refused = any(page.training_refused for page in pages)
        if pages and thread.root.deleted:
            pages[0].root.post_id = thread.root.post_id
            thread.posts[0] = pages[0].root
        if service and service.comment_url and thread.root.url:
            for comment in (each for each in thread.comments if not (each.url or each.deleted)):
                comment.url = service.comment_url(thread.root.url, comment.post_id)
        return thread
    return None


def _with_link_rules(threads: Iterable[Thread], report: ImportReport) -> Iterator[Thread]:
    """Apply each site's link rules, which are known only once all its threads have been seen."""
    evidence: dict[str, LinkEvidence] = defaultdict(LinkEvidence)
    with tempfile.TemporaryFile() as spool:
        for thread in threads:
            if thread.platform in _ALWAYS_THREADED:
                yield thread
                continue
            for kind, post_id in assemble(thread):
                report.add_fault(InputFault(kind, thread.site, thread.thread_id, post_id))
                report.leave_out(kind, kind == "duplicate id")
            evidence[thread.site].add(thread)
            pickle.dump(thread, spool)
        rules = {site: evidence.pop(site).rules() for site in list(evidence)}
        for thread in unpickle_all(spool):
            rules[thread.site].apply(thread)
            yield thread


def _with_thread_keys(
    items: Iterable[ThreadFragment | NumberedPage],
) -> Iterator[ThreadFragment | NumberedPage]:
    """Find the thread of each comment that names only its parent, by following the parents."""
    parent_of: dict[str, str] = {}
    with tempfile.TemporaryFile() as spool:
        for item in items:
            if isinstance(item, ThreadFragment) and item.platform in _THREAD_URLS:
                parent_of |= {post.post_id: post.parent_id for post in item.comments if post.parent_id}
                pickle.dump(item, spool)
            else:
                yield item
        for part in unpickle_all(spool):
            if (top := topmost(part.key, parent_of)) != part.key:
                part.comments += [part.root] if part.root.created_at else []
                part.key, part.root, part.url, part.counted = (
                    top,
                    absent(top),
                    _THREAD_URLS[part.platform](top),
                    None,
                )
            yield part


def topmost(item_id: str, parent_of: dict[str, str]) -> str:
    """Find an item's topmost ancestor, with path compression. Removing links on the way ends cycles."""
    climbed = []
    while item_id in parent_of:
        climbed.append(item_id)
        item_id = parent_of.pop(item_id)
    parent_of |= {below: item_id for below in climbed if below != item_id}
    return item_id


def unpickle_all(spool: IO[bytes]) -> Iterator[Any]:
    size = spool.tell()
    spool.seek(0)
    while spool.tell() < size:
        yield pickle.load(spool)
