"""What one page of a site tells about another, and what kind of page each is."""

import json
import re

import pytest

from replytree import Outcome, parse
from replytree.parsers.joining import join_pages
from replytree.parsers.page import read_page
from replytree.parsers.site_evidence import SiteEvidence
from support.pages import ARTICLE, conversation, pages_of_each_kind, render

WRITERS = ["Mirabel", "pell_9", "Oona", "kestrel"]
REMARKS = [
    "Can I take my bike on the boat?",
    "I did last week, thanks!",
    "Me too. Is it free?",
    "Not for me.",
]


def topic(numbers, date="May {}, 2021 10:15", title="Bikes on the ferry", above=""):
    posts = "".join(
        f'<section class="bubble" id="m10{number}"><header><a class="who" href="/member/{number}">'
        f"{WRITERS[number % 4]}</a> <small>{date.format(number)}</small></header>"
        f'<div class="said">{REMARKS[number % 4]} ({title}, {number})</div></section>'
        for number in numbers
    )
    return f'<html lang="en"><title>{title}</title><h1>{title}</h1>{above}<main>{posts}</main>'


def saved_and_loaded(site):
    return SiteEvidence.from_json(json.loads(json.dumps(site.to_json())))


def test_a_last_page_with_one_post_is_read_by_the_layout_of_the_first():
    site = SiteEvidence()
    early = read_page(topic([5]), "https://example.org/topic/7?page=2", site=site, is_continuation=True)
    assert (early.thread.comments, early.pending, site.settles(early.pending)) == ([], ("layout",), False)

    first = read_page(topic([1, 2, 3, 4]), "https://example.org/topic/7", site=site)
    site = saved_and_loaded(site)
    assert site.settles(early.pending)
    last = read_page(topic([5]), "https://example.org/topic/7?page=2", site=site, is_continuation=True)
    thread = join_pages([first.thread, last.thread])
    assert [(post.post_id, post.author) for post in thread.posts] == [
        (f"10{number}", WRITERS[number % 4]) for number in range(1, 6)
    ]


def test_a_topic_with_no_reply_has_its_opening_post_as_root():
    site = SiteEvidence()
    read_page(topic([1, 2, 3, 4]), "https://example.org/topic/7", site=site)
    page = read_page(topic([8], title="Dogs"), "https://example.org/topic/8", site=site)
    assert (page.kind, [post.post_id for post in page.thread.posts]) == ("thread", ["108"])


def test_the_evidence_holds_none_of_the_sites_words():
    site = SiteEvidence()
    for title in ("Bikes", "Dogs"):
        read_page(topic([1, 2, 3, 4]).replace("<title>", f"<title>{title}"), site=site)
    assert site.to_json()["blocks"]
    assert [(layout.select, layout.pages) for layout in site.layouts] == [("section.bubble", 2)]
    assert not re.search("|".join([*WRITERS, "Bikes", "boat"]), json.dumps(site.to_json()))


def test_another_page_settles_day_and_month():
    site, ambiguous = SiteEvidence(), topic([1, 2, 3], date="03/04/2021 10:1{}")
    page = read_page(ambiguous, site=site)
    assert (page.thread.root.created_at, page.pending) == (None, ("day_order", "opening"))
    read_page(topic([1, 2, 3], date="2{}/04/2021 10:15", title="Dogs"), site=site)
    assert site.settles(page.pending)
    page = read_page(ambiguous, site=site)
    assert (page.thread.root.created_at.month, page.pending) == (4, ("opening",))


def test_posts_that_are_on_every_page_are_the_templates():
    site, html = SiteEvidence(), render("generic.parent_links").html
    titles = ["Buses", "Buses", "Trams", "Boats"]
    pages = [read_page(html.replace("<title>", f"<title>{title}"), site=site) for title in titles]
    assert [bool(page.thread.comments) for page in pages] == [True, True, True, False]


def test_the_opening_post_of_a_nested_forum_is_the_root():
    html = topic([1, 2, 3, 4]).replace('id="m10', 'style="margin-left:3ex" id="m10')
    thread = parse(html.replace('style="margin-left:3ex" ', "", 1), "https://example.org/forumpost/7")
    assert [(post.post_id, post.parent_id) for post in thread.posts[:2]] == [("101", None), ("102", "101")]


@pytest.mark.parametrize("name", pages_of_each_kind())
def test_a_page_without_posts_has_a_kind(name):
    kind, html = pages_of_each_kind()[name]
    page = read_page(html, "https://example.org/ferry")
    assert (page.kind, page.thread.comments) == (kind, [])
    assert sum(page.kind_scores.values()) == pytest.approx(1)


