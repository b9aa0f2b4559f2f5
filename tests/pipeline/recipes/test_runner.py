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
from replytree.pipeline.recipes.recipe import load_recipe
from replytree.pipeline.recipes.runner import plan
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


def test_a_second_run_finds_nothing_new_and_both_are_recorded(project):
    project.write(EVERYTHING)
    project.add(chains(10))
    assert project.stages_done() == ["validate", "train", "evaluate", "reconstruct", "publish", "report"]
    assert project.stages_done("2030-06-01") == []

    first, second = project.records()
    assert (first["threads"], first["comments"], first["status"]) == (10, 60, "done")
    assert first["stages"]["validate"]["details"]["links"] == {"stated": 60}
    assert first["stages"]["evaluate"]["details"]["model"][first["model"]]["comments"] == 12
    assert first["versions"].keys() >= {"python", "replytree", "scrapy"}
    assert {stage["summary"] for stage in second["stages"].values()} == {"nothing new"}

    program = f"import sys, replytree; replytree.run({str(project.recipe)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=300).split()
    assert not {"scrapy", "sklearn"} & set(loaded)


def test_a_release_waits_for_its_month_and_for_something_new(project):
    project.write('[publish]\nevery = "month"\n')
    project.add(chains(3))
    project.run("2030-01-07")
    project.add(chains(1, first=3))
    assert project.run("2030-01-31").stages["publish"].summary == "not due until 2030-02-01"
    assert project.run("2030-02-03").stages["publish"].details["threads"] == 4
    assert project.run("2030-03-01").stages["publish"].summary == "nothing new"
    project.add(chains(1, first=4))
    project.run("2030-03-09")
    project.run("2030-03-09", force="publish")
    assert project.releases() == ["2030-01-07", "2030-02-03", "2030-03-09", "2030-03-09_2"]


def test_a_clock_that_was_years_ahead_stops_nothing(project):
    project.write('[validate]\nevery = "week"\n')
    project.add(chains(1))
    project.run("2099-01-01")
    project.add(chains(1, first=1))
    assert repr(project.run("2030-01-07")) == "done: 2 threads, 12 comments\n  validate: done: 2 valid trees"


def test_outputs_follow_the_model_out_of_their_rhythm(project, tmp_path):
    project.write(RARELY)
    project.add([flat_thread()])
    bundled = project.run().model
    assert set(project.reconstructed()["predicted_by"].dropna()) == {bundled}

    (own := Model(make_method("first"))).save(tmp_path / "own.model")
    Workspace(load_recipe(project.recipe)).registry.pin(str(tmp_path / "own.model"))
    assert project.stages_done() == ["reconstruct", "report"]
    assert set(project.reconstructed()["predicted_by"].dropna()) == {own.identity}
    assert own.identity in (project.output / "report.html").read_text()


def test_only_changed_threads_are_predicted_again_and_the_result_is_the_same(project):
    threads = list(as_batch(invented_forum(12).drop(columns="parent_id").assign(site="one")).to_threads())
    project.write("[reconstruct]\ntop_k = 2")
    project.add(threads[:10])
    project.run()
    threads[0].posts.pop()
    threads[1].posts[2].text = "Edited."
    project.add(threads)
    with DatasetWriter(project.dataset) as writer:
        writer.remove([threads[2].thread_id])

    counts = project.run().stages["reconstruct"].details
    updated = project.reconstructed()
    assert counts.pop("reused") == 7
    assert project.run(force="reconstruct").stages["reconstruct"].details == counts
    pd.testing.assert_frame_equal(updated, project.reconstructed())


def test_outputs_follow_forget_out_of_their_rhythm(project):
    project.write(RARELY)
    project.add([flat_thread(), *chains(2)])
    project.run()
    report = project.output / "report.html"
    assert "Marmalade" in report.read_text()

    replytree.forget(project.dataset, author="Zuleika")
    assert project.stages_done() == ["reconstruct", "report"]
    assert "Marmalade" not in report.read_text() + "".join(project.reconstructed()["text"])

    replytree.forget(project.dataset, site="blog.example")
    assert project.run().stages["report"].summary == "the dataset has no threads"
    assert project.reconstructed().empty
    assert not report.exists()


