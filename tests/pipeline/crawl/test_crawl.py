import asyncio
import json
import os
import random
import signal
import subprocess
import sys

import pandas as pd
import pytest

import replytree
from replytree.errors import DatasetError
from replytree.pipeline.crawl import SiteOptions, run_history
from replytree.pipeline.crawl.frontier import LONGEST_INTERVAL, SHORTEST_INTERVAL, revisit_interval
from replytree.pipeline.crawl.state import StoredState, copy_state
from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.store.tombstones import Tombstones
from replytree.spiders.saved_options import with_remembered
from support import CHECKOUT, run_command
from support.blog import Blog
from support.crawls import (
    PATIENCE,
    contents,
    crawl,
    crawl_command,
    make_everything_due,
    serve_all,
    stop_after_calls,
    unreliable,
)
from support.forum import Forum
from support.mock_server import Reply, serve
from support.service_servers import Discourse
from support.services import discussion


def four_kinds():
    discourse = Discourse({number: discussion(number, 45) for number in range(1, 13)})
    return Blog.of(30, 20), Blog.of(20, has_rest=False), Forum.of([2, 8, 1, 3] * 3), discourse


def test_kills_and_a_bad_server_end_equal_to_a_clean_crawl(tmp_path):
    chance, answers = random.Random(1), list(four_kinds())
    with serve_all(*(lambda call, at=at: answers[at](call) for at in range(4))) as servers:
        crawl(servers, tmp_path / "clean")
        expected = pd.read_parquet(tmp_path / "clean" / "posts").groupby("thread_id").size()
        for stop in (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
            command = crawl_command(servers, tmp_path / "killed", 0.15)
            assert "Traceback" not in stop_after_calls(command, servers[1], chance.randint(8, 15), stop)
            sizes = pd.read_parquet(tmp_path / "killed" / "posts").groupby("thread_id").size()
            assert sizes.to_dict() == expected[sizes.index].to_dict()
        sites = crawl(servers, tmp_path / "killed")
        assert sites[1].threads_read < 20 and sites[3].threads_read < 12
        answers[:] = [unreliable(answer, share=0.2, stall=2) for answer in answers]
        crawl(servers, tmp_path / "troubled", timeout=1)
    assert contents(tmp_path / "killed") == contents(tmp_path / "troubled") == contents(tmp_path / "clean")


def test_a_crawl_from_python_ends_with_the_program_that_started_it(tmp_path):
    with serve(Blog.of(500, 1, has_rest=False)) as server:
        program = f"import replytree; replytree.crawl({server.url!r}, {str(tmp_path)!r}, delay=0.5)"
        # This waits for the worker too, which shares the program's standard error.
        assert "Traceback" not in stop_after_calls([sys.executable, "-c", program], server, 8, signal.SIGKILL)
    with DatasetWriter(tmp_path):
        assert [report.interrupted for report in run_history(tmp_path)] == [True]


def test_limits_stop_a_run_and_the_next_takes_updates_first(tmp_path):
    blogs = Blog.of(9), Blog.of(9, has_rest=False)
    with serve_all(*blogs) as servers:
        sites = crawl(servers, tmp_path, max_threads=3)
        assert [(site.outcome, site.finished, site.threads) for site in sites] == [("ok", False, 3)] * 2
        for blog in blogs:
            blog.comment(8)
        sites = crawl(servers, tmp_path, max_threads=2)
        assert [(site.threads_changed, site.threads_new) for site in sites] == [(1, 1)] * 2
        sites = crawl(servers, tmp_path, max_time=0.5, delay=0.2)
        assert [(site.outcome, site.finished) for site in sites] == [("ok", False)] * 2
        assert [site.threads for site in crawl(servers, tmp_path, since="2020-01-05")] == [6, 6]
        assert [(site.finished, site.threads) for site in crawl(servers, tmp_path)] == [(True, 9)] * 2


def test_due_threads_bring_edits_and_deletions(tmp_path):
    blogs = Blog.of(3), Blog.of(3, has_rest=False)
    for blog in blogs:
        for _ in range(120):
            blog.comment(1)
    with serve_all(*blogs) as servers:
        crawl(servers, tmp_path / "dataset")
        for blog in blogs:
            blog.comments[1].text = "Edited."
            del blog.comments[3]
            blog.delete_post(2)
            blog.comments = {id: comment for id, comment in blog.comments.items() if comment.post != 3}
        make_everything_due(tmp_path / "dataset")
        sites = crawl(servers, tmp_path / "dataset")
        crawl(servers, tmp_path / "fresh")
    assert [(site.outcome, site.threads_changed, site.threads_removed) for site in sites] == [
        ("ok", 2, 1)
    ] * 2
    assert contents(tmp_path / "dataset") == contents(tmp_path / "fresh")


def test_errors_blocks_partial_pages_and_drift_delete_nothing(tmp_path):
    def without_comments(page):
        return page[: page.index('<div id="comments"')] + "</body></html>"

    faults = [
        ("incomplete", lambda page: Reply("", 500)),
        ("incomplete", lambda page: Reply("", 404)),
        ("blocked", lambda page: Reply("", 403)),
        ("blocked", lambda page: "<html><title>Just a moment...</title></html>"),
        ("incomplete", lambda page: Reply(page, is_cut=True, has_length=False)),
        ("incomplete", lambda page: page[: page.rindex("<li id")] + "</ol></body></html>"),
        ("markup_drift", without_comments),
        ("markup_drift", lambda page: "<html><body><div id='app'></div><script></script></body></html>"),
    ]
    is_broken = False

    def answer_with(fault, blog):
        return lambda call: fault(blog(call)) if is_broken and "kettle" in call.path else blog(call)

    with serve_all(*(answer_with(fault, Blog.of(2, has_rest=False)) for _, fault in faults)) as servers:
        crawl(servers, tmp_path)
        before, is_broken = contents(tmp_path)[0], True
        sites = crawl(servers, tmp_path, refresh=True)
        assert [site.outcome for site in sites] == [outcome for outcome, _ in faults]
        assert contents(tmp_path)[0] == before
        is_broken = False
        assert [site.outcome for site in crawl(servers, tmp_path)] == ["ok"] * len(faults)


def test_pages_that_hide_their_comments_do_not_undo_what_the_api_gave(tmp_path):
    blog = Blog.of(2)

    def answer(call):
        page = blog(call)
        return page[: page.index('<div id="comments"')] + "</html>" if "kettle" in call.path else page

    with serve(answer) as server:
        crawl([server], tmp_path)
        before, blog.has_rest = contents(tmp_path), False
        (report,) = crawl([server], tmp_path)
    assert (report.platform, report.outcome) == ("html", "markup_drift")
    assert contents(tmp_path) == before


def test_a_fall_in_yield_is_reported_as_drift(tmp_path):
    blog, forum, has_drifted = Blog.of(6, has_rest=False), Forum.of([2, 2]), False

    def blog_answer(call):
        page = blog(call)
        is_changed = has_drifted and "kettle" in call.path
        return page[: page.index('<div id="comments"')] + "</html>" if is_changed else page

    def forum_answer(call):
        page = forum(call)
        return page.replace("href=", "data-href=") if has_drifted and page else page

    with serve_all(blog_answer, forum_answer) as servers:
        crawl(servers, tmp_path)
        blog.posts |= dict.fromkeys(range(7, 13), "Another kettle")
        has_drifted = True
        assert [site.outcome for site in crawl(servers, tmp_path)] == ["markup_drift"] * 2


def test_a_fall_in_one_thread_is_believed_once_it_lasts_and_others_are_well(tmp_path):
    forum = Forum.of([9, 3, 3])
    with serve(forum) as server:
        crawl([server], tmp_path)
        del forum.topics[1][2:]
        reports = [crawl([server], tmp_path, refresh=True)[0] for _ in range(3)]
    assert [(report.outcome, report.comments) for report in reports] == [("markup_drift", 12)] * 2 + [
        ("ok", 5)
    ]


def test_labels_follow_what_the_whole_site_shows_whenever_threads_were_read(tmp_path):
    flat, turned, capped = Blog.of(12, 5, threaded=False), Blog.of(12, 5, threaded=False), Blog.of(12, 0)
    for post in capped.posts:
        parent = capped.comment(post)
        for _ in range(3):
            capped.comment(post, parent)
    with serve_all(flat, turned, capped) as servers:
        crawl(servers, tmp_path / "dataset", max_threads=2)
        crawl(servers, tmp_path / "dataset")
        for _ in range(10):
            turned.comment(12, turned.comment(12))
        capped.robots += "Content-Signal: ai-train=no\n"
        sites = crawl(servers, tmp_path / "dataset")
        crawl(servers, tmp_path / "fresh")
        posts = pd.read_parquet(tmp_path / "dataset" / "posts").query("position > 0")
        sources = [
            posts[posts.site == site.site].parent_source.fillna("").value_counts().to_dict() for site in sites
        ]
        assert sources == [{"": 60}, {"": 61, "stated": 19}, {"stated": 24, "capped": 24}]
        threads = pd.read_parquet(tmp_path / "dataset" / "threads").groupby("site")
        assert list(threads.training_refused.mean()) == [0, 0, 1]
        assert contents(tmp_path / "dataset") == contents(tmp_path / "fresh")
        crawl(servers[2:], tmp_path / "fresh", depth_cap=3)
    assert "capped" not in set(pd.read_parquet(tmp_path / "fresh" / "posts").parent_source)


@pytest.mark.parametrize(
    ("told", "taken_back"),
    [
        ({"flat": True, "timezone": "+03:30"}, ["--no-flat", "--timezone", "auto"]),
        ({"depth_cap": 2}, ["--depth-cap", "Auto"]),
    ],
)
def test_what_the_user_said_of_a_site_holds_until_it_is_taken_back(told, taken_back, tmp_path):
    blog, dataset = Blog.of(2, 0, has_rest=False), tmp_path / "dataset"
    for post in blog.posts:
        parent = blog.comment(post)
        for _ in range(2):
            blog.comment(post, parent)

    def without_zones(call):
        page = blog(call)
        return page.replace('+00:00"', '"') if isinstance(page, str) else page

    with serve(without_zones) as server:
        crawl([server], dataset)
        untold = contents(dataset)
        crawl([server], dataset, **told)
        as_told = contents(dataset)
        addresses = [server.url, f"{server.url}/kettle-1/"]
        replytree.crawl(addresses, dataset, delay=0, refresh=True)
        assert contents(dataset) == as_told
        assert run_command("crawl", server.url, "-o", dataset, "--delay", 0, *taken_back).returncode == 0
    assert contents(dataset) == untold
    changed = {
        name for old, new in zip(untold[0], as_told[0], strict=True) for name in old if old[name] != new[name]
    }
    assert changed == ({"parent_id", "parent_source", "created_at"} if "flat" in told else {"parent_source"})


def test_what_is_remembered_goes_with_a_sites_state(tmp_path):
    site = SiteOptions.checked({"url": "example.org/news", "flat": True, "depth_cap": "auto"})
    assert SiteOptions.checked(site.as_json()) == site
    (tmp_path / "copy").mkdir()
    state = StoredState(tmp_path, Tombstones(tmp_path))
    with_remembered(site, "example.org", state)
    state.commit()
    copy_state(tmp_path, tmp_path / "copy", [site])
    copy = StoredState(tmp_path / "copy", Tombstones(tmp_path))
    assert with_remembered(SiteOptions(url=site.url), "example.org", copy).flat


def test_a_full_disk_is_one_line_and_the_next_run_carries_on(tmp_path):
    with_small_disk = ["sh", "-c", 'ulimit -f 117; exec "$@"', "sh"]
    blog = Blog.of(10, 0)
    for number in range(400):
        blog.comment(number % 10 + 1, text=os.urandom(200).hex())
    with serve(blog) as server:
        crawl([server], tmp_path / "dataset", max_threads=1)
        command = [*with_small_disk, *crawl_command([server], tmp_path / "dataset", 0)]
        process = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
        assert (process.returncode, process.stderr.count("\n")) == (1, 1)
        assert len(pd.read_parquet(tmp_path / "dataset" / "posts")) % 41 == 0
        (report,) = crawl([server], tmp_path / "dataset")
    assert (report.threads, len(pd.read_parquet(tmp_path / "dataset" / "posts"))) == (10, 410)


def test_a_second_writer_is_refused_even_inside_a_running_event_loop(tmp_path):
    async def cell():
        replytree.crawl(server.url, tmp_path)

    with serve({}) as server, DatasetWriter(tmp_path), pytest.raises(DatasetError, match="another process"):
        asyncio.run(cell())
    assert not server.calls


def test_the_archive_can_be_parsed_again_without_the_site(tmp_path):
    with serve_all(Blog.of(3), Blog.of(3, has_rest=False), Forum.of([2, 8])) as servers:
        crawl(servers, tmp_path / "dataset", warc=True)
    columns = ["thread_id", "post_id", "parent_id", "author", "created_at", "text"]
    crawled, parsed = (
        replytree.load(path)[columns].sort_values(columns[:2], ignore_index=True)
        for path in (tmp_path / "dataset", tmp_path / "dataset" / "warc")
    )
    pd.testing.assert_frame_equal(parsed, crawled)


def test_the_commands_report_each_site_and_exit_as_a_scheduler_needs(tmp_path):
    with serve_all(Blog.of(2), {"/": Reply("", 403)}) as (good, bad):
        both = run_command("crawl", good.url, bad.url, "-o", tmp_path, "--delay", 0, "--json")
        failed = run_command("crawl", bad.url, "-o", tmp_path, "--delay", 0)
        wrong = run_command("crawl", good.url, "-o", tmp_path, "--platform", "wordperfect")
    assert (both.returncode, failed.returncode, wrong.returncode) == (3, 1, 2)
    assert [site["outcome"] for site in json.loads(both.stdout)["sites"]] == ["ok", "blocked"]
    assert failed.stderr.count("\n") == wrong.stderr.count("\n") == 1
    sites = json.loads(run_command("status", tmp_path, "--json").stdout)["sites"]
    assert [(site["outcome"], site["comments_found"], site["comments_expected"]) for site in sites] == [
        ("ok", 8, 8),
        ("blocked", 0, None),
    ]
    assert "ask its owner" in run_command("status", tmp_path).stdout
    assert len(run_history(tmp_path)) == 3


def scrapy(*words):
    command = [sys.executable, "-m", "scrapy", *words]
    return subprocess.check_output(command, cwd=CHECKOUT, text=True, timeout=PATIENCE)


def test_a_stop_just_after_a_thread_does_not_wait_for_a_slow_site(tmp_path):
    with serve_all(Blog.of(9), Blog.of(1, robots="User-agent: *\nCrawl-delay: 500")) as (quick, slow):
        arguments = [f"-aurl={quick.url} {slow.url}", f"-aoutput={tmp_path}", "-adelay=0"]
        scrapy("crawl", "auto", *arguments, "-sCLOSESPIDER_ITEMCOUNT=1")
    assert slow.paths == ["/robots.txt"]
    assert len(pd.read_parquet(tmp_path / "threads")) >= 1


def test_scrapy_runs_the_same_spiders_from_the_checkout(tmp_path):
    assert {"auto", "html", "wordpress"} <= set(scrapy("list").split())
    with serve(Blog.of(2)) as server:
        arguments = [f"url={server.url}", f"output={tmp_path / 'dataset'}", "delay=0.05"]
        scrapy(
            "crawl", "wordpress", *(f"-a{argument}" for argument in arguments), "-o", tmp_path / "feed.jsonl"
        )
    assert server.paths[0] == "/robots.txt"
    assert len(pd.read_parquet(tmp_path / "dataset" / "posts")) == 10
    assert list(pd.read_json(tmp_path / "feed.jsonl", lines=True).posts.map(len)) == [5, 5]


def test_revisits_widen_with_quiet_time_and_are_spread():
    day = 86400
    intervals = [revisit_interval(quiet, "a", is_first=False) for quiet in (0, day, 30 * day, 9999 * day)]
    assert SHORTEST_INTERVAL == intervals[0] < intervals[1] < intervals[2] < intervals[3] <= LONGEST_INTERVAL
    assert len({revisit_interval(9999 * day, str(key), is_first=True) // day for key in range(300)}) > 70
