"""Run the steps of `publish`."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from replytree.errors import DatasetError, UsageError
from replytree.files import is_vacant, replacing
from replytree.keys import KEY_FILE, KEY_VARIABLE
from replytree.pipeline.privacy import Key, mask_contacts, pseudonymise, rekey_posts
from replytree.pipeline.publish.conversations import ConversationsFormat
from replytree.pipeline.publish.convokit import ConvoKitFormat
from replytree.pipeline.publish.formats import BenchmarkFormat, CsvFormat, JsonLinesFormat, ParquetFormat
from replytree.pipeline.publish.history import History
from replytree.pipeline.publish.metadata import write_metadata
from replytree.pipeline.publish.release import Release
from replytree.pipeline.publish.scan import scan_threads, thread_keys
from replytree.pipeline.publish.source import ReleaseSource
from replytree.pipeline.publish.splits import SPLIT_RULES, SPLITS
from replytree.pipeline.publish.statistics import Statistics
from replytree.pipeline.selection.ai_optout import refusing_sites
from replytree.pipeline.store import Dataset, DatasetWriter, checked_output, record_output
from replytree.progress import progress

FORMATS: dict[str, type[ParquetFormat]] = {
    "parquet": ParquetFormat,
    "jsonl": JsonLinesFormat,
    "csv": CsvFormat,
    "convokit": ConvoKitFormat,
    "conversations": ConversationsFormat,
    "benchmark": BenchmarkFormat,
}
_MOST_SITES_IN_NAME = 3

logger = logging.getLogger("replytree")


def publish(
    dataset: str | Path,
    output: str | Path,
    *,
    license: str | None = None,
    format: str = "parquet",
    split_by: str | None = None,
    links: str = "true",
    predictions: str | Path | None = None,
    name: str | None = None,
    permitted: Collection[str] = (),
    keep_names: bool = False,
    keep_columns: Collection[str] = (),
    new_key: bool = False,
) -> Release:
    """Validate a dataset's trees, and write a release to the new folder `output`.

    Authors get pseudonyms unless `keep_names`. `split_by` is thread, time or site; by default, as in
    the previous release. `links="predicted"` adds the links from `reconstruct`, marked as such;
    `predictions` is the dataset that it wrote, if that is not `dataset`.
    `permitted` names sites that refuse AI training but have allowed yours. docs/publishing.md has more.
    """
    source, output = Dataset(dataset), checked_output(output)
    links = links if predictions is None else "predicted"
    check_options(license=license, format=format, split_by=split_by, links=links)
    if not is_vacant(output):
        raise UsageError(f"{output} exists, and a release is never overwritten; choose a new folder")
    # The lock keeps the dataset still between the two passes, and `forget` from missing this release.
    with DatasetWriter(source.folder) as writer:
        read = source if predictions is None else Dataset(predictions)
        refusing = sorted(refusing_sites(source.threads()) | refusing_sites(read.threads()))
        left_out = [site for site in refusing if site not in _listed(permitted)]
        # Predictions may be older than a request to forget.
        unwanted = None if predictions is None else writer.forgotten
        selection = ReleaseSource(read, left_out, unwanted, _listed(keep_columns), links == "predicted")
        selection.check()
        history = History(source.folder)
        key = None if keep_names else _choose_key(source.folder, history, new_key)
        splits = history.add(scan_threads(selection.batches()), split_by or history.split_by)
        with replacing(output) as draft:
            draft.mkdir()
            layout = FORMATS[format](draft)
            statistics = _write_data(selection, splits, key, layout, history.versions[-1].posts)
            release = Release(
                folder=output,
                name=" ".join((name or _name_for(statistics)).split()),
                format=format,
                license=license,
                split_by=history.split_by,
                version=history.versions[-1],
                statistics=statistics,
                rows=dict(layout.rows),
                key_fingerprint=key.fingerprint if key else None,
                refusing_sites=left_out,
                permitted_sites=[site for site in refusing if site not in left_out],
                kept_columns=selection.kept_columns,
            )
            write_metadata(release, layout)
            history.releases[str(output.resolve())] = release.version.number
            history.save()
            record_output([source.folder], output, "publish")
    _warn_of_gaps(release)
    return release


def check_options(
    *, license: str | None = None, format: str = "parquet", split_by: str | None = None, links: str = "true"
) -> None:
    """Refuse what is wrong whatever the dataset."""
    _check_choice("format", format, FORMATS)
    _check_choice("way to split", split_by or "thread", SPLIT_RULES)
    _check_choice("kind of links", links, ("true", "predicted"))
    if license is not None and not re.fullmatch(r"[A-Za-z0-9][ -~]{0,199}", license):
        raise UsageError(f"{license!r} is not a licence's id; give one such as cc-by-4.0")
    if (format, links) == ("benchmark", "predicted"):
        raise UsageError("a benchmark holds true links only")


def _write_data(
    selection: ReleaseSource, splits: "pd.Series[int]", key: Key | None, layout: ParquetFormat, posts: int
) -> Statistics:
    statistics = Statistics()
    with progress("Publishing posts", posts) as advance:
        for stored in selection.batches():
            if batch := layout.usable(selection.public_columns(stored)):
                split_of_thread = splits.loc[thread_keys(batch)].to_numpy()
                batch = rekey_posts(pseudonymise(batch, key), key) if key else mask_contacts(batch)
                for number, split in enumerate(SPLITS):
                    if part := batch.take(split_of_thread == number):
                        layout.add(part, split)
                        statistics.add(part, split)
            advance(len(stored.posts))
    if not layout.rows.total():
        raise DatasetError(f"nothing to publish: {selection.dataset.folder} has no {layout.needs}")
    layout.finish()
    return statistics


def _choose_key(dataset: Path, history: History, new_key: bool) -> Key:
    key, expected = Key.find(dataset), None if new_key else history.key_fingerprint
    if expected and (key is None or key.fingerprint != expected):
        cause = f"has changed (now {key.fingerprint})" if key else "is missing"
        raise DatasetError(
            f"the key of earlier releases (fingerprint {expected}) {cause}; put it in {dataset / KEY_FILE} "
            f"or {KEY_VARIABLE}, or use --new-key to give everyone a new pseudonym"
        )
    if key is None:
        key = Key.create(dataset)
        logger.info("Made the key %s. Back it up, and keep it secret.", dataset / KEY_FILE)
    history.key_fingerprint = key.fingerprint
    return key


def _check_choice(subject: str, choice: str, choices: Collection[str]) -> None:
    if choice not in choices:
        raise UsageError(f"{choice!r} is not a {subject}; choose from {', '.join(choices)}")


def _listed(names: Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else sorted(set(names))


def _name_for(statistics: Statistics) -> str:
    sites = sorted(statistics.sites)
    origin = ", ".join(sites) if len(sites) <= _MOST_SITES_IN_NAME else f"{len(sites):,} sites"
    return f"Comment threads from {origin}"


def _warn_of_gaps(release: Release) -> None:
    for site in release.refusing_sites:
        logger.warning("left out %s, which refuses AI training; with its permission, use --permitted", site)
    if empty := [split for split in SPLITS if split not in release.statistics.splits]:
        logger.warning("no thread is in the %s split", " or ".join(empty))
    if release.license is None:
        logger.warning("the card says that no licence is stated; give one with --license")
