import copy
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.assembly import Fault, assemble, latest_versions
from replytree.batch import Batch
from replytree.records import Post, Thread

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def comment(post_id, parent_id="root", minute=None, **fields):
    time = None if minute is None else NOON + timedelta(minutes=minute)
    return Post(post_id=post_id, parent_id=parent_id, parent_source="stated", created_at=time, **fields)


def thread_of(*comments):
    return Thread(site="example.org", thread_id="t", posts=[Post(post_id="root"), *comments])


def ids(thread):
    return [post.post_id for post in thread.comments]


def test_comments_are_in_time_order_with_ties_by_id_as_a_number():
    thread = thread_of(comment("10", minute=5), comment("9", minute=5), comment("11", minute=1))
    assert assemble(thread) == []
    assert ids(thread) == ["11", "9", "10"]


def test_without_times_serial_ids_give_the_order():
    thread = thread_of(comment("1"), comment("3", "1"), comment("2"))
    assemble(thread)
    assert ids(thread) == ["1", "2", "3"]
    assert not thread.display_ordered


def test_a_nested_thread_with_neither_times_nor_serial_ids_is_flagged():
    thread = thread_of(comment("k"), comment("c", "k"), comment("x"))
    assemble(thread)
    assert ids(thread) == ["k", "c", "x"]
    assert thread.display_ordered


def test_a_missing_parent_becomes_a_placeholder_before_its_reply():
    thread = thread_of(comment("a", minute=1), comment("b", "gone", minute=2))
    assert assemble(thread) == [Fault("missing parent", "b")]
    assert ids(thread) == ["a", "gone", "b"]
    assert thread.posts[2].deleted
    assert thread.comments_found == 2


def test_a_real_post_replaces_its_placeholder_and_otherwise_the_first_copy_stays():
    thread = thread_of(comment("1", deleted=True), comment("1", text="first"), comment("1", text="second"))
    assemble(thread)
    assert [post.text for post in thread.comments] == ["first"]


def test_a_cycle_is_cut_at_one_link():
    thread = thread_of(comment("1", "2", 1), comment("2", "1", 2))
    assert assemble(thread) == [Fault("cycle", "1")]
    assert [post.parent_id for post in thread.comments] == [None, "1"]


def test_a_reply_dated_before_its_parent_keeps_its_link_and_its_time():
    thread = thread_of(comment("1", minute=9), comment("2", "1", minute=3))
    assert assemble(thread) == [Fault("reply before its parent", "2")]
    assert [(post.post_id, post.parent_id) for post in thread.comments] == [("2", "1"), ("1", "root")]


post_ids = st.sampled_from(["root", *"123456789", "x", "y"])
loose_comments = st.lists(
    st.builds(
        comment, post_ids, st.none() | post_ids, st.none() | st.integers(0, 5), text=st.text(max_size=9)
    ),
    max_size=12,
)


@given(loose_comments)
def test_any_comments_become_a_forest_that_loses_no_id(comments):
    thread = thread_of(*comments)
    assemble(thread)
    parents = {post.post_id: post.parent_id for post in thread.posts}
    assert len(parents) == len(thread.posts)
    assert {post.post_id for post in comments} <= parents.keys()
    assert [post.position for post in thread.posts] == list(range(len(parents)))
    for current in parents:
        for _ in parents:
            current = current and parents[current]
        assert current is None


@given(loose_comments)
def test_assembling_again_changes_nothing(comments):
    thread = thread_of(*comments)
    assemble(thread)
    again = copy.deepcopy(thread)
    assemble(again)
    assert again == thread


@given(st.lists(loose_comments, max_size=3))
def test_threads_survive_a_batch(all_comments):
    threads = [thread_of(*comments) for comments in all_comments]
    for thread in threads:
        assemble(thread)
    assert list(Batch.from_threads(threads).to_threads()) == threads


@pytest.mark.parametrize(
    ("first", "second", "is_dated", "winner"),
    [
        ("live", "live", False, 1),
        ("live", "placeholder", True, 0),
        ("placeholder", "live", False, 1),
        ("live", "deleted", False, 1),
        ("deleted", "live", False, 0),
        ("deleted", "live", True, 1),
    ],
)
def test_the_latest_version_of_a_post_wins_but_undoes_no_deletion(first, second, is_dated, winner):
    kinds = {
        "live": {"text": "Hi"},
        "placeholder": {"deleted": True},
        "deleted": {"deleted": True, "created_at": datetime(2020, 1, 1, tzinfo=UTC)},
    }
    versions = [Post(post_id="1", **kinds[kind]) for kind in (first, second)]
    (kept,) = latest_versions(([post], is_dated) for post in versions)
    assert kept is versions[winner]
