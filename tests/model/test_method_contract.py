"""What every method in the registry must do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree.model.flatten import flatten_batch
from replytree.model.method import METHODS, make_method
from replytree.model.persistence import Model
from replytree.model.threads import Threads
from support.threads import as_batch, flat_with_truth, invented_forum, thread_frame, trees

UNSEEN = invented_forum(12, seed=1)


@pytest.fixture(scope="module", params=list(METHODS))
def method(request):
    return make_method(request.param).fit(*flat_with_truth(invented_forum(40)))


def assert_trees(threads, prediction):
    rows, is_root = np.arange(threads.starts[-1]), threads.position == 0
    assert (prediction.parent[is_root] == -1).all()
    assert ((threads.root_of_row <= prediction.parent) & (prediction.parent < rows))[~is_root].all()
    assert ((prediction.confidence >= 0) & (prediction.confidence <= 1))[~is_root].all()


def test_it_beats_both_rules_where_the_text_shows_the_parent(method):
    threads, truth = flat_with_truth(UNSEEN)
    prediction = method.predict(threads)
    assert_trees(threads, prediction)
    accuracy = (prediction.parent == truth)[truth >= 0].mean()
    assert accuracy > 0.55 if method.needs_training else accuracy < 0.45


def test_a_saved_model_answers_the_same_and_holds_no_words(method, tmp_path):
    threads, _ = flat_with_truth(UNSEEN)
    Model(method).save(tmp_path / "model")
    before, after = method.predict(threads), Model.load(tmp_path / "model").method.predict(threads)
    np.testing.assert_array_equal(after.parent, before.parent)
    np.testing.assert_array_equal(after.confidence, before.confidence)
    assert all(array.dtype.kind in "biuf" for array in method.to_arrays().values())


def test_training_again_learns_the_same(method):
    again = type(method)(**method.get_params()).fit(*flat_with_truth(invented_forum(40)))
    assert Model(again).identity == Model(method).identity


def test_ids_row_order_and_hidden_columns_change_no_prediction(method):
    random = np.random.default_rng(0)
    flat = UNSEEN.drop(columns="parent_id")
    disguised = flat.assign(
        post_id=random.permutation(len(flat)).astype(str),
        thread_id=flat["thread_id"].str[::-1],
        depth=random.integers(5, size=len(flat)),
        url="https://forum.example/reply-to/" + UNSEEN["parent_id"],
    ).sample(frac=1, random_state=0)

    def parent_positions(posts):
        result = replytree.reconstruct(posts, Model(method)).sort_index()
        position = result.set_index(["thread_id", "post_id"])["position"]
        parents = pd.MultiIndex.from_frame(result[["thread_id", "predicted_parent_id"]])
        return position.reindex(parents).to_numpy()

    np.testing.assert_array_equal(parent_positions(disguised), parent_positions(flat))


def test_scoring_shows_it_neither_the_links_nor_the_quoted_ids(method):
    quotes = [[{"author": None, "post_id": parent, "text": ""}] for parent in UNSEEN["parent_id"].fillna("")]
    shown = as_batch(UNSEEN.assign(quotes=quotes))
    hidden = as_batch(UNSEEN.drop(columns="parent_id"))
    predictions = [method.predict(Threads.flat(batch)).parent for batch in (shown, hidden)]
    np.testing.assert_array_equal(*predictions)


def test_a_thread_gets_the_same_tree_alone_as_among_others(method):
    threads, _ = flat_with_truth(UNSEEN)
    picked = np.array([7])
    together = threads.take_links(method.predict(threads).parent, picked)
    np.testing.assert_array_equal(method.predict(threads.take(picked)).parent, together)


@settings(max_examples=10)
@given(trees(), st.integers(1, 3))
def test_known_links_stay_and_capped_comments_stay_in_their_branch(method, parents, depth):
    batch = as_batch(thread_frame(parents))
    threads = Threads.with_known_links(flatten_batch(batch, depth))
    prediction = method.predict(threads)
    assert_trees(threads, prediction)
    np.testing.assert_array_equal(prediction.parent[threads.known >= 0], threads.known[threads.known >= 0])
    for row in np.flatnonzero(threads.within >= 0):
        ancestor = row
        while ancestor > threads.within[row]:
            ancestor = prediction.parent[ancestor]
        assert ancestor == threads.within[row]


@pytest.mark.parametrize(
    "columns",
    [
        {"text": ""},
        {"text": "the of and"},
        {"text": "> only a quote, again and again"},
        {"text": ["سلام دنیا", "привет мир", "你好世界", "🙂", "x" * 5000]},
        {"author": None, "created_at": None},
        {"author": "Ines", "created_at": pd.Timestamp("2024-01-01", tz="UTC")},
    ],
)
def test_sparse_posts_still_give_a_tree(method, columns):
    threads, _ = flat_with_truth(thread_frame([0, 1, 0, 2], **columns))
    assert_trees(threads, method.predict(threads))


def test_tiny_threads_and_no_threads(method):
    frames = [thread_frame([0] * size, thread_id=str(size)) for size in (0, 1, 2)]
    threads, _ = flat_with_truth(pd.concat(frames, ignore_index=True))
    for picked in ([], [0], [0, 1], [2, 0, 1]):
        some = threads.take(np.array(picked, int))
        assert_trees(some, method.predict(some))


def test_it_can_be_trained_on_one_bare_thread(method):
    threads, truth = flat_with_truth(thread_frame([0, 1, None, 2], text=""))
    threads = replace(threads, time=np.full(5, np.nan))
    assert_trees(threads, make_method(method.name).fit(threads, truth).predict(threads))
