"""Store a dataset's release history: its key's fingerprint, its versions and each thread's splits."""

import json
import logging
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.errors import DatasetError
from replytree.files import replacing
from replytree.pipeline.publish.splits import SPLIT_RULES, UNASSIGNED, assign_splits
from replytree.pipeline.selection import copies
from replytree.pipeline.selection.view import View

HISTORY = "releases.arrow"
# `content` is a digest of the thread as it was in the latest version, or 0 if it was not in that.
_NEW_THREAD = {"content": 0, "first_version": 0} | {f"by_{name}": UNASSIGNED for name in SPLIT_RULES}

logger = logging.getLogger("replytree")


@dataclass(frozen=True)
class Version:
    """Describes one release, and how its threads differ from those of the one before."""

    number: int
    posts: int
    threads_added: int
    threads_changed: int
    threads_removed: int
    posts_before: int
    # In seconds since 1970.
    latest_post: float | None
    # A hash of the data files and the options, and the day on which they were first published.
    digest: str = ""
    day: str = ""


class History:
    def __init__(self, dataset: Path) -> None:
        self._path = dataset / HISTORY
        self._threads = pd.DataFrame(
            {name: [] for name in _NEW_THREAD}, np.zeros(0, np.int64), dtype=np.int64
        )
        # The MinHash values of each row of `_threads`, by which a copy is known after the original has gone.
        self._hashes = pa.array([], pa.large_list(pa.uint32()))
        self.key_fingerprint: str | None = None
        # The first release's, which is the default ever after.
        self.split_by: str | None = None
        self.versions: list[Version] = []
        # The version of each release, by its path.
        self.releases: dict[str, int] = {}
        if self._path.exists():
            self._load()

    def assign_splits(self, threads: pd.DataFrame, view: View, split_by: str) -> "pd.Series[int]":
        """Return and remember the split of each selected thread. `threads` are those that `view` scanned."""
        absent = np.flatnonzero(~self._threads.index.isin(threads.index))
        keys = threads.index.append(self._threads.index[absent])
        lists = self._hashes.take(absent)
        owners = lists.value_parent_indices().to_numpy() + len(threads)
        hashes = view.hashes
        if len(owners):
            hashes = copies.sorted_distinct([hashes, copies.pack(lists.flatten().to_numpy(), owners)])
        groups = (copies.find_copies(hashes, len(keys)) if len(absent) else view.copies).groups()
        table = pd.DataFrame(
            {name: self._threads[name].reindex(keys, fill_value=new) for name, new in _NEW_THREAD.items()}
        )
        column = table[f"by_{split_by}"].to_numpy().copy()
        if self.split_by not in (None, split_by) and (column == UNASSIGNED).all():
            logger.warning("do not mix this release with those that are split by %s", self.split_by)
        chosen = np.flatnonzero(view.is_kept)
        column[chosen] = assign_splits(threads, view.is_kept, groups, column, split_by)
        table[f"by_{split_by}"] = column
        is_known = keys.isin(self._threads.index) | (column != UNASSIGNED)
        self._threads, self._hashes = table[is_known], _by_thread(hashes, len(keys)).filter(is_known)
        self.split_by = self.split_by or split_by
        return pd.Series(column[chosen], keys[chosen], dtype=int)

    def add_version(self, threads: pd.DataFrame, digest: str) -> Version:
        """Record the threads that were written. A release that repeats the latest keeps its number."""
        before, now = self._threads["content"], threads["content"].reindex(self._threads.index, fill_value=0)
        if not self.versions or self.versions[-1].digest != digest:
            version = Version(
                number=len(self.versions) + 1,
                posts=int(threads["posts"].sum()),
                threads_added=int(((before == 0) & (now != 0)).sum()),
                threads_changed=int(((before != 0) & (now != 0) & (before != now)).sum()),
                threads_removed=int(((before != 0) & (now == 0)).sum()),
                posts_before=self.versions[-1].posts if self.versions else 0,
                latest_post=float(threads["latest"].max()) if threads["latest"].notna().any() else None,
                digest=digest,
                day=datetime.now(UTC).date().isoformat(),
            )
            self.versions.append(version)
        first = self._threads["first_version"]
        self._threads = self._threads.assign(
            content=now, first_version=first.where(first > 0, len(self.versions))
        )
        return self.versions[-1]

    def may_hold(self, release: str, earliest_posts: "pd.Series[float]") -> bool:
        """Return whether a release has any of these threads, with a post as late as each one's time."""
        version = self.versions[self.releases[release] - 1]
        first = self._threads["first_version"].reindex(earliest_posts.index)
        is_later = earliest_posts > (np.inf if version.latest_post is None else version.latest_post)
        return bool(((first <= version.number) & ~is_later).any())

    def save(self) -> None:
        facts = {
            "key_fingerprint": self.key_fingerprint,
            "split_by": self.split_by,
            "versions": [asdict(version) for version in self.versions],
            "releases": self.releases,
        }
        columns = {"thread": self._threads.index} | {name: self._threads[name] for name in _NEW_THREAD}
        table = pa.table(columns | {"hashes": self._hashes}, metadata={"replytree": json.dumps(facts)})
        with replacing(self._path) as draft, pa.ipc.new_file(draft, table.schema) as file:
            file.write_table(table)

    def _load(self) -> None:
        try:
            table = pa.ipc.open_file(self._path.read_bytes()).read_all()
            facts = json.loads(table.schema.metadata[b"replytree"])
            self._threads = table.select(["thread", *_NEW_THREAD]).to_pandas().set_index("thread")
            # The first release of replytree stored no hashes.
            has_hashes = "hashes" in table.column_names
            self._hashes = (
                table["hashes"].combine_chunks() if has_hashes else pa.nulls(len(table), self._hashes.type)
            )
            self.key_fingerprint, self.split_by = facts["key_fingerprint"], facts["split_by"]
            self.versions, self.releases = [Version(**each) for each in facts["versions"]], facts["releases"]
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise DatasetError(f"{self._path} is damaged; restore it from a backup ({error})") from error


def _by_thread(packed: copies.ThreadHashes, count: int) -> pa.Array:
    swapped = packed << np.uint64(32) | packed >> np.uint64(32)
    swapped.sort()
    offsets = np.searchsorted(swapped, np.arange(count + 1, dtype=np.uint64) << np.uint64(32))
    return pa.LargeListArray.from_arrays(offsets, swapped.astype(np.uint32))
