"""Add threads from files to a dataset, merging each with its stored copy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, as_mask, as_times, find, is_among, tuples
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.arrow.spool import Spool, Spooled, open_spool
from replytree.pipeline.store.comparison import has_same_content, is_passed_over, is_unchanged
from replytree.pipeline.store.losses import LOSS, Loss, is_large, measure_losses
from replytree.pipeline.store.merge import each_thread_once, merge_copies
from replytree.pipeline.store.moves import finish_moves, read_in_order, renamed_id, with_sites_renamed
from replytree.pipeline.store.observation import latest_by_site, observed, observed_in_store
from replytree.pipeline.store.site_names import stored_names
from replytree.pipeline.store.writer import DatasetWriter
from replytree.schema import INPUT_ROW, microseconds

# A site, a thread's id, and when an export showed the thread as private or deleted.
Withdrawal = tuple[str, str, datetime | None]


@dataclass
class MergeCounts:
    """Counts what became of the input's threads."""

    merged: int = 0
    forgotten: int = 0
    # Threads that the site was seen not to have, after the file was made.
    withdrawn: int = 0
    # Posts that a newer stored copy lacks or words otherwise.
    outdated_posts: int = 0
    removed_posts: int = 0
    # Threads left as they were, since much would be lost or their ids belong to other posts.
    held: int = 0
    reused: int = 0


