import csv
import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import replytree
from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.model.baselines import Last
from replytree.pipeline.jobs.evaluate import Protocol, cross_validate
from replytree.pipeline.jobs.reconstruct import Reconstructor, choose_model, reconstruct_file
from replytree.pipeline.labels.sheet import LabelSheet
from support import run_command
from support.threads import as_batch, invented_forum, thread_frame

FORUM = invented_forum(20)
THREAD_NUMBER = FORUM.groupby("thread_id", sort=False).ngroup()
COMMENTS = FORUM["parent_id"].notna()


class Spy(Last):
    """Notes the threads that each fold trains on and scores."""

    name = "spy"
    needs_training = True
    folds: ClassVar[list] = []

    def fit(self, threads, parents):
        self.trained = self._described(threads)
        return self

    def predict(self, threads):
        assert (threads.known < 0).all()
        self.folds.append((self.trained, self._described(threads)))
        return super().predict(threads)

    def _described(self, threads):
        roots = threads.starts[:-1]
        facts = {"site": threads.site, "text": threads.text.take(roots), "time": threads.time[roots]}
        return pd.DataFrame({name: np.array(values) for name, values in facts.items()})


def spied_folds(posts, **options):
    Spy.folds.clear()
    replytree.evaluate(posts, methods=Spy(), **options)
    return list(Spy.folds)


def test_thread_folds_score_each_thread_once_and_never_train_on_its_copy():
    folds = spied_folds(pd.concat([FORUM, FORUM.assign(thread_id=FORUM["thread_id"] + "copy")]))
    assert [len(scored) for _, scored in folds] == [8] * 5
    assert all(
        len(trained) == 32 and not set(trained["text"]) & set(scored["text"]) for trained, scored in folds
    )


def test_time_folds_train_on_the_past_only():
    folds = spied_folds(FORUM, split_by="time", folds=3)
    assert [len(trained) for trained, _ in folds] == [5, 10, 15]
    assert all(trained["time"].max() < scored["time"].min() for trained, scored in folds)


def test_site_folds_hold_out_each_site():
    folds = spied_folds(FORUM.assign(site=(THREAD_NUMBER % 3).astype(str)), split_by="site")
    assert sorted(site for _, scored in folds for site in set(scored["site"])) == ["0", "1", "2"]
    assert all(not set(trained["site"]) & set(scored["site"]) for trained, scored in folds)


@pytest.mark.parametrize(("split_by", "scored_threads"), [("thread", 20), ("split", 5)])
def test_the_test_split_is_never_trained_on(split_by, scored_threads):
    folds = spied_folds(FORUM.assign(split=np.where(THREAD_NUMBER < 5, "test", "train")), split_by=split_by)
    assert sum(len(scored) for _, scored in folds) == scored_threads
    assert not any(set(trained["text"]) & set(FORUM["text"][THREAD_NUMBER < 5]) for trained, _ in folds)


@pytest.mark.parametrize(("permitted", "trained_sites"), [((), {"open"}), (["closed"], {"open", "closed"})])
def test_a_site_that_refuses_training_is_only_scored(permitted, trained_sites):
    signal = as_batch(thread_frame([], site="closed"))
    column = signal.threads.schema.get_field_index("training_refused")
    signal = Batch(signal.posts, signal.threads.set_column(column, "training_refused", [[True]]))
    forum = as_batch(FORUM.assign(site=np.where(THREAD_NUMBER < 5, "closed", "open")))
    Spy.folds.clear()
    cross_validate({"spy": Spy()}, [forum, signal], Protocol(), permitted=permitted)
    assert {site for trained, _ in Spy.folds for site in trained["site"]} == trained_sites
    assert sum(len(scored) for _, scored in Spy.folds) == 20


def test_ids_and_row_order_change_no_figure():
    renamed = FORUM.assign(
        post_id="x" + FORUM["post_id"].str[::-1],
        parent_id="x" + FORUM["parent_id"].str[::-1],
        thread_id=FORUM["thread_id"].str[::-1],
    ).sample(frac=1, random_state=0)
    figures = [
        replytree.evaluate(posts, methods=["slarts", "threadrecon"]).to_dict() for posts in (FORUM, renamed)
    ]
    assert figures[0] == figures[1]


