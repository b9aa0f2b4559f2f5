"""Tell comments that a crawl has missed from those that a site counts but no longer shows.

Many sites go on counting removed comments. A shortfall is put down to that only if the page offers no way to
more and has no unread text, most of the site's threads match their counts, no page size caps the threads, and
the site lacks little. A flat board with no trace of removals counts exactly, so it may lack next to none.
"""

import re
from collections import Counter
from typing import Any

from replytree.messages import pluralize
from replytree.outcomes import Outcome
from replytree.parsers.profiles import GENERIC
from replytree.records import Thread
from replytree.spiders.html.indexes import digest
from replytree.spiders.html.pages import FetchedPage
from replytree.spiders.items import Problem

MORE_POSTS = re.compile(
    r"\b(?:more|all|older|earlier|remaining|hidden)\b.{0,20}\b(?:comment|repl|answer|post|child|respons)"
    r"|continue this|rest of|^\W*(?:load|show|view) (?:more|all|\d+)\b",
    re.IGNORECASE,
)
_FEWEST_EXACT = 5
_LEAST_EXACT_SHARE = 0.6
# Of all that a site counts: where it has trees or marks of removed comments, and elsewhere.
_LARGEST_SHARE_PRUNED, _LARGEST_SHARE_UNSHOWN = 0.1, 0.01
_MOST_PAGES_NOTED, _FEWEST_UNREAD = 200, 2
_LARGEST_SHARE_UNREAD = 0.15
_PAGES_MEASURED = 30
_LETTERS_PER_COMMENT = 60


