"""The steps that keep training from fitting its own threads too well. All threads here are invented."""

from dataclasses import replace

import numpy as np
import pytest

from replytree.model.default.descent import Examples
from replytree.model.default.layout import Layout
from replytree.model.default.lessons import Lesson
from replytree.model.default.network import Inputs, Ranker, log_softmax
from replytree.model.default.settling import best_restraint
from replytree.model.default.wording import read_posts
from replytree.model.text import TextRegion
from support.threads import flat_with_truth, invented_forum


def test_weights_follow_their_features_into_a_new_layout():
    former, layout = Layout.of(dict.fromkeys("abc"), dict.fromkeys("x")), Layout.of(dict.fromkeys("cda"))
    weights = {"pair": np.array([[1], [2], [3]]), "reply": np.array([[4]]), "score": np.array([5])}
    moved = {name: value.tolist() for name, value in layout.rearrange(weights, former).items()}
    assert moved == {"pair": [[3], [0], [1]], "reply": [], "score": [5]}


@pytest.fixture
def right_ranker():
    """A ranker, and comments whose parents are drawn from its own verdicts."""
    random, count = np.random.default_rng(0), 6000
    ranker = Ranker.untrained(Layout(np.arange(5), np.arange(2)), False, 0, 8, random)
    ranker.weights["score"] += 3
    shapes = ((count, 4, 5), (count, 2), (count, 0))
    inputs = Inputs(
        *(random.standard_normal(shape, np.float32) for shape in shapes), np.zeros((count, 5), "f")
    )
    odds = log_softmax(ranker.verdict(ranker.forward(inputs)[-1], inputs.prior))
    answers = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return ranker, Examples(inputs.packed(), answers, np.ones(count, np.float32)), np.arange(count) % 3


def test_too_bold_a_ranker_is_toned_down(right_ranker):
    ranker, examples, folds = right_ranker
    found = best_restraint([ranker.emboldened(1 / 0.7)] * 3, None, examples, folds)
    assert found.boldness == pytest.approx(0.7, abs=0.06)


def test_training_is_kept_only_where_it_helps(right_ranker):
    right, examples, folds = right_ranker
    wrong = replace(right, weights=right.weights | {"pair": right.weights["pair"][::-1]})
    assert best_restraint([right] * 3, [wrong] * 3, examples, folds).step == 1
    assert best_restraint([wrong] * 3, [right] * 3, examples, folds).step == 0.25


def test_altered_copies_keep_their_links_folds_and_quotes():
    lesson = Lesson(*flat_with_truth(invented_forum(30)), variety=2)
    copies, twice = lesson.varied(np.random.default_rng(0)), lesson.take(np.repeat(np.arange(30), 2))
    assert np.array_equal(copies.parents, twice.parents)
    assert np.array_equal(copies.folds(3), twice.folds(3))
    is_comment = copies.threads.position > 0
    is_changed = np.not_equal(copies.threads.text.to_pylist(), twice.threads.text.to_pylist())
    assert 0.1 < is_changed[is_comment].mean() < 0.4
    altered, plain = (
        read_posts(each.threads).words(TextRegion.QUOTED_NAME).lengths for each in (copies, twice)
    )
    assert plain.any()
    assert np.array_equal(altered, plain)
