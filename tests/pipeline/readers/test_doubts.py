"""A reading that is unsure is refused or named, and never silent. All the data here is invented."""

import io
import json
import logging
import re
import shlex

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree import load
from replytree.errors import InputError, UsageError
from replytree.outline import gist
from replytree.pipeline.readers.tables import json_decoding
from replytree.pipeline.readers.tables.json_stream import JsonStream
from replytree.records import Post
from support.tables import read, save

ROWS = range(24)
TEXTS = [f"Remark number {row} is about the footbridge{', and more' * (row % 5)}." for row in ROWS]
TIMES = [f"2024-03-14 09:{row:02}" for row in ROWS]
USERS = [("ines_7", "esraK", "noor99", "kai", "pavel")[row * row % 11 % 5] for row in ROWS]
IDS = [f"k{row}x7q" for row in ROWS]


def frame(**columns):
    table = pd.DataFrame({"user": USERS, "date": TIMES, "comment": TEXTS} | columns)
    return table.dropna(axis="columns", how="all")


def comments(source, **options):
    return load(source, **options).query("position > 0")


def warnings(source):
    return [note for level, note in read(source)[1].notes if level == logging.WARNING]


def hinted_columns(message):
    words = shlex.split(message[message.index("--column") :])
    return [dict([word.split("=", 1)]) for word in words if "=" in word]


def test_a_column_that_may_be_the_thread_is_refused_with_both_readings():
    table = frame(**{"la peli": sorted(["Up", "Heat", "Jaws"] * 8)})
    with pytest.raises(InputError, match="la peli may or may not be the thread") as refusal:
        read(table)
    readings = [load(table, columns=columns) for columns in hinted_columns(str(refusal.value))]
    assert [posts["thread_id"].nunique() for posts in readings] == [1, 3]


@pytest.mark.parametrize(
    "columns",
    [
        {"topic": ["tax", "roads", "schools"] * 8},
        {"seite": sorted([1, 2, 3, 4] * 6)},
        {"user": None, "date": None, "verdict": sorted(["kind", "rude"] * 12)},
        {"homepage": [f"https://example.org/{user}" for user in USERS]},
    ],
)
def test_labels_pages_and_authors_are_no_threads(columns):
    posts = comments(frame(**columns))
    assert (posts["thread_id"].nunique(), len(posts)) == (1, 24)


@pytest.mark.parametrize(
    ("columns", "role", "name"),
    [
        ({"date": None, "scraped_at": TIMES}, "created_at", "scraped_at"),
        ({"user": None, "zorvak": [f"Clan {'abcdefg'[row * 3 % 7]}" for row in ROWS]}, "author", "zorvak"),
        ({"id": IDS, "quoted": [None] * 22 + IDS[:2]}, "parent_id", "quoted"),
    ],
)
def test_a_column_that_may_have_a_missing_role_is_named_in_a_hint_that_works(columns, role, name):
    (warning,) = (note for note in warnings(frame(**columns)) if "--column" in note)
    assert hinted_columns(warning) == [{role: name}]
    before, after = (comments(frame(**columns), columns=each)[role] for each in ({}, {role: name}))
    assert after.count() > before.count()


@pytest.mark.parametrize("numbers", [[*ROWS], [*range(8)] * 3, sorted([1, 2, 3, 4] * 5) + [1] * 4])
def test_numbers_of_rows_and_pages_are_no_depths(numbers):
    assert comments(frame(zorvak=numbers))["parent_id"].isna().all()


def test_shortened_votes_need_no_name():
    votes = ["1.2K", "3K", *(str(row * row) for row in ROWS[2:])]
    assert comments(frame(zorvak=votes))["score"].tolist()[:3] == [1200, 3000, 4]


def test_values_outweigh_a_misleading_name():
    joined = [f"2009-01-0{len(user)}" for user in USERS]
    table = frame(user=None, date=None, zorvak=USERS, datum=joined, datum_tid=TIMES, uid=IDS)
    posts = comments(table.assign(parent_uid=[None, None, *IDS[:22]]))
    assert posts["author"].tolist() == USERS
    assert posts["created_at"].dt.minute.tolist() == list(ROWS)
    assert posts["parent_id"].tolist()[2:] == IDS[:22]