class Shortfalls:
    """Weighs one site's counts. All that it knows is in `saved`, which is JSON."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._saved = saved
        for name in ("threads", "exact", "counted", "unshown", "page_size", "full_pages", "spare_text"):
            saved.setdefault(name, 0)

    def excuse(self, thread: Thread, last_page: FetchedPage, row_count: int | None) -> bool:
        """Note how a thread compares with its count. Return True if nothing on its page shows a loss."""
        saved, size = self._saved, len(last_page.parsed.post_elements)
        if size >= saved["page_size"]:
            saved.update(
                full_pages=saved["full_pages"] + 1 if size == saved["page_size"] else 1, page_size=size
            )
        pruned = (post.deleted or post.parent_source == "nested" for post in thread.comments)
        saved["is_pruned"] = saved.get("is_pruned") or any(pruned)
        if not (counted := thread.comments_expected or row_count):
            return False
        missing = counted - len(thread.comments)
        saved["threads"] += 1
        saved["counted"] += counted
        if missing <= 0:
            saved["exact"] += 1
            if any(case[1].startswith(f"{thread.url} ") for case in saved.get("worst", {}).values()):
                del saved["worst"]
            if saved["exact"] <= _PAGES_MEASURED:
                saved["spare_text"] = max(saved["spare_text"], _spare_text(last_page))
            return False
        if _offers_more(last_page):
            return False
        saved["unshown"] += missing
        detail = f"{thread.url} gave {len(thread.comments)} of {counted} comments"
        spare = _spare_text(last_page) - _LETTERS_PER_COMMENT * missing
        # Only the worst case of each kind is kept.
        for name, value in (("missing", missing), ("size", size), ("spare", spare)):
            worst, case = saved.setdefault("worst", {}), [value, detail, missing]
            worst[name] = max(worst.get(name, case), case)
        return True

    def problem(self) -> Problem | None:
        """Return the shortfall that the site as a whole does not explain. It stands until it is made good."""
        saved = self._saved
        if not (worst := saved.get("worst")):
            return None
        is_usual = saved["exact"] >= max(_FEWEST_EXACT, _LEAST_EXACT_SHARE * saved["threads"])
        share = _LARGEST_SHARE_PRUNED if saved.get("is_pruned") else _LARGEST_SHARE_UNSHOWN
        if not is_usual or saved["unshown"] > share * saved["counted"]:
            return Problem(Outcome.INCOMPLETE, worst["missing"][1])
        size, detail, missing = worst["size"]
        if size == saved["page_size"] and (saved["full_pages"] > 2 or 5 * missing > size):
            return Problem(Outcome.INCOMPLETE, detail)
        if worst["spare"][0] > 1.2 * saved["spare_text"] + _LETTERS_PER_COMMENT:
            return Problem(Outcome.INCOMPLETE, worst["spare"][1])
        del saved["worst"]
        return None


class UnreadPosts:
    """Weighs what one site's pages show beyond the posts that were read. `saved` is JSON.

    One sign is a run of dated blocks. The other is much prose that was not stored. Neither counts if it is
    on several pages, as a sidebar is.
    """

    def __init__(self, saved: dict[str, Any]) -> None:
        self._saved = saved
        # For each lead: a page, how many dated blocks it has, and a digest of their dates.
        self._dated: dict[str, list[Any]] = saved.setdefault("dated", {})
        # For each page of this run: the length of its stored text, and that of each other paragraph by hash.
        self._prose: dict[str, tuple[int, dict[int, int]]] = {}

    def note(self, key: str, pages: list[FetchedPage]) -> None:
        self._dated.pop(key, None)
        page = max(pages, key=lambda page: len(page.parsed.unread))
        if (dates := page.parsed.unread) and len(self._dated) < _MOST_PAGES_NOTED:
            self._dated[key] = [page.url, len(dates), digest(dates)]
        page = pages[0]
        if page.thread.platform == GENERIC and (
            page.url in self._prose or len(self._prose) < _MOST_PAGES_NOTED
        ):
            root = "".join(page.thread.root.text.replace(">", "").split())
            pieces = ("".join(piece.replace(">", "").split()) for piece in page.pieces_outside_posts())
            spare = {
                hash(piece): len(piece)
                for piece in pieces
                if len(piece) > _LETTERS_PER_COMMENT and piece not in root
            }
            self._prose[page.url] = sum(len(post.text) for post in page.thread.posts), spare

    def problem(self) -> Problem | None:
        if len(self._prose) >= _FEWEST_EXACT:
            self._saved["prose"] = self._page_with_unread_prose()
        if url := self._saved.get("prose"):
            return Problem(
                Outcome.INCOMPLETE, f"{url} and other pages have much text that was not read as posts"
            )
        repeats = Counter(dates for _, _, dates in self._dated.values())
        own = [(count, url) for url, count, dates in self._dated.values() if repeats[dates] == 1]
        if sum(count for count, _ in own) < _FEWEST_UNREAD:
            return None
        count, url = max(own)
        detail = f"{url} seems to have {pluralize(count, 'post')} that could not be read"
        return Problem(Outcome.INCOMPLETE, detail + f", as do {len(own) - 1} more pages" * (len(own) > 2))

    def _page_with_unread_prose(self) -> str | None:
        repeats = Counter(piece for _, spare in self._prose.values() for piece in spare)
        unread = {
            url: sum(size for piece, size in spare.items() if repeats[piece] == 1)
            for url, (_, spare) in self._prose.items()
        }
        stored = sum(size for size, _ in self._prose.values())
        is_much = (
            sum(unread.values()) > _LARGEST_SHARE_UNREAD * stored and sum(map(bool, unread.values())) > 2
        )
        return max(unread, key=unread.__getitem__) if is_much else None


def _offers_more(page: FetchedPage) -> bool:
    labels = ("".join(map(str, each.itertext())).strip() for each in page.parsed.tree.iter("a", "button"))
    has_pager = any(turn == 2 and not page.is_in_post(anchor) for anchor, turn in page.turns)
    return has_pager or any(len(label) < 40 and MORE_POSTS.search(label) for label in labels)


def _spare_text(page: FetchedPage) -> int:
    """Return how much of a page's text is in neither its posts nor its article."""
    is_article = len(page.parsed.post_elements) <= len(page.thread.comments)
    article = len(page.thread.root.text) if is_article else 0
    return len(page.text_outside_posts()) - len(page.thread.title or "") - article
