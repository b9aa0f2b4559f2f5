"""Define and check the options that `publish`, `train`, `analyze` and a recipe's `[select]` share."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time
from typing import Any, Self

from replytree.errors import UsageError

DROPS = ("bots", "spam", "duplicates")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Says which threads and comments to use. The default keeps everything.

    `language`, `only_site` and `section` list what to keep. `since` and `until` bound the time at which
    a thread was opened, and include their own day. `min_comments` and `max_comments` count what is left
    after `drop`, which lists any of bots, spam and duplicates.
    """

    language: tuple[str, ...] = ()
    only_site: tuple[str, ...] = ()
    section: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    min_comments: int | None = None
    max_comments: int | None = None
    drop: tuple[str, ...] = ()

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        """Check options as a user writes them. Those that are None are not given."""
        for name in sorted(options.keys() - SELECTION_KEYS):
            raise UsageError(f"unknown option {name!r}; to select, use {', '.join(SELECTION_KEYS)}")
        get = options.get
        selection = cls(
            language=tuple(sorted({_language(code) for code in split_words("language", get("language"))})),
            only_site=tuple(sorted(split_words("only_site", get("only_site")))),
            # A forum's name can hold a comma.
            section=tuple(sorted(_strings("section", get("section")))),
            since=_moment("since", get("since"), time.min),
            until=_moment("until", get("until"), time.max),
            min_comments=_count("min_comments", get("min_comments")),
            max_comments=_count("max_comments", get("max_comments")),
            drop=_drops(split_words("drop", get("drop"))),
        )
        for low, high in (("since", "until"), ("min_comments", "max_comments")):
            first, last = getattr(selection, low), getattr(selection, high)
            if first is not None and last is not None and first > last:
                raise UsageError(f"{low} is past {high}, so nothing would be selected")
        return selection

    @classmethod
    def pop(cls, options: dict[str, Any]) -> Self:
        """Take the options of a selection out of a function's keyword arguments."""
        return cls.parse({name: options.pop(name) for name in SELECTION_KEYS if name in options})

    def as_options(self) -> dict[str, Any]:
        """Return the options that are given, in a form that JSON can hold and `parse` reads."""
        given = {name: value for name in SELECTION_KEYS if (value := getattr(self, name)) not in (None, ())}
        return {name: each.isoformat() if isinstance(each, date) else each for name, each in given.items()}

    def __bool__(self) -> bool:
        return bool(self.as_options())


SELECTION_KEYS = tuple(field.name for field in fields(Selection))


def split_words(name: str, value: object) -> list[str]:
    """Read an option that may be repeated or separated by commas, and return each value once."""
    words = (word.strip() for each in _strings(name, value) for word in each.split(","))
    return list(dict.fromkeys(filter(None, words)))


def _strings(name: str, value: object) -> list[str]:
    values = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(values, Collection) or not all(isinstance(each, str) for each in values):
        raise UsageError(f"{name} should be text or a list of texts, not {value!r}")
    return [each.strip() for each in values]


def _language(code: str) -> str:
    short = re.split("[-_]", code.lower())[0]
    if not re.fullmatch("[a-z]{2,3}", short):
        raise UsageError(f"{code!r} is not a language's code; give one such as en or de")
    return {"nb": "no"}.get(short, short)


def _drops(words: list[str]) -> tuple[str, ...]:
    for word in words:
        if word.lower() not in DROPS:
            raise UsageError(f"cannot drop {word!r}; choose from {', '.join(DROPS)}")
    return tuple(name for name in DROPS if name in map(str.lower, words))


def _moment(name: str, value: object, time_of_day: time) -> datetime | None:
    if value is None:
        return None
    try:
        written = str(value).strip()
        moment = datetime.fromisoformat(written)
    except ValueError:
        raise UsageError(f"{name} should be a date such as 2026-03-31, not {value!r}") from None
    if ":" not in written:
        moment = datetime.combine(moment, time_of_day)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _count(name: str, value: object) -> int | None:
    if value is None:
        return None
    if not str(value).isdecimal():
        raise UsageError(f"{name} should be a whole number from 0 up, not {value!r}")
    return int(str(value))
