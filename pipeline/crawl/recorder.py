"""Apply each visit to the dataset. An error, a block or a partial page never deletes anything.

A new thread is stored at once. A reading of a stored thread waits to be merged with others, and one that
would remove something waits for the end of the run, when all the losses are weighed together.
"""

import sqlite3
import time
from dataclasses import replace
from datetime import UTC, datetime

from replytree.outcomes import Outcome
from replytree.pipeline.crawl.drift import looks_like_drift, may_lack_comments
from replytree.pipeline.crawl.holds import LossReview
from replytree.pipeline.crawl.link_rules import LinkLabeller
from replytree.pipeline.crawl.readings import Merged, Reading, digest_of, merge_readings
from replytree.pipeline.crawl.reports import SiteReport
from replytree.pipeline.crawl.visits import VisitLog, problem_of
from replytree.pipeline.crawl.withdrawals import Withdrawals
from replytree.pipeline.crawl.write_buffer import MOST_LOOSE_POSTS, StoredThread, WriteBuffer
from replytree.pipeline.store.losses import DRIFT, LOSS, MISSING, REUSED_IDS, UNCHECKED, Loss
from replytree.records import Thread
from replytree.schema import microseconds
from replytree.spiders.items import Problem, SiteClosed, SiteOpened, ThreadItem

_WHOLE = (Outcome.OK, Outcome.NO_COMMENTS)
_THREADS_RELABELLED_AT_ONCE = 2000


