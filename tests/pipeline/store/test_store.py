import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree.errors import DatasetError
from replytree.pipeline.store import Dataset, DatasetWriter, record_output
from replytree.pipeline.store.outputs import OUTPUTS, recorded_outputs
from support.invented import batch_of, store, stored_posts, thread

TINY_SHARDS = 1200


def version(thread_id, size, site="blog.example"):
    """A thread whose every comment says how many there are, so that a part of one shows."""
    return thread(thread_id, *[("Ann", f"one of {size}")] * size, site=site)


def sizes(folder):
    """Each thread's number of comments, after checking that pandas finds each post once, in whole threads."""
    posts = stored_posts(folder)
    assert not posts.duplicated(["thread_id", "post_id"]).any()
    found = {}
    for thread_id, rows in posts.groupby("thread_id"):
        found[thread_id] = len(rows) - 1
        assert list(rows.position) == list(range(len(rows)))
        assert set(rows.text[1:]) <= {f"one of {len(rows) - 1}"}
    return found


def our_sizes(folder):
    threads = [row for batch in Dataset(folder).batches() for row in batch.threads.to_pylist()]
    return {row["thread_id"]: row["comments_found"] for row in threads}


def stamps(folder):
    return {path: path.stat().st_ino for path in folder.glob("*/part-*")}


def test_threads_come_back_as_they_were_put(tmp_path):
    threads = [thread("a", ("Ann", "> Editor wrote:\n> On kettles.\n\nYes"), language="en"), version("b", 0)]
    [batch] = Dataset(store(tmp_path, *threads)).batches()
    assert list(batch.to_threads()) == threads


def test_threads_can_be_read_by_id(tmp_path):
    dataset = Dataset(store(tmp_path, *(version(name, 2) for name in "abcde")))
    [batch] = dataset.batches(["e", "a", "b", "absent"])
    assert list(batch.to_threads()) == [version(name, 2) for name in "abe"]


def test_an_empty_dataset_has_the_columns(tmp_path):
    assert "parent_id" in stored_posts(store(tmp_path))
    assert list(Dataset(tmp_path).batches()) == []


def test_an_update_rewrites_only_its_shard_and_a_repeat_none(tmp_path):
    store(tmp_path, *(version(f"t{number}", 3) for number in range(12)), shard_bytes=TINY_SHARDS)
    before = stamps(tmp_path)
    store(tmp_path, version("t0", 3), shard_bytes=TINY_SHARDS)
    assert len(before) > 4 and stamps(tmp_path) == before
    store(tmp_path, version("t0", 4), shard_bytes=TINY_SHARDS)
    changed = {path.name for path, stamp in stamps(tmp_path).items() if stamp != before[path]}
    assert changed == {"part-00000.parquet"}


def test_daily_runs_share_a_shard(tmp_path):
    for day in range(20):
        store(tmp_path, version(f"day{day}", 2))
    assert len(list(tmp_path.glob("posts/*"))) == 1 and len(sizes(tmp_path)) == 20


def test_replacing_everything_again_and_again_reuses_shards(tmp_path):
    for run in range(8):
        with DatasetWriter(tmp_path, TINY_SHARDS) as writer:
            writer.replace_all([batch_of(*(version(f"{run}-{number}", 3) for number in range(4)))])
    assert set(sizes(tmp_path)) == {"7-0", "7-1", "7-2", "7-3"}
    assert len(Dataset(tmp_path).shards()) <= 6


def test_two_sites_may_share_a_thread_id(tmp_path):
    store(tmp_path, version("1", 1, "a"), version("1", 2, "b"), version("c/1", 3, "a"), version("1", 4, "c"))
    with DatasetWriter(tmp_path) as writer:
        writer.remove(["1"])
        writer.put(batch_of(version("1", 5, "b")))
    assert sizes(tmp_path) == {"b/1": 5, "c/1": 3, "c/c/1": 4}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([1]), pa.array([2.5]), [1.0, 2.5]),
        (pa.array([1]), pa.array(["x"]), ["1", "x"]),
        (pa.array([2**62 + 1]), pa.array([0.5]), [str(2**62 + 1), "0.5"]),
        (pa.array([["x"]]), pa.array([1]), ['["x"]', "1"]),
        (pa.array([None]), pa.array([[1]]), [None, [1]]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"]), ["a", "b"]),
    ],
)
def test_other_columns_take_a_type_that_loses_nothing(tmp_path, first, second, expected):
    for thread_id, values in (("a", first), ("b", second)):
        with DatasetWriter(tmp_path, shard_bytes=1) as writer:
            writer.put(batch_of(version(thread_id, 0)).with_columns(rank=values))
    assert pq.read_table(tmp_path / "posts")["rank"].to_pylist() == expected


def test_a_type_that_parquet_changes_causes_no_rewriting(tmp_path):
    def put():
        with DatasetWriter(tmp_path) as writer:
            writer.put(batch_of(version("a", 0)).with_columns(seen=pa.array([1], pa.timestamp("s"))))
        return stamps(tmp_path)

    assert put() == put()


def test_a_second_writer_is_refused_until_the_first_ends(tmp_path):
    with DatasetWriter(tmp_path), pytest.raises(DatasetError, match="another process is writing"):
        store(tmp_path)
    assert sizes(store(tmp_path, version("a", 1))) == {"a": 1}


