"""Labels that are missing not at random. All threads here are invented."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from replytree.model.default import CascadeRanker
from replytree.model.missing_labels import omits_root_links, root_probs_if_unlabelled
from replytree.model.persistence import Model
from support.threads import flat_with_truth, invented_forum


@pytest.fixture(scope="module")
def forum():
    return flat_with_truth(invented_forum(80))


def stored(forum, root_rate, other_rate):
    threads, truth = forum
    rates = np.where(truth == threads.root_of_row, root_rate, other_rate)
    return np.where(np.random.default_rng(0).random(len(truth)) < rates, truth, -1)


@pytest.mark.parametrize(
    ("root_rate", "other_rate", "omits"),
    [(0, 1, True), (0, 0.5, True), (0.15, 1, True), (1, 1, False), (0.5, 0.5, False), (0.1, 0.1, False)],
)
def test_omitted_root_links_are_told_from_a_sample(forum, root_rate, other_rate, omits):
    assert set(omits_root_links(forum[0], stored(forum, root_rate, other_rate))) == {omits}


def test_a_log_whose_opening_is_unlabelled_omits_nothing(forum):
    threads, truth = forum
    assert not omits_root_links(threads, np.where(threads.position > 3, truth, -1)).any()


def test_each_site_is_judged_alone(forum):
    threads, truth = forum
    is_forum = np.arange(len(threads)) < 40
    parents = np.where(is_forum[threads.thread_of_row], stored(forum, 0, 0.6), truth)
    two_sites = replace(threads, site=pa.array(np.where(is_forum, "forum", "blog")))
    assert np.array_equal(omits_root_links(two_sites, parents), is_forum)


@pytest.mark.parametrize("other_rate", [0.4, 1])
def test_the_share_of_unlabelled_comments_that_answer_the_root_is_recovered(forum, other_rate):
    threads, random = forum[0].take(np.tile(np.arange(80), 10)), np.random.default_rng(0)
    probs = random.beta(0.5, 1, len(threads.time))
    to_root = random.random(len(probs)) < probs
    parents = stored(
        (threads, np.where(to_root, threads.root_of_row, np.arange(len(probs)) - 1)), 0, other_rate
    )
    is_unlabelled = (parents < 0) & (threads.position > 1)
    found = root_probs_if_unlabelled(threads, parents, probs)
    assert found[is_unlabelled].mean() == pytest.approx(to_root[is_unlabelled].mean(), abs=0.03)


@pytest.mark.parametrize("is_warm", [True, False])
def test_training_without_root_links_does_not_teach_never_the_root(forum, is_warm):
    method = Model.load().method.set_params(warm_start=True) if is_warm else CascadeRanker()
    threads, truth = flat_with_truth(invented_forum(40, seed=1))
    is_right = method.fit(forum[0], stored(forum, 0, 1)).predict(threads).parent == truth
    to_root = truth == threads.root_of_row
    assert is_right[to_root & (threads.position > 1)].mean() > 0.7
    assert is_right[~to_root].mean() > 0.8
