"""Keep what one site's pages have shown, so that each is read in the light of the others."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from replytree.parsers.dates import DayOrderVote
from replytree.parsers.words.hints import stem

# "opening" and "article" say what a page's first post was taken for, or what it was taken to answer.
Doubt = Literal["day_order", "layout", "opening", "article"]
SURE = 0.9
# The least log-odds where a page has a plain sign of whether its first post is the root.
ODDS_OF_SIGN = 3
# A built-in profile that has read several posts on so many pages is proven.
PAGES_OF_PROOF = 3
_MOST_LAYOUTS = 8
_MOST_BLOCKS = 200
# A block of posts that was on so many other pages is the template's.
_PAGES_OF_BOILERPLATE = 2


@dataclass(slots=True)
class SiteLayout:
    """Says in CSS where a site puts its posts and their fields. A field that is empty is not known."""

    select: str
    siblings: bool = False
    author: str = ""
    time: str = ""
    text: str = ""
    # Where `select` picks other things too, the path from a post to a field that only posts have.
    mark: str = ""
    # Where `select` picks any paragraph or heading, the place in a run of the line that has the post's date.
    date_at: int | None = None
    # How many pages have shown it, and the sum of their log-odds that the first post opens the thread.
    pages: int = 0
    opening_odds: float = 0
    # The sum of those pages' probabilities of holding a conversation.
    support: float = 0
    # How many pages had their texts at each path, until one path is settled.
    text_votes: dict[str, int] = field(default_factory=dict)

    @property
    def is_text_settled(self) -> bool:
        votes = self.text_votes.get(self.text, 0)
        return votes >= PAGES_OF_PROOF and 2 * votes > sum(self.text_votes.values())

    def vote_for_text(self, path: str) -> None:
        if not self.is_text_settled and (path in self.text_votes or len(self.text_votes) < _MOST_LAYOUTS):
            self.text_votes[path] = self.text_votes.get(path, 0) + 1
            self.text = max(self.text_votes, key=self.text_votes.__getitem__)

    @property
    def is_specific(self) -> bool:
        """Return whether it asks for so much that other things are unlikely to fit it."""
        is_named = not self.select.rpartition(" ")[2].isalnum()
        return self.date_at is not None or is_named + sum(map(bool, (self.author, self.time, self.text))) > 1

    @property
    def is_trusted(self) -> bool:
        """Return whether one sure page has shown it, or two that were less sure."""
        return self.support >= SURE


@dataclass(slots=True)
class SiteEvidence:
    """Holds the evidence of one site, and none of its text. `read_page` uses it and adds to it."""

    day_order: DayOrderVote = field(default_factory=DayOrderVote)
    # The commonest first.
    layouts: list[SiteLayout] = field(default_factory=list)
    # For a digest of the posts of each recent page, digests of the titles that they were under.
    blocks: dict[str, list[str]] = field(default_factory=dict)
    # How many pages each built-in profile has read several posts on.
    platforms: dict[str, int] = field(default_factory=dict)
    # Some page had replies in other markup than its posts.
    has_two_levels: bool = False
    # False where no other page will follow, so that nothing need be learnt.
    is_kept: bool = True

    @classmethod
    def from_json(cls, saved: Mapping[str, Any] | None) -> "SiteEvidence":
        saved = saved or {}
        return cls(
            DayOrderVote(**saved.get("day_order", {})),
            [SiteLayout(**layout) for layout in saved.get("layouts", ())],
            {block: list(titles) for block, titles in saved.get("blocks", {}).items()},
            dict(saved.get("platforms", {})),
            saved.get("has_two_levels", False),
        )

    def to_json(self) -> dict[str, Any]:
        """Return plain data, without the blocks that were on one page only."""
        return asdict(self) | {"blocks": {key: list(seen) for key, seen in self.blocks.items() if seen[1:]}}

    def settles(self, doubts: Iterable[str]) -> bool:
        """Return whether a page that had these doubts may now read differently."""
        odds = self.layouts[0].opening_odds if self.layouts else 0
        known = {
            "day_order": self.day_order.is_day_first is not None,
            "layout": self.has_layout or bool(self.platforms),
            "opening": odds < 0,
            "article": odds > 0,
        }
        return any(known.get(doubt) for doubt in doubts)

    @property
    def has_layout(self) -> bool:
        return any(layout.is_trusted for layout in self.layouts)

    @property
    def templates_known(self) -> int:
        """Return how many layouts are trusted and profiles proven."""
        proven = (pages >= PAGES_OF_PROOF for pages in self.platforms.values())
        return sum(layout.is_trusted for layout in self.layouts) + sum(proven)

    def add_layout(self, found: SiteLayout, probability: float, *, is_believed: bool = True) -> SiteLayout:
        """Count a page with this layout, and return the layout as it is kept.

        Posts that were not believed still add support, so that many doubtful pages make one sure layout.
        """
        kept = next((layout for layout in self.layouts if layout.select == found.select), None)
        if kept is None:
            kept = found
            self.layouts[_MOST_LAYOUTS - 1 :] = [found]
        kept.pages += is_believed
        kept.support += probability
        self.layouts.sort(key=lambda layout: -layout.pages)
        return kept

    def add_bare_article(self) -> None:
        """Count a thread's page without posts, which shows that the root is not laid out like them."""
        if self.layouts and self.layouts[0].is_trusted:
            self.layouts[0].opening_odds -= ODDS_OF_SIGN

    def is_boilerplate(self, text: str, title: str, *, is_noted: bool = True) -> bool:
        """Return whether a block of text has been under several other titles."""
        return self.is_kept and self.titles_with(text, title, is_noted=is_noted) >= _PAGES_OF_BOILERPLATE

    def titles_with(self, text: str, title: str, *, is_noted: bool = True) -> int:
        """Note a block of text under a page's title, and return under how many others it was of late."""
        block, title = _checksum(text), _checksum(stem(title))
        others = [other for other in self.blocks.get(block, ()) if other != title]
        if is_noted:
            self.blocks.pop(block, None)
            self.blocks[block] = [*others[:_PAGES_OF_BOILERPLATE], title]
        if len(self.blocks) > _MOST_BLOCKS:
            del self.blocks[next(iter(self.blocks))]
        return len(others)


def _checksum(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
