"""Define the errors that stop a request, a thread or a site."""

from replytree.errors import InputError
from replytree.outcomes import Outcome
from replytree.parsers.api.fragments import WRONG_SHAPE

_REFUSALS = (401, 402, 403, 407, 429, 451)


class FetchError(Exception):
    """One request failed for good. It costs the thread that needed it, until the next run."""

    def __init__(
        self, message: str, outcome: Outcome = Outcome.UNREACHABLE, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Tell whether the server is out of order, as against refusing or lacking the page."""
        is_failure = self.outcome in (Outcome.UNREACHABLE, Outcome.OVER_LIMIT)
        return is_failure and not 400 <= (self.status or 0) < 500

    @classmethod
    def from_status(cls, status: int, url: str) -> "FetchError":
        kind = Gone if status in (404, 410) else cls
        return kind(
            f"{url} answered {status}",
            Outcome.BLOCKED if status in _REFUSALS else Outcome.UNREACHABLE,
            status,
        )


class Gone(FetchError):  # noqa: N818
    """The site says that there is no such thing."""

    def __init__(
        self,
        message: str = "the thread is gone",
        outcome: Outcome = Outcome.UNREACHABLE,
        status: int | None = None,
    ) -> None:
        super().__init__(message, outcome, status)


class StopSite(Exception):  # noqa: N818
    """Nothing more can be read from this site in this run."""

    def __init__(self, message: str, outcome: Outcome = Outcome.BLOCKED) -> None:
        super().__init__(message)
        self.outcome = outcome


class NotServed(StopSite):
    """This spider cannot read the address, though another may."""


class OutOfTime(Exception):  # noqa: N818
    """The run's time limit has come."""


# These cost one thread or one listing, and the rest go on.
THREAD_ERRORS = (FetchError, InputError, *WRONG_SHAPE)
