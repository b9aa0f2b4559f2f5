"""Parse the pages and API replies that files and archives hold, here or on a cluster."""

import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from replytree.errors import InputError, UsageError
from replytree.outcomes import Outcome
from replytree.parsers.api import guardian
from replytree.parsers.api.fragments import WRONG_SHAPE, ThreadFragment, absent
from replytree.parsers.api.registry import read_reply
from replytree.parsers.page import LARGEST_PAGE, ParsedPage, read_page
from replytree.parsers.profiles import Profile, load_profile
from replytree.parsers.traffic.exchanges import Exchange, documents_in
from replytree.parsers.traffic.frames import platform_of, under_article
from replytree.parsers.traffic.profile import built_in_widgets
from replytree.parsers.traffic.selection import find_comments, shows_no_comments
from replytree.parsers.widgets import widget_label
from replytree.pipeline.distributed.dask import cluster_map
from replytree.pipeline.readers.exports.assembly import NumberedPage, assemble_threads, move_to_site
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

logger = logging.getLogger("replytree")
_CAPTURES_PER_TASK = 200
_NO_COMMENTS = "API reply without comments"


@dataclass(slots=True, kw_only=True)
class Capture:
    # Where it is, for use in a message.
    place: str
    body: bytes
    is_json: bool = False
    url: str | None = None
    encoding: str | None = None
    fetched_at: datetime | None = None
    # The site of a page that names none.
    folder: str = ""
    # Somebody chose to save this page, so it counts even without comments.
    is_chosen: bool = False
    # The request that this answers, and the page whose script or frame made it.
    request: Exchange | None = None
    page_url: str | None = None
    # What this page's scripts and frames fetched.
    fetched: list["Capture"] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.body) + sum(len(each.body) for each in self.fetched)


class _Parsed(NamedTuple):
    items: list[ThreadFragment] | list[NumberedPage]
    left_out: str | None = None
    problem: str | None = None
    is_from_widget: bool = False
    # The widget whose comments a page lacks.
    widget: str | None = None


def threads_in(captures: Iterable[Capture], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    # Loaded here, since a cluster's workers cannot see the user's files.
    profile = load_profile(options.profile) if options.profile else None

    def items() -> Iterator[ThreadFragment | NumberedPage]:
        named: set[str] = set()
        parse = partial(_parse_all, options=options, profile=profile)
        for parsed in cluster_map(parse, captures, options.scheduler, _CAPTURES_PER_TASK):
            for each in parsed:
                if each.left_out:
                    report.leave_out(each.left_out)
                if each.problem:
                    report.unreadable.append(each.problem)
                if each.widget and each.widget not in named:
                    named.add(each.widget)
                    logger.warning("Some pages load their comments with %s.", widget_label(each.widget))
                yield from each.items

    return assemble_threads(items(), options, report)


def _parse_all(capture: Capture, options: ReadOptions, profile: Profile | None) -> list[_Parsed]:
    """Parse a capture and what it fetched. The replies of a known service are read by its own parser."""
    known = {id(each): _parse(each, options, profile) for each in capture.fetched if each.is_json}
    results = [parsed for parsed in known.values() if parsed.items or parsed.problem]
    others = [each for each in capture.fetched if not each.is_json or known[id(each)].left_out]
    own = _parse(
        replace(capture, fetched=[] if any(each.items for each in results) else others), options, profile
    )
    # Which of the others held the comments is not kept, so they are counted only if none did.
    unused = (
        []
        if own.is_from_widget
        else [_Parsed([], _NO_COMMENTS if each.is_json else "frame") for each in others]
    )
    return [own, *results, *unused]


def _parse(capture: Capture, options: ReadOptions, profile: Profile | None) -> _Parsed:
    try:
        if len(capture.body) > LARGEST_PAGE:
            raise InputError(f"it is larger than the limit of {LARGEST_PAGE >> 20} MiB")
        return _parse_reply(capture) if capture.is_json else _parse_page(capture, options, profile)
    except UsageError:
        raise
    except WRONG_SHAPE as error:
        return _Parsed([], problem=f"{capture.place}: {error}")


def _parse_reply(capture: Capture) -> _Parsed:
    try:
        reply = json.loads(capture.body)
    except ValueError:
        # Sites send much under this type that is not JSON and was never about comments.
        reply = None
    parts = read_reply(reply, capture.url) or []
    for part in parts:
        part.fetched_at = capture.fetched_at
    return _Parsed(parts, None if parts else _NO_COMMENTS)


def _parse_page(capture: Capture, options: ReadOptions, profile: Profile | None) -> _Parsed:
    page = _read_page(capture, options, profile)
    thread = page.thread
    if article := guardian.read_article(capture.body, thread):
        return _Parsed([article])
    if loaded := _widget_thread(capture, page, options, profile):
        return _Parsed([NumberedPage(loaded, None)], is_from_widget=True)
    unread = page.widget if thread.outcome is Outcome.SCRIPT_LOADED and page.is_thread else None
    if not thread.comments and not capture.is_chosen:
        is_plain = thread.outcome in (Outcome.OK, Outcome.NO_COMMENTS) or not page.is_thread
        return _Parsed(
            [], "page without comments" if is_plain else f"page not read ({thread.outcome})", widget=unread
        )
    if not thread.site:
        move_to_site(thread, capture.folder)
    return _Parsed([NumberedPage(thread, page.page_number)], widget=unread)


def _read_page(capture: Capture, options: ReadOptions, profile: Profile | None) -> ParsedPage:
    return read_page(
        capture.body,
        capture.url,
        fetched_at=capture.fetched_at,
        timezone=options.timezone,
        profile=profile,
        platform=options.platform,
        encoding=options.encoding or capture.encoding,
    )


def _widget_thread(
    capture: Capture, page: ParsedPage, options: ReadOptions, profile: Profile | None
) -> Thread | None:
    """Return the page's thread with the comments that it fetched, if those are more than it holds."""
    if not capture.fetched or not (url := capture.url):
        return None
    article, platform = page.thread, platform_of(page.widget)
    if not capture.body:
        article.posts = [absent(article.root.post_id)]
    exchanges = [
        replace(each.request, document=document)
        for each in capture.fetched
        if each.request
        for text in [each.body.decode(errors="replace")]
        for document in documents_in(text) or documents_in(text, is_frame=True)
    ]
    known = next((each.fields for each in built_in_widgets() if each.name == page.widget), None)
    if comments := find_comments(exchanges, url, known):
        thread = comments.as_thread(article, platform)
    elif shows_no_comments(exchanges, url) and not article.comments:
        article.outcome = Outcome.NO_COMMENTS
        return None
    else:
        frames = [_read_page(each, options, profile).thread for each in capture.fetched if not each.is_json]
        shown = max(frames, key=lambda frame: len(frame.comments), default=article)
        thread = article if shown is article else under_article(article, shown, platform)
    return thread if len(thread.comments) > len(article.comments) else None
