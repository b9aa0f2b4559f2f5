"""Talk pages beyond the contract in test_platforms.py. The pages are invented."""

from datetime import UTC, datetime

from replytree import parse
from replytree.parsers.page import read_page


def signed(name, minute):
    links = f'<a href="/wiki/User:{name}">{name}</a> (<a href="/wiki/User_talk:{name}">talk</a>)'
    return f"{links} 10:{minute}, 3 May 2021 (UTC)"


def talk(content, namespace="ns-1 ns-talk"):
    heading = '<h1 id="firstHeading">Talk:Ferry</h1>'
    return f'<body class="mediawiki {namespace}">{heading}<div class="mw-parser-output">{content}</div>'


def outline(thread):
    names = {post.post_id: post.author for post in thread.posts}
    return [(post.author, post.text, names.get(post.parent_id)) for post in thread.comments]


def test_each_section_hangs_from_the_page():
    thread = parse(
        talk(
            f"<h2>Fares</h2><p>Too high. {signed('Ada', 10)}</p><dl><dd>Agreed. {signed('Bo', 20)}</dd></dl>"
            f"<h2>Rules</h2><p>A notice.</p><h2>Bikes</h2><p>Allowed? {signed('Cy', 30)}</p>"
        )
    )
    assert outline(thread) == [("Ada", "Too high.", None), ("Bo", "Agreed.", "Ada"), ("Cy", "Allowed?", None)]
    assert [post.title for post in thread.posts] == ["Talk:Ferry", "Fares", None, "Bikes"]


def test_unsigned_lines_do_not_go_to_the_next_writer():
    thread = parse(
        talk(
            f"<h2>Fares</h2><p>Two points:</p><ul><li>price</li><li>time</li></ul>"
            f"<p>Well? {signed('Ada', 10)}</p>"
            f"<dl><dd>No name here.<dl><dd>First.</dd><dd>Second. {signed('Bo', 20)}</dd></dl></dd></dl>"
        )
    )
    assert thread.root.text == "Two points:\n\nprice\n\ntime\n\nWell?"
    assert outline(thread) == [(None, "No name here.", "Ada"), ("Bo", "First.\n\nSecond.", None)]


def test_signatures_in_another_language_and_of_guests():
    guest = '<a href="/wiki/Spezial:Beitr%C3%A4ge/192.0.2.7">192.0.2.7</a> 14:05, 3. Mai 2021 (CEST)'
    member = '<a href="/wiki/Benutzer:J%C3%B6rg">der Jörg</a> 15:05, 3. Mai 2021 (CEST)'
    thread = parse(talk(f"<h2>Fähre</h2><p>Warum? --{guest}</p><dl><dd>Darum. --{member}</dd></dl>"))
    assert [(post.author, post.text) for post in thread.posts] == [
        ("192.0.2.7", "Warum?"),
        ("Jörg", "Darum."),
    ]
    assert thread.root.created_at == datetime(2021, 5, 3, 12, 5, tzinfo=UTC)


def test_an_article_of_the_wiki_has_no_posts():
    page = read_page(talk(f"<h2>Fares</h2><p>Sign so: {signed('Ada', 10)}</p>", "ns-0"))
    assert (page.kind, page.post_elements, page.thread.comments) == ("index", (), [])
