"""Find the links on a site's pages that may lead to threads, and give each its role in the queue."""

import re
from dataclasses import dataclass, field
from typing import Any

from replytree.ledger import Lead, Priority
from replytree.spiders.base import SiteSpider
from replytree.spiders.html.addresses import PageName, is_under, page_key
from replytree.spiders.html.anchors import Anchor
from replytree.spiders.html.index_pagers import IndexPage, other_pages
from replytree.spiders.html.indexes import IndexLayout, Row, digest, is_heading, named_count
from replytree.spiders.html.link_queue import LinkQueue, Result, Role, role_of
from replytree.spiders.html.messages import MessageGroup, MessageLists
from replytree.spiders.html.pages import FetchedPage, PageFetcher
from replytree.spiders.html.patterns import AddressPatterns, PatternStats
from replytree.spiders.html.row_counts import RowCounts, RowFacts
from replytree.spiders.html.updates import Updates

# How many pages in a row may be followed that list no known kind of thread.
MOST_HOPS = 4
_DISCUSSION_WORDS = re.compile(
    r"\W*(?:the |our |all )?(?:(?:support |discussion |user )?for(?:ums?|en|os?|a)|(?:message )?boards?"
    r"|community|discussions?|talk|blog|archives?|categories|diskussion|форумы?|обсуждение|论坛|掲示板|פורום)\W*",
    re.IGNORECASE,
)
_SHALLOW = re.compile(r"/[^/\d]*(?:/[^/\d]*\.\w+[^/\d]*)?")


@dataclass
class _IndexFindings:
    """Collects what one index page has added."""

    new_threads: int = 0
    new_links: int = 0
    new_strays: int = 0
    known_threads: int = 0
    changed_rows: int = 0
    # The pattern of the weightiest list.
    main_pattern: str | None = None
    patterns: set[str] = field(default_factory=set)
    known: list[Lead] = field(default_factory=list)

    @property
    def result(self) -> Result:
        if self.new_threads:
            return Result.NEW_THREADS
        if self.known_threads:
            return Result.KNOWN_THREADS
        return Result.NEW_LINKS if self.new_links else Result.NOTHING


