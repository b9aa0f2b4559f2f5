import numpy as np
import pytest
from scipy import stats

from replytree.model.evaluation.significance import accuracy_interval, fold_margin, paired_p_value


def test_unrelated_comments_get_wilsons_interval():
    expected = stats.binomtest(160, 200).proportion_ci(method="wilson")
    assert accuracy_interval(np.arange(200) < 160, np.ones(200)) == pytest.approx(expected, abs=0.002)


def test_the_interval_covers_the_truth_when_threads_differ():
    random, comments = np.random.default_rng(0), np.full(30, 50)
    intervals = [
        accuracy_interval(random.binomial(comments, random.beta(3, 2, 30)), comments) for _ in range(500)
    ]
    assert 0.92 < np.mean([low < 0.6 < high for low, high in intervals]) < 0.98


def test_a_perfect_small_sample_still_has_doubt():
    low, high = accuracy_interval(np.ones(5), np.ones(5))
    assert low < 0.6 and high == 1


def test_the_fold_margin_is_students():
    values = np.array([0.5, 0.52, 0.47, 0.55, 0.49])
    assert values.mean() + fold_margin(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval().high
    )


def test_the_paired_test_matches_an_exact_one():
    right, rival = np.array([5, 3, 8, 2, 9, 4, 6, 1]), np.array([3, 4, 4, 2, 6, 3, 7, 0])
    exact = stats.permutation_test((right - rival,), np.sum, permutation_type="samples")
    assert paired_p_value(right, rival) == pytest.approx(exact.pvalue, abs=0.02)
    assert paired_p_value(right, right) == 1
