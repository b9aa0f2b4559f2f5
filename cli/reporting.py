"""Define the command `report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from replytree.cli.inputs import In, ModelFile, reads_input
from replytree.cli.terminal import tell

app = Typer()


@app.command()
@reads_input
def report(
    source: In,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    model: ModelFile = None,
    real_names: Annotated[bool, Option("--real-names", help="Show authors' names, not pseudonyms.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Write one HTML file with a thread reader and charts."""
    from replytree.pipeline.report import report as write_report

    written = write_report(source, output, model=model, real_names=real_names, **reading)
    tell(f"Open {written.resolve().as_uri()}")
