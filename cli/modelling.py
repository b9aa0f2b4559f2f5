"""Define the commands `flatten`, `train` and `reconstruct`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from replytree.cli.inputs import In, ModelFile, Permitted, Seed, reads_input
from replytree.cli.selection import selects
from replytree.cli.terminal import tell
from replytree.errors import UsageError
from replytree.messages import pluralize

app = Typer()

Out = Annotated[
    Path,
    Option("--output", "-o", metavar="OUT", help="A .parquet, .csv or .jsonl table, or a dataset folder."),
]


@app.command()
@reads_input
def flatten(
    source: In,
    output: Out,
    depth: Annotated[int, Option(metavar="N", min=0, help="Keep the links down to this depth.")] = 0,
    *,
    reading: dict[str, Any],
) -> None:
    """Hide the reply links, or all those below a depth."""
    from replytree.pipeline.jobs.flatten import flatten_file

    counts = flatten_file(source, output, depth, **reading)
    threads = pluralize(counts["threads"], "thread")
    tell(f"{output}: {threads}; hid {pluralize(counts['hidden'], 'link')}, kept {counts['kept']:,}")


@app.command()
@reads_input
@selects
def train(
    sources: Annotated[list[Path], Argument(metavar="IN...", help="Threads with true reply links.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Annotated[
        str, Option(metavar="M", help="default, slarts, threadrecon, threadrecon-svm, seo, wang or elsner.")
    ] = "default",
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Also learn from your labels, from the report or a sheet.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the bundled model.")
    ] = False,
    weak_labels: Annotated[bool, Option("--weak-labels", help="Also learn from who quotes whom.")] = False,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="A sentence encoder, by Hugging Face name or folder.")
    ] = None,
    permitted: Permitted = None,
    seed: Seed = 0,
    *,
    selecting: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Train a model on threads whose links are known."""
    from replytree.pipeline.jobs import train as training

    model = training.train(
        sources,
        output,
        method=method,
        labels=labels,
        from_scratch=from_scratch,
        weak_labels=weak_labels,
        encoder=encoder,
        permitted=permitted or (),
        random_state=seed,
        **selecting,
        **reading,
    )
    tell(f"{output}: saved {model.identity}")


@app.command()
@reads_input
def reconstruct(
    source: In,
    output: Out,
    model: ModelFile = None,
    method: Annotated[str | None, Option(metavar="M", help="A method that needs no training.")] = None,
    top_k: Annotated[int, Option(metavar="K", min=1, help="Also give the next K-1 likeliest parents.")] = 1,
    min_confidence: Annotated[
        float, Option(metavar="P", min=0, max=1, help="Leave a link empty below this confidence.")
    ] = 0.0,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the links that you labelled in the report or a sheet.")
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Write N comments to label, for `evaluate --labels`.")
    ] = None,
    sheet: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Where the sample goes; else OUT.labels.csv.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Recover reply trees: keep known links, predict the rest."""
    from replytree.pipeline.jobs.reconstruct import Reconstructor, choose_model, reconstruct_file
    from replytree.pipeline.labels.sheet import LabelSheet
    from replytree.pipeline.store import checked_output

    if sheet and not sample:
        raise UsageError("--sheet is for a sample; add --sample N")
    checked_output(output, [model, labels, reading["articles"]])
    reconstructor = Reconstructor(choose_model(model, method), top_k, min_confidence)
    drawn = LabelSheet(sheet or output.resolve().with_suffix(".labels.csv"), sample) if sample else None
    counts = reconstruct_file(source, output, reconstructor, drawn, scheduler, labels, **reading)
    abstained = f", left {counts['abstained']:,} empty" if counts["abstained"] else ""
    tell(
        f"{output}: {pluralize(counts['threads'], 'thread')}; "
        f"kept {pluralize(counts['kept'], 'known link')}, "
        f"filled in {counts['filled']:,} with {reconstructor.model.identity}{abstained}"
    )
    if drawn is not None:
        tell(f"Fill in true_parent for the {len(drawn):,} comments in {drawn.path}, then run:")
        tell("  " + shlex.join(["replytree", "evaluate", str(output), "--labels", str(drawn.path)]))
