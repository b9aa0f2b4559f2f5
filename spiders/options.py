"""Check the options of one site's crawl before any request is made."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from w3lib.encoding import resolve_encoding

from replytree.errors import UsageError
from replytree.parsers.dates import parse_time, resolve_zone
from replytree.parsers.urls import clean_url, site_of
from replytree.spiders.origins import is_local

_AUTO = "auto"
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?"
_DURATION_PART = re.compile(rf"(\d+(?:\.\d*)?|\.\d+) *({_UNIT}|$) *", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class SiteOptions:
    """Holds the options of `crawl` for one site. Build one with `checked`, which also takes text."""

    url: str
    max_threads: int | None = None
    since: datetime | None = None
    delay: float = 1.0
    platform: str | None = None
    profile: str | None = None
    # These four are remembered. None leaves one as it was; "", False and 0 take it back.
    encoding: str | None = None
    timezone: str | None = None
    flat: bool | None = None
    depth_cap: int | None = None
    max_time: float | None = None
    refresh: bool = False
    accept_loss: bool = False
    browser: bool = False
    widget: str | None = None
    warc: bool = False
    contact: str | None = None
    timeout: float = 30.0
    api_url: str | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        values = {"contact": os.environ.get("REPLYTREE_CONTACT") or None}
        for name, value in given.items():
            if name not in _READERS:
                close = get_close_matches(name, _READERS, 1)
                raise UsageError(
                    f"unknown option {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
                )
            if value is not None:
                values[name] = value
        if "url" not in values:
            raise UsageError("give the url of a site, a section or a thread")
        return cls(**{name: _read(name, value) for name, value in values.items() if value is not None})

    @property
    def target(self) -> str:
        """Return the name under which progress is kept, the same however the address was spelled."""
        parts = urlsplit(self.url)
        return site_of(self.url) + parts.path.rstrip("/") + (f"?{parts.query}" if parts.query else "")

    def as_json(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= {name: _AUTO for name in ("encoding", "timezone", "depth_cap") if values[name] in ("", 0)}
        return values | {"since": self.since and self.since.isoformat()}


def _read(name: str, value: Any) -> Any:
    reader, expected = _READERS[name]
    try:
        return reader(value)
    except UsageError:
        raise
    except (TypeError, ValueError, LookupError, OverflowError):
        raise UsageError(f"{name.replace('_', '-')} must be {expected}, not {str(value)!r}") from None


def _address(value: str) -> str:
    url = str(value).strip()
    if "://" not in url:
        url = ("http://" if is_local(urlsplit(f"//{url}").hostname or "") else "https://") + url
    parts = urlsplit(url)
    if parts.username is not None:
        raise UsageError("an address may not hold a user name or password; only public pages are crawled")
    if parts.scheme not in ("http", "https") or parts.port == 0:
        raise ValueError
    host = (parts.hostname or "").encode("idna").decode()
    if not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError
    netloc = parts.netloc if parts.netloc.isascii() else host + (f":{parts.port}" if parts.port else "")
    return clean_url(parts._replace(netloc=netloc.lower(), path=parts.path or "/").geturl())


def _count(value: Any) -> int:
    if int(str(value)) < 1:
        raise ValueError
    return int(value)


def _seconds(value: Any) -> float:
    if isinstance(value, str):
        if not value.strip() or _DURATION_PART.sub("", value.strip()):
            raise ValueError
        parts = _DURATION_PART.findall(value.strip())
        value = sum(float(number) * _SECONDS_IN[unit[:1].lower()] for number, unit in parts)
    seconds = value.total_seconds() if isinstance(value, timedelta) else float(value)
    if not 0 <= seconds < math.inf:
        raise ValueError
    return seconds


def _positive_seconds(value: Any) -> float:
    if not (seconds := _seconds(value)):
        raise ValueError
    return seconds


def _moment(value: Any) -> datetime:
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time(), UTC)
    text = str(value).strip()
    if year_or_month := re.fullmatch(r"(\d{4})(?:-(\d\d?))?", text):
        return datetime(int(year_or_month[1]), int(year_or_month[2] or 1), 1, tzinfo=UTC)
    if re.fullmatch(r"\d{8}", text):
        return datetime.fromisoformat(text).replace(tzinfo=UTC)
    if moment := parse_time(text):
        return moment
    raise ValueError


def _switch(value: Any) -> bool:
    return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[str(value).lower()]


def _is_auto(value: Any) -> bool:
    return str(value).strip().lower() == _AUTO


def _depth_cap(value: Any) -> int:
    return 0 if _is_auto(value) else _count(value)


def _zone(value: str) -> str:
    if _is_auto(value):
        return ""
    resolve_zone(str(value))
    return str(value)


def _encoding(value: str) -> str:
    if _is_auto(value):
        return ""
    # Codecs such as base64 do not make text, and raise LookupError here.
    b"a".decode(name := resolve_encoding(str(value).strip()) or "unknown", "replace")
    return name


def _contact(value: str) -> str:
    if not re.fullmatch(r"[ -~]{1,200}", value):
        raise ValueError
    return value


def _profile(value: Any) -> str:
    if not Path(value).is_file():
        raise UsageError(f"there is no profile at {value}")
    return str(Path(value).resolve())


def _widget(value: object) -> str:
    # Imported late, as it loads the parsers, which most commands do without.
    from replytree.parsers.traffic.profile import checked_choice

    return checked_choice(value)


_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "url": (_address, "an http or https address"),
    "max_threads": (_count, "a whole number from 1 up"),
    "since": (_moment, "a date such as 2026-03-31"),
    "delay": (_seconds, "a number of seconds from 0 up"),
    "platform": (lambda name: str(name).strip().lower(), "a name"),
    "profile": (_profile, "a path"),
    "encoding": (_encoding, "the name of an encoding, such as windows-1251"),
    "timezone": (_zone, "a time zone"),
    "flat": (_switch, "true or false"),
    "depth_cap": (_depth_cap, "a whole number from 1 up, or auto"),
    "max_time": (_positive_seconds, "a duration such as 90s, 30m or 2h"),
    "refresh": (_switch, "true or false"),
    "accept_loss": (_switch, "true or false"),
    "browser": (_switch, "true or false"),
    "widget": (_widget, "a path, learn or none"),
    "warc": (_switch, "true or false"),
    "contact": (_contact, "an e-mail or web address in ASCII"),
    "timeout": (_positive_seconds, "a duration such as 30s"),
    "api_url": (_address, "an http or https address"),
}
