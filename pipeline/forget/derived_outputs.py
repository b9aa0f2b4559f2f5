"""Find the releases and other outputs that still hold what was forgotten."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from replytree.errors import ReplytreeError
from replytree.pipeline.publish.history import History
from replytree.pipeline.readers import read_batches
from replytree.pipeline.store import is_dataset
from replytree.pipeline.store.outputs import Output, recorded_outputs
from replytree.pipeline.store.tombstones import Tombstones
from replytree.pipeline.store.tombstones.erasure import erase

_COPYING_COMMANDS = ("import", "flatten", "reconstruct")


class AffectedOutput(NamedTuple):
    path: Path
    command: str
    advice: str


class DerivedOutputs:
    """Lists what was made from a dataset, and from the datasets that were made from it."""

    def __init__(self, dataset: Path) -> None:
        self._outputs: list[tuple[Output, History]] = []
        sources = [dataset.resolve()]
        for source in sources:
            history = History(source)
            for output in recorded_outputs(source):
                self._outputs.append((output, history))
                if Path(output.path) not in sources and is_dataset(Path(output.path)):
                    sources.append(Path(output.path))

    def times(self) -> list[str]:
        """Return the creation time of every output."""
        return sorted({output.made_at for output, _ in self._outputs})

    def suspects(self, earliest_posts: "pd.Series[float]") -> set[str]:
        """Return the creation times of the outputs that may hold posts of these threads and times."""
        return {
            output.made_at
            for output, history in self._outputs
            if (
                history.may_hold(output.recorded_path, earliest_posts)
                if output.recorded_path in history.releases
                else earliest_posts.min() <= datetime.fromisoformat(output.made_at).timestamp()
            )
        }

    def holders(self, suspect_times: Collection[str], forgotten: Tombstones) -> list[AffectedOutput]:
        """Return the suspect outputs that have not since been made again, cleaned or deleted."""
        suspects = {output.path: output for output, _ in self._outputs if output.made_at in suspect_times}
        advised = ((output, _advice(output, forgotten)) for output in suspects.values())
        return [
            AffectedOutput(Path(output.path), output.command, advice) for output, advice in advised if advice
        ]


def _advice(output: Output, forgotten: Tombstones) -> str | None:
    path = Path(output.path)
    if output.command == "publish":
        return (
            "withdraw it, and publish again" if path.exists() else "moved or deleted; withdraw any copy of it"
        )
    if not path.exists():
        return None
    if output.command == "train":
        return "holds no text, but may hold hashed names and words; train it again"
    if output.command not in _COPYING_COMMANDS and not is_dataset(path):
        return "may hold it; make it again"
    try:
        if not any(len(erase(batch, forgotten).rows) for batch in read_batches(path)):
            return None
    except (ReplytreeError, OSError):
        return "cannot be read, and may hold it; make it again"
    return "run `forget` on it too" if is_dataset(path) else "make it again"
