import networkx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree.errors import InputError, UsageError
from replytree.model.analysis.reply_graphs import (
    kl_divergence,
    percentage_errors,
    reply_graph,
    vertex_statistics,
)
from support import run_command
from support.threads import invented_forum, thread_frame, trees

# The true tree of Balali's Figure 18.
EXAMPLE = thread_frame([0, 0, 1, 3, 2, 5, 0, 5, 0, 0, 0], authors=[*"RABCADBEA", "Anonymous", None, "R"])


def test_the_columns_of_section_6():
    analysis = replytree.analyze(EXAMPLE)
    posts = analysis.posts.set_index("post_id")
    assert list(posts.index[posts["is_starter"]]) == ["p1", "p2"]
    assert list(posts.index[posts["discussion_id"] == "p2"]) == ["p2", "p5", "p6", "p8"]
    assert list(posts.index[posts["ends_conversation"]]) == ["p4", "p6", "p8"]
    assert analysis.threads.loc[:, "comments":"hub_replies"].iloc[0].to_dict() == {
        "comments": 11,
        "unlinked": 0,
        "authors": 6,
        "top_level": 6,
        "depth": 3,
        "width": 6,
        "controversy": 3,
        "discussions": 2,
        "conversations": 3,
        "hub": "D",
        "hub_replies": 2,
    }


def test_the_figures_of_a_thread_with_a_comment_each_hour():
    curves = replytree.analyze(EXAMPLE).figures.set_index(["figure", "x"])["y"]
    assert curves["comment_depths"].to_dict() == pytest.approx({1: 6 / 11, 2: 2 / 11, 3: 3 / 11})
    assert curves["reply_delays"].to_dict() == pytest.approx({1: 2 / 5, 2: 1 / 5, 3: 2 / 5})
    assert curves["comments_by_hour"].to_dict() == dict.fromkeys(range(1, 12), 1)
    assert (curves["depth_by_hour", 4], curves["root_hours", 9], curves["thread_sizes", 11]) == (3, 1, 1)


@settings(max_examples=15)
@given(trees())
def test_depths_and_descendants_agree_with_networkx(parents):
    tree = networkx.DiGraph([(parent, child) for child, parent in enumerate(parents, 1)])
    posts = replytree.analyze(thread_frame(parents)).posts
    assert posts["depth"].to_dict() == networkx.shortest_path_length(tree, 0)
    assert posts["descendants"].tolist() == [len(networkx.descendants(tree, post)) for post in posts.index]


def test_comments_below_an_unknown_link_have_no_depth(caplog):
    analysis = replytree.analyze(thread_frame([0, None, 2]))
    assert analysis.posts["depth"].isna().tolist() == [False, False, True, True]
    assert "1 of 3 comments have no parent" in caplog.text


def test_a_flat_site_needs_predicted_links():
    flat = EXAMPLE.drop(columns="parent_id")
    with pytest.raises(InputError, match="--links predicted"):
        replytree.analyze(flat)
    assert replytree.analyze(flat, links="predicted").threads["unlinked"].item() == 0
    assert replytree.analyze(replytree.reconstruct(flat, method="last")).threads["depth"].item() == 11


@pytest.mark.parametrize("parents", [[], [0, 1]])
def test_bare_threads_are_written_too(parents, tmp_path):
    replytree.analyze(thread_frame(parents, author=None, created_at=None, text=""), tmp_path)
    assert pd.read_parquet(tmp_path / "threads.parquet")["depth"].tolist() == [len(parents)]


def test_two_sites_share_no_author():
    authors = replytree.analyze(pd.concat([EXAMPLE.assign(site="one"), EXAMPLE.assign(site="two")])).authors
    assert authors.loc[authors["author"] == "A", "posts"].tolist() == [3, 3]


def test_degrees_and_the_directed_clustering_coefficient():
    # 1, 2 and 3 answer 0, 1 twice; 2 answers 1; and 0 answers itself.
    statistics = vertex_statistics(
        reply_graph(np.array([0, 1, 2, 3, 1, 2, 0]), np.array([-1, 0, 0, 0, 0, 1, 0]))
    )
    assert statistics.iloc[0].tolist() == [3, 0, pytest.approx(1 / 6)]
    assert statistics.iloc[2].tolist() == [0, 2, 0.5]


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=40))
def test_clustering_equals_a_plain_count(replies):
    author = np.array([*range(8), *(source for source, _ in replies)])
    clustering = vertex_statistics(reply_graph(author, np.array([-1] * 8 + [to for _, to in replies])))[
        "clustering"
    ]
    edges = {edge for edge in replies if edge[0] != edge[1]}
    for vertex in range(8):
        near = {other for edge in edges if vertex in edge for other in edge} - {vertex}
        among = sum(near.issuperset(edge) for edge in edges)
        assert clustering[vertex] == pytest.approx(among / max(len(near) * (len(near) - 1), 1))


def test_percentage_errors_count_from_a_degree_of_ten():
    true = pd.DataFrame({"in_degree": [8, 4], "out_degree": [2, 5], "clustering": [0.0, 0.5]})
    errors = percentage_errors(true, true.assign(in_degree=10))
    assert errors.iloc[0].tolist() == [0.2, 0, 0]
    assert errors.iloc[1].isna().all()


def test_kl_divergence_is_in_bits():
    assert kl_divergence(np.repeat([0, 1], [5000, 5000]), np.repeat([0, 1], [7500, 2500])) == pytest.approx(
        0.2075, abs=1e-3
    )


def test_the_command_writes_tables_and_graphs_that_other_tools_read(tmp_path):
    forum = invented_forum(10).replace({"author": {"Ines": "=In<e>s\x01"}})
    forum.to_parquet(tmp_path / "forum.parquet")
    done = run_command("analyze", tmp_path / "forum.parquet", "-o", tmp_path / "out", "--compare")
    assert done.returncode == 0, done.stderr
    graph = networkx.read_graphml(tmp_path / "out" / "reply_graph.graphml")
    assert graph.size("weight") == forum["parent_id"].count()
    assert "=In<e>s\ufffd" in dict(graph.nodes("author")).values()
    authors = pd.read_parquet(tmp_path / "out" / "authors.parquet")
    assert authors["in_degree"].tolist() == [degree for _, degree in graph.in_degree]
    assert pd.read_csv(tmp_path / "out" / "graph_comparison.csv")["links"].tolist() == [
        "reconstructed",
        "last",
    ]

    replytree.analyze(forum, tmp_path / "out")
    assert not (tmp_path / "out" / "graph_comparison.csv").exists()


def test_a_folder_with_other_data_is_left_alone(tmp_path):
    (tmp_path / "posts.parquet").write_text("mine")
    with pytest.raises(UsageError, match="holds other data"):
        replytree.analyze(EXAMPLE, tmp_path)
    assert (tmp_path / "posts.parquet").read_text() == "mine"
