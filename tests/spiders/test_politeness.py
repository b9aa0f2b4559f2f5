import asyncio
import gzip
import shutil
import ssl
import subprocess
import time
from email.utils import formatdate
from itertools import pairwise
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse, Response

import replytree
from replytree.spiders.ai_optout import page_refuses_training, robots_refuse_training, site_refuses_training
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import FetchError
from replytree.spiders.middleware.offsite import OffsiteMiddleware
from replytree.spiders.middleware.robots import RobotsMiddleware
from replytree.spiders.middleware.throttle import retry_after
from replytree.spiders.options import SiteOptions
from replytree.spiders.origins import is_local, is_within, provider_of
from support.blog import Blog
from support.crawls import crawl, serve_all
from support.mock_server import Reply, serve
from support.widgets import STORY


def gaps(*servers):
    times = sorted(call.at for server in servers for call in server.calls)
    return [later - earlier for earlier, later in pairwise(times)]


def with_answers(blog, answers):
    return lambda call: answers.get(call.path) or blog(call)


def test_the_delay_crawl_delay_and_retry_after_are_kept(tmp_path):
    blog, refusals = Blog.of(1), [Reply("", 429, {"Retry-After": "1"})]

    def limited(call):
        return refusals.pop() if refusals and call.path == "/" else blog(call)

    slow = Blog.of(1, robots="User-agent: replytree\nCrawl-delay: 0.3\n\nUser-agent: *\nDisallow: /")
    with serve_all(Blog.of(1), slow, limited) as servers:
        sites = crawl(servers, tmp_path, delay=0.1, contact="me@example.org")
    assert [site.outcome for site in sites] == ["ok"] * 3
    assert min(gaps(servers[0])) >= 0.1
    assert min(gaps(servers[1])) >= 0.3
    assert gaps(servers[2])[1] >= 1
    agents = {call.headers["User-Agent"] for server in servers for call in server.calls}
    assert [agent.split("/")[0] + agent.split(" ")[1] for agent in agents] == ["replytree(+me@example.org)"]


def test_sites_on_one_host_share_its_limit(tmp_path):
    with serve(Blog.of(1)) as one, serve(Blog.of(1)) as other:
        began = time.monotonic()
        crawl([one, other], tmp_path, delay=0.2)
    assert max(one.calls[-1].at, other.calls[-1].at) - began >= 0.2 * len(gaps(one, other))
    assert sorted(gaps(one, other))[len(one.calls)] >= 0.2


def test_each_refusal_has_its_name_and_stops_no_other_site(tmp_path):
    bomb = Reply(gzip.compress(bytes(70 * 2**20), 1), headers={"Content-Encoding": "gzip"})
    story = f'<article><h1>A</h1><time datetime="2020-03-01">1 March 2020</time>{STORY}</article>'
    widget = f'<html><body>{story}<div id="disqus_thread"></div></body></html>'
    with serve({}) as elsewhere:
        cases = [
            ("ok", Blog.of(1)),
            ("ok", with_answers(Blog.of(1), {"/robots.txt": Reply("Disallow: /", 403)})),
            ("robots_refused", Blog.of(1, robots="User-agent: *\nDisallow: /")),
            ("robots_refused", with_answers(Blog.of(1), {"/robots.txt": Reply("", 503)})),
            ("robots_refused", Blog.of(2, has_rest=False, robots="User-agent: *\nDisallow: /kettle")),
            ("blocked", {"/": Reply("", 403)}),
            ("blocked", {"/": "<html><head><title>Just a moment...</title></head><body></body></html>"}),
            ("blocked", {"/": Reply("", 429, {"Retry-After": "7200"})}),
            ("off_site", {"/": Reply("", 302, {"Location": elsewhere.url})}),
            ("off_site", {"/": Reply("", 302, {"Location": "file:///nothing"})}),
            ("over_limit", {"/": Reply("", 302, {"Location": "/"})}),
            ("over_limit", {"/": bomb}),
            ("unreachable", {}),
            ("script_loaded", {"/": '<html><body><a href="/a">A</a></body></html>', "/a": widget}),
            ("no_comments", {"/": "<html><body><p>Hello.</p></body></html>"}),
            ("robots_refused", Blog.of(1, robots="User-agent: ReplyTree/0.0 (+me)\nDisallow: /")),
        ]
        with serve_all(*(answer for _, answer in cases)) as servers:
            sites = crawl(servers, tmp_path)
            assert [site.outcome for site in sites] == [outcome for outcome, _ in cases]
            assert set(servers[2].paths) == set(servers[3].paths) == {"/robots.txt"}
            assert "disqus" in sites[13].message
            assert "64 MB" in sites[11].message
            (again,) = crawl([servers[7]], tmp_path)
    assert (again.outcome, servers[7].calls, elsewhere.calls) == ("blocked", [], [])


def test_a_signal_that_cannot_be_read_is_unknown_and_not_absent():
    tdm, maintenance = "/.well-known/tdmrep.json", "<html><body>Back soon</body></html>"

    async def refuses(answers, path="/"):
        class Engine:
            async def download_async(self, request):
                await robots.process_request(request)
                reply = answers.get(urlsplit(request.url).path, Reply("", 404))
                reply = reply if isinstance(reply, Reply) else Reply(reply)
                return Response(request.url, reply.status, body=reply.body.encode())

        robots, url = RobotsMiddleware(), f"http://127.0.0.1{path}"
        client = SiteClient(SimpleNamespace(engine=Engine()), SiteOptions.checked({"url": url, "delay": 0}))
        return await site_refuses_training(client, await client.fetch(url, lambda page: page, accept=[404]))

    reserved = '[{"location": "/open/*", "tdm-reservation": 0}, {"location": "/", "tdm-reservation": 1}]'
    cases = [
        ({}, "/", False),
        ({"/robots.txt": "User-agent: *\nDisallow: /private"}, "/", False),
        ({tdm: reserved}, "/", True),
        ({tdm: reserved}, "/open/a", False),
        ({"/robots.txt": maintenance}, "/", None),
        ({"/robots.txt": Reply("", 403)}, "/", None),
        ({tdm: maintenance}, "/", None),
        ({tdm: Reply("", 503)}, "/", None),
    ]
    assert [asyncio.run(refuses(answers, path)) for answers, path, _ in cases] == [case[2] for case in cases]