def test_other_folders_and_newer_formats_are_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(DatasetError, match="not a dataset"):
        store(tmp_path)
    (tmp_path / "replytree.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(DatasetError, match="newer replytree"):
        store(tmp_path)


@pytest.mark.parametrize("table", ["posts", "threads"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_damaged_shard_is_named_and_not_written_over(tmp_path, table, damage):
    damage(store(tmp_path, version("a", 2)) / table / "part-00000.parquet")
    for action in (lambda: our_sizes(tmp_path), lambda: store(tmp_path, version("b", 1))):
        with pytest.raises(DatasetError, match=f"{table}.part-00000.parquet is missing or damaged"):
            action()


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from("abcdef"), st.none() | st.integers(0, 6), st.booleans()), max_size=12)
)
def test_any_changes_leave_what_a_dict_would_hold(changes):
    expected = {}
    with tempfile.TemporaryDirectory() as folder:
        with DatasetWriter(folder, TINY_SHARDS) as writer:
            for thread_id, size, flushes in changes:
                if size is None:
                    writer.remove([thread_id])
                    expected.pop(thread_id, None)
                else:
                    writer.put(batch_of(version(thread_id, size)))
                    expected[thread_id] = size
                if flushes:
                    writer.flush()
        assert sizes(Path(folder)) == our_sizes(folder) == expected


BEFORE = {"a": 3, "b": 3, "c": 3}
AFTER = {"a": 5, "b": 3, "c": 3, "d": 4, "e": 4}


def update():
    """Widens the schema, changes a stored thread and adds others."""
    batch = batch_of(*(version(name, AFTER[name]) for name in "ade"))
    return batch.with_columns(rank=pa.array(range(len(batch.posts))))


def at_each_disk_step(monkeypatch, action):
    """Call `action` after each write of a file, and before each rename."""
    sync, replace = os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: (action(), sync(descriptor)))
    monkeypatch.setattr(os, "replace", lambda *paths: (action(), replace(*paths)))


def check_interrupted(folder):
    found = sizes(folder)
    assert found == our_sizes(folder) and found.keys() >= BEFORE.keys()
    assert all(size in (BEFORE.get(name), AFTER[name]) for name, size in found.items())


def check_finished(folder):
    assert sizes(folder) == our_sizes(folder) == AFTER
    assert sorted(pd.read_parquet(folder / "threads").comments_found) == sorted(AFTER.values())
    assert not list(folder.glob("*/.*"))


@pytest.fixture
def dataset(tmp_path):
    return store(tmp_path / "dataset", *(version(*each) for each in BEFORE.items()), shard_bytes=TINY_SHARDS)


def test_a_kill_at_any_step_leaves_whole_threads_and_the_next_run_finishes(dataset, tmp_path, monkeypatch):
    # A kill runs no clean-up, so it leaves what a copy taken at that moment holds.
    copies = []
    at_each_disk_step(
        monkeypatch, lambda: copies.append(shutil.copytree(dataset, tmp_path / str(len(copies))))
    )
    with DatasetWriter(dataset, TINY_SHARDS) as writer:
        writer.put(update())
    monkeypatch.undo()
    assert len(copies) > 20
    for copy in copies:
        check_interrupted(copy)
        with DatasetWriter(copy, TINY_SHARDS) as writer:
            writer.put(update())
        check_finished(copy)


def test_a_disk_that_fills_at_any_step_loses_nothing_and_the_writer_can_try_again(
    dataset, tmp_path, monkeypatch
):
    for failing in count():
        steps = count()

        def fail(steps=steps, failing=failing):
            if next(steps) >= failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        copy = shutil.copytree(dataset, tmp_path / str(failing))
        with DatasetWriter(copy, TINY_SHARDS) as writer, monkeypatch.context() as patches:
            at_each_disk_step(patches, fail)
            try:
                writer.put(update())
            except OSError:
                check_interrupted(copy)
            else:
                break
        check_finished(copy)
    assert failing > 20


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_write_that_the_system_cuts_short_changes_nothing(dataset):
    script = f"""
import resource
from support.invented import store, thread
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
store({str(dataset)!r}, thread("z"))"""
    result = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert "File too large" in result.stderr
    assert sizes(dataset) == BEFORE and not list(dataset.glob("*/.*"))


def test_readers_see_whole_threads_while_a_writer_works(dataset):
    def write():
        with DatasetWriter(dataset, TINY_SHARDS) as writer:
            for size in range(25):
                writer.put(batch_of(version("a", size), version(f"new{size}", 1)))
                writer.flush()

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            assert sizes(dataset)["b"] == our_sizes(dataset)["b"] == 3
        writing.result()


def test_outputs_are_recorded_once_for_each_path_even_after_a_cut_line(dataset, tmp_path):
    record_output([dataset, tmp_path / "table.csv", pd.DataFrame()], tmp_path / "out", "flatten")
    with (dataset / OUTPUTS).open("a") as file:
        file.write('\n{"path": "cut')
    record_output([dataset], tmp_path / "out", "reconstruct")
    assert [(each.path, each.command) for each in recorded_outputs(dataset)] == [
        (str(tmp_path / "out"), "reconstruct")
    ]
