"""The browser against stand-ins on loopback. One crawl serves all the sites, as each costs a Chromium."""

import shutil
from contextlib import ExitStack
from itertools import pairwise
from types import SimpleNamespace

import pandas as pd
import pytest

import replytree
from replytree.errors import UsageError
from replytree.spiders.browser.chromium import find_chromium
from support.mock_server import serve
from support.services import Comment
from support.widgets import (
    CursorApi,
    GraphqlFrame,
    KeyedApi,
    LookedUp,
    Scrolling,
    Session,
    ShadowHtml,
    Stalling,
    as_json,
    conversation,
)

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

DISTRACTIONS = """
<img src="/photo.png"><script src="/js/analytics.js"></script><iframe src="/ads/slot.html"></iframe>
<div style="position: fixed; bottom: 0">
<button onclick="fetch('/pressed')">Accept all and show comments</button></div>
<button onclick="fetch('/pressed')">Sign in to see more comments</button>
<nav><button onclick="fetch('/pressed')">Load more stories</button></nav>
<script>
  fetch("/api/recent-comments"); fetch("/api/teasers");
  navigator.sendBeacon("/seen", "1"); new WebSocket(`ws://${location.host}/live`); window.open("/popup");
  for (const [path, method, body] of [["/api/comments/1/like", "POST"], ["/api/comments/1", "DELETE"],
    ["/api/comments", "POST", '{"text": "Hello"}']]) fetch(path, {method, body});
</script>
"""
WALL = '<div style="position: fixed; inset: 0; background: white; z-index: 9">Subscribe to go on</div>'


def talks(*sizes):
    return {number: conversation(number, size) for number, size in enumerate(sizes, 1)}


class Hanging(CursorApi):
    def embed(self, talk):
        return "<div id=comments></div><script>for (;;);</script>" if talk.id == 1 else super().embed(talk)


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    elsewhere = conversation(99, 30).comments
    teasers = [
        {"id": at, "text": "Read all about it " * at, "author": "Ed", "date": "2020-01-01"}
        for at in range(40)
    ]
    noise = {
        "/api/recent-comments": {"comments": list(map(as_json, elsewhere))},
        "/api/teasers": {"items": teasers},
    }
    sites = {
        "graphql": GraphqlFrame(
            talks(12, 0), robots="User-agent: *\nContent-Signal: ai-train=no\nCrawl-delay: 0.2"
        ),
        "cursor": CursorApi(talks(3, 4, 17, 12, 0, 23, 5)),
        "keyed": KeyedApi(talks(7, 2), extra=DISTRACTIONS, answers=noise),
        "looked up": LookedUp(talks(6, 2, 11, 3)),
        "session": Session(talks(2, 6, 1)),
        "stalling": Stalling(talks(12), robots="User-agent: *\nDisallow: /settings"),
        "scrolling": Scrolling(talks(13)),
        "shadow": ShadowHtml(talks(18)),
        "forbidden": CursorApi(talks(3), robots="User-agent: *\nDisallow: /v1"),
        "walled": KeyedApi(talks(7), extra=WALL),
        "hanging": Hanging(talks(2, 2)),
    }
    folder, servers, providers = tmp_path_factory.mktemp("browser"), {}, {}
    with ExitStack() as stack:
        for number, (name, site) in enumerate(sites.items(), 1):
            if name in ("graphql", "cursor", "forbidden"):
                providers[name] = stack.enter_context(serve(site, f"127.0.1.{number}"))
                site.provider = providers[name].url
            # Where there is a provider, the robots.txt is its own.
            own = lambda call, site=site: None if site.provider and call.path == "/robots.txt" else site(call)  # noqa: E731
            servers[name] = stack.enter_context(serve(own, f"127.0.0.{number}"))
        urls = [server.url for server in servers.values()]
        reports = replytree.crawl(urls, folder, delay=0, browser=True, timeout=12, warc=True).sites
        posts, archived = replytree.load(folder), replytree.load(sorted(folder.glob("warc/*")))
        expected = {name: links_in(site) for name, site in sites.items()}
        sites["cursor"].talks[1].comments.append(Comment(1900, 1002, "A late reply."))
        (again,) = replytree.crawl(servers["cursor"].url, folder, delay=0).sites
    return SimpleNamespace(
        reports=dict(zip(sites, reports, strict=True)),
        sites=sites,
        servers=servers,
        providers=providers,
        folder=folder,
        posts=posts,
        archived=archived,
        expected=expected,
        again=again,
    )


