"""Define how spiders ask what is already stored, and queue what they have yet to read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, IntEnum, auto
from typing import Any, Protocol


@dataclass(slots=True)
class Lead:
    """Points to a thread or a page. `key` and `url` are all that a later run needs to read it."""

    key: str
    url: str | None = None
    # Anything in a listing that changes with the thread, such as its count of comments.
    stamp: str | None = None
    started_at: datetime | None = None
    # What the spider wants to know at its next visit, such as an ETag. Never users' text.
    notes: dict[str, Any] = field(default_factory=dict)
    # The rest is filled in by the frontier.
    thread_id: str | None = None
    comments: int = 0
    visited: bool = False
    # Visits in a row that went wrong.
    failures: int = 0


class Priority(IntEnum):
    """Orders the queue: higher values are read first."""

    # Links that wait until their kind of address has yielded. They are never taken.
    HELD = -2
    # Sitemaps and index pages, which lead to more backfill.
    EXPLORE = -1
    BACKFILL = 0
    REVISIT = 1
    NEW = 2
    CHANGED = 3


class ListingChange(Enum):
    """Says what a listing's mention of a lead adds to what was known."""

    UNKNOWN = auto()
    # Known, but not from this listing.
    UNLISTED = auto()
    CHANGED = auto()
    NONE = auto()


class Frontier(Protocol):
    """Queues the leads of one address and platform. Changes are committed with the threads read so far."""

    def note(self, lead: Lead, priority: Priority, listing: str = "") -> ListingChange:
        """Queue a lead if it is unknown, or if its stamp differs from the last one in this listing."""

    def want(self, lead: Lead, priority: Priority = Priority.CHANGED) -> None:
        """Queue a lead whatever is known of it, unless this run has taken it already."""

    def add(self, lead: Lead, priority: Priority) -> bool:
        """Queue a lead, and return True, unless it is known or has been forgotten."""

    def annotate(self, key: str, notes: dict[str, Any]) -> None:
        """Add to the notes of a lead that is not in hand."""

    def drop(self, key: str) -> None: ...

    def want_all(self) -> None:
        """Make every lead due for a visit."""

    def take(self, limit: int, since: datetime | None) -> list[Lead]:
        """Return the most urgent leads that are due. A run gets each once; the next gets those unread."""

    def get(self, key: str) -> Lead | None: ...

    def stored(self) -> Iterable[Lead]:
        """Return the leads whose threads are in the dataset, most recently active first."""

    def held(self) -> Iterable[Lead]:
        """Return the leads of priority `HELD`, oldest first."""

    def drop_held(self) -> None: ...

    def with_note(self, name: str) -> Iterable[Lead]:
        """Return the visited leads that have such a note, least recently visited first."""

    def rekey_threads(self, key_of: Callable[[str], str]) -> None:
        """Give each stored thread's lead the key of its address, and drop all other leads."""


class CrawlState(Protocol):
    """Holds what earlier runs learned. A `target` is an address that the user named."""

    def cursor(self, target: str) -> dict[str, Any]:
        """Return JSON that is saved with each commit. Queue leads before moving a cursor past them."""

    def frontier(self, target: str, platform: str) -> Frontier: ...
