import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import replytree
from replytree.errors import DatasetError, ReplytreeError, UsageError
from replytree.model.method import make_method
from replytree.model.persistence import Model
from replytree.pipeline.recipes import plan
from replytree.pipeline.recipes.recipe import load_recipe
from replytree.pipeline.recipes.workspace import Workspace
from replytree.pipeline.store import DatasetWriter
from support.invented import thread
from support.recipes import chains
from support.threads import as_batch, invented_forum

EVERYTHING = '[validate]\n[train]\nmethod = "last"\n[evaluate]\n[reconstruct]\n[publish]\n[report]\n'
RARELY = '[reconstruct]\nevery = "quarter"\n[publish]\nevery = "quarter"\n[report]\nevery = "quarter"\n'


def flat_thread():
    flat = thread("flat", ("Zuleika", "Marmalade belongs on toast, and nowhere else."), ("Bo", "No."))
    for post in flat.posts:
        post.parent_id = post.parent_source = None
    return flat


def test_a_second_run_finds_nothing_new_and_both_are_recorded(kitchen):
    kitchen.write(EVERYTHING)
    kitchen.add(chains(10))
    assert kitchen.stages_done() == ["validate", "train", "evaluate", "reconstruct", "publish", "report"]
    assert kitchen.stages_done("2030-06-01") == []

    first, second = kitchen.records()
    assert (first["threads"], first["comments"], first["status"]) == (10, 60, "done")
    assert first["stages"]["validate"]["details"]["links"] == {"stated": 60}
    assert first["stages"]["evaluate"]["details"]["model"][first["model"]]["comments"] == 12
    assert first["versions"].keys() >= {"python", "replytree", "scrapy"}
    assert {stage["summary"] for stage in second["stages"].values()} == {"nothing new"}

    program = f"import sys, replytree; replytree.run({str(kitchen.recipe)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=300).split()
    assert not {"scrapy", "sklearn"} & set(loaded)


def test_a_release_waits_for_its_month_and_for_something_new(kitchen):
    kitchen.write('[publish]\nevery = "month"\n')
    kitchen.add(chains(3))
    kitchen.run("2030-01-07")
    kitchen.add(chains(1, first=3))
    assert kitchen.run("2030-01-31").stages["publish"].summary == "not due until 2030-02-01"
    assert kitchen.run("2030-02-03").stages["publish"].details["threads"] == 4
    assert kitchen.run("2030-03-01").stages["publish"].summary == "nothing new"
    kitchen.add(chains(1, first=4))
    kitchen.run("2030-03-09")
    kitchen.run("2030-03-09", force="publish")
    assert kitchen.releases() == ["2030-01-07", "2030-02-03", "2030-03-09", "2030-03-09_2"]


def test_a_clock_that_was_years_ahead_stops_nothing(kitchen):
    kitchen.write('[validate]\nevery = "week"\n')
    kitchen.add(chains(1))
    kitchen.run("2099-01-01")
    kitchen.add(chains(1, first=1))
    assert repr(kitchen.run("2030-01-07")) == "done: 2 threads, 12 comments\n  validate: done: 2 valid trees"


def test_outputs_follow_the_model_out_of_their_rhythm(kitchen, tmp_path):
    kitchen.write(RARELY)
    kitchen.add([flat_thread()])
    bundled = kitchen.run().model
    assert set(kitchen.reconstructed()["predicted_by"].dropna()) == {bundled}

    (own := Model(make_method("first"))).save(tmp_path / "own.model")
    Workspace(load_recipe(kitchen.recipe)).shelf.pin(str(tmp_path / "own.model"))
    assert kitchen.stages_done() == ["reconstruct", "report"]
    assert set(kitchen.reconstructed()["predicted_by"].dropna()) == {own.identity}
    assert own.identity in (kitchen.output / "report.html").read_text()


def test_only_changed_threads_are_predicted_again_and_the_result_is_the_same(kitchen):
    threads = list(as_batch(invented_forum(12).drop(columns="parent_id").assign(site="one")).to_threads())
    kitchen.write("[reconstruct]\ntop_k = 2")
    kitchen.add(threads[:10])
    kitchen.run()
    threads[0].posts.pop()
    threads[1].posts[2].text = "Edited."
    kitchen.add(threads)
    with DatasetWriter(kitchen.dataset) as writer:
        writer.remove([threads[2].thread_id])

    counts = kitchen.run().stages["reconstruct"].details
    updated = kitchen.reconstructed()
    assert counts.pop("reused") == 7
    assert kitchen.run(force="reconstruct").stages["reconstruct"].details == counts
    pd.testing.assert_frame_equal(updated, kitchen.reconstructed())


