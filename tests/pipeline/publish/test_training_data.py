"""Selection, splits of copies and the dialogue formats, through `publish`."""

import json
import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replytree
from replytree import publish
from replytree.errors import UsageError
from replytree.pipeline.publish.dialogues import Dialogues, Limits
from replytree.pipeline.publish.splits import SPLIT_RULES, TRAIN, UNASSIGNED
from replytree.pipeline.store import DatasetWriter
from support import run_command
from support.invented import START, batch_of, store, thread
from support.prose import discussion, sentence


def splits_of(release):
    paths = release.folder.glob("data/*")
    return {each: path.name.split("-")[0] for path in paths for each in pd.read_parquet(path).thread_id}


def rows_of(source, format, **limits):
    tables = Dialogues(batch_of(source), Limits(**limits), []).tables(format)
    return [row for table in tables for row in table.to_pylist()]


def said(row, *columns):
    return [message["content"] for column in columns for message in row[column]]


@pytest.mark.parametrize("split_by", ["thread", "time", "site"])
def test_copies_share_a_split_across_sites_and_releases(tmp_path, split_by):
    originals = [discussion(number, site=f"s{number % 4}") for number in range(40)]
    early = [discussion(n, 9, thread_id=f"copy{n}", site=f"s{n % 3}", day=60 - n) for n in range(0, 40, 4)]
    dataset = store(tmp_path / "dataset", *originals, *early)
    first = splits_of(publish(dataset, tmp_path / "1", split_by=split_by))
    assert len(set(first.values())) == 3 and all(first[f"copy{n}"] == first[f"t{n}"] for n in range(0, 40, 4))
    with DatasetWriter(dataset) as writer:
        writer.remove(list(first))
    store(dataset, *(discussion(n, 25, thread_id=f"moved{n}", site="new.example", day=99) for n in range(40)))
    second = splits_of(publish(dataset, tmp_path / "2"))
    assert all(second[f"moved{number}"] == first[f"t{number}"] for number in range(40))


def test_a_site_stored_under_two_names_is_one_site(tmp_path):
    old = [discussion(n, thread_id=f"old{n}", site="old.example") for n in range(8)]
    new = [discussion(n, thread_id=f"new{n}", site="new.example") for n in range(2, 12)]
    others = [discussion(n, site=f"s{n % 2}") for n in range(20, 24)]
    splits = splits_of(
        publish(store(tmp_path / "dataset", *old, *new, *others), tmp_path / "1", split_by="site")
    )
    assert len({splits[each.thread_id] for each in old + new}) == 1


@pytest.mark.parametrize("split_by", ["time", "site"])
def test_a_release_of_new_threads_alone_keeps_the_dates_and_sites_of_the_splits(tmp_path, split_by):
    dataset = store(tmp_path / "dataset", *(discussion(n, site=f"s{n % 4}") for n in range(20)))
    first = splits_of(publish(dataset, tmp_path / "1", split_by=split_by))
    store(dataset, *(discussion(n, 20 + n % 4, site=f"s{n % 4}") for n in range(40, 48)))
    later = splits_of(publish(dataset, tmp_path / "2", since="2020-02-01"))
    assert later == {f"t{n}": "test" if split_by == "time" else first[f"t{n % 4}"] for n in range(40, 48)}


def test_a_selection_is_a_view_that_the_card_accounts_for(tmp_path):
    notice = ("Helper", "This topic will close in thirty days. Please read the rules before you reply.")
    german = thread(
        "de", ("Ann", "Das Wasser kocht schon, aber der Tee ist noch nicht fertig."), language="en"
    )
    dataset = store(tmp_path / "dataset", german, *(discussion(n, 3, extra=[notice]) for n in range(6)))
    before = replytree.load(dataset)
    done = run_command("publish", dataset, "-o", tmp_path / "1", "--language", "en", "--drop", "bots,spam")
    card = (tmp_path / "1" / "README.md").read_text()
    assert done.returncode == 0 and "18 comments in 6 threads" in card
    assert "| language other than en | 1 | 1 |\n| bots | 0 | 6 |\n| spam | 0 | 0 |" in card
    pd.testing.assert_frame_equal(replytree.load(dataset), before)
    threads = pd.read_parquet(publish(dataset, tmp_path / "2").folder / "threads")
    assert threads.set_index("thread_id").language["de"] == "de"


