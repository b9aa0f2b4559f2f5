"""Tables as other tools lay them out are read right with no options. All the data here is invented."""

import json
import logging
import re
import shlex

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree import import_files, load, parse, reconstruct
from replytree.errors import InputError
from replytree.trees import depths
from support.exports import saved
from support.tables import column, read, read_as_hinted, save

WORDS = ["Milk goes in first.", "Never, it scalds.", "It does not scald.", "I take mine black."]
TIMES = [f"2024-03-14 09:0{minute}" for minute in range(4)]
AUTHORS = ["Ines", "Esra", "Noor", "Kai"]
TREE = [(0, None), (1, 0), (2, 1), (3, None)]


def frame(**columns):
    return pd.DataFrame({"user": AUTHORS, "date": TIMES, "comment": WORDS} | columns)


def tree(source, **options):
    """Return each comment's place in WORDS with its parent's, which is None for the root."""
    posts = load(source, **options)
    place = {post.post_id: WORDS.index(post.text) for post in posts.itertuples() if post.text in WORDS}
    comments = posts[posts["position"] > 0]
    assert comments["parent_id"].notna().all()
    return [(place[post.post_id], place.get(post.parent_id)) for post in comments.itertuples()]


def summary(source, **options):
    return "\n".join(line for _, line in read(source, **options)[1].lines())


@pytest.mark.parametrize("top", ["", "0", "-1", "NA", "root", "own", "t3_x"])
def test_ways_to_say_top_level(top):
    tops = ["a1", "d4"] if top == "own" else [top, top]
    assert tree(frame(id=["a1", "b2", "c3", "d4"], parent=[tops[0], "a1", "b2", tops[1]])) == TREE


