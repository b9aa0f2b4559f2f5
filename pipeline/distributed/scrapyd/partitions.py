"""Copy some sites' threads and crawl state out for a node to update, and merge them back."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

from pydantic import Field

from replytree.batch import Batch
from replytree.files import replacing
from replytree.json_file import JsonFile
from replytree.parsers.urls import site_of
from replytree.pipeline.arrow.columns import tuples
from replytree.pipeline.crawl import SiteOptions, SiteReport, run_history, warc
from replytree.pipeline.crawl.state import copy_state, thread_ids_of
from replytree.pipeline.store import Dataset, DatasetWriter, record_output
from replytree.pipeline.store.comparison import stored_copies
from replytree.pipeline.store.tombstones import FORGOTTEN
from replytree.pipeline.store.writer import is_being_written
from replytree.spiders.widgets.learner import FOLDER as WIDGETS


class PartitionManifest(JsonFile):
    """Lists what a partition holds. It is written once the copy is whole."""

    urls: list[str] = Field(default_factory=list)
    thread_ids: set[str] = Field(default_factory=set)
    # How many runs each address had had.
    runs: dict[str, int] = Field(default_factory=dict)
    # The digest of each widget profile, so that only those that the node learns are taken back.
    widgets: dict[str, str] = Field(default_factory=dict)


class Partition:
    def __init__(self, folder: Path) -> None:
        self.folder, self.dataset = folder, folder / "dataset"

    @cached_property
    def _manifest(self) -> PartitionManifest:
        return PartitionManifest.load(self.folder / "part.json")

    def fill(self, main: DatasetWriter, sites: Sequence[SiteOptions]) -> None:
        source, hosts = main.dataset, {site_of(site.url) for site in sites}
        # A site that has moved is stored under its first name.
        hosts |= {main.sites.stored_name(host) for host in hosts}
        stored = tuples(source.threads(), "thread_id", "site")
        # A crawl also builds on threads that were imported from its site.
        thread_ids = {each for each, site in stored if site.partition("/")[0] in hosts}
        thread_ids |= thread_ids_of(source.folder, sites)
        with DatasetWriter(self.dataset) as writer:
            for batch in source.batches(thread_ids):
                writer.put(batch)
            writer.flush()
            copy_state(source.folder, self.dataset, sites)
            if (source.folder / FORGOTTEN).exists():
                shutil.copyfile(source.folder / FORGOTTEN, self.dataset / FORGOTTEN)
        record_output([source.folder], self.folder, "run")
        runs = Counter(_target(report.url) for report in run_history(self.dataset))
        widgets = _copy_widgets(source.folder, self.dataset, {})
        urls = [site.url for site in sites]
        manifest = PartitionManifest(urls=urls, thread_ids=thread_ids, runs=runs, widgets=widgets)
        manifest.save(self.folder / "part.json")

    def is_in_use(self) -> bool:
        """Return whether a crawl holds the lock, as one does that outlives its Scrapyd."""
        return is_being_written(self.dataset)

    def new_reports(self) -> dict[str, SiteReport]:
        """Return each target's latest report among the runs since the partition was filled."""
        counted: Counter[str] = Counter()
        reports = {}
        for report in run_history(self.dataset):
            counted[target := _target(report.url)] += 1
            if counted[target] > self._manifest.runs.get(target, 0):
                reports[target] = report
        return reports

    def count_read(self, site: SiteOptions, since: datetime) -> int:
        threads, own = Dataset(self.dataset).threads(), thread_ids_of(self.dataset, [site])
        times = tuples(threads, "thread_id", "fetched_at")
        return sum(thread_id in own and at is not None and at >= since for thread_id, at in times)

    def gather(self, writer: DatasetWriter) -> None:
        """Merge into the dataset, threads first, so that the state never claims more than it holds."""
        if not self._manifest.urls:
            return
        with DatasetWriter(self.dataset) as part:
            for batch in part.dataset.batches():
                writer.put(_changed_threads(batch, writer.dataset))
            writer.remove(self._manifest.thread_ids - set(part.dataset.threads()["thread_id"].to_pylist()))
            for archive in (self.dataset / warc.FOLDER).glob("*.warc.gz"):
                (writer.folder / warc.FOLDER).mkdir(exist_ok=True)
                with replacing(writer.folder / warc.FOLDER / archive.name) as draft:
                    shutil.move(archive, draft)
            _copy_widgets(self.dataset, writer.folder, self._manifest.widgets)
            copy_state(self.dataset, writer.folder, [SiteOptions(url=url) for url in self._manifest.urls])


def _copy_widgets(source: Path, destination: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Copy a dataset's widget profiles, unless their digest is `known`, and return the digests."""
    digests = {}
    for path in (source / WIDGETS).glob("*.toml"):
        digests[path.name] = hashlib.sha256(content := path.read_bytes()).hexdigest()
        if digests[path.name] != known.get(path.name):
            with replacing(destination / WIDGETS / path.name) as draft:
                draft.write_bytes(content)
    return digests


def _changed_threads(batch: Batch, dataset: Dataset) -> Batch:
    """Drop unchanged threads, since searching all for what was forgotten would be slow."""
    is_same, copies = stored_copies(batch, dataset)
    facts = zip(batch.threads.filter(is_same).to_pylist(), copies.threads.to_pylist(), strict=True)
    is_same[is_same.nonzero()] = [new == old for new, old in facts]
    return batch.take(~is_same)


def _target(url: str) -> str:
    return SiteOptions(url=url).target
