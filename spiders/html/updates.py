"""Decide what a rerun reads again: indexes, their changed rows, and threads that no row covers."""

from collections.abc import Iterable
from itertools import islice, pairwise

from replytree.ledger import Frontier, Lead, Priority
from replytree.spiders.html.patterns import AddressPatterns
from replytree.spiders.html.row_counts import RowCounts, RowFacts

# Each run looks at this many of the pages that only a visit can show to have changed.
MOST_INDEXES_WATCHED = 200
MOST_THREADS_WATCHED = 50
_MOST_LISTINGS = 3


class Updates:
    def __init__(self, frontier: Frontier, patterns: AddressPatterns, counts: RowCounts) -> None:
        self._frontier, self._patterns, self._counts = frontier, patterns, counts

    def watch_indexes(self) -> None:
        """Queue the indexes that have led somewhere, unless a row on another index shows their last post."""
        leads = (lead for lead in self._frontier.with_note("lists") if self._is_watched(lead))
        for lead in list(islice(leads, MOST_INDEXES_WATCHED)):
            self._frontier.want(lead, Priority.NEW)

    def watch_threads(self) -> None:
        """Queue the latest threads whose new comments no index row would show."""
        leads = (lead for lead in self._frontier.stored() if "signature" in lead.notes)
        hidden = [lead for lead in leads if not any(map(self._counts.has_count, _rows(lead)))]
        for lead in sorted(hidden, key=lambda lead: not lead.comments)[:MOST_THREADS_WATCHED]:
            self._frontier.want(lead, Priority.REVISIT)

    def note_row(self, known: Lead, listing: str, row: RowFacts) -> bool:
        """Compare a row with the last one of its listing, and queue its page if it has changed."""
        rows: dict[str, RowFacts] = dict(known.notes.get("rows", {}))
        if before := rows.pop(listing, None):
            has_changed = self._counts.has_changed(before, row)
        else:
            has_changed = bool(known.thread_id) and self._counts.count_in(row) not in (None, known.comments)
        if before is None or has_changed or not known.visited:
            rows = dict(list(rows.items())[1 - _MOST_LISTINGS :]) | {listing: row}
            unread = {"unread_row": listing} if has_changed or not known.visited else {}
            self._frontier.annotate(known.key, {"rows": rows, **unread})
        if has_changed and known.visited:
            self._frontier.want(known)
        return has_changed

    def may_hide_changes(self, listed: list[Lead]) -> bool:
        """Tell whether an unchanged index page leaves it open that rows on its later pages have changed.

        It does not if threads with new posts move to the top, which shows in the times of those listed.
        """
        if not any(self._counts.shows_changes(row) for lead in listed for row in _rows(lead)):
            return False
        times = [lead.notes["times"] for lead in listed if lead.notes.get("times")]
        by_start, by_last_post = (_out_of_order(each[which] for each in times) for which in (0, 1))
        return not (by_last_post < by_start and 5 * by_last_post <= len(times))

    def _is_watched(self, lead: Lead) -> bool:
        is_covered = any(row["shows_last_post"] for row in _rows(lead))
        patterns = [*lead.notes["lists"], self._patterns.pattern_of(lead.key)]
        return not is_covered and any(self._patterns.stats(pattern).hits for pattern in patterns)


def _rows(lead: Lead) -> Iterable[RowFacts]:
    rows: dict[str, RowFacts] = lead.notes.get("rows", {})
    return rows.values()


def _out_of_order(times: Iterable[float]) -> int:
    return sum(later > earlier for earlier, later in pairwise(times))
