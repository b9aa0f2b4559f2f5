"""Evidence that a reading leaves unexplained is used, or refused with hints. All the data is invented."""

import json
import shlex

import pandas as pd
import pytest

from replytree import load
from replytree.errors import InputError
from support.tables import read_as_hinted, save

ROWS = range(30)
# Ten branches in nested order, newest first, with no, one or five replies.
TOPS = [
    top
    for top, size in zip([0, 2, 3, 9, 11, 12, 18, 20, 26, 28], [2, 1, 6, 2, 1, 6, 2, 6, 2, 2], strict=True)
    for _ in range(size)
]
IS_REPLY = [row != TOPS[row] for row in ROWS]
TEXTS = [f"{row} is my remark about the footbridge{', and more' * (row % 5)}." for row in ROWS]
TIMES = [f"2024-03-{30 - TOPS[row]:02} 09:{row:02}" for row in ROWS]
USERS = [f"reader_{row * 7 % 11}" for row in ROWS]
IDS = [f"k{row}x7q" for row in ROWS]
BRANCHES = {TEXTS[row]: TEXTS[TOPS[row]] for row in ROWS if IS_REPLY[row]}


def frame(**columns):
    table = pd.DataFrame({"user": USERS, "date": TIMES, "comment": TEXTS} | columns)
    return table.dropna(axis="columns", how="all")


def marks(top, reply):
    return [reply if each else top for each in IS_REPLY]


def links(source, **options):
    posts = load(source, **options).query("position > 0")
    text_of = dict(zip(posts["post_id"], posts["text"].str.lstrip("↳ "), strict=True))
    pairs = zip(posts["post_id"], posts["parent_id"], strict=True)
    return {text_of[post]: text_of[parent] for post, parent in pairs if parent in text_of}


def readings(table):
    """Return the posts under each hint of the refusal."""
    with pytest.raises(InputError, match="pass --column") as refusal:
        load(table)
    words = shlex.split(str(refusal.value).partition("; pass ")[2])
    hints = [dict([word.split("=", 1)]) for word in words if "=" in word]
    return [load(table, columns=hint).query("position > 0") for hint in hints]


@pytest.mark.parametrize(
    "columns",
    [
        {"zorvak": marks("alpha", "beta")},
        {"zorvak": [str(row - TOPS[row]) for row in ROWS]},
        {"parent_id": [IDS[TOPS[row]] if IS_REPLY[row] else None for row in ROWS]},
        {"date": None, "reply_count": [None if IS_REPLY[row] else TOPS.count(row) - 1 for row in ROWS]},
        {"date": None, "comment": [mark + text for mark, text in zip(marks("", "↳ "), TEXTS, strict=True)]},
    ],
)
def test_any_mark_of_replies_is_used_where_other_columns_confirm_it(columns):
    assert links(frame(**columns)) == BRANCHES


@pytest.mark.parametrize(
    "marks", [{"parent_id": [None, "k7", "k7", None]}, {"reply_count": [2, None, None, 0]}]
)
def test_one_branch_is_enough_where_its_marks_are_exact(marks):
    assert links(frame(date=None).head(4).assign(**marks)) == dict.fromkeys(TEXTS[1:3], TEXTS[0])


def test_two_exact_counts_confirm_that_rows_without_a_count_are_replies():
    table = frame(date=None, reply_count=[0, 25, *[None] * 25, 0, 1, None])
    assert links(table) == dict.fromkeys(TEXTS[2:27], TEXTS[1]) | {TEXTS[29]: TEXTS[28]}


@pytest.mark.parametrize("values", [[row % 3 == 1 for row in ROWS], [row > 0 for row in ROWS]])
def test_a_flag_that_the_times_do_not_confirm_marks_no_replies(values):
    assert links(frame(zorvak=values)) == {}


def test_an_unconfirmed_mark_of_replies_is_refused():
    table = frame(date=None, reply_to_id=[IDS[row - 1] if IS_REPLY[row] else None for row in ROWS])
    assert [posts["parent_id"].isin(posts["post_id"]).sum() for posts in readings(table)] == [0, 20]


