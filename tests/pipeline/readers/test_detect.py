import gzip

import pandas as pd
import pytest

from replytree import import_files, load, publish
from replytree.errors import InputError, UsageError
from support.tables import as_csv, column, read, save

FRAME = pd.DataFrame({"thread_id": "t", "post_id": ["a", "b"], "parent_id": [None, "a"], "text": "words"})


def test_each_file_without_a_site_is_its_own_site(tmp_path):
    paths = [save(tmp_path, as_csv(), name) for name in ("a/posts.csv", "b/posts.csv", "other.csv")]
    batch, report = read([*paths, paths[0]])
    assert batch.threads["site"].to_pylist() == ["posts", "posts", "posts-2", "posts-2", "other", "other"]
    assert not report.faults


@pytest.mark.parametrize(
    ("names", "columns"), [(("part-0", "part-1"), {}), (("january", "february"), {"site": "blog"})]
)
def test_a_thread_may_span_the_files_of_a_folder(tmp_path, names, columns):
    (folder := tmp_path / "blog").mkdir()
    for row, name in enumerate(names):
        FRAME.assign(**columns).iloc[[row]].to_parquet(folder / f"{name}.parquet")
    batch, report = read(folder)
    assert batch.threads.select(["site", "comments_found"]).to_pylist() == [
        {"site": "blog", "comments_found": 1}
    ]
    assert not report.faults


def test_folder_names_give_the_columns_of_a_partitioned_table(tmp_path):
    pd.concat([FRAME, FRAME.assign(thread_id="u")]).to_parquet(
        tmp_path / "blog", partition_cols=["thread_id"]
    )
    assert column(tmp_path / "blog", "thread_id") == ["t", "t", "u", "u"]
    assert set(column(tmp_path / "blog", "site")) == {"blog"}


def test_a_release_is_read_once_with_its_splits(tmp_path):
    save(tmp_path, "# Card", "README.md")
    save(tmp_path, as_csv(), "csv/posts.csv")
    (tmp_path / "data").mkdir()
    for split in ("train", "test"):
        FRAME.assign(thread_id=split).to_parquet(tmp_path / "data" / f"{split}-00000-of-00001.parquet")
    assert column(tmp_path, "split") == column(tmp_path, "thread_id") == ["test", "test", "train", "train"]


def test_other_files_in_a_folder_are_counted(tmp_path):
    files = {"posts.csv": as_csv(), "app.js": "id,text", "app.json": '{"a": 1}', "prices.csv": "a,b\n1,2\n"}
    for name, content in files.items():
        save(tmp_path, content, name)
    batch, report = read(tmp_path)
    assert len(batch) == 2
    assert report.left_out == {"file in no known format": 2}
    assert len(report.unreadable) == 1
    assert "prices.csv has no column that looks like the text" in report.unreadable[0]


def test_an_output_inside_the_input_folder_is_not_read(tmp_path):
    save(tmp_path, as_csv())
    assert [import_files(tmp_path, tmp_path / "all").threads for _ in range(2)] == [2, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not an export, saved page or table"),
        (b"PAR1 cut short", "damaged Parquet"),
        (b"PK\x03\x04 cut short", "archive"),
        (b"\xd0\xcf\x11\xe0 cut short", "cannot be opened as a workbook"),
        (gzip.compress(as_csv().encode())[:60], "cut short"),
        (b'[{"post_id": 1, ', "not valid JSON"),
        (b'[{"a":' * 100_000, "not valid JSON"),
        (b'{"post_id": 1, ', "not valid JSON.*line 1"),
        (b"post_id,position,text\n1,first,a\n", "row 2, column position: 'first' is not a number"),
        (b"post_id,parent_source,text\n1,guess,a\n", "not one of stated"),
    ],
    ids=range(11),
)
def test_bad_input_names_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load(save(tmp_path, content))


def test_missing_input(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no export"):
        load(tmp_path)


@pytest.mark.parametrize(
    "options", [{"columns": {"body": "text"}}, {"timezone": "Mars"}, {"date_order": "x"}, {"encoding": "x"}]
)
def test_wrong_options(options):
    with pytest.raises(UsageError):
        load(FRAME, **options)


@pytest.mark.parametrize("form", ["parquet", "csv", "jsonl"])
def test_our_own_release_reads_back_with_the_facts_of_its_threads(tmp_path, form):
    import_files(save(tmp_path, as_csv()), tmp_path / "dataset", depth_cap=2)
    publish(tmp_path / "dataset", tmp_path / "release", license="cc0-1.0", format=form)
    batch, report = read(tmp_path / "release")
    assert sorted(batch.threads["comments_found"].to_pylist()) == [1, 2]
    assert batch.threads["depth_cap"].to_pylist() == [2, 2]
    assert "=1+1" in batch.posts["text"].to_pylist()
    assert not report.faults and not report.unreadable
