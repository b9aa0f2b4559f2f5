"""The package as users get it: a wheel, installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from support import CHECKOUT

FOLDERS = {"core": "", "datasets/sample_site": "sample_site/"} | {
    name: f"{name}/" for name in ("cli", "model", "parsers", "pipeline", "spiders")
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    return next((source / "dist").glob("*.whl"))


def test_the_wheel_holds_every_source_and_data_file_under_one_name(wheel):
    expected = {
        f"replytree/{package}{file.relative_to(CHECKOUT / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for file in (CHECKOUT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_the_demo_runs_from_the_wheel_and_again_in_the_same_place(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    # Without `site`, the editable install's hook cannot stand in for a file that the wheel lacks.
    paths = os.pathsep.join([str(tmp_path / "installed"), str(Path(pd.__file__).parents[1])])
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-S", "-m", "replytree.cli", "demo"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert done.stdout.endswith((tmp_path / "replytree-demo" / "report.html").as_uri() + "\n")
    true = pd.read_parquet(tmp_path / "replytree-demo" / "invented-blog" / "posts").dropna(subset="parent_id")
    recovered = pd.read_parquet(tmp_path / "replytree-demo" / "recovered.parquet")
    assert len(true) == 72
    assert recovered["parent_id"].isna().all()
    both = true.merge(recovered[["post_id", "predicted_parent_id"]])
    accuracy = (both["parent_id"] == both["predicted_parent_id"]).mean()
    assert accuracy > 0.6
    assert f"{accuracy:.0%} of the links are right" in done.stdout
