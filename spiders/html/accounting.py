"""Keep track of pages that must be looked at again once more is known of the site.

Early in a crawl it is not yet known whether a page that gave nothing should have given a thread, which number
in its row counts its comments, or whether its dates put the day first.
"""

from typing import Any

from scrapy.http import Response

from replytree.ledger import Frontier, Lead
from replytree.parsers.site_evidence import SiteEvidence
from replytree.spiders.errors import FetchError
from replytree.spiders.html.discovery import Discovery
from replytree.spiders.html.link_queue import Role, role_of
from replytree.spiders.html.pages import FetchedPage, PageFetcher
from replytree.spiders.html.row_counts import RowFacts
from replytree.spiders.html.shortfalls import Shortfalls, UnreadPosts

_MOST_DOUBTS = 2000
_MOST_BYTES_KEPT = 32 * 2**20
# A site shows its layouts early, so only so many pages without posts are kept.
_MOST_EMPTY_KEPT = 200


class Accounting:
    def __init__(self, frontier: Frontier, cursor: dict[str, Any], discovery: Discovery) -> None:
        self._frontier, self._discovery = frontier, discovery
        # For each lead, the reasons for another look.
        self._doubts: dict[str, dict[str, Any]] = cursor.setdefault("doubts", {})
        self.shortfalls = Shortfalls(cursor.setdefault("shortfalls", {}))
        self.unread = UnreadPosts(cursor.setdefault("unread", {}))
        self._responses: dict[str, dict[str, Response]] = {}
        self._empty: dict[str, tuple[int, Response]] = {}
        self._bytes_kept = 0
        # The first failure of a link that was only being tried out.
        self.first_failure: FetchError | None = None

    def is_loss(self, lead: Lead, error: FetchError) -> bool:
        """Tell whether a failed page is known to matter. If not, it is retried should that become known."""
        role, stats = role_of(lead), self._discovery.stats_of(lead)
        is_expected = role.is_listed and stats.hits > 0
        if lead.thread_id or "role" not in lead.notes or lead.notes.get("is_sure") or "lists" in lead.notes:
            return True
        if is_expected or (error.is_outage and (role is not Role.OTHER or stats.hits or stats.stray_hits)):
            return True
        self.first_failure = self.first_failure or error
        if role.is_listed:
            self._doubt(lead, [], failed=True)
        return False

    def is_unanswered(self, lead: Lead, page: FetchedPage, row: RowFacts | None, site: SiteEvidence) -> bool:
        """Tell whether a listed page of text is a thread whose opening post has no reply."""
        stats = self._discovery.stats_of(lead)
        if not (row and page.thread.root.text and page.anchors) or page.has_posts or page.parsed.unread:
            return False
        count = row["named_count"] or self._discovery.counts.count_in(row)
        # Where the opening post is laid out like its replies, a page without that layout is no thread.
        is_likely = count == 0 or (count is None and site.has_layout and site.layouts[0].opening_odds < 0)
        return is_likely and stats.threads >= 3 and stats.threads > 10 * stats.indexes

    def note_overruled(self, lead: Lead, page: FetchedPage) -> None:
        """Remember a page of posts that was taken for an index, in case its pattern proves one of threads."""
        if not self._discovery.stats_of(lead).is_thread:
            self._doubt(lead, [page], has_posts=True)

    def should_be_thread(self, lead: Lead, page: FetchedPage, row: RowFacts | None) -> bool:
        """Tell whether a page that gave nothing is known to hold a thread or an index."""
        role, stats = role_of(lead), self._discovery.stats_of(lead)
        if not role.is_listed:
            return False
        # A notice of maintenance has none of the site's links.
        is_bare = not page.anchors and page.parsed.kind == "other"
        is_counted = bool(row and (row["named_count"] or self._discovery.counts.count_in(row)))
        if is_counted or (is_bare and (stats.hits or lead.notes.get("is_sure"))):
            return True
        if role is Role.TITLE and stats.is_thread:
            return True
        if role is Role.TITLE or is_bare or page.parsed.kind == "article":
            self._doubt(
                lead,
                [page],
                is_bare=is_bare,
                is_text=page.parsed.kind == "article",
                row=row,
                comments=0,
                pending=page.parsed.pending,
            )
        return False

    def note_thread(self, lead: Lead, pages: list[FetchedPage], row: RowFacts | None, comments: int) -> None:
        """Learn from a thread's row, and note what about the thread is still open."""
        counts = self._discovery.counts
        self.unread.note(lead.key, pages)
        pending = sorted({doubt for page in pages for doubt in page.parsed.pending})
        is_unchecked = (
            row is not None
            and counts.count_in(row) is None
            and any(number > comments for number in row["numbers"].values())
        )
        if row:
            counts.learn(row, comments)
        if pending or (is_unchecked and len(self._doubts) < _MOST_DOUBTS // 10):
            self._doubt(lead, pages, pending=pending, row=row if is_unchecked else None, comments=comments)

    def note_empty(self, lead: Lead, page: FetchedPage, site: SiteEvidence) -> None:
        """Keep a page without posts, in case the site goes on to show a layout that finds some on it."""
        if (
            not lead.notes.get("is_reread")
            and len(self._empty) < _MOST_EMPTY_KEPT
            and self._has_room_for([page])
        ):
            self._empty[lead.key] = site.templates_known, page.response

    def settled(self, pages: PageFetcher) -> list[Lead]:
        """Return the leads whose doubts the crawl has settled against them."""
        leads, evidence = [], pages.evidence
        for key, (known, response) in self._empty.items():
            if known < evidence.templates_known and pages.parse(response).has_posts:
                self._doubts[key] = self._doubts.get(key, {}) | {"pending": ["layout"]}
                self._responses[key] = {key: response}
        for key, doubt in list(self._doubts.items()):
            lead = self._frontier.get(key)
            if lead and self._needs_another_look(lead, doubt, evidence):
                if doubt.get("row"):
                    lead.notes["row_to_check"] = doubt["row"]
                leads.append(lead)
            elif lead and doubt.get("pending"):
                continue
            del self._doubts[key]
        return leads

    def take_responses(self, lead: Lead) -> dict[str, Response]:
        """Return the pages that were kept for another look at a lead, by key."""
        return self._responses.pop(lead.key, {})

    def _needs_another_look(self, lead: Lead, doubt: dict[str, Any], evidence: SiteEvidence) -> bool:
        stats = self._discovery.stats_of(lead)
        count = self._discovery.counts.count_in(doubt["row"]) if doubt.get("row") else None
        return bool(
            (doubt.get("pending") and evidence.settles(tuple(doubt["pending"])))
            or (count is not None and count > doubt["comments"])
            or ((doubt.get("failed") or doubt.get("is_bare")) and stats.hits)
            or (doubt.get("is_text") and stats.has_threads)
            or ("has_posts" in doubt and evidence.has_layout)
            or (("is_bare" in doubt or "has_posts" in doubt) and stats.is_thread)
        )

    def _doubt(self, lead: Lead, pages: list[FetchedPage], **reasons: Any) -> None:
        if len(self._doubts) >= _MOST_DOUBTS or lead.notes.get("is_reread"):
            return
        self._doubts[lead.key] = reasons
        if pages and self._has_room_for(pages):
            self._responses[lead.key] = {page.key: page.response for page in pages}

    def _has_room_for(self, pages: list[FetchedPage]) -> bool:
        self._bytes_kept += sum(len(page.response.body) for page in pages)
        return self._bytes_kept <= _MOST_BYTES_KEPT
