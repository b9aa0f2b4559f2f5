"""Statistics of predicted trees are means over drawn trees, with intervals."""

import networkx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree.model.analysis import tree_sampling
from replytree.model.analysis.tree_sampling import ParentDistribution
from replytree.pipeline.jobs.analyze import analyze_batch
from support import data_path
from support.threads import as_batch, flat_with_truth, invented_forum, thread_frame, trees

FLAT = invented_forum(6).drop(columns="parent_id")
# Without text or names, the model is in doubt.
VAGUE = FLAT.assign(text="Quite so.", author=[f"writer{row % 7}" for row in range(len(FLAT))])


def expected(analysis):
    return analysis.threads.filter(like="expected_")


def test_expected_values_equal_a_calculation_by_hand(monkeypatch):
    monkeypatch.setattr(tree_sampling, "ROOT_SPREAD", 0)
    monkeypatch.setattr(tree_sampling, "DISTANCE_SPREAD", 0)
    monkeypatch.setattr(tree_sampling, "SHARPENING", 1)
    # The second comment answers the root with probability 0.7, and else the first.
    thread = thread_frame([None, None], predicted_parent_id=[None, "p0", "p0"], confidence=[None, 1, 0.7])
    analysis = replytree.analyze(pd.concat(thread.assign(thread_id=f"t{number}") for number in range(100)))
    means = analysis.threads.mean(numeric_only=True)
    assert (means["depth"], means["expected_depth_low"], means["expected_depth_high"]) == (1, 1, 2)
    assert [means["expected_depth"], means["expected_width"]] == pytest.approx([1.3, 1.7], abs=0.02)
    assert analysis.sites["mean_expected_depth"].item() == pytest.approx(means["expected_depth"])
    first = analysis.authors.set_index("author").loc["writer1"]
    assert first["replies_received"] == 0
    assert first["expected_replies_received_low"] < 30 < first["expected_replies_received_high"] < 42
    curves = analysis.figures.set_index(["figure", "x"])["y"]
    assert curves["comment_depths", 2] == pytest.approx(0.15, abs=0.01)


def test_true_links_have_intervals_of_no_width_and_unknown_links_have_none():
    threads = replytree.analyze(
        pd.concat([thread_frame([0, 1, 1]), thread_frame([0, None], thread_id="u")])
    ).threads
    assert threads.filter(like="expected_depth").iloc[0].tolist() == [2, 2, 2]
    assert threads.filter(like="expected_").iloc[1].isna().all()


def test_a_sites_mean_does_not_rest_on_its_few_wholly_labelled_threads():
    posts = pd.concat([thread_frame([0]), thread_frame([0, None, 2, 3], thread_id="u")])
    assert replytree.analyze(posts).sites["mean_expected_depth"].isna().all()


def test_a_rule_without_confidence_claims_no_interval(caplog):
    assert expected(replytree.analyze(replytree.reconstruct(FLAT, method="last"))).isna().all().all()
    assert "without a confidence" in caplog.text


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 3}, {"min_confidence": 0.8}, {"top_k": 10, "min_confidence": 1}]
)
def test_neither_abstaining_nor_storing_fewer_parents_changes_the_estimates(options):
    direct = expected(replytree.analyze(VAGUE, links="predicted"))
    stored = expected(replytree.analyze(replytree.reconstruct(VAGUE, **options)))
    assert (direct["expected_depth_high"] > direct["expected_depth_low"]).all()
    assert np.allclose(stored.mean(), direct.mean(), rtol=0.05)


def test_an_abstention_is_no_finding(tmp_path):
    replytree.reconstruct(VAGUE, min_confidence=0.99).to_csv(tmp_path / "out.csv", index=False)
    replytree.analyze(tmp_path / "out.csv", tmp_path / "analysis")
    threads, authors = (
        pd.read_parquet(tmp_path / "analysis" / f"{name}.parquet") for name in ("threads", "authors")
    )
    assert threads[["depth", "width", "hub"]].isna().all().all() and authors["in_degree"].isna().all()
    assert (threads["expected_depth"] > 1.5).all() and authors["expected_in_degree"].notna().all()


