"""Saved pages and web archives."""

import gzip
import io
import json
import zlib
from email.message import EmailMessage

import brotli
import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from replytree.errors import InputError
from replytree.pipeline.readers.exports.warc_records import zstd
from support import services
from support.exports import imported, saved
from support.services import Comment, Discussion

POST = "https://tea.example/kettles/"


def blog_page(*ids, url=POST, words="Tea is ready."):
    comments = "".join(
        f'<li id="comment-{number}" class="comment depth-1"><article><b class="fn">Ada</b>'
        f'<time datetime="2020-03-01T12:{number}:00Z"></time><div class="comment-content">{words}</div>'
        f'<a class="comment-reply-link" href="?replytocom={number}">Reply</a></article></li>'
        for number in ids
    )
    head = f'<meta name="generator" content="WordPress 6"><link rel="canonical" href="{url}">'
    body = f'<article><h1>Kettles</h1><p>On kettles.</p></article><ol class="comment-list">{comments}</ol>'
    return f'<!DOCTYPE html><html><head>{head}</head><body class="single postid-7">{body}</body></html>'


def archive(path, *responses):
    """Each response is an address, a body, and perhaps a status or headers."""
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")
        for url, body, *details in responses:
            kind = "text/html" if isinstance(body, str | bytes) else "application/json"
            body = body if isinstance(body, str | bytes) else json.dumps(body)
            headers = {"status": "200 OK", "Content-Type": kind} | (details[0] if details else {})
            http = StatusAndHeaders(headers.pop("status"), list(headers.items()), "HTTP/1.1")
            payload = io.BytesIO(body.encode() if isinstance(body, str) else body)
            writer.write_record(writer.create_warc_record(url, "response", payload, http_headers=http))
    return path


def ids(thread):
    return [post.post_id for post in thread.posts]


def test_a_folder_of_pages_is_joined_and_what_the_browser_added_is_counted(tmp_path):
    saved(tmp_path / "a.html", blog_page(12, 13))
    saved(tmp_path / "b.html", blog_page(10, 11, 12))
    saved(tmp_path / "a_files" / "frame.html", "<html><body>Buy tea</body></html>")
    saved(tmp_path / "feed.xml", "<?xml version='1.0'?><rss><item><![CDATA[<div>Tea</div>]]></item></rss>")
    (thread,), tally = imported(tmp_path)
    assert (thread.thread_id, ids(thread)) == ("tea.example/7", ["post-7", "10", "11", "12", "13"])
    assert tally.left_out == {"page without comments": 1, "file in no known format": 1}


def test_a_page_that_names_no_site_takes_its_folders_name(tmp_path):
    (thread,), _ = imported(saved(tmp_path / "teapot" / "a.html", blog_page(10, url="")))
    assert (thread.site, thread.thread_id) == ("teapot", "teapot/7")


def test_a_page_saved_as_one_file(tmp_path):
    message = EmailMessage()
    message.add_related(blog_page(10, url="", words="Thé."), "html", headers=[f"Content-Location: {POST}"])
    (thread,), _ = imported(saved(tmp_path / "a.mhtml", message.as_string()))
    assert (thread.thread_id, thread.posts[1].text) == ("tea.example/7", "Thé.")


def test_a_chosen_page_says_why_it_gave_nothing(tmp_path):
    embed = '<html><body><h1>Tea</h1><div id="disqus_thread"></div><script src="//tea.disqus.com/embed.js">'
    _, tally = imported(saved(tmp_path / "a.html", embed))
    assert tally.outcomes == {"script_loaded": 1}


@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
def test_a_crawlers_archive(name, tmp_path):
    in_latin = {"Content-Type": "text/html; charset=iso-8859-2", "Content-Encoding": "gzip"}
    path = archive(
        tmp_path / name,
        (POST, blog_page(10, 11, words="First version.")),
        (POST, gzip.compress(blog_page(11, words="Čaj.").encode("iso-8859-2")), in_latin),
        (f"{POST}gone", blog_page(12), {"status": "404 Not Found"}),
        (f"{POST}a.png", b"\x89PNG", {"Content-Type": "image/png"}),
        ("https://tea.example/", "<html><body>Home</body></html>"),
        ("https://tea.example/manifest.json", {"name": "Tea"}),
    )
    (thread,), tally = imported(path)
    assert [post.text for post in thread.comments] == ["First version.", "Čaj."]
    assert (thread.fetched_at is not None, thread.training_refused) == (True, False)
    assert (len(tally.left_out), tally.left_out.total(), tally.unreadable) == (4, 4, [])


