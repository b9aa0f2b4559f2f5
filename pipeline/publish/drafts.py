"""Keep track of the hidden folder in which a release is written, so that a killed run leaves none behind."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from replytree.files import replacing

# In the dataset, while a release is being written. It holds the draft's path.
_NOTE = ".release-draft"


@contextmanager
def drafting(dataset: Path, output: Path) -> Iterator[Path]:
    """Give an empty folder that becomes `output` if the block succeeds. The dataset must be locked."""
    remove_draft(dataset)
    # The note is of no use if the output has been renamed since, or another dataset was being published.
    for stale in list(output.glob(".*.tmp")):
        shutil.rmtree(stale, ignore_errors=True)
    try:
        with replacing(output) as draft:
            (dataset / _NOTE).write_bytes(os.fsencode(draft))
            draft.mkdir()
            yield draft
    finally:
        remove_draft(dataset)


def remove_draft(dataset: Path) -> None:
    """Delete what a killed `publish` had written, which may hold real names. The dataset must be locked."""
    with suppress(FileNotFoundError):
        draft = Path(os.fsdecode((dataset / _NOTE).read_bytes()))
        if draft.match(".*.tmp") and draft.is_dir():
            shutil.rmtree(draft)
        (dataset / _NOTE).unlink()
