from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from replytree.assembly import assemble
from replytree.links import LinkRules, comment_depths, infer_rules, mark_capped
from replytree.records import Post, Thread


def thread_of(parents, year=2020):
    """Comment N answers `parents[N - 1]`, where 0 is the root."""
    start = datetime(year, 1, 1, tzinfo=UTC) if year else None
    comments = [
        Post(
            post_id=str(number),
            parent_id=str(parent),
            parent_source="stated",
            created_at=start and start + timedelta(minutes=number),
        )
        for number, parent in enumerate(parents, 1)
    ]
    thread = Thread(site="example.org", thread_id="t", posts=[Post(post_id="0"), *comments])
    assemble(thread)
    return thread


def sources(thread):
    return [post.parent_source for post in thread.comments]


def test_only_later_siblings_at_the_cap_are_capped():
    thread = thread_of([0, 1, 1, 0, 4, 3, 3])
    mark_capped(thread, 2)
    assert sources(thread) == ["stated", "stated", "capped", "stated", "stated", "stated", "stated"]
    assert thread.depth_cap == 2


def test_a_site_without_replies_is_flat_unless_that_could_be_chance():
    assert infer_rules([thread_of([0] * 10)] * 4).flat
    assert infer_rules([thread_of([0] * 40, year=None)]).flat
    assert not infer_rules([thread_of([0] * 10)]).flat
    assert not infer_rules([thread_of([0])] * 100).flat


def test_a_flat_site_keeps_the_rare_reply_of_its_owner():
    thread = thread_of([0] * 100 + [7] + [0] * 100)
    infer_rules([thread]).apply(thread)
    assert [post.parent_id for post in thread.comments if post.parent_id] == ["7"]


def test_the_years_before_threading_are_unlabelled():
    early, late = thread_of([0] * 60, year=2007), thread_of([0, 1, 0, 2, 3, 0], year=2012)
    rules = infer_rules([late, early])
    rules.apply(early)
    rules.apply(late)
    assert set(sources(early)) == {None}
    assert set(sources(late)[1:]) == {"stated"}


def test_undated_comments_do_not_make_a_threaded_site_flat():
    assert infer_rules([thread_of([0] * 60 + [1, 2, 61], year=None)]) == LinkRules()


def test_a_cap_is_inferred_where_depths_pile_up():
    assert infer_rules([thread_of([0, 1, 2, 2, 2])] * 10).depth_cap == 3
    thinning = [thread_of(range(depth)) for depth in range(1, 7) for _ in range(2 ** (7 - depth))]
    assert infer_rules(thinning).depth_cap is None


@given(st.lists(st.integers(0, 30), max_size=30), st.integers(2, 4))
def test_capping_keeps_every_parent_and_touches_only_its_depth(choices, cap):
    thread = thread_of([choice % number for number, choice in enumerate(choices, 1)])
    parents = [post.parent_id for post in thread.posts]
    mark_capped(thread, cap)
    depths = comment_depths(thread)
    assert [post.parent_id for post in thread.posts] == parents
    assert all(depths[post.post_id] == depths[post.parent_id] + 1 for post in thread.comments)
    assert all(depths[post.post_id] == cap for post in thread.comments if post.parent_source == "capped")


def test_one_level_of_replies_is_a_cap_unless_that_could_be_chance():
    few = thread_of([0, 1, 1])
    assert infer_rules([few] * 4).depth_cap is None
    assert infer_rules([few] * 5).depth_cap == 2
    assert infer_rules([few] * 5 + [thread_of([0, 1, 2])]).depth_cap is None


def test_one_reply_that_addresses_its_sibling_shows_the_cap():
    thread = thread_of([0, 1, 1])
    for post, author in zip(thread.comments, ["Ada", "@BoLund", "Ada"], strict=True):
        post.author = author
    caps = []
    for thread.posts[3].text in ("@Bo Lund no.", "回复 BoLund : 不", "@Ada no.", "@BoLundgren no."):
        caps.append(infer_rules([thread]).depth_cap)
    assert caps == [2, 2, None, None]
