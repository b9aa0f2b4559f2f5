"""What is particular to each service. What they share is tested through the importer."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.assembly import assemble
from replytree.outcomes import Outcome
from replytree.parsers.api.fragments import join
from replytree.parsers.api.markdown import markdown_to_text, render_html
from replytree.parsers.api.registry import read_reply
from replytree.parsers.text import html_to_text
from support import data_path, services
from support.services import Comment, Discussion

TALK = Discussion(7, [Comment(10), Comment(11, 10), Comment(12, 11)])


def thread_of(*replies, url=None):
    thread = join([part for reply in replies for part in read_reply(reply, url)])
    assemble(thread)
    return thread


def links(thread):
    return {post.post_id: (post.parent_id, post.parent_source) for post in thread.comments}


def test_discourse_keeps_a_null_target_null():
    assert links(thread_of(services.discourse_topic(TALK)))["10"] == (None, None)


def test_discourse_leaves_out_notices_and_whispers_without_calling_the_topic_incomplete():
    topic = services.discourse_topic(Discussion(7, [Comment(10), Comment(11), Comment(12), Comment(13)]))
    topic["post_stream"]["posts"][2]["post_type"] = 3
    topic["post_stream"]["posts"][3]["post_type"] = 4
    topic["post_stream"]["posts"][4]["hidden"] = True
    thread = thread_of(topic)
    assert [(post.post_id, post.deleted) for post in thread.comments] == [("10", False), ("13", True)]
    assert (thread.outcome, thread.comments_expected) == (Outcome.OK, 1)


def test_discourse_links_only_quotes_from_the_same_topic():
    topic = services.discourse_topic(TALK)
    quote = '<aside class="quote" data-post="10" data-topic="{}"><blockquote>x</blockquote></aside>'
    topic["post_stream"]["posts"][3]["cooked"] = quote.format(7) + "Yes" + quote.format(8)
    assert [quote.post_id for quote in thread_of(topic).posts[3].quotes] == ["10", None]


def test_discourse_forums_in_folders_of_one_host_keep_their_topics_apart():
    topic = services.discourse_topic(TALK)
    assert thread_of(topic, url="https://games.example/en/go/t/7.json").thread_id == "games.example/en/go/7"
    topic["post_stream"]["posts"][0]["avatar_template"] = "/en/go/user_avatar/games.example/ada/{size}/1.png"
    assert thread_of(topic).thread_id == "games.example/en/go/7"


def test_a_first_page_alone_is_incomplete():
    thread = thread_of(services.discourse_topic(TALK, slice(2)))
    assert (thread.outcome, thread.comments_expected, thread.comments_found) == (Outcome.INCOMPLETE, 3, 1)


def test_a_later_reply_replaces_an_earlier_one():
    later = Discussion(7, [Comment(10, deleted=True), Comment(11, 10, "Edited.")])
    thread = thread_of(*map(services.guardian_discussion, (TALK, later)))
    assert [post.text for post in thread.comments] == ["", "Edited.", TALK.comments[2].text]


def test_a_guardian_discussion_from_before_threading_has_no_labels():
    thread = thread_of(services.guardian_discussion(TALK, threaded=False))
    assert set(links(thread).values()) == {(None, None)}


def test_old_lobsters_replies_are_nested_by_their_indent():
    story = services.lobsters_story(Discussion(7, [Comment(number) for number in (10, 11, 12, 13)]))
    for comment, level in zip(story["comments"], (1, 2, 3, 2), strict=True):
        del comment["parent_comment"]
        comment |= {"indent_level": level, "commenting_user": {"username": "bo"}}
    parents = {"10": "post-7", "11": "10", "12": "11", "13": "10"}
    assert links(thread_of(story)) == {child: (parent, "nested") for child, parent in parents.items()}


def test_reddit_parents_given_as_null_or_in_base_ten():
    _, first, second, _ = services.reddit_things(TALK)
    thread = thread_of({"data": [first | {"parent_id": None}, second | {"parent_id": 36}]})
    assert links(thread) == {"10": ("7", "stated"), "11": ("10", "stated")}


def test_a_reddit_spoiler_is_not_a_quote():
    comment = services.reddit_things(Discussion(7, [Comment(10, text=">!It boils!<\n\n> Does it?")]))[1]
    post = thread_of(comment).posts[1]
    assert (post.text, [quote.text for quote in post.quotes]) == ("It boils\n\n> Does it?", ["Does it?"])


def test_dead_hacker_news_comments_lose_their_text():
    story, comment, *_ = services.firebase_items(TALK)
    post = thread_of(story, comment | {"dead": True}).posts[1]
    assert (post.deleted, post.text, post.author) == (True, "", None)


def test_lemmy_names_a_remote_writer_with_the_instance():
    view = services.lemmy_view(TALK, TALK.comments[0])
    view["creator"] |= {"local": False, "actor_id": "https://far.example/u/ada"}
    assert thread_of({"comments": [view]}).posts[1].author == "ada@far.example"


def test_a_blogger_feed_of_summaries_is_incomplete():
    entry = services.blogger_entry(TALK, TALK.comments[0])
    entry["summary"] = entry.pop("content")
    assert thread_of(services.blogger_feed([entry])).outcome == Outcome.INCOMPLETE


@pytest.mark.parametrize(
    "reply", [{}, [], None, 5, {"comments": [1]}, {"data": []}, {"id": 1, "children": [2]}]
)
def test_other_json_is_not_claimed(reply):
    assert read_reply(reply, None) is None


def test_markdown_loses_its_markup_and_runs_no_html():
    text = markdown_to_text(
        "**Bold** [link](https://far.example)\n<script>x</script>\n\n> quoted\n\nend"
    ).text
    assert text == "Bold link\n<script>x</script>\n\n> quoted\n\nend"


@given(st.text("ab 1.\n\t-:é)#>", max_size=30))
def test_markdown_that_skips_the_renderer_reads_as_if_rendered(source):
    assert markdown_to_text(source).text == html_to_text(render_html(source)).text


@pytest.mark.parametrize("spell", [str, float])
def test_ids_and_counts_that_another_program_has_respelled(spell):
    story, *comments = services.firebase_items(TALK)
    nested = [item | {"id": spell(item["id"]), "parent": spell(item["parent"])} for item in comments]
    thread = thread_of(story | {"id": spell(7), "descendants": spell(3), "kids": nested})
    assert ([post.parent_id for post in thread.comments], thread.comments_expected) == (["7", "10", "11"], 3)


def test_lemmys_real_replies_as_a_saved_page_holds_them():
    html = gzip.decompress(data_path("pages", "html", "lemmy", "lemmy.ml-1.html.gz").read_bytes()).decode()
    data = json.JSONDecoder().raw_decode(
        html.partition("window.isoData = ")[2].replace(":undefined", ":null")
    )[0]
    post, comments = (data["routeData"][name]["data"] for name in ("postRes", "commentsRes"))
    thread = thread_of(post, comments)
    assert (thread.site, len(thread.comments)) == ("lemmy.ml", len(comments["comments"]))
    assert thread.outcome == Outcome.OK
    assert all(post.author and post.created_at for post in thread.posts if not post.deleted)


def test_scores_and_sections_are_those_that_readers_see():
    topic = services.discourse_topic(TALK) | {"category_id": 4}
    topic["post_stream"]["posts"][1] |= {"score": 99.5, "actions_summary": [{"id": 2, "count": 3}]}
    submission, comment, *_ = services.reddit_things(TALK)
    view = services.lemmy_view(TALK, TALK.comments[0])
    post = services.disqus_item(TALK, TALK.comments[0])
    threads = [
        thread_of(topic),
        thread_of(submission | {"subreddit": "tea"}, comment | {"score": "-2"}),
        thread_of(comment | {"score": 1, "score_hidden": True}),
        thread_of({"comments": [view | {"counts": {"score": 7}}]}),
        thread_of({"code": 0, "response": [post | {"likes": 5, "dislikes": 1}]}),
    ]
    found = [(thread.section, thread.posts[1].score) for thread in threads]
    assert found == [("4", 3), ("tea", -2), (None, None), ("tea", 7), (None, 4)]


def test_replies_to_a_deleted_hacker_news_comment_are_kept():
    tree = services.algolia_tree(TALK)
    tree["children"] = [{"id": 10, "children": tree["children"][0]["children"]}]
    found = [(post.post_id, post.parent_id, post.deleted) for post in thread_of(tree).comments]
    assert found == [("10", "7", True), ("11", "10", False), ("12", "11", False)]


def test_reddit_text_that_was_deleted_after_it_was_archived_is_dropped():
    things = [thing | {"_meta": {"was_deleted_later": True}} for thing in services.reddit_things(TALK)]
    assert {(post.text, post.author) for post in thread_of(*things).posts} == {("", None)}


def test_a_blogger_article_that_is_only_a_summary_is_incomplete():
    article, comment = (
        services.blogger_entry(Discussion(7, TALK.comments[:1]), each) for each in (None, Comment(10))
    )
    article["summary"] = article.pop("content")
    assert thread_of(services.blogger_feed([article, comment])).outcome == Outcome.INCOMPLETE


def test_an_older_reply_does_not_undo_a_deletion_or_an_edit():
    later = Discussion(7, [Comment(10, deleted=True), Comment(11, 10, "Edited.")])
    new, old = (read_reply(services.guardian_discussion(talk), None)[0] for talk in (later, TALK))
    assert [post.post_id for post in join([new, old]).comments if post.deleted] == ["10"]
    new.fetched_at, old.fetched_at = Comment(2).time, Comment(1).time
    assert "Edited." in [post.text for post in join([new, old]).comments]