def test_no_method_learns_links_that_are_random():
    """Every comment has a word of its own, so a method that had seen the scored links could recall them."""
    random = np.random.default_rng(0)
    shapes = [[int(random.integers(size)) for size in range(1, 21)] for _ in range(30)]
    posts = pd.concat(thread_frame(shape, thread_id=f"t{number}") for number, shape in enumerate(shapes))
    summary = replytree.evaluate(posts, methods=["slarts:without=filter3", "threadrecon", "elsner"]).summary
    chance = np.mean(1 / np.arange(1, 21))
    assert (summary["accuracy"] < chance + 0.05).all()


def test_the_figures_of_the_baselines_equal_a_plain_count():
    result = replytree.evaluate(FORUM, methods="last")
    follows = FORUM["parent_id"] == "p" + (FORUM["position"] - 1).astype(str)
    assert result.summary.loc["last", "accuracy"] == pytest.approx(follows[COMMENTS].mean())
    assert result.summary.loc["first", "accuracy"] == pytest.approx(
        (FORUM["parent_id"] == "p0")[COMMENTS].mean()
    )
    for _, groups in result.breakdown.query("method == 'last'").groupby("by"):
        assert groups["comments"].sum() == COMMENTS.sum()
        assert groups["comments"] @ groups["accuracy"] == pytest.approx(follows.sum())


def test_a_model_is_scored_on_the_test_split_and_never_on_threads_that_it_has_seen(caplog):
    posts = FORUM.assign(split=np.where(THREAD_NUMBER < 5, "test", "train"))
    model = replytree.train(posts, method="threadrecon")
    assert replytree.evaluate(posts, model).summary.loc["threadrecon", "threads"] == 5
    assert "was trained on" not in caplog.text
    result = replytree.evaluate(FORUM, model)
    assert set(result.predictions["thread_id"]) == set(FORUM["thread_id"][THREAD_NUMBER < 5])
    assert result.protocol["seen_threads"] == {"threadrecon": 15}
    assert "Left out 15 threads" in caplog.text
    assert replytree.evaluate(FORUM, model, include_seen=True).summary["threads"].tolist() == [20] * 3
    with pytest.raises(InputError, match="trained on all of the 15 threads"):
        replytree.evaluate(FORUM[THREAD_NUMBER >= 5], model)


def test_results_hold_each_comments_prediction(tmp_path):
    result = replytree.evaluate(FORUM, methods="last", output=tmp_path / "predictions.parquet")
    rows = pd.read_parquet(tmp_path / "predictions.parquet").query("method == 'last'")
    rows = rows.merge(FORUM, on=["thread_id", "post_id", "parent_id"])
    assert len(rows) == COMMENTS.sum()
    assert (rows["predicted_parent_id"] == "p" + (rows["position"] - 1).astype(str)).all()
    assert rows["is_right"].mean() == result.summary.loc["last", "accuracy"]


def test_an_inputs_own_predictions_are_scored_even_with_a_cycle(caplog):
    posts = thread_frame([0, 1, 2, 0, 4], predicted_parent_id=[None, "p0", "p3", "p2", "p0", "nowhere"])
    assert replytree.evaluate(posts).summary["accuracy"].to_dict() == {
        "predicted": 0.6,
        "first": 0.4,
        "last": 0.8,
    }
    assert "2 labelled comments have no earlier post" in caplog.text
    assert replytree.evaluate(posts, predictions=False).summary.index[0] == "default"


def test_links_that_reconstruct_only_kept_are_not_scored_as_predictions():
    kept = replytree.reconstruct(FORUM, method="last")
    assert replytree.evaluate(kept).summary.index[0] == "default"
    with pytest.raises(InputError, match="kept from the site"):
        replytree.evaluate(kept, predictions=True)


def test_depth_scores_only_what_lies_below_the_cap():
    summary = replytree.evaluate(thread_frame([0, 0, 1, 2, 3, 1]), methods="last", depth=1).summary
    assert summary.loc["last", ["comments", "accuracy"]].tolist() == [4, 0.75]
    assert summary.loc["first", "accuracy"] == 0.75


@pytest.mark.parametrize(
    ("posts", "options", "error", "message"),
    [
        (FORUM.drop(columns="parent_id"), {}, InputError, "nothing to score"),
        (FORUM, {"methods": "last", "depth": 30}, InputError, "below depth 30"),
        (FORUM, {"methods": "slarts", "split_by": "site"}, InputError, "2 folds need 2 sites"),
        (FORUM.assign(created_at=None), {"methods": "seo", "split_by": "time"}, InputError, "start times"),
        (FORUM.assign(split="test"), {"methods": "slarts"}, InputError, "nothing to train on"),
        (FORUM, {"methods": "slarts", "split_by": "moon"}, UsageError, "moon"),
        (FORUM, {"methods": "slarts", "model": "any"}, UsageError, "only one"),
        (FORUM, {"folds": 3}, UsageError, "--method"),
        (FORUM, {"output": "figures.txt"}, UsageError, ".csv or .json"),
    ],
)
def test_what_cannot_be_scored_is_explained(posts, options, error, message):
    with pytest.raises(error, match=message):
        replytree.evaluate(posts, **options)


