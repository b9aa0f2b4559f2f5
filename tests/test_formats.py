"""What a release stored must go on working in every later one.

All the fixtures are invented. `formats/1/recipe` is a recipe's folder as version 0.1.0 left it after it
crawled `Blog.of(20, 6)`, forgot the author "Reader 3" and the thread "Kettle 7", and published again.
`formats/2` has a model of each method, trained by 0.1.0 on `invented_forum(36)` less its last six threads.
"""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import replytree
from replytree.errors import ModelError
from replytree.model.persistence import Model
from support import CHECKOUT
from support.blog import Blog
from support.mock_server import serve
from support.threads import flat_with_truth, thread_frame

FIRST, SECOND = (CHECKOUT / "tests" / "formats" / version for version in "12")
IDENTITIES = json.loads((SECOND / "identities.json").read_text())
# The port is part of the stored site's name.
PORT = 18477
STORED_RELEASE = FIRST / "recipe" / "recipe-data" / "releases" / "2027-01-02"


def cells(column):
    return column.astype(object).where(column.notna(), "").map(str).tolist()


@pytest.fixture
def demo_dataset(tmp_path):
    return shutil.copytree(FIRST / "dataset", tmp_path / "dataset")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The recipe's folder, as if its last crawl had just ended."""
    monkeypatch.delenv("REPLYTREE_KEY", raising=False)
    copy = shutil.copytree(FIRST / "recipe", tmp_path / "recipe") / "recipe-data"
    with closing(sqlite3.connect(copy / "dataset" / ".crawl" / "state.sqlite")) as state, state:
        age = time.time() - state.execute("SELECT max(visited_at) FROM leads").fetchone()[0]
        state.execute("UPDATE leads SET due_at = due_at + ?, visited_at = visited_at + ?", (age, age))
    return copy


@pytest.fixture
def site():
    blog = Blog.of(20, 6)
    with FileLock(Path(tempfile.gettempdir(), f"replytree-{PORT}.lock")), serve(blog, port=PORT) as server:
        yield blog, server


@pytest.fixture(scope="module")
def expected():
    return pd.read_csv(SECOND / "expected.csv", dtype=str)


def test_a_dataset_opens_whole(demo_dataset):
    posts, stored = replytree.load(demo_dataset), pd.read_csv(FIRST / "expected.csv", dtype=str)
    for name in stored:
        assert cells(posts[name]) == cells(stored[name])
    (site,) = replytree.status(demo_dataset)["sites"]
    assert (site["threads"], site["last_runs"][0]["comments"]) == (6, 72)


def test_an_import_does_not_bring_back_a_forgotten_author(demo_dataset):
    before = replytree.load(demo_dataset)
    added = thread_frame([0], authors=["Odalys", "Fennick"], site=before["site"][0])
    replytree.import_files(added, demo_dataset)
    posts = replytree.load(demo_dataset)
    assert len(posts) == len(before) + 2
    assert "Fennick" not in set(posts["author"])


def test_a_recrawl_fetches_only_what_changed(folder, site):
    blog, server = site
    before = replytree.load(folder / "dataset")
    blog.comment(5, text="A late remark.")
    replytree.crawl(server.url, folder / "dataset", delay=0)
    after = replytree.load(folder / "dataset")
    assert sorted(cells(after["text"])) == sorted([*cells(before["text"]), "A late remark."])
    assert {call.query["post"] for call in server.calls if "post" in call.query} <= {"5"}
    assert len(server.calls) < 10


def test_the_forgotten_stay_forgotten_when_everything_is_fetched_again(folder, site):
    blog, server = site
    blog.comment(7, text="On a forgotten thread.")
    assert blog.comment(2, text="By Reader 2.") % 5 == 2
    assert blog.comment(2, text="By the forgotten reader.") % 5 == 3
    replytree.crawl(server.url, folder / "dataset", delay=0, refresh=True)
    posts = replytree.load(folder / "dataset")
    assert "By Reader 2." in set(posts["text"])
    assert not {"On a forgotten thread.", "By the forgotten reader.", "Remark 3."} & set(posts["text"])
    assert "Reader 3" not in set(posts["author"])
    assert posts["thread_id"].nunique() == 19


def test_a_new_release_keeps_the_pseudonyms_and_the_splits(folder, tmp_path):
    stored_version = json.loads((STORED_RELEASE / "release.json").read_text())["version"]
    replytree.import_files(thread_frame([0, 1], site="other.example"), folder / "dataset")
    assert replytree.publish(folder / "dataset", tmp_path / "release").version.number == stored_version + 1
    for stored in (STORED_RELEASE / "data").iterdir():
        old, new = (
            pd.read_parquet(each / "data" / stored.name) for each in (STORED_RELEASE, tmp_path / "release")
        )
        old, new = (each[each["site"] != "other.example"].sort_values("post_id") for each in (old, new))
        for name in ("thread_id", "post_id", "parent_id", "author"):
            assert cells(new[name]) == cells(old[name])


def test_a_recipe_runs_on_with_its_promoted_model(folder, site):
    blog, _ = site
    promoted = json.loads((folder / "models" / "index.json").read_text())["promotions"]
    blog.comment(5, text="A late remark.")
    record = replytree.run(folder.parent / "recipe.toml")
    assert record.status == "done", record
    assert record.stages["train"].details["current"]["model"] == promoted[-1]["model"]
    assert json.loads((folder / "models" / "index.json").read_text())["promotions"][:2] == promoted
    assert "A late remark." in set(replytree.load(folder / "reconstructed")["text"])
    assert len(list((folder / "releases").iterdir())) == 2


@pytest.mark.parametrize("method", IDENTITIES)
def test_a_model_predicts_as_it_did_under_the_same_name(expected, method, tmp_path):
    flat = expected[["thread_id", "post_id", "author", "created_at", "text"]]
    Model.load(SECOND / f"{method}.model").save(tmp_path / "copy")
    for path in (SECOND / f"{method}.model", tmp_path / "copy"):
        result = replytree.reconstruct(flat, path)
        assert cells(result["predicted_parent_id"]) == cells(expected[method])
        assert np.allclose(
            result["confidence"], expected[f"{method} confidence"].astype(float), atol=0.01, equal_nan=True
        )
        assert set(result["predicted_by"].dropna()) == {IDENTITIES[method]}


def test_a_model_still_knows_the_threads_that_it_was_trained_on(expected):
    threads, _ = flat_with_truth(expected[["thread_id", "post_id", "author", "created_at", "text"]])
    assert Model.load(SECOND / "slarts.model").has_seen(threads).tolist() == [True] * 2 + [False] * 6


def test_a_model_can_be_trained_further(expected):
    model = Model.load(SECOND / "default.model")
    threads, truth = flat_with_truth(expected[["thread_id", "post_id", "parent_id", "author", "text"]])
    model.method.set_params(warm_start=True).fit(threads, truth)
    assert (model.method.predict(threads).parent == truth).mean() > 0.7


def test_a_model_of_format_1_is_refused_by_name(tmp_path):
    card = np.frombuffer(json.dumps({"format_version": 1}).encode(), np.uint8)
    np.savez(tmp_path / "old.npz", card=card)
    with pytest.raises(ModelError, match=r"format 1.*train it again"):
        Model.load(tmp_path / "old.npz")
