import pandas as pd
import pytest

import replytree
from replytree.pipeline.jobs.flatten import flatten_file
from replytree.pipeline.jobs.reconstruct import Reconstructor, choose_model, reconstruct_file
from support import run_command
from support.threads import thread_frame

QUOTING = "> the words of the very first comment\n\nAgreed."


def links(frame):
    return [
        tuple(None if pd.isna(cell) else cell for cell in row)
        for row in frame[["parent_id", "parent_source"]].to_numpy()
    ][1:]


def test_flattening_hides_every_link_and_quoted_id():
    frame = replytree.load(
        thread_frame([0, 1], texts=["Root", "The words of the very first comment.", QUOTING])
    )
    assert frame["quotes"][2][0]["post_id"] == "p1"
    flat = replytree.flatten(frame)
    assert links(flat) == [(None, None)] * 2
    assert flat["quotes"][2][0]["post_id"] is None
    assert list(flat["text"]) == list(frame["text"])


@pytest.mark.parametrize(
    ("depth", "expected"),
    [
        (1, [("p0", "stated"), ("p1", "capped"), ("p1", "capped"), ("p1", "capped"), (None, None)]),
        (2, [("p0", "stated"), ("p1", "stated"), ("p2", "capped"), ("p2", "capped"), (None, None)]),
    ],
)
def test_below_a_depth_comments_are_capped_under_their_ancestor(depth, expected):
    assert links(replytree.flatten(thread_frame([0, 1, 2, 3, None]), depth)) == expected


def test_a_flattened_dataset_does_not_name_quoted_posts(tmp_path):
    thread_frame([0, 1], texts=["Root", "The words of the very first comment.", QUOTING]).to_parquet(
        tmp_path / "in.parquet"
    )
    assert run_command("flatten", tmp_path / "in.parquet", "-o", tmp_path / "flat").returncode == 0
    assert list(pd.read_parquet(tmp_path / "flat" / "posts")["quotes"][2]) == [
        {"author": None, "post_id": None, "text": "the words of the very first comment"}
    ]


def test_a_derived_dataset_is_replaced_but_an_original_never(tmp_path):
    for name in ("a", "b"):
        thread_frame([0, 1], thread_id=name).to_parquet(tmp_path / f"{name}.parquet")
        assert run_command("flatten", tmp_path / f"{name}.parquet", "-o", tmp_path / "flat").returncode == 0
    assert set(replytree.load(tmp_path / "flat")["thread_id"]) == {"b"}

    replytree.import_files(tmp_path / "a.parquet", tmp_path / "original")
    for source in ("b.parquet", "original"):
        assert run_command("flatten", tmp_path / source, "-o", tmp_path / "original").returncode == 2
    assert replytree.load(tmp_path / "original")["parent_id"].count() == 2


def test_a_replaced_dataset_keeps_no_column_of_what_it_held(tmp_path):
    thread_frame([0, 1]).to_parquet(source := tmp_path / "in.parquet")
    reconstruct_file(source, tmp_path / "out", Reconstructor(choose_model(method="first")))
    flatten_file(source, tmp_path / "out", depth=2)
    assert "predicted_parent_id" not in pd.read_parquet(tmp_path / "out" / "posts")
    assert replytree.thread(tmp_path / "out").posts[2].parent_id == "p1"