def test_robots_txt_is_followed_to_another_host_and_obeyed(tmp_path):
    with serve({"/rules.txt": "User-agent: *\nDisallow: /"}, "127.0.0.2") as other:
        moved = Reply("", 301, {"Location": f"{other.url}/rules.txt"})
        with serve(with_answers(Blog.of(1), {"/robots.txt": moved})) as server:
            (report,) = crawl([server], tmp_path)
    assert (report.outcome, other.paths) == ("robots_refused", ["/rules.txt"])


def test_a_failure_is_judged_by_its_kind_and_not_by_the_words_in_its_address(tmp_path):
    faults = [Reply("", stall=3), Reply("not gzip", headers={"Content-Encoding": "gzip"})]

    def answer(call):
        if call.path == "/certificate":
            return faults.pop() if faults else "<html><body><p>Hello.</p></body></html>"
        return None

    with serve(answer) as server:
        (report,) = replytree.crawl(f"{server.url}/certificate", tmp_path, delay=0, timeout=2).sites
    assert (report.outcome, faults) == ("no_comments", [])


def test_a_redirect_that_is_not_followed_does_not_show_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("DISQUS_API_KEY", "an-invented-key")

    def answer(call):
        return Reply("", 300, {"Location": call.target}) if ".json" in call.path else None

    with serve(answer) as api:
        (report,) = replytree.crawl("tea.disqus.com", tmp_path, delay=0, api_url=api.url).sites
    assert "api_key=SECRET" in report.detail


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_that_nobody_vouches_for_is_refused(tmp_path):
    pem = tmp_path / "server.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serve(Blog.of(1), tls=tls) as server:
        (report,) = crawl([server], tmp_path / "dataset")
    assert (report.outcome, server.calls) == ("unreachable", [])
    assert "certificate" in report.message


@pytest.mark.parametrize(
    ("url", "named", "is_allowed"),
    [
        ("https://www.example.org/a", "http://example.org/", True),
        ("https://example.org:443/a", "https://www.example.org/", True),
        ("http://example.org/a", "https://example.org/", False),
        ("https://example.org:8443/", "https://example.org/", False),
        ("https://blog.example.org/", "https://example.org/", False),
        ("https://example.org@other.example/", "https://example.org/", False),
        ("ftp://example.org/", "https://example.org/", False),
        ("http://[broken/", "http://example.org/", False),
    ],
)
def test_origins(url, named, is_allowed):
    assert is_within(url, [named]) == is_allowed


def test_a_public_site_may_not_lead_to_a_private_address():
    client = SiteClient(
        None, SiteOptions.checked({"url": "https://example.org", "api_url": "http://127.0.0.1:9"})
    )
    request = Request("http://127.0.0.1:9/", meta={"client": client})
    asyncio.run(OffsiteMiddleware(None).process_request(request))
    client.is_public = True
    with pytest.raises(FetchError, match="private address"):
        asyncio.run(OffsiteMiddleware(None).process_request(request))
    assert all(
        map(is_local, ["10.0.0.1", "192.168.1.1", "169.254.1.1", "::1", "::ffff:10.0.0.1", "localhost"])
    )


def test_blogs_on_one_provider_count_as_one_host():
    hosts = ["a.blogs.example", "b.blogs.example", "one.co.uk", "www.other.co.uk", "127.0.0.2"]
    assert list(map(provider_of, hosts)) == ["blogs.example"] * 2 + ["one.co.uk", "other.co.uk", "127.0.0.2"]


def test_retry_after_is_read_in_both_forms():
    values = ["120", formatdate(time.time() + 120, usegmt=True), "soon", "-5"]
    pauses = [retry_after(Response("http://example.org", headers={"Retry-After": value})) for value in values]
    assert pauses == pytest.approx([120, 120, 0, 0], abs=10)


@pytest.mark.parametrize(
    ("robots", "headers", "head", "refuses"),
    [
        ("User-agent: *\nContent-Signal: search=yes, ai-train=no", {}, "", True),
        ("User-agent: GPTBot\nDisallow: /", {}, "", True),
        ("User-agent: meta-externalagent\nUser-agent: Bytespider\nDisallow: /", {}, "", True),
        ("", {"TDM-Reservation": "1"}, "", True),
        ("", {"X-Robots-Tag": "noindex, noai"}, "", True),
        ("", {}, "<meta content='noai, noimageai' name='robots'>", True),
        ("# Content-Signal: ai-train=no\nContent-Signal: ai-train=yes", {}, "", False),
        ("User-agent: GPTBot\nDisallow: /private", {}, '<meta name="robots" content="noimageai">', False),
    ],
)
def test_signals_against_training(robots, headers, head, refuses):
    page = HtmlResponse("http://example.org/", headers=headers, body=f"<head>{head}</head>".encode())
    assert (robots_refuse_training(robots, page.url) or page_refuses_training(page)) == refuses
