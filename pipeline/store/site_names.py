"""Decide which stored site each site of an import is."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import as_mask, find, is_among, joined, take_rows
from replytree.pipeline.store.moves import MoveDetector, record_move, renamed_id
from replytree.pipeline.store.writer import DatasetWriter

ReadInput = Callable[[], Iterable[Batch]]

logger = logging.getLogger("replytree")


class SiteNamer:
    def __init__(self, writer: DatasetWriter, threads: pa.Table) -> None:
        self._writer, self._threads = writer, threads
        self._stored_sites: list[str] = pc.unique(threads["site"]).to_pylist()

    def choose(self, read: ReadInput, sites: Iterable[str], file_sites: Mapping[str, Path]) -> dict[str, str]:
        """Return the stored name of each site that has another. `file_sites` are named after these files."""
        records, sites = self._writer.sites, set(sites)
        names = {site: self._name_for_file(site, path, read) for site, path in file_sites.items()}
        by_host = {_bare_host(site): site for site in self._stored_sites if "." in site}
        for site in sites - {*file_sites, *self._stored_sites}:
            names[site] = records.aliases.get(site) or by_host.get(_bare_host(site), site)
        # Sites that come in one input are not each other.
        others = self._threads.filter(
            ~is_among(self._threads["site"], (names.get(site, site) for site in sites))
        )
        unplaced = [site for site in sites - file_sites.keys() if names.get(site, site) == site]
        for alias, site in self._moves(read, unplaced, others).items() if unplaced and len(others) else ():
            if alias not in self._stored_sites:
                record_move(self._writer, alias, site)
                names[alias] = site
        return {site: name for site, name in names.items() if name != site}

    def _moves(self, read: ReadInput, sites: list[str], others: pa.Table) -> dict[str, str]:
        detector = MoveDetector(self._writer.dataset, others)
        for batch in read() if others["platform"].null_count < len(others) else ():
            places, stored_ids = [], []
            facts = (batch.threads[name].to_pylist() for name in ("site", "thread_id", "title", "platform"))
            for place, site, thread_id, title, platform in zip(count(), *facts):
                for other, other_id in (
                    detector.candidates(site, thread_id, title).items() if platform and site in sites else ()
                ):
                    if not detector.is_proven(site, other):
                        places.append(place)
                        stored_ids.append(other_id)
            if places:
                detector.compare(batch.take(places), stored_ids)
        return detector.moves()

    def _name_for_file(self, site: str, file: Path, read: ReadInput) -> str:
        """Name a file's site. A namesake in another folder is the same source only if their posts agree."""
        files = self._writer.sites.files
        place = Path(os.path.relpath(file, self._writer.folder.resolve())).as_posix()
        namesakes = [
            name
            for name in self._stored_sites
            if name == site or (name in files and name.endswith(f"/{site}"))
        ]
        name = next((name for name in namesakes if files.get(name) == place), None)
        for other in namesakes if name is None else ():
            same, different = self._compare_posts(site, other, read)
            # Format 1 did not record the file, so only posts that differ show another source.
            if same > different or (other not in files and not different):
                name = other
                break
        if name is None:
            name = next(each for each in _longer_names(site, file) if each not in self._stored_sites)
            if name != site:
                logger.warning(
                    "%s is not the file that the site %r came from, so it is stored as %r; "
                    "to join the two, give --site %s",
                    file,
                    site,
                    name,
                    site,
                )
        files[name] = place
        return name

    def _compare_posts(self, site: str, other: str, read: ReadInput) -> tuple[int, int]:
        """Count the posts whose ids a stored site has: with the same text, and with other text."""
        same = different = 0
        for batch in read():
            batch = batch.take(is_among(batch.threads["site"], [site]))
            ids = [
                self._writer.stored_id(other, renamed_id(each, site, other))
                for each in batch.threads["thread_id"].to_pylist()
            ]
            stored = Batch.concat(self._writer.dataset.batches(ids)).posts
            keys = joined(pa.array(ids, pa.string()).take(batch.thread_of_row), batch.posts["post_id"])
            texts = take_rows(stored["text"], find(keys, joined(stored["thread_id"], stored["post_id"])))
            has_text = as_mask(pc.not_equal(texts, "")) & as_mask(pc.not_equal(batch.posts["text"], ""))
            is_same = as_mask(pc.equal(texts, batch.posts["text"]))
            same, different = (
                same + int((has_text & is_same).sum()),
                different + int((has_text & ~is_same).sum()),
            )
        return same, different


def _longer_names(site: str, file: Path) -> Iterator[str]:
    yield site
    folder = file.parent.name or "root"
    yield f"{folder}/{site}"
    yield from (f"{folder}-{number}/{site}" for number in count(2))


def _bare_host(site: str) -> str:
    """Return the same text for a host with and without its scheme or `www.`."""
    return site.lower().split("://")[-1].removeprefix("www.").rstrip("/")
