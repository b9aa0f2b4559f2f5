import json
from dataclasses import replace

import pandas as pd

from replytree.parsers.api import wordpress
from support.blog import Blog
from support.crawls import contents, crawl, serve_all
from support.mock_server import Reply, serve


def test_a_rerun_finds_old_deletions_and_late_approvals_by_the_counts(tmp_path):
    deleting, approving = Blog.of(40, 6), Blog.of(40, 6)
    held_back = approving.comments.pop(9)
    with serve_all(deleting, approving) as servers:
        crawl(servers, tmp_path / "dataset")
        assert [site.requests for site in crawl(servers, tmp_path / "dataset")] == [6, 6]
        del deleting.comments[3]
        approving.comments[9] = held_back
        for _ in range(120):
            approving.comment(30)
        sites = crawl(servers, tmp_path / "dataset")
        crawl(servers, tmp_path / "fresh")
    assert [site.threads_read for site in sites] == [1, 2]
    assert contents(tmp_path / "dataset") == contents(tmp_path / "fresh")


def test_listings_that_misbehave_lose_no_comment(tmp_path):
    blogs = [Blog.of(4, 70) for _ in range(4)]

    def ignoring_the_order(call):
        return blogs[0](replace(call, target=call.target.replace("orderby=post", "orderby=id")))

    def stripping_the_headers(call):
        reply = blogs[1](call)
        return replace(reply, headers={}) if isinstance(reply, Reply) else reply

    def deleting_while_paged(call):
        if call.query.get("orderby") == "post" and call.query["page"] == "2":
            blogs[2].comments.pop(3, None)
        return blogs[2](call)

    def failing_on_one_post(call):
        is_bad = call.path.endswith("comments") and "2" in call.query.get("post", "").split(",")
        return Reply("", 400) if is_bad else blogs[3](call)

    with serve_all(
        ignoring_the_order, stripping_the_headers, deleting_while_paged, failing_on_one_post
    ) as servers:
        sites = crawl(servers, tmp_path)
    assert [(site.outcome, site.comments) for site in sites] == [("ok", 280)] * 3 + [("incomplete", 210)]


def test_blogs_in_two_folders_of_one_host_keep_their_own_threads(tmp_path):
    blogs = {"one": Blog.of(2), "two": Blog.of(2, has_rest=False)}

    def answer(call):
        _, folder, rest = (
            f"{call.target}/".split("/", 2) if call.target.count("/") < 2 else call.target.split("/", 2)
        )
        if folder == "two" and rest == "sitemap.xml":
            rest = "wp-sitemap.xml"
        inner = replace(call, target=f"/{rest}", origin=f"{call.origin}/{folder}")
        return blogs[folder](inner) if folder in blogs else None

    with serve(answer) as server:
        crawl([replace(server, url=f"{server.url}/{folder}/") for folder in blogs], tmp_path)
    host = server.url.removeprefix("http://")
    threads = pd.read_parquet(tmp_path / "threads")
    assert sorted(threads.thread_id) == [f"{host}/{folder}/{post}" for folder in blogs for post in (1, 2)]


def test_replies_are_read_without_a_crawl():
    reply = json.loads("""[
        {"id": 8, "post": 3, "parent": 7, "author": 0, "author_name": "A &amp; B",
         "date_gmt": "2020-01-01T10:00:00",
         "content": {"rendered": "<blockquote>Tea?</blockquote><p>Yes.</p>"}},
        {"id": 9, "post": 3, "parent": 0, "type": "pingback", "date_gmt": null, "content": {}}
    ]""")
    assert wordpress.recognises(reply)
    comment, pingback = wordpress.read(reply, "https://www.example.org/blog/?rest_route=/wp/v2/comments")
    (post,) = comment.comments
    assert comment.thread_id == "example.org/blog/3"
    assert (post.parent_id, post.author, post.author_id, post.text) == ("7", "A & B", None, "> Tea?\n\nYes.")
    assert post.created_at.isoformat() == "2020-01-01T10:00:00+00:00"
    assert not pingback.comments