def test_a_second_column_of_posts_is_refused():
    answers = [f"Not so, says answer {row} | Quite so, says another" for row in ROWS]
    first, second = readings(frame(replies=answers))
    assert (set(first["text"]), set(second["text"])) == (set(TEXTS), set(answers))


def test_different_texts_under_one_id_are_refused():
    assert [len(posts) for posts in readings(frame(comment_id=IDS[:26] + IDS[:4]))] == [26, 30]


def test_unused_names_are_refused():
    table = frame(user=None, Postingname=USERS)
    assert [posts["author"].count() for posts in readings(table)] == [0, 30]


@pytest.mark.parametrize("name", ["replies/{}/{}", "Reply_{}_{}"])
def test_a_list_of_replies_may_be_spread_over_columns(name):
    rows = {}
    for row in ROWS:
        fields = {"user": USERS[row], "text": TEXTS[row]}
        spread = {name.format(row - TOPS[row], key): value for key, value in fields.items()}
        rows.setdefault(TOPS[row], {}).update(spread if IS_REPLY[row] else fields)
    assert links(pd.DataFrame(rows.values())) == BRANCHES


def test_a_comment_may_be_repeated_beside_each_reply_without_authors():
    replies = [TEXTS[row] if IS_REPLY[row] else None for row in ROWS]
    assert links(pd.DataFrame({"Comment": [TEXTS[top] for top in TOPS], "Reply": replies})) == BRANCHES


def test_a_parent_may_be_a_printed_record_or_the_end_of_an_id():
    records = [str({"id": IDS[TOPS[row]]}) if IS_REPLY[row] else None for row in ROWS]
    assert links(frame(id=IDS, parent=records)) == BRANCHES
    numbers = [TOPS[row] + 100 if IS_REPLY[row] else None for row in ROWS]
    assert links(frame(id=[f"news-{row + 100}" for row in ROWS], reply_to=numbers)) == BRANCHES


def test_records_with_bylines_inside_a_post_are_its_replies_whatever_their_list_is_called(tmp_path):
    posts = {}
    for row, record in enumerate(frame().to_dict("records")):
        if IS_REPLY[row]:
            posts[TOPS[row]]["zorvak"].append({"user": USERS[row], "date": TIMES[row], "body": TEXTS[row]})
        else:
            posts[row] = record | {"zorvak": []}
    assert links(save(tmp_path, json.dumps(list(posts.values())), "a.json")) == BRANCHES


def test_parallel_lists_give_the_authors_of_a_list_of_texts(tmp_path):
    article = {"title": "The footbridge", "comment_authors": USERS, "comments": TEXTS}
    posts = load(save(tmp_path, json.dumps([article]), "a.json")).query("position > 0")
    assert dict(zip(posts["text"], posts["author"], strict=True)) == dict(zip(TEXTS, USERS, strict=True))


def test_one_comment_on_each_article_gives_a_thread_for_each():
    table = frame(
        title=[f"Bridge news, part {row}" for row in ROWS],
        link=[f"https://example.org/{each}" for each in IDS],
    )
    assert load(table).groupby("thread_id").size().tolist() == [2] * 30


def test_a_header_of_unknown_words_is_known_by_the_numbers_below_it(tmp_path):
    table = pd.DataFrame({"Lfd. Nr.": ROWS, "zorvak": TIMES, "quilm": TEXTS})
    assert len(load(save(tmp_path, table.to_csv(index=False), "a.csv")).query("position > 0")) == 30


def test_a_single_forum_thread_starts_with_its_first_post():
    assert load(frame(comment=None, date=sorted(TIMES), PostText=TEXTS))["text"].tolist() == TEXTS


