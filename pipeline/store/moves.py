"""Recognise a site that has moved to another domain, so that it is stored once, under its first name."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import as_mask, find, is_among, take_rows, tuples
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.store.dataset import Dataset
from replytree.pipeline.store.losses import is_rewritten
from replytree.pipeline.store.merge import merge_into
from replytree.pipeline.store.merge_values import post_keys
from replytree.pipeline.store.writer import DatasetWriter
from replytree.schema import TIMESTAMP

# Two installations from one image share their welcome post and its comment.
_FEWEST_SHARED_POSTS = 3
# Without a date, a shorter text may be alike by chance.
_SHORTEST_UNDATED_TEXT = 30

logger = logging.getLogger("replytree")


class MoveDetector:
    """Weighs the evidence that new threads of one site are the stored threads of another.

    The evidence is posts that agree in thread, id, time and words. Sites that are both stored with the same
    threads were crawled side by side, and stay apart.
    """

    def __init__(self, dataset: Dataset, threads: pa.Table) -> None:
        self._dataset, self._threads = dataset, threads
        self._shared_posts: Counter[tuple[str, str]] = Counter()
        # Threads that agree in id and title, less those that agree only in id.
        self._agreement: Counter[tuple[str, str]] = Counter()
        self._known_pairs: dict[tuple[str, str], bool] = {}

    def candidates(self, site: str, thread_id: str, title: str | None) -> dict[str, str]:
        """Return the id of the thread with the same id and title on each site that this one may be."""
        found = {}
        for other, other_id, other_title in self._by_own_id.get(thread_id.removeprefix(f"{site}/"), ()):
            if other != site:
                self._agreement[site, other] += 1 if other_title == title else -1
                if other_title == title and not self._are_apart(site, other):
                    found[other] = other_id
        return found

    def compare(self, batch: Batch, stored_ids: list[str]) -> None:
        """Count the posts that each thread shares with the stored thread of that id."""
        stored = read_in_order(self._dataset, stored_ids)
        copies = take_rows(stored.posts, find(post_keys(batch), post_keys(stored)))
        texts, times = batch.posts["text"], batch.posts["created_at"]
        is_dated_alike = as_mask(pc.equal(times, copies["created_at"])) & ~is_rewritten(batch, copies["text"])
        is_long = as_mask(pc.greater_equal(pc.utf8_length(texts), _SHORTEST_UNDATED_TEXT))
        is_undated_alike = as_mask(times.is_null()) & is_long & as_mask(pc.equal(texts, copies["text"]))
        is_shared = (is_dated_alike | is_undated_alike) & as_mask(pc.not_equal(texts, ""))
        pairs = zip(*(each.threads["site"].to_pylist() for each in (batch, stored)), strict=True)
        counts = batch.count_by_thread(is_shared).tolist()
        for pair, count in zip(pairs, counts, strict=True):
            self._shared_posts[pair] += count

    def is_proven(self, site: str, other: str) -> bool:
        return self._shared_posts[site, other] >= _FEWEST_SHARED_POSTS and self._agreement[site, other] > 0

    def moves(self) -> dict[str, str]:
        """Return the stored site that each new one is."""
        return {site: other for site, other in self._shared_posts if self.is_proven(site, other)}

    @cached_property
    def _by_own_id(self) -> dict[str, list[tuple[str, str, str | None]]]:
        found = defaultdict(list)
        threads = self._threads.filter(self._threads["platform"].is_valid())
        for site, thread_id, title in tuples(threads, "site", "thread_id", "title"):
            found[thread_id.removeprefix(f"{site}/")].append((site, thread_id, title))
        return found

    def _are_apart(self, site: str, other: str) -> bool:
        if (site, other) not in self._known_pairs:
            self._known_pairs[site, other] = any(
                {title for name, _, title in copies if name == site}
                & {title for name, _, title in copies if name == other}
                for copies in self._by_own_id.values()
                if len(copies) > 1
            )
        return self._known_pairs[site, other]


def read_in_order(dataset: Dataset, thread_ids: list[str]) -> Batch:
    """Read those of these threads that are stored, in this order."""
    stored = Batch.concat(dataset.batches(set(thread_ids)))
    places = find(pa.array(thread_ids, pa.string()), stored.threads["thread_id"])
    return stored.take(places[places >= 0])


def renamed_id(thread_id: str, site: str, new_site: str) -> str:
    return new_site + thread_id.removeprefix(site) if thread_id.startswith(f"{site}/") else thread_id


def with_sites_renamed(batch: Batch, names: Mapping[str, str]) -> Batch:
    if not names or not is_among(batch.threads["site"], names).any():
        return batch
    old_sites, old_ids = (batch.threads[name].to_pylist() for name in ("site", "thread_id"))
    sites = [names.get(site, site) for site in old_sites]
    return batch.with_shared_columns(site=sites, thread_id=list(map(renamed_id, old_ids, old_sites, sites)))


def record_move(writer: DatasetWriter, alias: str, site: str) -> None:
    """Store `alias` as `site` from now on, and what is stored of it already."""
    logger.info("%s has the same threads as %s, so it is stored under that name", alias, site)
    writer.sites.add_alias(alias, site)
    writer.flush()
    finish_moves(writer)


def finish_moves(writer: DatasetWriter) -> None:
    """Merge the threads that are stored under an alias into their site."""
    if not (aliases := writer.sites.aliases):
        return
    threads = writer.dataset.threads()
    if misplaced := threads["thread_id"].filter(is_among(threads["site"], aliases)).to_pylist():
        for batch in writer.dataset.batches(misplaced):
            moved = with_sites_renamed(batch, aliases)
            # No check for a collapse is made here, so these copies may add but not remove.
            moved = moved.with_thread_columns(whole_at=pa.nulls(len(moved), TIMESTAMP))
            stored = Batch.concat(writer.dataset.batches(moved.threads["thread_id"].to_pylist()))
            writer.put(with_quotes(merge_into(moved, stored) if stored else moved))
        writer.remove(misplaced)
