"""The steps that keep training from fitting its own threads too well. All threads here are invented."""

from dataclasses import replace

import numpy as np
import pytest

from replytree.model.default.feature_index import FeatureIndex
from replytree.model.default.network import Packed, Ranker, RankerInputs, log_softmax
from replytree.model.default.training.calibration import calibrate
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.optim import RankingExamples, minibatch
from support.threads import flat_with_truth, invented_forum, thread_frame


def test_weights_follow_their_features_into_a_new_layout():
    former, feature_index = (
        FeatureIndex.of(dict.fromkeys("abc"), dict.fromkeys("x")),
        FeatureIndex.of(dict.fromkeys("cda")),
    )
    weights = {"pair": np.array([[1], [2], [3]]), "reply": np.array([[4]]), "score": np.array([5])}
    moved = {name: value.tolist() for name, value in feature_index.rearrange(weights, former).items()}
    assert moved == {"pair": [[3], [0], [1]], "reply": [], "score": [5]}


@pytest.fixture
def right_ranker():
    """A ranker, and comments whose parents are drawn from its own probabilities."""
    random, count = np.random.default_rng(0), 6000
    ranker = Ranker.untrained(FeatureIndex(np.arange(5), np.arange(2)), False, 0, 8, random)
    ranker.weights["score"] += 3
    shapes = ((count, 4, 5), (count, 2), (count, 0))
    inputs = RankerInputs(
        *(random.standard_normal(shape, np.float32) for shape in shapes), np.zeros((count, 5), "f")
    )
    odds = log_softmax(ranker.log_proba(ranker.forward(inputs)[-1], inputs.prior))
    answers = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return (
        ranker,
        RankingExamples(inputs.packed(), np.eye(5, dtype=np.int8)[answers], np.ones(count, np.float32)),
        np.arange(count) % 3,
    )


def test_an_overconfident_ranker_is_scaled_down(right_ranker):
    ranker, examples, folds = right_ranker
    found = calibrate([ranker.scale_logits(1 / 0.7)] * 3, None, examples, folds)
    assert found.inverse_temperature == pytest.approx(0.7, abs=0.06)


def test_training_is_kept_only_where_it_helps(right_ranker):
    right, examples, folds = right_ranker
    wrong = replace(right, weights=right.weights | {"pair": right.weights["pair"][::-1]})
    assert calibrate([right] * 3, [wrong] * 3, examples, folds).interpolation == 1
    assert calibrate([wrong] * 3, [right] * 3, examples, folds).interpolation == 0.25


def test_augmented_copies_keep_their_links_and_folds():
    dataset = TrainingSet(*flat_with_truth(invented_forum(30)), augmentation_rate=2)
    copies, twice = dataset.augmented(np.random.default_rng(0)), dataset.take(np.repeat(np.arange(30), 2))
    assert np.array_equal(copies.parents, twice.parents)
    assert np.array_equal(copies.folds(3), twice.folds(3))
    is_comment = copies.threads.position > 0
    is_changed = np.not_equal(copies.threads.text.to_pylist(), twice.threads.text.to_pylist())
    assert 0.05 < is_changed[is_comment].mean() < 0.4


def test_a_label_at_a_depth_cap_also_allows_the_siblings():
    threads, truth = flat_with_truth(thread_frame([0, 1, 1, 0, 1]))
    candidates = np.tile([0, 1, 2, 4], (6, 1))
    assert TrainingSet(threads, truth, depth_cap=2).answers(candidates)[5].tolist() == [0, 1, 1, 0, 0]
    assert TrainingSet(threads, truth).answers(candidates)[5].tolist() == [0, 1, 0, 0, 0]


def test_posts_whose_replies_were_cut_are_left_out():
    threads, truth = flat_with_truth(thread_frame([0, 1, 1]))
    candidates = np.tile([0, 1, 2], (4, 1))
    assert TrainingSet(threads, truth, cut_depth=2).answers(candidates)[3].tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize("answer", [0, 20])
def test_a_sample_of_a_long_list_keeps_the_answer_and_the_total_probability(answer):
    rows, width = np.arange(2000), 28
    prior = np.tile(log_softmax(np.linspace(0, -3, width + 1, dtype=np.float32)[None]), (len(rows), 1))
    pairs = np.tile(np.arange(width, dtype=np.int16)[:, None], (len(rows), 1, 1))
    answers = np.tile(np.arange(width + 1) == answer, (len(rows), 1)).astype(np.int8)
    examples = RankingExamples(Packed(pairs, prior[:, :1], pairs[:, 0], prior), answers, np.ones(len(rows)))
    inputs, found = minibatch(examples, rows, True, np.random.default_rng(0))
    assert inputs.pairs.shape[1] < width / 2
    assert set(inputs.pairs[found[:, :-1] > 0].ravel() * 1024) == {answer}
    assert np.exp(inputs.prior[found > 0]) == pytest.approx(np.exp(prior[:, answer]))
    assert np.exp(inputs.prior).sum(axis=1).mean() == pytest.approx(1, abs=0.01)
