"""Widgets and undecodable text. The pages are invented."""

import pytest

from replytree import Outcome, parse
from replytree.parsers.page import read_page
from support.pages import conversation, render

ARTICLE_PAGE = render("generic.parent_links", []).html


@pytest.mark.parametrize(
    ("markup", "widget"),
    [
        ('<div id="disqus_thread"></div>', "disqus"),
        ("<script>s.src = '//' + name + '.disqus.com/embed.js'</script>", "disqus"),
        ('<div id="coral-embed-stream-x1"></div>', "coral"),
        ("<vf-conversations></vf-conversations>", "viafoura"),
        ('<div data-spotim-module="conversation"></div>', "openweb"),
        ('<div class="box fb-comments"></div>', "facebook"),
        ('<script data-isso="/isso" src="/isso/embed.js"></script>', "isso"),
        ('<div id="cookie-consent"><div class="vendor viafoura">Viafoura</div></div>', None),
        ('<p>We use Disqus.</p><script>vendors = ["Disqus", "Viafoura"]</script>', None),
        ('<div class="coral-reef"></div>', None),
    ],
)
def test_a_widget_is_named_and_a_mention_is_none(markup, widget):
    page = read_page(ARTICLE_PAGE + markup)
    assert (page.widget, page.thread.outcome) == (
        widget,
        Outcome.SCRIPT_LOADED if widget else Outcome.NO_COMMENTS,
    )
    assert not widget or (widget in page.advice and "--browser" in page.advice)


def test_a_publishers_own_widget_is_found():
    markup = """<script type="application/ld+json">{"@type": "NewsArticle"}</script>
        <a href="#comments"><span class="comment-count"></span></a>
        <button class="open-comments">Join in</button>
        <section id="comments"></section><script src="/js/comments.js"></script>"""
    assert read_page(ARTICLE_PAGE + markup).widget == "own"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Паром должен ходить всю зиму", "cp1251"),
        ("渡轮应该整个冬天都开", "gbk"),
        ("Die Fähre fährt früh", "latin-1"),
    ],
)
def test_text_in_the_wrong_encoding_is_never_ok(text, encoding):
    comments = conversation()
    for comment in comments:
        comment.text = f"{text} {comment.id}"
    data = render("phpbb", comments).html.encode(encoding, "xmlcharrefreplace")
    assert parse(data, encoding="utf-8").outcome == Outcome.UNDECODABLE
    thread = parse(data, encoding=encoding)
    assert (thread.outcome, text in thread.comments[0].text) == (Outcome.OK, True)


def test_one_bad_byte_is_not_a_wrong_encoding():
    data = render("phpbb").html.encode().replace(b"Agreed", b"Agr\xffed")
    assert parse(data, encoding="utf-8").outcome == Outcome.OK


def test_a_bare_page_with_a_widget_is_an_article():
    assert read_page('<h1>Tides</h1><div id="disqus_thread"></div>').kind == "article"


def test_an_empty_area_with_data_for_the_script_beside_it_is_a_widget():
    area = '<section id="comments" data-story="7"></section><script>load(comments.dataset.story)</script>'
    assert parse(f"<h1>Ferry</h1><p>It runs all winter.</p>{area}").outcome == "script_loaded"
