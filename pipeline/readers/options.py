"""Hold the options that say how an input is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from replytree.errors import UsageError
from replytree.parsers.dates import resolve_zone
from replytree.schema import POSTS

DATE_ORDERS = ("dmy", "mdy")
ROLES = (*POSTS.names, "split", "section")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """These options settle what an input leaves open."""

    # Our column name to the table's.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Whether a table lacks its articles. None: decide from the table, and stop where it is unclear.
    comments_only: bool | None = None
    date_order: str | None = None
    timezone: str | None = None
    site: str | None = None
    worksheet: str | None = None
    encoding: str | None = None
    # How to read saved pages.
    platform: str | None = None
    profile: str | Path | None = None
    # The address of a Dask scheduler, on whose cluster saved pages and WARC files are parsed.
    scheduler: str | None = None
    flat: bool = False
    depth_cap: int | None = None
    # For results that go back into the user's own table: no row or column is dropped.
    keep_everything: bool = False
    # Fill in `quotes` where a table has none. Methods read quotes from the text, and need not pay for it.
    find_quotes: bool = False

    def __post_init__(self) -> None:
        if unknown := [name for name in self.columns if name not in ROLES]:
            raise UsageError(f"--column: {unknown[0]!r} is not one of {', '.join(ROLES)}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise UsageError(f"--date-order is one of {', '.join(DATE_ORDERS)}, not {self.date_order!r}")
        if self.depth_cap is not None and self.depth_cap < 1:
            raise UsageError("--depth-cap is at least 1")
        resolve_zone(self.timezone)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"{self.encoding!r} is not an encoding; write it like cp1252") from None
