import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.model.evaluation.metrics import (
    calibration_error,
    count_by_thread,
    coverage,
    pooled,
    thread_means,
)
from support.threads import flat_with_truth, thread_frame, trees_of


def counts_of(*pairs):
    frames = [thread_frame(true, thread_id=str(number)) for number, (true, _) in enumerate(pairs)]
    threads, truth = flat_with_truth(pd.concat(frames, ignore_index=True))
    positions = np.concatenate([[-1, *guess] for _, guess in pairs])
    return count_by_thread(threads, truth, np.where(positions < 0, -1, positions + threads.root_of_row))


@pytest.mark.parametrize("average", [pooled, thread_means])
def test_the_worked_example_of_tables_3_and_4(average):
    true = [0, 0, 1, 3, 2, 5, 0, 5, 0, 0, 0]
    guess = [0, 0, 1, 1, 2, 5, 2, 7, 0, 0, 0]
    assert {name: round(value, 2) for name, value in average(counts_of((true, guess))).items()} == {
        "accuracy": 0.73,
        "path_accuracy": 0.73,
        "p_relaxed_path": 0.92,
        "r_relaxed_path": 0.94,
        "f_relaxed_path": 0.93,
        "type_accuracy": 0.91,
        "p_edge": 0.5,
        "r_edge": 0.6,
        "f_edge": 0.55,
        "p_discussion_path": 0.5,
        "r_discussion_path": 0.6,
        "f_discussion_path": 0.55,
        "p_relaxed_discussion_path": 0.75,
        "r_relaxed_discussion_path": 0.8,
        "f_relaxed_discussion_path": 0.77,
    }


def ancestors(parents, position):
    return {parents[position - 1]} | ancestors(parents, parents[position - 1]) if position else set()


@given(st.integers(1, 20).flatmap(lambda size: st.tuples(trees_of(size), trees_of(size))))
def test_path_metrics_equal_a_count_over_sets(pair):
    paths = [[ancestors(tree, position + 1) for tree in pair] for position in range(len(pair[0]))]
    metrics = pooled(counts_of(pair))
    assert metrics["path_accuracy"] == pytest.approx(np.mean([true == guess for true, guess in paths]))
    assert metrics["p_relaxed_path"] == pytest.approx(np.mean([len(t & g) / len(g) for t, g in paths]))
    assert metrics["r_relaxed_path"] == pytest.approx(np.mean([len(t & g) / len(t) for t, g in paths]))


def test_thread_means_weigh_threads_and_pooling_weighs_comments():
    counts = counts_of(([0], [0]), ([0, 1, 2], [0, 0, 0]))
    assert pooled(counts)["accuracy"] == 2 / 4
    assert thread_means(counts)["accuracy"] == pytest.approx((1 + 1 / 3) / 2)


def test_predicting_no_replies_has_the_papers_precision_of_one_and_no_f():
    counts = counts_of(([0, 1], [0, 0]))
    assert thread_means(counts)["p_edge"] == 1
    assert np.isnan(pooled(counts)["p_edge"])
    assert pooled(counts)["f_edge"] == thread_means(counts)["f_edge"] == 0


def test_unlabelled_comments_and_the_paths_through_them_are_not_scored():
    counts = counts_of(([0, None, 2, 1], [0, 1, 2, 3]))
    assert (counts["comments"][0], counts["traced"][0]) == (3, 2)
    assert pooled(counts)["path_accuracy"] == 1 / 2


def test_calibration_error_nets_out_within_a_bin_only():
    is_right = np.array([True, False, True, True])
    assert calibration_error(is_right, np.array([0.5, 0.5, 0.8, 1.0])) == pytest.approx(0.2 / 4)


def test_coverage_never_splits_equal_confidences():
    is_right = np.array([True, True, False, True])
    assert coverage(is_right, np.array([0.9, 0.5, 0.5, 0.1])) == 1 / 4
