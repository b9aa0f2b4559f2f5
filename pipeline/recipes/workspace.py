"""Lay out and lock the folder that holds everything a recipe makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from replytree.errors import ReplytreeError
from replytree.files import file_lock, remove_path
from replytree.pipeline.recipes.model_registry import ModelRegistry
from replytree.pipeline.recipes.recipe import Recipe


class Workspace:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.folder, self.dataset = recipe, recipe.folder, recipe.dataset
        self.state = self.folder / "state.json"
        self.runs = self.folder / "runs"
        self.models = self.folder / "models"
        self.evaluation = self.folder / "evaluation.json"
        self.reconstructed = self.folder / "reconstructed"
        self.releases = self.folder / "releases"
        self.parts = self.folder / ".parts"
        self.report = self.folder / "report.html"

    @cached_property
    def registry(self) -> ModelRegistry:
        return ModelRegistry(self.models)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder's lock."""
        try:
            lock = file_lock(self.folder / ".run.lock").acquire()
        except TimeoutError:
            raise ReplytreeError(f"another run is using {self.folder}; wait for it to end") from None
        with lock:
            self._remove_drafts()
            yield

    def _remove_drafts(self) -> None:
        """Delete what a killed run left half written, since it could outlive a `forget`."""
        outputs = (self.state, self.evaluation, self.reconstructed, self.report)
        patterns = [f".{output.name}.*.tmp" for output in outputs]
        patterns += [f"{folder.name}/.*.tmp" for folder in (self.runs, self.models, self.releases)]
        for draft in (draft for pattern in patterns for draft in self.folder.glob(pattern)):
            remove_path(draft)
