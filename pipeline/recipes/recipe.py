"""Read a recipe file, and refuse its mistakes before any work."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from replytree.errors import UsageError
from replytree.pipeline.recipes.settings import STAGE_SETTINGS, RecipeFile, StageSettings, TomlTable
from replytree.pipeline.selection.options import SELECTION_KEYS, Selection
from replytree.spiders.options import SiteOptions

TableT = TypeVar("TableT", bound=TomlTable)

_TOP, _SITE = "the top of the file, above every [table]", "[[sites]]"
_SITE_KEYS = [field.name for field in fields(SiteOptions) if field.name != "accept_loss"]
_KEYS = {
    _TOP: [*RecipeFile.model_fields, "select", *STAGE_SETTINGS],
    "[select]": list(SELECTION_KEYS),
    **{f"[{stage}]": list(settings.model_fields) for stage, settings in STAGE_SETTINGS.items()},
    _SITE: _SITE_KEYS,
}
_KEYS["[crawl]"] += [key for key in _SITE_KEYS if key != "url"]


@dataclass(frozen=True)
class Recipe:
    """Holds a checked recipe, with absolute paths and the stages that it asks for in running order."""

    path: Path
    folder: Path
    dataset: Path
    permitted: list[str]
    sites: list[SiteOptions]
    stages: Mapping[str, StageSettings]
    selection: Selection


def load_recipe(path: str | Path, *, accept_loss: bool = False) -> Recipe:
    with error_context(path):
        recipe = _recipe(Path(path).absolute(), _read_toml(Path(path)))
    return replace(recipe, sites=[replace(site, accept_loss=accept_loss) for site in recipe.sites])


@contextmanager
def error_context(place: object) -> Iterator[None]:
    """Put the place of a mistake in front of its message."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UsageError("there is no such recipe; `replytree init URL` writes one")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise UsageError("a recipe must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"this is not valid TOML: {error}") from None


def _recipe(path: Path, written: dict[str, Any]) -> Recipe:
    top = _table(RecipeFile, written, _TOP)
    if top.sites:
        written.setdefault("crawl", {})
    stages = {}
    for stage, settings in STAGE_SETTINGS.items():
        if stage in written:
            with error_context(f"[{stage}]"):
                stages[stage] = _table(settings, written[stage], f"[{stage}]")
    if not top.sites and ("crawl" in stages or not stages):
        raise UsageError("name a site to crawl, as a url under [[sites]]")
    shared = stages["crawl"].model_extra if top.sites else None
    folder = _beside(path, top.folder or f"{path.stem}-data")
    dataset = _beside(path, top.dataset) if top.dataset else folder / "dataset"
    if folder.is_relative_to(dataset):
        raise UsageError("the folder cannot be the dataset, or lie inside it")
    with error_context("[select]"):
        selection = Selection.parse(_keys_of(written.get("select", {}), "[select]"))
    return Recipe(
        path, folder, dataset, top.permitted, _sites(top.sites, shared or {}, path), stages, selection
    )


def _sites(tables: list[dict[str, Any]], shared: dict[str, Any], path: Path) -> list[SiteOptions]:
    sites: dict[str, SiteOptions] = {}
    with error_context("[crawl]"):
        _site_options(shared | {"url": "any.example"}, path)
    for number, table in enumerate(tables, 1):
        with error_context(f"site {number}"):
            _refuse_unknown_keys(table, _SITE)
            site = _site_options(shared | table, path)
            if sites.setdefault(site.target, site) is not site:
                raise UsageError(f"{site.url} is listed twice")
    return list(sites.values())


def _site_options(given: dict[str, Any], path: Path) -> SiteOptions:
    # A widget is a file, unless it is one of these words.
    files = [name for name in ("profile", "widget") if name in given and given[name] not in ("learn", "none")]
    return SiteOptions.checked(given | {name: _beside(path, str(given[name])) for name in files})


def _beside(recipe: Path, written: str) -> Path:
    """Resolve a path against the recipe, since a scheduler's working folder could be anywhere."""
    return (recipe.parent / Path(written).expanduser()).resolve()


def _table(kind: type[TableT], written: object, place: str) -> TableT:
    try:
        return kind.model_validate(_keys_of(written, place))
    except ValidationError as error:
        fault = error.errors()[0]
        key, value = fault["loc"][0], fault["input"]
        if key == "sites":
            raise UsageError("give each site a line [[sites]], with its url below") from None
        expected = fault["msg"].removeprefix("Input ").replace("a valid boolean", "true or false")
        choices = fault.get("ctx", {}).get("expected", "").split("'")[1::2]
        raise UsageError(f"{key} {expected}, not {value!r}{_suggestion(str(value), choices)}") from None


def _keys_of(written: object, place: str) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise UsageError(f"write it as a line {place}, with its keys below")
    _refuse_unknown_keys(written, place)
    return written


def _refuse_unknown_keys(table: Mapping[str, Any], place: str) -> None:
    for key in table:
        if key == "accept_loss":
            raise UsageError("accept_loss would accept every later loss too; use `run --accept-loss` once")
        if key in _KEYS[place]:
            continue
        if homes := [home for home, keys in _KEYS.items() if key in keys]:
            raise UsageError(f"{key!r} does not belong here; it goes in {' or '.join(homes)}")
        known = _suggestion(key, _KEYS[place]) or f"; choose from {', '.join(_KEYS[place])}"
        raise UsageError(f"unknown key {key!r}{known}")


def _suggestion(written: str, choices: Collection[str]) -> str:
    return "".join(f"; did you mean {close!r}?" for close in get_close_matches(written.lower(), choices, 1))
