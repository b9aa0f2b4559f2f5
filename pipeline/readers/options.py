"""Hold the options that say how an input is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from replytree.errors import UsageError
from replytree.parsers.dates import parse_time, resolve_zone
from replytree.parsers.fields.mapping import ROLES, Columns, FieldMapping, load_mapping

DATE_ORDERS = ("dmy", "mdy")
ROW_ORDERS = ("oldest-first", "newest-first")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """These options settle what an input leaves open. `replytree import --help` describes them."""

    # For a role, the name of its column. An empty name says that there is none.
    columns: Mapping[str, str] = field(default_factory=dict)
    # A TOML file, or the name of a built-in mapping.
    mapping: str | Path | None = None
    # A table with the articles of a table of comments.
    articles: str | Path | None = None
    # Whether a table lacks its articles, and whether an empty parent is unknown. None: decide from the table.
    comments_only: bool | None = None
    partly_labelled: bool | None = None
    row_order: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    # When a table with times such as "3 weeks ago" was downloaded.
    fetched_at: str | None = None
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
        for option, value, choices in (
            ("date", self.date_order, DATE_ORDERS),
            ("row", self.row_order, ROW_ORDERS),
        ):
            if value not in (None, *choices):
                raise UsageError(f"--{option}-order is one of {', '.join(choices)}, not {value!r}")
        if self.depth_cap is not None and self.depth_cap < 1:
            raise UsageError("--depth-cap is at least 1")
        resolve_zone(self.timezone)
        if self.fetched_at is not None and not (
            isinstance(self.fetched_at, str) and parse_time(self.fetched_at)
        ):
            raise UsageError(
                f"write --fetched-at like 2024-03-14 or 2024-03-14T09:00, not {self.fetched_at!r}"
            )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"{self.encoding!r} is not an encoding; write it like cp1252") from None

    @cached_property
    def field_mapping(self) -> FieldMapping:
        """Return the user's mapping, which is empty if there is none."""
        return load_mapping(self.mapping) if self.mapping else FieldMapping()

    @property
    def given_columns(self) -> Columns:
        return dict(self.field_mapping.columns) | {
            role: (name,) if name else () for role, name in self.columns.items()
        }
