from datetime import UTC, datetime

import pytest

from replytree.errors import DatasetError, UsageError
from replytree.pipeline.recipes.recipe import load_recipe
from replytree.pipeline.recipes.runner import plan
from support import CHECKOUT

SITE = '[[sites]]\nurl = "http://127.0.0.1:9/"\n'


def test_a_site_takes_the_crawl_options_unless_it_has_its_own(project):
    project.write("""
        [crawl]
        delay = 2
        since = 2024-05-01
        [[sites]]
        url = "a.example"
        [[sites]]
        url = "https://b.example/news"
        delay = 5
        max_time = "1h 30m"
    """)
    first, second = load_recipe(project.recipe).sites
    assert (first.url, first.delay, first.max_time) == ("https://a.example/", 2, None)
    assert (second.delay, second.max_time, second.since) == (5, 5400, datetime(2024, 5, 1, tzinfo=UTC))


def test_stages_run_in_their_own_order_and_only_if_named(project):
    project.write('sites = ["a.example"]\n[report]\n[train]\n')
    assert list(load_recipe(project.recipe).stages) == ["crawl", "train", "report"]


def test_paths_are_relative_to_the_recipe(project, tmp_path, monkeypatch):
    (tmp_path / "theme.toml").touch()
    project.write(f'folder = "out"\n{SITE}profile = "theme.toml"\n')
    monkeypatch.chdir(tmp_path.parent)
    recipe = load_recipe(project.recipe.relative_to(tmp_path.parent))
    assert (recipe.dataset, recipe.sites[0].profile) == (
        tmp_path / "out/dataset",
        str(tmp_path / "theme.toml"),
    )


def test_a_recipe_saved_on_windows_reads_the_same(project):
    project.recipe.write_text(SITE + '[train]\nevery = "Week"\n', "utf-8-sig", newline="\r\n")
    recipe = load_recipe(project.recipe)
    assert (recipe.sites[0].url, recipe.stages["train"].every) == ("http://127.0.0.1:9/", "week")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SITE + "max_thread = 5", "site 1: unknown key 'max_thread'; did you mean 'max_threads'?"),
        (SITE + "max-threads = 5", "did you mean 'max_threads'?"),
        (SITE + "[crawl]\ndealy = 5", "[crawl]: unknown key 'dealy'; did you mean 'delay'?"),
        (SITE + "[Train]", "unknown key 'Train'; did you mean 'train'?"),
        (SITE + '[publish]\nlicence = "mit"', "did you mean 'license'?"),
        (SITE + "[report]\ncolour = 1", "unknown key 'colour'; choose from every, real_names"),
        (SITE + 'folder = "out"', "'folder' does not belong here; it goes in the top of the file"),
        (SITE + '[train]\nlicense = "mit"', "it goes in [publish]"),
        (SITE + '[train]\nevery = "weekly"', "not 'weekly'; did you mean 'week'?"),
        (SITE + '[report]\nreal_names = "no"', "real_names should be true or false, not 'no'"),
        (SITE + "[reconstruct]\ntop_k = 0", "top_k should be greater than or equal to 1"),
        (SITE + "[reconstruct]\ntop_k = 11", "top_k should be less than or equal to 10"),
        (SITE + "max_threads = -1", "site 1: max-threads must be a whole number"),
        (SITE + "[crawl]\ndelay = 'slow'", "[crawl]: delay must be a number of seconds"),
        (SITE + 'platform = "wordpres"', "127.0.0.1:9/: unknown platform 'wordpres'"),
        (SITE + 'profile = "absent.toml"', "there is no profile at"),
        (SITE + '[train]\nmethod = "slart"', "[train]: unknown method 'slart'"),
        (SITE + '[evaluate]\nmethods = ["guess"]', "[evaluate]: unknown method 'guess'"),
        (SITE + '[publish]\nformat = "xml"', "[publish]: 'xml' is not a format"),
        (SITE + '[publish]\nlinks = "predicted"', "need a [reconstruct] stage"),
        (SITE + '[crawl]\nnodes = ["node:6800"]', "like http://HOST:6800"),
        (SITE + '[crawl]\nnodes = ["http://me:secret@127.0.0.1:9"]', "go in ~/.netrc"),
        (SITE + SITE, "site 2: http://127.0.0.1:9/ is listed twice"),
        (SITE.replace("sites", "site"), "did you mean 'sites'?"),
        ('[sites]\nurl = "a.example"', "give each site a line [[sites]]"),
        ("[[sites]]\ndelay = 1", "site 1: give the url"),
        ("train = true\n" + SITE, "write it as a line [train]"),
        ('dataset = "."\n' + SITE, "the folder cannot be the dataset"),
        ("[[sites]]\nurl = a.example", "not valid TOML: Invalid value (at line 2"),
        ("", "name a site to crawl"),
    ],
)
def test_a_mistake_is_refused_before_any_work(project, text, message):
    project.write(text)
    with pytest.raises(UsageError) as refusal:
        project.run()
    assert str(refusal.value).startswith(f"{project.recipe}: ")
    assert message in str(refusal.value)
    assert not project.output.exists()


def test_a_recipe_without_sites_needs_a_dataset(project):
    project.write("[report]")
    with pytest.raises(DatasetError, match="is not a dataset"):
        project.run()


@pytest.mark.parametrize(
    "example", sorted(CHECKOUT.glob("datasets/recipes/*.toml")), ids=lambda path: path.stem
)
def test_the_examples_are_sound(example):
    assert "crawl" in plan(example)
