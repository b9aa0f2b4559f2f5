import pandas as pd

import replytree
from support import run_command
from support.threads import thread_frame


def test_threads_are_listed_and_one_is_drawn(tmp_path):
    frames = [thread_frame([0, 1, 0], thread_id=f"blog/{name}") for name in ("one", "two")]
    pd.concat(frames).to_parquet(tmp_path / "in.parquet")
    listed = run_command("show", tmp_path / "in.parquet").stdout.splitlines()
    assert [line.split()[:2] for line in listed[1:]] == [["blog/one", "3"], ["blog/two", "3"]]
    drawn = run_command("show", tmp_path / "in.parquet", "two").stdout
    assert "│  └─ [p2, 2024-03-01 11:00] writer2: remark 2 in blog/two" in drawn
    assert "there is no thread 'three'" in run_command("show", tmp_path / "in.parquet", "three").stderr


def test_a_comment_cannot_drive_the_terminal(tmp_path):
    thread_frame([0], texts=["Root", "\x1b[2Jgone \x9b31m"]).to_parquet(tmp_path / "in.parquet")
    assert "\ufffd[2Jgone \ufffd31m" in run_command("show", tmp_path / "in.parquet", "--full").stdout


def test_a_reconstructed_thread_has_its_predicted_parents_unless_asked():
    trees = replytree.reconstruct(thread_frame([0, None]), method="last")
    assert [post.parent_id for post in replytree.thread(trees).posts] == [None, "p0", "p1"]
    assert [post.parent_id for post in replytree.thread(trees, "t", links="true").posts] == [None, "p0", None]


def test_a_confidence_that_is_no_probability_is_named(tmp_path):
    trees = replytree.reconstruct(thread_frame([0, None]), method="last")
    trees.assign(confidence="high").to_parquet(tmp_path / "in.parquet")
    assert (
        "must hold probabilities from 0 to 1, not 'high'"
        in run_command("show", tmp_path / "in.parquet").stderr
    )
