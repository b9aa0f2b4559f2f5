"""Build the tables of an analysis from its posts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from replytree.model.analysis import corpus_statistics, reply_graphs, tree_statistics
from replytree.model.analysis.expectations import Expectations, draws_for_curves, expectations
from replytree.model.analysis.tree_sampling import ParentDistribution
from replytree.model.threads import Rows

_OF_THE_WHOLE_TREE = [
    *("top_level", "depth", "width", "controversy", "discussions", "conversations", "hub", "hub_replies")
]
_LEAST_SHARE_KNOWN = 0.95
_FROM_DRAWN_TREES = {"reply_delays", "depth_by_hour", "comment_depths"}


@dataclass(frozen=True, repr=False)
class Analysis:
    """Holds the tables of an analysis, which docs/evaluating.md defines."""

    posts: pd.DataFrame
    # With `compare`: each labelled post's parent position: `true`, `reconstructed` and by `last`.
    compared: pd.DataFrame | None = None
    # None where the links of `posts` are taken as certain.
    distribution: ParentDistribution | None = None
    # The columns of `posts` that the input came with.
    own_columns: tuple[str, ...] = ()
    random_state: int = 0

    def __repr__(self) -> str:
        return self.sites.round(1).to_string(index=False)

    @cached_property
    def parents(self) -> ParentDistribution:
        """Return the probabilities of the links, whose `draw` gives trees."""
        starts = np.append(np.flatnonzero(self.posts["position"] == 0), len(self.posts))
        return self.distribution or ParentDistribution.certain(
            starts, tree_statistics.parent_rows(self.posts)
        )

    @cached_property
    def threads(self) -> pd.DataFrame:
        """Return a row for each thread, with those of the input's columns that no thread varies in."""
        table = tree_statistics.thread_statistics(self.posts)
        if (abstained := self._has_abstention).any():
            measures = table[_OF_THE_WHOLE_TREE].convert_dtypes()
            table[_OF_THE_WHOLE_TREE] = measures.mask(pd.Series(abstained), axis=0)
        table = table.join(self._expected.threads)
        by_thread = self.posts.groupby(tree_statistics.thread_numbers(self.posts))
        for name in self.own_columns:
            if self.posts[name].dtype != object and by_thread[name].nunique().max() == 1:
                table[f"original_{name}" if name in table else name] = by_thread[name].first()
        return table

    @cached_property
    def authors(self) -> pd.DataFrame:
        """Return a row for each named author of each site."""
        table = tree_statistics.author_statistics(self.posts)
        table = table.join(reply_graphs.vertex_statistics(self.graph())).join(self._expected.authors)
        if self._has_abstention.any():
            of_links = [name for name in table.columns if f"expected_{name}" in table]
            in_doubt = self._author[self._has_abstention[tree_statistics.thread_numbers(self.posts)]]
            is_in_doubt = pd.Series(table.index.isin(in_doubt))
            table[of_links] = table[of_links].convert_dtypes().mask(is_in_doubt, axis=0)
        if self.compared is None:
            return table
        true, reconstructed = self._vertices["true"], self._vertices["reconstructed"]
        errors = reply_graphs.percentage_errors(true, reconstructed)
        return table.join([reconstructed.add_prefix("reconstructed_"), errors.add_suffix("_error")])

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Return a row for each author who answers another. `source` and `target` are rows of `authors`."""
        return self.edges_of()

    def edges_of(self, links: str | None = None) -> pd.DataFrame:
        """Return the `edges`, or those of one kind of links of `compared`."""
        edges = reply_graphs.edge_table(self.posts, self._author, self._links(links))
        if links is not None:
            edges = edges.drop(columns="confidence")
        names, sites = self.labels.array, self.authors["site"].array
        source, target = edges["source"].to_numpy(), edges["target"].to_numpy()
        return edges.assign(site=sites[source], source_author=names[source], target_author=names[target])

    @property
    def labels(self) -> "pd.Series[str]":
        """Return the name of each row of `authors`, or its id where it has no name."""
        return self.authors["author"].fillna(self.authors["author_id"])

    @cached_property
    def sites(self) -> pd.DataFrame:
        """Return a row for each site, with the mean of its threads' expected depth and width."""
        means = self._expected.threads[["expected_depth", "expected_width"]].add_prefix("mean_")
        sites = self.posts.loc[self.posts["position"] == 0, "site"].to_numpy()
        # The threads whose links are all known are the smaller ones, and cannot stand for many others.
        sizes = pd.Series(np.diff(self.parents.starts))
        known = (sizes * self.parents.is_complete).groupby(sites).sum() / sizes.groupby(sites).sum()
        means = means.groupby(sites).mean().where(known >= _LEAST_SHARE_KNOWN, axis=0)
        return corpus_statistics.site_statistics(self.posts).join(means, "site")

    @cached_property
    def drawn_posts(self) -> pd.DataFrame:
        """Return the posts once for each of some drawn trees, with the columns that the curves need."""
        if not len(self.parents.rows):
            return self.posts
        drawn = [tree_statistics.with_links(self.posts, parents) for parents in self._drawn_for_curves]
        return pd.concat(drawn, ignore_index=True)

    @cached_property
    def parent_positions(self) -> pd.DataFrame:
        """Return how often a comment at each position answers each earlier one, on each site."""
        by_site = {
            site: corpus_statistics.parent_positions(posts)
            for site, posts in self.drawn_posts.groupby("site")
        }
        return pd.concat(by_site, names=["site", None]).reset_index("site").reset_index(drop=True)

    @cached_property
    def figures(self) -> pd.DataFrame:
        """Return the points of each curve of each site. Those that depend on links come from drawn trees."""
        curves: dict[tuple[Any, str], pd.Series[float]] = {}
        drawn = dict(iter(self.drawn_posts.groupby("site")))
        for site, posts in self.posts.groupby("site"):
            figure: Callable[[pd.DataFrame], pd.Series[float]]
            for figure in corpus_statistics.FIGURES:
                curves[site, figure.__name__] = figure(
                    drawn[site] if figure.__name__ in _FROM_DRAWN_TREES else posts
                )
        for site, degrees in self._drawn_degrees.groupby("site"):
            for degree in ("in_degree", "out_degree"):
                curves[site, degree] = degrees[degree].value_counts(normalize=True).sort_index()
        points = [(*names, x, y) for names, curve in curves.items() for x, y in curve.items()]
        return pd.DataFrame(points, columns=["site", "figure", "x", "y"])

    def degree_shares(self, degree: str) -> "pd.Series[float]":
        """Return the share of authors with each `in_degree` or `out_degree`, over drawn trees."""
        return self._drawn_degrees[degree].value_counts(normalize=True).sort_index()

    @cached_property
    def graph_comparison(self) -> pd.DataFrame | None:
        """Return how far the reconstructed graph, and that of `last`, differ from the true one."""
        if self.compared is None:
            return None
        true = self._vertices["true"]
        return pd.DataFrame(
            {"links": name} | reply_graphs.compare_graphs(true, self._vertices[name])
            for name in ("reconstructed", "last")
        )

    def graph(self, links: str | None = None) -> Any:
        """Return a SciPy matrix of how often each row of `authors` answers each other."""
        return reply_graphs.reply_graph(self._author, self._links(links))

    def _links(self, links: str | None) -> Rows:
        if links is None or self.compared is None:
            return tree_statistics.parent_rows(self.posts)
        return tree_statistics.parent_rows(self.compared, links)

    @cached_property
    def _author(self) -> Rows:
        return tree_statistics.author_numbers(self.posts)

    @cached_property
    def _has_abstention(self) -> Any:
        rows = self.parents.rows[self.parents.parents[self.parents.rows] < 0]
        return np.isin(
            np.arange(len(self.parents.starts) - 1), tree_statistics.thread_numbers(self.posts)[rows]
        )

    @cached_property
    def _expected(self) -> Expectations:
        return expectations(self.posts, self.parents, self.random_state)

    @cached_property
    def _drawn_for_curves(self) -> list[Rows]:
        return list(self.parents.draw(draws_for_curves(self.parents), self.random_state))

    @cached_property
    def _drawn_degrees(self) -> pd.DataFrame:
        is_named = self._author >= 0
        sites = self.posts["site"][is_named].groupby(self._author[is_named]).first()
        graphs = (reply_graphs.reply_graph(self._author, parents) for parents in self._drawn_for_curves)
        return pd.concat(reply_graphs.degrees(graph).assign(site=sites) for graph in graphs)

    @cached_property
    def _vertices(self) -> dict[str, pd.DataFrame]:
        names = ("true", "reconstructed", "last")
        return {name: reply_graphs.vertex_statistics(self.graph(name)) for name in names}
