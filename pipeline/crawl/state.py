"""Keep the crawl's state: one SQLite file in the dataset, with addresses, ids and counts but no text.

A run changes it in one open transaction, and commits only after the threads are in the shards. So it never
claims more than the dataset holds, and a kill costs only the work since the last commit.
"""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from replytree.errors import DatasetError
from replytree.parsers.urls import site_of
from replytree.pipeline.crawl.frontier import StoredFrontier
from replytree.pipeline.store.sites import SiteRecords
from replytree.pipeline.store.tombstones import Tombstones
from replytree.spiders.options import SiteOptions
from replytree.spiders.saved_options import facts_key

STATE = ".crawl/state.sqlite"
_TABLES = """
CREATE TABLE cursors (target TEXT PRIMARY KEY, cursor TEXT NOT NULL);
CREATE TABLE runs (target TEXT NOT NULL, report TEXT NOT NULL);
CREATE TABLE leads (
    target TEXT NOT NULL, platform TEXT NOT NULL, key TEXT NOT NULL, url TEXT, started_at REAL,
    stamps TEXT NOT NULL DEFAULT '{}', notes TEXT NOT NULL DEFAULT '{}',
    urgency INTEGER NOT NULL, due_at REAL NOT NULL DEFAULT 0, visited_at REAL, active_at REAL,
    failures INTEGER NOT NULL DEFAULT 0, outcome TEXT, detail TEXT,
    site TEXT, thread_id TEXT, comments INTEGER NOT NULL DEFAULT 0, expected INTEGER, digest TEXT,
    PRIMARY KEY (target, platform, key)
);
CREATE INDEX leads_in_order ON leads (target, platform, urgency, due_at);
CREATE INDEX leads_by_thread ON leads (thread_id);
CREATE TABLE links (
    thread_id TEXT PRIMARY KEY, site TEXT NOT NULL, evidence TEXT NOT NULL, as_read TEXT NOT NULL,
    rules TEXT NOT NULL
);
CREATE INDEX links_by_site ON links (site);
"""
# Each step makes the next version. `stored_at` is the thread's `seen_at` when this lead last stored it.
_MIGRATIONS = (_TABLES, "ALTER TABLE leads ADD COLUMN stored_at INTEGER;")
_VERSION = len(_MIGRATIONS)

logger = logging.getLogger("replytree")


