"""Labels from the report or a sheet are trained on, kept and scored."""

import pandas as pd
import pytest

import replytree
from replytree.errors import InputError
from replytree.model.default import CascadeRanker
from replytree.pipeline.labels.ids import public_id
from support import run_command
from support.threads import invented_forum, thread_frame

FORUM = invented_forum(12)
FLAT = FORUM.drop(columns="parent_id")
# As the report writes them.
LABELS = FORUM.loc[FORUM["position"].isin([3, 5]), ["thread_id", "post_id", "parent_id"]].assign(
    sample="random"
)


def run(words, folder):
    return run_command(*words.split(), cwd=folder)


def links(posts, column):
    return posts.set_index(["thread_id", "post_id"])[column][
        pd.MultiIndex.from_frame(LABELS.iloc[:, :2])
    ].tolist()


def test_the_loop_from_labels_to_a_model_and_its_estimate(tmp_path):
    FLAT.to_csv(tmp_path / "flat.csv", index=False)
    LABELS.assign(sample=["uncertain"] * 16 + ["random"] * 8).to_csv(tmp_path / "all.csv", index=False)
    LABELS[:16].assign(sample="uncertain").to_csv(tmp_path / "hard.csv", index=False)
    for words in [
        "train flat.csv --labels hard.csv -o own.model --method last",
        "reconstruct flat.csv --labels hard.csv --model own.model -o out.csv",
    ]:
        done = run(words, tmp_path)
        assert done.returncode == 0, done.stderr
    assert "kept 16 known links" in done.stderr
    stored = replytree.evaluate(tmp_path / "out.csv", labels=tmp_path / "all.csv")
    afresh = replytree.evaluate(tmp_path / "flat.csv", tmp_path / "own.model", labels=tmp_path / "all.csv")
    for result in (stored, afresh):
        assert result.summary["comments"].tolist() == [8] * len(result.summary)
        assert set(result.predictions["thread_id"]) == set(LABELS["thread_id"][16:])
    with pytest.raises(InputError, match="needs a random sample"):
        replytree.evaluate(tmp_path / "out.csv", labels=tmp_path / "hard.csv")


def test_what_was_trained_on_is_never_scored(tmp_path):
    model = replytree.train(FLAT, labels=LABELS[:10], method="threadrecon")
    assert (model.facts["links"], model.facts["threads"]) == (10, 5)
    replytree.reconstruct(FLAT, model).to_csv(tmp_path / "out.csv", index=False)
    for source, scored in [(FLAT, model), (tmp_path / "out.csv", None)]:
        assert replytree.evaluate(source, scored, labels=LABELS).summary["comments"].tolist() == [14] * 3
        with pytest.raises(InputError, match="trained on all of the 5 threads"):
            replytree.evaluate(source, scored, labels=LABELS[:10])


@pytest.mark.parametrize(("sample", "most_links"), [("random", 10), ("uncertain", 40)])
def test_uncertain_labels_are_balanced_by_confident_predictions(monkeypatch, sample, most_links):
    fitted = []
    monkeypatch.setattr(
        CascadeRanker, "fit", lambda _, threads, parents: fitted.extend(parents[parents >= 0])
    )
    assert replytree.train(FLAT, labels=LABELS[:10].assign(sample=sample)).facts["links"] == 10
    assert most_links / 2 < len(fitted) <= most_links


def test_reconstruct_keeps_labels_and_they_are_not_scored_as_its_predictions():
    result = replytree.reconstruct(FLAT, method="last", labels=LABELS)
    assert links(result, "predicted_parent_id") == LABELS["parent_id"].tolist()
    assert set(links(result, "confidence")) == {1} and set(links(result, "predicted_by")) == {"labels"}
    assert not any(name.startswith("_") for name in result)
    with pytest.raises(InputError, match="kept from the site or from labels"):
        replytree.evaluate(result, labels=LABELS)


def test_true_parents_in_the_input_do_not_reach_the_baselines():
    predicted = replytree.reconstruct(FLAT, method="last")
    without, beside = (
        replytree.evaluate(posts, labels=LABELS).summary["accuracy"]
        for posts in (predicted, predicted.assign(parent_id=FORUM["parent_id"]))
    )
    assert beside.to_dict() == without.to_dict()
    assert beside["first"] == (LABELS["parent_id"] == "p0").mean() < 1


def test_ids_that_could_name_somebody_are_found_by_their_digest():
    ids = [f"<{number}.ines@mail.example>" for number in range(4)]
    posts = thread_frame([None] * 3, thread_id="talk/Ines").assign(post_id=ids)
    labels = pd.DataFrame([["talk/Ines", ids[3], ids[1]]], columns=LABELS.columns[:3]).map(public_id)
    assert "ines" not in labels.to_csv().lower()
    assert replytree.reconstruct(posts, method="last", labels=labels)["predicted_parent_id"][3] == ids[1]


def test_a_label_that_fits_two_sites_needs_its_site():
    both = pd.concat([FLAT.assign(site="one"), FLAT.assign(site="two")], ignore_index=True)
    with pytest.raises(InputError, match="add a `site` column"):
        replytree.reconstruct(both, method="last", labels=LABELS)
    result = replytree.reconstruct(both, method="last", labels=LABELS.assign(site="two"))
    assert set(result["site"][result["predicted_by"] == "labels"]) == {"two"}


def test_a_faulty_label_writes_no_output(tmp_path):
    FLAT.to_csv(tmp_path / "flat.csv", index=False)
    LABELS.assign(parent_id="p6").to_csv(tmp_path / "labels.csv", index=False)
    done = run("reconstruct flat.csv --method last --labels labels.csv -o out.csv", tmp_path)
    assert "not the id of an earlier post" in done.stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_sheet_of_long_posts_has_readable_cells_and_can_be_trained_on(tmp_path):
    thread_frame([None] * 80, text="word " * 3000).to_parquet(tmp_path / "flat.parquet")
    run("reconstruct flat.parquet --method last --sample 80 -o out.csv", tmp_path)
    sheet = pd.read_csv(tmp_path / "out.labels.csv", dtype=str)
    assert sheet.fillna("").map(len).max().max() <= 1000
    shown = sheet.set_index("post_id").filter(like="earlier_posts").loc["p50"].str.cat()
    assert all(f"[p{position}]" in shown for position in range(50))
    sheet.assign(true_parent="p0").to_csv(tmp_path / "out.labels.csv", index=False)
    model = replytree.train(tmp_path / "flat.parquet", labels=tmp_path / "out.labels.csv", method="first")
    assert model.facts["links"] == 80
