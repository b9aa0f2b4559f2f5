"""Decide which links to follow, from what the pages of each address pattern have yielded so far.

Links wait in groups, by pattern and role. A group is sampled until it has missed too often, or until
its pattern yields and it is followed. Every hit earns the pattern more tries.
"""

import math
from collections import defaultdict
from enum import Enum, IntEnum, auto

from replytree.ledger import Frontier, Lead, Priority
from replytree.spiders.html.patterns import AddressPatterns, PatternStats

_TRIES_PER_HIT = 3
_TRIES_OF_TITLES = 6
# Repeats say more than empty pages do: this many close a pattern that has never yielded.
_MOST_DUPLICATES = 3
_MOST_MENU_TRIES = 12
# A page that is no use itself but may lead on, or that is rightly empty, counts as this much of a miss.
_PARTIAL_MISS = 0.34


class Role(IntEnum):
    """Says where a link was found. Lower roles are tried first."""

    TITLE = 0
    PAGER = 1
    SITEMAP = 2
    MENU = 3
    OTHER = 4

    @property
    def is_listed(self) -> bool:
        return self <= Role.SITEMAP


class Result(Enum):
    """Says what a page turned out to be."""

    THREAD = auto()
    ARTICLE = auto()
    # It reads as an article, but may be any page of text.
    TEXT = auto()
    NEW_THREADS = auto()
    KNOWN_THREADS = auto()
    # It lists pages of patterns that have not yet yielded.
    NEW_LINKS = auto()
    DUPLICATE = auto()
    MISSING = auto()
    NOTHING = auto()


def role_of(lead: Lead) -> Role:
    return Role(lead.notes.get("role", Role.TITLE))


class LinkQueue:
    def __init__(self, frontier: Frontier, patterns: AddressPatterns) -> None:
        self._frontier = frontier
        self._patterns = patterns
        self._groups: defaultdict[tuple[Role, str], dict[str, Lead]] = defaultdict(dict)
        self._group_of: dict[str, tuple[Role, str]] = {}
        self._released: set[str] = set()
        for lead in frontier.held():
            self._hold(lead, patterns.pattern_of(lead.key))

    def offer(self, lead: Lead, pattern: str, priority: Priority = Priority.BACKFILL) -> bool:
        """Queue a link or hold it back. Return False if it was known already, in as good a role."""
        role, stats = role_of(lead), self._patterns.stats(pattern)
        if group := self._group_of.get(lead.key):
            if group[0] <= role:
                return False
            self.discard(lead.key)
        is_proven = role is Role.TITLE or (role is Role.SITEMAP and priority is Priority.NEW)
        if lead.notes.get("is_sure"):
            return self._frontier.add(lead, Priority.EXPLORE)
        if is_proven and stats.hits:
            return self._frontier.add(lead, _priority(stats, priority))
        if is_added := self._frontier.add(lead, Priority.HELD):
            self._hold(lead, pattern)
        return is_added

    def discard(self, key: str) -> None:
        """Forget a held link, as when its page was read as part of a thread."""
        if group := self._group_of.pop(key, None):
            del self._groups[group][key]
            self._frontier.drop(key)

    def discard_stray(self, key: str) -> None:
        """Forget a held link that seems to lead into a thread already read, as others like it have.

        The id of a section may equal that of a post by chance.
        """
        if (group := self._group_of.get(key)) and group[0] is Role.OTHER:
            stats = self._patterns.stats(group[1])
            is_known = stats.has_threads or stats.duplicates or stats.continuations or stats.first_pages
            if is_known or len(self._groups[group]) > _MOST_MENU_TRIES:
                self.discard(key)

    def release(self) -> bool:
        """Queue the best held link, or its whole group if that has yielded. Tell if there was one."""
        while group := self._best_group():
            role, pattern = group
            leads = self._groups[group]
            # Samples come from both ends, since a list's newest entries are the likeliest to be known.
            stats = self._patterns.stats(pattern)
            from_end = stats.duplicates % 2 or (
                role is not Role.PAGER and round((stats.stray_misses + stats.misses) * 3) % 2
            )
            first = leads[next(reversed(leads) if from_end else iter(leads))]
            if self._is_moot(first):
                self.discard(first.key)
                continue
            if (current := self._patterns.pattern_of(first.key)) != pattern:
                del leads[first.key]
                self._hold(first, current)
                continue
            for lead in list(leads.values()) if role.is_listed and stats.hits else [first]:
                del leads[lead.key], self._group_of[lead.key]
                self._frontier.want(lead, _priority(stats, Priority.BACKFILL))
            self._released = {first.key}
            return True
        return False

    def is_wanted(self, lead: Lead) -> bool:
        """Tell whether a queued link is still worth a request. Its pattern may have run dry meanwhile."""
        if (
            lead.visited
            or lead.key in self._released
            or "role" not in lead.notes
            or lead.notes.get("is_sure")
        ):
            return True
        stats = self._patterns.stats(self._patterns.pattern_of(lead.key))
        return not stats.hits or _has_tries_left(stats, role_of(lead), lead, 0)

    def record(self, lead: Lead, result: Result) -> None:
        """Count what a link led to, and credit a find to the pages that led there."""
        role, stats = role_of(lead), self._patterns.stats(self._patterns.pattern_of(lead.key))
        is_hit = (
            result in (Result.THREAD, Result.NEW_THREADS)
            or (result is Result.ARTICLE and (role.is_listed or stats.threads + stats.stray_threads > 0))
            or (result is Result.KNOWN_THREADS and lead.notes.get("is_main", role is Role.TITLE))
        )
        if is_hit:
            is_first_find = result is not Result.KNOWN_THREADS and not (stats.hits or stats.stray_hits)
            _count_hit(stats, role, result)
            # A page of years lists no thread itself, so only its months can show that it is of use.
            is_credited = is_first_find or (result is Result.NEW_THREADS and role is not Role.TITLE)
            for pattern, via_role in lead.notes.get("via", ()) if is_credited else ():
                _count_hit(self._patterns.stats(pattern), Role(via_role), Result.NEW_THREADS)
            return
        is_partial = result in (Result.ARTICLE, Result.TEXT, Result.KNOWN_THREADS, Result.NEW_LINKS)
        miss = _PARTIAL_MISS if is_partial or (result is Result.MISSING and stats.hits) else 1.0
        if result is Result.DUPLICATE and not stats.hits:
            miss = 2.0
            stats.duplicates += 1
        elif result is not Result.DUPLICATE and role.is_listed and stats.hits:
            # Many sections of a forum may be empty or closed.
            miss = 0.0
        if role.is_listed:
            stats.misses += miss
        else:
            stats.stray_misses += miss

    def _is_moot(self, lead: Lead) -> bool:
        """Tell whether a link only leads into a thread that is read anyway, or on through a useless list."""
        if pattern := lead.notes.get("alias_of"):
            return self._patterns.stats(pattern).threads > 0
        if pattern := lead.notes.get("lists_pattern"):
            stats = self._patterns.stats(pattern)
            return not stats.hits and stats.duplicates >= _MOST_DUPLICATES
        return False

    def _hold(self, lead: Lead, pattern: str) -> None:
        self._group_of[lead.key] = group = role_of(lead), pattern
        self._groups[group][lead.key] = lead

    def _best_group(self) -> tuple[Role, str] | None:
        best, best_rank = None, None
        is_urgent = not self._patterns.any_threads()
        for group, leads in list(self._groups.items()):
            if not leads:
                del self._groups[group]
                continue
            stats, first = self._patterns.stats(group[1]), next(iter(leads.values()))
            rank = (
                group[0],
                not (stats.hits or stats.stray_hits),
                -len(leads),
            )
            if best_rank is not None and rank >= best_rank:
                continue
            if _has_tries_left(stats, group[0], first, len(leads), is_urgent=is_urgent):
                best, best_rank = group, rank
        return best


