"""Define the description of a release that `publish` returns."""

from dataclasses import dataclass
from pathlib import Path

from replytree.messages import pluralize
from replytree.pipeline.publish.history import Version
from replytree.pipeline.publish.statistics import Statistics


@dataclass(frozen=True, kw_only=True, repr=False)
class Release:
    folder: Path
    name: str
    format: str
    license: str | None
    split_by: str
    version: Version
    statistics: Statistics
    # Rows by table and split.
    rows: dict[tuple[str, str], int]
    # None where names were kept.
    key_fingerprint: str | None
    # Sites that refuse AI training: those that were left out, and those that gave permission.
    refusing_sites: list[str]
    permitted_sites: list[str]
    kept_columns: list[str]

    def __repr__(self) -> str:
        return f"{self.folder}: version {self.version.number}, {self.description}"

    @property
    def description(self) -> str:
        whole, sites = self.statistics.whole, len(self.statistics.sites)
        dates = f", written from {whole.first:%Y-%m-%d} to {whole.last:%Y-%m-%d}" if whole.first else ""
        origin = "one site" if sites == 1 else f"{sites:,} sites"
        comments, threads = pluralize(whole.comments, "comment"), pluralize(whole.threads, "thread")
        return f"{comments} in {threads} from {origin}{dates}."
