"""`[select]`, several formats and held-back threads in a recipe."""

import json

import pytest

from replytree.errors import UsageError
from replytree.pipeline.recipes.recipe import load_recipe
from replytree.pipeline.recipes.runner import plan
from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.store.losses import LOSS
from support.prose import discussion

PUBLISH = 'dataset = "recipe-data/dataset"\n[publish]\nformat = ["parquet", "pairs"]\nmax_chars = 500\n'


def test_a_release_follows_the_selection_and_its_changes(project):
    project.add([discussion(number, number) for number in range(1, 6)])
    project.write(PUBLISH + "[select]\nmin_comments = 3\nuntil = 2020-01-05\n")
    assert project.run().stages["publish"].details["threads"] == 2
    summary = json.loads((project.output / "releases" / "2030-01-07" / "release.json").read_text())
    assert sum(summary["rows"]["pairs"].values()) == 7 and summary["selection"]["min_comments"] == 3
    assert project.stages_done() == []
    project.write(PUBLISH + '[select]\nlanguage = "en"\n')
    assert project.run().stages["publish"].details["threads"] == 5


def test_a_nightly_release_waits_out_a_collapse_and_omits_what_is_held(project):
    def hold(count):
        with DatasetWriter(project.dataset) as writer:
            writer.update_threads({f"t{n}": {"held_back": LOSS if n < count else None} for n in range(5)})

    project.add([discussion(number) for number in range(5)])
    project.write(PUBLISH)
    hold(4)
    assert project.run().status == "failed" and not (project.output / "releases").exists()
    hold(1)
    record = project.run()
    assert (record.status, record.stages["publish"].details["threads"]) == ("partial", 4)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[select]\nlanguage = "ger"', r"\[select\]: 'ger' is not the code"),
        ('[select]\ndrops = "bots"', "did you mean 'drop'"),
        ("[crawl]\naccept_loss = true", "run --accept-loss"),
    ],
)
def test_mistakes_are_refused_before_any_work(project, table, cause):
    project.write(f'sites = ["blog.example"]\n[publish]\n{table}\n')
    with pytest.raises(UsageError, match=cause):
        plan(project.recipe)


def test_a_sites_keys_reach_the_crawl_and_a_loss_is_accepted_for_one_run(project):
    project.write('[[sites]]\nurl = "blog.example"\nencoding = "cp1251"\nbrowser = true\nwidget = "learn"\n')
    [site] = load_recipe(project.recipe, accept_loss=True).sites
    assert (site.encoding, site.browser, site.widget, site.accept_loss) == ("cp1251", True, "learn", True)
    assert not load_recipe(project.recipe).sites[0].accept_loss


def test_a_selection_that_leaves_nothing_fails_the_evaluation(project):
    project.add([discussion(number) for number in range(3)])
    project.write('dataset = "recipe-data/dataset"\n[evaluate]\n[select]\nmin_comments = 999\n')
    stage = project.run().stages["evaluate"]
    assert stage.status == "failed" and "nothing is selected" in stage.summary
