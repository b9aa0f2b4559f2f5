"""Comments from a widget's JSON, and the profiles that ask for it. All the JSON here is invented."""

from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import replytree
from replytree.errors import UsageError
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.exchanges import Exchange, documents_in
from replytree.parsers.traffic.learning import Observation, learn_profile
from replytree.parsers.traffic.paging import later_requests
from replytree.parsers.traffic.profile import built_in_widgets, fill, parse_widget
from replytree.parsers.traffic.selection import find_comments, shows_no_comments
from support.services import iso
from support.widgets import as_json, conversation

ARTICLE = "https://news.example/2020/kettles-replaced/"
API = "https://talk.example/api/comments?url=/2020/kettles-replaced/"
TALK = conversation(1, 14)
TOPS = TALK.below(None)


def thread_of(*exchanges):
    found = find_comments(exchanges, ARTICLE)
    return found and found.as_thread(replytree.parse("<h1>Kettles</h1>", ARTICLE), "widget")


def links(thread):
    texts = {post.post_id: post.text for post in thread.comments}
    return {post.text: (texts.get(post.parent_id), post.author, post.created_at) for post in thread.comments}


def true_links(talk=TALK):
    texts = {each.id: each.text for each in talk.comments}
    return {each.text: (texts.get(each.parent), each.author, each.time) for each in talk.comments}


def under(top):
    return [each for each in TALK.comments if TALK.ancestors(each)[:1] == [top.id]]


def top_of(comment):
    return (TALK.ancestors(comment) or [None])[0]


def wrapped(comment):
    own = {
        "id": f"u-{comment.id}",
        "pid": f"u-{comment.parent}" if comment.parent else "",
        "text": comment.html,
    }
    own |= {
        "user": {"name": comment.author, "id": comment.author[:2]},
        "time": iso(comment.time),
        "title": "Kettles",
    }
    return {"comment": own, "replies": [wrapped(each) for each in TALK.below(comment.id)]}


def edge(comment):
    replies = {"edges": [edge(each) for each in TALK.below(comment.id)], "pageInfo": {"hasNextPage": False}}
    parent = comment.parent and {"id": f"c{comment.parent}", "author": {"name": "Somebody Else"}}
    return {"cursor": iso(comment.time), "node": as_json(comment, parent=parent, replies=replies)}


def rich(comment):
    own = {
        "id": f"sp_c_{comment.id}",
        "user_id": f"u_{comment.author[:2]}",
        "written_at": comment.time.timestamp(),
    }
    own |= {
        "parent_id": f"sp_c_{comment.parent}" if comment.parent else "",
        "root_comment": f"sp_c_{top_of(comment) or comment.id}",
    }
    below = [rich(each) for each in TALK.below(comment.id)]
    return own | {
        "content": [{"type": "text", "text": comment.html}],
        "replies_count": len(below),
        "replies": below,
    }


def flat(comment, parent, **more):
    return (
        {"id": comment.id, "nick": comment.author, "content": comment.text, "date": iso(comment.time)}
        | {parent: comment.parent or 0}
        | more
    )