class StoredState:
    """Implements `CrawlState` in SQLite. Open it only under the dataset's lock."""

    def __init__(self, dataset: Path, forgotten: Tombstones) -> None:
        self.database = _connect(dataset, migrates=True)
        self.database.execute("CREATE TEMP TABLE taken (target, key, PRIMARY KEY (target, key))")
        self._forgotten = forgotten
        self._opened_at = time.time()
        self._cursors: dict[str, dict[str, Any]] = {}

    def cursor(self, target: str) -> dict[str, Any]:
        if target not in self._cursors:
            row = self.database.execute("SELECT cursor FROM cursors WHERE target = ?", (target,)).fetchone()
            self._cursors[target] = json.loads(row[0]) if row else {}
        return self._cursors[target]

    def frontier(self, target: str, platform: str) -> StoredFrontier:
        return StoredFrontier(self.database, target, platform, self._opened_at, self._forgotten)

    def stored_leads(self, target: str | None = None) -> list[sqlite3.Row]:
        """Return the leads that have stored a thread, from one address or from all."""
        query = (
            "SELECT rowid, target, platform, site, thread_id, comments, stored_at, failures FROM leads"
            " WHERE thread_id IS NOT NULL"
        )
        if target is None:
            return self.database.execute(query).fetchall()
        return self.database.execute(f"{query} AND target = ?", (target,)).fetchall()

    def update_lead(self, rowid: int, **columns: Any) -> None:
        changes = ", ".join(f"{name} = :{name}" for name in columns)
        self.database.execute(f"UPDATE leads SET {changes} WHERE rowid = :rowid", columns | {"rowid": rowid})

    def drop_links(self, thread_id: str) -> None:
        self.database.execute("DELETE FROM links WHERE thread_id = ?", (thread_id,))

    def has_other_address(self, lead: sqlite3.Row) -> bool:
        """Return whether another lead has found this lead's thread at another address."""
        query = "SELECT 1 FROM leads WHERE thread_id = ? AND url IS NOT ? AND platform = ?"
        return bool(
            self.database.execute(query, (lead["thread_id"], lead["url"], lead["platform"])).fetchone()
        )

    def rename_site(self, alias: str, site: str) -> None:
        """Drop the progress made at a site's old address, and give the new one's threads the site's name."""
        names = {"alias": alias, "site": site}
        for (target,) in self.database.execute(
            "SELECT DISTINCT target FROM leads WHERE site = :site", names
        ).fetchall():
            self._cursors.pop(target, None)
            for table in ("cursors", "leads"):
                self.database.execute(f"DELETE FROM {table} WHERE target = ?", (target,))
        self.database.execute("DELETE FROM links WHERE site = :alias", names)
        self.database.execute(
            "UPDATE leads SET site = :site, thread_id = :site || substr(thread_id, length(:alias) + 1),"
            " due_at = 0 WHERE site = :alias AND thread_id IS NOT NULL",
            names,
        )
        saved = self.cursor(facts_key(alias))
        saved.update(self.cursor(facts_key(site)) | saved)

    def add_run(self, target: str, report: dict[str, Any]) -> None:
        self.database.execute("INSERT INTO runs VALUES (?, ?)", (target, json.dumps(report)))

    def save_links(self, thread_id: str, site: str, evidence: list[Any], as_read: dict[str, Any]) -> None:
        """Keep what a thread shows of its site's threading, and its links before any rule was applied."""
        row = (thread_id, site, json.dumps(evidence), json.dumps(as_read))
        self.database.execute("REPLACE INTO links VALUES (?, ?, ?, ?, '')", row)

    def save_link_rules(self, thread_id: str, rules: str) -> None:
        self.database.execute("UPDATE links SET rules = ? WHERE thread_id = ?", (rules, thread_id))

    def links_as_read(self, thread_id: str) -> dict[str, Any]:
        row = self.database.execute("SELECT as_read FROM links WHERE thread_id = ?", (thread_id,)).fetchone()
        return json.loads(row[0]) if row else {}

    def link_evidence(self, site: str) -> Iterator[list[Any]]:
        rows = self.database.execute("SELECT evidence FROM links WHERE site = ?", (site,))
        return (json.loads(evidence) for (evidence,) in rows)

    def link_rules(self, target: str) -> list[tuple[str, str, str]]:
        """Return the id, the site and the applied rules of each thread of an address."""
        query = (
            "SELECT DISTINCT links.thread_id, links.site, rules FROM leads JOIN links USING (thread_id)"
            " WHERE target = ?"
        )
        return self.database.execute(query, (target,)).fetchall()

    def commit(self) -> None:
        cursors = [(target, json.dumps(cursor)) for target, cursor in self._cursors.items()]
        self.database.executemany("REPLACE INTO cursors VALUES (?, ?)", cursors)
        self.database.commit()


