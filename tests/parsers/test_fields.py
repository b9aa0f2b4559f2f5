"""Roles are inferred from names and values. All the data here is invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.errors import UsageError
from replytree.parsers.fields import FieldMapping, infer_mapping, read_comments
from replytree.parsers.fields.mapping import ROLES, builtin_mappings
from replytree.parsers.fields.names import name_scores
from replytree.parsers.fields.roles import infer_roles
from replytree.parsers.fields.values import read_votes
from replytree.schema import POSTS

VALUES = {
    "post_id": ["k81fa", "k27bc", "k93de", "k44aa", "k05cd", "k61be"],
    "thread_id": ["https://tea.example/a"] * 4 + ["https://tea.example/b"] * 2,
    "parent_id": [None, "k81fa", "k27bc", None, None, "k05cd"],
    "author": ["Ines", "Esra", "Ines", "Noor", "Kai", "Esra"],
    "created_at": [f"2024-03-14 09:0{minute}" for minute in range(6)],
    "text": [f"This is what I think of kettle number {number}." for number in range(6)],
}
TEXT = "<p>Milk first, always.</p>"


def roles_of(sample):
    return {role: names[0] for role, names in infer_roles(sample).mapping.columns.items()}


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("authorDisplayName", "author"),
        ("snippet.topLevelComment.snippet.textOriginal", "text"),
        ("inReplyToID", "parent_id"),
        ("ID_Parent_Post", "parent_id"),
        ("Kommentartext", "text"),
        ("Antwort auf", "parent_id"),
        ("videoid", "thread_id"),
        ("评论时间", "created_at"),
        ("댓글 작성자", "author"),
        ("Likes (total)", "score"),
    ],
)
def test_a_name_is_read_from_its_words(name, role):
    assert name_scores(name)[role] == max(name_scores(name).values())


@pytest.mark.parametrize(
    "name", ["author_flair_text", "sentiment_score", "reply_count", "user_location", "Number of Replies"]
)
def test_a_word_can_rule_a_role_out(name):
    assert not name_scores(name)


@pytest.mark.parametrize("step", [1, -1])
def test_the_sum_of_upvotes_and_downvotes_is_not_the_score(step):
    votes = {"votes": list("703945"), "votes_up": list("002915"), "votes_down": list("701030")}
    roles = roles_of(VALUES | dict(list(votes.items())[::step]))
    assert (roles["score"], roles["downvotes"]) == ("votes_up", "votes_down")


@given(st.permutations(list(VALUES)))
def test_values_alone_give_the_roles_in_any_order(order):
    names = {role: f"kenttä {'abcdef'[number]}" for number, role in enumerate(order)}
    assert roles_of({names[role]: VALUES[role] for role in order}).items() >= names.items()


def test_counts_are_not_taken_for_parents_nor_labels_for_authors():
    sample = {
        "id": range(1, 41),
        "body": VALUES["text"] * 7,
        "q": [0, 1, 0, 2, 1] * 8,
        "mood": ["glad", "sad"] * 20,
    }
    assert roles_of({name: list(values)[:40] for name, values in sample.items()}) == {
        "text": "body",
        "post_id": "id",
    }


def test_the_comment_wins_over_the_article_that_is_repeated_beside_it():
    roles = roles_of(
        {
            "text": ["A long article on kettles, " * 9] * 6,
            "url": VALUES["thread_id"],
            "comment": VALUES["text"],
        }
    )
    assert (roles["text"], roles["thread_id"], roles["thread_text"]) == ("comment", "url", "text")


def test_the_direct_parent_comes_before_the_top_comment():
    top = [None, "k81fa", "k81fa", None, None, "k05cd"]
    direct = [None, None, "k27bc", None, None, None]
    sample = {"id": VALUES["post_id"], "parent_id": top, "in_reply_to_id": direct, "body": VALUES["text"]}
    assert infer_roles(sample).mapping.columns["parent_id"] == ("in_reply_to_id", "parent_id")


@pytest.mark.parametrize(
    ("text", "votes"),
    [
        ("12", 12),
        ("-3", -3),
        ("1,204", 1204),
        ("1.2K", 1200),
        ("3万", 30_000),
        ("1,2 N", 1200),
        ("2,5 Mio.", 2_500_000),
        ("7.0", 7),
        ("0.25", None),
        ("0.125", None),
    ],
)
def test_votes(text, votes):
    assert read_votes(text) == votes


def comment(number, **fields):
    return {"id": f"c{number}0000", "body": TEXT, "createdAt": 1710407820 + number} | fields


def edges(*nodes):
    return {"edges": [{"cursor": "x", "node": node} for node in nodes]}


ADA, BO = {"author": {"name": "Ada"}}, {"author": {"name": "Bo"}}
SHAPES = {
    "nested": {"comments": [comment(1, **ADA, replies=[comment(2, **BO, replies=[])])]},
    "graphql": {"data": {"story": {"comments": edges(comment(1, **ADA, replies=edges(comment(2, **BO))))}}},
    "by id": {"byId": {"c10000": comment(1, **ADA, pid=""), "c20000": comment(2, **BO, pid="c10000")}},
    "article as parent": [comment(1, **ADA, parent="a7"), comment(2, **BO, parent="c10000")],
    "people apart": {
        "posts": [comment(1, user_id=5, reply_to=0), comment(2, user_id=6, reply_to="c10000")],
        "users": [{"id": 5, "username": "Ada"}, {"id": 6, "username": "Bo"}],
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_comments_are_found_at_any_depth_and_again_by_the_saved_mapping(shape):
    documents = [{"config": {"title": "Tea"}}, SHAPES[shape]]
    mapping = FieldMapping.from_dict(infer_mapping(documents).as_dict(), "saved")
    posts = read_comments(documents * 2, mapping)
    assert [(post.post_id, post.parent_id, post.author) for post in posts] == [
        ("c10000", None, "Ada"),
        ("c20000", "c10000", "Bo"),
    ]
    assert {(post.text, post.created_at.year) for post in posts} == {("Milk first, always.", 2024)}


@pytest.mark.parametrize(
    "document",
    [
        {"message": "Not found here", "code": 404},
        {"items": [{"id": 1, "title": "Tea", "description": "All on tea", "date": "2024-03-14"}]},
    ],
)
def test_other_json_is_no_conversation(document):
    assert infer_mapping([document]) is None


KEYS = st.sampled_from(["id", "text", "author", "date", "parent", "replies", "comments", "title", "7"])
SCALARS = st.sampled_from([None, True, 0, 1, 1.5, 1710407820, "", "a", "Two words", "2024-03-14", "\ud83d"])


@given(st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)))
def test_any_json_gives_distinct_comments_or_none(document):
    mapping = infer_mapping([document])
    ids = [post.post_id for post in read_comments([document], mapping)] if mapping else []
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    ("given_keys", "cause"),
    [
        ({"colums": {}}, "'colums' is not one of"),
        ({"columns": {"body": "x"}}, "not one of the roles"),
        ({"depth_cap": "2"}, "whole number"),
    ],
)
def test_a_wrong_mapping_names_its_fault(given_keys, cause):
    with pytest.raises(UsageError, match=cause):
        FieldMapping.from_dict(given_keys, "mine.toml")


def test_every_column_has_a_role_and_every_builtin_mapping_a_text():
    assert set(POSTS.names) <= set(ROLES)
    assert all(each.match and "text" in each.columns for each in builtin_mappings().values())


@pytest.mark.parametrize("first", [0, 50_000])
def test_a_second_numbering_of_the_rows_is_no_parent(first):
    sample = {"n": range(first, first + 6), "id": range(first + 1, first + 7), "body": VALUES["text"]}
    assert roles_of(sample) == {"text": "body", "post_id": "id"}