def test_a_bare_id_of_masked_names_is_the_author_and_drops_no_row():
    masked = [f"u{min(row, 21)}****" for row in ROWS]
    assert comments(frame(user=None, 아이디=masked))["author"].tolist() == masked


def test_a_parent_may_be_given_by_its_text():
    posts = comments(frame(parent_comment=[None, None, *TEXTS[:22]]))
    text_of = dict(zip(posts["post_id"], posts["text"], strict=True))
    assert [text_of.get(parent) for parent in posts["parent_id"]] == [None, None, *TEXTS[:22]]


def test_a_long_first_comment_is_not_made_the_article():
    texts = [text * (9 if row % 3 == 0 else 1) for row, text in enumerate(TEXTS)] * 2
    table = pd.DataFrame({"shortcode": [f"B8Jw{row // 3}" for row in range(48)], "text": texts})
    assert len(comments(table)) == 48
    assert any("--no-comments-only" in note for note in warnings(table))


def test_a_forums_first_post_is_its_root(tmp_path):
    posts = frame(comment=None, content=TEXTS).to_dict("records")
    topics = [{"thread_title": "Tea", "posts": posts[:12]}, {"thread_title": "Pots", "posts": posts[12:]}]
    table = frame(comment=None, PostText=TEXTS, Thread=sorted(["Pots", "Tea"] * 12, reverse=True))
    for source in (save(tmp_path, json.dumps(topics), "topics.json"), table):
        assert load(source).query("position == 0")["text"].tolist() == [TEXTS[0], TEXTS[12]]


def test_relative_times_give_the_order_and_are_dated_only_from_a_known_time():
    table = frame(date=["2 days ago", "3 weeks ago", "2023-01-02", "1 hour ago"] * 6).head(4)
    posts = comments(table)
    assert posts["text"].tolist() == [TEXTS[row] for row in (2, 1, 0, 3)]
    assert posts["created_at"].count() == 1 and posts["created_text"].count() == 3
    assert any("--fetched-at" in note for note in warnings(table))
    for posts in (comments(table, fetched_at="2024-03-22"), comments(table.assign(scraped_at="2024-03-22"))):
        assert posts["created_at"].dt.strftime("%m-%d").tolist() == ["01-02", "03-01", "03-20", "03-21"]
    with pytest.raises(UsageError, match="--fetched-at like"):
        read(table, fetched_at="lately")


@pytest.mark.parametrize(("step", "blank_parent"), [(1, "root"), (3, None)])
def test_a_third_of_the_parents_typed_is_no_full_labelling(step, blank_parent):
    parents = [IDS[row - 1] if row > 1 and row % step == 0 else None for row in ROWS]
    second = comments(frame(id=IDS, parent_id=parents))["parent_id"].iloc[1]
    assert (None if pd.isna(second) else second) == blank_parent


def test_lemmys_columns_are_not_taken_for_wordpress():
    table = pd.DataFrame({"comment.id": [7], "comment.post_id": [3], "comment.content": ["If a <b and c> d"]})
    assert comments(table)["text"].tolist() == ["If a <b and c> d"]


def test_runs_of_text_in_a_cell_become_text():
    cells = [json.dumps({"text": "@kai"}) + "," + json.dumps({"text": f" {text}"}) for text in TEXTS]
    assert comments(frame(comment=cells))["text"].tolist() == [f"@kai {text}" for text in TEXTS]


def test_an_editors_changes_in_a_cell_become_text():
    assert (
        comments(frame(comment=[json.dumps([{"insert": text}]) for text in TEXTS]))["text"].tolist() == TEXTS
    )


def test_an_absent_article_is_not_shown_as_a_lost_post():
    absent = [gist(Post(post_id="a", position=position, deleted=True)) for position in (0, 1)]
    assert absent == ["[the article is not in the source]", "[missing]"]


