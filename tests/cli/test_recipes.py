import json
import subprocess
import sys

from replytree.model.persistence import Model
from replytree.pipeline.recipes.recipe import load_recipe
from replytree.pipeline.recipes.runner import plan
from support import run_command
from support.invented import store
from support.recipes import chains


def test_init_writes_a_recipe_with_every_stage_and_never_overwrites(tmp_path):
    urls = ["blog.example", "https://blog.example/", "https://forum.example/c/café?a=1"]
    assert run_command("init", *urls, cwd=tmp_path).returncode == 0
    recipe = tmp_path / "recipe.toml"
    assert [site.target.partition("/")[0] for site in load_recipe(recipe).sites] == [
        "blog.example",
        "forum.example",
    ]
    assert list(plan(recipe)) == [
        "crawl",
        "validate",
        "train",
        "evaluate",
        "reconstruct",
        "publish",
        "report",
    ]

    written = recipe.read_text()
    again = run_command("init", "other.example", cwd=tmp_path)
    assert (again.returncode, recipe.read_text()) == (2, written)
    assert list(tmp_path.iterdir()) == [recipe]


def test_a_mistyped_key_is_wrong_usage(tmp_path):
    (tmp_path / "r.toml").write_text("[validate]\nevry = 'week'")
    refused = run_command("run", "r.toml", cwd=tmp_path)
    assert refused.returncode == 2
    assert refused.stderr == "error: r.toml: [validate]: unknown key 'evry'; did you mean 'every'?\n"


def test_run_promotes_and_models_rolls_back_and_pins(tmp_path):
    store(tmp_path / "threads", *chains(10))
    recipe = tmp_path / "r.toml"
    recipe.write_text("dataset = 'threads'\n[train]\nmethod = 'last'")
    assert "train  yes  it has not run yet" in run_command("run", recipe, "--dry-run").stdout
    assert not (tmp_path / "r-data").exists()

    promoted = json.loads(run_command("run", recipe, "--json").stdout)["model"]
    _, bundled, undone = map(str.split, run_command("models", recipe, "--rollback").stdout.splitlines())
    assert bundled[1:3] == ["current", "bundled"]
    assert (undone[0], undone[4:7]) == (promoted, ["rolled", "back", "1.000"])
    listed = run_command("models", recipe, "--pin", "last-").stdout.splitlines()
    assert listed[-1].split()[:2] == [promoted, "pinned"]

    quiet = run_command("run", recipe, "--quiet")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")


def test_a_failed_stage_is_named_on_standard_error(tmp_path):
    [broken] = chains(1)
    broken.posts[1].parent_id = "absent"
    store(tmp_path / "threads", broken)
    (tmp_path / "r.toml").write_text("dataset = 'threads'\n[validate]")
    failed = run_command("run", tmp_path / "r.toml", "-q")
    assert failed.returncode == 1
    assert failed.stderr.startswith("error: validate failed: post 101 of thread")


def test_init_and_models_load_neither_tables_nor_the_model(tmp_path):
    for words in (["init", "blog.example"], ["models", "recipe.toml"]):
        command = [sys.executable, "-X", "importtime", "-m", "replytree.cli", *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True, timeout=300)
        assert not {"pandas", "pyarrow", "scipy"} & set(done.stderr.split())
    assert Model.load().identity in done.stdout
