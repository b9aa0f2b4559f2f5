"""Define the options of `publish`, and the description of a release that it returns."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from replytree.errors import UsageError
from replytree.messages import pluralize
from replytree.pipeline.publish.dialogues import DIALOGUE_COLUMNS, DIALOGUE_NEEDS, Limits
from replytree.pipeline.publish.history import Version
from replytree.pipeline.publish.splits import SPLIT_RULES
from replytree.pipeline.publish.statistics import Statistics
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.view import Removal

# Control characters, and those that turn the direction of text.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True, kw_only=True)
class ReleaseOptions:
    """Holds the options of `publish` that shape a release, and refuses those that no dataset could meet."""

    formats: list[str]
    license: str | None = None
    split_by: str | None = None
    links: str = "true"
    name: str | None = None
    url: str | None = None
    creator: str | None = None
    keep_names: bool = False
    kept_columns: list[str] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)
    selection: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        _check_choice("way to split", self.split_by or "thread", SPLIT_RULES)
        _check_choice("kind of links", self.links, ("true", "predicted"))
        if self.license is not None and not re.fullmatch(r"[A-Za-z0-9][ -~]{0,199}", self.license):
            raise UsageError(f"{self.license!r} is not a licence's id; give one such as cc-by-4.0")
        if self.url is not None and not re.fullmatch(r"https?://[^\s\x00-\x1f]+", self.url):
            raise UsageError(f"{self.url!r} is not an address; give the page where the release will be")
        if "benchmark" in self.formats and self.links == "predicted":
            raise UsageError("a benchmark holds true links only")
        for name in self.kept_columns if self.dialogues else ():
            if name in DIALOGUE_COLUMNS:
                raise UsageError(
                    f"cannot add column {name!r}: rows of {self.dialogues[0]} have one of that name"
                )

    @property
    def dialogues(self) -> list[str]:
        return [name for name in self.formats if name in DIALOGUE_NEEDS]


@dataclass(frozen=True, kw_only=True, repr=False)
class Release:
    """Describes a release: its `folder`, `version`, `statistics`, `rows` and what was left out."""

    folder: Path
    options: ReleaseOptions
    split_by: str
    # How the dataset's releases are split by default.
    usual_split_by: str
    version: Version
    statistics: Statistics
    # Rows by table and split.
    rows: dict[tuple[str, str], int]
    # None where names were kept.
    key_fingerprint: str | None
    # Sites that refuse AI training: those that were left out, and those that gave permission.
    refusing_sites: list[str]
    permitted_sites: list[str]
    # Sites with threads that were left out because they may have been withdrawn.
    held_sites: list[str]
    removals: list[Removal]

    def __repr__(self) -> str:
        rows = f" Rows: {self.dialogue_summary}." if self.options.dialogues else ""
        return f"{self.folder}: version {self.version.number}, {self.description}{rows}"

    @property
    def dialogue_rows(self) -> dict[str, int]:
        """Return the number of rows of each dialogue format that was asked for."""
        return {
            name: sum(count for (table, _), count in self.rows.items() if table == name)
            for name in self.options.dialogues
        }

    @property
    def dialogue_summary(self) -> str:
        return ", ".join(pluralize(count, name[:-1]) for name, count in self.dialogue_rows.items())

    @property
    def is_partial(self) -> bool:
        """Return whether threads were held back, or a format that was asked for has no rows."""
        return bool(self.held_sites) or not all(self.dialogue_rows.values())

    @property
    def name(self) -> str:
        return one_line(self.options.name or f"Comment threads from {self.origin}")

    @property
    def origin(self) -> str:
        sites = sorted(self.statistics.sites)
        return one_line(", ".join(sites)) if len(sites) <= 3 else f"{len(sites):,} sites"

    @property
    def description(self) -> str:
        whole, sites = self.statistics.whole, len(self.statistics.sites)
        dates = f", written from {whole.first:%Y-%m-%d} to {whole.last:%Y-%m-%d}" if whole.first else ""
        origin = "one site" if sites == 1 else f"{sites:,} sites"
        comments, threads = pluralize(whole.comments, "comment"), pluralize(whole.threads, "thread")
        return f"{comments} in {threads} from {origin}{dates}."


def one_line(text: str) -> str:
    """Return text on one line, without characters that could drive a terminal."""
    return _CONTROL.sub("", " ".join(text.split()))


def _check_choice(subject: str, choice: str, choices: Collection[str]) -> None:
    if choice not in choices:
        raise UsageError(f"{choice!r} is not a {subject}; choose from {', '.join(choices)}")