class Discovery:
    """Follows the links of one site or section.

    `folder` is the part of the site in which any link may be followed. Elsewhere only lists and pagers are.
    """

    def __init__(
        self, spider: SiteSpider, pages: PageFetcher, start: FetchedPage, folder: str | None, *, is_blog: bool
    ) -> None:
        self._frontier, self._start, self._is_blog = spider.frontier, start, is_blog
        self.folder = folder
        self.is_rerun = "has_run" in spider.cursor
        self.patterns = AddressPatterns(spider.cursor.setdefault("patterns", {}))
        self.counts = RowCounts(spider.cursor.setdefault("counts", {}))
        self.queue = LinkQueue(spider.frontier, self.patterns)
        self.updates = Updates(spider.frontier, self.patterns, self.counts)
        self.messages = MessageLists(pages, spider.cursor.setdefault("messages", {}))
        self._has_profile = bool(spider.options.profile)
        # The best role in which each link was offered in this run.
        self._seen: dict[str, int] = {start.key: -1, page_key(spider.url): -1}
        self._listed = {"/"}
        self._index_pages: set[object] = set()
        self._start_lists_threads = False

    def stats_of(self, lead: Lead) -> PatternStats:
        return self.patterns.stats(self.patterns.pattern_of(lead.key))

    def is_listed(self, key: str) -> bool:
        """Tell whether a link is known to lead to an index, or was the title of a row."""
        return key in self._listed

    def is_thread(self, key: str) -> bool:
        return self.patterns.stats(self.patterns.pattern_of(key)).is_thread

    def mark_listed(self, key: str) -> None:
        self._listed.add(key)

    def mark_read(self, key: str) -> None:
        self._seen[key] = -1
        self.queue.discard(key)

    def was_read(self, key: str) -> bool:
        return self._seen.get(key) == -1

    def offer(self, lead: Lead, role: Role, priority: Priority = Priority.BACKFILL) -> bool:
        """Pass a link to the queue. Return whether it is new."""
        before = self._seen.get(lead.key)
        if before is not None and before <= role:
            return False
        self._seen[lead.key] = lead.notes["role"] = int(role)
        pattern = self.patterns.pattern_of(lead.key, is_new=before is None and role is not Role.TITLE)
        if self.patterns.has_threads(pattern):
            lead.notes.pop("via", None)
        return self.queue.offer(lead, pattern, priority)

    def read_thread_links(self, pages: list[FetchedPage], own_keys: set[str]) -> None:
        """Offer the links on a thread's pages, as posts and menus lead to threads that no index lists."""
        for page in pages if self.folder is not None and not self._has_profile else ():
            names = {post.author for post in page.thread.comments}
            for anchor in page.onward_anchors:
                if anchor.key in self._seen or anchor.key in own_keys or isinstance(anchor.turn, int):
                    continue
                self._offer_stray(anchor, {})
                if anchor.text in names and page.is_in_post(anchor):
                    self.patterns.stats(self.patterns.pattern_of(anchor.key)).people += 1

    def read_index(self, lead: Lead, page: FetchedPage, *, turns_pages: bool) -> Result:
        """Offer the links on a page that is no thread, and say what they have added."""
        if lead.notes.get("is_outside") or (distance := lead.notes.get("distance", 0)) >= MOST_HOPS:
            return Result.NOTHING
        layout, found = IndexLayout(), _IndexFindings()
        for group in (groups := self.messages.groups(page)):
            self._offer_messages(group, found)
        rows = [row for row in self._rows(page, layout) if not (groups and row.title.key in self._seen)]
        listing = lead.notes.get("listing", page.key)
        notes: dict[str, Any] = {}
        if page is not self._start and not any(self.patterns.has_threads(self._pattern(row)) for row in rows):
            via = [*lead.notes.get("via", ()), (self.patterns.pattern_of(lead.key), role_of(lead))]
            # Articles that link only to their neighbours may go on for long before one has comments.
            is_step = (
                page.parsed.kind == "article" and page.may_get_comments and not self.patterns.any_threads()
            )
            notes = {"distance": distance + (not is_step), "via": via[-MOST_HOPS:]}
        for row in rows:
            self._offer_title(row, lead, listing, notes, found)
        pagers = other_pages(page.anchors, rows, page.key, listing)
        if not (self._has_profile and page.parsed.thread_links):
            self._offer_others(lead, page, layout, rows, pagers, notes, found)
            if pagers and not rows and found.new_strays <= 4 and role_of(lead) is not Role.PAGER:
                # Where nothing is listed, numbers name months or volumes.
                self._offer_others(lead, page, layout, rows, [], notes, found)
                pagers = [pager for pager in pagers if pager.anchor.key not in self._seen]
        content = digest(sorted(row.title.key for row in rows))
        # Past its end, an index shows its last page again, or an empty one for ever.
        if turns_pages and (
            found.new_threads or found.new_strays > 4 or (listing, content) not in self._index_pages
        ):
            self._offer_pagers(lead, listing, pagers, notes, found)
        if turns_pages:
            self._index_pages.add((listing, content))
        is_source = role_of(lead) is Role.TITLE or found.new_links or found.new_threads >= 3
        if is_source and role_of(lead) is not Role.PAGER and (rows or groups or page.parsed.kind == "index"):
            lead.notes["lists"] = sorted(found.patterns)[:10]
        return found.result

    def _rows(self, page: FetchedPage, layout: IndexLayout) -> list[Row]:
        rows = layout.rows(page.anchors, page.key)
        if named := {page_key(url) for url in (*page.parsed.thread_links, *page.parsed.index_links)}:
            if self._has_profile and page.parsed.thread_links:
                rows = [row for row in rows if row.title.key in named]
            named -= {row.title.key for row in rows}
            rows += [Row(anchor, anchor.element) for anchor in page.anchors if anchor.key in named]
        unique: dict[str, Row] = {}
        for row in rows:
            if unique.setdefault(row.title.key, row) is row and row.title.key not in self._seen:
                self.patterns.pattern_of(row.title.key, is_new=True)
        rows = list(unique.values())
        if page is self._start and rows:
            self._start_lists_threads = self._pattern(rows[0]) != self.patterns.pattern_of(page.key)
        return [row for row in rows if self._is_in_scope(row.title.key)]

    def _offer_messages(self, group: MessageGroup, found: _IndexFindings) -> None:
        """Offer a thread by its first message, or add the replies that a known one lacks."""
        key, notes = group.first.key, {"replies": group.replies, "depth_cap": group.depth_cap}
        self._seen |= dict.fromkeys(map(page_key, group.replies), -1)
        found.patterns.add(self.patterns.pattern_of(key))
        if self.offer(Lead(key, group.first.url, notes=notes | {"is_sure": True}), Role.TITLE):
            found.new_threads += 1
            found.new_links += 1
        elif (known := self._frontier.get(key)) and (before := known.notes.get("replies")) is not None:
            found.known_threads += 1
            replies = before | {url: parent or before.get(url) for url, parent in group.replies.items()}
            if replies != before:
                cap = group.depth_cap or known.notes["depth_cap"]
                self._frontier.annotate(key, {"replies": replies, "depth_cap": cap, "validators": {}})
                self._frontier.want(known)

    def _pattern(self, row: Row) -> str:
        return self.patterns.pattern_of(row.title.key)

    def _is_in_scope(self, key: str) -> bool:
        """Tell whether a listed page can belong to the start page, as against being above it or beside it."""
        if is_under(key, self.folder):
            return True
        is_above = "?" not in key and is_under(self._start.key, key.rstrip("/"))
        is_beside = self._start_lists_threads and (
            self.patterns.pattern_of(key) == self.patterns.pattern_of(self._start.key)
        )
        return not is_above and not is_beside

    def _offer_title(
        self, row: Row, index: Lead, listing: str, notes: dict[str, Any], found: _IndexFindings
    ) -> None:
        key, text, pattern = row.title.key, row.text(), self._pattern(row)
        facts = RowFacts(
            numbers=row.numbers(),
            marks=row.marks(),
            named_count=named_count(text),
            shows_last_post=row.shows_last_post(text),
        )
        lead = Lead(key, row.title.url, notes=notes | {"rows": {listing: facts}, "unread_row": listing})
        if self._is_blog and self.folder is None:
            # A blog's section lists posts, and any list among them is another section.
            lead.notes["is_outside"] = True
        stats = self.patterns.stats(pattern)
        found.patterns.add(pattern)
        found.main_pattern = found.main_pattern or pattern
        self._listed.add(key)
        if self.offer(lead, Role.TITLE, Priority.NEW if index.visited else Priority.BACKFILL):
            found.new_threads += stats.hits > 0 or stats.has_threads
            found.new_links += 1
        elif known := self._frontier.get(key):
            found.known_threads += stats.has_threads
            found.changed_rows += self.updates.note_row(known, listing, facts)
            found.known.append(known)

    def _offer_others(
        self,
        lead: Lead,
        page: FetchedPage,
        layout: IndexLayout,
        rows: list[Row],
        pagers: list[IndexPage],
        notes: dict[str, Any],
        found: _IndexFindings,
    ) -> None:
        """Offer the links that are neither titles nor pagers."""
        row_of = {anchor.element: row for row in rows for anchor in row.others}
        own_path = page.key.partition("?")[0]
        turning = {pager.anchor.key for pager in pagers}
        # A stray link to a page that lists nothing leads on only to patterns that have yielded.
        is_remote = bool(notes) and role_of(lead) is Role.OTHER and self.patterns.any_threads()
        for anchor in page.onward_anchors:
            if anchor.key in self._seen or anchor.key in turning:
                continue
            row, pattern = row_of.get(anchor.element), self.patterns.pattern_of(anchor.key)
            if row and PageName.of(row.title.key).is_in(anchor.key):
                # It leads into the row's own thread, unless the title proves to lead to an article alone.
                if (
                    not self.patterns.stats(title_pattern := self._pattern(row)).threads
                    and title_pattern != pattern
                ):
                    self._offer_stray(anchor, notes | {"alias_of": title_pattern}, anywhere=True)
                continue
            # Where nothing is listed, a step back leads to the article before.
            is_back = anchor.turn == 1 or (
                anchor.turn == "previous" and (rows or page.parsed.kind != "article")
            )
            if is_back and (row is None or anchor.key.partition("?")[0] == own_path):
                continue
            has_yielded = self.patterns.has_yielded(pattern)
            if is_remote and not has_yielded and not _DISCUSSION_WORDS.fullmatch(anchor.text):
                continue
            if is_under(anchor.key, self.folder):
                is_menu = (
                    page is self._start
                    and row is None
                    and _SHALLOW.fullmatch(anchor.key, len(self.folder or ""))
                )
                is_new = self._offer_stray(anchor, notes, is_menu=bool(is_menu))
            elif self._is_blog and not is_heading(anchor.element):
                # A blog's index shows whole posts, whose links may lead out of the section.
                continue
            elif not layout.is_furniture(anchor) and self._is_in_scope(anchor.key):
                is_new = self._offer_stray(anchor, notes | {"is_outside": True}, anywhere=True)
            else:
                continue
            found.new_strays += is_new
            if is_new and self.patterns.has_threads(pattern):
                stats = self.patterns.stats(pattern)
                found.new_threads += bool(stats.stray_hits or not stats.stray_misses)

    def _offer_stray(
        self, anchor: Anchor, notes: dict[str, Any], *, is_menu: bool = False, anywhere: bool = False
    ) -> bool:
        key = anchor.key
        if anchor.is_view or not (anywhere or is_under(key, self.folder)):
            return False
        role = Role.MENU if is_menu or _DISCUSSION_WORDS.fullmatch(anchor.text) else Role.OTHER
        return self.offer(Lead(key, anchor.url, notes=dict(notes)), role)

    def _offer_pagers(
        self, lead: Lead, listing: str, pagers: list[IndexPage], notes: dict[str, Any], found: _IndexFindings
    ) -> None:
        """Offer an index's other pages. One that only repeats other indexes is checked at its end alone."""
        is_main = lead.notes.get("is_main", role_of(lead) is Role.TITLE)
        own_number = lead.notes.get("page_number", 1)
        later = sorted(
            (page for page in pagers if (page.number or 0) > own_number), key=lambda page: page.added
        )
        if lead.visited:
            has_news = found.new_links or found.changed_rows
            if not (has_news or (not self._is_blog and self.updates.may_hide_changes(found.known))):
                return
            pagers = later[:1] or [page for page in pagers if page.number is None] or pagers
        elif found.result is Result.NOTHING and found.new_strays <= 4:
            return
        elif found.result is Result.KNOWN_THREADS and not is_main and any(page.number for page in pagers):
            pagers = later[-1:]
        is_sure = bool(found.new_threads or (found.known_threads and (is_main or lead.visited)))
        for page in pagers:
            if (name := (listing, page.added or page.anchor.key)) in self._index_pages:
                continue
            self._index_pages.add(name)
            facts = {
                "listing": listing,
                "is_main": is_main,
                "is_sure": is_sure,
                "page_number": page.number or 1,
                "lists_pattern": found.main_pattern,
            }
            following = Lead(page.anchor.key, page.anchor.url, notes=notes | facts)
            following.notes["distance"] = lead.notes.get("distance", 0)
            if not self.offer(following, Role.PAGER) and lead.visited:
                self._frontier.want(following, Priority.NEW)