def test_a_profile_does_not_turn_an_index_into_a_thread():
    rows = "".join(
        f'<tr><td><a class="topictitle" href="viewtopic.php?t={number}">Boat {number} is late again</a></td>'
        f'<td><span class="postdetails">{number}</span></td><td><span class="name"><a href="profile.php?u='
        f'{number}">{WRITERS[number % 4]}</a></span></td><td>{29 - number} May 2021 10:15</td></tr>'
        for number in range(12)
    )
    page = read_page(f"<table>{rows}</table>", "https://example.org/viewforum.php?f=2")
    assert (page.thread.platform, page.kind, page.thread.comments) == ("phpbb", "index", [])


@pytest.mark.parametrize(
    ("pager", "expected"),
    [
        ("Viewing 4 posts - 1 through 4 (of 285 total)", 284),
        ("Viewing 3 replies - 1 through 3 (of 1,284 total)", 1284),
        ("4 posts • Page 1 of 1", 3),
        ("Page 1 of 19", None),
    ],
)
def test_a_forums_total_is_read_from_its_pager(pager, expected):
    html = topic([1, 2, 3, 4], above=f'<div class="pagination">{pager}</div>')
    thread = parse(html, "https://example.org/topic/7")
    assert (thread.comments_expected, thread.outcome == Outcome.OK) == (expected, expected in (3, None))


@pytest.mark.parametrize(
    ("heading", "expected"), [("9 comments", 9), ("Comments (9)", 9), ("Comments on the 2012 plan", None)]
)
def test_a_count_is_read_from_the_heading_above_the_comments(heading, expected):
    html = topic([1, 2, 3], above=f"<p>{' '.join(ARTICLE)}</p><h3>{heading}</h3>").replace(
        "bubble", "comment"
    )
    assert parse(html).comments_expected == expected


def test_a_number_in_the_title_is_no_count():
    html = render("wordpress", conversation([None] * 2)).html.replace("all winter", "in 2031")
    heading = "<em>Why the harbour ferry should run in 2031</em> - 2 Comments"
    html, changes = re.subn(r'(class="comments-title">).*?(</h\d>)', rf"\1{heading}\2", html)
    assert (changes, parse(html).comments_expected) == (1, 2)


@pytest.mark.parametrize("text", ["Anyone?", ARTICLE[0]])
def test_a_lone_post_that_holds_the_title_is_the_root(text):
    thread = parse(
        f"""<title>Bikes on the ferry | Bay</title><div class="comment" id="comment-7">
        <h3>Bikes on the ferry</h3><span class="author">Oona</span> <time>May 3, 2021 10:15</time>
        <p>{text}</p></div><div id="footer"><p>{ARTICLE[1]}</p></div>"""
    )
    assert (thread.root.text.endswith(text), thread.comments) == (True, [])


def crawled(html, site=None):
    return read_page(html, "https://example.org/item/7", site=site).thread


def test_many_doubtful_pages_make_a_layout_even_of_rows_without_a_class():
    def issue(numbers):
        rows = "".join(
            f"<tr><th><a href='/user/{n}'>{WRITERS[n % 4]}</a></th><th>2021-05-0{n} 10:15</th></tr>"
            f"<tr><td class='content' colspan=2>{REMARKS[n % 4]} That is what I think, part {n}.</td></tr>"
            for n in numbers
        )
        return f"<h1>Issue {numbers[0]}</h1><table class='messages'><tr><th>Messages</th></tr>{rows}</table>"

    site = SiteEvidence()
    doubted = [read_page(issue([n + 3, n + 2, n + 1, n]), site=site) for n in range(1, 7)]
    assert not doubted[0].thread.comments and site.settles(doubted[0].pending)
    # Beside a layout that is known, such pages are likelier lists of activity.
    other = SiteEvidence()
    read_page(topic([1, 2, 3, 4]), site=other)
    assert not any(read_page(issue([n + 3, n + 2, n + 1, n]), site=other).post_elements for n in range(1, 7))
    newest_first = [crawled(issue(numbers), site) for numbers in ([4, 3, 2, 1], [8, 7, 6, 5], [9])]
    assert [[post.created_at.day for post in thread.posts] for thread in newest_first] == [
        [1, 2, 3, 4],
        [5, 6, 7, 8],
        [9],
    ]


def test_posts_named_comments_with_nothing_above_them_have_the_first_as_root():
    thread = crawled(topic([1, 2, 3]).replace("bubble", "comment"))
    assert [post.post_id for post in thread.posts] == ["101", "102", "103"]


def test_an_opening_post_in_other_markup_is_the_root():
    opening = f"<table><tr><td>Oona<br>May 1, 2021 09:00</td><td>{ARTICLE[0]}</td></tr></table>"
    thread = crawled(topic([2, 3, 4], above=opening).replace("bubble", "post"))
    assert (ARTICLE[0] in thread.root.text, len(thread.comments)) == (True, 3)


