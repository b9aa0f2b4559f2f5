"""The quick ways of reading Reddit's dumps give what the plain ones give."""

import json

from hypothesis import given
from hypothesis import strategies as st

from replytree.parsers.api import markdown
from replytree.parsers.text import html_to_text
from replytree.pipeline.readers.exports import pushshift
from support.exports import saved
from support.tables import read

PIECES = [
    "tea is good",
    "a",
    "> ",
    ">",
    "\n",
    "\n\n",
    " ",
    "\xa0",
    "1. ",
    "- ",
    "*",
    "Ada wrote:",
    "&gt; ",
    "<b>",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
COMMENTS = st.fixed_dictionaries(
    {
        "link_id": st.sampled_from(["t3_x", "t3_y"]),
        "parent": st.integers(0, 9),
        "body": TEXTS | st.just("[deleted]"),
        "author": st.sampled_from(["ada", "[deleted]", None]),
        "score": st.integers(-2, 2),
    },
    optional={
        "score_hidden": st.booleans(),
        "_meta": st.just({"was_deleted_later": True}),
        "permalink": st.just("/r/a"),
    },
)
SUBMISSION = {
    "id": "x",
    "title": "Tea",
    "selftext": "",
    "num_comments": 3,
    "created_utc": 10**9,
    "subreddit": "tea",
}


@given(TEXTS)
def test_quotes_that_are_not_rendered_are_as_if_they_had_been(source):
    assert markdown.markdown_to_text(source).text == html_to_text(markdown.render_html(source)).text


def test_html_in_markdown_stays_text():
    source = "*Use* `<b>` <grin> <https://tea.example>"
    assert markdown.markdown_to_text(source).text == "Use <b> <grin> https://tea.example"


@given(st.lists(COMMENTS, min_size=2, max_size=8), st.sampled_from([int, str]), st.booleans())
def test_a_dump_gives_the_threads_that_a_listing_gives(tmp_path_factory, comments, time_type, has_submission):
    for number, comment in enumerate(comments, 1):
        parent = comment.pop("parent") % number
        is_top = not parent or comments[parent - 1]["link_id"] != comment["link_id"]
        comment |= {"id": f"c{number}", "created_utc": time_type(10**9 + number), "subreddit": "tea"}
        comment["parent_id"] = comment["link_id"] if is_top else f"t1_c{parent}"
    folder, submissions = tmp_path_factory.getbasetemp(), [SUBMISSION] * has_submission
    dumps = [
        saved(folder / "RC", tuple(comments)),
        *[saved(folder / "RS", (SUBMISSION,) * 2)] * has_submission,
    ]
    quick, report = read(dumps, find_quotes=True)
    plain, _ = read(saved(folder / "list.json", comments + submissions))
    assert list(report.formats) == [pushshift.FORMAT.name]
    assert quick.posts.drop_columns("quotes").to_pylist() == plain.posts.drop_columns("quotes").to_pylist()
    assert quick.threads.to_pylist() == plain.threads.to_pylist()


def test_a_damaged_line_is_named_and_a_missing_parent_gets_a_placeholder(tmp_path):
    comment = {"id": "b", "link_id": "t3_x", "parent_id": "t1_a", "body": "Yes.", "created_utc": 10**9}
    comment["author"] = "ada"
    lines = [json.dumps(comment), '{"id": "c", "li', json.dumps(comment | {"id": "d", "parent_id": None})]
    batch, report = read(saved(tmp_path / "RC", "\n".join(lines)))
    assert batch.posts["post_id"].to_pylist() == ["x", "a", "b", "d"]
    assert [problem.split(":")[0] for problem in report.unreadable] == [f"{tmp_path / 'RC'}, line 2"]
