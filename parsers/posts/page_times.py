"""Settle the times of a page's posts together, as one date often explains the others."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo

from replytree.parsers.dates import DayOrderVote, day_first_by_order, resolve_dates, settle_day_first
from replytree.parsers.dates.written import NO_YEAR, WrittenDate, numeric_dates
from replytree.parsers.posts.timestamps import NO_TIMESTAMP, Timestamp, When, page_zone
from replytree.parsers.tree.document import Document
from replytree.records import Thread


def set_times(
    thread: Thread,
    stamps: Mapping[str, Timestamp],
    document: Document,
    zone: tzinfo | None,
    date_order: str,
    site_vote: DayOrderVote,
) -> bool:
    """Give each post, still in display order, its `created_at`, and add the page's dates to the site's vote.

    Return whether the order of day and month is still unproven.
    """
    found = [stamps.get(post.post_id, NO_TIMESTAMP).when for post in thread.posts]
    written = [when for when in found if isinstance(when, WrittenDate)]
    if zone is None and any(when and not (isinstance(when, datetime) and when.tzinfo) for when in found):
        zone = page_zone(document, list(stamps.values()))
    for when in written if thread.comments else ():
        site_vote.add(when)
    is_given, is_unproven = date_order != "auto", False
    day_first = date_order == "day-first" if is_given else None
    if not is_given and any(len(when.days) > 1 for when in written):
        # The page's own posts come first, as a site may have changed its format.
        is_proven = any(when.day_first is not None for when in written)
        day_first = None if is_proven else site_vote.is_day_first
        if day_first is None:
            day_first, is_unproven = _day_first(thread, found, document), not is_proven
    found = _without_doubtful_years(found, thread.fetched_at)
    dates = resolve_dates(
        found, zone=zone, now=thread.fetched_at, day_first=day_first, is_order_given=is_given
    )
    for post, time in zip(thread.posts, dates.times, strict=True):
        post.created_at = time or post.created_at
    thread.utc_assumed = dates.utc_assumed
    return is_unproven


def _day_first(thread: Thread, found: list[When], document: Document) -> bool | None:
    """Decide the order from the posts' dates, then the template's, the language and the posts' order."""
    written = [when for when in found if isinstance(when, WrittenDate)]
    if not any(when.day_first is not None for when in written):
        typed = " ".join(post.text for post in thread.posts)
        pieces = (piece for piece in document.root.itertext() if 5 < len(piece) < 200)
        written += [when for piece in pieces if piece.strip() not in typed for when in numeric_dates(piece)]
    day_first = settle_day_first(written, document.language)
    if day_first is not None:
        return day_first
    dated = {post.post_id: _as_written(when) for post, when in zip(thread.posts, found, strict=True) if when}
    root = dated.get(thread.root.post_id)
    siblings = defaultdict(list)
    steps = []
    for post in thread.comments:
        if when := dated.get(post.post_id):
            siblings[post.parent_id].append(when)
            steps.append([early for early in (dated.get(post.parent_id or "", root), when) if early])
    by_descent = day_first_by_order(steps)
    return day_first_by_order([*steps, *siblings.values()]) if by_descent is None else by_descent


def _as_written(when: datetime | WrittenDate) -> WrittenDate:
    if isinstance(when, WrittenDate):
        return when
    # A day early, as its zone may differ from that of the written dates.
    return WrittenDate(0, 0, (when.date() - timedelta(days=1),))


def _without_doubtful_years(found: list[When], now: datetime | None) -> list[When]:
    """Drop dates whose year cannot be known.

    A missing year means the latest, unless the site never shows one and the article is older than that.
    """
    root, *comments = found
    opened = _as_written(root).days if root else ()
    if not now or not opened or opened[0].year == NO_YEAR or (now.date() - opened[0]).days < 365:
        return found
    years = {when.days[0].year for when in comments if isinstance(when, WrittenDate) and when.days}
    return [root, *([None] * len(comments))] if years == {NO_YEAR} else found
