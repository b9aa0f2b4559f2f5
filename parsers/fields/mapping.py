"""Say which fields of a source hold what. A mapping is inferred, built in, or written by the user."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from replytree.errors import UsageError
from replytree.parsers.fields.names import ARTICLE_ROLES

# The roles that are columns of the dataset, and those from which such columns are worked out.
ROLES = (
    *("site", "thread_id", "post_id", "position", "parent_id", "parent_source", "author", "author_id"),
    *("created_at", "created_text", "title", "text", "quotes", "url", "deleted", "score", "section", "split"),
    *("reply_to", "parent_text", "depth", "path", "children", "kind", "downvotes", "parent_elsewhere"),
    *("fetched_at", *ARTICLE_ROLES),
)
_CHOICES = {"markup": ("html", "slack", "json"), "blank_parent": ("top", "unknown")}

# For each role, its fields. The first that has a value counts.
Columns = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, kw_only=True)
class FieldMapping:
    """A mapping gives the role of each field, and the facts of the source that its values cannot show."""

    name: str = ""
    platform: str | None = None
    # A built-in mapping applies to a file that has all these fields.
    match: tuple[str, ...] = ()
    # The lists of JSON that hold posts, each by its path from the nearest record. "." is the top level.
    records: tuple[str, ...] = ()
    columns: Columns = field(default_factory=dict)
    # The lists of the records that hold the posts, such as articles or channels, and their fields.
    holders: tuple[str, ...] = ()
    article: Columns = field(default_factory=dict)
    # A list of people elsewhere in the JSON: its path, the field with their id, and the one with their name.
    people: tuple[str, ...] = ()
    # Records are left out whose field has one of these values.
    skip: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    markup: str | None = None
    # A post's id is its parent's id, then this, then a part of its own.
    id_separator: str | None = None
    # A regular expression that the `depth` of a reply matches, where that field holds no levels.
    reply_pattern: str | None = None
    # What an empty parent means. In a chat it is unknown.
    blank_parent: str | None = None
    comments_only: bool | None = None
    # Each post without a parent starts a thread.
    threads_by_parent: bool = False
    # The list of the posts above one that is itself left out, and whose replies follow.
    ancestors: str | None = None
    depth_cap: int | None = None
    # The source lists a reply inside the post that it answers.
    is_nested: bool = False

    @property
    def has_parents(self) -> bool:
        """Say whether the source can state a link at all."""
        roles = ("parent_id", "reply_to", "parent_text", "depth", "path", "children")
        return self.is_nested or bool(self.id_separator) or any(map(self.columns.get, roles))

    def as_dict(self) -> dict[str, Any]:
        """Return what differs from the defaults, in the form that `from_dict` reads from TOML or JSON."""
        defaults = asdict(FieldMapping())
        return {key: _plain(value) for key, value in asdict(self).items() if value != defaults[key]}

    @classmethod
    def from_dict(cls, given: Mapping[str, Any], label: str) -> Self:
        """Check and read a mapping. `label` names its file in messages."""
        keys = [each.name for each in fields(cls)]
        values = {}
        for key, value in given.items():
            if key not in keys:
                raise UsageError(f"{label}: {key!r} is not one of {', '.join(keys)}")
            values[key] = _checked(key, value, label)
        for role in (*values.get("columns", ()), *values.get("article", ())):
            if role not in ROLES:
                raise UsageError(f"{label}: {role!r} is not one of the roles {', '.join(ROLES)}")
        if len(values.get("people", "abc")) != 3:
            raise UsageError(f"{label}: people names a list, its id field and its name field")
        return cls(**values)


def load_mapping(source: str | Path) -> FieldMapping:
    """Return the built-in mapping with this name, or read a TOML file."""
    if str(source) in builtin_mappings():
        return builtin_mappings()[str(source)]
    path = Path(source).expanduser()
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(f"{source} is not a file, or one of {', '.join(builtin_mappings())}") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"{source} is not a mapping in TOML ({error})") from None
    return FieldMapping.from_dict({"name": path.name} | given, str(source))


@cache
def builtin_mappings() -> dict[str, FieldMapping]:
    """Return the mappings in the folder `mappings`, by the names of their files."""
    paths = sorted((files(__package__) / "mappings").iterdir(), key=lambda path: path.name)
    return {
        path.name.removesuffix(".toml"): FieldMapping.from_dict(
            tomllib.loads(path.read_text("utf-8")), path.name
        )
        for path in paths
        if path.name.endswith(".toml")
    }


def _checked(key: str, value: Any, label: str) -> Any:
    if key in ("match", "records", "holders", "people"):
        return _names(value, key, label)
    if key in ("columns", "article", "skip"):
        if not isinstance(value, dict):
            raise UsageError(f"{label}: write {key} as a table, under [{key}]")
        return {role: _names(names, f"{key}.{role}", label) for role, names in value.items()}
    if key in _CHOICES and value not in _CHOICES[key]:
        raise UsageError(f"{label}: {key} is one of {', '.join(_CHOICES[key])}")
    if key == "depth_cap":
        is_right, wanted = type(value) is int and value > 0, "a whole number from 1 up"
    elif key in ("comments_only", "threads_by_parent", "is_nested"):
        is_right, wanted = isinstance(value, bool), "true or false"
    else:
        is_right, wanted = isinstance(value, str), "text in quotes"
    if not is_right:
        raise UsageError(f"{label}: {key} must be {wanted}")
    return value


def _names(value: Any, key: str, label: str) -> tuple[str, ...]:
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise UsageError(f"{label}: {key} must be a name in quotes, or a list of them")
    return tuple(names)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: names[0] if len(names) == 1 else list(names) for key, names in value.items()}
    return list(value) if isinstance(value, tuple) else value
