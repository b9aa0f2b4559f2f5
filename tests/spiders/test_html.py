import gzip
import re
from dataclasses import replace

import pandas as pd
import pytest

import replytree
from support.blog import Blog
from support.crawls import contents, crawl, serve_all
from support.forum import Forum
from support.mock_server import Reply, serve


def test_a_forum_is_read_once_and_then_only_where_it_changed(tmp_path):
    forum = Forum.of([2, 4, 30, 1, 2, 2, 7, 2, 2, 3])
    with serve(forum) as server:
        (first,) = crawl([server], tmp_path / "dataset")
        assert (first.outcome, first.threads, first.comments) == ("ok", 10, 45)
        assert not [
            call for call in server.calls if re.search("sid=|print|posting|ucp|search|member", call.target)
        ]
        assert len({call.target for call in server.calls}) == len(server.calls)

        forum.post(3)
        forum.post(11)
        (second,) = crawl([server], tmp_path / "dataset")
        assert (second.outcome, second.threads_new, second.threads_changed) == ("ok", 1, 1)
        assert {call.query.get("t") for call in server.calls} == {None, "3", "11"}
        assert "2" not in {call.query.get("f") for call in server.calls}
        assert sum(call.query.get("t") == "3" for call in server.calls) <= 5
        crawl([server], tmp_path / "fresh")
    assert contents(tmp_path / "dataset") == contents(tmp_path / "fresh")


def test_an_address_may_be_a_section_or_one_thread(tmp_path):
    with serve_all(Forum.of([2] * 9), Forum.of([8, 2]), Blog.of(3), Blog.of(3, has_rest=False)) as servers:
        paths = ["/viewforum.php?f=1", "/viewtopic.php?t=1&start=3", "/kettle-2/", "/kettle-2/"]
        urls = [server.url + path for server, path in zip(servers, paths, strict=True)]
        sites = replytree.crawl(urls, tmp_path, delay=0).sites
    assert [(site.outcome, site.threads, site.comments) for site in sites] == [
        ("ok", 5, 5),
        ("ok", 1, 7),
        ("ok", 1, 4),
        ("ok", 1, 4),
    ]


@pytest.mark.parametrize("paths", [("/tea/", "/coffee/"), ("/",)])
def test_forums_in_folders_of_one_host_keep_their_own_threads(paths, tmp_path):
    forums = {"tea": Forum.of([2, 4]), "coffee": Forum.of([3, 5])}
    links = (f'<a href="/{name}/viewforum.php?f={section}">Talk</a>' for name in forums for section in (1, 2))
    portal = f"<html><body id='phpbb'>{''.join(links)}</body></html>"

    def answer(call):
        folder, _, rest = call.target[1:].partition("/")
        if folder in forums:
            return forums[folder](replace(call, target=f"/{rest}"))
        return portal if call.path == "/" else None

    with serve(answer) as server:
        (site, *_) = replytree.crawl(
            [server.url + path for path in paths], tmp_path, delay=0, warc=True
        ).sites
    sizes = {"tea/1": 2, "tea/2": 4, "coffee/1": 3, "coffee/2": 5}
    for source in (tmp_path, tmp_path / "warc"):
        found = replytree.load(source).groupby("thread_id").size()
        assert found.to_dict() == {f"{site.site}/{key}": size for key, size in sizes.items()}


def story(number, comments=3):
    items = "".join(
        f'<div class="comment" id="c{number}{n}"><span class="author">Reader {n}</span>'
        f'<time datetime="2022-03-0{n + 1}T10:00:00Z"></time>'
        f"<p>I have thought {n} about story {number}.</p></div>"
        for n in range(comments)
    )
    text = "<p>The kettle boiled at last, and the whole town came out to see it.</p>" * 10
    return (
        f'<html><head><meta property="og:type" content="article"></head><body><article>'
        f'<h1>Story {number}</h1>{text}</article><section id="comments">{items}</section></body></html>'
    )


def index(*links, more=""):
    teasers = "".join(f'<h2><a href="{link}">Headline</a></h2>' for link in links)
    menu = '<nav><a href="/town/">Town</a><a href="/login">In</a></nav>'
    return f"<html><body>{menu}{teasers}{more}</body></html>"


