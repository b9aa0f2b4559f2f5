"""The docs' examples run, on invented files and loopback sites, and their links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer

import replytree
from replytree.cli.commands import app
from replytree.pipeline.recipes.recipe import load_recipe
from support import CHECKOUT, docs, run_command
from support.commands import run_here

PROGRAM = typer.main.get_command(app)
COMMANDS = PROGRAM.commands
# These install, or need other machines or a daemon. Other tests run what can be run of them.
NOT_RUN = {"cd", "curl", "dask", "export", "journalctl", "loginctl", "make", "mkdir", "pip"}
NOT_RUN |= {"scrapyd-deploy", "systemctl"}

each_page = pytest.mark.parametrize("page", docs.PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def sites():
    with docs.example_sites() as addresses:
        yield addresses


@pytest.fixture(scope="module")
def files(sites, tmp_path_factory):
    docs.write_example_files(folder := tmp_path_factory.mktemp("examples"), sites["https://blog.example"])
    return folder


@each_page
def test_the_examples_run(page, sites, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr(replytree, "crawl", partial(crawl_on_loopback, replytree.crawl), raising=False)
    names, printed = {}, None
    for language, code in docs.blocks(page):
        for example, loopback in sites.items():
            code = code.replace(example, loopback)
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "text" and printed:
            assert printed == code
        elif language == "toml":
            check_toml(code)
        elif language == "console":
            run_session(code)
        elif not language:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line)
        printed = capsys.readouterr().out


def is_loopback(address):
    return (urlsplit(address).hostname or "").startswith("127.0.0.")


def crawl_on_loopback(crawl, url, output, **options):
    assert is_loopback(url)
    report = crawl(url, output, delay=0, **options)
    assert report.exit_code == 0 and "4 threads with 24 comments" in repr(report)
    return report


def check_toml(code):
    """A profile is left for the page's commands to use."""
    path = Path("site.toml" if "post" in tomllib.loads(code) else "example.toml")
    path.write_text(code)
    if path.name == "example.toml" and "[[sites]]" in code:
        assert load_recipe(path).sites


def run_session(session):
    """Where the input is the page's own, so is the output."""
    for typed, shown in re.findall(r"^\$ ((?:[^'\n]|'[^']*')+)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        own = re.sub(r"DATA/\S+", "blog", typed)
        assert run_line(own) == shown or own != typed


def run_line(line):
    words = shlex.split(line, comments=True)
    while words and re.match(r"[A-Z_]+=", words[0]):
        words.pop(0)
    match words:
        case ["replytree", command, *arguments]:
            result = run_replytree(command, arguments)
        case ["scrapy", *arguments]:
            assert all(is_loopback(word[4:]) for word in arguments if word.startswith("url="))
            no_delay = ["-a", "delay=0"] if "crawl" in arguments else []
            result = run_program(sys.executable, "-m", "scrapy", *arguments, *no_delay)
        case ["printf", *_]:
            result = run_program("sh", "-c", line)
        case ["python", script, *_]:
            assert not script.startswith("benchmarks/") or (CHECKOUT / script).is_file()
            return None
        case _:
            assert not words or words[0] in NOT_RUN, f"this test does not know how to run {line!r}"
            return None
    assert result is None or result.returncode == 0, f"{line}\n{result.stderr}"
    return result and result.stderr + result.stdout


def run_replytree(command, arguments):
    """A command that would leave this machine only has its options checked."""
    given = COMMANDS[command].make_context(command, list(arguments)).params
    if given.get("scheduler") or not all(map(is_loopback, given.get("urls", ()))):
        return None
    if command == "crawl":
        return run_command(command, *arguments, "--delay", "0")
    if given.get("labels"):
        docs.fill_in_labels(given["labels"])
    result = run_here(command, *arguments)
    if given.get("encoder") and re.search(r"replytree\[semantic\]|nor a reachable", result.stderr):
        pytest.skip(result.stderr.splitlines()[-1])
    if command == "init":
        recipe = Path(given["output"])
        recipe.write_text(recipe.read_text().replace("[crawl]", "[crawl]\ndelay = 0"))
    return result


def run_program(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False, timeout=300)


@each_page
def test_options_named_in_prose_exist(page):
    """On a page that measures, an option by itself may be a script's."""
    options = [option for each in (PROGRAM, *COMMANDS.values()) for option in each.params]
    known = {"--help", *(name for option in options for name in (*option.opts, *option.secondary_opts))}
    starts = [f"{word} " for word in ("replytree", *COMMANDS)]
    starts += [] if re.search(r"python \S+\.py", page.read_text(encoding="utf-8")) else ["--"]
    spans = [span for span in re.findall(r"`([^`]+)`", docs.prose(page)) if span.startswith(tuple(starts))]
    assert set(re.findall(r"--[a-z][\w-]*", " ".join(spans))) <= known


@each_page
def test_links_and_anchors_resolve(page):
    for target in re.findall(r"\]\((?!https?://)([^)\s]+)\)", docs.prose(page)):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), target


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", docs.prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    readme, *pages = docs.PAGES
    assert [page.name for page in pages if f"(docs/{page.name}" not in docs.prose(readme)] == []


def test_the_reference_is_that_of_the_code():
    pages = runpy.run_path(CHECKOUT / "docs" / "reference" / "generate.py")["PAGES"]
    stale = [path.name for path, write in pages.items() if path.read_text(encoding="utf-8") != write()]
    assert stale == [], "run `make docs`"


def test_the_site_builds_with_every_page_in_its_menu(tmp_path):
    built = run_program(
        sys.executable, "-m", "mkdocs", "build", "-f", CHECKOUT / "mkdocs.yml", "-d", tmp_path
    )
    assert built.returncode == 0, built.stderr
    assert "--browser" in (tmp_path / "reference" / "commands" / "index.html").read_text(encoding="utf-8")