def test_several_formats_are_configurations_with_the_same_splits_aliases_and_kept_columns(tmp_path):
    extra = [("Odile Varga", "Tea."), ("Bo", "Thanks, Odile! And @Person1 too.", 11)]
    batch = batch_of(*(discussion(number, extra=extra) for number in range(12)))
    size = len(batch.posts)
    with DatasetWriter(tmp_path / "dataset") as writer:
        writer.put(
            batch.with_columns(score=pa.array(range(size), pa.int32()), mood=pa.array(["calm"] * size))
        )
    formats = "pairs, parquet,conversations,preferences"
    release = publish(tmp_path / "dataset", tmp_path / "1", format=formats, keep_columns=["mood"])
    lines = (release.folder / "README.md").read_text().splitlines()
    configs = [json.loads(line[2:]) for line in lines if line.startswith('- {"config_name')]
    assert [each["config_name"] for each in configs] == [
        "default",
        "threads",
        "pairs",
        "conversations",
        "preferences",
    ]
    splits = splits_of(release)
    for files in (files for config in configs[2:] for files in config["data_files"]):
        rows = pd.concat(map(pd.read_parquet, release.folder.glob(files["path"])))
        assert {splits[each] for each in rows.thread_id} == {files["split"]}
        assert set(rows.mood) == {"calm"} and set(rows.link) == {"stated"}
    replies = [each[0]["content"] for each in pd.read_parquet(release.folder / "pairs").completion]
    [thanks] = {reply for reply in replies if reply.startswith("Thanks")}
    assert re.fullmatch(r"Thanks, [A-Z][a-z]+ [A-Z][a-z]+! And @[A-Z][a-z]+ [A-Z][a-z]+ too\.", thanks)
    assert "Odile" not in thanks and len(replytree.load(release.folder)) == size


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "parquet,jsonl"}, "takes one of them"),
        ({"format": ["csv", "pairs"]}, "CSV cannot hold"),
        ({"format": "pairs", "keep_columns": ["prompt"]}, "have one of that name"),
        ({"max_turns": 1}, "from 2 up"),
    ],
)
def test_formats_that_cannot_work_are_refused(tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        publish(store(tmp_path / "dataset", discussion(1)), tmp_path / "release", **options)


def test_a_conversation_is_an_exchange_between_two_people():
    source = thread(
        "t", ("A", "a1"), ("B", "b1", 1), ("A", "a2", 2), ("B", "b2", 3), ("C", "c1", 4), ("C", "c2", 5)
    )
    found = [said(row, "messages") for row in rows_of(source, "conversations")]
    assert found == [["Kettles\n\nOn kettles.", "a1"], ["a1", "b1", "a2", "b2"], ["b2", "c1"]]


def test_the_article_is_cut_after_a_sentence():
    source = thread("t", ("A", "Yes."))
    source.root.text = "The water boils first. The tea is poured after that. " * 9
    [row] = rows_of(source, "pairs", article_chars=50)
    assert said(row, "prompt", "completion") == ["Kettles\n\nThe water boils first. …", "Yes."]


@pytest.mark.parametrize(
    ("scores", "changes", "expected"),
    [
        ([9, 1, 5, None, 1], {}, [("2", "1")]),
        ([1, 2, 3], {}, [("1", "0"), ("2", "1")]),
        ([1, 2], {"created_at": None}, [("1", "0")]),
        ([1, 2], {"created_at": None, "display_ordered": True}, []),
        ([1, 2], {"created_at": START, "display_ordered": True}, []),
        ([1, 2], {"text": "[deleted]"}, []),
    ],
)
def test_the_chosen_reply_scored_higher_and_was_not_earlier(scores, changes, expected):
    changes = dict(changes)
    comments = ((f"P{at}", str(at)) for at in range(len(scores)))
    source = thread("t", *comments, display_ordered=changes.pop("display_ordered", False))
    source.posts[1:] = [
        replace(post, score=each, **changes) for post, each in zip(source.comments, scores, strict=True)
    ]
    assert [tuple(said(row, "chosen", "rejected")) for row in rows_of(source, "preferences")] == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["A", "B", "Editor", None]), st.integers(0, 2), st.integers(0, 40)),
        max_size=25,
    )
)
def test_conversations_alternate_end_on_a_reply_and_keep_their_bounds(comments):
    made = [
        (author, sentence(at, words=words), max(at - back, 0))
        for at, (author, back, words) in enumerate(comments)
    ]
    source = thread("t", *made)
    parents = {post.post_id: post.parent_id for post in source.posts}
    rows = rows_of(source, "conversations", max_turns=5, max_chars=400)
    for row in rows:
        roles, authors, ids = (
            [each[name] for each in row["messages"]] for name in ("role", "author", "post_id")
        )
        assert roles in (["user", "assistant"], ["user", "assistant"] * 2)
        assert len(set(authors[::2])) == len(set(authors[1::2])) == 1
        assert authors[0] != authors[1] or (authors == [None, None])
        assert [parents[each] for each in ids[1:]] == ids[:-1]
        assert all(texts := said(row, "messages")) and len("".join(texts)) <= 400
    replies = {each["post_id"] for row in rows for each in row["messages"][1:]}
    assert replies >= {row["post_id"] for row in rows_of(source, "pairs", max_chars=400)}


@pytest.mark.parametrize("key", [0, 2**63 // 100 * 85, 2**63 - 1])
def test_a_lone_thread_is_for_training_whatever_its_hash(key):
    facts = pd.DataFrame({"key": [key], "held_out": False, "for_validation": False, "for_training": False})
    assert SPLIT_RULES["thread"](facts, pd.Series([UNASSIGNED]).to_numpy()).tolist() == [TRAIN]
