"""Run a recipe's stages in order, and record the result of each."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from replytree.errors import ReplytreeError, UsageError
from replytree.pipeline.recipes import schedule
from replytree.pipeline.recipes.advice import for_recipe, logging_for_recipe
from replytree.pipeline.recipes.crawl_stage import CrawlStage
from replytree.pipeline.recipes.model_stages import EvaluateStage, ReconstructStage, TrainStage
from replytree.pipeline.recipes.output_stages import PublishStage, ReportStage, ValidateStage
from replytree.pipeline.recipes.recipe import error_context, load_recipe
from replytree.pipeline.recipes.records import LastRun, RunRecord, StageRecord, State, unused_path
from replytree.pipeline.recipes.stage import Decision, Stage
from replytree.pipeline.recipes.workspace import Workspace
from replytree.pipeline.selection.language import check_languages
from replytree.pipeline.store import Dataset, is_dataset

STAGES: dict[str, type[Stage[Any]]] = {
    "crawl": CrawlStage,
    "validate": ValidateStage,
    "train": TrainStage,
    "evaluate": EvaluateStage,
    "reconstruct": ReconstructStage,
    "publish": PublishStage,
    "report": ReportStage,
}

logger = logging.getLogger("replytree")


def run(recipe: str | Path, *, force: str | Collection[str] = (), accept_loss: bool = False) -> RunRecord:
    """Do the stages that are due, and those named in `force`.

    `accept_loss` crawls now, and takes a large loss that was held back as real.
    A mistake in the recipe raises an error. A stage that fails does not: see the record's `status`.
    """
    return _Run(recipe, force, accept_loss).execute()


def plan(recipe: str | Path, *, force: str | Collection[str] = ()) -> dict[str, Decision]:
    """Check a recipe, and say which stages are due as things stand. Nothing is fetched or written."""
    planned = _Run(recipe, force)
    return {name: planned.decide(name, stage.inputs()) for name, stage in planned.stages.items()}


class _Run:
    def __init__(self, path: str | Path, force: str | Collection[str], accept_loss: bool = False) -> None:
        self._path, recipe = path, load_recipe(path, accept_loss=accept_loss)
        self._workspace = Workspace(recipe)
        self._forced = {force} if isinstance(force, str) else set(force)
        self._forced |= {"crawl"} if accept_loss else set()
        self._state = State.load(self._workspace.state)
        self._record = RunRecord(recipe=str(recipe.path), started_at=schedule.now())
        self.stages = {
            name: STAGES[name](self._workspace, settings) for name, settings in recipe.stages.items()
        }
        self._check()

    def _check(self) -> None:
        for name in sorted(self._forced - self.stages.keys()):
            raise UsageError(f"{self._path} has no stage {name!r}; choose from {', '.join(self.stages)}")
        if "crawl" not in self.stages:
            Dataset(self._workspace.dataset)
        for name, stage in self.stages.items():
            last = self._state.stages.get(name)
            # Checking imports heavy code, and settings that have run before were checked then.
            if last is None or last.inputs.get("settings") != stage.settings_fingerprint():
                with error_context(f"{self._path}: [{name}]"):
                    stage.check()
                if stage.selects:
                    with error_context(f"{self._path}: [select]"):
                        check_languages(self._workspace.recipe.selection.language)

    def decide(self, name: str, inputs: dict[str, str]) -> Decision:
        if name in self._forced:
            return Decision(True, "it was forced")
        return self.stages[name].decide(self._state.stages.get(name), inputs, self._record.started_at.date())

    def execute(self) -> RunRecord:
        with self._workspace.locked(), logging_for_recipe():
            # Another run may have ended since the check.
            self._state = State.load(self._workspace.state)
            return self._run_stages()

    def _run_stages(self) -> RunRecord:
        record, started = self._record, time.monotonic()
        path = unused_path(self._workspace.runs, f"{record.started_at:%Y-%m-%dT%H%M%SZ}", ".json")
        for name in self.stages:
            record.save(path)
            stage_started = time.monotonic()
            try:
                record.stages[name] = self._run_stage(name)
            except (ReplytreeError, OSError, MemoryError) as error:
                cause = " ".join((str(error) or "out of memory").split())
                record.stages[name] = StageRecord(status="failed", summary=for_recipe(cause))
            record.stages[name].seconds = round(time.monotonic() - stage_started, 3)
        statuses = {stage.status for stage in record.stages.values()}
        record.status = "failed" if "failed" in statuses else "partial" if "partial" in statuses else "done"
        with suppress(ReplytreeError):  # A stage has reported it.
            record.model = self._workspace.registry.identity
            record.threads, record.comments = _count_stored(self._workspace.dataset)
        record.seconds = round(time.monotonic() - started, 3)
        record.save(path)
        return record

    def _run_stage(self, name: str) -> StageRecord:
        stage, inputs = self.stages[name], self.stages[name].inputs()
        if not (decision := self.decide(name, inputs)).is_due:
            return StageRecord(status="skipped", summary=decision.reason)
        for earlier, result in self._record.stages.items():
            if result.status == "failed" and earlier in stage.prerequisites():
                return StageRecord(status="skipped", summary=f"waits for {earlier}, which failed")
        last = self._state.stages.get(name, LastRun(day=None, inputs={}))
        # Until the stage ends, its output matches no inputs.
        self._remember(name, LastRun(day=last.day, inputs={}))
        changes = {each for each in inputs if name in self._forced or inputs[each] != last.inputs.get(each)}
        is_empty = stage.needs_threads and not _count_stored(self._workspace.dataset)[0]
        if is_empty or inputs.get("forgotten") != last.inputs.get("forgotten"):
            stage.clear()
        if is_empty:
            result = StageRecord(status="skipped", summary="the dataset has no threads")
        else:
            logger.info("Starting %s: %s", name, decision.reason)
            result = stage.run(changes)
        if result.status != "failed":
            day = last.day if result.status == "skipped" else self._record.started_at.date()
            self._remember(name, LastRun(day=day, inputs=inputs))
        return result

    def _remember(self, name: str, last_run: LastRun) -> None:
        self._state.stages[name] = last_run
        self._state.save(self._workspace.state)


def _count_stored(dataset: Path) -> tuple[int, int]:
    """Count the dataset's threads and comments."""
    if not is_dataset(dataset):
        return 0, 0
    threads = Dataset(dataset).threads()
    return len(threads), pc.sum(threads["comments_found"], min_count=0).as_py()