SHAPES = {
    "wrapped in a tree": {"comments": list(map(wrapped, TOPS)), "info": {"count": 14}},
    "graphql": {
        "data": {"story": {"id": "s1", "url": ARTICLE, "comments": {"edges": list(map(edge, TOPS))}}}
    },
    "rich text, with people apart": {
        "conversation": {
            "comments": list(map(rich, TOPS)),
            "users": {
                f"u_{each.author[:2]}": {"id": f"u_{each.author[:2]}", "display_name": each.author}
                for each in TALK.comments
            },
            "has_next": False,
        }
    },
    "flat, with rid": {
        "comments": [flat(each, "rid") for each in TALK.comments],
        "count": 14,
        "roots_count": len(TOPS),
    },
    "its own parent at the top": [
        flat(each, "parent_id", parent_id=each.parent or each.id) for each in TALK.comments
    ],
    "the article as parent": {
        "contents": [
            {
                "content_uuid": f"0-{each.id}",
                "parent_uuid": f"0-{each.parent or 'aaaa'}",
                "content": each.text,
            }
            | {
                "thread_uuid": f"0-{top_of(each) or each.id}",
                "date_created": int(each.time.timestamp() * 1000),
                "actor_name": each.author,
            }
            for each in TALK.comments
        ],
        "more_available": False,
    },
    "two levels, with the true parent": {
        "data": [
            flat(top, "pid", children=[flat(each, "pid", rid=top.id) for each in under(top)]) for top in TOPS
        ]
    },
    "a map by id": {"comments": {f"id-{each.id}": flat(each, "replyTo") for each in TALK.comments}},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_gives_the_tree(shape):
    thread = thread_of(Exchange(API, document=SHAPES[shape]))
    assert links(thread) == true_links()
    assert (thread.outcome, {post.title for post in thread.comments}) == ("ok", {None})


@given(st.integers(1, 14), st.booleans())
def test_however_a_flat_list_is_paged_the_tree_is_the_same(size, is_newest_first):
    listed = [flat(each, "parent") for each in TALK.comments[:: -1 if is_newest_first else 1]]
    pages = [
        Exchange(f"{API}&offset={at}", document={"comments": listed[at : at + size], "total": 14})
        for at in range(0, 14, size)
    ]
    assert links(thread_of(*pages)) == true_links()
    assert len(pages) == 1 or thread_of(*pages[:-1]).outcome == "incomplete"


@pytest.mark.parametrize(
    ("outside", "inside"),
    [
        ({"totalCount": 15}, {}),
        ({"meta": {"pagination": {"page": 1, "pages": 2}}}, {}),
        ({"pageInfo": {"hasNextPage": True}}, {}),
        ({"next": "https://talk.example/api/comments?page=2"}, {}),
        ({"last": False}, {}),
        ({}, {"count": {"replies": 9}}),
        ({}, {"hasMoreReplies": True}),
    ],
)
def test_a_reply_that_tells_of_more_is_incomplete(outside, inside):
    comments = [flat(each, "parent") for each in TALK.comments]
    comments[-1] |= inside
    assert thread_of(Exchange(API, document={"comments": comments} | outside)).outcome == "incomplete"


def test_other_articles_and_their_comments_are_not_this_ones():
    others = {"comments": list(map(as_json, conversation(2, 30).comments))}
    teasers = {
        "items": [
            {"id": at, "text": "Read all about it " * at, "author": "Ed", "date": "2020-01-01"}
            for at in range(9)
        ]
    }
    noise = [
        Exchange("https://news.example/api/stories", document=teasers),
        Exchange("https://talk.example/api/comments?type=recent", document=others),
        Exchange("https://news.example/api/v2/sidebar", document=others),
        Exchange(
            "https://talk.example/api/comments?site=7",
            document=[each | {"story": {"title": each["id"]}} for each in others["comments"]],
        ),
        Exchange("https://talk.example/", "POST", '{"event": "GET_RECENT_COMMENTS"}', others),
    ]
    assert thread_of(*noise) is None
    following = Exchange("https://talk.example/api/comments?url=/2020/pots-replaced/", document=others)
    assert (
        links(thread_of(*noise, Exchange(API, document=SHAPES["flat, with rid"]), following)) == true_links()
    )


def test_a_deleted_comment_keeps_only_its_place():
    comments = [flat(each, "parent", status="published") for each in TALK.comments]
    comments[1]["status"] = "deleted"
    gone = thread_of(Exchange(API, document={"comments": comments})).posts[2]
    assert (gone.deleted, gone.text, gone.author, gone.parent_id) == (True, "", None, "1002")


@pytest.mark.parametrize(
    ("url", "document", "shows"),
    [
        (API, {"data": [], "count": 0}, True),
        ("https://talk.example/graphql?id=7", {"data": {"story": {"comments": {"edges": []}}}}, True),
        ("https://talk.example/config?id=7", {"comments_enabled": True, "plugins": []}, False),
        (API, {"error": "try later"}, False),
        (API, {"data": [], "count": 4}, False),
        ("https://news.example/api/alerts", [], False),
    ],
)
def test_only_an_empty_list_of_comments_shows_that_there_are_none(url, document, shows):
    assert shows_no_comments([Exchange(url, document=document)], ARTICLE) == shows


@pytest.mark.parametrize(
    "text",
    ['{"a": 1}', '\ufeff {"a": 1}', ')]}\',\n{"a": 1}', '/**/ typeof f === "function" && f({"a": 1});'],
)
def test_json_is_found_behind_guards_and_callbacks(text):
    assert documents_in(text) == [{"a": 1}]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=30),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(
                ["id", "text", "parent", "author", "date", "comments", "replies", "total", "next"]
            ),
            inner,
        )
    ),
    max_leaves=25,
)


@given(st.lists(JSON, max_size=3))
def test_any_json_gives_a_valid_thread_or_none(documents):
    if thread := thread_of(
        *(Exchange(f"{API}&page={at}", document=each) for at, each in enumerate(documents))
    ):
        ids = [post.post_id for post in thread.posts]
        assert len(set(ids)) == len(ids)
        assert {post.parent_id for post in thread.posts} <= {None, *ids}


def observe(url, page, *requests):
    """Each request gets the next three comments."""
    listed = [flat(each, "parent") for each in TALK.comments]
    exchanges = [
        Exchange(
            request,
            document={
                "comments": listed[3 * at : 3 * at + 3],
                "cursor": f"cursor-{at}",
                "link": f"/c?to={at}",
            },
        )
        for at, request in enumerate(requests)
    ]
    return Observation(url, page, find_comments(exchanges, url))


