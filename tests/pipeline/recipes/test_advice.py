"""What a new user is told is enough to go on, in a recipe's own terms."""

import shutil
from dataclasses import replace

import pytest

from support import run_command
from support.invented import store
from support.mock_server import serve
from support.prose import discussion
from support.widgets import CursorApi, conversation


def flat(number):
    made = discussion(number, 6)
    return replace(made, posts=[replace(post, parent_id=None, parent_source=None) for post in made.posts])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_turning_on_the_browser_as_advised_reads_every_article(project, caplog):
    pytest.importorskip("playwright")
    with serve(CursorApi({number: conversation(number, 3) for number in (1, 2, 3)})) as site:
        recipe = f'[crawl]\ndelay = 0\n[[sites]]\nurl = "{site.url}"\n'
        project.write(recipe)
        assert project.run().status == "failed"
        assert "`browser = true`" in caplog.text and "--browser" not in caplog.text
        project.write(recipe + "browser = true\n")
        record = project.run()
    assert (record.status, record.comments) == ("done", 9)


def test_a_flat_site_is_told_of_predicted_links(project, caplog):
    project.add([flat(1), flat(2)])
    project.write('dataset = "recipe-data/dataset"\n[publish]\nformat = "pairs"\n')
    assert 'set `links = "predicted"` in [publish]' in project.run().stages["publish"].summary
    project.add([discussion(3)])
    assert project.run().status == "done"
    assert "no known parent (12 comments)" in caplog.text and " --" not in caplog.text


def test_an_empty_format_is_not_a_success(tmp_path):
    dataset = store(tmp_path / "dataset", discussion(1), discussion(2))
    done = run_command("publish", dataset, "-o", tmp_path / "release", "--format", "pairs,preferences")
    assert done.returncode == 3 and "has no scores" in done.stderr and ", 0 preferences" in done.stderr