def _has_tries_left(
    stats: PatternStats, role: Role, lead: Lead, waiting: int, *, is_urgent: bool = False
) -> bool:
    """Tell whether a group gets another try. While no thread has been found at all, it gets many more."""
    factor = 10 if is_urgent else 1
    if stats.is_person or (stats.duplicates >= _MOST_DUPLICATES and not (stats.hits or stats.stray_hits)):
        return False
    if role.is_listed:
        is_near = role is Role.TITLE and lead.notes.get("distance", 0) <= 1
        tries = (
            _TRIES_OF_TITLES + waiting / 10 if is_near else 2 + math.sqrt(waiting) / 2
        ) + _TRIES_PER_HIT * stats.hits
        return stats.misses < factor * tries
    tries = _MOST_MENU_TRIES if role is Role.MENU else 1 + math.sqrt(waiting) / 4
    if stats.hits:
        tries += 3
    elif stats.continuations:
        return False
    misses = stats.stray_misses + (0 if stats.hits else stats.misses)
    return misses < factor * tries + _TRIES_PER_HIT * stats.stray_hits


def _count_hit(stats: PatternStats, role: Role, result: Result) -> None:
    if not role.is_listed:
        stats.stray_hits += 1
        stats.stray_threads += result is Result.THREAD
        stats.stray_misses = 0
        return
    stats.misses = 0
    if result is Result.THREAD:
        stats.threads += 1
    elif result is Result.ARTICLE:
        stats.articles += 1
    else:
        stats.indexes += 1


def _priority(stats: PatternStats, priority: Priority) -> Priority:
    """Threads come before the indexes that lead to more of them."""
    return priority if stats.has_threads or priority is Priority.NEW else Priority.EXPLORE
