"""Load and save widget profiles, which say how to ask for an article's comments without a browser."""

import html
import json
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from replytree.errors import UsageError
from replytree.parsers.fields import FieldMapping

# The values of `--widget` that are no paths: ignore the built-in profiles, or use no profile at all.
LEARN, NONE = "learn", "none"
ADDRESS_NAMES = ("path", "decoded_path", "url", "canonical", "slug", "bare_path")
POSITION_NAMES = ("page", "index", "offset", "roots")
_BUILT_IN = ("isso", "remark42", "ghost")
_REQUESTS = ("lookup", "first", "next", "replies")
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_CANONICAL = re.compile(r"""<link(?=[^<>]*rel=["']?canonical)[^<>]*href=["']?([^"'\s>]+)""", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class WidgetProfile:
    """The templates of a widget's requests, the values that they take from a page, and its fields."""

    name: str
    # Regular expressions for each value in an article's HTML. The first that matches gives its group.
    page: dict[str, list[str]] = field(default_factory=dict)
    # A request whose reply gives values for the others, such as the widget's own id for the article.
    lookup: str | None = None
    first: str
    next: str | None = None
    replies: str | None = None
    # The server answers 404, as JSON, for an article without comments.
    missing_is_empty: bool = False
    # None leaves the fields to inference.
    fields: FieldMapping | None = None

    def values_in(self, url: str, page: str) -> dict[str, str] | None:
        """Return the values for an article's requests, or None if its page lacks some."""
        values = address_values(url, page)
        for name, patterns in self.page.items():
            if (
                value := next(filter(None, (search_page(each, page) for each in patterns)), None)
            ) is not None:
                values[name] = value
        return values if fill(self.lookup or self.first, values.get, url) else None

    def as_toml(self) -> str:
        tables: dict[str, Mapping[str, Any]] = {
            "page": self.page,
            "requests": {name: template for name in _REQUESTS if (template := getattr(self, name))},
            "fields": self.fields.as_dict() if self.fields else {},
        }
        lines = [f"name = {_toml(self.name)}"]
        for title, table in tables.items():
            entries = [f"{key} = {_toml(value)}" for key, value in table.items() if value is not None]
            lines += ["", f"[{title}]", *entries] if entries else []
        return "\n".join(lines) + "\n"


def address_values(url: str, page: str) -> dict[str, str]:
    """Return the values that every article has."""
    path, canonical = urlsplit(url).path, search_page(_CANONICAL.pattern, page)
    slug = path.rstrip("/").rpartition("/")[2].removesuffix(".html")
    found = (path, unquote(path), url, urljoin(url, canonical or ""), slug, path.strip("/"))
    return dict(zip(ADDRESS_NAMES, found, strict=True))


def search_page(pattern: str, page: str) -> str | None:
    found = re.search(pattern, page)
    return html.unescape(found[1]).replace("\\/", "/") if found and found[1] is not None else None


def fill(
    template: str, value_of: Callable[[str], object], base: str, *, is_lenient: bool = False
) -> str | None:
    """Return a template's address, or None if a value is missing.

    `is_lenient` leaves out a query parameter whose value is missing, such as a first page's cursor.
    """

    def filled(part: str, spell: Callable[[str], str]) -> str | None:
        pieces = _PLACEHOLDER.split(part)
        for at in range(1, len(pieces), 2):
            choices = (name[1:-1] if name[:1] == '"' else value_of(name) for name in pieces[at].split("|"))
            if (value := next((each for each in choices if each not in (None, "")), None)) is None:
                return None
            # A server's address may or may not end with the slash that the template adds.
            pieces[at] = spell(str(value).rstrip("/") if pieces[at + 1][:1] == "/" else str(value))
        return "".join(pieces)

    path, _, query = template.partition("?")
    address = filled(path, str)
    parameters = [filled(part, lambda text: quote(text, safe="")) for part in query.split("&") if part]
    if address is None or (None in parameters and not is_lenient):
        return None
    try:
        return urljoin(base, "?".join(filter(None, (address, "&".join(filter(None, parameters))))))
    except ValueError:
        return None


@cache
def built_in_widgets() -> list[WidgetProfile]:
    folder = files("replytree.parsers.traffic")
    return [parse_widget((folder / f"{name}.toml").read_text("utf-8"), name) for name in _BUILT_IN]


def load_widget(path: str | Path) -> WidgetProfile:
    try:
        return parse_widget(Path(path).read_text("utf-8-sig"), str(path))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"the widget profile {path} cannot be read as UTF-8 text ({error})") from None


def checked_choice(value: object) -> str:
    """Return `learn`, `none`, or the absolute path of a widget profile that is valid."""
    if (word := str(value).strip().lower()) in (LEARN, NONE):
        return word
    if not (path := Path(str(value))).is_file():
        raise UsageError(f"there is no widget profile at {value}; give a TOML file, {LEARN} or {NONE}")
    load_widget(path)
    return str(path.resolve())


def parse_widget(text: str, source: str) -> WidgetProfile:
    """Read a profile, and raise UsageError with the cause if it is not valid."""
    try:
        given = tomllib.loads(text)
        _check_table(
            given, {"name": str, "missing_is_empty": bool, "page": dict, "requests": dict, "fields": dict}
        )
        requests = given.get("requests", {})
        _check_table(requests, dict.fromkeys(_REQUESTS, str))
        page = {name: _patterns(name, value) for name, value in given.get("page", {}).items()}
        _check_placeholders(requests, page)
    except (ValueError, re.error) as error:
        raise UsageError(f"the widget profile {source} is not valid: {error}") from None
    return WidgetProfile(
        name=given.get("name", "widget"),
        page=page,
        missing_is_empty=given.get("missing_is_empty", False),
        fields=FieldMapping.from_dict(given["fields"], source) if given.get("fields") else None,
        **requests,
    )


def _check_table(table: dict[str, Any], kinds: dict[str, type]) -> None:
    names = {str: "text in quotes", bool: "true or false", dict: "a table"}
    for key, value in table.items():
        if key not in kinds:
            raise ValueError(f"{key!r} is not one of {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise ValueError(f"{key} must be {names[kinds[key]]}")


def _patterns(name: str, value: object) -> list[str]:
    patterns = value if isinstance(value, list) else [value]
    if not all(isinstance(pattern, str) and re.compile(pattern).groups == 1 for pattern in patterns):
        raise ValueError(f"page.{name} must be a regular expression with one group, or a list of them")
    return list(map(str, patterns))


def _check_placeholders(requests: dict[str, str], page: dict[str, list[str]]) -> None:
    if not requests.get("first"):
        raise ValueError("[requests] must give `first`, the address of an article's comments")
    for kind, template in requests.items():
        known = [*ADDRESS_NAMES, *page, *(POSITION_NAMES if kind in ("next", "replies") else ())]
        sources = {"next": ["last.", "reply."], "replies": ["last.", "reply.", "parent."]}.get(kind, [])
        sources += ["lookup."] if kind != "lookup" and "lookup" in requests else []
        names = [name for found in _PLACEHOLDER.findall(template) for name in found.split("|")]
        for name in names:
            if name not in known and not name.startswith(('"', *sources)):
                choices = ", ".join([*known, *(f"{source}FIELD" for source in sources)])
                raise ValueError(f"requests.{kind} has {{{name}}}, which is not one of {choices}")
        if not set(names) - {name for name in names if name[0] == '"'}:
            raise ValueError(
                f"requests.{kind} has no value such as {{path}}, so it is the same for every article"
            )


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and value.isprintable() and "'" not in value and re.search(r'["\\]', value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
