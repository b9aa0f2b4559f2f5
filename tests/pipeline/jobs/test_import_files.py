import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree import import_files, load
from replytree.errors import InputError, UsageError
from replytree.pipeline.store import Dataset
from replytree.pipeline.store.merge import merge_copies
from replytree.schema import INPUT_ROW
from support import data_path
from support.tables import HEADER, as_csv, links, read, save
from support.threads import thread_frame, trees

WHOLE = thread_frame([0, 1, 1, 3], title=["Title", None, None, None, None]).drop(columns="position")


def files_of(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.parquet")}


def imported(folder, *frames):
    for frame in frames:
        import_files(frame, folder)
    return load(folder)


@pytest.mark.parametrize("rows", ["", "t1,9,lost,,,,orphan\nt3,8,lost,,,,alone\nt1,12,,,,,repeat\n"])
@pytest.mark.parametrize("comments_only", [False, True])
def test_importing_twice_changes_nothing(tmp_path, rows, comments_only):
    path = save(tmp_path, as_csv() + rows)
    import_files(path, tmp_path / "dataset", comments_only=comments_only)
    before = files_of(tmp_path / "dataset")
    summary = import_files(path, tmp_path / "dataset", comments_only=comments_only)
    assert files_of(tmp_path / "dataset") == before
    assert summary.threads_merged == summary.threads


@pytest.mark.parametrize(
    "part",
    [
        WHOLE[3:],
        WHOLE[:2],
        WHOLE.drop(columns=["parent_id", "author", "created_at"])[2:],
        WHOLE.assign(text=""),
    ],
)
def test_a_partial_copy_loses_nothing_whichever_comes_first(tmp_path, part):
    expected = load(WHOLE)
    pd.testing.assert_frame_equal(imported(tmp_path / "after", WHOLE, part), expected)
    pd.testing.assert_frame_equal(imported(tmp_path / "before", part, WHOLE), expected)


def test_a_fresh_copy_brings_edits_new_posts_and_columns(tmp_path):
    edited = WHOLE[2:].assign(text=["edited", "> something else", "> words to be quoted\n\nnew"], likes=3)
    posts = imported(tmp_path / "dataset", WHOLE[:3].assign(text=["a", "words to be quoted", "c"]), edited)
    assert posts["text"].tolist()[2:] == edited["text"].tolist()
    assert posts["quotes"][4][0]["post_id"] == "p1"
    assert posts["likes"].isna().tolist() == [True, True, False, False, False]
    assert Dataset(tmp_path / "dataset").threads()["comments_found"].to_pylist() == [4]


def test_a_post_that_a_newer_copy_shows_as_deleted_is_cleared(tmp_path):
    posts = imported(tmp_path / "dataset", WHOLE, WHOLE[2:3].assign(text="", author=None, deleted=True))
    assert posts["deleted"].tolist() == (posts["text"] == "").tolist() == [False, False, True, False, False]
    assert posts["author"].isna().tolist() == posts["deleted"].tolist()


@pytest.mark.parametrize("step", [1, -1])
def test_comments_alone_join_their_article(tmp_path, step):
    comments = WHOLE[1:].replace({"parent_id": {"p0": None}})
    for frame, comments_only in [(WHOLE[:1], False), (comments, True)][::step]:
        import_files(frame, tmp_path / "dataset", comments_only=comments_only)
    pd.testing.assert_frame_equal(load(tmp_path / "dataset"), load(WHOLE))


@settings(max_examples=30)
@given(trees(8), st.data())
def test_pieces_of_a_thread_merge_into_the_whole(parents, data):
    frame = thread_frame(parents).drop(columns="position")
    owners = data.draw(st.lists(st.integers(0, 2), min_size=len(frame), max_size=len(frame)))
    merged, *others = (
        read(piece)[0].without_columns([INPUT_ROW]) for _, piece in frame.groupby(pd.Series(owners))
    )
    for piece in others:
        merged = merge_copies(merged, piece)
    assert links(merged) == links(read(frame)[0])
    assert merged.posts["text"].to_pylist() == frame["text"].tolist()


def test_a_later_flat_import_unlabels_what_is_stored(tmp_path):
    import_files(WHOLE, tmp_path / "dataset")
    import_files(WHOLE, tmp_path / "dataset", flat=True)
    assert load(tmp_path / "dataset")["parent_id"].isna().tolist() == [True, True, False, False, False]


def test_two_sites_with_the_same_ids_stay_apart(tmp_path):
    paths = [save(tmp_path, as_csv(), name) for name in ("a.csv", "b.csv")]
    for _ in range(2):
        import_files(paths, tmp_path / "dataset")
        assert Dataset(tmp_path / "dataset").threads()["thread_id"].to_pylist() == [
            "t1",
            "t2",
            "b/t1",
            "b/t2",
        ]


@pytest.mark.parametrize("output", ["out", "out.parquet"])
def test_a_thread_in_two_inputs_comes_out_once(tmp_path, output):
    import_files(WHOLE[:3], tmp_path / "old")
    import_files([tmp_path / "old", WHOLE[2:]], tmp_path / output)
    assert pd.read_parquet(tmp_path / output / ("" if "." in output else "posts"))[
        "post_id"
    ].tolist() == list(WHOLE["post_id"])


@pytest.mark.parametrize("output", ["out", "out.csv"])
def test_nothing_is_written_from_an_empty_table(tmp_path, output):
    with pytest.raises(InputError, match="no posts"):
        import_files(save(tmp_path, as_csv([HEADER])), tmp_path / output)
    assert not (tmp_path / output).exists()


def test_an_input_is_never_overwritten(tmp_path):
    path = save(tmp_path, as_csv())
    with pytest.raises(UsageError):
        import_files(path, path)
    with pytest.raises(UsageError):
        import_files(path, tmp_path / "dataset", faults=path)
    assert path.read_text() == as_csv()


def test_a_real_corpus_goes_through_every_format_unchanged(tmp_path):
    source = data_path("corpora", "discourse_delvingbitcoin.parquet")
    given_posts, expected = pd.read_parquet(source), load(source)
    pd.testing.assert_frame_equal(expected[given_posts.columns], given_posts, check_dtype=False)
    for name in ("a.csv", "a.jsonl", "dataset", "a.parquet"):
        import_files(source, source := tmp_path / name)
    pd.testing.assert_frame_equal(load(source), expected)


def test_real_exports_imported_twice_change_nothing(tmp_path):
    exports = [data_path("exports", name) for name in ("wxr", "discourse", "pushshift", "guardian")]
    import_files(exports, tmp_path / "dataset")
    before = files_of(tmp_path / "dataset")
    import_files(exports, tmp_path / "dataset")
    assert files_of(tmp_path / "dataset") == before
