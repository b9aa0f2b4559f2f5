"""Check that the parser's shortcuts change neither its results nor the state of the interpreter."""

import gc
import random
import sys

import pytest

import replytree
from replytree.errors import UsageError
from replytree.parsers.posts.alignment import Slot
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import utf8_of, without_styling

COMMENT = """<li class="comment" id="comment-{0}"><b class="author">Reader{0}</b>
<time>{0} March 2021, 14:30</time><p>I take boat number {0} to the clinic every week.</p></li>"""
PAGE = f"<h1>The ferry</h1><ol id='comments'>{''.join(map(COMMENT.format, (1, 2, 3)))}</ol>"


def test_every_kind_of_white_space_collapses_in_a_long_text():
    spaces = [char for char in map(chr, range(sys.maxunicode + 1)) if char.isspace()]
    chance = random.Random(0)
    for letters in (["a", "bc"], ["é", "我"]):
        for space in spaces:
            text = "".join(chance.choices([*letters, " ", space], k=400))
            paragraph = Document(f"<p>{text}</p>", None).with_tag("p")[0]
            assert line_of(paragraph) == " ".join(paragraph.text.split())


@pytest.mark.parametrize("first", ["plain", "größe-大"])
def test_names_are_found_after_any_letters(first):
    document = Document(f'<p class="{first} user-name other nick">', None)
    assert document.names_with(["user", "nick", "absent"]) == ["user-name", "nick"]


def test_the_collector_is_running_after_a_page_and_after_an_error():
    replytree.parse(PAGE)
    with pytest.raises(UsageError):
        replytree.parse(None)
    assert gc.isenabled()


def test_a_paused_collector_stays_paused_and_is_left_no_tree_to_free():
    def alive():
        return sum(type(thing) in (Slot, Document) for thing in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = alive()
        assert len(replytree.parse(PAGE).comments) == 3
        assert (gc.isenabled(), alive()) == (False, before)
    finally:
        gc.enable()


def test_styles_and_drawings_are_emptied_unless_they_are_only_mentioned():
    drawn = b'<style media="all">p{}</style><p>a<svg class="icon"><path d="M0"/></svg>b</p>'
    assert without_styling(drawn) == b'<style media="all"></style><p>a<svg class="icon"></svg>b</p>'
    for mentioned in (b"<!-- <style> --><b>a</b></style>", b"<script>'<svg>'</script>a</svg>", b"<svg>a"):
        assert without_styling(mentioned) == mentioned


def test_a_page_is_encoded_in_pieces_as_it_would_be_whole():
    html = ("a" * 4095 + "é我\ud800😀") * 3
    assert utf8_of(html) == html.encode("utf-8", "replace")


def test_posts_below_the_deepest_nesting_are_read_with_a_warning(caplog):
    posts = "".join(COMMENT.format(day).replace("</p>", "</p>" + "<div>" * 900) for day in range(1, 5))
    thread = replytree.parse(f"<h1>The ferry</h1><div id='comments'>{posts}".replace("</li>", ""), None)
    assert [post.author for post in thread.comments] == [f"Reader{day}" for day in range(1, 5)]
    assert "have no parents" in caplog.text
