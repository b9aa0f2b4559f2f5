"""Layouts that wrap a known format, or hide their links, are read right. All the data here is invented."""

import json
import zipfile

import pandas as pd
import pytest

from replytree import load
from replytree.errors import InputError
from replytree.pipeline.arrow import quotes
from replytree.pipeline.readers.exports import har, staticman
from replytree.pipeline.readers.tables import workbooks
from support.exports import saved
from support.tables import column, read, save

ROWS = range(24)
# Two threads of twelve comments, in branches of three.
THREADS = [row // 12 for row in ROWS]
PARENTS = [row - 1 if row % 3 else None for row in ROWS]
TEXTS = [f"Remark {row} is about the footbridge{', and more' * (row % 5)}." for row in ROWS]
TIMES = [f"2024-03-14T09:{row:02}:00Z" for row in ROWS]
USERS = [("ines_7", "esraK", "noor99", "kai", "pavel")[row * row % 11 % 5] for row in ROWS]
IDS = [f"k{row}x7q" for row in ROWS]
PARENT_IDS = [None if parent is None else IDS[parent] for parent in PARENTS]
CHILD_IDS = [[IDS[row + 1]] if row % 3 < 2 else [] for row in ROWS]


def frame(**columns):
    return pd.DataFrame({"id": IDS, "user": USERS, "date": TIMES, "text": TEXTS} | columns)


def records(**columns):
    return json.loads(frame(**columns).to_json(orient="records"))


def shape(source):
    """Return each comment's thread and the row of its parent, in the order of TEXTS."""
    posts = load(source).query("position > 0 and not deleted")
    row_of = {(post.thread_id, post.post_id): TEXTS.index(post.text) for post in posts.itertuples()}
    assert sorted(row_of.values()) == list(ROWS)
    posts = posts.assign(row=list(row_of.values())).sort_values("row")
    parents = [row_of.get(key) for key in zip(posts["thread_id"], posts["parent_id"], strict=True)]
    return pd.factorize(posts["thread_id"])[0].tolist(), parents


@pytest.mark.parametrize(
    "columns",
    [
        {"children": CHILD_IDS},
        {"kids": [",".join(each) for each in CHILD_IDS]},
        {"parents": [IDS[row - row % 3 : row] for row in ROWS]},
        {"ancestry": ["/".join(IDS[row - row % 3 : row]) for row in ROWS]},
        {"references": [[{"type": "replied_to", "id": each}] if each else None for each in PARENT_IDS]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_links_in_lists(tmp_path, columns):
    assert shape(saved(tmp_path / "a.json", records(**columns))) == ([0] * 24, PARENTS)


def test_a_copy_of_the_parent_is_no_reply(tmp_path):
    copies = [None if row is None else records()[row] for row in PARENTS]
    assert shape(saved(tmp_path / "a.json", records(reply_comment=copies))) == ([0] * 24, PARENTS)


def test_replies_under_ids_without_digits(tmp_path):
    def branch(row):
        below = branch(row + 1) if row % 3 < 2 else {}
        return {"zq" + chr(97 + row): {"author": USERS[row], "body": TEXTS[row], "replies": below}}

    comments = {key: value for row in ROWS[::3] for key, value in branch(row).items()}
    assert shape(saved(tmp_path / "a.json", {"comments": comments})) == ([0] * 24, PARENTS)


def test_people_are_joined_by_a_field_of_any_name(tmp_path):
    ids = {user: str(70100 + at) for at, user in enumerate(dict.fromkeys(USERS))}
    people = {key: {"name": user} for user, key in ids.items()}
    document = {"users": people, "messages": records(user=None, u=[ids[user] for user in USERS])}
    document["messages"] = [{k: v for k, v in each.items() if v} for each in document["messages"]]
    assert column(saved(tmp_path / "a.json", document), "author")[1:] == USERS


def test_a_map_of_threads_holds_maps_of_posts(tmp_path):
    posts = [{each.pop("id"): each for each in records(parent=PARENT_IDS)[at : at + 12]} for at in (0, 12)]
    assert shape(saved(tmp_path / "a.json", {"data": {"801": posts[0], "802": posts[1]}})) == (
        THREADS,
        PARENTS,
    )


@pytest.mark.parametrize("header", [[], [["user", "date", "text"]]])
@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"comments": rows}])
def test_lists_of_lists_are_rows(tmp_path, header, wrap):
    rows = [*header, *map(list, zip(USERS, TIMES, TEXTS, strict=True))]
    posts = load(saved(tmp_path / "a.json", wrap(rows)))[1:]
    assert (list(posts["author"]), list(posts["text"]), posts["created_at"].count()) == (USERS, TEXTS, 24)


def test_a_thread_key_is_one_that_replies_share_with_their_parents():
    depths = ["01/", "01.00/", "01.00.00/"] * 8
    table = frame(parent_id=PARENT_IDS, thread=depths, zork_id=[5 + each for each in THREADS])
    assert shape(table.sample(frac=1, random_state=1)) == (THREADS, PARENTS)


@pytest.mark.parametrize(
    "columns",
    [
        {"post_number": [1 + row % 12 for row in ROWS], "topic_id": [7 + each for each in THREADS]},
        {"link": [f"https://example.org/{THREADS[row]}?cid={row}#c{row}" for row in ROWS]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_numbers_and_addresses_of_posts_are_no_threads(columns):
    assert shape(frame(comment=TEXTS, parent_id=PARENT_IDS, **columns).drop(columns="text")) == (
        THREADS,
        PARENTS,
    )


def test_the_number_of_a_branch_is_no_thread():
    table = frame(no=[row // 3 for row in ROWS], type=["comment", "reply", "reply"] * 8)
    assert shape(table)[0] == [0] * 24


@pytest.mark.parametrize(
    ("columns", "threads"),
    [
        ({"in_reply_to_status_id": PARENT_IDS}, 8),
        ({"parent_id": PARENT_IDS, "repost_count": 0}, 8),
        ({"title": [text[:12] for text in TEXTS], "num_comments": ROWS}, 24),
        (
            {
                "parent_id": [IDS[row - 1] if row % 12 else None for row in ROWS],
                "tree": [IDS[12 * each] for each in THREADS],
            },
            2,
        ),
    ],
)
def test_posts_under_no_article_start_threads(columns, threads):
    posts = load(frame(**columns))
    assert (posts["thread_id"].nunique(), len(posts)) == (threads, 24)


def test_posts_that_all_have_comments_are_articles(tmp_path):
    posts = [
        records()[at]
        | {"id": f"p{at}", "text": "Shall it stay?", "comments": {"data": records()[at : at + 12]}}
        for at in (0, 12)
    ]
    assert shape(saved(tmp_path / "a.json", {"data": posts})) == (THREADS, [None] * 24)


def test_reddit_comments_in_a_scripts_own_list_are_not_lost(tmp_path):
    submission = {"title": "Bridge", "selftext": "", "num_comments": 12, "created_utc": 1710400000}
    comments = records(parent_id=PARENT_IDS)
    posts = [submission | {"id": f"s{at}", "comments": comments[at : at + 12]} for at in (0, 12)]
    assert shape(saved(tmp_path / "a.json", posts)) == (THREADS, PARENTS)


def test_reddit_votes_under_another_name_are_not_lost(tmp_path):
    table = frame(
        link_id="t3_a", parent_id="t3_a", author=USERS, body=TEXTS, created_utc=1710400000, ups=ROWS
    )
    path = save(
        tmp_path, table.drop(columns=["user", "text"]).to_json(orient="records", lines=True), "a.jsonl"
    )
    assert column(path, "score")[1:] == list(ROWS)


def test_a_known_table_may_gain_and_lose_columns():
    table = frame(cid=IDS, channel=USERS, votes=1, video_id=[f"v{each}" for each in THREADS]).drop(
        columns="id"
    )
    batch, report = read(table)
    assert any("youtube-comment-downloader" in note for _, note in report.notes)
    assert (len(batch), batch.posts["created_at"].null_count) == (2, 2)


def test_known_records_are_found_in_a_scripts_own_list(tmp_path):
    def message(row):
        return {"type": "message", "user": USERS[row], "text": TEXTS[row], "ts": f"17104068{row:02}.000100"}

    messages = [message(row) | {"below": [message(row + 1), message(row + 2)]} for row in ROWS[::3]]
    assert column(saved(tmp_path / "a.json", messages), "text")[1:] == TEXTS


def test_depths_in_order_of_time_give_no_links():
    times = pd.date_range("2024-03-14", periods=48, freq="h")
    table = pd.DataFrame({"comment": TEXTS * 2, "date": times, "is_reply": [False, True, True] * 16})
    assert load(table)["parent_id"].count() == 0
    assert load(frame(depth=[0, 1, 2, 0, 2, 1] * 4))["parent_id"].count() == 0


def test_xml_is_read_as_json_is(tmp_path):
    comments = [
        f'<comment id="{IDS[row]}" parent="{PARENT_IDS[row] or 0}">'
        f"<by>{USERS[row]}</by><text>{TEXTS[row]}</text></comment>"
        for row in ROWS
    ]
    pages = [f"<page><title>Part {at}</title>{''.join(comments[at : at + 12])}</page>" for at in (0, 12)]
    assert shape(save(tmp_path, f"<site>{''.join(pages)}</site>", "a.xml")) == (THREADS, PARENTS)
    items = "".join(f"<item><author>Ed</author><description>{text}</description></item>" for text in TEXTS)
    with pytest.raises(InputError, match="no list of comments"):
        read(feed := save(tmp_path, f"<rss>{items}</rss>", "feed.xml"))
    assert column(feed, "text", columns={"text": "description"})[1:] == TEXTS


def test_the_lines_of_a_chat_log_are_not_taken_for_texts(tmp_path):
    lines = "".join(f"[09:{row:02}] {USERS[row]}: {TEXTS[row]}\n" for row in ROWS)
    with pytest.raises(InputError, match="--column text=NAME"):
        read(save(tmp_path, lines, "chat.txt"))


def test_staticman_comments_in_one_folder_go_by_their_slugs(tmp_path):
    for row, record in enumerate(records(slug=THREADS, replying_to_uid=PARENT_IDS)):
        record |= {"slug": f"page-{record['slug']}"}
        save(
            tmp_path, "".join(f"{key}: {value or ''}\n" for key, value in record.items()), f"all/{row:02}.yml"
        )
    assert shape(tmp_path / "all") == (THREADS, PARENTS)


def test_a_quote_is_found_in_the_stretch_before(monkeypatch):
    monkeypatch.setattr(quotes, "_STRETCH", 5)
    monkeypatch.setattr(quotes, "POSTS_SEARCHED", 4)
    table = frame(comment=[*TEXTS[:21], f"> {TEXTS[18]}\n\nNo.", *TEXTS[22:]]).drop(columns="text")
    assert [each[0]["post_id"] for each in column(table, "quotes", find_quotes=True) if each] == [IDS[18]]


def test_files_past_a_limit_are_refused(tmp_path, monkeypatch):
    for module, limit in (
        (har, "LARGEST_HAR"),
        (staticman, "_LARGEST_COMMENT"),
        (workbooks, "LARGEST_UNPACKED_BYTES"),
    ):
        monkeypatch.setattr(module, limit, 20)
    save(tmp_path, '{"log": {"creator": {}, "entries": []}}', "a.har")
    save(tmp_path, "name: Ines\ndate: 2024-03-14\nmessage: Milk first.\n", "page/1.yml")
    inner = b"id,text\n1,Milk first.\n"
    for name, member in (
        ("a.xlsx", "xl/workbook.xml"),
        ("1.zip", "a.csv"),
        ("2.zip", "1.zip"),
        ("3.zip", "2.zip"),
    ):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, (tmp_path / member).read_bytes() if member.endswith("zip") else inner)
    assert len(load(tmp_path / "2.zip")) == 2
    causes = {
        "a.har": "past the limit",
        "page": "than the limit",
        "a.xlsx": "4 GB",
        "3.zip": "within 2 others",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)
