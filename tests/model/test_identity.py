"""A thread is recognised by its content, whatever happened to it since, and is never taken for another."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree.model.identity import SeenThreads, identities, sketch
from replytree.model.persistence import Model
from support.threads import flat_with_truth, invented_forum, thread_frame

FORUM, OTHERS = invented_forum(8), invented_forum(8, seed=1)
NOTICE = "Please read the rules before you post. I am a bot."


def flat(posts):
    return flat_with_truth(posts)[0]


def has_seen(trained, posts):
    return SeenThreads.of(flat(trained)).contains(flat(posts))


def with_notice(number, comments, dated=True):
    texts = ["The weekly thread", NOTICE, *(f"Remark {at} of week {number}" for at in range(comments))]
    posts = thread_frame([0] * (comments + 1), texts=texts, thread_id=f"week{number}")
    return posts.assign(created_at=posts["created_at"] + pd.Timedelta(weeks=number) if dated else None)


@pytest.mark.parametrize(
    "change",
    [
        lambda posts: posts.assign(site="moved.example", thread_id="x" + posts["thread_id"]),
        lambda posts: posts.assign(created_at=None, author=None),
        lambda posts: posts.assign(created_at=posts["created_at"] + pd.Timedelta(hours=5)),
        lambda posts: posts.assign(text=posts["text"].mask(posts["position"] == 1, "Edited since.")),
        lambda posts: posts.assign(text=posts["text"].mask(posts["position"] == 0, ""), title="A new title"),
        lambda posts: posts[posts["position"] != 1].drop(columns=["parent_id", "position"]),
        lambda posts: posts[posts["position"] < 3],
    ],
)
def test_a_changed_copy_is_recognised_both_ways(change):
    assert has_seen(FORUM, change(FORUM)).all()
    assert has_seen(change(FORUM), FORUM).all()
    assert not has_seen(FORUM, change(OTHERS)).any()
    assert (
        len(set(identities(flat(pd.concat([FORUM.assign(site="first"), change(FORUM).assign(site="b")])))))
        == 8
    )


@pytest.mark.parametrize(("comments", "dated"), [(0, True), (1, True), (5, True), (1, False), (5, False)])
@pytest.mark.parametrize("weeks", [2, 10, 60])
def test_threads_with_one_opening_and_one_bot_notice_stay_apart(weeks, comments, dated):
    threads = [with_notice(number, comments, dated) for number in range(weeks)]
    assert len(set(identities(flat(pd.concat(threads))))) == weeks
    assert has_seen(pd.concat(threads[1:]), pd.concat(threads)).tolist() == [False] + [True] * (weeks - 1)


@settings(max_examples=4)
@given(st.sets(st.sampled_from(sorted(set(FORUM["author"]))), min_size=1), st.booleans())
def test_a_model_knows_its_threads_after_any_authors_are_forgotten(tmp_path_factory, authors, dated):
    dataset = tmp_path_factory.mktemp("forgetting") / "dataset"
    dated |= len(authors) > 2
    replytree.import_files(FORUM if dated else FORUM.assign(created_at=None), dataset)
    model = replytree.train(dataset, method="last")
    replytree.forget(dataset, author=sorted(authors))
    assert model.has_seen(flat(dataset)).all()


def test_a_thread_with_no_text_left_is_known_by_its_time():
    assert has_seen(FORUM, FORUM.assign(text="")).all()
    assert not has_seen(
        FORUM, FORUM.assign(text="", created_at=FORUM["created_at"] + pd.Timedelta("1h"))
    ).any()


def test_sketches_are_saved_and_do_not_depend_on_authors(tmp_path):
    replytree.train(FORUM, tmp_path / "model", method="last")
    assert Model.load(tmp_path / "model").has_seen(flat(pd.concat([FORUM, OTHERS]))).sum() == 8
    assert np.array_equal(sketch(flat(FORUM)), sketch(flat(FORUM.assign(author="Somebody"))))
