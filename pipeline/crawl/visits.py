"""Note in the frontier how each visit went, and when its lead falls due again."""

import json
import sqlite3
import time

from replytree.ledger import Priority
from replytree.outcomes import Outcome
from replytree.pipeline.crawl.frontier import StoredFrontier, retry_interval, revisit_interval
from replytree.records import Thread
from replytree.spiders.items import Problem, ThreadItem


class VisitLog:
    def __init__(self, frontier: StoredFrontier) -> None:
        self.frontier = frontier
        # The problem of each lead's last visit in this run, by key.
        self.problems: dict[str, Problem] = {}

    def succeeded(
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
        widget = visit.lead.notes.get("widget_label")
        if widget and problem and problem.outcome is Outcome.SCRIPT_LOADED:
            problem = Problem(problem.outcome, f"{problem.detail} uses {widget}")
        self.frontier.update(
            row["key"],
            notes=json.dumps(visit.lead.notes),
            failures=0,
            active_at=active_at,
            urgency=Priority.REVISIT,
            visited_at=now,
            due_at=now + interval,
            **({} if visit.is_unchanged else self._noted(row, problem)),
        )

    def failed(self, visit: ThreadItem, row: sqlite3.Row, problem: Problem) -> None:
        failures, now = row["failures"] + 1, time.time()
        # Without its validators the next visit cannot be told that nothing has changed.
        notes = {name: value for name, value in visit.lead.notes.items() if name != "validators"}
        self.frontier.update(
            row["key"],
            notes=json.dumps(notes),
            failures=failures,
            visited_at=now,
            due_at=now + retry_interval(failures),
            **self._noted(row, problem),
        )

    def _noted(self, row: sqlite3.Row, problem: Problem | None) -> dict[str, object]:
        """Remember how a visit went, and return the lead's columns that say so."""
        if problem:
            self.problems[row["key"]] = problem
        else:
            self.problems.pop(row["key"], None)
        return {"outcome": problem and problem.outcome, "detail": problem and problem.detail}


def problem_of(thread: Thread) -> Problem | None:
    if thread.outcome in (Outcome.OK, Outcome.NO_COMMENTS):
        return None
    if thread.outcome is Outcome.INCOMPLETE and thread.comments_expected:
        counts = f"{thread.comments_found} of {thread.comments_expected} comments"
        return Problem(thread.outcome, f"{thread.url} gave {counts}")
    return Problem(thread.outcome, thread.url or thread.thread_id)
