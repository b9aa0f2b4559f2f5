"""Define `replytree import`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from replytree.cli.inputs import reads_input
from replytree.cli.terminal import PARTLY_DONE, tell

app = typer.Typer()


@app.command("import")
@reads_input
def import_(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files, or folders of them.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="OUT", help="A dataset to add to, or a .parquet, .csv or .jsonl."),
    ],
    reading: dict[str, Any],
    faults: Annotated[
        Path | None, Option(metavar="FILE.csv", help="List every duplicate, cycle and other fault here.")
    ] = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite", help="Take the input as the newest copy, even if it looks older or removes much."
        ),
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Parse WARC files and saved pages on this Dask cluster.")
    ] = None,
) -> None:
    """Bring in exports, saved pages, WARC files and tables.

    Formats are recognised from their content. A thread that the dataset already has is merged with its new
    copy, so importing twice changes nothing, and an older file never undoes what is newer.
    """
    from replytree.pipeline.jobs.import_files import import_files

    summary = import_files(paths, output, faults=faults, overwrite=overwrite, scheduler=scheduler, **reading)
    tell(summary.sentence)
    if summary.tally.is_partial or summary.threads_held:
        raise typer.Exit(PARTLY_DONE)