class Recorder:
    """Applies the results of one run over one address to the dataset and the frontier."""

    def __init__(self, buffer: WriteBuffer, opened: SiteOpened, report: SiteReport) -> None:
        self._buffer, self._opened, self._report = buffer, opened, report
        self._accepts_loss = opened.options.accept_loss
        self.frontier = buffer.state.frontier(opened.options.target, opened.platform)
        self._labeller = LinkLabeller(buffer.state, opened.options, opened.training_refused)
        self._review = LossReview(buffer, opened.options.target)
        self._visits = VisitLog(self.frontier)
        self.problems = self._visits.problems
        # New threads that show neither comments nor a count of them.
        self.new_and_blank = 0
        # By thread id: the readings to merge, and those that would remove posts.
        self._unmerged: dict[str, Reading] = {}
        self._unmerged_posts = 0
        self._lossy: dict[str, Reading] = {}
        self._withdrawals = Withdrawals(buffer, self._visits, report, opened.platform)
        self._has_seen_comments = False
        self._new_ids: set[str] = set()

    def record(self, item: ThreadItem, *, at_once: bool = False) -> Thread | None:
        """Apply one visit, and return its thread unless it was refused.

        With `at_once` the thread is returned as it is stored, which costs a read of its shard.
        """
        if (row := self.frontier.row(item.lead.key)) is None:
            return None
        stored = self._buffer.stored.get(row["thread_id"])
        # Where the evidence of a deletion is this weak, only what the user has been told of is accepted.
        accepted = stored.held_back if stored and self._accepts_loss else None
        if item.is_too_old and item.lead.started_at:
            self.frontier.update(row["key"], started_at=item.lead.started_at.timestamp())
        elif item.is_gone or (item.may_be_gone and accepted in (MISSING, LOSS, UNCHECKED)):
            self._withdrawals.note_gone(item, row)
        elif item.thread is not None:
            return self._record_thread(item, item.thread, row, at_once)
        elif item.problem:
            self._visits.failed(item, row, item.problem)
            if stored and item.may_be_gone:
                self._review.note_missing(stored)
        elif accepted == DRIFT and not item.is_unchanged:
            self._withdrawals.note_gone(item, row)
        elif stored and not item.is_unchanged:
            self._visits.failed(
                item, row, Problem(Outcome.MARKUP_DRIFT, f"{row['url']} no longer reads as a thread")
            )
            self._review.hold(stored.thread_id, DRIFT)
        else:
            self._visits.succeeded(item, row)
            if stored and stored.held_back in (None, UNCHECKED):
                self._review.note(stored, Loss())
                self._buffer.set_held_back(stored.thread_id, None)
        return None

    def merge(self) -> list[Thread]:
        """Merge the readings that wait, and return the threads that were stored."""
        readings, self._unmerged, self._unmerged_posts = self._unmerged, {}, 0
        return self._merge(readings, self._accepts_loss) if readings else []

    def close(self, closed: SiteClosed) -> str | None:
        """Apply or hold back the run's losses, and label links again. Describe what is held back."""
        self.merge()
        # After a signal the losses seen are only a part. Their leads are still due.
        if not self._report.interrupted:
            self._settle_losses(closed)
            self._withdrawals.note_listing(closed)
            self._withdrawals.queue_unlisted(closed)
        if self._opened.training_refused is False and (self._has_seen_comments or closed.site_comments):
            self._labeller.training_refused = False
        self._report.training_refused = self._labeller.training_refused
        outdated = self._labeller.outdated()
        for first in range(0, len(outdated), _THREADS_RELABELLED_AT_ONCE):
            source = self._buffer.read(outdated[first : first + _THREADS_RELABELLED_AT_ONCE])
            threads = list(source.to_threads())
            for thread in threads:
                self._labeller.restore(thread)
                self._labeller.apply(thread)
            self._buffer.put_with_columns(threads, source)
        held_back = self._review.finish(is_accepted=self._accepts_loss)
        if self._report.interrupted:
            for thread_id in (*self._lossy, *(thread_id for thread_id, _, _ in self._withdrawals.gone)):
                self._review.hold(thread_id, UNCHECKED)
        return held_back

    def _record_thread(
        self, item: ThreadItem, thread: Thread, row: sqlite3.Row, at_once: bool
    ) -> Thread | None:
        if self._buffer.writer.forgotten.has_thread(thread.site, thread.thread_id, thread.url):
            self.frontier.drop(row["key"])
            return None
        thread.thread_id = self._buffer.writer.stored_id(thread.site, thread.thread_id)
        if thread.thread_id in self._unmerged:
            self.merge()
        if not item.is_update and (problem := self._rejection(thread, row)):
            self._visits.failed(item, row, problem)
            if problem.outcome is Outcome.MARKUP_DRIFT:
                self._review.hold(row["thread_id"] or thread.thread_id, DRIFT)
            return None
        self._report.site = thread.site
        self._report.threads_read += not item.is_reread
        if row["thread_id"] not in (None, thread.thread_id):
            # The address has another thread now.
            self._withdrawals.gone.append((row["thread_id"], item, row))
            return None
        return self._store(item, thread, row, at_once)

    def _store(
        self, item: ThreadItem, thread: Thread, row: sqlite3.Row, at_once: bool = False
    ) -> Thread | None:
        stored = self._stored(thread.thread_id, row)
        is_whole = not may_lack_comments(thread, stored) if stored else thread.outcome in _WHOLE
        thread.seen_at = thread.fetched_at or datetime.now(UTC)
        thread.whole_at = thread.seen_at if is_whole and not (item.is_update or item.problem) else None
        is_unrefused = bool(thread.comments_found) and not thread.training_refused
        self._has_seen_comments |= is_unrefused
        reading = Reading(item, thread, row, digest_of(thread))
        if stored and item.is_reread and not item.problem and thread.thread_id in self._new_ids:
            # The same pages, read with more known of the site, may have another root and other ids.
            self._note_stored(Merged(reading, thread, Loss(), is_edited=False), stored.comments_found)
            self._buffer.put(thread)
            return thread
        if stored is None:
            self._new_ids.add(thread.thread_id)
            self._report.threads_new += 1
            self.new_and_blank += not thread.comments and thread.comments_expected is None
            self._note_stored(Merged(reading, thread, Loss(), is_edited=False), comments_before=0)
            self._buffer.put(thread)
            return thread
        is_ours = row["stored_at"] is not None and row["stored_at"] == stored.seen_at
        reading.may_lift_refusal = is_ours and is_unrefused and self._opened.training_refused is False
        is_settled = not stored.held_back and stored.training_refused <= (
            thread.training_refused or self._labeller.training_refused
        )
        if is_ours and is_settled and thread.whole_at and row["digest"] == reading.digest and not at_once:
            self._review.note(stored, Loss())
            self._buffer.mark_seen(thread)
            self.frontier.update(row["key"], stored_at=microseconds(thread.seen_at))
            self._visits.succeeded(item, row, problem=problem_of(thread))
            return thread
        self._lossy.pop(thread.thread_id, None)
        self._unmerged[thread.thread_id] = reading
        self._unmerged_posts += max(len(thread.posts), stored.comments_found)
        if at_once:
            return next(iter(self.merge()), None)
        if self._unmerged_posts > 4 * MOST_LOOSE_POSTS:
            self.merge()
        return thread

    def _stored(self, thread_id: str, row: sqlite3.Row) -> StoredThread | None:
        """Return what is stored of a thread, whether by this address, another spider or an import."""
        stored = self._buffer.stored.get(thread_id)
        # The lead's count includes the posts of forgotten authors, as the site's does.
        is_current = stored and row["thread_id"] == thread_id and row["stored_at"] == stored.seen_at
        return replace(stored, comments_found=row["comments"]) if stored and is_current else stored

    def _rejection(self, thread: Thread, row: sqlite3.Row) -> Problem | None:
        address, found = thread.url or row["url"] or row["key"], thread.comments_found
        if thread.outcome is Outcome.BLOCKED:
            return Problem(Outcome.BLOCKED, f"{address} shows a challenge or a login form")
        stored = self._stored(row["thread_id"] or thread.thread_id, row)
        if (
            not stored
            or not looks_like_drift(thread, stored)
            or (self._accepts_loss and thread.outcome in _WHOLE)
        ):
            return None
        # A fall that three runs have seen is believed, unless other threads have fallen too.
        is_lasting = row["failures"] >= 2 and row["outcome"] == Outcome.MARKUP_DRIFT
        is_credible = found or (stored.comments_found == 1 and thread.outcome in _WHOLE)
        if is_lasting and is_credible and self.frontier.is_drift_isolated(row["key"], row["visited_at"]):
            return None
        return Problem(
            Outcome.MARKUP_DRIFT, f"{address} had {stored.comments_found} comments, and now yields {found}"
        )

    def _merge(self, readings: dict[str, Reading], accepts_loss: bool) -> list[Thread]:
        results, source = merge_readings(readings, self._buffer, self._labeller)
        places, threads = [], []
        for place, result in enumerate(results):
            reading, thread, loss, _ = result
            stored = self._buffer.stored[thread.thread_id]
            is_checked = reading.thread.whole_at or reading.thread.comments_found >= stored.comments_found
            if is_checked or loss:
                self._review.note(stored, loss)
            if loss.has_reused_ids and self._accepts_loss:
                self._note_stored(result._replace(thread=reading.thread), stored.comments_found)
                self._buffer.put(reading.thread)
            elif loss.has_reused_ids:
                self._hold(thread.thread_id, reading.item, reading.row, REUSED_IDS)
            elif loss and not accepts_loss:
                self._lossy[thread.thread_id] = reading
            else:
                if is_checked or self._accepts_loss or thread.held_back == UNCHECKED:
                    thread.held_back = None
                self._note_stored(result, stored.comments_found)
                places.append(place)
                threads.append(thread)
        self._buffer.put_with_columns(threads, source.take(places))
        # Once the losses are too large, further readings need not be kept.
        if self._lossy and self._review.is_large():
            self._hold_readings()
        return threads

    def _note_stored(self, result: Merged, comments_before: int) -> None:
        """Label a thread that is about to be put, and bring its lead and the report up to date."""
        reading, thread, _, is_edited = result
        item, row = reading.item, reading.row
        self._report.threads_changed += is_edited and not item.is_reread
        self._report.comments_new += max(0, thread.comments_found - comments_before)
        times = [post.created_at.timestamp() for post in thread.posts if post.created_at]
        active_at = time.time() if is_edited else max([*times, row["active_at"] or 0]) or time.time()
        self.frontier.update(
            row["key"],
            site=thread.site,
            thread_id=thread.thread_id,
            comments=max(thread.comments_found, reading.thread.comments_found),
            expected=thread.comments_expected,
            digest=reading.digest if reading.thread.whole_at else None,
            stored_at=microseconds(thread.seen_at),
            active_at=active_at,
        )
        self._labeller.label(thread)
        if item.problem:
            self._visits.failed(item, row, Problem(Outcome.INCOMPLETE, item.problem.detail))
        else:
            self._visits.succeeded(
                item, row, active_at, problem_of(thread if item.is_update else reading.thread)
            )

    def _settle_losses(self, closed: SiteClosed) -> None:
        moved = [self._buffer.state.has_other_address(row) for _, _, row in self._withdrawals.gone]
        for (thread_id, _, _), has_moved in zip(self._withdrawals.gone, moved, strict=True):
            if (stored := self._buffer.stored.get(thread_id)) and not has_moved:
                self._review.note(stored, Loss(stored.comments_found + 1, 1))
        is_held = not self._accepts_loss and self._review.is_collapse(closed.site_comments)
        if is_held:
            self._hold_readings()
        elif self._lossy:
            readings, self._lossy = self._lossy, {}
            self._merge(readings, accepts_loss=True)
        for (thread_id, item, row), has_moved in zip(self._withdrawals.gone, moved, strict=True):
            if is_held and not has_moved:
                self._hold(thread_id, item, row, LOSS)
                continue
            self._withdrawals.remove(thread_id, row)
            if item.thread and (detached := self.frontier.row(row["key"])):
                self._store(item, item.thread, detached, at_once=True)
            else:
                self._visits.succeeded(item, row)
        self._hold_readings()

    def _hold_readings(self) -> None:
        for thread_id, reading in self._lossy.items():
            self._hold(thread_id, reading.item, reading.row, LOSS)
        self._lossy = {}

    def _hold(self, thread_id: str, item: ThreadItem, row: sqlite3.Row, reason: str) -> None:
        stored = self._buffer.stored[thread_id]
        self._review.hold(thread_id, reason)
        # The next visit reads every page.
        item.lead.notes.pop("tail", None)
        site = row["site"] or self._report.site
        self.frontier.update(
            row["key"], site=site, thread_id=thread_id, comments=stored.comments_found, digest=None
        )
        self._visits.failed(item, row, Problem(Outcome.HELD_BACK, stored.url or thread_id))
