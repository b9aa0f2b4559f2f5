import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from itertools import chain

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import replytree
from support import CHECKOUT

MAY_IMPORT = {
    "core": set(),
    "parsers": set(),
    "spiders": {"parsers"},
    "model": set(),
    "pipeline": {"spiders", "parsers", "model"},
    "cli": {"pipeline", "spiders", "parsers", "model"},
}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    forbidden = tuple(f"replytree.{name}." for name in MAY_IMPORT.keys() - MAY_IMPORT[layer] - {layer})
    files = set((CHECKOUT / layer).rglob("*.py")) - {CHECKOUT / "core" / "__init__.py"}
    assert files
    assert [
        (file, name) for file in files for name in imported_modules(file) if f"{name}.".startswith(forbidden)
    ] == []


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = "import sys, replytree, replytree.cli.commands; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"scrapy", "sklearn", "pandas", "pyarrow", "numpy", "lxml"}.isdisjoint(loaded.split())


@pytest.mark.parametrize("name", replytree.__all__)
def test_each_public_name_resolves(name):
    assert getattr(replytree, name).__name__ == name


def source_modules():
    """Each module's installed name and its file. The package's own file only lists the public API."""
    for layer in MAY_IMPORT:
        for file in (CHECKOUT / layer).rglob("*.py"):
            parts = file.relative_to(CHECKOUT).with_suffix("").parts
            if name := ".".join(part for part in parts if part not in ("core", "__init__")):
                yield f"replytree.{name}", file


def test_no_modules_import_each_other_in_a_circle():
    files = dict(source_modules())
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imported_modules(file)}
        for module, file in files.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(files)


def test_what_is_imported_is_declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
    declared = {canonicalize_name(Requirement(line).name) for line in chain(project["dependencies"], *extras)}
    imported = {name.partition(".")[0] for _, file in source_modules() for name in imported_modules(file)}
    # `compression` is in the standard library from Python 3.14.
    imported -= {*sys.stdlib_module_names, "replytree", "compression"}
    providers = packages_distributions()
    assert [
        name for name in imported if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ] == []
