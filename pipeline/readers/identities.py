"""Keep the names that an import makes up, for sites and for authors, the same from one import to the next."""

import hashlib
import json
import logging
import shlex
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.files import replacing
from replytree.keys import KEY_FILE, Key, new_secret
from replytree.pipeline.arrow.columns import Mask, as_text, find, joined, matches
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.store import Dataset, is_dataset
from replytree.pipeline.writers.tables import is_table_path

# In a dataset: the site that each imported file was given, by a digest of its path.
SOURCES_FILE = "sources.json"


def choose_site(
    name: str, path: Path | None, sample: Callable[[], pa.Table], output: Path | None, report: ImportReport
) -> str:
    """Return the site for a file that names none.

    That is `name`, unless the dataset has it from another file, whose posts are not those of this one.
    """
    if path is None:
        return name
    key = hashlib.sha256(bytes(path)).hexdigest()[:16]
    if key not in report.file_sites:
        site = name
        if output and is_dataset(output):
            site = _known_sites(output).get(key) or _free_site(name, sample, Dataset(output), report)
        if site != name:
            option = f"--site {shlex.quote(name)}"
            note = f"stored as the site {site}, as {name} came from another file; {option} joins them"
            report.add_note(logging.INFO, str(path), note)
        report.file_sites[key] = site
    return report.file_sites[key]


def address_key(output: Path | None, report: ImportReport) -> Key | None:
    """Return the key of the dataset that is being added to, which `remember_identities` saves if new."""
    if output is None or is_table_path(output):
        return None
    if key := Key.find(output):
        return key
    report.new_secret = new_secret()
    return Key(report.new_secret)


def remember_identities(dataset: Path, report: ImportReport) -> None:
    """Record the sites that an import made up, and its key. Call this while the dataset is locked."""
    if report.new_secret and not Key.find(dataset):
        with replacing(dataset / KEY_FILE) as draft:
            draft.touch(mode=0o600)
            draft.write_text(report.new_secret + "\n", encoding="utf-8")
    _save_sites(dataset, _known_sites(dataset) | report.file_sites)


def forget_sources(dataset: Path, is_forgotten: Callable[[str], bool]) -> None:
    """Drop the names of forgotten sites from the record."""
    _save_sites(dataset, {key: site for key, site in _known_sites(dataset).items() if not is_forgotten(site)})


def _save_sites(dataset: Path, sites: dict[str, str]) -> None:
    if sites != _known_sites(dataset):
        with replacing(dataset / SOURCES_FILE) as draft:
            draft.write_text(json.dumps(sites, indent=1), encoding="utf-8")


def _known_sites(dataset: Path) -> dict[str, str]:
    path = dataset / SOURCES_FILE
    sites: dict[str, str] = json.loads(path.read_bytes()) if path.is_file() else {}
    return sites


def _free_site(name: str, sample: Callable[[], pa.Table], dataset: Dataset, report: ImportReport) -> str:
    threads = dataset.threads()
    for number in count(1):
        site = f"{name}-{number}" if number > 1 else name
        if site in report.file_sites.values():
            continue
        ids = threads["thread_id"].filter(pc.equal(threads["site"], site)).to_pylist()
        if not ids:
            break
        posts = sample()
        shared = np.concatenate([_agreement(posts, batch.posts) for batch in dataset.batches(ids)])
        if 2 * shared.sum() > len(shared):
            break
    return site


def _agreement(posts: pa.Table, stored: pa.Table) -> Mask:
    """For each post whose id is stored with a text, say whether it has that text, or that exact time."""
    stored = stored.filter(pc.not_equal(stored["text"], ""))
    is_shared = find(posts["post_id"], stored["post_id"]) >= 0
    same_text, same_time = (
        find(*(joined(table["post_id"], table[name]) for table in (posts, stored))) >= 0
        for name in ("text", "created_at")
    )
    has_clock = ~matches(as_text(posts["created_at"]), " 00:00:00")
    agreement: Mask = (same_text | (same_time & has_clock))[is_shared]
    return agreement
