"""Record what has been made from a dataset, so that `forget` can say where its content still is."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from replytree.pipeline.store.dataset import is_dataset

OUTPUTS = "outputs.jsonl"

logger = logging.getLogger("replytree")


class Output(NamedTuple):
    path: str
    command: str
    made_at: str


def record_output(sources: Iterable[object], output: str | Path, command: str) -> None:
    """Note, in each source that is a dataset, that `command` has made `output` from it."""
    record = Output(str(Path(output).expanduser().resolve()), command, datetime.now(UTC).isoformat())
    for source in sources:
        if isinstance(source, str | Path) and is_dataset(folder := Path(source).expanduser()):
            try:
                with (folder / OUTPUTS).open("a") as file:
                    # The line break comes first, so that a line cut short by a full disk spoils no other.
                    file.write("\n" + json.dumps(record._asdict()))
            except OSError as error:
                logger.warning(
                    "`forget` will not know of %s, as %s cannot be written (%s)", output, source, error
                )


def recorded_outputs(dataset: Path) -> list[Output]:
    """Return the latest record of each path, oldest first."""
    latest: dict[str, Output] = {}
    with suppress(FileNotFoundError):
        for line in (dataset / OUTPUTS).read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                latest[record["path"]] = Output(*(record[name] for name in Output._fields))
    return sorted(latest.values(), key=lambda output: output.made_at)
