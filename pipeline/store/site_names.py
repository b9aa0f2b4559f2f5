"""Decide which stored site each site of an import is."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import is_among, tuples
from replytree.pipeline.store.moves import MoveDetector, record_move
from replytree.pipeline.store.tombstones.text import normalize_url
from replytree.pipeline.store.writer import DatasetWriter


def stored_names(
    writer: DatasetWriter, threads: pa.Table, sites: set[str], batches: Iterable[Batch]
) -> dict[str, str]:
    """Return the stored name of each of these sites that has another. `threads` are the stored ones."""
    stored_sites = pc.unique(threads["site"]).to_pylist()
    by_host = {normalize_url(site.lower()): site for site in stored_sites if "." in site}
    new_sites = sites.difference(stored_sites)
    known = {
        site: writer.sites.aliases.get(site) or by_host.get(normalize_url(site.lower())) for site in new_sites
    }
    names = {site: name for site, name in known.items() if name}
    # Sites that come in one input are not each other.
    others = threads.filter(~is_among(threads["site"], (names.get(site, site) for site in sites)))
    if (unknown := new_sites - names.keys()) and others["platform"].null_count < len(others):
        detector = MoveDetector(writer.dataset, others)
        for batch in batches:
            _compare(batch, unknown, detector)
        for alias, site in detector.moves().items():
            record_move(writer, alias, site)
            names[alias] = site
    return names


def _compare(batch: Batch, sites: set[str], detector: MoveDetector) -> None:
    places, stored_ids = [], []
    facts = tuples(batch.threads, "site", "thread_id", "title", "platform")
    for place, (site, thread_id, title, platform) in enumerate(facts):
        if platform and site in sites:
            for other, other_id in detector.candidates(site, thread_id, title).items():
                if not detector.is_proven(site, other):
                    places.append(place)
                    stored_ids.append(other_id)
    if places:
        detector.compare(batch.take(places), stored_ids)
