import random
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.pipeline.publish import check_trees
from replytree.pipeline.selection.minhash import signatures
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.pruning import drop_comments
from replytree.pipeline.selection.view import View, select
from support.invented import batch_of, thread
from support.prose import discussion, sentence

GERMAN = "Das Wasser kocht schon lange, aber der Tee ist leider immer noch nicht fertig."


def selected(threads, **options):
    """Select from the threads in two batches, as a dataset's shards would give them."""
    batches = [batch_of(*threads[::2]), batch_of(*threads[1::2])]
    return Batch.concat(select(batches, Selection.parse(options)))


def ids(threads, **options):
    return sorted(selected(threads, **options).threads["thread_id"].to_pylist())


def dropped(threads, drop):
    kept = selected(threads, drop=drop).posts.to_pylist()
    left = {(post["thread_id"], post["post_id"]) for post in kept if not post["deleted"]}
    return [post for each in threads for post in each.posts if (each.thread_id, post.post_id) not in left]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"language": "DE-at"}, ["de"]),
        ({"language": "en, de"}, ["de", "t1", "t2", "t3"]),
        ({"only_site": "https://www.Other.example/"}, ["t2"]),
        ({"section": ["r/tea", "Pots, pans"]}, ["t1", "t3"]),
        ({"since": "2020-01-03", "until": date(2020, 1, 4)}, ["t2", "t3"]),
        ({"min_comments": 2, "max_comments": 2}, ["t2"]),
    ],
)
def test_threads_are_selected(options, expected):
    threads = [
        thread("de", ("Ann", GERMAN), language="en"),
        discussion(1, 1, section="Tea", language="de"),
        discussion(2, 2, site="other.example"),
        discussion(3, 3, section="Pots, pans"),
    ]
    assert ids(threads, **options) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"language": "German"}, "such as en or de"),
        ({"language": "ger"}, "known language"),
        ({"drop": "bots,trolls"}, "cannot drop 'trolls'"),
        ({"since": "01/02/2020"}, "a date such as"),
        ({"since": "2021-01-01", "until": "2020-01-01"}, "since is past until"),
        ({"min_comments": -1}, "whole number"),
        ({"only_site": "blog.exmaple"}, "there is 'blog.example'"),
        ({"section": "Tea"}, "no thread has a section"),
        ({"langauge": "en"}, "unknown option"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises(UsageError, match=cause):
        ids([discussion(1), discussion(2)], **options)


def test_selecting_nothing_says_which_step_took_it():
    with pytest.raises(InputError, match="under 99 comments: left out 2 threads with 20 comments"):
        ids([discussion(1), discussion(2)], min_comments=99)


def test_bots_and_canned_messages_are_dropped_but_not_people_who_repeat_themselves():
    def extra(number):
        return [
            (
                "Helper",
                f"Hello Person{number}! This topic closes in {number} days. Please read the rules first.",
            ),
            ("LinkBot", f"{sentence(number, 'summary')}\n\n---\nSend feedback or opt out on my page."),
            (
                "Person1",
                "Your message was removed because it breaks the second rule, about being kind to others.",
            ),
            ("Person2", "Thank you!"),
            ("Signer", f"{sentence(number, 'own')}\n-- \nA watched pot never boils, as they say."),
            ("Abbot", sentence(number, "abbot")),
        ]

    gone = dropped([discussion(number, extra=extra(number)) for number in range(8)], "bots")
    assert sorted(post.author for post in gone) == sorted(["Helper", "LinkBot", "Person1"] * 8)


def test_spam_is_dropped_but_not_a_members_links():
    def extra(number):
        return [
            (
                f"Visitor{number}",
                f"Lovely post! I found the finest watches at http://shop.example/{number} today.",
            ),
            (
                None,
                "Thank you for the auspicious writeup, it was in fact an amusement account, keep it coming.",
            ),
            ("Person3", f"{sentence(number, 'link')} https://docs.example/casino-problem"),
            (f"Reader{number}", f"{sentence(number, 'once')} https://news.example/{number}"),
        ]

    threads = [discussion(number, extra=extra(number)) for number in range(6)]
    threads.append(discussion(9, extra=[("Seller", "Buy cheap viagra at pills.example.com")]))
    expected = [*(f"Visitor{number}" for number in range(6)), *["None"] * 6, "Seller"]
    assert sorted(str(post.author) for post in dropped(threads, "spam")) == sorted(expected)


def test_copies_of_a_site_make_nobody_a_bot():
    threads = [discussion(n, thread_id=f"{copy}{n}") for n in range(4) for copy in "abcde"]
    assert not dropped(threads, "bots,spam")


def test_the_fullest_copy_of_a_thread_stays_and_a_double_post_goes():
    twice = [("Ann", "Said twice."), ("Ann", "Said twice."), ("Bo", "Said twice.")]
    threads = [
        discussion(1, 9, thread_id="short"),
        discussion(1, site="b.example"),
        discussion(2, extra=twice),
    ]
    assert ids(threads, drop="duplicates") == ["t1", "t2"]
    assert [post.post_id for post in dropped(threads[1:], "duplicates")] == ["112"]
    assert ids(threads, drop="duplicates", only_site="blog.example") == ["short", "t2"]


def groups_of(threads):
    view = View(Selection(drop=("duplicates",)))
    view.scan(batch_of(*threads))
    view.decide()
    return view.copies.groups().tolist()


def test_threads_that_share_only_a_notice_are_not_copies():
    notices = [("Helper", sentence("notice", number)) for number in range(2)]
    assert groups_of([discussion(n, n % 3, extra=notices) for n in range(60)]) == list(range(60))


def test_one_article_under_other_comments_is_a_copy_but_no_duplicate():
    threads = [discussion(number) for number in range(3)]
    for each in threads[:2]:
        each.posts[0] = replace(each.root, title="Tea", text=sentence("article", words=80))
    assert groups_of(threads) == [0, 0, 2] and len(ids(threads, drop="duplicates")) == 3


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(3, 60), st.integers(2, 14), st.integers())
def test_copies_are_found_with_a_tenth_of_their_comments_changed_or_missing(size, count, seed):
    draw, threads = random.Random(seed), []
    for number in range(count):
        said = [
            (f"P{at}", sentence(seed, at).upper().replace(" ", ", " if number else " ")) for at in range(size)
        ]
        for at in sorted(draw.sample(range(size), size // 10), reverse=True):
            said[at : at + 1] = draw.choice([[], [("Q", sentence(seed, number, at))]])
        threads.append(thread(f"copy{number}", *said, site=f"s{number}"))
    assert groups_of([*threads, discussion(1)]) == [0] * count + [count]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.text(max_size=40), min_size=1, max_size=8))
