"""Define the commands `evaluate` and `analyze`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from replytree.cli.inputs import In, ModelFile, Permitted, Seed, reads_input
from replytree.cli.selection import selects
from replytree.cli.terminal import show, show_table, tell
from replytree.messages import pluralize

if TYPE_CHECKING:
    import pandas as pd

    from replytree.model.evaluation.results import Evaluation

app = Typer()


_HEADLINE = [
    "comments",
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "p_value",
    "f_edge",
    "path_accuracy",
    "f_pair",
    "ece",
    "coverage_at_90",
]


@app.command()
@reads_input
def evaluate(
    sources: Annotated[list[Path], Argument(metavar="IN...", help="Threads with true reply links.")],
    model: ModelFile = None,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="M...",
            help="Cross-validate one method or several: default, slarts, threadrecon, "
            "threadrecon-svm, seo, wang, elsner, first or last, or with settings: "
            "slarts:without=filter1+filter3.",
        ),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take as true your labels, from the report or `reconstruct --sample`."),
    ] = None,
    predictions: Annotated[
        bool | None,
        Option(help="Score IN's own predicted_parent_id. By default, if it has any and you give no model."),
    ] = None,
    split_by: Annotated[
        str | None, Option(metavar="UNIT", help="thread (the default), time, site, or the input's own split.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", min=2, help="5, or by site one for each.")] = None,
    depth: Annotated[
        int, Option(metavar="N", min=0, help="Show links to this depth; score those below.")
    ] = 0,
    min_comments: Annotated[
        int | None, Option(metavar="N", min=1, help="Leave out smaller threads; 4, or 1 with --labels.")
    ] = None,
    max_comments: Annotated[int | None, Option(metavar="N", min=1, help="Leave out larger threads.")] = None,
    include_seen: Annotated[
        bool, Option("--include-seen", help="Also score threads that the model was trained on.")
    ] = False,
    permitted: Permitted = None,
    seed: Seed = 0,
    all_metrics: Annotated[
        bool, Option("--all-metrics", help="Also show every metric of both papers.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write every figure to .csv or .json, or each prediction to .parquet.",
        ),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Score a model or predictions, or compare methods.

    Every result stands beside the `first` and `last` baselines.
    """
    from replytree.model.method import METHODS
    from replytree.pipeline.jobs import evaluate as evaluating

    # In `--method slarts seo`, the parser takes the second for an input.
    more = [word for word in sources if method and str(word).split(":")[0] in METHODS and not word.exists()]
    evaluation = evaluating.evaluate(
        [source for source in sources if source not in more],
        model,
        methods=[*(method or ()), *map(str, more)],
        labels=labels,
        predictions=predictions,
        include_seen=include_seen,
        output=output,
        split_by=split_by,
        folds=folds,
        depth=depth,
        min_comments=min_comments,
        max_comments=max_comments,
        permitted=permitted or (),
        random_state=seed,
        **reading,
    )
    if as_json:
        show(json.dumps(evaluation.to_dict(), indent=2))
        return
    _show_frame(evaluation.summary[_HEADLINE].dropna(axis="columns", how="all").reset_index())
    _show_breakdown(evaluation)
    if all_metrics:
        _show_all_metrics(evaluation)


@app.command()
@reads_input
@selects
def analyze(
    source: In,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the tables go.")],
    links: Annotated[
        str | None, Option(metavar="true|predicted", help="By default, predicted if IN has predictions.")
    ] = None,
    model: ModelFile = None,
    compare: Annotated[
        bool, Option("--compare", help="Also compare the true reply graph with a reconstructed one.")
    ] = False,
    include_seen: Annotated[
        bool, Option("--include-seen", help="Also compare threads that the model was trained on.")
    ] = False,
    seed: Seed = 0,
    *,
    selecting: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Measure depth, controversy, hubs and the reply graph.

    For predicted links, each measure also has an expected value and a 90% interval.
    """
    from replytree.pipeline.jobs import analyze as analyzing

    analysis = analyzing.analyze(
        source,
        output,
        links=links,
        model=model,
        compare=compare,
        include_seen=include_seen,
        random_state=seed,
        **selecting,
        **reading,
    )
    _show_frame(analysis.sites)
    if analysis.graph_comparison is not None:
        show()
        _show_frame(analysis.graph_comparison.set_index("links").astype(object).T.reset_index(names="graph"))
    threads, authors = pluralize(len(analysis.threads), "thread"), pluralize(len(analysis.authors), "author")
    tell(f"{output}: tables of {threads} and {authors}")


def _show_breakdown(evaluation: "Evaluation") -> None:
    for by, rows in evaluation.breakdown.groupby("by", sort=False):
        table = rows.pivot_table("accuracy", ["group", "comments"], "method", sort=False)
        if by != "fold" and len(table) > 1:
            show()
            _show_frame(table.reset_index().rename(columns={"group": f"accuracy by {by}".replace("_", " ")}))


def _show_all_metrics(evaluation: "Evaluation") -> None:
    for average, table in {"pooled": evaluation.summary, "thread_mean": evaluation.thread_means}.items():
        margins = evaluation.margins(average).reindex(columns=table.columns).map(" ±{:.3f}".format, "ignore")
        figures = table.select_dtypes(float).map("{:.3f}".format, "ignore").astype("string")
        show()
        cells = figures + margins[figures.columns].astype("string").fillna("")
        _show_frame(cells.fillna("-").T.reset_index(names=average))


def _show_frame(table: "pd.DataFrame") -> None:
    show_table(list(table.columns), table.astype(object).to_numpy())
