"""What every stage of a recipe has in common: the rule for when it runs."""

import hashlib
from abc import ABC, abstractmethod
from datetime import date
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple, TypeVar

from replytree.pipeline.recipes.records import LastTurn, StageRecord
from replytree.pipeline.recipes.schedule import due_from
from replytree.pipeline.recipes.settings import StageSettings
from replytree.pipeline.recipes.workspace import Workspace
from replytree.pipeline.store import Dataset, is_dataset
from replytree.pipeline.store.tombstones import Tombstones

Settings = TypeVar("Settings", bound=StageSettings)

_CHANGES = {
    "settings": "its settings changed",
    "model": "the model changed",
    "forgotten": "something was forgotten",
}


class Verdict(NamedTuple):
    is_due: bool
    reason: str


class Stage(ABC, Generic[Settings]):
    """Stages import what they work with only when they run, so that a run with nothing to do is quick."""

    # The inputs whose change makes the stage due at once, whatever its rhythm.
    follows: ClassVar[tuple[str, ...]] = ("settings",)
    needs_threads: ClassVar[bool] = True

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings

    @abstractmethod
    def run(self, changes: set[str]) -> StageRecord:
        """`changes` names the inputs that differ from the last turn's, or all if the stage was forced."""

    def check(self) -> None:
        """Raise UsageError for a setting that could never work."""
        return

    def clear(self) -> None:
        """Empty any output that repeats people's words."""
        return

    def kept_output(self) -> Path | None:
        """What must be made again if it goes missing."""
        return None

    def prerequisites(self) -> tuple[str, ...]:
        """The stages whose failure holds this one back."""
        return ()

    def inputs(self) -> dict[str, str]:
        """A value for each thing that the stage depends on."""
        return {"settings": self.settings_digest(), "dataset": revision_of(self.workspace.dataset)}

    def settings_digest(self) -> str:
        return digest(
            self.settings.model_dump(exclude={"every", "scheduler"}), self.workspace.recipe.permitted
        )

    def judge(self, last: LastTurn | None, inputs: dict[str, str], today: date) -> Verdict:
        if last is None:
            return Verdict(True, "it has not run yet")
        if not last.inputs and self.follows:
            return Verdict(True, "it did not finish last time")
        for name in self.follows:
            if inputs[name] != last.inputs.get(name):
                return Verdict(True, _CHANGES[name])
        if (output := self.kept_output()) and not output.exists():
            return Verdict(True, f"{output.name} is missing")
        # A last day in the future comes from a clock that was wrong, and must not stop the stage for years.
        if last.day and last.day <= today < (due := due_from(self.settings.every, last.day)):
            return Verdict(False, f"not due until {due}")
        return Verdict(False, "nothing new") if inputs == last.inputs else Verdict(True, "it is due")


class FollowingStage(Stage[Settings]):
    """A stage whose output repeats people's words beside a model's guesses."""

    follows = ("forgotten", "model", "settings")

    def inputs(self) -> dict[str, str]:
        forgotten = digest(sorted(Tombstones(self.workspace.dataset).requests))
        return super().inputs() | {"model": self.workspace.shelf.identity, "forgotten": forgotten}


def revision_of(folder: Path) -> str:
    return Dataset(folder).revision() if is_dataset(folder) else ""


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
