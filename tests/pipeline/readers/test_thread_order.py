import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree import import_files
from replytree.pipeline.arrow import spool
from replytree.pipeline.readers import read_batches
from replytree.pipeline.readers.tables import columnar, grouping
from replytree.schema import INPUT_ROW, POSTS
from replytree.trees import depths
from support.tables import as_csv, column, faults, links, read, save


def table(pairs, **columns):
    """From pairs such as "b>a", where b answers a."""
    ids, _, parents = zip(*(pair.partition(">") for pair in pairs.split()), strict=True)
    return pd.DataFrame({"thread_id": "t", "post_id": ids, "parent_id": parents, "text": "words"} | columns)


def shape(batch):
    return " ".join(post_id + (f">{parent}" if parent else "") for post_id, parent in links(batch))


def test_only_an_id_and_a_text_are_needed():
    batch, _ = read(pd.DataFrame({"post_id": [5, 3], "text": ["a", "b"]}))
    assert shape(batch) == "5 3"
    assert batch.posts.select(POSTS.names).schema == POSTS


def test_position_is_the_order_and_else_time_with_gaps_and_ties_in_row_order():
    frame = table("a b c d e", created_at=[1e9, 1e9 + 9, None, 1e9 + 5, 1e9 + 5])
    assert shape(read(frame)[0]) == "a d e b c"
    batch, _ = read(frame.assign(position=[50, 40, 30, 20, 10]))
    assert shape(batch) == "e d c b a"
    assert batch.posts["position"].to_pylist() == [0, 1, 2, 3, 4]
    assert batch.posts[INPUT_ROW].to_pylist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("given_rows", "expected", "expected_faults"),
    [
        ("b>a c>b a", "a b>a c>b", {}),
        ("a b c>b", "a b c>b", {}),
        ("a>0 b>a", "a b>a", {}),
        ("a b>0 c>b", "a b>a c>b", {}),
        ("0 1>0 2>0", "0 1>0 2>0", {}),
        ("a>0 b>0 c>b", "root a>root b>root c>b", {}),
        ("a>t3_t b>t1_a", "t3_t a>t3_t b>a", {}),
        ("b>a c>a", "a b>a c>a", {}),
        ("a b>a c>x d>x", "a b>a x c>x d>x", {"missing parent": [2]}),
        ("a b>a b>b c>b", "a b>a c>b", {"duplicate id": [2]}),
        ("a b>c c>b", "a b c>b", {"cycle": [1]}),
        ("a b>b", "a b", {"cycle": [1]}),
        ("a>a b>a", "a b>a", {"cycle": [0]}),
        ("a>b b>a", "a b>a", {"cycle": [0]}),
        ("a c>b b>a", "a c>b b>a", {"reply before its parent": [1]}),
    ],
)
def test_roots_and_faults(given_rows, expected, expected_faults):
    batch, report = read(table(given_rows))
    assert shape(batch) == expected
    assert faults(report) == {kind: [("t", row) for row in rows] for kind, rows in expected_faults.items()}


def test_a_placeholder_is_deleted_and_has_no_input_row():
    posts = read(table("a c>x", likes=[1, 2]))[0].posts
    assert posts.select(["deleted", "text", "likes", INPUT_ROW]).to_pylist()[1] == {
        "deleted": True,
        "text": "",
        "likes": None,
        INPUT_ROW: None,
    }


def test_the_first_row_with_an_id_is_kept_even_if_dated_later():
    frame = table("a b>a b>a", text=["", "first", "second"], created_at=[1, 3, 2])
    batch, report = read(frame)
    assert batch.posts["text"].to_pylist() == ["", "first"]
    assert report.left_out == {"duplicate id": 1}
    assert column(frame, "text", keep_everything=True) == ["", "first", "second"]


def test_rows_without_ids_are_kept_and_reported(tmp_path):
    path = save(tmp_path, 'thread_id,post_id,text\nt,1,"two\nlines"\n\nt,,b\n,3,c\n')
    batch, report = read(path)
    assert batch.posts["text"].to_pylist() == ["two\nlines", "b", "c"]
    assert faults(report) == {"no id": [("t", 4)], "no thread id": [("posts", 5)]}
    assert report.left_out == {"row with no id and no text": 1}


def test_comments_only():
    assert shape(read(table("a b c>b"), comments_only=True)[0]) == "root a>root b>root c>b"
    assert shape(read(table("a b").drop(columns="parent_id"), comments_only=True)[0]) == "root a b"
    assert shape(read(table("root a>root"), comments_only=True)[0]) == "root a>root"
    assert shape(read(table("a>0 b>0"), comments_only=False)[0]) == "a b>a"


