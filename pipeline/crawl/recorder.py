"""Apply each visit to the dataset. An error, a block or a partial page never deletes anything."""

import hashlib
import json
import sqlite3
import time
from collections import Counter

from replytree.assembly import assemble
from replytree.ledger import Priority
from replytree.outcomes import Outcome
from replytree.parsers.diagnosis import judge_count
from replytree.parsers.joining import finish
from replytree.pipeline.crawl.drift import (
    StoredCounts,
    deletions_explain,
    looks_like_drift,
    may_lack_comments,
)
from replytree.pipeline.crawl.frontier import retry_interval, revisit_interval
from replytree.pipeline.crawl.link_rules import LinkLabeller
from replytree.pipeline.crawl.reports import SiteReport
from replytree.pipeline.crawl.write_buffer import WriteBuffer
from replytree.records import Thread
from replytree.spiders.items import Problem, SiteOpened, ThreadItem


class Recorder:
    """Applies the results of one run over one address to the dataset and the frontier."""

    def __init__(self, buffer: WriteBuffer, opened: SiteOpened, report: SiteReport) -> None:
        self._buffer = buffer
        self._report = report
        self.frontier = buffer.state.frontier(opened.options.target, opened.platform)
        self._labeller = LinkLabeller(buffer.state, opened.options, opened.training_refused)
        # How many visits of this run met each kind of problem, and the first of each kind.
        self.problems: Counter[Outcome] = Counter()
        self.details: dict[Outcome, str] = {}
        # New threads that show neither comments nor a count of them.
        self.new_and_blank = 0

    def record(self, visit: ThreadItem) -> Thread | None:
        """Apply one visit, and return the thread if one was stored."""
        if (row := self.frontier.row(visit.lead.key)) is None:
            return None
        if visit.is_too_old and visit.lead.started_at:
            self.frontier.update(row["key"], started_at=visit.lead.started_at.timestamp())
        elif visit.is_gone:
            self._release(row)
            # What a listing has only just named may be missing by accident, so it gets another try soon.
            self._record_success(
                visit, row, time.time() if visit.problem and row["visited_at"] is None else None
            )
        elif visit.thread is not None:
            return self._store(visit, visit.thread, row)
        elif visit.problem:
            self._record_failure(visit, row, visit.problem)
        elif row["thread_id"] and not visit.is_unchanged:
            self._record_failure(
                visit, row, Problem(Outcome.MARKUP_DRIFT, f"{row['url']} no longer reads as a thread")
            )
        else:
            self._record_success(visit, row)
        return None

    def relabel(self) -> None:
        for thread in self._buffer.read(self._labeller.outdated()):
            self._labeller.restore(thread)
            self._labeller.apply(thread)
            self._buffer.put(thread)

    def _store(self, visit: ThreadItem, thread: Thread, row: sqlite3.Row) -> Thread | None:
        if self._buffer.writer.forgotten.has_thread(thread.site, thread.thread_id, thread.url):
            self.frontier.drop(row["key"])
            return None
        thread.thread_id = self._buffer.writer.stored_id(thread.site, thread.thread_id)
        stored = self._stored(row["thread_id"] or thread.thread_id)
        if not visit.is_update and (rejection := self._rejection(thread, stored, row)):
            self._record_failure(visit, row, rejection)
            return None
        problem = _problem_of(thread)
        if stored and (visit.is_update or visit.problem or may_lack_comments(thread, stored)):
            self._keep_stored_comments(thread, is_whole=not (visit.is_update or visit.problem))
        if visit.is_update:
            finish(thread)
            thread.outcome = judge_count(thread, visit.problem is not None)
            problem = _problem_of(thread)
        digest = _digest(thread)
        is_edited = stored is not None and stored.digest not in (None, digest)
        self._count(thread, stored, is_edited)
        if row["thread_id"] not in (None, thread.thread_id):
            self._release(row)
        times = [post.created_at.timestamp() for post in thread.posts if post.created_at]
        active_at = time.time() if is_edited else max([*times, row["active_at"] or 0]) or time.time()
        facts = {"comments": thread.comments_found, "expected": thread.comments_expected, "digest": digest}
        self.frontier.update(
            row["key"], site=thread.site, thread_id=thread.thread_id, active_at=active_at, **facts
        )
        self._labeller.label(thread)
        self._buffer.put(thread)
        if visit.problem:
            self._record_failure(visit, row, Problem(Outcome.INCOMPLETE, visit.problem.detail))
        else:
            self._record_success(visit, row, active_at, problem)
        return thread

    def _stored(self, thread_id: str) -> StoredCounts | None:
        """Return what is stored of a thread, whether by this address, another spider or an import."""
        if reading := self.frontier.last_reading(thread_id):
            return StoredCounts(thread_id, *reading)
        comments = self._buffer.comments_at_start.get(thread_id)
        return None if comments is None else StoredCounts(thread_id, comments)

    def _rejection(self, thread: Thread, stored: StoredCounts | None, row: sqlite3.Row) -> Problem | None:
        address, found = thread.url or row["url"] or row["key"], thread.comments_found
        if thread.outcome is Outcome.BLOCKED:
            return Problem(Outcome.BLOCKED, f"{address} shows a challenge or a login form")
        if not stored or not looks_like_drift(thread, stored):
            return None
        # A fall that three runs have seen is believed, unless other threads have fallen too.
        is_lasting = found and row["failures"] >= 2 and row["outcome"] == Outcome.MARKUP_DRIFT
        if is_lasting and self.frontier.is_drift_isolated(row["key"], row["visited_at"]):
            return None
        return Problem(
            Outcome.MARKUP_DRIFT, f"{address} had {stored.comments} comments, and now yields {found}"
        )

    def _count(self, thread: Thread, stored: StoredCounts | None, is_edited: bool) -> None:
        report = self._report
        report.site = thread.site
        report.threads_read += 1
        report.threads_new += stored is None
        report.threads_changed += is_edited
        self.new_and_blank += stored is None and not thread.comments and thread.comments_expected is None
        report.comments_new += max(0, thread.comments_found - (stored.comments if stored else 0))

    def _keep_stored_comments(self, thread: Thread, *, is_whole: bool) -> None:
        for stored in self._buffer.read([thread.thread_id]):
            self._labeller.restore(stored)
            if is_whole and deletions_explain(thread, stored):
                return
            if thread.root.deleted or not thread.root.text:
                thread.posts[0] = stored.root
            # A placeholder has no time, where a comment that the site shows as deleted keeps its own.
            read = {post.post_id for post in thread.posts if not post.deleted or post.created_at}
            thread.posts += [post for post in stored.comments if post.post_id not in read]
            assemble(thread)

    def _release(self, row: sqlite3.Row) -> None:
        """Remove a lead's thread, unless it has only moved to another address."""
        if row["thread_id"] and self.frontier.release_thread(row):
            self._buffer.remove(row["thread_id"])
            self._report.threads_removed += 1

    def _record_success(
        self,
        visit: ThreadItem,
        row: sqlite3.Row,
        active_at: float | None = None,
        problem: Problem | None = None,
    ) -> None:
        now = time.time()
        # A new page without comments may soon have some.
        is_new = row["visited_at"] is None and row["urgency"] >= Priority.NEW
        active_at = active_at or row["active_at"] or row["started_at"] or (now if is_new else 0)
        interval = revisit_interval(now - active_at, row["key"], is_first=row["visited_at"] is None)
        self.frontier.update(row["key"], notes=json.dumps(visit.lead.notes), failures=0, active_at=active_at)
        if not visit.is_unchanged:
            self._note(row, problem)
        self.frontier.update(row["key"], urgency=Priority.REVISIT, visited_at=now, due_at=now + interval)

    def _record_failure(self, visit: ThreadItem, row: sqlite3.Row, problem: Problem) -> None:
        failures, now = row["failures"] + 1, time.time()
        self._note(row, problem)
        # Without its validators the next visit cannot be told that nothing has changed.
        notes = {name: value for name, value in visit.lead.notes.items() if name != "validators"}
        self.frontier.update(
            row["key"],
            notes=json.dumps(notes),
            failures=failures,
            visited_at=now,
            due_at=now + retry_interval(failures),
        )

    def _note(self, row: sqlite3.Row, problem: Problem | None) -> None:
        self.frontier.update(
            row["key"], outcome=problem and problem.outcome, detail=problem and problem.detail
        )
        if problem:
            self.problems[problem.outcome] += 1
            self.details.setdefault(problem.outcome, problem.detail)


def _problem_of(thread: Thread) -> Problem | None:
    if thread.outcome in (Outcome.OK, Outcome.NO_COMMENTS):
        return None
    if thread.outcome is Outcome.INCOMPLETE and thread.comments_expected:
        counts = f"{thread.comments_found} of {thread.comments_expected} comments"
        return Problem(thread.outcome, f"{thread.url} gave {counts}")
    return Problem(thread.outcome, thread.url or thread.thread_id)


def _digest(thread: Thread) -> str:
    content = "\0".join(
        f"{post.post_id}\0{post.parent_id}\0{post.author}\0{post.text}" for post in thread.posts
    )
    return hashlib.blake2b(content.encode(errors="replace"), digest_size=8).hexdigest()
