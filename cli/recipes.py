"""Define the commands `init`, `run` and `models`."""

import json
import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from replytree.cli.terminal import PARTLY_DONE, show, show_table, tell
from replytree.errors import UsageError

if TYPE_CHECKING:
    from replytree.pipeline.recipes.model_registry import ModelRegistry
    from replytree.pipeline.recipes.records import RunRecord

app = Typer()

RecipePath = Annotated[Path, Argument(metavar="RECIPE.toml", help="A recipe, such as `init` writes.")]


@app.command()
def init(
    urls: Annotated[list[str], Argument(metavar="URL...", help="Sites, sections or threads.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.toml", help="The recipe to write.")
    ] = Path("recipe.toml"),
) -> None:
    """Write a starter recipe for these sites."""
    from replytree.pipeline.recipes.template import write_template

    write_template(urls, output)
    tell(f"Wrote {output}. Add your contact to it, then run:")
    tell(f"  replytree run {shlex.quote(str(output))}")


@app.command()
def run(
    recipe: RecipePath,
    force: Annotated[
        list[str] | None, Option(metavar="STAGE", help="Run this stage even if it is not due.")
    ] = None,
    accept_loss: Annotated[
        bool, Option("--accept-loss", help="Crawl now, and take a large loss that was held back as real.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the recipe, and say what is due.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the record of the run.")] = False,
) -> None:
    """Do what a recipe has due, by hand or every night.

    The stages are crawl, validate, train, evaluate, reconstruct, publish and report. One with nothing new is
    skipped, and one that failed is taken up by the next run.
    """
    from replytree.pipeline.recipes import runner

    if dry_run:
        if as_json:
            raise UsageError("a dry run makes no record, so it takes no --json")
        decisions = runner.plan(recipe, force=force or ()).items()
        show_table(
            ["stage", "due", "why"], ([name, "yes" if due else "no", why] for name, (due, why) in decisions)
        )
        return
    if quiet:
        logging.getLogger("replytree").setLevel(logging.WARNING)
    record = runner.run(recipe, force=force or (), accept_loss=accept_loss)
    if as_json:
        show(json.dumps(record.model_dump(mode="json"), indent=2))
    elif not quiet:
        rows = (
            [name, each.status, f"{each.seconds:.1f}", each.summary] for name, each in record.stages.items()
        )
        show_table(["stage", "status", "seconds", "summary"], rows)
        if waiting := [name for name, each in record.stages.items() if each.summary.startswith("not due")]:
            tell(f"To run a stage before it is due, add --force {waiting[-1]}, or another's name.")
    _exit_for(record)


@app.command()
def models(
    recipe: RecipePath,
    pin: Annotated[
        str | None, Option(metavar="MODEL", help="Use only this: a listed model, a file, current or bundled.")
    ] = None,
    unpin: Annotated[bool, Option("--unpin", help="Let training replace the model again.")] = False,
    rollback: Annotated[bool, Option("--rollback", help="Undo the latest promotion.")] = False,
) -> None:
    """List a recipe's models, pin one, or roll back."""
    from replytree.pipeline.recipes.recipe import load_recipe
    from replytree.pipeline.recipes.workspace import Workspace

    changes = sum([pin is not None, unpin, rollback])
    if changes > 1:
        raise UsageError("give only one of --pin, --unpin and --rollback")
    workspace = Workspace(load_recipe(recipe))
    if changes:
        with workspace.locked():
            if pin is not None:
                workspace.registry.pin(pin)
            elif unpin:
                workspace.registry.unpin()
            else:
                workspace.registry.roll_back()
        tell(f"The next run uses {workspace.registry.identity} for reconstructed links and the report.")
    _show_models(workspace.registry)


def _exit_for(record: "RunRecord") -> None:
    for name, stage in record.stages.items():
        if stage.status == "failed":
            tell(f"error: {name} failed: {stage.summary}")
    if record.status != "done":
        raise Exit(PARTLY_DONE if record.status == "partial" else 1)


def _show_models(registry: "ModelRegistry") -> None:
    from replytree.model.bundled import bundled_identity

    rows: dict[str, list[object]] = {bundled_identity(): ["bundled", None, None]}
    for each in registry.index.promotions:
        origin = f"promoted {each.promoted_at:%Y-%m-%d}" + (", rolled back" if each.rolled_back else "")
        rows[each.model] = [origin, each.accuracy, each.replaced_accuracy]
    for path in sorted(registry.folder.glob("*.model")):
        rows.setdefault(path.stem, ["given", None, None])
    use = "pinned" if registry.index.pinned else "current"
    show_table(
        ["model", "use", "origin", "accuracy", "against"],
        ([model, use if model == registry.identity else None, *row] for model, row in rows.items()),
    )
