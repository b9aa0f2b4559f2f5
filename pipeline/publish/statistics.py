"""Count what goes into a release."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import joined
from replytree.pipeline.privacy.known_names import lacks_authors
from replytree.trees import depths


@dataclass
class Totals:
    threads: int = 0
    comments: int = 0
    first: datetime | None = None
    last: datetime | None = None

    def add(self, threads: int, comments: int, times: list[datetime | None]) -> None:
        self.threads += threads
        self.comments += comments
        known = [time for time in (self.first, self.last, *times) if time]
        self.first, self.last = min(known, default=None), max(known, default=None)


@dataclass
class Statistics:
    whole: Totals = field(default_factory=Totals)
    splits: dict[str, Totals] = field(default_factory=lambda: defaultdict(Totals))
    sites: dict[str, Totals] = field(default_factory=lambda: defaultdict(Totals))
    platforms: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Threads by their detected language.
    languages: Counter[str] = field(default_factory=Counter)
    # Comments by `parent_source`.
    links: Counter[str | None] = field(default_factory=Counter)
    predicted: int = 0
    placeholders: int = 0
    # Comments that have a score.
    scored: int = 0
    # By site, the threads in which no comment has an author.
    authorless_threads: Counter[str] = field(default_factory=Counter)
    largest_thread: int = 0
    deepest_reply: int = 0
    _authors: list[pa.Array] = field(default_factory=list)

    @property
    def authors(self) -> int:
        return int(pc.count_distinct(pa.chunked_array(self._authors, pa.string())).as_py())

    def add(self, batch: Batch, split: str) -> None:
        posts = batch.posts
        by_site = posts.group_by("site", use_threads=False).aggregate(
            [("thread_id", "count_distinct"), ("position", "count"), ("created_at", "min_max")]
        )
        for site in by_site.to_pylist():
            threads, times = site["thread_id_count_distinct"], list(site["created_at_min_max"].values())
            for totals in (self.whole, self.splits[split], self.sites[site["site"]]):
                totals.add(threads, site["position_count"] - threads, times)
        for thread in batch.threads.group_by(["site", "platform"]).aggregate([]).to_pylist():
            self.platforms[thread["site"]] |= {thread["platform"]} - {None}
        self.languages.update(batch.threads["language"].drop_null().to_pylist())
        self._authors.append(
            pc.unique(joined(posts["site"], pc.coalesce(posts["author_id"], posts["author"])))
        )
        self.authorless_threads.update(batch.threads["site"].filter(lacks_authors(batch)).to_pylist())
        self._add_trees(batch)

    def _add_trees(self, batch: Batch) -> None:
        is_comment = batch.is_comment
        self.links.update(batch.posts["parent_source"].filter(is_comment).to_pylist())
        self.scored += pc.count(batch.posts["score"].filter(is_comment)).as_py()
        self.placeholders += int((batch.posts["deleted"].to_numpy() & is_comment).sum())
        self.largest_thread = max(self.largest_thread, int(batch.sizes.max()) - 1)
        self.deepest_reply = max(self.deepest_reply, int(depths(batch.rows_of("parent_id")).max()))
        if "predicted_parent_id" in batch.posts.column_names:
            self.predicted += pc.count(batch.posts["predicted_parent_id"]).as_py()
