"""Divide threads between training and scoring. No thread is ever on both sides of a fold."""

from typing import NamedTuple

import numpy as np

from replytree.errors import InputError, UsageError
from replytree.model.constraints import Mask
from replytree.model.identity import identities
from replytree.model.threads import Threads

DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    name: str
    trained: Mask
    scored: Mask


def folds_by_thread(threads: Threads, count: int | None, random_state: int) -> list[Fold]:
    identity = identities(threads)
    count = _checked(count, int(identity.max()) + 1, "distinct threads")
    fold = (np.random.default_rng(random_state).permutation(identity.max() + 1) % count)[identity]
    return [Fold(str(number + 1), fold != number, fold == number) for number in range(count)]


def folds_by_time(threads: Threads, count: int | None, random_state: int) -> list[Fold]:
    """Cut the threads into periods by their start, and score each period after training on those before."""
    began = np.fmin.reduceat(threads.time, threads.starts[:-1])
    is_dated = ~np.isnan(began)
    times, rank = np.unique(began, return_inverse=True)
    dates = int((~np.isnan(times)).sum())
    count = _checked(count, dates - 1, "start times after the earliest")
    period = rank * (count + 1) // dates
    return [
        Fold(str(number), is_dated & (period < number), is_dated & (period == number))
        for number in range(1, count + 1)
    ]


def folds_by_site(threads: Threads, count: int | None, random_state: int) -> list[Fold]:
    """Hold out each site in turn, or with `count`, that many groups of sites."""
    sites, site = np.unique(threads.site.to_numpy(zero_copy_only=False), return_inverse=True)
    groups = _checked(count or max(len(sites), 2), len(sites), "sites")
    fold_of_site = np.random.default_rng(random_state).permutation(len(sites)) % groups
    held_out = (fold_of_site[site] == number for number in range(groups))
    return [Fold(str(number), ~scored, scored) for number, scored in enumerate(held_out, 1)]


SPLITS = {"thread": folds_by_thread, "time": folds_by_time, "site": folds_by_site}


def _checked(count: int | None, available: int, what: str) -> int:
    if count is None:
        count = max(min(DEFAULT_FOLDS, available), 2)
    if count < 2:
        raise UsageError(f"the number of folds must be 2 or more, not {count}")
    if available < count:
        raise InputError(f"{count} folds need {count} {what}, and the input has {max(available, 0)}")
    return count
