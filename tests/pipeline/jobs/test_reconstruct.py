import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree.errors import UsageError
from replytree.model.persistence import Model
from support import run_command
from support.threads import invented_forum, thread_frame


@pytest.fixture(scope="module")
def bundled():
    return Model.load()


def test_known_links_are_kept_and_the_rest_filled_in():
    result = replytree.reconstruct(thread_frame([0, 0, None]), method="last")
    assert list(result["predicted_parent_id"][1:]) == ["p0", "p0", "p2"]
    assert list(result["confidence"][1:3]) == [1, 1]
    assert list(result["parent_id"].isna()) == [True, False, False, True]
    assert list(result["predicted_by"].notna()) == [False, False, False, True]


def test_a_frame_keeps_its_rows_columns_index_and_kind_of_id():
    frame = pd.DataFrame(
        {"post_id": [30, 10, 20], "position": [2, 0, 1], "text": list("cab"), "email": list("xyz")},
        index=[7, 7, 3],
    )
    result = replytree.reconstruct(frame, method="last")
    pd.testing.assert_frame_equal(result[frame.columns], frame)
    assert result["predicted_parent_id"].tolist() == [20, pd.NA, 10]


def test_low_confidence_abstains_and_top_k_offers_other_parents(bundled):
    flat = invented_forum(3).drop(columns="parent_id")
    result = replytree.reconstruct(flat, bundled, top_k=3, min_confidence=0.9).query("position > 2")
    assert result["predicted_parent_id"].isna().any()
    assert (result["predicted_parent_id"].isna() == (result["confidence"] < 0.9)).all()
    for row in result.itertuples():
        assert len(set(row.alternative_ids) - {row.predicted_parent_id}) == 2
        assert row.confidence >= row.alternative_confidences[0] >= row.alternative_confidences[1]


@settings(max_examples=20)
@given(st.lists(st.none() | st.integers(0, 6), min_size=6, max_size=6))
def test_the_result_is_a_tree_even_when_known_links_point_forwards(bundled, parents):
    result = replytree.reconstruct(thread_frame(parents), bundled)
    predicted = dict(zip(result["post_id"], result["predicted_parent_id"], strict=True)) | {"p0": "p0"}
    for current in predicted:
        for _ in predicted:
            current = predicted[current]
        assert current == "p0"


def test_a_method_that_learns_must_be_trained_first():
    with pytest.raises(UsageError, match="train --method slarts"):
        replytree.reconstruct(thread_frame([0]), method="slarts")


def test_a_sample_can_be_labelled_and_scored(tmp_path):
    truth = invented_forum(5)
    truth.drop(columns="parent_id").to_csv(tmp_path / "flat.csv", index=False)
    command = ("reconstruct", "flat.csv", "-o", "out.csv", "--method", "first", "--sample", 12)
    done = run_command(*command, cwd=tmp_path)
    assert f"kept 0 known links, filled in {len(truth) - 5}" in done.stderr

    sheet = pd.read_csv(tmp_path / "out.labels.csv")
    assert len(sheet) == 12
    sheet["true_parent"] = sheet.merge(truth, on=["thread_id", "post_id"])["parent_id"]
    sheet.to_csv(tmp_path / "out.labels.csv", index=False)
    scored = replytree.evaluate(tmp_path / "out.csv", labels=tmp_path / "out.labels.csv").summary
    assert scored["accuracy"].iloc[0] == pytest.approx((sheet["true_parent"] == "p0").mean())
    assert "may hold your labels" in run_command(*command, cwd=tmp_path).stderr


def test_each_post_gets_its_top_level_ancestor_as_its_conversation():
    result = replytree.reconstruct(thread_frame([0, 0, 1, None, 2]), method="last")
    assert list(result["conversation_id"]) == ["p0", "p1", "p2", "p1", "p1", "p2"]
    again = replytree.reconstruct(result, method="first")
    assert list(again.columns) == list(result.columns)
    assert list(again["conversation_id"]) == ["p0", "p1", "p2", "p1", "p4", "p2"]


def test_a_comment_without_a_link_opens_its_own_conversation(bundled):
    result = replytree.reconstruct(thread_frame([0, 1, None, 3]), bundled, min_confidence=1)
    assert list(result["conversation_id"]) == ["p0", "p1", "p1", "p3", "p3"]


def test_the_inputs_own_conversation_id_is_never_replaced(tmp_path):
    frame = thread_frame([0, 1]).rename(columns={"thread_id": "conversation_id"})
    frame.to_csv(tmp_path / "in.csv", index=False)
    for posts in (frame, replytree.reconstruct(frame, method="last"), tmp_path / "in.csv"):
        result = replytree.reconstruct(posts, method="last")
        assert list(result["conversation_id"]) == ["t"] * 3
        assert list(result["predicted_conversation_id"]) == ["p0", "p1", "p1"]
