"""Define the items that spiders yield: `SiteOpened`, then `ThreadItem`s, then `SiteClosed`."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from replytree.errors import InputError
from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.records import Thread
from replytree.spiders.errors import FetchError, Gone, StopSite
from replytree.spiders.options import SiteOptions


@dataclass(frozen=True)
class Problem:
    outcome: Outcome
    detail: str

    @classmethod
    def of(cls, error: Exception, subject: str) -> Self:
        if isinstance(error, FetchError | StopSite):
            return cls(error.outcome, str(error))
        if isinstance(error, InputError | LookupError | ValueError | RecursionError | ArithmeticError):
            return cls(Outcome.UNKNOWN_MARKUP, f"{subject} is not in the form expected ({error!r:.200})")
        return cls.internal(error, subject)

    @classmethod
    def internal(cls, error: Exception, subject: str) -> Self:
        """Describe a fault in our own code, with the place where it was raised."""
        frames = traceback.extract_tb(error.__traceback__)
        place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
        return cls(Outcome.INTERNAL_ERROR, f"{error!r:.200}{place}, while reading {subject}")


@dataclass(frozen=True)
class SiteOpened:
    """Says that a spider has taken the site on."""

    options: SiteOptions
    platform: str
    # None if the signals could not be read.
    training_refused: bool | None


@dataclass
class ThreadItem:
    """Holds the result of visiting a lead.

    With a thread and a problem, the thread was read in part. With neither, the lead holds no thread.
    """

    lead: Lead
    thread: Thread | None = None
    problem: Problem | None = None
    # The server says that nothing has changed since the last visit.
    is_unchanged: bool = False
    # The thread holds only its latest pages, which add to what is stored.
    is_update: bool = False
    is_gone: bool = False
    # The site says that the thread is gone, but seems broken.
    may_be_gone: bool = False
    # It began before `since`, so it waits for a run that reaches further back.
    is_too_old: bool = False
    # The same run has read it before, and now knows more of the site.
    is_reread: bool = False
    target: str = ""

    @classmethod
    def failed(cls, lead: Lead, error: Exception) -> Self:
        return cls(lead, problem=Problem.of(error, lead.url or lead.key), is_gone=isinstance(error, Gone))


@dataclass(frozen=True)
class SiteClosed:
    options: SiteOptions
    # False when a limit or a problem ended the run.
    finished: bool
    problem: Problem | None = None
    # The site's own count of all its comments, if it gives one.
    site_comments: int | None = None
    # Why the site's API was not used, where its pages were read instead.
    fallback: str | None = None
    pages_rendered: int = 0


Item = SiteOpened | ThreadItem | SiteClosed
