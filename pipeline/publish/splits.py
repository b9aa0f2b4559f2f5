"""Assign threads to train, validation and test. A thread that has a split keeps it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from replytree.errors import UsageError
from replytree.pipeline.arrow.columns import Mask, Rows

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
UNASSIGNED = -1
_SHARES = np.array([0.8, 0.1, 0.1])


def assign_splits(threads: pd.DataFrame, is_kept: Mask, groups: Rows, earlier: Rows, split_by: str) -> Rows:
    """Return the split of each kept thread. All copies of a thread get one.

    `groups` numbers each thread's set of copies, and `earlier` is its split so far. Both go on past
    `threads`, to those of earlier releases that the dataset no longer has.
    """
    # Copies that were released in different splits all go to the first, so test has nothing trained on.
    so_far = pd.Series(earlier)[earlier != UNASSIGNED].groupby(groups[earlier != UNASSIGNED]).min()
    threads = threads.assign(key=threads.index, group=groups[: len(threads)], is_kept=is_kept)
    flags = dict.fromkeys(("is_kept", "held_out", "for_validation", "for_training"), "any")
    # The largest site comes first, and gives a group its site.
    by_size = threads.assign(size=threads.groupby("site")["posts"].transform("sum"))
    by_size = by_size.sort_values(["size", "site"], ascending=False)
    merged = by_size.groupby("group").agg(
        {"key": "min", "site": "first", "posts": "sum", "opened": "min"} | flags
    )
    # A site that mostly copies another, as it does after a move, counts as that one.
    homes = _most_common(threads["site"].to_numpy(), merged["site"].loc[threads["group"]].to_numpy())
    merged["site"] = homes.loc[merged["site"]].to_numpy()
    # Released threads that are not selected now still fix the dates and the sites of the splits.
    merged = merged[merged["is_kept"] | merged.index.isin(so_far.index)]
    before = so_far.reindex(merged.index, fill_value=UNASSIGNED).to_numpy()
    splits = np.where(before == UNASSIGNED, SPLIT_RULES[split_by](merged, before), before)
    return np.array(splits[merged.index.get_indexer(pd.Index(threads["group"][is_kept]))], np.int64)


def _most_common(keys: Rows, values: Rows) -> "pd.Series[int]":
    counts = pd.DataFrame({"key": keys, "value": values}).groupby(["key", "value"]).size()
    pairs = counts.sort_values(ascending=False, kind="stable").index.to_frame(index=False)
    return pairs.drop_duplicates("key").set_index("key")["value"]


def _by_thread(threads: pd.DataFrame, earlier: Rows) -> Rows:
    """Split by a hash of the id, so that a dataset that is built again is split as before."""
    chance = threads["key"].to_numpy() / 2**63
    splits = np.searchsorted(_SHARES.cumsum()[:-1], chance)
    # An input's own `split` column is kept, so that nothing that was trained on turns up in the test split.
    splits[threads["for_validation"]], splits[threads["held_out"]] = VALIDATION, TEST
    splits[threads["for_training"].to_numpy() & (splits == TEST)] = TRAIN
    splits = np.where(earlier == UNASSIGNED, splits, earlier)
    # A few threads may all fall outside train by chance, and leave nothing to train on.
    is_free = (earlier == UNASSIGNED) & ~(threads["held_out"] | threads["for_validation"]).to_numpy()
    if TRAIN not in splits and is_free.any():
        splits[np.flatnonzero(is_free)[chance[is_free].argmin()]] = TRAIN
    for split, may_move in ((TEST, ~threads["for_training"].to_numpy()), (VALIDATION, True)):
        spare = np.flatnonzero((splits == TRAIN) & (earlier == UNASSIGNED) & may_move)
        if split not in splits and len(spare) and (splits == TRAIN).sum() > 1:
            splits[spare[chance[spare].argmax()]] = split
    return splits


def _by_time(threads: pd.DataFrame, earlier: Rows) -> Rows:
    """Split at dates that the first release fixes. Undated threads go to train."""
    opened = threads["opened"].to_numpy()
    is_dated = ~np.isnan(opened)
    if not is_dated.any():
        raise UsageError("no thread has a date, so they cannot be split by time")
    if (earlier > TRAIN).any():
        boundaries = [
            opened[is_dated & (earlier >= split)].min(initial=np.inf) for split in (VALIDATION, TEST)
        ]
    else:
        latest_first = np.sort(opened[is_dated])[::-1]
        tenth = max(1, round(len(latest_first) * _SHARES[TEST]))
        ranks = (2 * tenth - 1, tenth - 1)
        boundaries = [latest_first[min(rank, max(len(latest_first) - 2, 0))] for rank in ranks]
    return np.where(is_dated, np.searchsorted(boundaries, opened, side="right"), TRAIN)


def _by_site(threads: pd.DataFrame, earlier: Rows) -> Rows:
    """Add each new site, largest first, to the split that has least of its share of posts."""
    sites, is_known = threads.groupby("site").agg({"posts": "sum"}), earlier != UNASSIGNED
    known = _most_common(threads["site"].to_numpy()[is_known], earlier[is_known])
    sites["split"] = known.reindex(sites.index, fill_value=UNASSIGNED)
    if len(sites) < 2 and (earlier == UNASSIGNED).all():
        raise UsageError("there is only one site, apart from copies of it, so it cannot be split by site")
    sites = sites.sort_values("posts", ascending=False, kind="stable")
    sizes, splits = sites["posts"].to_numpy(), sites["split"].to_numpy().copy()
    for site in np.flatnonzero(splits == UNASSIGNED):
        filled = {split: sizes[splits == split].sum() / _SHARES[split] for split in (TRAIN, TEST, VALIDATION)}
        splits[site] = min(filled, key=filled.__getitem__)
    return np.array(splits[sites.index.get_indexer(pd.Index(threads["site"]))], np.int64)


SPLIT_RULES: dict[str, Callable[[pd.DataFrame, Rows], Rows]] = {
    "thread": _by_thread,
    "time": _by_time,
    "site": _by_site,
}