def test_answers_are_read_with_the_comments_that_they_hold():
    def byline(n):
        return f'<a href="/users/{n}">{WRITERS[n % 4]}</a> <span class="date">May {n}, 2021 10:15</span>'

    def answer(n):
        comments = (
            f'<li class="comment" id="comment-{k}"><span>{REMARKS[k % 4]}</span> {byline(k)}</li>'
            for k in (n + 1, n + 2)
        )
        text = f'<div class="prose"><p>I would take the early boat, and for {n} reasons.</p></div>'
        return (
            f'<div class="answer">{text}<div class="user">{byline(n)}</div><ul>{"".join(comments)}</ul></div>'
        )

    thread = crawled(f"<h1>Which boat?</h1>{''.join(map(answer, (1, 4, 7)))}")
    days = {post.post_id: post.created_at.day for post in thread.posts}
    assert [days.get(post.parent_id) for post in thread.posts] == [None, 1, 1, 1, 4, 4, 1, 7, 7]


def test_posts_in_bare_text_are_read():
    posts = (
        f"<b>{WRITERS[n % 4]}</b> - May {n}, 2021 10:15<br><br>{REMARKS[n % 4]} {ARTICLE[0]}<hr>"
        for n in (1, 2, 3)
    )
    thread = crawled(f"<h1>Guests</h1>{''.join(posts)}")
    assert [(post.author, post.text[:5]) for post in thread.posts] == [
        (WRITERS[n], REMARKS[n][:5]) for n in (1, 2, 3)
    ]


def test_a_featured_copy_of_a_post_is_dropped():
    html = topic([1, 2, 3, 4])
    copy = re.search(r'<section class="bubble" id="m103">.*?</section>', html)[0].replace(' id="m103"', "")
    thread = crawled(html.replace("</section>", f"</section>{copy}", 1))
    assert [post.post_id for post in thread.posts] == ["101", "102", "103", "104"]


def test_a_list_of_whole_articles_is_an_index():
    articles = "".join(
        f'<div class="entry"><h2><a href="/2021/05/ferry-diary-{day}">My day {day} on the ferry</a></h2>'
        f'<div class="by">Posted by <a href="/about">Oona</a> on May {day}, 2021 10:15</div>'
        f"<p>{f'On day {day} I took my bike on the boat, and I liked it very much. ' * 5}</p>"
        f'<a href="/2021/05/ferry-diary-{day}#comments">{day} comments</a></div>'
        for day in range(6, 1, -1)
    )
    page = read_page(f"<title>Ferry diary</title><h1>Ferry diary</h1>{articles}", "https://example.org/")
    assert (page.kind, page.thread.comments) == ("index", [])


def test_the_updates_of_a_live_blog_are_no_comments():
    declared = '<script type="application/ld+json">{"@type": "LiveBlogPosting"}</script>'
    assert parse(topic([1, 2, 3, 4], above=declared)).comments == []
    assert len(parse(topic([1, 2, 3, 4], above=f"{declared}<h2>4 comments</h2>")).comments) >= 3


def test_a_notice_with_each_pages_own_date_is_no_root():
    site = SiteEvidence()
    for day in range(1, 9):
        notice = f"""<p>The posts of this topic were copied from the old board on {day} May 2022. Some of them
        may be missing, and none can be changed or answered here, for the board is closed.</p>"""
        html = topic([1, 2, 3, 4], title=f"Ferry {'x' * day}", above=notice)
        page = read_page(html, f"https://example.org/topic/{day}", site=site)
    assert page.thread.root.post_id == "101"


def test_comments_in_two_of_a_sites_layouts_are_one_list():
    def guest(number):
        byline = f'<b class="author">{WRITERS[number % 4]}</b> <time>May {number}, 2021 10:15</time>'
        return f'<div class="comment">{byline}<div class="said">{REMARKS[number % 4]} ({number})</div></div>'

    def owner(number):
        words = f"<p>Thanks! I took my bike on boat {number} too.</p>"
        return (
            f'<div class="note"><h5>{WRITERS[number % 4]}</h5>{words}<em>May {number}, 2021 11:15</em></div>'
        )

    site, lists = SiteEvidence(), ([guest] * 4, [owner] * 4, [guest] * 4, [owner] * 4, [owner, guest])
    for index, forms in enumerate(lists):
        posts = "".join(form(5 * index + place) for place, form in enumerate(forms, 1))
        html = f"<h1>Ferry {'x' * index}</h1><p>{f'Boat {index} is late. ' * 20}</p><h3>Comments</h3>{posts}"
        page = read_page(html, f"https://example.org/blog/{index}", site=site)
    assert [post.author for post in page.thread.comments] == WRITERS[1:3]
