"""Report what a crawl did."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from replytree.messages import pluralize
from replytree.outcomes import Outcome


@dataclass(kw_only=True)
class SiteReport:
    """Describes one run over one address. docs/crawling.md describes each field."""

    url: str
    site: str
    started_at: str
    platform: str | None = None
    outcome: Outcome = Outcome.OK
    detail: str | None = None
    # Why the site's API was not used, where its pages were read instead.
    fallback: str | None = None
    finished: bool = False
    interrupted: bool = False
    training_refused: bool = False
    seconds: float = 0
    requests: int = 0
    pages_rendered: int = 0
    threads_read: int = 0
    threads_new: int = 0
    threads_changed: int = 0
    threads_removed: int = 0
    threads_failed: int = 0
    comments_new: int = 0
    # In the dataset once the run was over.
    threads: int = 0
    comments: int = 0
    comments_expected: int | None = None
    threads_waiting: int = 0

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        known = {field.name: values[field.name] for field in fields(cls) if field.name in values}
        known["outcome"] = Outcome(values["outcome"])
        return cls(**known)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def has_failed(self) -> bool:
        """Tell whether the run got nothing from the site."""
        partial = (
            Outcome.OK,
            Outcome.NO_COMMENTS,
            Outcome.INCOMPLETE,
            Outcome.MARKUP_DRIFT,
            Outcome.HELD_BACK,
        )
        return self.outcome not in partial and not (self.threads_read and self.comments)

    @property
    def summary(self) -> str:
        expected = f" (the site counts {self.comments_expected:,})" if self.comments_expected else ""
        removed = f", {self.threads_removed:,} removed" if self.threads_removed else ""
        return (
            f"{pluralize(self.threads, 'thread')} with {pluralize(self.comments, 'comment')}{expected}."
            f" This run: {self.threads_new:,} new, {self.threads_changed:,} changed{removed},"
            f" {pluralize(self.requests, 'request')}."
        )

    @property
    def message(self) -> str:
        """Say what went wrong, and what to do next."""
        if self.outcome is Outcome.INCOMPLETE:
            return f"{self.detail}; what was read is kept, and later runs try the rest again"
        advice = self.outcome.advice
        if self.outcome is Outcome.NO_COMMENTS and self.platform == "html" and not self.pages_rendered:
            advice += "; if a browser shows comments there, try `crawl --browser`"
        return f"{advice} ({self.detail})" if self.detail else advice


@dataclass(frozen=True, repr=False)
class CrawlReport:
    sites: list[SiteReport]
    # Stopped by Ctrl-C or SIGTERM.
    interrupted: bool = False

    def __repr__(self) -> str:
        return "\n".join(line for site in self.sites for line in _lines(site))

    @property
    def exit_code(self) -> int:
        """Return 0 if every site is `ok`, 1 if every site failed, and otherwise 3."""
        if all(site.has_failed for site in self.sites):
            return 1
        return 3 if self.interrupted or any(site.outcome is not Outcome.OK for site in self.sites) else 0


def _lines(site: SiteReport) -> Iterator[str]:
    if site.has_failed:
        yield f"error: {site.url}: {site.outcome}: {site.message}"
        return
    yield f"{site.url}: {site.summary}"
    if site.outcome is not Outcome.OK:
        yield f"warning: {site.url}: {site.outcome}: {site.message}"
    elif not site.finished:
        yield "  Stopped before the end; run the same crawl again to go on."
    if site.training_refused:
        yield "  The site signals against AI training, so `train` and `publish` leave it out."
