"""Run a recipe's `validate`, `publish` and `report` stages."""

from collections import Counter
from pathlib import Path
from typing import Literal

from replytree.errors import UsageError
from replytree.pipeline.arrow.columns import count_values
from replytree.pipeline.crawl import run_history
from replytree.pipeline.recipes import schedule
from replytree.pipeline.recipes.records import StageRecord, unused_path
from replytree.pipeline.recipes.settings import PublishSettings, ReportSettings, StageSettings
from replytree.pipeline.recipes.stage import DerivedOutputStage, Stage, fingerprint, revision_of
from replytree.pipeline.store import Dataset


class ValidateStage(Stage[StageSettings]):
    def run(self, changes: set[str]) -> StageRecord:
        from replytree.pipeline.publish import check_trees

        links: Counter[str] = Counter()
        outcomes: Counter[str] = Counter()
        for batch in Dataset(self.workspace.dataset).batches():
            check_trees(batch)
            sources = batch.posts["parent_source"].filter(batch.is_comment)
            links.update(count_values([sources.fill_null("unknown")]))
            outcomes.update(batch.threads["outcome"].to_pylist())
        summary = f"{outcomes.total():,} valid trees"
        return StageRecord(status="done", summary=summary, details={"links": links, "outcomes": outcomes})


class PublishStage(Stage[PublishSettings]):
    # A release cannot be taken back, so nothing brings one forward.
    triggers = ()
    selects = True

    @property
    def _predictions(self) -> Path | None:
        return self.workspace.reconstructed if self.settings.links == "predicted" else None

    def check(self) -> None:
        from replytree.pipeline.publish.formats import parse_formats
        from replytree.pipeline.publish.release import ReleaseOptions

        given = self.settings.model_dump(include={"license", "split_by", "links", "url"})
        ReleaseOptions(formats=parse_formats(self.settings.format), **given)
        if self._predictions and "reconstruct" not in self.workspace.recipe.stages:
            raise UsageError("predicted links need a [reconstruct] stage")

    def prerequisites(self) -> tuple[str, ...]:
        return ("validate", "reconstruct") if self._predictions else ("validate",)

    def inputs(self) -> dict[str, str]:
        inputs = super().inputs()
        if self._predictions:
            inputs["predictions"] = revision_of(self._predictions)
        return inputs

    def run(self, changes: set[str]) -> StageRecord:
        from replytree.pipeline.publish import publish

        workspace = self.workspace
        release = publish(
            workspace.dataset,
            unused_path(workspace.releases, schedule.now().date().isoformat()),
            predictions=self._predictions,
            permitted=workspace.recipe.permitted,
            **self.settings.model_dump(exclude={"every"}, exclude_none=True),
            **workspace.recipe.selection.as_options(),
        )
        whole = release.statistics.whole
        details = {
            "release": release.folder.name,
            "version": release.version.number,
            "threads": whole.threads,
            "comments": whole.comments,
            "removed": [removal._asdict() for removal in release.removals],
        }
        summary = f"{whole.comments:,} comments in {whole.threads:,} threads: {release.folder}"
        if release.held_sites:
            summary += f"; without the threads that {', '.join(release.held_sites)} may have withdrawn"
        if release.options.dialogues:
            summary += f"; {release.dialogue_summary}"
        status: Literal["partial", "done"] = "partial" if release.is_partial else "done"
        return StageRecord(status=status, summary=summary, details=details)


class ReportStage(DerivedOutputStage[ReportSettings]):
    def kept_output(self) -> Path:
        return self.workspace.report

    def inputs(self) -> dict[str, str]:
        health = {report.url: report.outcome.value for report in run_history(self.workspace.dataset)}
        return super().inputs() | {"health": fingerprint(sorted(health.items()))}

    def clear(self) -> None:
        self.workspace.report.unlink(missing_ok=True)

    def run(self, changes: set[str]) -> StageRecord:
        from replytree.pipeline.report import report

        workspace, model = self.workspace, self.workspace.registry.current()
        report(workspace.dataset, workspace.report, model=model, real_names=self.settings.real_names)
        return StageRecord(status="done", summary=str(workspace.report), details={"model": model.identity})
