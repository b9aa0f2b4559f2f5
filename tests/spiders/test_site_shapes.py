"""Whole crawls of invented sites that are built otherwise than as sections of paged topics."""

import re

import pandas as pd

from support.board import Board
from support.crawls import crawl, serve_all
from support.mock_server import serve

SIZES = [3, 6, 1, 5, 2, 4, 3, 2]
NAMES = ["Mirabel", "pell_9", "Oona", "kestrel"]


def page(title, body):
    return f"<html><head><title>{title}</title></head><body><h1>{title}</h1>{body}</body></html>"


def remark(number):
    return f"Post {number}: I think that my kettle is better than yours, thanks!"


def links(addresses):
    return " ".join(f'<a href="{address}">{label}</a>' for address, label in addresses.items())


def stored(dataset, site):
    """Return each thread's posts as their numbers, each with its parent's."""
    posts = pd.read_parquet(dataset / "posts").query("site == @site").sort_values("position")
    posts["number"] = posts.text.str.extract(r"Post (\d+)", expand=False).fillna("0").astype(int)
    threads = (
        (rows, dict(zip(rows.post_id, rows.number, strict=True))) for _, rows in posts.groupby("thread_id")
    )
    return sorted(
        [(row.number, known.get(row.parent_id)) for row in rows.itertuples()] for rows, known in threads
    )


def numbers(dataset, site):
    return [[number for number, _ in thread] for thread in stored(dataset, site)]


def altered(pages=None, change=lambda html: html):
    board = Board.of(SIZES)
    return lambda call: (pages or {}).get(call.target) or ((html := board(call)) and change(html))


def by_year():
    years = {f"/{year}/": year for year in range(2011, 2019)}
    pages = {"/": page("Archive", links(years))}
    for topic, address in enumerate(years, 1):
        pages[address] = page("Archive", links({f"{address}01/": "01"}))
        pages[f"{address}01/"] = page("Archive", links({f"/read?id={topic}": f"On kettle {topic}"}))
    return altered(pages)


def test_every_way_to_the_topics_is_followed(tmp_path):
    sections = page("Tea", links({"/list?id=1": "Brewing", "/list?id=2": "Kettles"}))
    row = r'<tr><td><a href="(/read\?id=(\d+))">(.*?)</a>'
    sites = {
        "years": by_year(),
        "frame": altered({"/": page("Tea", '<iframe src="/menu"></iframe>'), "/menu": sections}),
        "redirect": altered(
            {"/": '<html><script>location.href = "/menu"</script></html>', "/menu": sections}
        ),
        "clicks": altered(change=lambda html: re.sub(row, r"""<tr onclick="location='\1'"><td>\3""", html)),
        "ids": altered(change=lambda html: re.sub(row, r'<tr><td><a href="\1">\2</a></td><td>\3', html)),
    }
    with serve_all(*sites.values()) as servers:
        reports = crawl(servers, tmp_path)
    found = {
        name: (site.outcome, numbers(tmp_path, site.site)) for name, site in zip(sites, reports, strict=True)
    }
    assert found == dict.fromkeys(sites, ("ok", sorted(Board.of(SIZES).topics.values())))


def test_a_flat_board_that_counts_more_than_it_shows_is_incomplete(tmp_path):
    board = Board.of([3, 2, 4, 3] * 4)

    def answer(call):
        html = board(call)
        return html and re.sub(r'(id=1">.*?</td><td>\d+</td><td>)2', r"\g<1>3", html, count=1)

    with serve(answer) as server:
        (site,) = crawl([server], tmp_path)
    assert (site.outcome, site.detail) == ("incomplete", f"{server.url}/read?id=1 gave 2 of 3 comments")


def test_comments_on_a_page_of_their_own_join_their_article(tmp_path):
    pages = {}
    for story in (10, 20, 30):
        text = f"<p>3 May 2021</p><p>Post {story}: {'The ferry will run all winter. ' * 20}</p>"
        more = links({f"/talk/{story}": "Comments (3)"})
        pages[f"/story-of-ferry-{story}"] = page(f"Ferry {story}", f"<article>{text}</article>{more}")
        comments = (
            f'<div class="comment"><p>{remark(story + n)}</p><p>By {NAMES[n]} on May {n}, 2021</p></div>'
            for n in (1, 2, 3)
        )
        pages[f"/talk/{story}"] = page("Comments", "".join(comments))
    rows = (f'<li><h2><a href="{key}">The story of {key}</a></h2></li>' for key in pages if "story" in key)
    pages["/"] = page("News", f"<ul>{''.join(rows)}</ul>")
    with serve(lambda call: pages.get(call.target)) as server:
        (site,) = crawl([server], tmp_path)
    assert (site.outcome, numbers(tmp_path, site.site)) == ("ok", [[*range(n, n + 4)] for n in (10, 20, 30)])


