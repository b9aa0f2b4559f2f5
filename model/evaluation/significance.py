"""Compute 95% intervals and a paired test. Comments of one thread are alike, so the thread is the unit."""

import numpy as np
from scipy.special import stdtrit

from replytree.model.threads import Floats

_NORMAL_QUANTILE = 1.959964
_PERMUTATIONS = 9999


def accuracy_interval(right: Floats, comments: Floats) -> tuple[float, float]:
    """Return Wilson's interval from each thread's counts, widened by as much as the threads differ."""
    total, threads = comments.sum(), len(comments)
    share = right.sum() / total
    if threads > 1 and 0 < share < 1:
        variance = ((right - share * comments) ** 2).sum() / total**2 * threads / (threads - 1)
        variance *= (stdtrit(threads - 1, 0.975) / _NORMAL_QUANTILE) ** 2
        total /= max(variance / (share * (1 - share) / total), 1)
    spread = _NORMAL_QUANTILE**2 / total
    middle, half = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return max(float((middle - half) / (1 + spread)), 0.0), min(float((middle + half) / (1 + spread)), 1.0)


def fold_margin(values: Floats) -> float:
    """Return half of Student's interval for the mean over folds, which is Balali's ±."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))


def paired_p_value(right: Floats, other_right: Floats, random_state: int = 0) -> float:
    """Return the two-sided probability of so large a gap, were each thread's results swapped at random."""
    gaps, counts = np.unique(np.abs(right - other_right), return_counts=True)
    favourable = np.random.default_rng(random_state).binomial(counts, 0.5, (_PERMUTATIONS, len(gaps)))
    as_large = np.abs((2 * favourable - counts) @ gaps) >= abs((right - other_right).sum())
    return float((as_large.sum() + 1) / (_PERMUTATIONS + 1))
