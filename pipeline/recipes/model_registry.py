"""Keep the models that a recipe has used, and record which of them is current."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field, StringConstraints

from replytree.errors import UsageError
from replytree.json_file import JsonFile
from replytree.model.bundled import BUNDLED_PATH, bundled_identity
from replytree.pipeline.recipes import schedule

if TYPE_CHECKING:
    from replytree.model.persistence import Model

Identity = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]


class Promotion(BaseModel):
    model: Identity
    promoted_at: datetime
    # Mean accuracy over sites on the same recent threads: its own, and that of the model it replaced.
    accuracy: float
    replaced_accuracy: float
    rolled_back: bool = False


class RegistryIndex(JsonFile):
    promotions: list[Promotion] = Field(default_factory=list)
    pinned: Identity | None = None


class ModelRegistry:
    """Chooses the pinned model, else the last promoted and not rolled back, else the bundled one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = RegistryIndex.load(folder / "index.json")

    @property
    def identity(self) -> str:
        return self._chosen() or bundled_identity()

    @cached_property
    def bundled(self) -> "Model":
        return _load(BUNDLED_PATH)

    def current(self) -> "Model":
        return _load(self.path_of(chosen)) if (chosen := self._chosen()) else self.bundled

    def path_of(self, identity: str) -> Path:
        return self.folder / f"{identity}.model"

    def was_rolled_back(self, identity: str) -> bool:
        return any(each.model == identity and each.rolled_back for each in self.index.promotions)

    def promote(self, model: "Model", accuracy: float, replaced_accuracy: float) -> None:
        model.save(self.path_of(model.identity))
        self.index.promotions.append(
            Promotion(
                model=model.identity,
                promoted_at=schedule.now(),
                accuracy=accuracy,
                replaced_accuracy=replaced_accuracy,
            )
        )
        self._save()

    def roll_back(self) -> None:
        if self.index.pinned:
            raise UsageError(f"{self.index.pinned} is pinned; use --unpin, or pin another model")
        if not (standing := self._standing()):
            raise UsageError("there is nothing to roll back: the bundled model is in use")
        standing[-1].rolled_back = True
        self._save()

    def pin(self, name: str) -> None:
        """Use only this model. It is copied, so that no upgrade or change to its file can alter it."""
        model = self._find(name)
        if not self.path_of(model.identity).exists():
            model.save(self.path_of(model.identity))
        self.index.pinned = model.identity
        self._save()

    def unpin(self) -> None:
        self.index.pinned = None
        self._save()

    def _find(self, name: str) -> "Model":
        if name == "current":
            return self.current()
        if Path(name).is_file():
            return _load(Path(name))
        kept = sorted(path for path in self.folder.glob("*.model") if path.stem.startswith(name))
        if len(kept) == 1:
            return _load(kept[0])
        if name in ("bundled", bundled_identity()):
            return self.bundled
        if kept:
            raise UsageError(f"{name!r} could be any of {', '.join(path.stem for path in kept)}")
        raise UsageError(f"there is no model {name!r}; give a listed one, a model file, current or bundled")

    def _chosen(self) -> str | None:
        return self.index.pinned or next((each.model for each in reversed(self._standing())), None)

    def _standing(self) -> list[Promotion]:
        return [each for each in self.index.promotions if not each.rolled_back]

    def _save(self) -> None:
        self.index.save(self.folder / "index.json")


def _load(path: Path) -> "Model":
    # Imported late, as a list of models and an idle run need only their names.
    from replytree.model.persistence import Model

    return Model.load(path)