@pytest.mark.parametrize(
    "columns",
    [
        {"id": ["1", "1_1", "1_1_1", "2"]},
        {"id": [5, 6, 7, 8], "path": ["0.5", "0.5.6", "0.5.6.7", "0.8"]},
        {"level": [0, 1, 2, 0]},
        {"reply_to": [None, "Ines", "Esra", None]},
        {"Nr": [1, 2, 3, 4], "Bezug": [0, 1, 2, 0]},
        {"rpid": [51, 52, 53, 54], "root": [0, 51, 51, 0], "parent": [0, 51, 52, 0]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_ways_to_name_a_parent(columns):
    assert tree(frame(**columns)) == TREE


def test_a_name_that_fits_two_posts_is_no_ground_truth():
    table = frame(user=["Ines", "Ines", "Noor", "Kai"], reply_to=[None, None, "Ines", "Noor"])
    assert column(table, "parent_source") == [None, "stated", "stated", "quoted", "stated"]


@pytest.mark.parametrize(
    "columns",
    [{"type": ["post", "comment", "comment", "comment"]}, {"is_reply": ["no", "yes", "yes", "yes"]}],
)
def test_being_below_the_article_is_no_link(columns):
    table = frame(id=["90001", "90002", "90003", "90004"], conversation="90001", **columns).rename(
        columns={"comment": "body"}
    )
    assert column(table, "parent_id") == [None] * 4


@pytest.mark.parametrize("content", ["comment\n{}\n", "{}\n", "Kommentar\r\n{}", ",0\n0,{}\n"])
def test_one_column_of_text(tmp_path, content):
    texts = [WORDS[0], WORDS[0], WORDS[3]] if "," in content else [*WORDS, WORDS[0]]
    path = save(tmp_path, content.format(("\n1," if "," in content else "\n").join(texts)))
    assert column(path, "text") == ["", *texts]
    assert import_files([path], tmp_path / "all").threads_merged == 0
    assert import_files([path], tmp_path / "all").comments == len(load(tmp_path / "all")) - 1 == len(texts)


def test_a_table_without_a_header(tmp_path):
    table = frame(id=["k81fa", "k27bc", "k93de", "k44aa"], parent=[None, "k81fa", "k27bc", None])
    assert tree(save(tmp_path, table.to_csv(index=False, header=False))) == TREE


@pytest.mark.parametrize(
    "columns",
    [
        {"title": ["Kettles"] * 2 + ["Teapots"] * 2},
        {"link": ["https://tea.example/a"] * 2 + ["https://tea.example/b"] * 2},
        {"id": list("abcd"), "parent_id": ["t3_x", "t1_a", "t3_y", "t1_c"]},
        {"permalink": [f"/r/tea/comments/{thread}/slug/{number}" for number, thread in enumerate("xxyy")]},
        {"video_id": ["v1", None, "v2", None], "id": list("abcd"), "parent": [None, "a", None, "c"]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_ways_to_key_threads(columns):
    batch, report = read(frame(**columns))
    assert (batch.threads["comments_found"].to_pylist(), report.fault_counts) == ([2, 2], {})


def test_an_article_that_every_row_repeats_becomes_the_root():
    posts = load(frame(post_id=7, post_title="Kettles", post_text="All about kettles.", post_author="Ed"))
    assert posts.loc[0, ["title", "text", "author", "deleted"]].tolist() == [
        "Kettles",
        "All about kettles.",
        "Ed",
        False,
    ]
    assert posts["title"].count() == 1


@pytest.mark.parametrize("is_named", [False, True])
def test_a_second_file_of_articles_is_joined(tmp_path, is_named):
    comments = save(tmp_path, frame(article_id=[8, 8, 7, 7]).to_csv(index=False), "comments.csv")
    articles = save(
        tmp_path, "id,headline,body\n7,Kettles,On kettles.\n8,Pots,On pots.\n9,Cups,On cups.\n", "a.csv"
    )
    batch, report = read(comments, articles=articles) if is_named else read(tmp_path)
    assert batch.threads["title"].to_pylist() == ["Pots", "Kettles"]
    assert batch.posts["text"].to_pylist() == ["On pots.", *WORDS[:2], "On kettles.", *WORDS[2:]]
    assert report.left_out == {"post without comments": 1}


@pytest.mark.parametrize(("first", "root"), [("A long article. " * 20, "0"), ("Quite so, thanks.", "root")])
def test_lengths_show_whether_first_rows_are_articles(first, root):
    texts = [first, "Yes.", "I would not have thought so.", "No.", "There is more to say on this."]
    table = pd.DataFrame(
        {"thread_id": sorted([*range(8)] * 5), "post_id": [*range(5)] * 8, "text": texts * 8}
    )
    # The same notice at the top of every thread is no article.
    assert column(table, "post_id")[0] == "root"
    assert column(table.assign(text=table["text"] + table["thread_id"].astype(str)), "post_id")[0] == root


def test_replies_beside_or_inside_their_comment(tmp_path):
    wide = pd.DataFrame({"author": ["Ines", "Ines", "Kai"], "comment": [WORDS[0], WORDS[0], WORDS[3]]})
    wide = wide.assign(reply_author=["Esra", "Noor", None], reply=[WORDS[1], WORDS[2], None])
    inside = pd.DataFrame({"comment": [WORDS[0], WORDS[3]], "replies": [WORDS[1:3], []]})
    for table in (wide, inside, save(tmp_path, inside.to_csv(index=False))):
        assert tree(table) == [(0, None), (1, 0), (2, 0), (3, None)]


def test_html_becomes_text_unless_the_text_is_plain():
    assert column(frame(comment=["It&#39;s hot<br>Very", *WORDS[1:]]), "text")[1] == "It's hot\nVery"
    plain = ["Use <b>this</b>", "R & D is dear", "if a < b then stop it", "Fine."]
    assert column(frame(comment=plain), "text")[1:] == plain


def branches(count, text="I agree with that."):
    rows = [(f"t{number}", None, "Ines", "A comment here.") for number in range(count)]
    rows += [
        (f"{name}{number}", f"t{number}", name, text) for number in range(count) for name in ("Bo", "Al")
    ]
    return pd.DataFrame(rows, columns=["comment_id", "parent_id", "author", "text"])


def test_one_level_of_replies_is_capped():
    counts = [
        column(table, "parent_source").count("capped")
        for table in (branches(4), branches(5), branches(1, "@Bo no."))
    ]
    assert counts == [0, 5, 1]
    assert read(branches(5))[0].threads["depth_cap"].to_pylist() == [2]


@pytest.mark.parametrize("count", [2, 5])
def test_a_capped_reply_that_names_its_addressee_is_uncapped(count):
    table = branches(count).assign(reply_to_user=[None] * count + ["Ines", "Bo"] * count)
    posts = load(table).set_index("post_id")
    assert posts.loc["Al1", ["parent_id", "parent_source"]].tolist() == ["Bo1", "stated"]


@pytest.mark.parametrize("labelled", [range(1, 200, 10), range(1, 60)], ids=["scattered", "the first rows"])
def test_parents_that_nobody_filled_in_are_unknown(labelled):
    parents = [number + 99 if number in labelled else None for number in range(200)]
    table = pd.DataFrame({"id": range(100, 300), "parent": parents, "comment": "Quite so."})
    assert len(labelled) <= load(table, comments_only=True)["parent_id"].count() <= len(labelled) + 1
    assert load(table, partly_labelled=False)["parent_id"].count() == 200


def test_in_a_chat_no_reply_mark_is_no_link():
    table = frame(message_id=[1, 2, 3, 4], reply_to_msg_id=[0, 1, 2, 0])
    assert column(table, "parent_id") == [None, None, "1", "2", None]


NEWEST_FIRST = {
    "dates": {"date": ["2024-03-15"] * 3 + ["2024-03-14"] * 3},
    "ids": {"id": [960, 871, 802, 755, 640, 512]},
    "mentions": {"comment": [f"@{name} I doubt it." for name in ["Ed", "Di", "Cy", "Bo", "Al", "Nobody"]]},
}


@pytest.mark.parametrize("sign", NEWEST_FIRST)
def test_rows_that_run_from_newest_to_oldest(sign):
    table = pd.DataFrame(
        {"user": ["Fay", "Ed", "Di", "Cy", "Bo", "Al"], "comment": "Quite so."} | NEWEST_FIRST[sign]
    )
    for rows in (table, table[::-1]):
        assert column(rows, "author")[1:] == ["Al", "Bo", "Cy", "Di", "Ed", "Fay"]


def test_an_order_that_nothing_shows_is_reported():
    table = pd.DataFrame({"comment": [f"Remark number {number}." for number in range(12)]})
    assert "order of its posts is ambiguous" in summary(table)
    assert "ambiguous" not in summary(table, row_order="newest-first")
    assert column(table, "text", row_order="newest-first")[1] == "Remark number 11."


def test_times_with_and_without_a_zone_do_not_swap_the_root():
    times = ["2024-03-14 11:00", "2024-03-14T09:17:00Z", "2024-03-14T09:30:00Z"]
    table = pd.DataFrame({"thread_id": "t", "post_id": list("abc"), "created_at": times, "text": "words"})
    assert column(table, "post_id") == list("abc")
    assert "--timezone" in summary(table)


def test_the_date_order_applies_to_dotted_dates():
    assert column(frame(date="01.02.2024"), "created_at", date_order="mdy")[1].month == 1


def test_guests_are_not_one_author():
    assert column(frame(user_id=[0, 0, 7, 0]), "author_id") == [None, None, None, "7", None]


def test_the_summary_names_every_role_and_every_column_without_one():
    lines = summary(frame(mood="glad"))
    assert "read user as author, date as created_at, comment as text" in lines
    assert "found no column for thread_id, post_id, parent_id, score" in lines
    assert "gave no role to mood" in lines


def test_two_readings_are_both_named_in_hints_that_work_as_printed():
    long = "What didn't you like about the new\nfootbridge, and what would you change ($)?"
    table = pd.DataFrame({"Q17 " + "x" * 60: WORDS, long: WORDS[::-1]})
    with pytest.raises(InputError) as refusal:
        read(table)
    hints = [word.partition("=")[2] for word in shlex.split(str(refusal.value)) if word.startswith("text=")]
    assert [column(table, "text", columns={"text": name})[1] for name in hints] == [WORDS[0], WORDS[3]]
    with pytest.raises(InputError, match="thread_id=video_id or --column thread_id=song_id"):
        read(frame(video_id=list("aabb"), song_id=list("xyxy")))
    rivals = read(frame(video_id=list("aabb"), blog_id=list("xxxx")))[1].notes
    (note,) = (note for level, note in rivals if level == logging.WARNING)
    assert re.findall(r"thread_id=(\w+)", note) == ["video_id", "blog_id"]


def test_a_role_can_be_switched_off():
    assert column(frame(), "author", columns={"author": ""}) == [None] * 5


def test_a_users_own_mapping(tmp_path):
    entries = [
        {"k": 1, "w": {"t": WORDS[0]}, "s": "ok"},
        {"k": 2, "up": 1, "w": {"t": WORDS[1]}},
        {"k": 3, "w": {"t": "Buy"}, "s": "spam"},
    ]
    lines = [
        'records = "log"',
        'blank_parent = "top"',
        "comments_only = true",
        "[skip]",
        's = "spam"',
        "[columns]",
    ]
    mapping = saved(
        tmp_path / "mine.toml", "\n".join([*lines, 'post_id = "k"', 'parent_id = "up"', 'text = "w.t"'])
    )
    assert tree(saved(tmp_path / "log.json", {"log": entries}), mapping=mapping) == TREE[:2]


def test_json_lists_that_are_not_read_are_named(tmp_path):
    document = {"comments": json.loads(frame().to_json(orient="records")), "polls": [{"votes": 3}]}
    assert "did not read the lists polls" in summary(saved(tmp_path / "a.json", document))


def test_a_wrapper_with_one_record_to_a_line_keeps_its_last(tmp_path):
    lines = frame().to_json(orient="records", lines=True).strip().replace("\n", ",\n")
    assert column(saved(tmp_path / "a.json", f'{{"comments": [\n{lines}]}}\n'), "text")[1:] == WORDS


def test_files_of_one_name_are_two_sites_unless_their_posts_are_the_same(tmp_path):
    tables = {"a": frame(id=range(4)), "b": frame(id=range(4), comment=WORDS[::-1], date=None)}
    for folder in ("a", "b", "a", "b", "moved"):
        table = tables.get(folder, tables["b"])
        import_files(save(tmp_path, table.to_csv(index=False), f"{folder}/comments.csv"), tmp_path / "all")
    posts = load(tmp_path / "all")
    assert posts.groupby("site")["text"].agg(list).to_dict() == {
        "comments": ["", *WORDS],
        "comments-2": ["", *WORDS[::-1]],
    }


def test_addresses_get_names_that_only_their_dataset_can_make_again(tmp_path):
    def names(output, day):
        import_files(frame(user="ines@tea.example", date=day), tmp_path / output)
        return set(load(tmp_path / output)["author"].dropna())

    first = names("one", "2024-03-14")
    assert first == names("one", "2024-03-15") != names("two", "2024-03-14")
    assert "@" not in first.pop()


def test_a_parsed_thread_keeps_its_facts(tmp_path):
    thread = parse("<html lang='de'><h1>Tee</h1><p>Text</p></html>", "https://tea.example/1")
    thread.outcome, thread.comments_expected = type(thread.outcome).INCOMPLETE, 9
    import_files(thread, tmp_path / "all")
    facts = pd.read_parquet(tmp_path / "all" / "threads").iloc[0]
    assert facts[["outcome", "comments_expected", "language"]].tolist() == ["incomplete", 9, "de"]


def test_long_parents_that_pandas_saved_as_decimals(tmp_path):
    ids = [7220624206600766263 + 10**7 * number for number in range(4)]
    table = frame(cid=ids, parent_id=[None, float(ids[0]), float(ids[1]), None])
    assert tree(table) == tree(save(tmp_path, table.to_csv(index=False))) == TREE


def test_a_reddit_comment_whose_parent_is_missing_is_not_at_top_level():
    table = frame(
        id=list("abcd"), link_id=["t3_x"] * 2 + ["t3_y"] * 2, parent_id=["t3_x", "t1_a", "t1_q", "t1_c"]
    )
    assert column(table, "post_id") == ["t3_x", "a", "b", "root", "t1_q", "c", "d"]


def test_comments_are_not_the_articles_of_a_file_of_replies(tmp_path):
    save(tmp_path, "id,text\nk81fa,Milk goes in first.\nk27bc,I take mine black.\n", "comments.csv")
    save(tmp_path, "id,parent_id,text\nk93de,k81fa,It scalds that way.\n", "replies.csv")
    assert "as their articles" not in summary(tmp_path)


def test_json_without_a_text_lists_fields_that_can_be_named(tmp_path):
    path = saved(tmp_path / "a.json", {"log": [{"n": 1, "said": "Yes"}, {"n": 2, "said": "No"}]})
    with pytest.raises(InputError, match="its columns are n, said"):
        read(path)
    assert column(path, "text", columns={"text": "said"})[1:] == ["Yes", "No"]


def test_reconstructing_a_file_without_posts_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no posts"):
        reconstruct(save(tmp_path, "id,text\n"), method="last")


NAMES = st.sampled_from(
    [
        "id",
        "post_id",
        "video",
        "parent",
        "root",
        "reply_to",
        "depth",
        "is_reply",
        "type",
        "path",
        "user",
        "date",
        "title",
        "x",
    ]
)
CELLS = [[0, 1, 2, 3], ["a", "a.b", "t3_x", "t1_a", "root"], AUTHORS, TIMES, [True, False], ["post", "reply"]]
COLUMNS = st.sampled_from(CELLS).flatmap(
    lambda cells: st.lists(st.sampled_from([None, *cells]), min_size=4, max_size=4)
)


@given(st.dictionaries(NAMES, COLUMNS, max_size=5))
def test_any_columns_give_valid_trees_with_every_row(columns):
    batch = read_as_hinted(pd.DataFrame({"comment": WORDS} | columns), keep_everything=True)
    parents = batch.rows_of("parent_id")
    assert (depths(parents) >= 0).all()
    assert (parents >= 0).tolist() == batch.posts["parent_id"].is_valid().to_pylist()
    assert sorted(filter(None, batch.posts["text"].to_pylist())) == sorted(WORDS)


@pytest.mark.parametrize(
    "keys",
    [
        {"id": ["c3", "d4"], "parent_id": ["b2", "a1"]},
        {"reply_id": ["c3", "d4"], "comment_id": ["b2", "a1"]},
        {"reply_id": ["a1", "b2"], "parent_comment_id": ["b2", "a1"]},
        {"video_id": ["v2", "v1"], "comment_id": ["b2", "a1"]},
    ],
)
def test_a_table_of_replies_joins_its_comments(tmp_path, keys):
    frame()[:2].assign(video_id=["v1", "v2"], comment_id=["a1", "b2"]).to_csv(
        tmp_path / "top.csv", index=False
    )
    frame()[2:].assign(**keys).to_csv(tmp_path / "replies.csv", index=False)
    assert tree(tmp_path) == [(0, None), (3, 0), (1, None), (2, 1)]
    assert set(load(tmp_path)["thread_id"]) == {"v1", "v2"}


def test_a_mastodon_context_without_its_status_is_one_thread(tmp_path):
    def status(number, parent):
        fields = {"id": str(number), "in_reply_to_id": parent, "spoiler_text": "", "content": "<p>Tea.</p>"}
        return fields | {"created_at": f"2024-03-14T09:{number}:00Z"}

    context = {"ancestors": [status(11, None), status(12, "11")], "descendants": [status(14, "13")]}
    (tmp_path / "context.json").write_text(json.dumps(context))
    posts = load(tmp_path / "context.json")
    assert list(posts["post_id"]) == ["11", "12", "13", "14"]
    assert list(posts["parent_id"][1:]) == ["11", "12", "13"]
    assert list(posts["deleted"]) == [False, False, True, False]


def test_ids_that_start_with_their_articles_id_hold_parents():
    assert tree(frame(comment_counter=["s_77_0", "s_77_0_0", "s_77_0_0_0", "s_77_1"])) == TREE


@pytest.mark.parametrize(
    ("counts", "is_score"), [([0, 1, 0, 3, 41, 0, 2, 7], True), ([0, 1, 0, 3, 4, 0, 2, 5], False)]
)
def test_votes_under_an_unknown_name_are_told_from_ratings(counts, is_score):
    table = pd.DataFrame({"comment": [f"Tea number {row} is best." for row in range(8)], "zork": counts})
    assert load(table)["score"].count() == 8 * is_score


@pytest.mark.parametrize(("people", "unlabelled"), [(1000, 0), (5, 60)])
def test_empty_parents_of_returning_authors_were_not_filled_in(people, unlabelled):
    table = pd.DataFrame(
        {
            "comment_id": f"c{row}",
            "parent_id": f"c{row - 1}" if row % 3 == 2 else None,
            "user": f"writer{row % people}",
            "comment": f"Tea number {row} is best.",
        }
        for row in range(90)
    )
    assert load(table)["parent_id"][1:].isna().sum() == unlabelled
