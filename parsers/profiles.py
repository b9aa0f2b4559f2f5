"""Load profiles, which say where a site puts each part of a thread. docs/profiles.md is the reference."""

import re
import tomllib
from dataclasses import dataclass, fields, is_dataclass
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from cssselect import SelectorError

from replytree.errors import InputError, UsageError
from replytree.parsers.dates import resolve_zone
from replytree.parsers.platforms import PLATFORMS
from replytree.parsers.tree.selectors import Field, Selector, compile_css

GENERIC = "generic"
Nesting = Literal["auto", "containers", "depth", "links", "none"]
Section = TypeVar("Section")


@dataclass(frozen=True, slots=True)
class PostRules:
    """Says where a post's fields are. All but `select` and `skip` are looked for within one post."""

    select: Field = ()
    skip: Field = ()
    id: Field = ()
    author: Field = ()
    author_id: Field = ()
    time: Field = ()
    title: Field = ()
    text: Field = ()
    score: Field = ()
    likers: Field = ()
    remove: Field = ()
    signature: str = r"\n_{17,18}\n"
    names_are_typed: bool = False
    deleted: Field = ()
    opening: Field = ()
    nesting: Nesting = "auto"
    parent: Field = ()
    depth: Field = ()
    reply_link: Field = ()


@dataclass(frozen=True, slots=True)
class RootRules:
    id: str = "post-{thread}"
    title: Field = ()
    author: Field = ()
    time: Field = ()
    text: Field = ()
    score: Field = ()
    text_is_optional: bool = False


@dataclass(frozen=True, slots=True)
class ThreadRules:
    id: Field = ()
    id_in_url: str = ""
    count: Field = ()
    section: Field = ()
    page_number: Field = ()
    pages: Field = ()
    listing: Field = ()
    reply_form: Field = ()
    depth_cap: int = 0


@dataclass(frozen=True, slots=True)
class CrawlRules:
    thread_links: Field = ()
    index_links: Field = ()


@dataclass(frozen=True, slots=True)
class Profile:
    name: str = GENERIC
    kind: Literal["auto", "comments", "forum"] = "auto"
    detect: Field = ()
    generator: str = ""
    site: str = ""
    timezone: str = ""
    date_order: Literal["auto", "day-first", "month-first"] = "auto"
    post: PostRules = PostRules()
    root: RootRules = RootRules()
    thread: ThreadRules = ThreadRules()
    crawl: CrawlRules = CrawlRules()


@dataclass(frozen=True, slots=True)
class PlatformFacts:
    """Holds a built-in profile's `[platform]` table, which applies to any profile of that name."""

    # Where thread ids are unique: in the folder of an installation, in a WordPress blog, or on the host.
    id_scope: Literal["folder", "blog", "host"] = "folder"
    # A pattern for where the platform's own part of a path begins.
    route: str = ""
    # The page's links show the folder where its address does not, as on any forum.
    links_show_folder: bool = False
    # Each top-level post of a page begins a thread of its own.
    has_sections: bool = False
    # The module of the same name has hooks.
    has_module: bool = False


def platform_names() -> list[str]:
    """Return the names that `platform` may take."""
    return [*sorted(PLATFORMS), GENERIC]


@cache
def builtin_profile(name: str) -> Profile:
    if name == GENERIC:
        return Profile()
    if name not in PLATFORMS:
        raise UsageError(f"unknown platform {name!r}; choose from {', '.join(platform_names())}")
    return _section(Profile, _builtin_keys(name), "", check=False)


@cache
def platform_facts(name: str) -> PlatformFacts:
    written = _declaration(name).get("platform", {}) if name in PLATFORMS else {}
    return _section(PlatformFacts, written, "platform.", check=False)


def _builtin_keys(name: str) -> dict[str, Any]:
    return {"name": name} | {key: value for key, value in _declaration(name).items() if key != "platform"}


@cache
def _declaration(name: str) -> dict[str, Any]:
    return tomllib.loads(files("replytree.parsers.platforms").joinpath(f"{name}.toml").read_text("utf-8"))


def load_profile(source: str | Path | Profile) -> Profile:
    """Load and check a user's profile. With `extends`, it changes only part of a built-in one."""
    if isinstance(source, Profile):
        return source
    try:
        written = tomllib.loads(Path(source).read_text("utf-8-sig"))
        if "extends" in written:
            written = _extended(str(written.pop("extends")), written)
        return _section(Profile, {"name": Path(source).stem} | written, "", check=True)
    except OSError as error:
        raise InputError(f"cannot read the profile {source}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"profile {source}: {error}") from None


def _extended(platform: str, changes: dict[str, Any]) -> dict[str, Any]:
    if platform not in PLATFORMS:
        raise ValueError(f"cannot extend {platform!r}; choose from {', '.join(sorted(PLATFORMS))}")
    base = _builtin_keys(platform)
    tables = {
        key: base[key] | table
        for key, table in changes.items()
        if isinstance(table, dict) and isinstance(base.get(key), dict)
    }
    return base | changes | tables


def _section(kind: type[Section], written: object, prefix: str, check: bool) -> Section:
    if not isinstance(written, dict):
        raise ValueError(f"{prefix[:-1]} must be a table, written [{prefix[:-1]}]")
    types = {field.name: field.type for field in fields(kind)}  # type: ignore[arg-type]
    for key in written.keys() - types.keys():
        guesses = get_close_matches(key, types, 1) or types
        raise ValueError(f"unknown key {prefix}{key}; did you mean {' or '.join(guesses)}?")
    return kind(**{key: _setting(types[key], value, prefix + key, check) for key, value in written.items()})


def _setting(kind: Any, value: object, key: str, check: bool) -> object:
    if kind is Field:
        return tuple(_selector(item, key, check) for item in (value if isinstance(value, list) else [value]))
    if is_dataclass(kind) and isinstance(kind, type):
        return _section(kind, value, key + ".", check)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f"{key} must be one of {', '.join(get_args(kind))}")
    elif type(value) is not kind or (isinstance(value, int) and value < 0):
        raise ValueError(f"{key} must be {_TYPE_NAMES[kind]}")
    elif check and key in _PATTERN_KEYS:
        _selector({"css": "", "pattern": value}, key, check)
    elif check and key == "timezone":
        resolve_zone(str(value))
    return value


_TYPE_NAMES = {str: "text in quotation marks", bool: "true or false", int: "a whole number"}
_SELECTOR_PARTS = {"css": str, "pattern": str, "up": int, "siblings": bool}
_PATTERN_KEYS = ("generator", "post.signature", "thread.id_in_url")


def _selector(written: object, key: str, check: bool) -> Selector:
    parts: dict[str, Any] = written if isinstance(written, dict) else {"css": written}
    is_mistyped = any(type(part) is not _SELECTOR_PARTS.get(name) for name, part in parts.items())
    if is_mistyped or parts.get("up", 0) < 0:
        raise ValueError(
            f"{key} takes a CSS selector, a table of css, pattern, up and siblings, or a list of those"
        )
    try:
        selector = Selector.parse(**parts)
        if check and selector.css:
            compile_css(selector.css)
    except SelectorError as error:
        raise ValueError(f"{key} is not a CSS selector: {error}") from None
    except re.error as error:
        raise ValueError(f"{key} has a faulty pattern: {error}") from None
    return selector
