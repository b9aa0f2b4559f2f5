"""Run `forget`: resolve the request, rewrite the shards, and purge responses and the crawl's state."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.messages import pluralize
from replytree.pipeline.arrow.columns import Rows, as_times
from replytree.pipeline.crawl import state
from replytree.pipeline.forget.derived_outputs import AffectedOutput, DerivedOutputs
from replytree.pipeline.forget.subjects import SubjectResolver, UnknownSubjectError
from replytree.pipeline.publish.drafts import remove_draft
from replytree.pipeline.publish.scan import thread_keys
from replytree.pipeline.readers.identities import forget_sources
from replytree.pipeline.store import Dataset, DatasetWriter
from replytree.pipeline.store.sites import SiteRecords
from replytree.pipeline.store.tombstones import Tombstones
from replytree.pipeline.store.tombstones.erasure import erase
from replytree.pipeline.store.tombstones.identify import add_tombstones
from replytree.pipeline.store.tombstones.text import normalize_name
from replytree.pipeline.store.tombstones.warc import purge_responses

Names = str | int | Sequence[str | int]


@dataclass(repr=False)
class ForgetResult:
    """Counts what `forget` removed, or would remove."""

    threads: int = 0
    posts: int = 0
    # Other people's posts that lost a quote or a name.
    edited_posts: int = 0
    raw_responses: int = 0
    holders: list[AffectedOutput] = field(default_factory=list)
    is_dry_run: bool = False

    def __repr__(self) -> str:
        return "\n".join([self.summary, *(f"still in {each.path}: {each.advice}" for each in self.holders)])

    @property
    def summary(self) -> str:
        return (
            f"{'would remove' if self.is_dry_run else 'removed'} {pluralize(self.posts, 'post')} "
            f"({pluralize(self.threads, 'whole thread')}), {pluralize(self.raw_responses, 'raw response')}, "
            f"and quotes or names in {pluralize(self.edited_posts, 'other post')}"
        )


def forget(
    dataset: str | Path,
    *,
    author: Names = (),
    author_id: Names = (),
    thread: Names = (),
    site: Names = (),
    in_advance: bool = False,
    dry_run: bool = False,
) -> ForgetResult:
    """Remove authors, threads or sites, with quotes of them and raw responses, and keep them out from now on.

    Beside an author or a thread, `site` says where to look; alone, it is the site to forget.
    `in_advance` accepts a subject that the dataset does not hold yet.
    """
    request = _Request(*map(_listed, (author, author_id, thread, site)))
    source = Dataset(dataset, is_raw=True)
    if dry_run:
        # Without a writer, which would migrate an older dataset.
        return _Removal(source, Tombstones(source.folder), request, in_advance).dry_run()
    with DatasetWriter(source.folder, finishes_forget=False) as writer:
        return _Removal(source, writer.forgotten, request, in_advance).run(writer)


class _Removal:
    def __init__(
        self, dataset: Dataset, forgotten: Tombstones, request: "_Request", in_advance: bool
    ) -> None:
        self.result = ForgetResult()
        self._dataset, self._forgotten = dataset, forgotten
        subjects = SubjectResolver(dataset, forgotten, SiteRecords(dataset.folder), in_advance)
        self._requests = request.add_subjects(subjects, forgotten)
        self.outputs = DerivedOutputs(dataset.folder)

    def dry_run(self) -> ForgetResult:
        """Count what would be removed, and write nothing."""
        add_tombstones(self._dataset.batches, self._forgotten, self.note_suspects)
        for batch in self._dataset.batches():
            self.cleaned(batch)
        self.result.raw_responses = purge_responses(self._dataset.folder, self._forgotten, dry_run=True)
        self.result.holders = self.outputs.holders(self.suspect_times, self._forgotten)
        return replace(self.result, is_dry_run=True)

    def run(self, writer: DatasetWriter) -> ForgetResult:
        folder, forgotten = self._dataset.folder, self._forgotten
        self.begin()
        # All of their words are listed first, as a quote may be in an earlier shard than its source.
        add_tombstones(self._dataset.batches, forgotten, self.note_suspects)
        forgotten.save(is_applied=False)
        writer.rewrite(self.cleaned)
        self.result.raw_responses = purge_responses(folder, forgotten, dry_run=False)
        state.purge(folder, forgotten)
        writer.sites.forget_sites(forgotten.has_site)
        writer.sites.save()
        remove_draft(folder)
        forget_sources(folder, forgotten.has_site)
        forgotten.save(is_applied=True)
        self.result.holders = self.outputs.holders(self.suspect_times, forgotten)
        return self.result

    def begin(self) -> None:
        """Save the request, which readers obey from now on. Until the search ends, any output is suspect."""
        earlier = self._forgotten.requests
        self._forgotten.requests = earlier | dict.fromkeys(self._requests, self.outputs.times())
        self._forgotten.save(is_applied=False)
        self._forgotten.requests = earlier

    @property
    def suspect_times(self) -> set[str]:
        return {time for request in self._requests for time in self._forgotten.requests[request]}

    def cleaned(self, batch: Batch) -> Batch:
        erasure = erase(batch, self._forgotten)
        self.result.threads += len(batch) - len(erasure.kept)
        self.result.posts += len(erasure.removed)
        self.result.edited_posts += len(erasure.edited)
        self.note_suspects(batch, erasure.rows)
        return erasure.kept

    def note_suspects(self, batch: Batch, rows: Rows) -> None:
        """Record the outputs that may hold these rows, so that a repeated request names them too."""
        if len(rows):
            times = self.suspect_times | self.outputs.suspects(_earliest_posts(batch, rows))
            self._forgotten.requests |= dict.fromkeys(self._requests, sorted(times))


@dataclass(frozen=True)
class _Request:
    authors: list[str]
    author_ids: list[str]
    threads: list[str]
    sites: list[str]

    def __post_init__(self) -> None:
        names = [*self.authors, *self.author_ids, *self.threads, *self.sites]
        if not names or not all(name.strip() for name in names):
            raise UsageError("say what to forget, with --author, --author-id, --thread or --site")
        if self.threads and (self.authors or self.author_ids):
            raise UsageError("forget authors and threads separately; an author is forgotten in every thread")
        if len(self.sites) > 1 and len(names) > len(self.sites):
            raise UsageError("give one --site with an author or a thread")

    def add_subjects(self, subjects: SubjectResolver, forgotten: Tombstones) -> list[str]:
        """Add a tombstone for each subject, and return the digests of the requests."""
        sites = [subjects.site_named(site) for site in self.sites]
        asked = [
            *((subjects.add_author, name) for name in self.authors),
            *((subjects.add_author_id, name) for name in self.author_ids),
            *((subjects.add_thread, name) for name in self.threads),
        ]
        requests = []
        for add, name in asked:
            requests.append(forgotten.digest("request", normalize_name(name)))
            # What was forgotten before is no longer there to be found.
            with suppress(*[UnknownSubjectError] if requests[-1] in forgotten.requests else []):
                add(name, sites[0] if sites else None)
        for site in [] if asked else sites:
            requests.append(forgotten.digest("request", site))
            subjects.add_site(site)
        forgotten.requests = {request: [] for request in requests} | forgotten.requests
        return requests


def _listed(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else list(map(str, names))


def _earliest_posts(batch: Batch, rows: Rows) -> "pd.Series[float]":
    """Return the time of each thread's first row among these. Undated rows count as oldest."""
    seconds = as_times(batch.posts["created_at"].take(rows)) / 1e6
    threads = np.array(thread_keys(batch))[batch.thread_of_row[rows]]
    return pd.Series(np.nan_to_num(seconds, nan=-np.inf)).groupby(threads).min()