@contextmanager
def opened_state(dataset: Path, *, migrates: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a dataset's crawl state as one transaction. Only the holder of the lock `migrates` it."""
    with closing(_connect(dataset, migrates=migrates)) as database, database:
        yield database


def stored_runs(dataset: Path) -> list[tuple[str, dict[str, Any]]]:
    """Return the address and the report of each run, in the order in which they ended."""
    if not (dataset / STATE).exists():
        return []
    with opened_state(dataset) as database:
        rows = database.execute("SELECT target, report FROM runs ORDER BY rowid").fetchall()
    return [(target, json.loads(report)) for target, report in rows]


def unforgotten(sites: Sequence[SiteOptions], forgotten: Tombstones) -> list[SiteOptions]:
    """Return the sites that may be crawled, with a warning for each of the others."""
    left_out = [site for site in sites if forgotten.has_site(site_of(site.url))]
    for site in left_out:
        logger.warning("%s was forgotten, so it is not crawled", site.url)
    return [site for site in sites if site not in left_out]


def purge(dataset: Path, forgotten: Tombstones) -> None:
    """Drop the addresses of forgotten sites and threads. Call it under the dataset's lock."""
    if not (dataset / STATE).exists():
        return
    with opened_state(dataset) as database:
        database.create_function("is_forgotten", 3, forgotten.has_thread)
        for table in ("runs", "cursors", "leads"):
            database.execute(f"DELETE FROM {table} WHERE is_forgotten({_HOST_OF_TARGET}, NULL, NULL)")
        database.execute("DELETE FROM leads WHERE is_forgotten(coalesce(site, ''), thread_id, url)")
        database.execute(
            "DELETE FROM links WHERE NOT EXISTS (SELECT 1 FROM leads WHERE thread_id = links.thread_id)"
        )


_HOST_OF_TARGET = "substr(target, 1, instr(replace(target, '?', '/') || '/', '/') - 1)"


def thread_ids_of(dataset: Path, sites: Sequence[SiteOptions]) -> set[str]:
    """Return the ids of the threads that the crawls of these addresses have stored."""
    if not (dataset / STATE).exists():
        return set()
    query = "SELECT thread_id FROM leads WHERE target = ? AND thread_id IS NOT NULL"
    with opened_state(dataset) as database:
        return {row[0] for site in sites for row in database.execute(query, (site.target,))}


_COPY_FACTS = """
REPLACE INTO main.cursors SELECT * FROM source.cursors WHERE target IN (
    SELECT facts_key(site) FROM source.leads WHERE target = ? AND site IS NOT NULL UNION SELECT facts_key(?)
)"""


def copy_state(source: Path, destination: Path, sites: Sequence[SiteOptions]) -> None:
    """Replace what one dataset remembers of these addresses by what another does. Copy the threads first."""
    sites_known = SiteRecords(destination)
    sites_known.update(SiteRecords(source))
    sites_known.save()
    if not (source / STATE).exists():
        return
    _connect(source, migrates=True).close()
    with opened_state(destination, migrates=True) as database:
        database.execute("ATTACH ? AS source", (str(source / STATE),))
        for target in ((site.target,) for site in sites):
            for table in ("cursors", "runs", "leads"):
                database.execute(f"DELETE FROM main.{table} WHERE target = ?", target)
                database.execute(
                    f"INSERT INTO main.{table} SELECT * FROM source.{table} WHERE target = ?", target
                )
            database.execute(
                "REPLACE INTO main.links SELECT * FROM source.links"
                " WHERE thread_id IN (SELECT thread_id FROM source.leads WHERE target = ?)",
                target,
            )
        database.create_function("facts_key", 1, facts_key)
        database.executemany(_COPY_FACTS, [(site.target, site_of(site.url)) for site in sites])


def _connect(dataset: Path, *, migrates: bool) -> sqlite3.Connection:
    path = dataset / STATE
    path.parent.mkdir(exist_ok=True)
    try:
        database = sqlite3.connect(path, timeout=60)
        database.row_factory = sqlite3.Row
        # Nothing reaches the disk, or locks readers out, until a commit.
        database.executescript(
            "PRAGMA cache_spill = OFF; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON"
        )
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version < _VERSION and (migrates or not version):
            steps = "".join(_MIGRATIONS[version:])
            database.executescript(f"BEGIN; {steps} PRAGMA user_version = {_VERSION}; COMMIT")
    except sqlite3.OperationalError as error:
        raise DatasetError(f"cannot use {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise DatasetError(
            f"{path} is damaged ({error}); delete it, and the next crawl starts afresh"
        ) from error
    if version > _VERSION:
        database.close()
        raise DatasetError(f"{dataset} was crawled by a newer replytree; upgrade to go on")
    return database
