"""Write an OUT that is computed from IN, and can be computed again."""

import logging
from collections.abc import Iterable
from pathlib import Path

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.files import refuse_occupied, replacing
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.store import DatasetWriter, checked_output, is_dataset, record_output
from replytree.pipeline.store.tombstones import Tombstones
from replytree.pipeline.store.writer import DERIVED_MARKER
from replytree.pipeline.writers.tables import is_table_path, write_batches

logger = logging.getLogger("replytree")


def write_derived(batches: Iterable[Batch], source: Path, output: Path, command: str) -> None:
    """Make `output` hold these batches and nothing else."""
    output = checked_output(output, [source])
    if is_table_path(output):
        write_batches(batches, output)
    elif is_dataset(output) and (output / DERIVED_MARKER).exists() and not (output / ".crawl").exists():
        # In place, so that its key and its list of what was forgotten stay.
        with DatasetWriter(output) as writer:
            _replace(writer, batches, source, command)
    elif is_dataset(output):
        raise UsageError(f"{output} holds other data, which this would replace; choose a new folder")
    else:
        refuse_occupied(output, DERIVED_MARKER)
        with replacing(output) as draft, DatasetWriter(draft) as writer:
            writer.replace_all(map(with_quotes, batches))
            (draft / DERIVED_MARKER).write_text(f"{command}\n")
    record_output([source], output, command)


def _replace(writer: DatasetWriter, batches: Iterable[Batch], source: Path, command: str) -> None:
    marker = writer.folder / DERIVED_MARKER
    if marker.read_text():
        writer.replace_all(map(with_quotes, batches))
        return
    # Format 1 left its empty marker in place when more was imported, so other sites may have no other copy.
    sites: set[str] = set()

    def noted(batch: Batch) -> Batch:
        sites.update(batch.threads["site"].to_pylist())
        return with_quotes(batch)

    is_forgotten = Tombstones(source).has_site if is_dataset(source) else lambda _site: False
    writer.replace_all(map(noted, batches), lambda site: site in sites or is_forgotten(site))
    if others := set(writer.dataset.threads()["site"].to_pylist()) - sites:
        logger.warning(
            "%s also holds %s, which the input lacks and which is kept",
            writer.folder,
            ", ".join(sorted(others)),
        )
    else:
        marker.write_text(f"{command}\n")
