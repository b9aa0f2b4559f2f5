"""Run the steps of `publish`."""

import hashlib
import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from replytree.errors import DatasetError, UsageError
from replytree.files import is_vacant
from replytree.keys import KEY_FILE, KEY_VARIABLE, Key
from replytree.pipeline.arrow.columns import count_values
from replytree.pipeline.privacy import mask_contacts, pseudonymise, rekey_posts
from replytree.pipeline.privacy.known_names import KnownNames
from replytree.pipeline.publish.dialogues import Limits
from replytree.pipeline.publish.drafts import drafting
from replytree.pipeline.publish.formats import DataWriter, parse_formats
from replytree.pipeline.publish.gaps import describe_lack, report_gaps
from replytree.pipeline.publish.history import History
from replytree.pipeline.publish.metadata import checksums, write_metadata
from replytree.pipeline.publish.release import Release, ReleaseOptions
from replytree.pipeline.publish.scan import summarize_contents, summarize_threads
from replytree.pipeline.publish.source import ReleaseSource
from replytree.pipeline.publish.splits import SPLITS
from replytree.pipeline.publish.statistics import Statistics
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.view import View
from replytree.pipeline.store import Dataset, DatasetWriter, checked_output, record_output
from replytree.pipeline.store.tombstones import Tombstones
from replytree.progress import progress

logger = logging.getLogger("replytree")


def publish(
    dataset: str | Path,
    output: str | Path,
    *,
    license: str | None = None,
    format: str | Collection[str] = "parquet",
    split_by: str | None = None,
    links: str = "true",
    predictions: str | Path | None = None,
    name: str | None = None,
    url: str | None = None,
    creator: str | None = None,
    permitted: Collection[str] = (),
    keep_names: bool = False,
    keep_columns: Collection[str] = (),
    new_key: bool = False,
    article_chars: int = Limits.article_chars,
    max_turns: int = Limits.max_turns,
    max_chars: int = Limits.max_chars,
    **selecting: Any,
) -> Release:
    """Validate a dataset's trees, and write a release to the new folder `output`.

    `format` lists one of parquet, jsonl, csv, convokit and benchmark, and any of conversations, pairs and
    preferences, whose rows `article_chars`, `max_turns` and `max_chars` bound. Authors get pseudonyms unless
    `keep_names`. `split_by` is thread, time or site; by default, as in the dataset's first release.
    `links="predicted"` adds the links from `reconstruct`, marked as such; `predictions` is the dataset that
    it wrote, if that is not `dataset`. `permitted` names sites that refuse AI training but have allowed
    yours. `name`, `license`, `url` and `creator` describe the release. `selecting` takes `language`,
    `only_site`, `section`, `since`, `until`, `min_comments`, `max_comments` and `drop`.
    """
    stored, output = Dataset(dataset), checked_output(output)
    options = ReleaseOptions(
        formats=parse_formats(format),
        license=license,
        split_by=split_by,
        links=links if predictions is None else "predicted",
        name=name,
        url=url,
        creator=creator,
        keep_names=keep_names,
        # Scores are always published.
        kept_columns=[column for column in _listed(keep_columns) if column != "score"],
        limits=Limits(article_chars, max_turns, max_chars),
        selection=Selection.parse(selecting),
    )
    if not is_vacant(output):
        raise UsageError(f"{output} exists, and a release is never overwritten; choose a new folder")
    # The lock keeps the dataset still between the two passes, and `forget` from missing this release.
    with DatasetWriter(stored.folder) as writer:
        predicted = Dataset(predictions) if predictions else writer.dataset if links == "predicted" else None
        source = ReleaseSource(writer.dataset, predicted, _listed(permitted), options.kept_columns)
        source.check()
        release = _write_release(source, output, options, new_key)
    report_gaps(release)
    return release


def _write_release(source: ReleaseSource, output: Path, options: ReleaseOptions, new_key: bool) -> Release:
    folder, view = source.dataset.folder, View(options.selection, is_thorough=True)
    history = History(folder)
    key = None if options.keep_names else _choose_key(folder, history, new_key)
    with progress("Reading threads", source.count) as advance:
        scanned = []
        for batch in source.batches():
            scanned.append(summarize_threads(batch))
            advance(len(view.scan(batch)))
    view.decide()
    split_by = options.split_by or history.split_by or "thread"
    splits = history.assign_splits(pd.concat(scanned), view, split_by)
    with drafting(folder, output) as draft:
        data = DataWriter(draft, options.formats, options.limits, options.kept_columns, key is not None)
        statistics, written = _write_data(source, view, splits, key, data)
        if not data.rows.total():
            lack = describe_lack(options.formats[0], options, statistics)
            raise DatasetError(f"nothing to publish: {folder} has no {lack}")
        data.finish()
        sums, removals = checksums(draft), source.removals + view.removals
        described = (sums, replace(options, split_by=split_by), removals, source.permitted_sites)
        release = Release(
            folder=output,
            options=options,
            split_by=split_by,
            usual_split_by=history.split_by or split_by,
            version=history.add_version(
                pd.concat(written), hashlib.sha256(repr(described).encode()).hexdigest()[:16]
            ),
            statistics=statistics,
            rows=dict(data.rows),
            key_fingerprint=key.fingerprint if key else None,
            refusing_sites=source.refusing_sites,
            permitted_sites=source.permitted_sites,
            held_sites=source.held_sites,
            removals=removals,
        )
        write_metadata(release, data, sums)
        history.releases[str(output.resolve())] = release.version.number
        history.save()
        record_output([folder], output, "publish")
    return release


def _write_data(
    source: ReleaseSource, view: View, splits: "pd.Series[int]", key: Key | None, data: DataWriter
) -> tuple[Statistics, list[pd.DataFrame]]:
    """Mask and write the selected threads, and return their statistics and a summary of each."""
    statistics, written = Statistics(), []
    forgotten = Tombstones(source.dataset.folder)
    known = KnownNames(
        count_values(source.authors() if key else []), forgotten.has_name if forgotten else None
    )
    with progress("Publishing threads", source.count) as advance:
        for stored in source.batches(with_predictions=True):
            if batch := data.usable(view.apply(stored)):
                written.append(summarize_contents(batch))
                split_of_thread = splits.loc[written[-1].index].to_numpy()
                batch = rekey_posts(pseudonymise(batch, key, known), key) if key else mask_contacts(batch)
                batch = source.public_columns(batch)
                for number, split in enumerate(SPLITS):
                    if part := batch.take(split_of_thread == number):
                        data.add(part, split)
                        statistics.add(part, split)
            advance(len(stored))
    return statistics, written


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


def _listed(names: Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else sorted(set(names))