def test_a_doubtful_first_row_gets_a_message():
    def warnings(frame, **options):
        return "".join(line for level, line in read(frame, **options)[1].lines() if level == logging.WARNING)

    for plain in (table("a b>a"), table("a b", title=["Title", None]), table("a b", position=[0, 1])):
        assert not warnings(plain)
    assert not warnings(table("a b c>b"), comments_only=False)
    assert "first row is the article" in warnings(table("a b c>b"))


def test_flat_and_depth_cap():
    frame = table("a b>a c>b d>b")
    assert column(frame, "parent_source", flat=True) == [None, None, "stated", "stated"]
    assert column(frame, "parent_source", depth_cap=2) == [None, "stated", "stated", "capped"]


def wordpress_table(folder, rows):
    names = "ID post_ID author author_email author_IP date date_gmt content approved type parent"
    times = ["2024-01-02 12:00:00", "2024-01-02 10:00:00"]
    cells = [[row[0], 7, "A &amp; B", "a@example.org", "192.0.2.1", *times, *row[1:], 0] for row in rows]
    return save(folder, as_csv([[*(f"comment_{name}" for name in names.split()), "user_id"], *cells]))


def test_wordpress_comments_table(tmp_path):
    rows = [(1, "<b>Hi</b>\n\nall", 1, "", 0), (2, "b", 1, "comment", 1), (3, "c", "spam", "", 0)]
    batch, report = read(wordpress_table(tmp_path, [*rows, (4, "d", 0, "", 0), (5, "e", 1, "pingback", 0)]))
    assert shape(batch) == "root 1>root 2>1"
    first = batch.posts.to_pylist()[1]
    assert (first["text"], first["author"], first["author_id"]) == ("Hi\n\nall", "A & B", None)
    assert first["created_at"].hour == 10
    assert not batch.threads["utc_assumed"][0].as_py()
    assert not {"comment_author_email", "comment_author_IP"} & set(first)
    assert report.left_out == {"spam": 1, "unapproved": 1, "pingback": 1}


def test_wordpress_without_threading_states_no_links(tmp_path):
    path = wordpress_table(tmp_path, [(number, "a", 1, "", 0) for number in range(1, 60)])
    import_files(path, tmp_path / "dataset")
    import_files(wordpress_table(tmp_path, [(59, "a", 1, "", 0), (60, "b", 1, "", 0)]), tmp_path / "dataset")
    assert column(tmp_path / "dataset", "parent_id") == [None] * 61


def test_undated_rows_in_display_order_are_flagged():
    walk = table("1 2>1 9>2 12>9 10>2 3>1 7>3 4>1 8>4 11>8 5>1 6>1")
    by_id = walk.sort_values("post_id", key=lambda ids: ids.astype(int))
    assert [read(frame)[0].threads["display_ordered"][0].as_py() for frame in (walk, by_id)] == [True, False]


IDS = st.sampled_from(["a", "b", "c", "d", "0", "root", "t", "07", "7"])
MESSY_ROWS = st.lists(
    st.tuples(st.sampled_from("tuv"), IDS, st.none() | IDS, st.none() | st.integers(1, 4), st.booleans()),
    min_size=1,
    max_size=25,
)


@given(MESSY_ROWS, st.sampled_from([None, True, False]), st.booleans())
def test_any_table_gives_valid_trees_and_accounts_for_every_row(rows, comments_only, keep):
    frame = pd.DataFrame(rows, columns=["thread_id", "post_id", "parent_id", "created_at", "deleted"])
    batch, report = read(frame.assign(text="a"), comments_only=comments_only, keep_everything=keep)
    parents, input_rows = batch.rows_of("parent_id"), batch.posts[INPUT_ROW].drop_null().to_pylist()
    assert sorted(batch.threads["thread_id"].to_pylist()) == sorted(set(frame["thread_id"]))
    assert np.array_equal(parents >= 0, batch.posts["parent_id"].is_valid())
    assert (depths(parents) >= 0).all()
    assert (parents[batch.starts[:-1]] < 0).all()
    assert len(set(input_rows)) == len(input_rows) == len(rows) - report.left_out.total()
    if keep:
        assert len(input_rows) == len(rows)
    else:
        assert np.array_equal(batch.rows_of("post_id"), np.arange(len(parents)))
        assert links(read(batch.posts.select(POSTS.names).to_pandas())[0]) == links(batch)


def test_scattered_rows_come_as_whole_threads_in_bounded_batches(monkeypatch):
    numbers = np.random.default_rng(0).permutation(2000)
    frame = pd.DataFrame(
        {"thread_id": numbers % 50, "post_id": numbers, "position": numbers, "text": "a" * 500}
    )
    whole = read(frame)[0]
    monkeypatch.setattr(columnar, "CHUNK_ROWS", 300)
    monkeypatch.setattr(grouping, "BATCH_BYTES", 100_000)
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 200_000)
    assert max(batch.posts.nbytes for batch in read_batches(frame)) < 150_000
    assert read(frame)[0].posts.equals(whole.posts)
