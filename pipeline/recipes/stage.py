"""Define the base class of a recipe's stages, and the rule for when one runs."""

import hashlib
from abc import ABC, abstractmethod
from datetime import date
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple, TypeVar

from replytree.pipeline.recipes.records import LastRun, StageRecord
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


class Decision(NamedTuple):
    is_due: bool
    reason: str


class Stage(ABC, Generic[Settings]):
    """Runs one step. Subclasses import heavy code only in `run`, so that an idle run is quick."""

    # The inputs whose change makes the stage due at once, whatever its frequency.
    triggers: ClassVar[tuple[str, ...]] = ("settings",)
    needs_threads: ClassVar[bool] = True
    # Whether the stage works on what `[select]` leaves.
    selects: ClassVar[bool] = False

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings

    @abstractmethod
    def run(self, changes: set[str]) -> StageRecord:
        """Do the work. `changes` names the inputs that differ from last time, or all if it was forced."""

    def check(self) -> None:
        """Raise UsageError for a setting that could never work."""
        return

    def clear(self) -> None:
        """Empty any output that repeats people's words."""
        return

    def kept_output(self) -> Path | None:
        """Return the output that must be made again if it goes missing."""
        return None

    def prerequisites(self) -> tuple[str, ...]:
        """Return the stages whose failure holds this one back."""
        return ()

    def inputs(self) -> dict[str, str]:
        """Return a value for each thing that the stage depends on."""
        return {"settings": self.settings_fingerprint(), "dataset": revision_of(self.workspace.dataset)}

    def settings_fingerprint(self) -> str:
        recipe = self.workspace.recipe
        selection = [recipe.selection.as_options()] if self.selects and recipe.selection else []
        return fingerprint(
            self.settings.model_dump(exclude={"every", "scheduler"}), recipe.permitted, *selection
        )

    def decide(self, last: LastRun | None, inputs: dict[str, str], today: date) -> Decision:
        if last is None:
            return Decision(True, "it has not run yet")
        if not last.inputs and self.triggers:
            return Decision(True, "it did not finish last time")
        for name in self.triggers:
            if inputs[name] != last.inputs.get(name):
                return Decision(True, _CHANGES[name])
        if (output := self.kept_output()) and not output.exists():
            return Decision(True, f"{output.name} is missing")
        # A last day in the future comes from a clock that was wrong, and must not stop the stage for years.
        if last.day and last.day <= today < (due := due_from(self.settings.every, last.day)):
            return Decision(False, f"not due until {due}")
        return Decision(False, "nothing new") if inputs == last.inputs else Decision(True, "it is due")


class DerivedOutputStage(Stage[Settings]):
    """Runs at once after a `forget` or a new model, as its output holds text and predictions."""

    triggers = ("forgotten", "model", "settings")

    def inputs(self) -> dict[str, str]:
        forgotten = fingerprint(sorted(Tombstones(self.workspace.dataset).requests))
        return super().inputs() | {"model": self.workspace.registry.identity, "forgotten": forgotten}


def revision_of(folder: Path) -> str:
    return Dataset(folder).revision() if is_dataset(folder) else ""


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
