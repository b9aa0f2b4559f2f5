"""Whole crawls of sites whose addresses and markup nothing here was written for."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pandas as pd
import pytest

import replytree
from replytree.spiders.items import Problem
from support import CHECKOUT, invented
from support.blog import Blog
from support.board import ADDRESSES, Board
from support.crawls import crawl, serve_all
from support.forum import Forum
from support.mock_server import Reply, serve

SIZES = [3, 14, 1, 5, 2, 4, 3, 9, 2, 3, 6, 4]


def stored_topics(dataset, site):
    posts = pd.read_parquet(dataset / "posts").query("site == @site").sort_values("position")
    numbers = posts.text.map(lambda text: int(found[1]) if (found := re.match(r"Post (\d+)", text)) else 0)
    return sorted(numbers.groupby(posts.thread_id).agg(list))


def test_any_addresses_and_pagers_are_learnt_and_a_rerun_reads_only_what_changed(tmp_path):
    styles = [*zip(ADDRESSES, cycle(["steps", "numbers"])), ("query", "arrows"), ("slugs", "unknown_word")]
    styles += [("numbers", "numbers"), ("query", "choices")]
    boards = [Board.of(SIZES, *style) for style in styles]
    with serve_all(*boards) as servers:

        def faults(most_requests):
            sites = crawl(servers, tmp_path)
            return {
                style: (site.outcome, site.detail, site.threads, site.comments, site.requests)
                for style, board, site in zip(styles, boards, sites, strict=True)
                if (site.outcome, stored_topics(tmp_path, site.site)) != ("ok", sorted(board.topics.values()))
                or site.requests > most_requests
            }

        # There are 25 pages with something to read.
        assert faults(34) == {}
        assert "/login" not in {path for server in servers for path in server.paths}
        for board in boards:
            board.post(1)
        assert faults(10) == {}


def test_a_loss_is_never_silent_and_names_its_page(tmp_path):
    def spoilt(target, reply):
        board = Board.of(SIZES)
        return lambda call: reply if call.target == target else board(call)

    notice = "<html><body>Back soon.</body></html>"
    cases = {
        "/read?id=2&n=2": spoilt("/read?id=2&n=2", Reply("", 404)),
        "/read?id=2&n=3": spoilt("/read?id=2&n=3", notice),
        "/read?id=11": spoilt("/read?id=11", notice),
        "/list?id=1&n=2": spoilt("/list?id=1&n=2", notice),
        "/list?id=1": spoilt("/list?id=1", Reply("", 503)),
        "/read?id=2": Board.of(SIZES, "query", "script"),
    }
    with serve_all(*cases.values()) as servers:
        sites, again = crawl(servers, tmp_path), crawl(servers, tmp_path)
    assert [site.outcome for site in sites] == ["incomplete"] * len(cases)
    assert "ok" not in [site.outcome for site in again]
    assert [page for page, site in zip(cases, sites, strict=True) if page not in site.detail] == []


def test_a_late_reply_is_found_where_no_row_counts_replies(tmp_path):
    board = Board.of(SIZES, shows_counts=False)
    with serve(board) as server:
        crawl([server], tmp_path)
        board.post(1)
        (site,) = crawl([server], tmp_path)
    assert stored_topics(tmp_path, site.site) == sorted(board.topics.values())


def test_other_pages_settle_whether_the_day_comes_first(tmp_path):
    # The newest topics are read first, and their days could be months.
    board = Board.of([9] * 12 + [8] * 5 + [3] * 6, date_format="%d/%m/%Y %H:%M")
    with serve(board) as server:
        (site,) = crawl([server], tmp_path)
        assert len(set(targets := [call.target for call in server.calls])) == len(targets)
    posts = pd.read_parquet(tmp_path / "posts")
    shown = [board.time_of(int(re.match(r"Post (\d+)", text)[1])) for text in posts.text]
    assert list(posts.created_at.dt.tz_localize(None)) == shown
    assert (site.outcome, site.threads_read) == ("ok", 23)


def test_a_wrong_encoding_is_named_and_the_right_one_remembered(tmp_path):
    board = Board.of([3, 3])

    def answer(call):
        page = board(call)
        russian = "Чайник закипел, и весь город вышел посмотреть на это удивительное зрелище. " * 3
        body = page and page.replace("I would try", russian).encode("cp1251")
        return body and Reply(body, headers={"Content-Type": "text/html; charset=utf-8"})

    with serve(answer) as server:
        assert crawl([server], tmp_path)[0].outcome == "undecodable"
        assert crawl([server], tmp_path, encoding="cp1251")[0].comments == 4
        board.post(1)
        assert [(site.outcome, site.comments) for site in crawl([server], tmp_path)] == [("ok", 5)]
    assert pd.read_parquet(tmp_path / "posts").text.str.contains("Чайник").all()


def test_a_site_that_shows_a_notice_or_is_parked_is_not_ok(tmp_path):
    parked = '<html><body><h1>For sale</h1><a href="/buy">Buy</a> <a href="/loans">Loans</a></body></html>'
    answers = [Board.of([3, 3]), Blog.of(2), Blog.of(2, has_rest=False)] * 2
    with serve_all(*(lambda call, at=at: answers[at](call) for at in range(6))) as servers:
        before = crawl(servers, tmp_path)
        answers[:] = [lambda call: "<html><body>Back soon.</body></html>"] * 3 + [lambda call: parked] * 3
        after = crawl(servers, tmp_path)
    assert "ok" not in [site.outcome for site in after]
    assert [site.comments for site in after] == [site.comments for site in before]


@pytest.mark.parametrize("has_rest", [True, False])
def test_a_blog_leads_to_the_forum_beside_it(has_rest, tmp_path):
    blog, forum = Blog.of(2, has_rest=has_rest), Forum.of([2, 5, 3])

    def answer(call):
        if call.path.startswith("/talk/"):
            return forum(replace(call, target=call.target.removeprefix("/talk")))
        page = blog(call)
        return page.replace("<h1>", '<nav><a href="/talk/">Forum</a></nav><h1>') if call.path == "/" else page

    with serve(answer) as server:
        assert [(site.outcome, site.comments) for site in crawl([server], tmp_path)] == [("ok", 15)]
        forum.post(1)
        blog.comment(1)
        assert [(site.outcome, site.comments) for site in crawl([server], tmp_path)] == [("ok", 17)]


def test_a_crawl_in_short_runs_ends_whole(tmp_path):
    board = Board.of(SIZES[:7], "slugs")
    with serve(board) as server:
        runs = [replytree.crawl(server.url, tmp_path, delay=0, max_threads=4).sites[0] for _ in range(2)]
    assert [(run.outcome, run.threads) for run in runs] == [("ok", 4), ("ok", 7)]
    assert stored_topics(tmp_path, runs[0].site) == sorted(board.topics.values())


@pytest.mark.parametrize("error", [TypeError("bad"), AttributeError("bad"), AssertionError()])
def test_our_own_error_is_not_blamed_on_the_site(error):
    assert Problem.of(error, "https://example.org").outcome == "internal_error"


@pytest.mark.skipif(not shutil.which("fossil"), reason="needs Debian's fossil; .ci/run installs it")
def test_a_real_fossil_forum_is_read_whole_and_kept_up_to_date(tmp_path):
    comments = [(f"Reader {n % 4}", f"My thought number {n} on kettles.", n // 2) for n in range(7)]
    threads = [
        invented.thread(f"t{day}", *comments[: 3 + day], day=day, title=f"Kettle {day}") for day in range(5)
    ]
    invented.batch_of(*threads).posts.to_pandas().to_parquet(tmp_path / "corpus.parquet")
    scorer, server = CHECKOUT / "benchmarks/scorers/score_site.py", CHECKOUT / "tests/servers/fossil.py"
    command = [sys.executable, scorer, server, "--corpus", tmp_path / "corpus.parquet"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | {"PATH": path}
    )
    figures = json.loads(done.stdout.splitlines()[0])
    right = dict.fromkeys(["found", "threads", "roots", "parents", "late_reply"], 1)
    right |= dict.fromkeys(["surplus", "false_links", "exit"], 0)
    assert {name: figures[name] for name in right} == right