def test_outputs_follow_forget_out_of_their_rhythm(kitchen):
    kitchen.write(RARELY)
    kitchen.add([flat_thread(), *chains(2)])
    kitchen.run()
    report = kitchen.output / "report.html"
    assert "Marmalade" in report.read_text()

    replytree.forget(kitchen.dataset, author="Zuleika")
    assert kitchen.stages_done() == ["reconstruct", "report"]
    assert "Marmalade" not in report.read_text() + "".join(kitchen.reconstructed()["text"])

    replytree.forget(kitchen.dataset, site="blog.example")
    assert kitchen.run().stages["report"].summary == "the dataset has no threads"
    assert kitchen.reconstructed().empty
    assert not report.exists()


def test_a_missing_output_or_a_new_setting_brings_a_stage_forward_but_never_a_release(kitchen):
    kitchen.write(RARELY)
    kitchen.add(chains(2))
    kitchen.run()
    shutil.rmtree(kitchen.output / "reconstructed")
    kitchen.write(RARELY.replace("[publish]", '[publish]\nformat = "csv"') + "real_names = true\n")
    assert {name: verdict.reason for name, verdict in plan(kitchen.recipe).items()} == {
        "reconstruct": "reconstructed is missing",
        "publish": "not due until 2030-04-01",
        "report": "its settings changed",
    }
    assert kitchen.stages_done() == ["reconstruct", "report"]


def test_a_failed_stage_stops_no_other_and_is_taken_up_again(kitchen):
    kitchen.write(RARELY)
    kitchen.add(chains(2))
    with DatasetWriter(kitchen.dataset):
        record = kitchen.run()
    assert (record.status, [stage.status for stage in record.stages.values()]) == (
        "failed",
        ["done", "failed", "done"],
    )
    assert "another process is writing" in record.stages["publish"].summary
    assert kitchen.stages_done() == ["publish"]


def test_a_run_that_was_cut_off_resumes_and_leaves_no_draft(kitchen, monkeypatch):
    def cut_off(*_arguments, **_options):
        (kitchen.output / ".report.html.123.tmp").write_text("half a report")
        raise KeyboardInterrupt

    kitchen.write(RARELY)
    kitchen.add(chains(2))
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("replytree.pipeline.report.report", cut_off)
        kitchen.run()
    assert kitchen.stages_done() == ["report"]
    assert [record["status"] for record in kitchen.records()] == ["unfinished", "done"]
    assert len(kitchen.releases()) == 1
    assert not list(kitchen.output.glob(".*.tmp"))


def test_a_broken_tree_holds_back_training_and_release(kitchen):
    [broken] = chains(1)
    broken.posts[2].parent_id = "absent"
    kitchen.write("[validate]\n[train]\n[publish]\n")
    kitchen.add([broken])
    stages = kitchen.run().stages
    assert "has a parent that is not in the thread" in stages["validate"].summary
    assert stages["train"].summary == stages["publish"].summary == "waits for validate, which failed"
    kitchen.add(chains(1))
    assert kitchen.stages_done() == ["validate", "publish"]


def test_predicted_links_are_released_under_the_datasets_own_key(kitchen):
    kitchen.write('[reconstruct]\n[publish]\nlinks = "predicted"\n')
    kitchen.add([flat_thread()])
    kitchen.run()
    [data] = kitchen.output.glob("releases/*/data/*.parquet")
    assert pd.read_parquet(data)["predicted_parent_id"].count() == 2
    assert [key.parent for key in kitchen.output.rglob("pseudonym.key")] == [kitchen.dataset]


def test_methods_are_compared_beside_the_model(kitchen):
    kitchen.write('[evaluate]\nmethods = ["last"]\n')
    kitchen.add(chains(10))
    assert kitchen.run().stages["evaluate"].details["methods"]["last"]["accuracy"] == 1
    assert json.loads((kitchen.output / "evaluation.json").read_text()).keys() == {"model", "methods"}


def test_a_second_run_is_refused_while_one_is_under_way(kitchen):
    kitchen.write("[validate]")
    kitchen.add(chains(1))
    with Workspace(load_recipe(kitchen.recipe)).locked(), pytest.raises(ReplytreeError, match="another run"):
        kitchen.run()
    assert kitchen.stages_done() == ["validate"]


def test_only_a_stage_of_the_recipe_can_be_forced(kitchen):
    kitchen.write("[validate]")
    with pytest.raises(UsageError, match="no stage 'train'; choose from validate"):
        kitchen.run(force=["train"])


@pytest.mark.parametrize(
    ("content", "message"), [('{"stages": ', "damaged"), ('{"format_version": 2}', "newer")]
)
def test_an_unreadable_state_is_named(kitchen, content, message):
    kitchen.write("[validate]")
    kitchen.add(chains(1))
    (kitchen.output / "state.json").write_text(content)
    with pytest.raises(DatasetError, match=f"state.json .* {message}"):
        kitchen.run()
