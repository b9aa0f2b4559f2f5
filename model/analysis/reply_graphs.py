"""Build the graph of who answers whom, and compare two such graphs (Aumayr et al. 2011, section 4.6)."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import rel_entr

from replytree.batch import spans
from replytree.model.constraints import Mask
from replytree.model.threads import Floats, Rows

# Below this total degree, one link makes a large percentage.
LEAST_DEGREE = 10
_EDGES_AT_ONCE = 50_000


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
    # Each pair of neighbours has 1 or 2, for the directions in which one answers the other.
    neighbours = (edges + edges.T).tocsr()
    count = np.diff(neighbours.indptr).astype(np.int64)
    clustering = _edges_among_neighbours(neighbours, count) / (count * (count - 1)).clip(min=1)
    return degrees(graph).assign(clustering=clustering)


def _edges_among_neighbours(neighbours: csr_array, count: Rows) -> Floats:
    """Find each triangle once, from its vertex with fewest neighbours, so that hubs cost little."""
    size, rank = len(count), np.empty_like(count)
    rank[np.argsort(count, kind="stable")] = np.arange(size)
    source = np.repeat(np.arange(size), count)
    is_upward = rank[source] < rank[neighbours.indices]
    source, target, weight = source[is_upward], neighbours.indices[is_upward], neighbours.data[is_upward]
    starts = np.concatenate([[0], np.cumsum(np.bincount(source, minlength=size))])
    upward, totals = csr_array((weight, target, starts), (size, size)), np.zeros(size)
    upward.sort_indices()
    target, weight = upward.indices, upward.data
    for start in range(0, len(source), _EDGES_AT_ONCE):
        edges = np.arange(start, min(start + _EDGES_AT_ONCE, len(source)))
        ends = starts[source[edges] + 1]
        one, other = np.repeat(edges, ends - edges - 1), spans(edges + 1, ends)
        if not len(one):
            continue
        is_ordered = rank[target[one]] < rank[target[other]]
        one, other = np.where(is_ordered, one, other), np.where(is_ordered, other, one)
        closing = upward[target[one], target[other]]
        one, other, closing = one[closing > 0], other[closing > 0], closing[closing > 0]
        for vertex, opposite in [
            (source[one], closing),
            (target[one], weight[other]),
            (target[other], weight[one]),
        ]:
            totals += np.bincount(vertex, opposite, size)
    return totals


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
