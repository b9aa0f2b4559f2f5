"""Run the stages `train`, `evaluate` and `reconstruct` of a recipe."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.files import replacing
from replytree.model.method_spec import parse_method
from replytree.model.persistence import Model
from replytree.pipeline.recipes.records import StageRecord
from replytree.pipeline.recipes.settings import EvaluateSettings, ReconstructSettings, TrainSettings
from replytree.pipeline.recipes.stage import DerivedOutputStage, Stage
from replytree.pipeline.recipes.workspace import Workspace
from replytree.pipeline.store import Dataset, is_dataset, record_output

if TYPE_CHECKING:
    from replytree.pipeline.recipes.promotion import ChallengerResult


class TrainStage(Stage[TrainSettings]):
    selects = True

    def check(self) -> None:
        self._starting_model()

    def prerequisites(self) -> tuple[str, ...]:
        return ("validate",)

    def inputs(self) -> dict[str, str]:
        return super().inputs() | {"pinned": self.workspace.registry.index.pinned or ""}

    def run(self, changes: set[str]) -> StageRecord:
        from replytree.pipeline.jobs.train import training_set
        from replytree.pipeline.recipes.promotion import try_challenger

        workspace, settings = self.workspace, self.settings
        if pinned := workspace.registry.index.pinned:
            return StageRecord(status="skipped", summary=f"{pinned} is pinned")
        batch = training_set(_selected(workspace), workspace.recipe.permitted, settings.weak_labels)
        current, start = workspace.registry.current(), self._starting_model()
        result = try_challenger(current, start, batch, settings.held_out, settings.weak_labels)
        if result is None:
            return StageRecord(
                status="skipped", summary="too few new threads with true links to judge a model on"
            )
        return self._decide(result, current.identity)

    def _starting_model(self) -> Model:
        from replytree.pipeline.jobs.train import starting_model

        settings = self.settings
        return starting_model(settings.method, settings.from_scratch, settings.encoder, settings.seed)

    def _decide(self, result: "ChallengerResult", current: str) -> StageRecord:
        registry, challenger = self.workspace.registry, result.challenger.identity
        new, old = result.mean_accuracy("challenger"), result.mean_accuracy("current")
        if challenger == current:
            summary = f"kept {current}: training gave the same model"
        elif registry.was_rolled_back(challenger):
            summary = f"kept {current}: training gave {challenger}, which was rolled back"
        elif sites := result.sites_without_root("challenger"):
            summary = (
                f"kept {current}: {challenger} avoids the root on {', '.join(sites)}, whose labels omit it"
            )
        elif result.is_promotable:
            registry.promote(result.challenger, new, old)
            record_output([self.workspace.dataset], registry.path_of(challenger), "train")
            summary = f"promoted {challenger}: accuracy {new:.3f} against {old:.3f}"
        else:
            summary = f"kept {current}: accuracy {old:.3f} against {new:.3f} for {challenger}"
        details = {
            "promoted": registry.identity != current,
            "current": {"model": current, "accuracy": old},
            "challenger": {"model": challenger, "accuracy": new, "facts": result.challenger.facts},
            "sites": result.sites.to_dict("index"),
        }
        return StageRecord(status="done", summary=summary, details=details)


class EvaluateStage(Stage[EvaluateSettings]):
    selects = True

    def check(self) -> None:
        for method in self.settings.methods:
            parse_method(method)

    def prerequisites(self) -> tuple[str, ...]:
        return ("validate",)

    def inputs(self) -> dict[str, str]:
        return super().inputs() | {"model": self.workspace.registry.identity}

    def run(self, changes: set[str]) -> StageRecord:
        from replytree.pipeline.jobs.evaluate import Protocol, cross_validate, named_methods, score_models

        workspace, model = self.workspace, self.workspace.registry.current()
        batches, evaluations = _selected(workspace), {}
        # A selection that leaves nothing fails here, and is not taken for a lack of new threads.
        batches = chain([next(batches)], batches)
        try:
            evaluations["model"] = score_models({model.identity: model}, batches, Protocol())
        except InputError:
            if not self.settings.methods:
                return StageRecord(status="skipped", summary="no thread with true links is new to the model")
        if self.settings.methods:
            evaluations["methods"] = cross_validate(
                named_methods(self.settings.methods),
                _selected(workspace),
                Protocol(),
                permitted=workspace.recipe.permitted,
            )
        tables = {name: evaluation.to_dict() for name, evaluation in evaluations.items()}
        with replacing(workspace.evaluation) as draft:
            draft.write_text(json.dumps(tables, indent=2) + "\n")
        headlines = {name: _headlines(table["methods"]) for name, table in tables.items()}
        scores = next(iter(headlines.values()))
        accuracies = ", ".join(f"{name} {figures['accuracy']:.3f}" for name, figures in scores.items())
        summary = f"accuracy on {next(iter(scores.values()))['comments']:,} comments: {accuracies}"
        return StageRecord(status="done", summary=summary, details=headlines)


class ReconstructStage(DerivedOutputStage[ReconstructSettings]):
    def kept_output(self) -> Path:
        return self.workspace.reconstructed

    def check(self) -> None:
        if self.workspace.dataset == self.workspace.reconstructed:
            raise UsageError(f"its output would replace the dataset, {self.workspace.dataset}")

    def clear(self) -> None:
        from replytree.pipeline.writers.derived import write_derived

        if is_dataset(self.workspace.reconstructed):
            write_derived([], self.workspace.dataset, self.workspace.reconstructed, "reconstruct")

    def run(self, changes: set[str]) -> StageRecord:
        from replytree.pipeline.jobs.reconstruct import Reconstructor, reconstruct_file
        from replytree.pipeline.recipes.updating import update_reconstruction

        workspace, settings, model = self.workspace, self.settings, self.workspace.registry.current()
        reconstructor = Reconstructor(model, settings.top_k, settings.min_confidence)
        only_posts_changed = changes == {"dataset"} and is_dataset(workspace.reconstructed)
        rebuild = update_reconstruction if only_posts_changed else reconstruct_file
        counts = rebuild(
            workspace.dataset, workspace.reconstructed, reconstructor, scheduler=settings.scheduler
        )
        summary = f"kept {counts['kept']:,} known links, filled in {counts['filled']:,} with {model.identity}"
        return StageRecord(status="done", summary=summary, details={"model": model.identity, **counts})


def _selected(workspace: Workspace) -> Iterator[Batch]:
    from replytree.pipeline.selection.view import select

    return select(Dataset(workspace.dataset).batches(), workspace.recipe.selection)


def _headlines(methods: dict[str, Any]) -> dict[str, dict[str, Any]]:
    kept = ("threads", "comments", "accuracy", "accuracy_low", "accuracy_high", "f_edge", "ece")
    return {name: {figure: figures[figure] for figure in kept} for name, figures in methods.items()}
