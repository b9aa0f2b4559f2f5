import csv
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree.assembly import assemble
from replytree.batch import Batch
from replytree.errors import ModelError, UsageError
from replytree.pipeline.arrow.columns import with_columns
from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.writers.tables import write_batches, write_table, write_tables
from replytree.pipeline.writers.thread_flags import THREAD_FLAGS
from replytree.records import Post, Quote, Thread
from replytree.schema import INPUT_ROW
from support.tables import read
from support.threads import as_batch, thread_frame

ENDINGS = [".csv", ".jsonl", ".parquet"]
TEXTS = st.text("'=+-@\t\r\n \",;\\0.1aé\u2028\0", max_size=8) | st.sampled_from(
    ["NA", "null", "1.0", "true"]
)
NAMES = TEXTS.filter(str.strip)
POSTS = st.builds(
    Post,
    post_id=NAMES,
    author=st.none() | NAMES,
    created_at=st.none() | st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),
    title=st.none() | TEXTS,
    text=TEXTS,
    quotes=st.lists(st.builds(Quote, TEXTS, st.none() | TEXTS, st.none() | TEXTS), max_size=2),
    deleted=st.booleans(),
)


def written_and_read(batch, path):
    write_batches([batch], path)
    return read(path)[0].without_columns([INPUT_ROW]).posts


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=30)
@given(st.lists(POSTS, min_size=1, max_size=6), NAMES, st.sampled_from([None, "stated", "capped"]))
def test_posts_read_back_unchanged(tmp_path_factory, ending, posts, thread_id, source):
    for post in posts[1:] if source else ():
        post.parent_id, post.parent_source = posts[0].post_id, source
    assemble(thread := Thread(site="blog.example", thread_id=thread_id, posts=posts))
    batch = Batch.from_threads([thread])
    path = tmp_path_factory.getbasetemp() / f"round{ending}"
    assert written_and_read(batch, path).to_pylist() == batch.posts.to_pylist()


@pytest.mark.parametrize("ending", ENDINGS)
def test_predictions_and_carried_columns_read_back_unchanged(tmp_path, ending):
    columns = {
        "post_id": ["1", "2"],
        "text": "words",
        "predicted_parent_id": [None, "1"],
        "confidence": [None, 1.0],
        "alternative_ids": [[], ["1"]],
        "score": [-3, 4],
        "weight": [1 / 3, 1e-9],
        "pinned": [True, False],
        '=a, "note"': ["", None],
        "reason": [None, "12"],
    }
    batch = read(pd.DataFrame(columns))[0].without_columns([INPUT_ROW])
    assert written_and_read(batch, tmp_path / f"out{ending}").equals(batch.posts)


def flagged(flag, thread_id="t"):
    batch = as_batch(thread_frame([0, 1, 1], thread_id=thread_id))
    return Batch(batch.posts, with_columns(batch.threads, **{flag: [True]}))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("flag", THREAD_FLAGS)
def test_a_table_keeps_the_flags_that_bar_training(tmp_path, flag, ending):
    plain, path = as_batch(thread_frame([0], thread_id="plain")), tmp_path / f"out{ending}"
    write_batches([plain, flagged(flag)], path)
    batch, frame = read(path)[0], replytree.load(path)
    assert batch.threads[flag].to_pylist() == [False, True]
    assert flag not in batch.posts.column_names
    assert frame[flag].tolist() == [False] * 2 + [True] * 4
    assert frame.columns.intersection(THREAD_FLAGS).tolist() == [flag]


@pytest.mark.parametrize("flag", THREAD_FLAGS)
def test_flagged_threads_are_not_trained_on_after_a_trip_through_tables(tmp_path, flag):
    with DatasetWriter(tmp_path / "first") as writer:
        writer.put(flagged(flag))
    replytree.import_files(tmp_path / "first", tmp_path / "table.csv")
    # Without times, since a stored order by time would stand.
    replytree.import_files(thread_frame([0, 1, 1]).drop(columns="created_at"), tmp_path / "second")
    replytree.import_files(tmp_path / "table.csv", tmp_path / "second")
    for source in (tmp_path / "table.csv", tmp_path / "second", replytree.load(tmp_path / "first")):
        with pytest.raises(ModelError, match="nothing to train on"):
            replytree.train(source, method="slarts")


def test_no_cell_of_our_csv_is_a_formula(tmp_path):
    cells = ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1", "  =1"]
    write_table(pa.table({"=name": cells, "number": [-1] * len(cells)}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "number"], *([f"'{cell}", "-1"] for cell in cells)]


def test_tables_with_other_columns_become_one(tmp_path):
    write_tables([pa.table({"a": [1]}), pa.table({"a": ["x"], "b": [2.5]})], tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == '{"a":"1","b":null}\n{"a":"x","b":2.5}\n'


def test_a_failure_leaves_the_old_file(tmp_path):
    def failing():
        yield pa.table({"a": [1]})
        raise OSError

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError):
        write_tables(failing(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_ending_that_we_cannot_write_does_not_become_a_folder(tmp_path):
    with pytest.raises(UsageError, match=r"cannot write \.xlsx"):
        write_batches([], tmp_path / "out.xlsx")
