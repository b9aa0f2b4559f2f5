"""One contract over every format, and the real files with their known counts."""

import bz2
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree.errors import InputError
from support import data_path, exports, services
from support.exports import imported, saved
from support.services import Comment, Discussion

TALK = Discussion(7, [Comment(10), Comment(11, 10), Comment(12, 11, deleted=True), Comment(13, 12)])


def _each(write):
    return lambda talk: [write(talk, comment) for comment in (None, *talk.comments)]


WRITERS = {
    "tea.example/7 WXR": lambda talk: exports.wxr(exports.wxr_item(talk)),
    "tea.disqus.com/7 XML": exports.disqus_xml,
    "tea.disqus.com/7 JSON": lambda talk: {"code": 0, "response": _each(services.disqus_item)(talk)},
    "saved/7 LiveJournal": exports.livejournal_comments,
    "forum.example/7 Discourse": services.discourse_topic,
    "news.ycombinator.com/7 Algolia": services.algolia_tree,
    "news.ycombinator.com/7 Firebase": lambda talk: tuple(reversed(services.firebase_items(talk))),
    "links.example/7 Lobsters": services.lobsters_story,
    "theguardian.com/p/7 Guardian": services.guardian_discussion,
    "reddit.com/7 Pushshift": lambda talk: tuple(reversed(services.reddit_things(talk))),
    "lemmy.example/7 Lemmy": lambda talk: {"comments": _each(services.lemmy_view)(talk)},
    "tea.example/7 Blogger": lambda talk: services.blogger_feed(_each(services.blogger_entry)(talk)),
    "export/7 ConvoKit": exports.convokit_utterances,
}


@st.composite
def discussions(draw):
    comments = []
    for number in range(10, 11 + draw(st.integers(0, 8))):
        parent = draw(st.sampled_from([None, *(comment.id for comment in comments)]))
        words = draw(
            st.lists(st.sampled_from(["tea", "茶", "&", "1 < 2", "]]>", "</item>", "🫖"]), max_size=4)
        )
        comments.append(Comment(number, parent, " ".join(["So", *words])))
    return Discussion(7, comments)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=10)
@given(talk=discussions())
def test_every_format_gives_the_tree_that_was_written(name, tmp_path_factory, talk):
    path = saved(tmp_path_factory.mktemp("import") / "saved" / "export", WRITERS[name](talk))
    (thread,), report = imported(path)
    top = None if "Discourse" in name else thread.root.post_id
    assert thread.thread_id == name.split()[0]
    assert [(post.post_id, post.parent_id, post.text, post.created_at) for post in thread.comments] == [
        (str(comment.id), str(comment.parent) if comment.parent else top, comment.text, comment.time)
        for comment in talk.comments
    ]
    assert (report.unreadable, report.fault_counts) == ([], {})


@pytest.mark.parametrize("name", WRITERS)
def test_a_deleted_comment_keeps_only_its_place(name, tmp_path):
    (thread,), _ = imported(saved(tmp_path / "export", WRITERS[name](TALK)))
    posts = {post.post_id: post for post in thread.posts}
    assert (posts["12"].deleted, posts["12"].text, posts["12"].author) == (True, "", None)
    assert posts["13"].parent_id == "12"
    assert "mail.example" not in repr(thread)
    assert "192.0.2.7" not in repr(thread)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_ends_change_nothing(name, encoding, tmp_path):
    path = saved(tmp_path / "export", WRITERS[name](TALK))
    expected, _ = imported(path)
    path.write_text("\n" + path.read_text("utf-8") + "\n\n", encoding, newline="\r\n")
    assert imported(path)[0] == expected


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_never_passed_as_whole(name, tmp_path):
    path = saved(tmp_path / "export", WRITERS[name](TALK))
    path.write_bytes(path.read_bytes()[:-40])
    try:
        problem = imported(path)[1].unreadable[0]
    except InputError as error:
        problem = str(error)
    assert "export" in problem
    assert "cut short" in problem


def test_a_dump_joins_its_files_and_reports_its_bad_lines(tmp_path):
    story, *comments = map(json.dumps, services.reddit_things(TALK))
    (tmp_path / "RS.bz2").write_bytes(bz2.compress(story.encode()))
    lines = [comments[0], "\0\0" + comments[1], '{"id": ', '{"other": 1}', *comments[2:]]
    (tmp_path / "RC.bz2").write_bytes(bz2.compress("\n".join(lines).encode()))
    (thread,), report = imported(tmp_path)
    assert (thread.title, len(thread.comments)) == ("Kettles", 4)
    assert [problem.split(":")[0][-6:] for problem in report.unreadable] == ["line 3", "line 4"]


def test_a_folder_of_hacker_news_items_is_one_thread(tmp_path):
    for item in services.firebase_items(TALK):
        saved(tmp_path / f"{item['id']}.json", item)
    (thread,), _ = imported(tmp_path)
    assert [post.parent_id for post in thread.posts] == [None, "7", "10", "11", "12"]