def test_a_signature_does_not_depend_on_the_texts_beside_it(texts):
    together = signatures(pa.array(texts, pa.string()), 4)[0]
    assert together.tolist() == [
        signatures(pa.array([text], pa.string()), 4)[0][0].tolist() for text in texts
    ]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.booleans()), max_size=12))
def test_dropping_keeps_every_other_comment_under_its_parent(comments):
    source = thread(
        "t", *((f"P{at}", f"text {at}", parent % (at + 1)) for at, (parent, _) in enumerate(comments))
    )
    is_dropped = np.array([False, *(is_gone for _, is_gone in comments)])
    batch = batch_of(source).with_columns(town=pa.array(["Quillbury"] * len(is_dropped)))
    check_trees(result := drop_comments(batch, is_dropped))
    posts = result.posts.to_pylist()
    kept = [
        (post.post_id, post.parent_id, post.text) for post in source.posts if not is_dropped[post.position]
    ]
    assert [
        (post["post_id"], post["parent_id"], post["text"]) for post in posts if not post["deleted"]
    ] == kept
    for post in (post for post in posts if post["deleted"]):
        assert post["post_id"] in {each["parent_id"] for each in posts}
        assert (post["text"], post["author"], post["url"], post["town"]) == ("", None, None, None)
    assert result.threads["comments_found"].to_pylist() == [len(kept) - 1]


def test_a_few_words_take_the_sites_language_unless_their_script_differs():
    short = {"brief": "Ditto\x00\uffff", "cyrillic": "Спасибо за чай", "wordless": "+1"}
    threads = [thread(name, ("Ann", text), title="") for name, text in short.items()]
    for each in threads:
        each.posts[0] = replace(each.posts[0], text="")
    threads += [thread(f"de{number}", ("Ann", GERMAN * 3)) for number in range(3)]
    assert ids(threads, language="de") == ["brief", "de0", "de1", "de2"]
    assert ids(threads, language="ru") == ["cyrillic"]