def test_an_api_reply_beats_the_page_but_takes_its_article(tmp_path):
    fields = {"post": 7, "date_gmt": "2020-03-01T12:00:00", "content": {"rendered": "Tea."}}
    replies = [fields | {"id": 10, "parent": 0}, fields | {"id": 11, "parent": 10}]
    api = "https://tea.example/wp-json/wp/v2/comments"
    (thread,), _ = imported(archive(tmp_path / "a.warc", (api, replies), (POST, blog_page(10, 11))))
    assert (thread.title, [post.parent_id for post in thread.comments]) == ("Kettles", ["post-7", "10"])


def test_wordpress_comments_get_the_addresses_that_a_crawl_gives(tmp_path):
    fields = {"date_gmt": "2020-03-01T12:00:00", "content": {"rendered": "Tea."}}
    api = "https://tea.example/wp-json/wp/v2"
    post = (f"{api}/posts", [fields | {"id": 7, "title": {"rendered": "Kettles"}, "link": POST}])
    comments = (f"{api}/comments", [fields | {"id": 10, "post": 7, "parent": 0}])
    (thread,), _ = imported(archive(tmp_path / "a.warc", comments, post))
    assert [post.url for post in thread.posts] == [POST, f"{POST}#comment-10"]


@pytest.mark.parametrize(
    "signal",
    [
        ("https://tea.example/robots.txt", "User-agent: *\nContent-Signal: ai-train=no"),
        ("https://tea.example/.well-known/tdmrep.json", [{"location": "/kettles", "tdm-reservation": 1}]),
        ("https://tea.example/", "<html></html>", {"X-Robots-Tag": "noai"}),
    ],
)
def test_a_refusal_of_training_is_kept(signal, tmp_path):
    other = ("https://forum.example/t/7.json", services.discourse_topic(Discussion(7, [Comment(10)])))
    threads, _ = imported(archive(tmp_path / "a.warc", (POST, blog_page(10)), other, signal))
    assert {thread.site: thread.training_refused for thread in threads} == {
        "tea.example": True,
        "forum.example": False,
    }


@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
def test_an_archive_that_is_cut_short_gives_what_came_before(name, tmp_path):
    filler = " ".join(str(number**3) for number in range(20_000))
    path = archive(tmp_path / name, (POST, blog_page(10, words=filler)), (POST, blog_page(11, words=filler)))
    path.write_bytes(path.read_bytes()[:-200])
    (thread,), tally = imported(path)
    assert ids(thread) == ["post-7", "10"]
    assert "cut short" in tally.unreadable[0]


def test_an_archive_that_is_damaged_from_the_start(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        imported(saved(tmp_path / "a.warc", "WARC/9 and nothing more\n"))


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [
        ("br", brotli.compress),
        ("zstd", zstd.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("gzip, br", lambda body: brotli.compress(gzip.compress(body))),
        # Stored decoded, with the header left as it was.
        ("br", bytes),
    ],
)
def test_a_compressed_response_is_read_or_reported(encoding, encode, tmp_path):
    body, headers = encode(blog_page(10).encode()), {"Content-Encoding": encoding}
    damaged = (f"{POST}2", brotli.compress(blog_page(11).encode())[:-9], {"Content-Encoding": "br"})
    (thread,), report = imported(archive(tmp_path / "a.warc", (POST, body, headers), damaged))
    assert ids(thread) == ["post-7", "10"]
    assert ["cannot be decoded" in problem for problem in report.unreadable] == [True]


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_a_zstd_archive_with_a_dictionary(pack, tmp_path, monkeypatch):
    words = zstd.train_dict(
        [blog_page(number % 60, words=str(number**5)).encode() for number in range(99)], 2000
    )
    records = zstd.compress(
        archive(tmp_path / "plain.warc", (POST, blog_page(10))).read_bytes(), zstd_dict=words
    )
    stored, path = pack(words.dict_content), tmp_path / "a.warc.zst"
    path.write_bytes(b"\x5d\x2a\x4d\x18" + len(stored).to_bytes(4, "little") + stored + records)
    (thread,), _ = imported(path)
    assert ids(thread) == ["post-7", "10"]
    monkeypatch.setattr("replytree.pipeline.readers.exports.warc_records._LARGEST_DICTIONARY", 100)
    with pytest.raises(InputError, match="damaged"):
        imported(path)
