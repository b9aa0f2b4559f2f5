"""Compute statistics of reply trees and of the graph between their authors, and write them as tables."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.files import refuse_occupied, replacing
from replytree.messages import pluralize
from replytree.model.analysis import tree_statistics
from replytree.model.analysis.graphml import write_graphml
from replytree.model.analysis.tree_sampling import ParentDistribution
from replytree.model.baselines import Last
from replytree.model.method import checked_prediction
from replytree.model.persistence import Model
from replytree.model.threads import Threads, labels
from replytree.pipeline.analysis.probabilities import CANDIDATES, parent_distribution
from replytree.pipeline.analysis.tables import Analysis as Analysis
from replytree.pipeline.jobs.reconstruct import ModelSource, Reconstructor, choose_model
from replytree.pipeline.labels.stored import has_predictions, is_predicted, stored_confidence
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.view import select
from replytree.pipeline.store import checked_output, record_output
from replytree.pipeline.writers.tables import write_table
from replytree.progress import progress
from replytree.records import TRUE_SOURCES
from replytree.schema import INPUT_ROW, POSTS, prediction_columns

# Only a folder with this file may have its tables replaced.
_MARKER = ".analysis"
_COMPARISON_FILES = ("graph_comparison.csv", "reply_graph_reconstructed.graphml")

logger = logging.getLogger("replytree")


def analyze(
    source: Source,
    output: str | Path | None = None,
    *,
    links: str | None = None,
    model: ModelSource = None,
    compare: bool = False,
    include_seen: bool = False,
    random_state: int = 0,
    **reading: Any,
) -> Analysis:
    """Measure the trees, and write the tables into the folder `output` if it is given.

    Args:
        source: the threads to measure.
        output: a new folder, or an earlier analysis.
        links: `true` or `predicted`. By default, predicted if there is a model or a stored prediction.
        model: the model that predicts links; by default the bundled one.
        compare: also reconstruct the threads with their links hidden, and compare the two reply graphs.
        include_seen: also compare the threads that the model was trained on, which makes its errors too low.
        random_state: the seed with which trees are drawn.
        **reading: the options of reading and of selection, such as `timezone` and `language`.
    """
    if links not in (None, "true", "predicted"):
        raise UsageError(f"links must be true or predicted, not {links!r}")
    if links == "true" and model is not None and not compare:
        raise UsageError("true links need no model; use --links predicted or --compare")
    if output is not None:
        refuse_occupied(output := checked_output(output, [source]), _MARKER)
    chosen = choose_model(model) if compare or model is not None else None
    links = links or ("true" if compare else "predicted" if model is not None else None)
    selection, parts = Selection.pop(reading), []
    with progress("Analyzing posts") as advance:
        for batch in filter(len, select(read_batches(source, ReadOptions(**reading)), selection)):
            compared = _compared_links(batch, chosen, include_seen) if chosen and compare else None
            parts.append(replace(analyze_batch(batch, links, chosen), compared=compared))
            advance(len(batch.posts))
    if not parts:
        raise InputError("the input has no threads to analyze")
    analysis = _joined(parts, random_state)
    del parts
    _check_links(analysis)
    _check_comparison(analysis, include_seen)
    if output is not None:
        _write(analysis, output)
        record_output([source], output, "analyze")
    return analysis


def analyze_batch(batch: Batch, links: str | None = None, model: Model | None = None) -> Analysis:
    """Measure one batch, by its true links, its stored predictions or those of a model."""
    if links == "predicted" and (model is not None or not has_predictions(batch)):
        batch = with_candidates(batch, model or choose_model())
    distribution = None
    if has_predictions(batch) and links != "true":
        distribution = parent_distribution(batch)
        parents, confidence = distribution.parents, np.where(is_predicted(batch), stored_confidence(batch), 1)
    else:
        parents = np.where(batch.has_source(TRUE_SOURCES), batch.rows_of("parent_id"), -1)
        confidence = np.ones(len(parents))
    posts = tree_statistics.post_statistics(batch, parents)
    posts["confidence"] = np.where(parents < 0, np.nan, confidence)
    posts["score"] = batch.posts["score"].to_pandas(types_mapper=_nullable)
    own = {}
    if batch.threads["section"].null_count < len(batch):
        own["section"] = batch.threads["section"].take(batch.thread_of_row)
    for name in batch.posts.column_names:
        if name not in (*POSTS.names, *prediction_columns(batch.posts.column_names), INPUT_ROW):
            own[f"original_{name}" if name in posts else name] = batch.posts[name]
    posts = posts.assign(**{name: column.to_pandas(types_mapper=_nullable) for name, column in own.items()})
    return Analysis(posts, distribution=distribution, own_columns=tuple(own))


def with_candidates(batch: Batch, model: Model) -> Batch:
    """Reconstruct, with the alternatives from which trees are drawn if the method gives any."""
    return Reconstructor(model, CANDIDATES if "top_k" in model.method.get_params() else 1)(batch)


def _nullable(kind: pa.DataType) -> Any:
    """Choose types in which a missing value turns no integer into a float."""
    return {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}.get(kind)


def _joined(parts: Sequence[Analysis], random_state: int) -> Analysis:
    compared = [part.compared for part in parts if part.compared is not None]
    return Analysis(
        pd.concat([part.posts for part in parts], ignore_index=True),
        pd.concat(compared, ignore_index=True) if compared else None,
        ParentDistribution.concat([part.parents for part in parts]),
        tuple(dict.fromkeys(name for part in parts for name in part.own_columns)),
        random_state,
    )


def _compared_links(batch: Batch, model: Model, include_seen: bool) -> pd.DataFrame:
    flat, truth = Threads.flat(batch), labels(batch)
    is_seen = (model.has_seen(flat) & batch.any_by_thread(truth >= 0))[flat.thread_of_row]
    truth[is_seen & (not include_seen)] = -1
    picked = np.flatnonzero(batch.any_by_thread(truth >= 0))
    threads, rows = flat.take(picked), flat.rows(picked)
    positions = {"true": flat.position[truth]}
    for name, method in {"reconstructed": model.method, "last": Last()}.items():
        positions[name] = np.full(len(truth), -1)
        positions[name][rows] = threads.position[checked_prediction(method, threads).parent]
    return pd.DataFrame(
        {"position": flat.position, "is_seen": is_seen}
        | {name: np.where(truth < 0, -1, each) for name, each in positions.items()}
    )


def _check_links(analysis: Analysis) -> None:
    parents, comments = analysis.parents, int((analysis.posts["position"] > 0).sum())
    is_unlinked = ((analysis.posts["position"] > 0) & analysis.posts["parent_position"].isna()).to_numpy()
    abstained = int(is_unlinked[parents.rows].sum())
    unlinked = int(is_unlinked.sum()) - abstained
    if comments and unlinked == comments:
        raise InputError("no comment has a known parent; use --links predicted")
    if unlinked:
        logger.warning(
            "%s of %s comments have no parent, so no depth either; --links predicted estimates their threads",
            f"{unlinked:,}",
            f"{comments:,}",
        )
    elif not parents.is_complete.all():
        logger.warning(
            "predictions without a confidence give no expected values, and their one tree is biased"
        )
    if abstained:
        logger.info(
            "Where the %s left a link empty, only the expected values are given",
            pluralize(abstained, "abstention"),
        )


def _check_comparison(analysis: Analysis, include_seen: bool) -> None:
    if (compared := analysis.compared) is None:
        return
    count = int(compared.loc[compared["position"] == 0, "is_seen"].sum())
    seen = pluralize(count, "thread")
    if (compared["true"] < 0).all():
        if count:
            raise InputError(
                f"nothing to compare: the model was trained on all of the {seen} with true links"
            )
        raise InputError("--compare needs true links, and the input has none")
    if count and include_seen:
        logger.warning("the model was trained on %s of those compared, so its errors are too low", seen)
    elif count:
        logger.warning("The comparison leaves out %s that the model was trained on", seen)


def _write(analysis: Analysis, folder: Path) -> None:
    with replacing(folder) as draft:
        for name, table in _tables(analysis):
            write_table(pa.Table.from_pandas(table, preserve_index=False), draft / name)
        nodes = analysis.authors.assign(label=analysis.labels)
        named_by_nodes = ["site", "source_author", "target_author"]
        write_graphml(nodes, analysis.edges.drop(columns=named_by_nodes), draft / "reply_graph.graphml")
        if analysis.compared is not None:
            edges = analysis.edges_of("reconstructed").drop(columns=named_by_nodes)
            write_graphml(nodes, edges, draft / _COMPARISON_FILES[1])
        (draft / _MARKER).touch()
        for name in _COMPARISON_FILES:
            (folder / name).unlink(missing_ok=True)


def _tables(analysis: Analysis) -> Iterator[tuple[str, pd.DataFrame]]:
    yield from ((f"{name}.parquet", getattr(analysis, name)) for name in ("posts", "threads", "authors"))
    yield from ((f"{name}.csv", getattr(analysis, name)) for name in ("sites", "figures", "parent_positions"))
    yield "reply_edges.csv", analysis.edges
    if analysis.graph_comparison is not None:
        yield _COMPARISON_FILES[0], analysis.graph_comparison