def test_a_missing_output_or_a_new_setting_brings_a_stage_forward_but_never_a_release(project):
    project.write(RARELY)
    project.add(chains(2))
    project.run()
    shutil.rmtree(project.output / "reconstructed")
    project.write(RARELY.replace("[publish]", '[publish]\nformat = "csv"') + "real_names = true\n")
    assert {name: decision.reason for name, decision in plan(project.recipe).items()} == {
        "reconstruct": "reconstructed is missing",
        "publish": "not due until 2030-04-01",
        "report": "its settings changed",
    }
    assert project.stages_done() == ["reconstruct", "report"]


def test_a_failed_stage_stops_no_other_and_is_taken_up_again(project):
    project.write(RARELY)
    project.add(chains(2))
    with DatasetWriter(project.dataset):
        record = project.run()
    assert (record.status, [stage.status for stage in record.stages.values()]) == (
        "failed",
        ["done", "failed", "done"],
    )
    assert "another process is writing" in record.stages["publish"].summary
    assert project.stages_done() == ["publish"]


def test_a_run_that_was_cut_off_resumes_and_leaves_no_draft(project, monkeypatch):
    def cut_off(*_arguments, **_options):
        (project.output / ".report.html.123.tmp").write_text("half a report")
        raise KeyboardInterrupt

    project.write(RARELY)
    project.add(chains(2))
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("replytree.pipeline.report.report", cut_off)
        project.run()
    assert project.stages_done() == ["report"]
    assert [record["status"] for record in project.records()] == ["unfinished", "done"]
    assert len(project.releases()) == 1
    assert not list(project.output.glob(".*.tmp"))


def test_a_broken_tree_holds_back_training_and_release(project):
    [broken] = chains(1)
    broken.posts[2].parent_id = "absent"
    project.write("[validate]\n[train]\n[publish]\n")
    project.add([broken])
    stages = project.run().stages
    assert "has a parent that is not in the thread" in stages["validate"].summary
    assert stages["train"].summary == stages["publish"].summary == "waits for validate, which failed"
    project.add(chains(1))
    assert project.stages_done() == ["validate", "publish"]


def test_predicted_links_are_released_under_the_datasets_own_key(project):
    project.write('[reconstruct]\n[publish]\nlinks = "predicted"\n')
    project.add([flat_thread()])
    project.run()
    [data] = project.output.glob("releases/*/data/*.parquet")
    assert pd.read_parquet(data)["predicted_parent_id"].count() == 2
    assert [key.parent for key in project.output.rglob("pseudonym.key")] == [project.dataset]


def test_methods_are_compared_beside_the_model(project):
    project.write('[evaluate]\nmethods = ["last"]\n')
    project.add(chains(10))
    assert project.run().stages["evaluate"].details["methods"]["last"]["accuracy"] == 1
    assert json.loads((project.output / "evaluation.json").read_text()).keys() == {"model", "methods"}


def test_a_second_run_is_refused_while_one_is_under_way(project):
    project.write("[validate]")
    project.add(chains(1))
    with Workspace(load_recipe(project.recipe)).locked(), pytest.raises(ReplytreeError, match="another run"):
        project.run()
    assert project.stages_done() == ["validate"]


def test_only_a_stage_of_the_recipe_can_be_forced(project):
    project.write("[validate]")
    with pytest.raises(UsageError, match="no stage 'train'; choose from validate"):
        project.run(force=["train"])


@pytest.mark.parametrize(
    ("content", "message"), [('{"stages": ', "damaged"), ('{"format_version": 2}', "newer")]
)
def test_an_unreadable_state_is_named(project, content, message):
    project.write("[validate]")
    project.add(chains(1))
    (project.output / "state.json").write_text(content)
    with pytest.raises(DatasetError, match=f"state.json .* {message}"):
        project.run()