def test_a_parent_of_0_is_top_level_beside_message_ids():
    parents = [IDS[TOPS[row]] if IS_REPLY[row] else "0" for row in ROWS]
    posts = load(frame(comment=None, message_id=IDS, body=TEXTS, parent=parents))
    assert (posts["parent_id"] == "root").sum() == 10


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"good_count": [row * row % 11 % 3 for row in ROWS]}, "good_count may or may not be the votes"),
        ({"Pull ID": [("13", "26")[row % 2] for row in ROWS]}, "Pull ID may or may not be the thread"),
        ({"Parent ID": [None] * 26 + IDS[:4]}, "no column holds ids"),
        ({"id": IDS, "parent": [str(90000 + row) for row in ROWS]}, "it matches no id"),
        ({"date": [f"day {row} of the fair" for row in ROWS]}, "cannot be read as dates"),
        ({"id": [*ROWS], "date": None, "zorvak": [None] * 27 + [24, 25, 27]}, "only a few small numbers"),
    ],
)
def test_a_reading_that_the_file_belies_is_refused_with_a_hint_that_works(columns, cause):
    with pytest.raises(InputError, match=cause):
        load(frame(**columns))
    assert set(TEXTS) <= set(read_as_hinted(frame(**columns)).posts["text"].to_pylist())


def test_a_list_of_comments_that_would_be_lost_is_refused(tmp_path):
    posts = frame().to_dict("records")
    pinned = {"id": 1, "pinnedComments": [{"by": "Kai", "body": "Mind the rules, all of you."}]}
    path = save(tmp_path, json.dumps({"comments": posts, "boxes": [pinned]}), "page.json")
    with pytest.raises(InputError, match="the list pinnedComments holds others"):
        load(path)
    assert len(read_as_hinted(path).posts) == len(posts) + 1


def test_levels_do_not_show_whether_the_first_row_is_the_article():
    table = frame(comment=None, date=None, text=TEXTS, depth=[0, *[1, 2, 2] * 9, 1, 1])
    with pytest.raises(InputError, match="--comments-only if"):
        load(table)
    assert [len(load(table, comments_only=each)) for each in (True, False)] == [31, 30]


def test_titled_posts_of_a_board_each_start_a_thread():
    table = frame(comment=None, content=TEXTS, title=[f"Question {row}" for row in ROWS], category="Bridges")
    assert load(table)["position"].tolist() == [0] * len(ROWS)
    assert load(table.assign(rating=4))["thread_id"].nunique() == 1


def test_opening_posts_may_have_the_fields_of_their_replies(tmp_path):
    posts = frame(comment=None, content=TEXTS, id=IDS, title="Untitled").to_dict("records")
    topics = [posts[at] | {"Replies": posts[at + 1 : at + 10]} for at in (0, 10, 20)]
    roots = load(save(tmp_path, json.dumps(topics), "board.json")).query("position == 0")
    assert roots["text"].tolist() == TEXTS[::10]


def test_what_comments_descend_from_is_their_article_if_it_has_other_fields():
    is_paper = [row % 10 == 0 for row in ROWS]
    table = frame(id=IDS, forum=[IDS[row - row % 10] for row in ROWS])
    table = table.assign(replyto=table["id"].shift().mask(is_paper), comment=table["comment"].mask(is_paper))
    assert load(table).query("position == 0")["post_id"].tolist() == IDS[::10]


def test_a_flag_may_be_named_after_a_level():
    flags = ["Yes" if each else "No" for each in IS_REPLY]
    posts = load(frame(**{"Is 2nd Level Comment": flags}))
    assert (posts["parent_id"].notna() & (posts["parent_id"] != "root")).sum() == sum(IS_REPLY)


def test_row_numbers_with_gaps_are_no_votes():
    assert load(frame(**{"Unnamed: 0": [0, 1, 2, 3, 14, 22] + [None] * 24})[:6])["score"].isna().all()


def test_a_printed_list_of_ancestors_gives_the_parent():
    lists = [str(["gone", IDS[TOPS[row]]]) if IS_REPLY[row] else None for row in ROWS]
    assert links(frame(id=IDS, references=lists)) == BRANCHES


@pytest.mark.parametrize(
    ("columns", "threads"),
    [
        ({"url": [f"https://example.org/notes/{row}" for row in range(6)]}, [1, 6]),
        ({"hunk": sorted(["the first changed lines", "some other changed lines"] * 3)}, [2, 1]),
    ],
)
def test_threads_that_little_shows_are_left_to_the_user(columns, threads):
    table = pd.DataFrame({"content": TEXTS[:6]} | columns)
    assert [posts["thread_id"].nunique() for posts in readings(table)] == threads
