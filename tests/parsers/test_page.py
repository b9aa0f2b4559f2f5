import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree import Outcome, parse
from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.parsers.page import LARGEST_PAGE
from support import data_path
from support.pages import ARTICLE, NAMES, OPENED, TITLE, conversation, pages_without_posts, render

ARTICLE_PAGE = render("generic.parent_links", []).html


def dated(*dates, language="en", more=""):
    comments = "".join(
        f'<div class="comment" id="comment-{number}"><b class="author">Reader {number}</b>'
        f'<span class="date">{date}</span><p>This is remark number {number} about the ferry.</p></div>'
        for number, date in enumerate(dates, 1)
    )
    return f'<html lang="{language}"><h1>Ferry</h1><div id="comments">{comments}</div>{more}'


def test_an_article_without_comments_is_the_root_alone():
    thread = parse(ARTICLE_PAGE, "https://www.example.org/ferry?utm_source=feed")
    (root,) = thread.posts
    assert (root.title, root.author, root.created_at, root.text) == (
        TITLE,
        "Ines Harrow",
        OPENED,
        "\n\n".join(ARTICLE),
    )
    assert (thread.thread_id, thread.language, thread.outcome) == (
        "example.org/ferry",
        "en",
        Outcome.NO_COMMENTS,
    )


@pytest.mark.parametrize(
    ("html", "outcome"),
    [
        ("", Outcome.NO_COMMENTS),
        ("<title>Just a moment...</title>", Outcome.BLOCKED),
        (ARTICLE_PAGE + '<div id="disqus_thread"></div>', Outcome.SCRIPT_LOADED),
        ('<div id="root"></div><script src="app.js"></script>', Outcome.SCRIPT_LOADED),
        (
            ARTICLE_PAGE
            + '<script type="application/ld+json">{"@type": "Article", "commentCount": 9}</script>',
            Outcome.UNKNOWN_MARKUP,
        ),
        (render("wordpress").html.replace("8 thoughts", "1,208 thoughts"), Outcome.INCOMPLETE),
    ],
    ids=lambda value: value if isinstance(value, Outcome) else "",
)
def test_every_shortfall_has_a_name(html, outcome):
    assert parse(html).outcome == outcome


@pytest.mark.parametrize(("link", "found"), [("", 2), ('<a href="/buses#c">on Buses to run at night</a>', 0)])
def test_a_comments_widget_counts_unless_it_leads_to_other_stories(link, found):
    html = dated("May 3, 2021", "May 4, 2021").replace('id="comments"', 'class="latest-comments-widget"')
    assert len(parse(f"<p>{' '.join(ARTICLE)}</p>" + html.replace("<p>", link + "<p>")).comments) == found


NOT_POSTS = pages_without_posts()


@pytest.mark.parametrize("kind", NOT_POSTS)
def test_other_repeated_things_are_not_posts(kind):
    assert parse(NOT_POSTS[kind]).comments == []


def test_a_list_that_is_named_like_its_comments_is_not_their_parent():
    html = dated(*(f"May {day}, 2021 10:00" for day in range(1, 6))).replace('"comment"', '"comments"')
    thread = parse(
        html.replace('<div id="comments">', '<div id="comments"><div class="comments">Join in, all')
    )
    assert [post.post_id for post in thread.comments] == list("12345")


@pytest.mark.parametrize("name", ["commentarea", "comhead", "comment-anchor", "messageText"])
def test_a_common_class_names_no_platform(name):
    thread = parse(
        dated("May 3, 2021", "May 4, 2021", more=f'<p class="{name}"></p>'), "https://example.org/ferry"
    )
    assert (thread.platform, thread.site) == ("generic", "example.org")


def test_a_wrong_guess_at_runs_of_siblings_does_not_end_the_search():
    days = "".join(
        f'<h4 class="post">May {day}, 2021 10:00</h4><p>{" 12 345" * 40}</p>' for day in range(1, 29)
    )
    assert len(parse(f"<div>{days}</div>" + dated("May 3, 2021", "May 4, 2021")).comments) == 2


@pytest.mark.parametrize(
    ("html", "first"),
    [
        (dated("03/04/2021", "03/04/2021"), None),
        (dated("03/04/2021", "03/04/2021", language="it"), (4, 3)),
        (dated("03/04/2021", "03/04/2021", more="<small>Updated 04/25/2021</small>"), (3, 4)),
        (dated("12/04/2021", "01/05/2021"), (4, 12)),
        (dated("03/04/2021", "03/04/2021").replace("ferry.", "ferry on 25/04/2021."), None),
    ],
    ids=["ambiguous", "language", "template", "order", "typed by a reader"],
)
def test_day_and_month_are_settled_by_the_whole_page(html, first):
    post = parse(html).comments[0]
    assert (post.created_at and (post.created_at.month, post.created_at.day)) == first
    assert post.created_text.endswith("/04/2021")


@pytest.mark.parametrize(
    ("more", "timezone", "hour", "assumed"),
    [
        ("", None, 12, True),
        ("", "Europe/Berlin", 10, False),
        ("<p>All times are GMT -5. The time now is noon.</p>", None, 17, False),
        ("<p>All times are <span>UTC+02:00</span></p>", "UTC", 12, False),
    ],
)
def test_the_zone_comes_from_the_user_or_the_page(more, timezone, hour, assumed):
    thread = parse(dated("July 1, 2021 12:00", "July 2, 2021 12:00", more=more), timezone=timezone)
    assert (thread.comments[0].created_at, thread.utc_assumed) == (
        datetime(2021, 7, 1, hour, tzinfo=UTC),
        assumed,
    )


