"""What a release stored must open in every later one. The fixtures come from the demo's invented blog."""

import shutil

import pandas as pd
import pytest

import replytree
from support import CHECKOUT
from support.threads import thread_frame

FIRST, SECOND = (CHECKOUT / "tests" / "formats" / version for version in "12")
EXPECTED = pd.read_csv(FIRST / "expected.csv", dtype=str)


def cells(column):
    return column.astype(object).where(column.notna(), "").map(str).tolist()


@pytest.fixture
def dataset(tmp_path):
    return shutil.copytree(FIRST / "dataset", tmp_path / "dataset")


def test_the_first_dataset_opens_whole(dataset):
    posts = replytree.load(dataset)
    for name in ("post_id", "parent_id", "author", "created_at", "text"):
        assert cells(posts[name]) == cells(EXPECTED[name])
    (site,) = replytree.status(dataset)["sites"]
    assert (site["threads"], site["last_runs"][0]["comments"]) == (6, 72)


def test_the_first_dataset_remembers_its_releases_and_whom_it_forgot(dataset, tmp_path, monkeypatch):
    site = replytree.load(dataset)["site"][0]
    replytree.import_files(thread_frame([0], authors=["Odalys", "Fennick"], site=site), dataset)
    posts = replytree.load(dataset)
    assert len(posts) == len(EXPECTED) + 2
    assert "Fennick" not in set(posts["author"])
    monkeypatch.setenv("REPLYTREE_KEY", "an invented key for tests")
    assert replytree.publish(dataset, tmp_path / "release").version.number == 2


def test_the_second_model_predicts_as_it_did(dataset):
    result = replytree.reconstruct(replytree.flatten(dataset), SECOND / "default.model")
    assert cells(result["predicted_parent_id"]) == cells(
        pd.read_csv(SECOND / "expected.csv", dtype=str)["default"]
    )