@pytest.mark.parametrize(
    ("later", "template"),
    [
        (["&page=2", "&page=3"], "&page={page}"),
        (["&skip=3", "&skip=6"], "&skip={offset}"),
        (["&after=cursor-0"], "&after={reply.cursor}"),
        (["&limit=3&since=1004"], "&limit=3&since={last.id}"),
    ],
)
def test_paging_is_learnt(later, template):
    profile = learn_profile([observe(ARTICLE, "", API, *(API + each for each in later))], "widget")
    assert (profile.first, profile.next) == (
        first := "https://talk.example/api/comments?url={path}",
        first + template,
    )
    assert parse_widget(profile.as_toml(), "saved") == profile


@pytest.mark.parametrize(
    "markup",
    [
        '<div data-asset="{}">',
        "<script>var c = {{asset: {}, n: 1}}</script>",
        '<meta name="asset" content="{}">',
    ],
)
def test_an_id_in_the_page_takes_two_articles_to_learn(markup):
    def seen(number):
        page = '<meta name="size" content="7">' + markup.format(number)
        return observe(
            f"https://news.example/{'ab'[number % 2]}-story/",
            page,
            f"https://news.example/comments/{number}?n=7",
        )

    assert learn_profile([seen(7)], "widget") is None
    profile = learn_profile([seen(7), seen(8)], "widget")
    values = profile.values_in(ARTICLE, markup.format(31))
    assert fill(profile.first, values.get, ARTICLE) == "https://news.example/comments/31?n=7"


@pytest.mark.parametrize(
    "request_url", [f"{API}&api_key=abc", f"{API}&access_token=abc", "https://talk.example/comments?site=7"]
)
def test_a_request_with_a_key_or_the_same_for_every_article_is_not_learnt(request_url):
    assert learn_profile([observe(ARTICLE, "", request_url)] * 2, "widget") is None


def built_in(name):
    return next(profile for profile in built_in_widgets() if profile.name == name)


@pytest.mark.parametrize(
    ("name", "page", "address"),
    [
        (
            "isso",
            '<script data-isso="//c.example/" src="x.js">',
            "https://c.example/?uri=%2F2020%2Fkettles-replaced%2F",
        ),
        (
            "isso",
            '<script src="/js/embed.min.js"></script><p data-isso-id="a&amp;b">',
            "https://news.example/?uri=a%26b",
        ),
        (
            "remark42",
            "var remark_config = {host: 'https://c.example', components: ['embed'], url: 'https://x.example/a'}",
            "https://c.example/api/v1/find?site=remark&url=https%3A%2F%2Fx.example%2Fa&format=plain&sort=%2Btime",
        ),
    ],
)
def test_built_in_profiles_find_their_server(name, page, address):
    profile = built_in(name)
    assert fill(profile.first, profile.values_in(ARTICLE, page).get, ARTICLE) == address


def test_the_remark42_profile_reads_its_plain_list():
    found = CommentSet(built_in("remark42").fields)
    comments = [wrapped(each)["comment"] for each in TALK.comments]
    found.add(Exchange(API, document={"comments": comments, "info": {"count": 14}}))
    assert links(found.as_thread(replytree.parse("<h1>Kettles</h1>", ARTICLE), "remark42")) == true_links()


def test_the_ghost_profile_asks_for_replies_that_an_older_ghost_holds_back():
    def comment(each):
        fields = {
            "id": str(each.id),
            "html": each.html,
            "created_at": iso(each.time),
            "member": {"name": each.author},
        }
        return fields | {"in_reply_to_id": str(each.parent) if each.parent != top_of(each) else None}

    def answer(url):
        page = int(parse_qs(urlsplit(url).query)["page"][0])
        if "/replies/" in url:
            top = next(each for each in TOPS if f"/{each.id}/" in url)
            return {"comments": list(map(comment, under(top)[2 * page - 2 : 2 * page]))}
        tops = [
            comment(top)
            | {"count": {"replies": len(under(top))}, "replies": list(map(comment, under(top)[:3]))}
            for top in TOPS
        ]
        return {"comments": tops[4 * page - 4 : 4 * page], "meta": {"pagination": {"pages": 2}}}

    profile = built_in("ghost")
    values = profile.values_in(
        ARTICLE, '<script data-ghost-comments="https://news.example/" data-post-id="a1">'
    )
    found, first = CommentSet(profile.fields), fill(profile.first, values.get, ARTICLE)
    found.add(Exchange(first, document=answer(first)))
    for url, parent_id in later_requests(profile, values, found):
        found.add(Exchange(url, document=answer(url)), parent_id)
    assert links(found.as_thread(replytree.parse("<h1>Kettles</h1>", ARTICLE), "ghost")) == true_links()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("first = ", "not valid"),
        ("name = 'a'", "must give `first`"),
        ("[request]\nfirst = '/c?u={path}'", "'request' is not one of"),
        ("[requests]\nfirst = '/c?u={pth}'", "{pth}, which is not one of path"),
        ("[requests]\nfirst = '/c'", "the same for every article"),
        ("[page]\nid = 'no group'\n[requests]\nfirst = '/c/{id}'", "one group"),
    ],
)
def test_a_faulty_profile_is_refused_with_the_cause(text, words):
    with pytest.raises(UsageError) as raised:
        parse_widget(text, "mine.toml")
    assert words in str(raised.value)