def test_an_unknown_site_is_found_through_sitemaps_feeds_and_indexes(tmp_path):
    def answer(call):
        if found := re.fullmatch(r"/story/(\d)", call.path):
            is_same = call.headers.get("If-None-Match") == '"v1"'
            return Reply("", 304) if is_same else Reply(story(found[1]), headers={"ETag": '"v1"'})
        if call.path == "/town/":
            page = int(call.query.get("page", 1))
            stories = {1: ["/story/4"], 2: ["/story/5"]}.get(page, [])
            return index(*stories, more=f'<a href="?page={page + 1}">{page + 1}</a>')
        if found := re.fullmatch(r"/diary/(\d+)", call.path):
            return index(f"/diary/{int(found[1]) + 1}")
        feed = '<link rel="alternate" type="application/atom+xml" href="/atom">'
        urls = f"<url><loc>{call.origin}/story/1</loc></url><url><loc>{other.url}/story/9</loc></url>"
        return {
            "/": index("/story/3", "/diary/1", "/photo.jpg", "file:///etc/hostname", other.url, more=feed),
            "/robots.txt": f"Sitemap: {call.origin}/map.xml.gz",
            "/map.xml.gz": Reply(gzip.compress(f"<urlset>{urls}</urlset>".encode())),
            "/atom": '<feed><entry><link href="/story/2"/></entry></feed>',
        }.get(call.path)

    with serve({}) as other, serve(answer) as server:
        (first,) = crawl([server], tmp_path)
        assert (first.outcome, first.threads, first.comments) == ("ok", 5, 15)
        assert first.requests < 20
        assert not {"/login", "/photo.jpg"} & set(server.paths)
        (second,) = crawl([server], tmp_path)
    # No row counts these stories' comments, so each is asked whether it has changed.
    assert sum("If-None-Match" in call.headers for call in server.calls) == 5
    assert (second.outcome, second.threads_read, second.comments, other.calls) == ("ok", 0, 15, [])


def test_an_overflowing_comment_feed_makes_the_counts_be_checked(tmp_path):
    blog = Blog.of(25, 2, has_rest=False)
    with serve(blog) as server:
        crawl([server], tmp_path)
        blog.comment(2, text="Pushed out of the feed.")
        for _ in range(10):
            blog.comment(20)
        (report,) = crawl([server], tmp_path)
    assert sorted(path for path in server.paths if "kettle" in path) == ["/kettle-2/", "/kettle-20/"]
    assert report.comments == 61
    assert "Pushed out of the feed." in set(pd.read_parquet(tmp_path / "posts").text)


def test_a_stopgap_page_is_reported_and_tried_again(tmp_path):
    is_down = True

    def with_stopgap(site, mark):
        stopgap = "<html><body>Back soon.</body></html>"
        return lambda call: stopgap if is_down and mark in call.target else site(call)

    sites = with_stopgap(Blog.of(3, has_rest=False), "kettle-2"), with_stopgap(Forum.of([2] * 3), "t=2")
    with serve_all(*sites) as servers:
        assert [(site.outcome, site.threads) for site in crawl(servers, tmp_path)] == [("incomplete", 2)] * 2
        is_down = False
        assert [(site.outcome, site.threads) for site in crawl(servers, tmp_path)] == [("ok", 3)] * 2


def test_a_profile_names_the_markup_and_the_links(tmp_path):
    profile = tmp_path / "site.toml"
    profile.write_text('[post]\nselect = ".x"\nauthor = "i"\ntext = "b"\n[crawl]\nthread_links = "a.go"\n')
    pages = {
        "/": '<html><body><a class="go" href="/u/1">One</a><a href="/other">Other</a></body></html>',
        "/u/1": '<html><body><h1>One</h1><div class="x"><i>Ada</i><b>Only this.</b></div></body></html>',
    }
    with serve(pages) as server:
        crawl([server], tmp_path / "dataset", profile=profile)
    assert "/other" not in server.paths
    assert "Only this." in set(pd.read_parquet(tmp_path / "dataset" / "posts").text)
