"""Datasets of format 1, which lack later columns."""

import json

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from replytree import forget
from replytree.batch import Batch
from replytree.pipeline.store import Dataset, DatasetWriter
from replytree.pipeline.store.shards import Shard
from replytree.records import Post, Thread
from replytree.schema import POSTS, THREADS

SHARDS = 3


def write_format_1(folder, scores=None):
    for number in range(SHARDS):
        root = Post(site="a.example", thread_id=f"t{number}", post_id="1", text=f"text {number}")
        batch = Batch.from_threads([Thread(site=root.site, thread_id=root.thread_id, posts=[root])])
        posts = batch.posts.select(range(15))
        if scores:
            posts = posts.append_column("score", pa.array([scores[number]]))
        for name, table in (("posts", posts), ("threads", batch.threads.select(range(14)))):
            (folder / name).mkdir(exist_ok=True)
            pq.write_table(table, folder / name / f"part-{number:05}.parquet")
    (folder / "replytree.json").write_text(json.dumps({"format_version": 1}))


def assert_whole(folder):
    texts = [f"text {number}" for number in range(SHARDS)]
    assert Batch.concat(Dataset(folder).batches()).posts["text"].to_pylist() == texts
    assert list(pd.read_parquet(folder / "posts").text) == texts
    assert len(pd.read_parquet(folder / "threads")) == SHARDS
    for table in ("posts", "threads"):
        assert len(duckdb.sql(f"select * from '{folder}/{table}/*.parquet'").df()) == SHARDS


def test_reading_gives_the_new_columns_and_changes_nothing(tmp_path):
    write_format_1(tmp_path)
    batch = Batch.concat(Dataset(tmp_path).batches())
    assert (batch.posts.schema, batch.threads.schema) == (POSTS, THREADS)
    assert Dataset(tmp_path).format_version == 1
    assert "score" not in pd.read_parquet(tmp_path / "posts")


def test_a_dry_run_of_forget_changes_no_file(tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write_format_1(tmp_path)
    (tmp_path / "warc").mkdir()
    (tmp_path / "warc" / ".1.warc.gz.7.tmp").touch()
    before = files()
    assert forget(tmp_path, thread="t1", dry_run=True).threads == 1
    assert files() == before


@pytest.mark.parametrize("written", range(SHARDS))
def test_a_migration_that_is_cut_short_is_readable_and_is_finished_later(tmp_path, monkeypatch, written):
    write_format_1(tmp_path)
    write, calls = Shard.write, iter(range(written))

    def write_or_stop(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Shard, "write", write_or_stop)
        DatasetWriter(tmp_path).__enter__()
    assert_whole(tmp_path)
    with DatasetWriter(tmp_path):
        assert_whole(tmp_path)
    assert "score" in pd.read_parquet(tmp_path / "posts")
    assert "section" in pd.read_parquet(tmp_path / "threads")


@pytest.mark.parametrize(
    ("carried", "score", "original"),
    [
        ([3, -1, 0], [3, -1, 0], None),
        (["3", "-1.0", "0"], [3, -1, 0], None),
        ([0.5, 0.25, 0.1], [None] * 3, [0.5, 0.25, 0.1]),
        (["3", "hidden", "0"], [3, None, 0], [None, "hidden", None]),
    ],
)
def test_a_carried_column_named_score_loses_no_value(tmp_path, carried, score, original):
    write_format_1(tmp_path, carried)
    with DatasetWriter(tmp_path):
        posts = pq.read_table(tmp_path / "posts").to_pydict()
    assert (posts["score"], posts.get("original_score")) == (score, original)
