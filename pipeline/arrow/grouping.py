"""Bring together records that lie scattered through an input too large for memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

Record = TypeVar("Record")

_INDEX = """
    CREATE INDEX by_key ON records (key);
    CREATE TABLE keys (first INTEGER PRIMARY KEY, key TEXT);
    INSERT INTO keys SELECT min(rowid), key FROM records GROUP BY key;
"""
_IN_ORDER = "SELECT key, record FROM keys CROSS JOIN records USING (key) ORDER BY first, records.rowid"


def grouped(records: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, list[Record]]]:
    """Yield each key with its records, both in order of arrival. Memory holds one group at a time."""
    # An empty name makes a private database, which spills to a temporary file that nothing outlives.
    with closing(sqlite3.connect("", check_same_thread=False)) as spool:
        spool.executescript("PRAGMA journal_mode = OFF; CREATE TABLE records (key TEXT, record BLOB)")
        pickled = ((key, pickle.dumps(record)) for key, record in records)
        spool.executemany("INSERT INTO records VALUES (?, ?)", pickled)
        spool.executescript(_INDEX)
        for key, rows in groupby(spool.execute(_IN_ORDER), itemgetter(0)):
            yield key, [pickle.loads(record) for _, record in rows]