@settings(max_examples=8)
@given(trees(), st.integers(0, 2))
def test_drawn_trees_keep_known_links_and_stay_in_capped_branches(parents, depth):
    batch = as_batch(replytree.reconstruct(replytree.flatten(thread_frame(parents), depth)))
    shown, is_known = batch.rows_of("parent_id"), batch.has_source(["stated"])
    for drawn in analyze_batch(batch).parents.draw(5):
        assert drawn[0] == -1 and ((drawn >= 0) & (drawn < np.arange(len(drawn))))[1:].all()
        assert (drawn == shown)[is_known].all()
        for row in np.flatnonzero(batch.has_source(["capped"])):
            ancestor = row
            while ancestor > shown[row]:
                ancestor = drawn[ancestor]
            assert ancestor == shown[row]


def test_distributions_of_several_batches_are_joined():
    threads, truth = flat_with_truth(thread_frame([0, 1]))
    second = ParentDistribution.of(threads, truth, np.array([[-1], [0], [0]]), np.array([[0.0], [1], [1]]))
    joined = ParentDistribution.concat([ParentDistribution.certain(threads.starts, truth), second])
    assert next(joined.draw(1)).tolist() == [-1, 0, 1, -1, 3, 3]


def test_the_graph_carries_labels_measures_times_and_confidence(tmp_path):
    posts = thread_frame(
        [None] * 3,
        authors=["Ines", "=Bartek", "Ines", "=Bartek"],
        predicted_parent_id=[None, "p0", "p1", "p2"],
        confidence=[None, 1, 0.6, 0.5],
    )
    replytree.analyze(posts, tmp_path)
    graph = networkx.read_graphml(tmp_path / "reply_graph.graphml")
    assert {"label": "=Bartek", "posts": 2, "in_degree": 1}.items() <= graph.nodes["1"].items()
    assert 0 < graph.nodes["1"]["expected_in_degree"] < 1
    assert graph.edges["1", "0"] == {
        "weight": 2,
        "confidence": 0.75,
        "first_reply_at": "2024-03-01T10:00:00+00:00",
        "last_reply_at": "2024-03-01T12:00:00+00:00",
    }
    edges = pd.read_csv(tmp_path / "reply_edges.csv")
    assert edges[["source_author", "target_author", "weight"]].to_numpy().tolist() == [
        ["Ines", "'=Bartek", 1],
        ["'=Bartek", "Ines", 2],
    ]


def test_the_users_columns_are_kept(tmp_path):
    thread_frame([0, 1], condition="treated", mood=[3, 1, 2], replies=list("abc")).to_parquet(
        tmp_path / "in.parquet"
    )
    replytree.analyze(tmp_path / "in.parquet", tmp_path / "out")
    posts, threads = (pd.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in ("posts", "threads"))
    assert posts[["mood", "original_replies", "replies"]].to_numpy().tolist() == [
        [3, "a", 1],
        [1, "b", 1],
        [2, "c", 0],
    ]
    assert threads["condition"].item() == "treated" and "mood" not in threads


def test_a_date_without_a_time_is_not_taken_for_midnight():
    dated = thread_frame([0, 1], thread_id="dated")
    dated.loc[0, "created_at"] = pd.Timestamp("2024-03-01", tz="UTC")
    curves = replytree.analyze(pd.concat([dated, thread_frame([0, 1])])).figures.set_index(["figure", "x"])[
        "y"
    ]
    assert curves["root_hours"].to_dict() == {9: 1}
    assert curves["comments_by_hour"].to_dict() == {1: 1, 2: 1}


def test_a_comparison_leaves_out_what_the_model_was_trained_on():
    forum = invented_forum(6)
    model = replytree.train(forum[forum["thread_id"] < "s0t4"], method="last")
    compared = replytree.analyze(forum, model=model, compare=True).compared
    assert set(forum["thread_id"][compared["true"] >= 0]) == {"s0t4", "s0t5"}


def test_a_selection_applies_to_analyze_and_train():
    forum = invented_forum(6)
    assert len(replytree.analyze(forum, since="2024-03-05").threads) == 2
    assert replytree.train(forum, method="last", since="2024-03-05").facts["threads"] == 2


def test_intervals_cover_the_truth_on_a_real_blog():
    posts = pd.read_parquet(data_path("corpora", "lemire.parquet"), filters=[("split", "==", "test")])
    true = replytree.analyze(posts).threads.query("comments >= 10 and unlinked == 0")
    estimate = replytree.analyze(posts.drop(columns="parent_id"), links="predicted").threads.loc[true.index]
    for name in ("depth", "width"):
        assert estimate[f"expected_{name}"].mean() == pytest.approx(true[name].mean(), rel=0.08)
        assert (
            true[name].between(estimate[f"expected_{name}_low"], estimate[f"expected_{name}_high"]).mean()
            > 0.85
        )