def links_in(site):
    texts = {each.id: each.text for talk in site.talks.values() for each in talk.comments}
    return {each.text: texts.get(each.parent) for talk in site.talks.values() for each in talk.comments}


def links_of(posts, site):
    comments = posts[(posts["site"] == site) & (posts["position"] > 0)]
    texts = comments.set_index(["thread_id", "post_id"])["text"].to_dict()
    return {row.text: texts.get((row.thread_id, row.parent_id)) for row in comments.itertuples()}


@pytest.mark.parametrize(
    "name", ["graphql", "cursor", "looked up", "keyed", "session", "stalling", "scrolling", "shadow"]
)
def test_every_comment_is_read_with_its_parent(crawled, name):
    report = crawled.reports[name]
    assert links_of(crawled.posts, report.site) == crawled.expected[name]
    assert (report.outcome, report.threads) == ("ok", len(crawled.sites[name].talks))


def test_a_plain_request_is_learnt_and_serves_later_runs_without_the_browser(crawled):
    assert crawled.reports["cursor"].pages_rendered <= 3
    assert crawled.reports["looked up"].pages_rendered == 2
    assert (crawled.again.outcome, crawled.again.comments_new, crawled.again.pages_rendered) == ("ok", 1, 0)
    assert links_of(replytree.load(crawled.folder), crawled.again.site) == links_in(crawled.sites["cursor"])


def test_a_sites_key_or_session_is_never_borrowed(crawled):
    assert [crawled.reports[name].pages_rendered for name in ("keyed", "session")] == [2, 3]
    assert not any("the-sites-own" in path.read_text() for path in crawled.folder.glob("widgets/*"))


def test_only_what_the_comments_need_is_loaded_and_nothing_is_written(crawled):
    calls = crawled.servers["keyed"].calls
    unwanted = {"/photo.png", "/js/analytics.js", "/ads/slot.html", "/pressed", "/seen", "/live", "/popup"}
    assert unwanted.isdisjoint(call.path for call in calls)
    assert {call.method for call in calls} == {"GET"}
    assert {call.headers["User-Agent"].partition("/")[0] for call in calls} == {"replytree"}
    assert not any(b"mutation" in call.body for call in crawled.providers["graphql"].calls)


def test_the_comment_hosts_robots_txt_binds(crawled):
    assert crawled.reports["forbidden"].outcome == "robots_refused"
    assert crawled.providers["forbidden"].paths == ["/robots.txt"]
    times = [call.at for call in crawled.providers["graphql"].calls]
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.2
    threads = pd.read_parquet(crawled.folder / "threads")
    assert set(threads[threads["training_refused"]]["site"]) == {crawled.reports["graphql"].site}


def test_nothing_is_pressed_through_a_dialog(crawled):
    assert (crawled.reports["walled"].outcome, crawled.reports["walled"].comments) == ("incomplete", 5)
    assert "dialog" in crawled.reports["walled"].detail


def test_a_page_that_hangs_costs_one_thread(crawled):
    report = crawled.reports["hanging"]
    assert (report.outcome, report.comments, "hung" in report.detail) == ("incomplete", 2, True)


@pytest.mark.parametrize("name", ["cursor", "keyed", "scrolling"])
def test_the_archive_imports_as_it_was_crawled(crawled, name):
    assert links_of(crawled.archived, crawled.reports[name].site) == crawled.expected[name]


def test_a_missing_browser_is_named_before_any_request(monkeypatch):
    monkeypatch.setenv("REPLYTREE_CHROMIUM", "no-such-browser")
    with pytest.raises(UsageError, match="no-such-browser"):
        find_chromium()