def test_hacker_news_items_in_a_cycle_do_not_hang(tmp_path):
    _, first, second, *_ = services.firebase_items(TALK)
    threads, _ = imported(saved(tmp_path / "items.jsonl", (first | {"parent": 11}, second)))
    assert {post.post_id for thread in threads for post in thread.posts} == {"10", "11"}


def test_a_discourse_page_that_names_no_forum_joins_the_topic_beside_it(tmp_path):
    rest = services.discourse_topic(TALK, slice(2, None))
    for post in rest["post_stream"]["posts"]:
        post["avatar_template"] = "https://letters.example/a.png"
    saved(tmp_path / "a.json", rest)
    saved(tmp_path / "b.json", services.discourse_topic(TALK, slice(2)))
    (thread,), _ = imported(tmp_path)
    assert (thread.thread_id, len(thread.posts), thread.outcome) == ("forum.example/7", 5, "ok")


def test_a_private_message_stays_out(tmp_path):
    topic = services.discourse_topic(TALK) | {"archetype": "private_message"}
    threads, report = imported(saved(tmp_path / "7.json", topic))
    assert (threads, report.left_out) == ([], {"private": 5})


def test_the_site_option_renames_the_site(tmp_path):
    (thread,), _ = imported(saved(tmp_path / "export", exports.disqus_xml(TALK)), site="tea.example")
    assert (thread.site, thread.thread_id) == ("tea.example", "tea.example/7")


def test_a_convokit_folder_gives_titles_and_the_order_of_numbered_turns(tmp_path):
    turns = [
        {"id": name, "root": "c", "user": "ada", "text": name, "reply_to": parent, "timestamp": number}
        for name, parent, number in [("z", "x", 2), ("x", None, 0), ("y", "x", 1)]
    ]
    saved(tmp_path / "talks" / "utterances.json", turns)
    saved(tmp_path / "talks" / "conversations.json", {"c": {"title": "Kettles"}})
    (thread,), _ = imported(tmp_path / "talks")
    assert [(post.post_id, post.created_at) for post in thread.posts] == [(name, None) for name in "xyz"]
    assert (thread.thread_id, thread.title) == ("talks/c", "Kettles")


def test_the_real_exports_give_their_known_counts():
    for entry in json.loads(data_path("exports", "index.json").read_text("utf-8")):
        if "comments" not in entry:
            continue
        path = data_path("exports", entry["file"])
        threads, report = imported(path.parent if "convokit" in entry["file"] else path)
        # Placeholders, which the counts omit, are the only posts without a time.
        pairs = [(post, thread) for thread in threads for post in thread.comments if post.created_at]
        prefix = "usable_" if "usable_comments" in entry else ""
        pairs = [(post, thread) for post, thread in pairs if not (prefix and post.deleted)]
        replies = [post for post, thread in pairs if post.parent_id not in (None, thread.root.post_id)]
        expected = entry[f"{prefix}comments"] - entry.get("small_action_posts", 0)
        assert (len(pairs), len(replies)) == (expected, entry[f"{prefix}replies"]), entry["file"]
        assert len(threads) == (entry.get("submissions") or entry.get("conversations") or len(threads))
        assert report.unreadable == []


def test_our_own_convokit_release_keeps_its_ids_and_no_predicted_link(tmp_path):
    turns = [
        {
            "id": f"a/7/{name}",
            "conversation_id": "a/7/1",
            "speaker": "ada",
            "text": "Tea.",
            "reply-to": parent,
        }
        | {"meta": {"parent_source": source}}
        for name, parent, source in [(1, None, None), (2, "a/7/1", "nested"), (3, "a/7/2", "predicted")]
    ]
    saved(tmp_path / "utterances.jsonl", tuple(turns))
    saved(tmp_path / "conversations.json", {"a/7/1": {"meta": {"site": "a", "thread_id": "a/7"}}})
    (thread,), _ = imported(tmp_path)
    assert thread.thread_id == "a/7"
    assert [(post.parent_id, post.parent_source) for post in thread.comments] == [
        ("1", "nested"),
        (None, None),
    ]


@settings(max_examples=100)
@given(
    name=st.sampled_from([name for name in WRITERS if not isinstance(WRITERS[name](TALK), str)]),
    data=st.data(),
)
def test_an_odd_value_anywhere_costs_at_most_its_record(tmp_path_factory, name, data):
    written = WRITERS[name](TALK)
    inner = changed = json.loads(json.dumps(written))
    while inner and isinstance(inner, dict | list):
        outer, key = (
            inner,
            data.draw(st.sampled_from(list(inner if isinstance(inner, dict) else range(len(inner))))),
        )
        inner = outer[key]
    outer[key] = data.draw(st.sampled_from([None, 10**20, "half \ud83d", [1], {}]))
    folder = tmp_path_factory.mktemp("odd")
    saved(folder / "odd", type(written)(changed))
    saved(folder / "sound", services.lobsters_story(Discussion(8, [Comment(10)])))
    assert "links.example/8" in [thread.thread_id for thread in imported(folder)[0]]
