"""Record what has been made from a dataset, so that `forget` can say where its content still is."""

import json
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from replytree.pipeline.store.dataset import is_dataset

OUTPUTS = "outputs.jsonl"
_FOLDERS_SEARCHED = 3

logger = logging.getLogger("replytree")


class Output(NamedTuple):
    # Where it is now, and where it was made.
    path: str
    recorded_path: str
    command: str
    made_at: str


def record_output(sources: Iterable[object], output: str | Path, command: str) -> None:
    """Note, in each source that is a dataset, that `command` has made `output` from it."""
    path = str(Path(output).expanduser().resolve())
    record = {"path": path, "command": command, "made_at": datetime.now(UTC).isoformat()}
    for source in sources:
        if isinstance(source, str | Path) and is_dataset(folder := Path(source).expanduser()):
            try:
                with (folder / OUTPUTS).open("a") as file:
                    # The line break comes first, so that a line cut short by a full disk spoils no other.
                    file.write("\n" + json.dumps(record | {"dataset": str(folder.resolve())}))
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
                for path in _places(Path(record["path"]), record.get("dataset"), dataset.resolve()):
                    latest[str(path)] = Output(
                        str(path), record["path"], record["command"], record["made_at"]
                    )
    return sorted(latest.values(), key=lambda output: output.made_at)


def _places(path: Path, dataset_then: str | None, dataset: Path) -> list[Path]:
    """Return where an output is now: where it was made, or where it has moved with the dataset, or both."""
    if dataset_then is not None:
        guesses = [Path(os.path.normpath(dataset / os.path.relpath(path, dataset_then)))]
    elif path.exists():
        guesses = []
    else:
        # Format 1 does not say where the dataset was, so the longest ending of the path is sought near it.
        endings = (Path(*path.parts[start:]) for start in range(1, len(path.parts)))
        guesses = [folder / ending for ending in endings for folder in dataset.parents[:_FOLDERS_SEARCHED]]
    moved = next(filter(os.path.exists, guesses), None)
    return [path] if moved in (None, path) else [place for place in (path, moved) if place and place.exists()]
