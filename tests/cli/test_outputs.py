"""No command harms its input or a dataset, or leaves half an output."""

import os
import shutil
from pathlib import Path

import pytest

import replytree
from replytree.pipeline.jobs import analyze as analyzing
from replytree.pipeline.store.outputs import recorded_outputs
from support.commands import run_here
from support.threads import invented_forum


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    (folder / "in").mkdir()
    invented_forum(3).to_csv(folder / "in" / "a.csv", index=False)
    replytree.import_files(folder / "in", folder / "corpus")
    replytree.train(folder / "corpus", folder / "model.csv", method="last")
    assert run_here("flatten", folder / "corpus", "-o", folder / "flat").returncode == 0
    (folder / "link.csv").symlink_to("in/a.csv")
    (folder / "loop.csv").symlink_to("loop.csv")
    return folder


@pytest.fixture(autouse=True)
def folder(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, symlinks=True, dirs_exist_ok=True)
    os.mkfifo(tmp_path / "pipe.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("flatten in/a.csv -o link.csv", "also the input"),
        *(
            (f"{command} corpus --articles in/a.csv -o link.csv", "also the input")
            for command in ("import", "flatten", "reconstruct", "evaluate")
        ),
        ("import corpus --articles in/a.csv -o out.csv --faults link.csv", "also the input"),
        ("flatten in -o in/a.csv", "part of the input"),
        ("import in -o link.csv", "part of the input"),
        ("import in/a.csv -o out.csv --faults out.csv", "different files"),
        ("flatten flat/posts -o flat", "holds the input"),
        ("flatten corpus -o corpus/posts/part-00000.parquet", "own files"),
        ("import in -o corpus/posts/more", "own files"),
        ("import in -o corpus --faults corpus/threads/faults.parquet", "own files"),
        ("train corpus -o corpus/pseudonym.key", "own files"),
        ("evaluate corpus -o corpus/replytree.json", "own files"),
        ("analyze corpus -o corpus/posts/analysis", "own files"),
        ("report corpus -o corpus/posts/report.html", "own files"),
        ("publish corpus -o corpus/posts/release", "own files"),
        ("reconstruct in -o out.csv --sample 1 --sheet corpus/posts/sheet.parquet", "own files"),
        ("reconstruct in -o out.csv --sample 1 --sheet sheet.txt", "name ends in"),
        ("reconstruct in -o out.csv --sheet sheet.csv", "add --sample"),
        ("reconstruct in -o model.csv --model model.csv", "also the input"),
        ("train corpus -o in/a.csv", "is not a model"),
        ("train corpus -o pipe.csv", "a pipe"),
        ("flatten in -o -", "a pipe"),
        ("flatten in -o loop.csv", "not a file or a folder"),
        ("publish corpus -o in/a.csv/release", "is a file"),
    ],
)
def test_a_harmful_output_is_refused_before_any_work(folder, command, cause):
    before = files_in(folder)
    result = run_here(*command.split())
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert files_in(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "import corpus/posts -o corpus",
        "flatten corpus -o corpus/flat.csv",
        "train in -o model.csv --method last",
    ],
)
def test_a_harmless_one_can_be_written_again(command):
    assert [run_here(*command.split()).returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("command", ["flatten", "analyze", "publish"])
def test_the_working_folder_is_filled_and_not_replaced(folder, monkeypatch, command):
    (folder / "empty").mkdir()
    monkeypatch.chdir(folder / "empty")
    assert run_here(command, "../corpus", "-o", ".").returncode == 0
    assert list(Path().rglob("*.parquet"))


def test_an_analysis_that_fails_leaves_nothing(folder, monkeypatch):
    def fill_the_disk(*_arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(analyzing, "write_graphml", fill_the_disk)
    before = files_in(folder)
    assert run_here("analyze", "in", "-o", "analysis").stderr.endswith("error: No space left on device\n")
    assert files_in(folder) == before


@pytest.mark.parametrize("command", ["status corpus", "flatten corpus -o out.csv", "import in -o corpus"])
@pytest.mark.parametrize(("table", "other"), [("posts", "threads"), ("threads", "posts")])
def test_another_file_in_a_shards_place_is_named(command, table, other):
    shard = shutil.copy(f"corpus/{other}/part-00000.parquet", f"corpus/{table}")
    result = run_here(*command.split())
    assert result.returncode == 1 and result.stderr.startswith(f"error: {shard} is missing or damaged")


def test_a_name_that_is_not_utf8_is_shown(folder):
    before = files_in(folder)
    result = run_here("import", "in", "-o", "caf\udce9.parquet")
    assert result.returncode == 1 and r"caf\udce9" in result.stderr and "is not UTF-8" in result.stderr
    assert files_in(folder) == before


def test_a_folder_that_cannot_be_written_is_refused_before_training(folder, monkeypatch):
    (folder / "shut").mkdir(0o555)
    if os.geteuid() == 0:
        monkeypatch.setattr(os, "access", lambda path, _mode: bool(Path(path).stat().st_mode & 0o200))
    result = run_here("train", "in", "-o", "shut/new/blog.model")
    assert (
        result.stderr == f"error: cannot write shut/new/blog.model: you may not write in {folder / 'shut'}\n"
    )


def test_a_table_without_rows_is_refused_and_nothing_is_written():
    Path("none.csv").write_text("post_id,text\n")
    result = run_here("reconstruct", "none.csv", "-o", "out.csv", "--top-k", 2, "--sample", 1)
    assert (result.returncode, result.stderr) == (1, "error: the input holds no posts\n")
    assert not list(Path().glob("out*"))


def test_python_paths_may_start_at_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    replytree.train("~/corpus", "~/last.model", method="last")
    replytree.analyze("~/corpus", "~/analysis", model="~/last.model")
    replytree.publish("~/corpus", "~/release")
    made = [Path(output.path) for output in recorded_outputs(folder / "corpus")[-3:]]
    assert made == [folder / name for name in ("last.model", "analysis", "release")]
    assert all(path.exists() for path in made)
