"""Tell true reply links from those that a site could not have recorded. docs/dataset.md gives the rules.

Every function takes threads that have been through `assemble`.
"""

import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from replytree.records import TRUE_SOURCES, Post, Thread

# A site is flat after this many comments in a row that could have been replies and were not.
_SHORTEST_FLAT_RUN = 30
# An owner can reply from the dashboard of a flat site, or below a cap, so one link in this many is let pass.
_STRAY = 50
_CHANCE = 1e-4
# A level is a cap if the trend above it promises this many replies below it, and they are missing.
_FEWEST_MISSING = 15
# Where replies can go deeper, most that follow another in their branch do. This many that do not show a cap.
_FEWEST_LATER_REPLIES = 5
# How far into a text the name of the person addressed is sought.
_ADDRESS_LENGTH = 60


@dataclass(frozen=True, kw_only=True)
class LinkRules:
    """These rules say which links a site could not record."""

    # No threading at any time.
    flat: bool = False
    # Unix time before which there was no threading.
    flat_until: float | None = None
    # The deepest level that readers can write at; a top-level comment is at 1.
    depth_cap: int | None = None

    def apply(self, thread: Thread) -> None:
        """Unlabel or mark the thread's links. A cap that the thread already has is kept."""
        if self.flat or self.flat_until is not None:
            unlabel(thread, before=None if self.flat else self.flat_until)
        if cap := thread.depth_cap or self.depth_cap:
            mark_capped(thread, cap)


@dataclass
class LinkEvidence:
    """Collect what one site's threads show of its threading. Add them before any rule is applied."""

    # How many comments there are at each depth.
    depths: Counter[int] = field(default_factory=Counter)
    # Unix times of replies, and of top-level comments that had an earlier comment to answer.
    reply_times: "array[float]" = field(default_factory=lambda: array("d"))
    top_level_times: "array[float]" = field(default_factory=lambda: array("d"))
    # Replies to a top-level comment that follow another. One that addresses its author counts in full.
    later_replies: int = 0

    def add(self, thread: Thread) -> None:
        depth_of, root_id = comment_depths(thread), thread.root.post_id
        for post in thread.comments:
            if post.parent_source in (*TRUE_SOURCES, "capped"):
                self.depths[depth_of[post.post_id]] += 1
                if post.parent_id != root_id:
                    self.reply_times.append(_time(post))
                elif post.position > 1:
                    self.top_level_times.append(_time(post))
        authors: dict[str | None, list[str | None]] = {
            post.post_id: [post.author] for post in thread.comments if post.parent_id == root_id
        }
        for post in thread.comments:
            if (
                self.later_replies < _FEWEST_LATER_REPLIES
                and post.parent_source != "quoted"
                and post.parent_id in authors
            ):
                self.add_reply(post.text, authors[post.parent_id])
                authors[post.parent_id].append(post.author)

    def add_reply(self, text: str, authors: Sequence[str | None]) -> None:
        """Weigh a reply at depth 2. `authors` wrote the comment above it, and then its earlier replies."""
        others = {name for name in authors[1:] if name and name != authors[0]}
        is_addressed = any(addresses(text, name) for name in others)
        self.later_replies += _FEWEST_LATER_REPLIES if is_addressed else len(authors) > 1

    @property
    def has_two_levels(self) -> bool:
        """Say whether the site shows every reply directly under a top-level comment."""
        return self.later_replies >= _FEWEST_LATER_REPLIES and self.lacks_depth_3

    @property
    def lacks_depth_3(self) -> bool:
        return self.depths[3] * _STRAY < self.depths[2]

    def rules(self) -> LinkRules:
        depth_cap = 2 if self.has_two_levels else _piled_depth(self.depths)
        if len(self.top_level_times) < _SHORTEST_FLAT_RUN:
            return LinkRules(depth_cap=depth_cap)
        if not self.reply_times:
            return LinkRules(flat=True)
        threading_began = self._threading_began()
        if threading_began == math.inf:
            return LinkRules(flat=True)
        return LinkRules(flat_until=threading_began, depth_cap=depth_cap)

    def _threading_began(self) -> float | None:
        """Return the time of the reply that ends the first flat run, or None if it could be chance."""
        import numpy as np  # Late, so that parsing one threaded page does without it.

        replies, others = np.sort(self.reply_times), np.sort(self.top_level_times)
        ends = np.append(replies, math.inf)
        # Undated comments are before nothing, so they never make a threaded site look flat.
        others_before = np.searchsorted(others, ends)
        flatness = others_before - _STRAY * np.arange(len(ends))
        best = int(flatness.argmax())
        if flatness[best] < _SHORTEST_FLAT_RUN:
            return None
        if best == len(replies):
            return math.inf
        later_others = len(others) - others_before[best]
        chance = (later_others / (later_others + len(replies) - best)) ** flatness[best]
        return float(ends[best]) if chance <= _CHANCE and ends[best] < math.inf else None


def infer_rules(threads: Iterable[Thread]) -> LinkRules:
    """Return the rules that the threads of one site show."""
    evidence = LinkEvidence()
    for thread in threads:
        evidence.add(thread)
    return evidence.rules()


def addresses(text: str, name: str) -> bool:
    """Say whether a text starts by addressing this person, as in "@Ada" or "回复 Ada:"."""
    name, text = name.lstrip("@").replace(" ", ""), text[: _ADDRESS_LENGTH + len(name)]
    if not name or name.lower() not in text.lower().replace(" ", ""):
        return False
    letters = r"\s?".join(map(re.escape, name))
    pattern = rf"(?i)(?:[@+]|回[复覆]\s*@?){letters}(?![a-z0-9])|\A{letters}\s?[,:：]"
    return re.search(pattern, text) is not None


def unlabel(thread: Thread, before: float | None = None) -> None:
    """Drop the links to the root, which is where a site without threading puts every comment.

    `before`, a Unix time, limits this to earlier comments.
    """
    root_id = thread.root.post_id
    for post in thread.comments:
        is_early = before is None or _time(post) < before
        if is_early and post.parent_id == root_id and post.parent_source != "quoted":
            post.parent_id = post.parent_source = None


def mark_capped(thread: Thread, cap: int) -> None:
    """Mark each comment at depth `cap` that has an earlier sibling, which it may be answering."""
    if cap == 1:
        unlabel(thread)
        return
    thread.depth_cap = cap
    depth_of = comment_depths(thread)
    answered = set()
    for post in thread.comments:
        if depth_of[post.post_id] == cap:
            if post.parent_id in answered and post.parent_source in TRUE_SOURCES:
                post.parent_source = "capped"
            answered.add(post.parent_id)


def comment_depths(thread: Thread) -> dict[str, int]:
    """Return each post's depth: 0 for the root, and 1 for a comment on it or with no parent."""
    parent_of = {post.post_id: post.parent_id or thread.root.post_id for post in thread.comments}
    depth_of = {thread.root.post_id: 0}
    for post_id in parent_of:
        path = []
        while post_id not in depth_of:
            path.append(post_id)
            post_id = parent_of[post_id]
        depth_of.update(zip(reversed(path), range(depth_of[post_id] + 1, len(parent_of) + 1), strict=False))
    return depth_of


def _piled_depth(depths: Counter[int]) -> int | None:
    for depth in range(2, max(depths, default=0) + 1):
        promised = depths[depth] * min(1, depths[depth] / max(1, depths[depth - 1]))
        if promised >= _FEWEST_MISSING and depths[depth + 1] * _STRAY <= promised:
            return depth
    return None


def _time(post: Post) -> float:
    return post.created_at.timestamp() if post.created_at else math.inf
