import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from replytree.assembly import assemble
from replytree.batch import Batch
from replytree.records import Post, Thread
from support.tables import column

LINES = ["It’s a Long-Winded claim.", "Ärger über alles und jeden", "short", "Ines wrote:", "", "a > b"]
TEXTS = st.lists(st.builds(str.__add__, st.sampled_from(["", ">", "> ", "> > "]), st.sampled_from(LINES)))


def quotes_of(texts, **columns):
    frame = pd.DataFrame({"post_id": range(len(texts)), "text": texts} | columns)
    return column(frame, "quotes", find_quotes=True)


def test_a_source_is_found_whatever_the_case_and_punctuation():
    replies = [
        "> it's a long winded CLAIM",
        "> ÄRGER, über alles … nie",
        "> short",
        "> nobody said this at all",
    ]
    found = quotes_of([*LINES[:3], *replies])
    assert [[quote["post_id"] for quote in quotes] for quotes in found] == [
        [],
        [],
        [],
        ["0"],
        ["1"],
        [None],
        [None],
    ]


def test_of_two_sources_only_the_named_author_counts():
    texts = [LINES[0], LINES[0], f"> {LINES[0]}", f"> Ines wrote:\n> > nested\n> {LINES[0]}"]
    found = quotes_of(texts, author=["Esra", "Ines", None, None])
    assert found[2:] == [
        [{"author": None, "post_id": None, "text": LINES[0]}],
        [{"author": "Ines", "post_id": "1", "text": LINES[0]}],
    ]


@given(st.lists(TEXTS.map("\n".join), min_size=1, max_size=6))
def test_a_table_gets_the_quotes_that_a_parsed_thread_gets(texts):
    posts = [Post(post_id=str(number), text=text) for number, text in enumerate(texts)]
    assemble(thread := Thread(site="table", thread_id="table", posts=posts))
    assert quotes_of(texts) == Batch.from_threads([thread]).posts["quotes"].to_pylist()
