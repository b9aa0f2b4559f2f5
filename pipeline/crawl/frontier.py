"""Keep the queue of leads in SQLite, and schedule their revisits."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from replytree.ledger import Lead, ListingChange, Priority
from replytree.outcomes import Outcome
from replytree.pipeline.store.tombstones import Tombstones

SHORTEST_INTERVAL = 3600
LONGEST_INTERVAL = 90 * 86400
_OWN = "target = :target AND platform = :platform"
_BY_URGENCY = sorted(set(Priority) - {Priority.HELD}, reverse=True)
_IS_HELD = f"urgency = {Priority.HELD:d}"


class Totals(NamedTuple):
    """Counts what the crawls of one address have stored."""

    threads: int
    comments: int
    # None if no thread shows a count.
    comments_expected: int | None


class ProblemGroup(NamedTuple):
    """Describes the leads whose last visit had one kind of problem."""

    outcome: Outcome
    leads: int
    example: str
    # How many of them are waiting for another try.
    failing: int


def revisit_interval(quiet_seconds: float, key: str, *, is_first: bool) -> float:
    """Return about half the quiet time, spread so that threads read together come due on different days."""
    spread = zlib.crc32(key.encode(errors="replace")) / 2**32
    share = 1 - spread * (0.9 if is_first else 0.25)
    return max(SHORTEST_INTERVAL, share * min(quiet_seconds / 2, LONGEST_INTERVAL))


def retry_interval(failures: int) -> float:
    """Return the wait before a retry: none for the next two runs, then doubling from an hour."""
    return 0 if failures <= 2 else min(SHORTEST_INTERVAL * 2.0 ** min(failures - 3, 20), LONGEST_INTERVAL)


class StoredFrontier:
    """Implements `Frontier` in SQLite. A lead is due in this run if its `due_at` is before the run began."""

    def __init__(
        self, database: sqlite3.Connection, target: str, platform: str, began: float, forgotten: Tombstones
    ) -> None:
        self._database = database
        self._names = {"target": target, "platform": platform, "began": began}
        self._forgotten = forgotten

    def note(self, lead: Lead, priority: Priority, listing: str = "") -> ListingChange:
        if (row := self.row(lead.key)) is None:
            return (
                ListingChange.UNKNOWN
                if self._add(lead, priority, {listing: lead.stamp})
                else ListingChange.NONE
            )
        stamps = json.loads(row["stamps"])
        if listing in stamps and lead.stamp in (None, stamps[listing]):
            return ListingChange.NONE
        changes = {"stamps": json.dumps(stamps | {listing: lead.stamp}), "url": lead.url or row["url"]}
        self.update(lead.key, started_at=row["started_at"] or _unix(lead.started_at), **changes)
        if listing not in stamps:
            return ListingChange.UNLISTED
        self.want(Lead(lead.key))
        return ListingChange.CHANGED

    def want(self, lead: Lead, priority: Priority = Priority.CHANGED) -> None:
        if (row := self.row(lead.key)) is None:
            self._add(lead, priority, {"": lead.stamp} if lead.stamp else {})
        elif not self.select("SELECT 1 FROM taken WHERE target = :target AND key = :key", key=lead.key):
            self.update(lead.key, urgency=max(priority, row["urgency"]), due_at=0)
            if lead.stamp:
                self.update(lead.key, stamps=json.dumps(json.loads(row["stamps"]) | {"": lead.stamp}))

    def add(self, lead: Lead, priority: Priority) -> bool:
        return self._add(lead, priority, {})

    def annotate(self, key: str, notes: dict[str, Any]) -> None:
        if row := self.row(key):
            self.update(key, notes=json.dumps(json.loads(row["notes"]) | notes))

    def want_all(self) -> None:
        self.select(f"UPDATE leads SET due_at = visited_at WHERE {_OWN} AND visited_at IS NOT NULL")

    def take(self, limit: int, since: datetime | None) -> list[Lead]:
        rows: list[sqlite3.Row] = []
        for priority in _BY_URGENCY:
            if len(rows) >= limit:
                break
            rows += self.select(
                f"SELECT * FROM leads WHERE {_OWN} AND urgency = :urgency AND due_at < :began"
                " AND (thread_id IS NOT NULL OR coalesce(started_at >= :since, TRUE))"
                " AND NOT EXISTS (SELECT 1 FROM taken WHERE taken.target = :target AND taken.key = leads.key)"
                " ORDER BY due_at, rowid LIMIT :limit",
                urgency=priority,
                since=_unix(since),
                limit=limit - len(rows),
            )
        for row in rows:
            self.select("INSERT INTO taken VALUES (:target, :key)", key=row["key"])
        return [_lead(row) for row in rows]

    def get(self, key: str) -> Lead | None:
        row = self.row(key)
        return _lead(row) if row else None

    def stored(self) -> Iterable[Lead]:
        query = f"SELECT * FROM leads WHERE {_OWN} AND thread_id IS NOT NULL ORDER BY active_at DESC"
        yield from map(_lead, self.select(query))

    def held(self) -> Iterable[Lead]:
        return map(_lead, self.select(f"SELECT * FROM leads WHERE {_OWN} AND {_IS_HELD} ORDER BY rowid"))

    def drop_held(self) -> None:
        self.select(f"DELETE FROM leads WHERE {_OWN} AND {_IS_HELD}")

    def with_note(self, name: str) -> Iterable[Lead]:
        condition = "visited_at IS NOT NULL AND json_type(notes, :path) IS NOT NULL"
        query = f"SELECT * FROM leads WHERE {_OWN} AND {condition} ORDER BY visited_at"
        return map(_lead, self.select(query, path=f"$.{name}"))

    def rekey_threads(self, key_of: Callable[[str], str]) -> None:
        self.select(f"DELETE FROM leads WHERE {_OWN} AND thread_id IS NULL")
        for key, url in self.select(f"SELECT key, url FROM leads WHERE {_OWN} AND url IS NOT NULL"):
            self.select(
                f"UPDATE OR IGNORE leads SET key = :new WHERE {_OWN} AND key = :key", key=key, new=key_of(url)
            )

    def totals(self) -> Totals:
        threads, comments, expected, counted = self.select(
            "SELECT count(*), coalesce(sum(comments), 0), sum(coalesce(expected, comments)), count(expected)"
            " FROM (SELECT comments, expected, max(visited_at) FROM leads"
            " WHERE target = :target AND thread_id IS NOT NULL GROUP BY thread_id)"
        )[0]
        return Totals(threads, comments, expected if counted else None)

    def count_unvisited(self, since: datetime | None) -> int:
        condition = f"visited_at IS NULL AND NOT {_IS_HELD} AND coalesce(started_at >= :since, TRUE)"
        return self._count(condition, since=_unix(since))

    def count_with_comments(self) -> int:
        return self._count("comments > 0")

    def problems(self) -> list[ProblemGroup]:
        """Group the leads by the problem of their last visit, commonest first."""
        rows = self.select(
            f"SELECT outcome, count(*), min(detail), sum(failures > 0) FROM leads WHERE {_OWN}"
            " AND outcome IS NOT NULL GROUP BY outcome ORDER BY count(*) DESC"
        )
        return [ProblemGroup(Outcome(name), *rest) for name, *rest in rows]

    def is_drift_isolated(self, key: str, since: float) -> bool:
        """Tell whether, since then, more of the other threads have kept their comments than lost them."""
        query = (
            "SELECT coalesce(sum(failures = 0 AND visited_at > :since) > sum(outcome IS 'markup_drift'), 0)"
            f" FROM leads WHERE {_OWN} AND comments > 0 AND key != :key"
        )
        return bool(self.select(query, since=since, key=key)[0][0])

    def release_thread(self, row: sqlite3.Row) -> bool:
        """Detach a lead from its thread. Return False if the thread lives on at another address."""
        self.update(row["key"], thread_id=None, comments=0, expected=None, digest=None)
        others = "SELECT 1 FROM leads WHERE thread_id = :id AND url IS NOT :url AND platform = :platform"
        if self.select(others, id=row["thread_id"], url=row["url"]):
            return False
        self.select(
            "UPDATE leads SET thread_id = NULL, comments = 0 WHERE thread_id = :id", id=row["thread_id"]
        )
        self.select("DELETE FROM links WHERE thread_id = :id", id=row["thread_id"])
        return True

    def row(self, key: str) -> sqlite3.Row | None:
        rows = self.select(f"SELECT * FROM leads WHERE {_OWN} AND key = :key", key=key)
        return rows[0] if rows else None

    def update(self, key: str, **columns: Any) -> None:
        changes = ", ".join(f"{name} = :{name}" for name in columns)
        self.select(f"UPDATE leads SET {changes} WHERE {_OWN} AND key = :key", key=key, **columns)

    def drop(self, key: str) -> None:
        self.select(f"DELETE FROM leads WHERE {_OWN} AND key = :key", key=key)

    def select(self, query: str, **values: Any) -> list[sqlite3.Row]:
        """Run a query, with `:target` and `:platform` filled in."""
        return self._database.execute(query, self._names | values).fetchall()

    def _count(self, condition: str, **values: Any) -> int:
        return int(self.select(f"SELECT count(*) FROM leads WHERE {_OWN} AND {condition}", **values)[0][0])

    def _add(self, lead: Lead, priority: Priority, stamps: dict[str, str | None]) -> bool:
        if self._forgotten and lead.url and self._forgotten.has_thread("", url=lead.url):
            return False
        added = self.select(
            "INSERT OR IGNORE INTO leads (target, platform, key, url, started_at, stamps, notes, urgency)"
            " VALUES (:target, :platform, :key, :url, :started_at, :stamps, :notes, :urgency) RETURNING 1",
            key=lead.key,
            url=lead.url,
            started_at=_unix(lead.started_at),
            stamps=json.dumps(stamps),
            notes=json.dumps(lead.notes),
            urgency=priority,
        )
        return bool(added)


def _lead(row: sqlite3.Row) -> Lead:
    return Lead(
        row["key"],
        row["url"],
        json.loads(row["stamps"]).get(""),
        started_at=None if row["started_at"] is None else datetime.fromtimestamp(row["started_at"], UTC),
        notes=json.loads(row["notes"]),
        thread_id=row["thread_id"],
        comments=row["comments"],
        visited=row["visited_at"] is not None,
        failures=row["failures"],
    )


def _unix(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
