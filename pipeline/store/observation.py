"""Work out when a copy of a thread was seen, and whether it was whole."""

import time
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.outcomes import Outcome
from replytree.pipeline.arrow.columns import Mask, Times, as_mask, as_times, is_among
from replytree.schema import TIMESTAMP


def as_timestamps(times: Times) -> pa.Array:
    return pa.array(np.nan_to_num(times).astype(np.int64), mask=np.isnan(times)).cast(TIMESTAMP)


def latest_posts(batch: Batch) -> Times:
    """Return the time of each thread's latest post. A date in the future is an error, and is passed over."""
    times = as_times(batch.posts["created_at"])
    times[times > time.time() * 1e6] = np.nan
    return np.fmax.reduceat(times, batch.starts[:-1]) if batch else times


def latest_by_site(batch: Batch, earlier: Mapping[str, float] | None = None) -> dict[str, float]:
    """Return the time of each site's latest post, here or in `earlier`."""
    latest = dict(earlier or {})
    for site, moment in zip(batch.threads["site"].to_pylist(), latest_posts(batch).tolist(), strict=True):
        if moment > latest.get(site, -np.inf):
            latest[site] = moment
    return latest


def observed(batch: Batch, latest: Mapping[str, float] | None = None) -> Batch:
    """Fill in `seen_at` and `whole_at` for threads that come from a file.

    A file that does not say when it was made is at least as new as its site's `latest` post.
    A dated copy is whole if it has as many comments as the site counts.
    """
    threads = batch.threads
    if not threads["seen_at"].null_count:
        return batch
    latest = latest_by_site(batch) if latest is None else latest
    earliest_possible = np.array([latest.get(site, np.nan) for site in threads["site"].to_pylist()])
    is_counted = as_mask(pc.greater_equal(threads["comments_found"], threads["comments_expected"]))
    return _with_times(batch, earliest_possible, is_counted)


def observed_in_store(batch: Batch) -> Batch:
    """Fill in `seen_at` and `whole_at` for stored threads of format 1, which have only `fetched_at`."""
    if not batch.threads["seen_at"].null_count:
        return batch
    return _with_times(batch, latest_posts(batch), np.ones(len(batch), bool))


def _with_times(batch: Batch, earliest_possible: Times, may_be_whole: Mask) -> Batch:
    threads = batch.threads
    seen, whole, fetched = (as_times(threads[name]) for name in ("seen_at", "whole_at", "fetched_at"))
    is_whole = np.isnan(seen) & may_be_whole & is_among(threads["outcome"], [Outcome.OK, Outcome.NO_COMMENTS])
    whole = np.where(is_whole, np.fmax(whole, fetched), whole)
    seen = np.where(
        np.isnan(seen), np.fmax(whole, np.where(np.isnan(fetched), earliest_possible, fetched)), seen
    )
    # A copy with a wrong clock must not outrank every later one.
    now = time.time() * 1e6
    times = {"seen_at": np.minimum(seen, now), "whole_at": np.minimum(whole, now)}
    return batch.with_thread_columns(**{name: as_timestamps(each) for name, each in times.items()})
