"""What people hand to the public functions, and what a notebook displays of the results."""

import pandas as pd
import pytest

import replytree
from replytree.errors import UsageError
from replytree.model.baselines import Last
from support import invented
from support.threads import invented_forum, thread_frame


def test_an_empty_frame_comes_back_with_the_new_columns():
    trees = replytree.reconstruct(thread_frame([0]).iloc[:0])
    assert trees.empty and {"text", "predicted_parent_id", "confidence"} <= set(trees.columns)


def test_a_parsed_thread_is_a_source_and_a_method_is_a_model():
    thread = invented.thread("t", ("Ada", "One"), ("Bo", "Two"))
    thread.posts[2].parent_id = thread.posts[2].parent_source = None
    assert list(replytree.reconstruct(thread, Last()).predicted_parent_id[1:]) == ["100", "101"]


@pytest.mark.parametrize("source", [None, [{"post_id": 1, "text": "Hi"}], pd.Series([1])])
def test_another_kind_of_source_is_named(source):
    with pytest.raises(UsageError, match="an input is a path, a DataFrame or a Thread"):
        replytree.load(source)


def test_one_value_stands_for_a_list(tmp_path):
    threads = [invented.thread(name, ("Ada", "Hi"), training_refused=True) for name in "78"]
    invented.store(tmp_path, *threads)
    assert replytree.train(tmp_path, method="last", permitted="blog.example").facts["threads"] == 2
    assert replytree.forget(tmp_path, thread=7).threads == 1
    assert list(replytree.evaluate(invented_forum(5), method="last").summary.index) == ["last", "first"]


def test_results_display_as_sentences(tmp_path):
    corpus = tmp_path / "corpus"
    imported = replytree.import_files(thread_frame([0, 1]), corpus)
    assert repr(imported).endswith(
        f"\nImported 2 comments (1 in reply to another) in 1 thread into {corpus}."
    )
    replytree.publish(corpus, tmp_path / "release")
    summary, holder = repr(replytree.forget(corpus, author="writer1", dry_run=True)).splitlines()
    assert summary.startswith("would remove 1 post (0 whole threads)")
    assert holder == f"still in {tmp_path / 'release'}: withdraw it, and publish again"
