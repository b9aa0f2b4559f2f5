"""Compute statistics of reply trees and of the graph between their authors, and write them as tables."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.files import refuse_occupied, replacing
from replytree.model.analysis import corpus_statistics, reply_graphs, tree_statistics
from replytree.model.analysis.graphml import write_graphml
from replytree.model.baselines import Last
from replytree.model.persistence import Model
from replytree.model.threads import Rows, Threads, labels
from replytree.pipeline.jobs.reconstruct import ModelSource, Reconstructor, choose_model
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.store import checked_output, record_output
from replytree.pipeline.writers.tables import write_table
from replytree.progress import progress
from replytree.records import TRUE_SOURCES

# Only a folder with this file may have its tables replaced.
_MARKER = ".analysis"
_COMPARISON_FILES = ("graph_comparison.csv", "reply_graph_reconstructed.graphml")

logger = logging.getLogger("replytree")


@dataclass(frozen=True, repr=False)
class Analysis:
    """Holds the tables of an analysis, which docs/evaluating.md defines."""

    posts: pd.DataFrame
    # With `compare`: each labelled post's parent position: `true`, `reconstructed` and by `last`.
    compared: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return self.sites.round(1).to_string(index=False)

    @cached_property
    def threads(self) -> pd.DataFrame:
        return tree_statistics.thread_statistics(self.posts)

    @cached_property
    def authors(self) -> pd.DataFrame:
        table = tree_statistics.author_statistics(self.posts).join(
            reply_graphs.vertex_statistics(self.graph())
        )
        if self.compared is None:
            return table
        true, reconstructed = self._vertices["true"], self._vertices["reconstructed"]
        errors = reply_graphs.percentage_errors(true, reconstructed)
        return table.join([reconstructed.add_prefix("reconstructed_"), errors.add_suffix("_error")])

    @cached_property
    def sites(self) -> pd.DataFrame:
        return corpus_statistics.site_statistics(self.posts)

    @cached_property
    def parent_positions(self) -> pd.DataFrame:
        by_site = {
            site: corpus_statistics.parent_positions(posts) for site, posts in self.posts.groupby("site")
        }
        return pd.concat(by_site, names=["site", None]).reset_index("site").reset_index(drop=True)

    @cached_property
    def figures(self) -> pd.DataFrame:
        curves = {
            (site, figure.__name__): figure(posts)
            for site, posts in self.posts.groupby("site")
            for figure in corpus_statistics.FIGURES
        }
        for site, authors in self.authors.groupby("site"):
            for degree in ("in_degree", "out_degree"):
                curves[site, degree] = authors[degree].value_counts(normalize=True).sort_index()
        points = [(*names, x, y) for names, curve in curves.items() for x, y in curve.items()]
        return pd.DataFrame(points, columns=["site", "figure", "x", "y"])

    @cached_property
    def graph_comparison(self) -> pd.DataFrame | None:
        if self.compared is None:
            return None
        true = self._vertices["true"]
        rivals = ("reconstructed", "last")
        return pd.DataFrame(
            {"links": name} | reply_graphs.compare_graphs(true, self._vertices[name]) for name in rivals
        )

    def graph(self, links: str | None = None) -> Any:
        """Return a SciPy matrix of how often each row of `authors` answers each other."""
        if links is None or self.compared is None:
            parents = tree_statistics.parent_rows(self.posts)
        else:
            parents = tree_statistics.parent_rows(self.compared, links)
        return reply_graphs.reply_graph(tree_statistics.author_numbers(self.posts), parents)

    @cached_property
    def _vertices(self) -> dict[str, pd.DataFrame]:
        names = ("true", "reconstructed", "last")
        return {name: reply_graphs.vertex_statistics(self.graph(name)) for name in names}


def analyze(
    source: Source,
    output: str | Path | None = None,
    *,
    links: str | None = None,
    model: ModelSource = None,
    compare: bool = False,
    **reading: Any,
) -> Analysis:
    """Measure the trees, and write the tables into the folder `output` if it is given.

    `links` is `true` or `predicted`; by default, predicted given a model or an input with predictions.
    `compare` also reconstructs the threads with their links hidden, and compares the two reply graphs.
    """
    if links not in (None, "true", "predicted"):
        raise UsageError(f"links must be true or predicted, not {links!r}")
    if links == "true" and model is not None and not compare:
        raise UsageError("true links need no model; use --links predicted or --compare")
    if output is not None:
        refuse_occupied(output := checked_output(output, [source]), _MARKER)
    chosen = choose_model(model) if compare or model is not None else None
    links = links or ("true" if compare else "predicted" if model is not None else None)
    posts, compared = [], []
    with progress("Analyzing posts") as advance:
        for batch in filter(len, read_batches(source, ReadOptions(**reading))):
            posts.append(tree_statistics.post_statistics(batch, _parents(batch, links, chosen)))
            compared += [_compared_links(batch, chosen)] if chosen and compare else []
            advance(len(batch.posts))
    if not posts:
        raise InputError("the input has no threads to analyze")
    analysis = Analysis(
        pd.concat(posts, ignore_index=True), pd.concat(compared, ignore_index=True) if compare else None
    )
    _check_links(analysis)
    if output is not None:
        _write(analysis, output)
        record_output([source], output, "analyze")
    return analysis


def _parents(batch: Batch, links: str | None, model: Model | None) -> Rows:
    has_predictions = "predicted_parent_id" in batch.posts.column_names
    if links == "predicted" and (model is not None or not has_predictions):
        return Reconstructor(model or choose_model())(batch).rows_of("predicted_parent_id")
    if has_predictions and links != "true":
        return batch.rows_of("predicted_parent_id")
    return np.where(batch.has_source(TRUE_SOURCES), batch.rows_of("parent_id"), -1)


def _compared_links(batch: Batch, model: Model) -> pd.DataFrame:
    flat, truth = Threads.flat(batch), labels(batch)
    parents = {
        "true": truth,
        "reconstructed": model.method.predict(flat).parent,
        "last": Last().predict(flat).parent,
    }
    positions = {name: np.where(truth < 0, -1, flat.position[rows]) for name, rows in parents.items()}
    return pd.DataFrame(
        {"position": flat.position, "is_seen": model.has_seen(flat)[flat.thread_of_row]} | positions
    )


def _check_links(analysis: Analysis) -> None:
    comments, unlinked = analysis.threads[["comments", "unlinked"]].sum()
    if comments and unlinked == comments:
        raise InputError("no comment has a known parent; use --links predicted")
    if unlinked:
        logger.warning(
            "%s of %s comments have no parent, so no depth either", f"{unlinked:,}", f"{comments:,}"
        )
    if (compared := analysis.compared) is not None:
        if (compared["true"] < 0).all():
            raise InputError("--compare needs true links, and the input has none")
        if seen := compared.loc[compared["position"] == 0, "is_seen"].sum():
            logger.warning(
                "the model was trained on %s of these threads, so its errors are too low", f"{seen:,}"
            )


def _write(analysis: Analysis, folder: Path) -> None:
    with replacing(folder) as draft:
        for name, table in _tables(analysis):
            write_table(pa.Table.from_pandas(table, preserve_index=False), draft / name)
        nodes = analysis.authors[["site", "author", "author_id"]]
        write_graphml(nodes, reply_graphs.edge_list(analysis.graph()), draft / "reply_graph.graphml")
        if analysis.compared is not None:
            write_graphml(
                nodes, reply_graphs.edge_list(analysis.graph("reconstructed")), draft / _COMPARISON_FILES[1]
            )
        (draft / _MARKER).touch()
        for name in _COMPARISON_FILES:
            (folder / name).unlink(missing_ok=True)


def _tables(analysis: Analysis) -> Iterator[tuple[str, pd.DataFrame]]:
    yield from ((f"{name}.parquet", getattr(analysis, name)) for name in ("posts", "threads", "authors"))
    yield from ((f"{name}.csv", getattr(analysis, name)) for name in ("sites", "figures", "parent_positions"))
    if analysis.graph_comparison is not None:
        yield _COMPARISON_FILES[0], analysis.graph_comparison