class Importer:
    """Runs one import. With `overwrite`, the input counts as the newest copy and every loss is accepted."""

    def __init__(self, writer: DatasetWriter, relabel: Callable[[Batch], Batch], *, overwrite: bool) -> None:
        self._writer, self._relabel, self._overwrite = writer, relabel, overwrite
        finish_moves(writer)
        self._threads = writer.dataset.threads()
        stored_sites = set(pc.unique(self._threads["site"]).to_pylist())
        writer.sites.drop_listings(lambda site: site not in stored_sites)
        self.counts = MergeCounts()
        self._latest: dict[str, float] = {}
        # By site: what each thread would lose, and the merged copies that wait for the verdict.
        self._losses: defaultdict[str, dict[str, Loss]] = defaultdict(dict)
        self._updates: defaultdict[str, dict[str, object]] = defaultdict(dict)
        self._lossy: list[tuple[Spooled, pa.Table]] = []

    def add(self, batches: Iterator[Batch], withdrawals: Iterable[Withdrawal]) -> None:
        """Store the batches. `withdrawals` is read only after the last of them."""
        if not len(self._threads) and not self._writer.sites.may_have_withdrawn():
            self._fill(batches)
            self._note_withdrawals(withdrawals, {})
            return
        with open_spool() as spool:
            spooled = [(spool.put(batch.posts), batch.threads) for batch in map(self._noted, batches)]

            def read() -> Iterator[Batch]:
                return (Batch(posts(), threads) for posts, threads in spooled)

            sites = {site for _, threads in spooled for site in pc.unique(threads["site"]).to_pylist()}
            names = stored_names(self._writer, self._threads, sites, read())
            gone = self._note_withdrawals(withdrawals, names)
            renamed = (with_sites_renamed(observed(batch, self._latest), names) for batch in read())
            may_overlap = len({names.get(site, site) for site in sites}) < len(sites)
            for batch in each_thread_once(renamed) if may_overlap else renamed:
                self._add_batch(batch.without_columns([INPUT_ROW]), spool)
            self._settle_losses(gone)

    def _noted(self, batch: Batch) -> Batch:
        if batch.threads["seen_at"].null_count:
            self._latest = latest_by_site(batch, self._latest)
        return batch

    def _fill(self, batches: Iterator[Batch]) -> None:
        """Fill an empty dataset, storing each batch while the next is being read."""
        undated: list[pa.Table] = []

        def store(batch: Batch, is_undated: Mask) -> None:
            self._put(batch)
            undated.append(batch.threads.select(["site", "thread_id", "seen_at"]).filter(is_undated))

        with ThreadPoolExecutor(1) as background:
            storing = None
            for batch in map(self._noted, batches):
                is_undated = as_mask(
                    pc.coalesce(batch.threads["seen_at"], batch.threads["fetched_at"]).is_null()
                )
                batch = with_quotes(observed(batch, self._latest))
                if storing:
                    storing.result()
                storing = background.submit(store, batch, is_undated)
            if storing:
                storing.result()
        # The input's latest post may have come after these threads were stored.
        changes = {}
        for threads in undated[:-1]:
            rows = zip(tuples(threads, "site", "thread_id"), as_times(threads["seen_at"]), strict=True)
            for (site, thread_id), seen_at in rows:
                if site in self._latest and not seen_at >= self._latest[site]:
                    changes[self._writer.stored_id(site, thread_id)] = {"seen_at": int(self._latest[site])}
        self._writer.update_threads(changes)

    def _put(self, batch: Batch) -> None:
        self.counts.forgotten += len(batch) - len(self._writer.put(batch))

    def _add_batch(self, batch: Batch, spool: Spool) -> None:
        given = batch.threads["thread_id"].to_pylist()
        ids = list(map(self._writer.stored_id, batch.threads["site"].to_pylist(), given))
        is_stored = find(pa.array(ids, pa.string()), self._threads["thread_id"]) >= 0
        if not is_stored.all():
            new = batch.take(~is_stored) if is_stored.any() else batch
            self._put(with_quotes(self._without_withdrawn(new)))
        if is_stored.any():
            batch = batch if ids == given else batch.with_shared_columns(thread_id=ids)
            self.counts.merged += int(is_stored.sum())
            self._merge(batch if is_stored.all() else batch.take(is_stored), spool)

    def _without_withdrawn(self, batch: Batch) -> Batch:
        sites = self._writer.sites
        if self._overwrite or not sites.may_have_withdrawn():
            return batch
        facts = (batch.threads[name].to_pylist() for name in ("site", "thread_id", "url", "platform"))
        withdrawn_at = np.fromiter(map(sites.withdrawn_at, *facts), float)
        is_withdrawn = np.isfinite(withdrawn_at) & ~(as_times(batch.threads["seen_at"]) > withdrawn_at)
        self.counts.withdrawn += int(is_withdrawn.sum())
        return batch.take(~is_withdrawn) if is_withdrawn.any() else batch

    def _merge(self, fresh: Batch, spool: Spool) -> None:
        if not (fresh := self._writer.without_forgotten(fresh)):
            return
        stored = observed_in_store(
            read_in_order(self._writer.dataset, fresh.threads["thread_id"].to_pylist())
        )
        is_same = has_same_content(fresh, stored) & as_mask(stored.threads["held_back"].is_null())
        if is_same.any():
            self._mark_seen(fresh.threads.filter(is_same), stored.threads.filter(is_same))
            if is_same.all():
                return
            fresh, stored = fresh.take(~is_same), stored.take(~is_same)
        merged = with_quotes(self._relabel(merge_copies(stored, fresh, is_newest=self._overwrite)))
        # A whole copy that is newer shows that the site has what was held back, or confirms the loss.
        is_checked = as_times(fresh.threads["whole_at"]) > as_times(stored.threads["seen_at"])
        held_back = pc.if_else(is_checked | self._overwrite, None, merged.threads["held_back"])
        merged = merged.with_thread_columns(held_back=held_back)
        losses = measure_losses(stored, fresh, merged)
        is_reused = np.array([loss.has_reused_ids for loss in losses])
        is_lossy = np.array([bool(loss.posts) for loss in losses]) & ~is_reused
        self.counts.outdated_posts += int(
            np.sum(is_passed_over(fresh, merged) & ~is_reused[fresh.thread_of_row])
        )
        if self._overwrite:
            self._put(with_quotes(fresh.take(is_reused)))
        else:
            self.counts.reused += int(is_reused.sum())
        for place in np.flatnonzero(is_lossy).tolist():
            site, thread_id = (merged.threads[name][place].as_py() for name in ("site", "thread_id"))
            self._losses[site][thread_id] = losses[place]
        if is_lossy.any():
            lossy = merged.take(is_lossy)
            self._lossy.append((spool.put(lossy.posts), lossy.threads))
        if not is_unchanged(merged, stored):
            is_put = ~(is_lossy | is_reused)
            self._put(merged if is_put.all() else merged.take(is_put))

    def _mark_seen(self, fresh: pa.Table, stored: pa.Table) -> None:
        """Bring the times of unchanged threads forward."""
        thread_ids = stored["thread_id"].to_pylist()
        for name in ("fetched_at", "seen_at", "whole_at"):
            times = as_times(fresh[name])
            for place in np.flatnonzero(~np.isnan(times) & ~(times <= as_times(stored[name]))).tolist():
                self._updates[thread_ids[place]][name] = int(times[place])

    def _note_withdrawals(self, withdrawals: Iterable[Withdrawal], names: Mapping[str, str]) -> set[str]:
        """Remember the threads that the input shows as withdrawn, and return the stored ones that must go."""
        times, sites = {}, {}
        for site, thread_id, moment in withdrawals:
            seen_at = microseconds(moment) or self._latest.get(site, 0)
            name = names.get(site, site)
            thread_id = self._writer.stored_id(name, renamed_id(thread_id, site, name))
            self._writer.sites.note_withdrawn(thread_id, None, seen_at)
            times[thread_id], sites[thread_id] = seen_at, name
        stored = self._threads.filter(is_among(self._threads["thread_id"], times))
        seen = np.fmax(as_times(stored["seen_at"]), as_times(stored["fetched_at"]))
        gone = set()
        for (thread_id, comments), seen_at in zip(
            tuples(stored, "thread_id", "comments_found"), seen, strict=True
        ):
            if self._overwrite or not seen_at > times[thread_id]:
                self._losses[sites[thread_id]][thread_id] = Loss(comments + 1, 1)
                gone.add(thread_id)
        return gone

    def _settle_losses(self, gone: set[str]) -> None:
        totals = self._threads.group_by("site").aggregate([("comments_found", "sum")])
        comments = dict(tuples(totals, "site", "comments_found_sum"))
        held: set[str] = set()
        for site, losses in self._losses.items():
            if not self._overwrite and is_large(losses.values(), comments[site]):
                held.update(losses)
            else:
                self.counts.removed_posts += sum(loss.posts for loss in losses.values())
        self.counts.held = len(held)
        for posts, threads in self._lossy:
            self._put(Batch(posts(), threads).take(~is_among(threads["thread_id"], held)))
        self._writer.update_threads(self._updates | {thread_id: {"held_back": LOSS} for thread_id in held})
        if removed := gone - held:
            self._writer.remove(removed)
