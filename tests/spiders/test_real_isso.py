"""A real Isso on loopback, read through its built-in profile, through Chromium, and from a HAR file."""

import json
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from urllib.request import urlopen

import pytest

import replytree
from support import CHECKOUT, invented
from support.exports import imported, saved

pytestmark = pytest.mark.skipif(not find_spec("isso"), reason="needs Isso: pip install isso")
needs_browser = pytest.mark.skipif(
    not (find_spec("playwright") and shutil.which("chromium")),
    reason="needs Playwright, and chromium on PATH",
)


@pytest.fixture(scope="module")
def isso(tmp_path_factory):
    """The first thread has more replies to one comment than the widget shows at first."""
    folder = tmp_path_factory.mktemp("isso")
    comments = [(f"Reader {n % 4}", f"Remark {n} & more.", 0 if n in (0, 1, 13) else 2) for n in range(14)]
    sizes = (14, 3, 2, 4, 1)
    threads = [
        invented.thread(f"t{day}", *comments[:size], day=day, title=f"Kettle {day}")
        for day, size in enumerate(sizes)
    ]
    invented.batch_of(*threads).posts.to_pandas().to_parquet(folder / "corpus.parquet")
    launcher = CHECKOUT / "tests" / "servers" / "isso.py"
    command = [sys.executable, launcher, folder / "corpus.parquet", "0", "--map", folder / "posts.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.url, server.posts = server.stdout.readline().split()[1], folder / "posts.json"
            yield server
        finally:
            server.terminate()


def true_links(isso):
    posts = json.loads(isso.posts.read_text())
    return {f"ref{post['number']}x": f"ref{post['shown_parent']}x" for post in posts if post["parent"]}


def links_in(dataset):
    posts = replytree.load(dataset)
    marks = {
        (row.thread_id, row.post_id): row.text.split()[-1]
        if row.position
        else f"ref{row.thread_id.split('/')[-1]}x"
        for row in posts.itertuples()
    }
    return {
        row.text.split()[-1]: marks[row.thread_id, row.parent_id]
        for row in posts.itertuples()
        if row.position
    }


def test_with_no_options_every_comment_and_then_a_late_reply(isso, tmp_path):
    (report,) = replytree.crawl(isso.url, tmp_path, delay=0).sites
    assert (report.outcome, report.pages_rendered, links_in(tmp_path)) == ("ok", 0, true_links(isso))
    assert "capped" in set(replytree.load(tmp_path)["parent_source"])
    isso.send_signal(signal.SIGUSR1)
    assert isso.stdout.readline().startswith("ADDED")
    (report,) = replytree.crawl(isso.url, tmp_path, delay=0).sites
    assert (report.comments_new, links_in(tmp_path)) == (1, true_links(isso))


@needs_browser
def test_the_browser_learns_the_request_and_an_edited_profile_is_left_alone(isso, tmp_path):
    (report,) = replytree.crawl(isso.url, tmp_path, delay=0, browser=True, widget="learn").sites
    assert (report.outcome, links_in(tmp_path)) == ("ok", true_links(isso))
    assert 1 <= report.pages_rendered <= 3
    (profile,) = tmp_path.glob("widgets/*.toml")
    profile.write_text(edited := 'name = "mine"\n[requests]\nfirst = "/isso/?uri={path}"\n')
    (report,) = replytree.crawl(isso.url, tmp_path, delay=0, browser=True).sites
    assert (report.outcome, report.pages_rendered, profile.read_text()) == ("ok", 0, edited)
    assert links_in(tmp_path) == true_links(isso)


def test_a_profile_that_is_out_of_date_is_named_and_deletes_nothing(isso, tmp_path):
    replytree.crawl(isso.url, tmp_path / "dataset", delay=0)
    profile = saved(tmp_path / "mine.toml", '[requests]\nfirst = "/moved/?uri={path}"\n')
    (report,) = replytree.crawl(isso.url, tmp_path / "dataset", delay=0, widget=profile).sites
    assert (report.outcome != "ok", "/moved/" in report.detail) == (True, True)
    assert links_in(tmp_path / "dataset") == true_links(isso)


@pytest.mark.parametrize("has_page", [True, False])
@pytest.mark.parametrize(("query", "outcome"), [("", "ok"), ("&nested_limit=5", "incomplete")])
def test_a_har_file(isso, tmp_path, has_page, query, outcome):
    article = f"{isso.url}/posts/1/"

    def entry(url):
        with urlopen(url) as response:
            content = {"mimeType": response.headers["Content-Type"], "text": response.read().decode()}
        request = {"method": "GET", "url": url, "headers": [{"name": "Referer", "value": article}]}
        return {
            "startedDateTime": "2026-01-01T10:00:00Z",
            "request": request,
            "response": {"status": 200, "content": content},
        }

    urls = [article, f"{isso.url}/isso/config", f"{isso.url}/isso/?uri=%2Fposts%2F1%2F{query}"][
        not has_page :
    ]
    har = {"log": {"version": "1.2", "creator": {"name": "a test"}, "entries": list(map(entry, urls))}}
    (thread,), report = imported(saved(tmp_path / "kettles.har", json.dumps(har)))
    assert (thread.url, thread.outcome, thread.root.deleted) == (article, outcome, not has_page)
    assert (len(thread.comments) >= 14, report.unreadable) == (outcome == "ok", [])
