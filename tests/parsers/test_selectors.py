import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml.cssselect import CSSSelector

from replytree.parsers.profiles import builtin_profile, platform_names
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.selectors import Selector, compile_css

_pieces = st.sampled_from(
    [
        '<div class="a b">',
        '<div class="b" id="x1">',
        '<span class="a" lang="en">',
        "<span>",
        "<p id=x2>",
        "</div>",
        "</span>",
    ]
)
_compounds = st.sampled_from(
    [
        *(
            "div",
            "*",
            ".a",
            "div.b",
            ".a.b",
            "#x1",
            "div#x2",
            "[id^=x]",
            "[class*=b]",
            "[lang]",
            "span[lang=en]",
        ),
        *(
            "[class~=a]",
            "[id$='2']",
            "div:not(.a)",
            ":not(span)",
            "p:first-child",
            "[lang|=en]",
            ".a[id]",
            "[id^='']",
        ),
    ]
)
_steps = st.tuples(st.sampled_from([" ", " > ", " + ", " ~ ", ", "]), _compounds).map("".join)


@given(
    st.lists(_pieces, min_size=8, max_size=40),
    st.lists(st.tuples(_compounds, st.lists(_steps, max_size=2)), min_size=10),
)
def test_the_index_agrees_with_xpath(pieces, selectors):
    document = Document("".join(pieces), None)
    for first, steps in selectors:
        css = first + "".join(steps)
        assert Selector(css).find(document) == CSSSelector(css, translator="html")(document.root), css


@pytest.mark.parametrize("name", platform_names())
def test_built_in_selectors_compile(name):
    profile = builtin_profile(name)
    sections = (profile, profile.post, profile.root, profile.thread)
    fields = (getattr(section, key) for section in sections for key in section.__slots__)
    for selector in (selector for field in fields if isinstance(field, tuple) for selector in field):
        assert not selector.css or compile_css(selector.css)(Document("", None)) == []


@pytest.mark.parametrize("written", ["text", "&#116;ext", "t&#x65;xt"])
def test_a_value_is_found_however_it_is_written(written):
    assert len(Selector("[itemprop=text]").find(Document(f'<p itemprop="{written}">', None))) == 1
