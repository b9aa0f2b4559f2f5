"""Write an OUT that is computed from IN, and can be computed again."""

from collections.abc import Iterable
from pathlib import Path

from replytree.batch import Batch
from replytree.files import refuse_occupied, replacing
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.store import DatasetWriter, checked_output, is_dataset, record_output
from replytree.pipeline.writers.tables import is_table_path, write_batches

# Only a dataset with this file may be replaced: any other may hold the sole copy of a crawl.
_MARKER = ".derived"


def write_derived(batches: Iterable[Batch], source: Path, output: Path, command: str) -> None:
    """Make `output` hold these batches and nothing else."""
    output = checked_output(output, [source])
    if is_table_path(output):
        write_batches(batches, output)
    elif is_dataset(output) and (output / _MARKER).exists():
        # In place, so that its key and its list of what was forgotten stay.
        with DatasetWriter(output) as writer:
            writer.replace_all(map(with_quotes, batches))
    else:
        refuse_occupied(output, _MARKER)
        with replacing(output) as draft, DatasetWriter(draft) as writer:
            writer.replace_all(map(with_quotes, batches))
            (draft / _MARKER).touch()
    record_output([source], output, command)