@pytest.mark.parametrize("indent", [None, 1])
def test_long_json_is_read_in_parts_with_the_same_result(tmp_path, monkeypatch, indent):
    messages = [
        {"id": row + 1, "type": "message", "date": TIMES[row], "from": USERS[row], "from_id": USERS[row]}
        | {"text": [TEXTS[row], {"id": 1, "text": '}, {"id":'}], "reply_to_message_id": row // 2 or None}
        for row in ROWS
    ]
    chats = [
        {"id": number, "name": "Tea", "messages": messages[:size]} for number, size in enumerate([1, 24, 2])
    ]
    account = {"chats": {"list": chats}, "left_chats": {"list": [chats[0] | {"id": 9}]}}
    late_title = {"comments": frame().to_dict("records"), "title": "Tea"}
    documents = [chats[1], account, frame().to_dict("records"), late_title]
    paths = [
        save(tmp_path, json.dumps(each, indent=indent), f"{at}.json") for at, each in enumerate(documents)
    ]
    whole = [load(path) for path in paths]
    monkeypatch.setattr(json_decoding, "STREAMED_BYTES", 100)
    monkeypatch.setattr(json_decoding, "CHUNK_BYTES", 700)
    pd.testing.assert_frame_equal(load(paths[3]), whole[3])
    monkeypatch.setattr(json_decoding, "LARGEST_DOCUMENT_BYTES", 1000)
    for path, expected in zip(paths[:3], whole, strict=False):
        pd.testing.assert_frame_equal(load(path), expected)
    with pytest.raises(InputError, match=re.escape("not valid JSON")):
        load(save(tmp_path, paths[0].read_text()[:-40], "cut.json"))


@settings(derandomize=True, max_examples=100)
@given(
    st.lists(
        st.recursive(
            st.integers(0, 999) | st.text('a,:]["{} ', max_size=4),
            lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
        ),
        max_size=30,
    ),
    st.integers(8, 60),
)
def test_a_stream_gives_the_items_of_any_list(items, size):
    stream = JsonStream(io.StringIO(json.dumps(items) + " [1, 2]"), size, 10**6)
    assert [item for part in stream.lists(may_split=False) for item in part] == items
    assert list(stream.lists(may_split=False)) != [] and not stream.peek()


def test_a_list_of_comments_that_counts_from_zero_and_names_its_top_comments_is_one_thread(tmp_path):
    records = frame(id=IDS, position=ROWS, root_id=[IDS[row - row % 3] for row in ROWS])
    records["parent_id"] = [IDS[row - 1] if row % 3 else None for row in ROWS]
    records = records.rename(columns={"comment": "text"})
    (path := tmp_path / "a.json").write_text(f'{{"comments": {records.to_json(orient="records")}}}')
    posts = comments(path)
    assert (len(posts), posts["thread_id"].nunique()) == (len(ROWS), 1)


def test_json_that_was_encoded_twice_is_read(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(frame().to_json(orient="records", indent=4)))
    assert list(comments(path)["author"]) == USERS


def test_reddit_comments_under_a_scraper_s_own_names_keep_their_authors(tmp_path):
    records = pd.DataFrame({"id": IDS, "author_name": USERS, "body": TEXTS}).assign(
        link_id="t3_abc12", parent_id="t3_abc12", created_utc=[1710406800 + row for row in ROWS]
    )
    records.to_json(path := tmp_path / "a.jsonl", orient="records", lines=True)
    assert list(comments(path)["author"]) == USERS


@pytest.mark.parametrize("level", ["{}수준", "Level {}"])
def test_a_level_may_have_a_word_beside_it(level):
    posts = comments(frame(level=[level.format(1 + row % 3) for row in ROWS]))
    assert list(posts["parent_id"][1:3]) == list(posts["post_id"][:2])


def test_the_address_of_each_comment_is_not_its_thread():
    titles = sorted(["The bridge is closed again", "A new ferry for the town"] * 12)
    table = frame(title_post=titles, link_post=[f"https://example.org/a/{each}" for each in IDS])
    assert comments(table)["thread_id"].nunique() == 2


def test_the_headline_of_a_comment_is_not_its_thread():
    headlines = ["No Headline" if row % 4 else TEXTS[row][:18] for row in ROWS]
    assert comments(frame(comment_headline=headlines))["thread_id"].nunique() == 1
