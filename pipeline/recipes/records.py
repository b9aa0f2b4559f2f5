"""Define the JSON files in which a recipe's folder records its runs."""

import platform
from datetime import date
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, Field

from replytree.json_file import JsonFile

_LIBRARIES = ("replytree", "scrapy", "pyarrow", "numpy", "scikit-learn")


class LastRun(BaseModel):
    # None while the stage has never found anything to do.
    day: date | None
    # A value for each thing that the stage depends on, as it was when the stage began. Empty if it failed.
    inputs: dict[str, str]


class State(JsonFile):
    stages: dict[str, LastRun] = Field(default_factory=dict)


class StageRecord(BaseModel):
    status: Literal["done", "partial", "skipped", "failed"]
    summary: str
    seconds: float = 0.0
    details: dict[str, Any] = {}


class RunRecord(JsonFile):
    """Records one run. It is saved after every stage, so that of a killed run stays `unfinished`."""

    recipe: str
    started_at: AwareDatetime
    status: Literal["done", "partial", "failed", "unfinished"] = "unfinished"
    seconds: float = 0.0
    # The model in use, and the size of the dataset, when the run ended.
    model: str | None = None
    threads: int = 0
    comments: int = 0
    stages: dict[str, StageRecord] = Field(default_factory=dict)
    versions: dict[str, str] = Field(
        default_factory=lambda: (
            {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
        )
    )

    def __str__(self) -> str:
        stages = (f"  {name}: {stage.status}: {stage.summary}" for name, stage in self.stages.items())
        return "\n".join([f"{self.status}: {self.threads:,} threads, {self.comments:,} comments", *stages])

    __repr__ = __str__


def unused_path(folder: Path, name: str, suffix: str = "") -> Path:
    """Return a free path, with `_2`, `_3` and so on after the name if it is taken."""
    paths = (folder / f"{name}{ending}{suffix}" for ending in chain([""], (f"_{n}" for n in count(2))))
    return next(path for path in paths if not path.exists())
