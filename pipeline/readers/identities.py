"""Keep the names that an import makes up, for sites and for authors, the same from one import to the next."""

import hashlib
import json
import logging
from collections.abc import Callable
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from replytree.files import replacing
from replytree.keys import KEY_FILE, Key, new_secret
from replytree.pipeline.arrow.columns import find, joined
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.store import Dataset, is_dataset
from replytree.pipeline.writers.tables import is_table_path

# In a dataset: the site that each imported file was given, by a digest of its path.
SOURCES_FILE = "sources.json"


def choose_site(
    name: str, path: Path | None, sample: Callable[[], pa.Table], output: Path | None, report: ImportReport
) -> str:
    """Return the site for a file that names none.

    That is `name`, unless the dataset has it from another file, with which this one has no post in common.
    """
    if path is None:
        return name
    key = hashlib.sha256(bytes(path)).hexdigest()[:16]
    if key not in report.file_sites:
        site = name
        if output and is_dataset(output):
            site = _known_sites(output).get(key) or _free_site(name, sample, Dataset(output), report)
        if site != name:
            note = f"stored as the site {site}, as {name} came from another file; to join them, pass --site"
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
    known = _known_sites(dataset)
    if known | report.file_sites != known:
        with replacing(dataset / SOURCES_FILE) as draft:
            draft.write_text(json.dumps(known | report.file_sites, indent=1), encoding="utf-8")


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
        stored = (batch.posts for batch in dataset.batches(ids))
        if any(_overlap(posts, each, other) for each in stored for other in ("text", "created_at")):
            break
    return site


def _overlap(posts: pa.Table, stored: pa.Table, other: str) -> bool:
    """Say whether both have a post with the same id, and the same value in another column."""
    keys = [joined(table["post_id"], table[other]) for table in (posts, stored)]
    return bool((find(*keys) >= 0).any())