def test_the_command_prints_a_table_or_json_and_writes_csv(tmp_path):
    FORUM.to_parquet(tmp_path / "forum.parquet")
    shown = run_command(
        "evaluate", tmp_path / "forum.parquet", "--all-metrics", "-o", tmp_path / "figures.csv"
    )
    methods = json.loads(run_command("evaluate", tmp_path / "forum.parquet", "--json").stdout)["methods"]
    assert list(methods) == ["default", "first", "last"]
    assert f"{methods['default']['accuracy']:.3f}" in shown.stdout.splitlines()[1]
    written = pd.read_csv(tmp_path / "figures.csv").query("by == 'pooled' and metric == 'accuracy'")
    assert written["value"].tolist() == pytest.approx(
        [each["accuracy"] for each in methods.values()], abs=1e-6
    )


@pytest.fixture
def sampled(tmp_path):
    """A reconstruction by `last`, and its sheet with 30 of 40 rows filled in truly."""
    posts = FORUM.assign(post_id="00" + FORUM["position"].astype(str), thread_id="-" + FORUM["thread_id"])
    posts.drop(columns="parent_id").to_parquet(tmp_path / "flat.parquet")
    sheet = LabelSheet(tmp_path / "sheet.csv", 40)
    reconstruct_file(
        tmp_path / "flat.parquet", tmp_path / "out.parquet", Reconstructor(choose_model(method="last")), sheet
    )
    rows = pd.read_csv(sheet.path, dtype=str)
    truth = posts.set_index(["'" + posts["thread_id"], "post_id"])["parent_id"].str.replace("p", "00")
    rows["true_parent"] = [truth[row.thread_id, row.post_id] for row in rows[:30].itertuples()] + [None] * 10
    return tmp_path / "out.parquet", sheet.path, rows


def as_typed(rows, sheet):
    rows.to_csv(sheet, index=False)


def as_a_spreadsheet_saves_it(rows, sheet):
    numbers = rows.astype({"post_id": int, "true_parent": float})
    table = numbers.rename(columns=str.title).to_csv(index=False, sep=";", lineterminator="\r\n")
    sheet.write_bytes(("My labels\r\n" + table + ";;;;;;\r\n").encode("cp1252"))


def with_brackets(rows, sheet):
    rows.assign(true_parent=" [" + rows["true_parent"] + "]").to_csv(
        sheet, index=False, quoting=csv.QUOTE_ALL
    )


@pytest.mark.parametrize("save", [as_typed, as_a_spreadsheet_saves_it, with_brackets])
def test_a_sheet_scores_its_filled_rows(sampled, save):
    output, sheet, rows = sampled
    save(rows, sheet)
    figures = replytree.evaluate(output, labels=sheet).summary.loc["predicted"]
    expected = (rows["post_id"][:30].astype(int) - 1 == rows["true_parent"][:30].astype(int)).mean()
    assert (figures["comments"], figures["accuracy"]) == (30, pytest.approx(expected))
    assert figures["accuracy_low"] < expected - 0.05 and figures["accuracy_high"] > expected + 0.05
    assert np.isnan(figures["path_accuracy"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(true_parent=None), "no row has its true_parent"),
        (lambda rows: rows.assign(true_parent=rows["post_id"]), "not the id of an earlier post"),
        (lambda rows: rows.assign(post_id="1.23457E+17"), "rounded a long id"),
        (lambda rows: rows.assign(thread_id="other"), "no thread 'other'"),
        (lambda rows: rows.drop(columns="true_parent"), "lacks the column true_parent"),
        (lambda rows: pd.concat([rows, rows.assign(true_parent="000")]), "different parents"),
    ],
)
def test_a_faulty_sheet_is_explained(sampled, change, message):
    output, sheet, rows = sampled
    as_typed(change(rows), sheet)
    with pytest.raises(InputError, match=message):
        replytree.evaluate(output, labels=sheet)
