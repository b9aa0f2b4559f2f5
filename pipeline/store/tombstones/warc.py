"""Purge the raw responses that crawls have kept."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from replytree.errors import DatasetError
from replytree.files import replacing
from replytree.parsers.urls import site_of
from replytree.pipeline.store.destinations import WARC_FOLDER
from replytree.pipeline.store.sites import SiteRecords
from replytree.pipeline.store.tombstones.digests import Tombstones
from replytree.pipeline.store.tombstones.responses import holds_forgotten


def purge_responses(dataset: Path, forgotten: Tombstones, dry_run: bool) -> int:
    """Drop each response that holds anything forgotten, whole, and count them."""
    dropped, sites = 0, SiteRecords(dataset)
    for path in sorted((dataset / WARC_FOLDER).glob("*.warc.gz*")):
        if path.name.startswith("."):
            # The draft of a purge that was killed.
            if not dry_run:
                path.unlink()
            continue
        records = list(_records(path, forgotten, sites))
        kept = [(start, size) for start, size, is_forgotten in records if not is_forgotten]
        dropped += len(records) - len(kept)
        if len(kept) < len(records) and not dry_run:
            _keep_only(path, kept)
    return dropped


def _records(path: Path, forgotten: Tombstones, sites: SiteRecords) -> Iterator[tuple[int, int, bool]]:
    """Yield each record's offset and size, and whether it must go."""
    with path.open("rb") as file:
        archive = ArchiveIterator(file)
        try:
            for record in archive:
                url = record.rec_headers.get_header("WARC-Target-URI", "")
                site = record.rec_headers.get_header("Replytree-Site") or site_of(url)
                body = record.content_stream().read()
                page_url = record.rec_headers.get_header("Replytree-Page")
                is_forgotten = holds_forgotten(forgotten, sites.stored_name(site), url, body, page_url)
                yield archive.get_record_offset(), archive.get_record_length(), is_forgotten
        except (ArchiveLoadFailed, EOFError, zlib.error) as error:
            raise DatasetError(f"{path} is damaged and cannot be purged; delete it and ask again") from error


def _keep_only(path: Path, records: list[tuple[int, int]]) -> None:
    if not records:
        path.unlink()
        return
    with replacing(path) as draft, draft.open("wb") as new, path.open("rb") as old:
        for start, size in records:
            old.seek(start)
            new.write(old.read(size))