def test_relative_dates():
    html = dated("3 hours ago", "2 hours ago")
    assert [post.created_at for post in parse(html).comments] == [None, None]
    assert parse(html, fetched_at=OPENED).comments[0].created_at == OPENED - timedelta(hours=3)


def test_a_missing_year_is_not_guessed_under_an_old_article():
    html = dated(
        "Jun 20th at 12:50", "Jun 21st at 12:50", more=f'<meta name="date" content="{OPENED.isoformat()}">'
    )
    assert parse(html, fetched_at=OPENED + timedelta(days=200)).comments[0].created_at.year == 2021
    assert parse(html, fetched_at=OPENED + timedelta(days=2000)).comments[0].created_at is None


@pytest.mark.parametrize("name", ["reddit.old", "wordpress", "generic.hashed_classes"])
def test_a_deleted_comment_keeps_its_replies_in_place(name):
    comments = conversation()
    comments[0].text = "[deleted]"
    first, _, reply, *_ = parse(render(name, comments).html).comments
    assert (first.deleted, first.text, reply.parent_id) == (True, "", first.post_id)


def test_an_embedded_post_without_an_id_gets_one():
    html = render("flarum").html.replace('"posts", "id": "4104"', '"posts", "id": ""')
    assert all(post.post_id for post in parse(html).posts)


def test_ids_made_for_comments_survive_new_comments():
    before, after = (
        parse(render("generic.hashed_classes", conversation([None] * size)).html) for size in (5, 9)
    )
    assert [post.post_id for post in before.posts] == [post.post_id for post in after.posts[:6]]


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("Паром должен ходить всю зиму, иначе остров опустеет", "windows-1251", "windows-1251"),
        ("Паром нужен всю зиму. Без него остров опустеет. Школа закроется", "windows-1251", None),
        ("يجب أن تعمل العبارة طوال فصل الشتاء", "windows-1256", "windows-1256"),
        ("渡轮应该整个冬天都开，镕字不在旧字表里", "gbk", "gb2312"),
        ("Die Fähre soll den ganzen Winter über fahren", "utf-8", "iso-8859-1"),
    ],
)
def test_encodings(text, encoding, declared):
    head = f'<meta http-equiv="Content-Type" content="text/html; charset={declared}">' if declared else ""
    html = f"<html><head>{head}<title>{text}</title></head><body><p>{text}</p>".encode(encoding)
    assert parse(html).root.title == parse(html, encoding=encoding).root.title == text


def test_one_bad_byte_spoils_one_character():
    assert (
        parse('<meta charset="utf-8"><title>Fähre '.encode() + b"\xff</title>").root.title == "Fähre \ufffd"
    )


def test_no_comment_is_lost_below_the_parsers_nesting_limit():
    page = render("xenforo.2", conversation([None] * 1500))
    thread = parse(page.html.replace("</article>", ""))
    assert [post.text for post in thread.comments] == [comment.text for comment in page.comments]


def test_nesting_that_was_cut_gives_no_false_parents():
    thread = parse(render("generic.microdata", conversation([None] * 2200)).html.replace("</div>", ""))
    assert (len(thread.comments), {post.parent_id for post in thread.comments}) == (2200, {None})


def test_wrong_input_is_refused_in_a_line(tmp_path):
    with pytest.raises(InputError, match="64 MiB"):
        parse(" " * (LARGEST_PAGE + 1))
    with pytest.raises(UsageError, match="read the file first"):
        parse(tmp_path)
    with pytest.raises(UsageError, match="unknown encoding 'klingon'"):
        parse(b"", encoding="klingon")
    with pytest.raises(UsageError, match="fetched_at"):
        parse("", fetched_at="last week")


def test_a_page_can_refuse_training():
    assert parse('<meta name="robots" content="index, noai">').training_refused
    assert not parse(ARTICLE_PAGE).training_refused


_SPOILERS = [
    "",
    "</div>",
    "<table>",
    "<blockquote>",
    "</html>",
    "\0",
    "\\ud800",
    "null",
    "[]",
    "9" * 5000,
    "²",
    "http://[",
]
_PLACES = re.compile(r'"[^"<>]*"|\d+|</?\w+>')


@settings(max_examples=300)
@given(
    st.sampled_from(NAMES),
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from(_SPOILERS)), min_size=1, max_size=8),
)
def test_a_damaged_page_still_gives_a_valid_thread(name, damage):
    html, url = render(name)[:2]
    for share, spoiler in damage:
        if place := _PLACES.search(html, int(share * len(html))):
            html = html[: place.start()] + spoiler + html[place.end() :]
    thread = parse(html, url, fetched_at=OPENED)
    ids = [post.post_id for post in thread.posts]
    assert len(set(ids)) == len(ids) == len(Batch.from_threads([thread]).posts)
    assert all(post.parent_id in (None, *ids) for post in thread.posts)


def test_parsing_loads_no_slow_library():
    code = "import sys, replytree; replytree.parse(sys.stdin.read()); print(*sys.modules)"
    html = render("wordpress.old").html
    loaded = subprocess.run(
        [sys.executable, "-c", code], input=html, capture_output=True, text=True, check=True
    )
    assert {"bs4", "dateparser", "numpy", "pandas", "pydantic", "scrapy"}.isdisjoint(loaded.stdout.split())


def test_real_pages():
    command = [sys.executable, data_path("tools", "score_pages.py"), "--json"]
    scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert scores["errors"] == 0
    measures = "posts_f1 text parent top_level author time dated quoted unquoted root clean"
    assert {name: scores[name] for name in measures.split() if scores[name] < 0.98} == {}
