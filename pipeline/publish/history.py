"""Store a dataset's release history: its key's fingerprint, its versions and each thread's splits."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.errors import DatasetError
from replytree.files import replacing
from replytree.pipeline.publish.splits import SPLIT_RULES, UNASSIGNED, assign_splits

HISTORY = "releases.arrow"
# `content` is a digest of the thread as it was in the latest version, or 0 if it was not in that.
_NEW_THREAD = {"content": 0, "first_version": 0} | {f"by_{name}": UNASSIGNED for name in SPLIT_RULES}


@dataclass(frozen=True)
class Version:
    """Describes one state of the content, and how it differs from the one before."""

    number: int
    posts: int
    threads_added: int
    threads_changed: int
    threads_removed: int
    posts_before: int
    # In seconds since 1970.
    latest_post: float | None


class History:
    def __init__(self, dataset: Path) -> None:
        self._path = dataset / HISTORY
        self._threads = pd.DataFrame(
            {name: [] for name in _NEW_THREAD}, np.zeros(0, np.int64), dtype=np.int64
        )
        self.key_fingerprint: str | None = None
        self.split_by = "thread"
        self.versions: list[Version] = []
        # The version of each release, by its path.
        self.releases: dict[str, int] = {}
        if self._path.exists():
            self._load()

    def add(self, threads: pd.DataFrame, split_by: str) -> "pd.Series[int]":
        """Record scanned threads, as a new version if the content is new, and return each one's split."""
        known = self._threads.index.union(threads.index)
        table = pd.DataFrame(
            {name: self._threads[name].reindex(known, fill_value=new) for name, new in _NEW_THREAD.items()}
        )
        before, now = table["content"], threads["content"].reindex(known, fill_value=0)
        if not before.equals(now):
            self._add_version(threads, before, now)
        table["content"] = now
        table.loc[table["first_version"] == 0, "first_version"] = len(self.versions)
        splits = assign_splits(threads, table.loc[threads.index, f"by_{split_by}"].to_numpy(), split_by)
        table.loc[threads.index, f"by_{split_by}"] = splits
        self._threads, self.split_by = table, split_by
        return pd.Series(splits, threads.index)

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
        table = pa.table(columns, metadata={"replytree": json.dumps(facts)})
        with replacing(self._path) as draft, pa.ipc.new_file(draft, table.schema) as file:
            file.write_table(table)

    def _load(self) -> None:
        try:
            table = pa.ipc.open_file(self._path.read_bytes()).read_all()
            facts = json.loads(table.schema.metadata[b"replytree"])
            self._threads = table.to_pandas().set_index("thread")
            self.key_fingerprint, self.split_by = facts["key_fingerprint"], facts["split_by"]
            self.versions, self.releases = [Version(**each) for each in facts["versions"]], facts["releases"]
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise DatasetError(f"{self._path} is damaged; restore it from a backup ({error})") from error

    def _add_version(self, threads: pd.DataFrame, before: "pd.Series[int]", now: "pd.Series[int]") -> None:
        version = Version(
            number=len(self.versions) + 1,
            posts=int(threads["posts"].sum()),
            threads_added=int(((before == 0) & (now != 0)).sum()),
            threads_changed=int(((before != 0) & (now != 0) & (before != now)).sum()),
            threads_removed=int(((before != 0) & (now == 0)).sum()),
            posts_before=self.versions[-1].posts if self.versions else 0,
            latest_post=float(threads["latest"].max()) if threads["latest"].notna().any() else None,
        )
        self.versions.append(version)
