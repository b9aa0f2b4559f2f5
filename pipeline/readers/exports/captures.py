"""Parse the pages and API replies that files and archives hold, here or on a cluster."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from replytree.errors import InputError, UsageError
from replytree.outcomes import Outcome
from replytree.parsers.api import guardian
from replytree.parsers.api.fragments import WRONG_SHAPE, ThreadFragment
from replytree.parsers.api.registry import read_reply
from replytree.parsers.page import LARGEST_PAGE, read_page
from replytree.parsers.profiles import Profile, load_profile
from replytree.pipeline.distributed.dask import cluster_map
from replytree.pipeline.readers.exports.assembly import NumberedPage, assemble_threads, move_to_site
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

_CAPTURES_PER_TASK = 200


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


class _Parsed(NamedTuple):
    items: list[ThreadFragment] | list[NumberedPage]
    left_out: str | None = None
    problem: str | None = None


def threads_in(captures: Iterable[Capture], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    # Loaded here, since a cluster's workers cannot see the user's files.
    profile = load_profile(options.profile) if options.profile else None

    def items() -> Iterator[ThreadFragment | NumberedPage]:
        parse = partial(_parse, options=options, profile=profile)
        for parsed in cluster_map(parse, captures, options.scheduler, _CAPTURES_PER_TASK):
            if parsed.left_out:
                report.leave_out(parsed.left_out)
            if parsed.problem:
                report.unreadable.append(parsed.problem)
            yield from parsed.items

    return assemble_threads(items(), options, report)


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
    return _Parsed(parts, None if parts else "API reply without comments")


def _parse_page(capture: Capture, options: ReadOptions, profile: Profile | None) -> _Parsed:
    page = read_page(
        capture.body,
        capture.url,
        fetched_at=capture.fetched_at,
        timezone=options.timezone,
        profile=profile,
        platform=options.platform,
        encoding=options.encoding or capture.encoding,
    )
    thread = page.thread
    if article := guardian.read_article(capture.body, thread):
        return _Parsed([article])
    if not thread.comments and not capture.is_chosen:
        is_plain = thread.outcome in (Outcome.OK, Outcome.NO_COMMENTS) or not page.is_thread
        return _Parsed([], "page without comments" if is_plain else f"page not read ({thread.outcome})")
    if not thread.site:
        move_to_site(thread, capture.folder)
    return _Parsed([NumberedPage(thread, page.page_number)])
