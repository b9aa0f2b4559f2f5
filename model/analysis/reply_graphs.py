"""Build the graph of who answers whom, and compare two such graphs (Aumayr et al. 2011, section 4.6)."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import rel_entr

from replytree.model.constraints import Mask
from replytree.model.threads import Rows

# Below this total degree, one link makes a large percentage.
LEAST_DEGREE = 10
_VERTICES_AT_ONCE = 500


def reply_graph(author: Rows, parents: Rows) -> csr_array:
    """Count how often each author answers each other. Anonymous posts and self-replies make no edge."""
    is_edge = _is_edge(author, parents)
    size = author.max(initial=-1) + 1
    return csr_array((np.ones(is_edge.sum(), int), (author[is_edge], author[parents[is_edge]])), (size, size))


def edge_table(posts: pd.DataFrame, author: Rows, parents: Rows) -> pd.DataFrame:
    """Return each edge with its number of replies as `weight`, their mean confidence and their times."""
    is_edge = _is_edge(author, parents)
    replies = posts.reindex(columns=["confidence", "created_at"])[is_edge]
    edges = replies.assign(source=author[is_edge], target=author[parents[is_edge]]).groupby(
        ["source", "target"]
    )
    return edges.agg(
        weight=("confidence", "size"),
        confidence=("confidence", "mean"),
        first_reply_at=("created_at", "min"),
        last_reply_at=("created_at", "max"),
    ).reset_index()


def degrees(graph: csr_array) -> pd.DataFrame:
    """Return how many others answer each author, and how many each answers."""
    in_degree = np.bincount(graph.indices, minlength=graph.shape[0])
    return pd.DataFrame({"in_degree": in_degree, "out_degree": np.diff(graph.indptr).astype(np.int64)})


def vertex_statistics(graph: csr_array) -> pd.DataFrame:
    """Return each author's `in_degree`, `out_degree` and `clustering`. Edges have no weight here."""
    edges = graph.sign()
    neighbours = (edges + edges.T).sign().tocsr()
    among_neighbours = np.zeros(graph.shape[0])
    for start in range(0, graph.shape[0], _VERTICES_AT_ONCE):
        some = neighbours[start : start + _VERTICES_AT_ONCE]
        among_neighbours[start : start + _VERTICES_AT_ONCE] = ((some @ edges) * some).sum(axis=1)
    count = np.diff(neighbours.indptr).astype(np.int64)
    clustering = among_neighbours / (count * (count - 1)).clip(min=1)
    return degrees(graph).assign(clustering=clustering)


def percentage_errors(true: pd.DataFrame, reconstructed: pd.DataFrame) -> pd.DataFrame:
    """Return the gap in each of the `vertex_statistics` over the larger value; NaN below `LEAST_DEGREE`."""
    errors = ((true - reconstructed).abs() / true.where(true > reconstructed, reconstructed)).fillna(0)
    return errors.where(true["in_degree"] + true["out_degree"] >= LEAST_DEGREE, axis=0)


def compare_graphs(true: pd.DataFrame, reconstructed: pd.DataFrame) -> dict[str, float]:
    """Summarise how two graphs differ, from their `vertex_statistics`."""
    errors = percentage_errors(true, reconstructed).dropna()
    figures: dict[str, float] = {"authors": len(true), "compared_authors": len(errors)}
    for degree in ("in_degree", "out_degree"):
        figures[f"{degree}_kl"] = kl_divergence(true[degree].to_numpy(), reconstructed[degree].to_numpy())
    for name, values in errors.items():
        figures[f"{name}_error"] = values.mean()
        figures[f"{name}_error_80"] = float(values.quantile(0.8))
    return figures


def kl_divergence(true: Rows, reconstructed: Rows) -> float:
    """Return the divergence in bits between degree histograms whose bins double in width.

    Half a count keeps each bin from 0.
    """
    bins = [np.ceil(np.log2(each + 1)).astype(int) for each in (true, reconstructed)]
    size = max(each.max(initial=0) for each in bins) + 1
    counts = [np.bincount(each, minlength=size) + 0.5 for each in bins]
    return float(rel_entr(*(each / each.sum() for each in counts)).sum() / np.log(2))


def _is_edge(author: Rows, parents: Rows) -> Mask:
    answered = author[parents]
    is_edge: Mask = (parents >= 0) & (author >= 0) & (answered >= 0) & (author != answered)
    return is_edge