def test_messages_with_a_page_each_are_joined_by_subject(tmp_path):
    parents = {1: None, 2: 1, 3: 2, 4: None, 5: None, 6: 5}

    def subject(number):
        return f"Re: {subject(parents[number]).removeprefix('Re: ')}" if parents[number] else f"Lid {number}"

    def branch(parent):
        replies = (number for number in parents if parents[number] == parent)
        return "<ul>{}</ul>".format(
            "".join(f"<li>{links({f'msg{n}.html': subject(n)})}{branch(n)}</li>" for n in replies)
        )

    def answer(call):
        if found := re.fullmatch(r"/msg(\d)\.html", call.target):
            number = int(found[1])
            header = (
                f"<li>From: {NAMES[number % 4]} &lt;a@example.org&gt;<li>Date: 3 May 2021 10:0{number} +0000"
            )
            return page(subject(number), f"<ul>{header}</ul><pre>{remark(number)}</pre>")
        return page("Index", branch(None)) if call.target == "/" else None

    with serve(answer) as server:
        (site,) = crawl([server], tmp_path)
        assert stored(tmp_path, site.site) == [[(1, None), (2, 1), (3, 2)], [(4, None)], [(5, None), (6, 5)]]
        parents[7] = 4
        (again,) = crawl([server], tmp_path)
    assert (site.outcome, again.outcome, stored(tmp_path, site.site)[1]) == ("ok", "ok", [(4, None), (7, 4)])
    last = pd.read_parquet(tmp_path / "posts").sort_values("created_at").iloc[-1]
    assert (last.author, last.created_at.minute, last.text) == ("kestrel", 7, remark(7))


def test_each_section_of_a_talk_page_is_a_thread(tmp_path):
    def signed(number):
        name = NAMES[number % 4]
        return f'{remark(number)} <a href="/wiki/User:{name}">{name}</a> 10:0{number}, 3 May 2021 (UTC)'

    sections = [f"<h2>Fares</h2><p>{signed(1)}</p><dl><dd>{signed(2)}</dd></dl>"]

    def answer(call):
        content = (
            f'<h1 id="firstHeading">Talk:Ferry</h1><div class="mw-parser-output">{"".join(sections)}</div>'
        )
        html = f'<script>{{"wgArticleId":7}}</script><body class="mediawiki ns-1">{content}</body>'
        return html if call.path == "/" else None

    with serve(answer) as server:
        crawl([server], tmp_path)
        sections.insert(0, f"<h2>Bikes</h2><p>{signed(3)}</p><dl><dd>{signed(4)}</dd></dl>")
        (site,) = crawl([server], tmp_path)
    assert (site.outcome, stored(tmp_path, site.site)) == ("ok", [[(1, None), (2, 1)], [(3, None), (4, 3)]])
    assert sorted(pd.read_parquet(tmp_path / "posts").title.dropna()) == ["Bikes", "Fares"]


def story(number):
    return (
        f"<p>Story {number}. {f'Kettle {number} came by post, and I have used it every day since. ' * 4}</p>"
    )


def comment(number):
    byline = f"<b>{NAMES[number % 4]}</b> <time>May {number // 10}, 2021 10:{number % 10:02}</time>"
    return f'<li class="comment" id="comment-{number}">{byline}<p>{remark(number)}</p></li>'


def replies_to(number):
    return range(10 * number, 10 * number + 3)


def blog(below=lambda number: "".join(map(comment, replies_to(number))), listed=range(1, 9)):
    """Return the pages of eight articles, each of which links to the one before."""
    addresses = {number: f"/2021/05/0{number}/on-my-kettle-{'x' * number}/" for number in range(1, 9)}
    titles = (f'<h2><a href="{addresses[number]}">On kettle {number}</a></h2>' for number in listed)
    pages = {"/": page("Kettles", "".join(titles))}
    for number, address in addresses.items():
        body = f'<time>May {number}, 2021</time>{story(number)}<ol id="comments">{below(number)}</ol>'
        pages[address] = page(f"On kettle {number}", links({addresses.get(number - 1, "/"): "←"}) + body)
    return pages


def test_blogs_of_many_forms_are_read_whole_or_said_to_be_incomplete(tmp_path):
    def unmarked(number):
        posts = (
            f"<h4>{NAMES[each % 4]} wrote on May {number}, 2021 10:{each:02}</h4><p>{remark(each)}</p>"
            for each in range(3)
        )
        return "".join(posts).replace("Post ", f"Post {number}")

    def undated(number):
        hidden = "".join(
            f"<p>{f'Reader {each} has more to say of kettles. ' * 9}</p>" for each in replies_to(number)
        )
        return "".join(map(comment, replies_to(number))) + f"</ol><aside>{hidden}</aside><ol>"

    refresh = '<meta http-equiv="Refresh" content="0; url={}">'
    moved = {f"/copy{address}": html for address, html in blog().items()}
    sites = {
        "chain": blog(listed=[8]),
        "unmarked": blog(unmarked),
        "refresh": moved
        | {address: refresh.format(f"/copy{address}") for address in blog()}
        | {"/": blog()["/"]},
        "undated": blog(undated),
    }
    with serve_all(
        *(lambda call, pages=pages: pages.get(call.target) for pages in sites.values())
    ) as servers:
        reports = dict(zip(sites, crawl(servers, tmp_path), strict=True))
    undated_site = reports.pop("undated")
    assert (undated_site.outcome, "much text" in undated_site.detail) == ("incomplete", True)
    found = {name: (site.outcome, numbers(tmp_path, site.site)) for name, site in reports.items()}
    assert found == dict.fromkeys(reports, ("ok", [[0, *replies_to(number)] for number in range(1, 9)]))
