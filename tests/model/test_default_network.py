from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import random_array

from replytree.model.default.arrays import gather_rows, strongest_columns, sums_around, top_k
from replytree.model.default.candidates import IMPOSSIBLE
from replytree.model.default.feature_index import FeatureIndex
from replytree.model.default.network import CandidateScorer, Ranker, RankerInputs, Targets


def logits(network, inputs):
    """Return what training fits: without the share of the prior that a ranker is later blended with."""
    if isinstance(network, Ranker):
        return network.forward(inputs)[-1] + inputs.prior * network.residual
    return inputs.prior + np.pad(network.score_pairs(inputs.pairs), ((0, 0), (0, 1)))


@pytest.mark.parametrize("kind", ["scorer", "residual", "plain"])
def test_gradients_match_finite_differences(kind):
    random = np.random.default_rng(0)
    inputs = RankerInputs(
        *(random.standard_normal(shape, np.float32) for shape in ((6, 4, 5), (6, 3), (6, 2), (6, 5)))
    )
    answers = np.eye(5, dtype=np.int8)[[0, 1, 2, 3, 1 if kind == "scorer" else 4, 0]]
    # One comment has two possible parents, and another a candidate that does not count.
    answers[0, 2], answers[1, 0] = 1, -1
    targets = Targets(answers, np.arange(1, 7, dtype=np.float32))
    feature_index = FeatureIndex(np.arange(5), np.arange(3))
    if kind == "scorer":
        inputs.prior[:, -1] = IMPOSSIBLE
        network = CandidateScorer.untrained(feature_index, 8, random)
    else:
        network = Ranker.untrained(feature_index, kind == "residual", 2, 8, random)
    shapes = {name: value.shape for name, value in network.weights.items()}
    weights = {name: random.standard_normal(shape) / 2 for name, shape in shapes.items()}
    for name, gradient in replace(network, weights=weights).gradients(inputs, targets).items():
        nudge = random.standard_normal(shapes[name]) * 1e-6
        above, below = (
            targets.losses(
                logits(replace(network, weights=weights | {name: weights[name] + sign * nudge}), inputs)
            )
            @ targets.weight
            for sign in (1, -1)
        )
        assert (above - below) / 2 == pytest.approx((gradient * nudge).sum(), rel=1e-3), name


def test_top_k_orders_both_signs_and_breaks_ties_towards_later():
    scores = np.array([[-2.5, 3, -0.5, 3, 0, -1e4]], np.float32)
    assert top_k(scores, 5).tolist() == [[3, 1, 4, 2, 0]]


def test_sums_around_keeps_groups_apart():
    before, after = sums_around(np.array([7, 2, 7, 7]), np.array([0.5, 9, 1, 2], np.float32))
    assert (before.tolist(), after.tolist()) == ([0, 0, 0.5, 1.5], [3, 0, 2, 0])


@pytest.mark.parametrize("width", [40, 200_000])
def test_sparse_gathers_match_dense_ones(width):
    random = np.random.default_rng(0)
    sparse = random_array((9, width), density=0.3, dtype=np.float32, rng=random).tocsr()
    dense, columns = sparse.toarray(), random.integers(width, size=(9, 6))
    assert np.array_equal(gather_rows(sparse, columns), np.take_along_axis(dense, columns, 1))
    assert np.array_equal(strongest_columns(sparse, 0.9), np.where(dense.max(1) > 0.9, dense.argmax(1), -1))
