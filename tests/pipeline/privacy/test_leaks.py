"""Each kind of personal detail is masked, and code and ordinary words that look like one are not."""

import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree.keys import Key
from replytree.pipeline.privacy import mask_contacts, pseudonymise
from replytree.pipeline.privacy.code import is_code
from support.invented import batch_of, thread

KEY = Key("a key for the tests")


def masked(text, *authors, others=()):
    """Return the last comment's text, with every pseudonym shown as {}."""
    batch = batch_of(
        thread("t", *((author, "Kettles boil.") for author in authors), ("Writer", text)), *others
    )
    return re.sub(r"u[0-9a-f]{10}", "{}", pseudonymise(batch, KEY).posts["text"][len(authors) + 1].as_py())


@pytest.mark.parametrize(
    "address",
    [
        *("zq at gmail d0t c0m", "zq AT mail DOT example DOT org", "zq(at)mail(d0t)n3t", "zqATmailDOTcom"),
        *(
            "zq_at_mail_dot_com",
            "zq -at- mail -dot- org",
            "zq (a) mail.org",
            "zq at gmail com",
            "zq#163.com",
        ),
        *("zq at gmail", "zora.quill at mail.org", "zq @ mail . com", "zq arroba correo punto es"),
        *("zq 'at' mail 'dot' com", "zq  at  g mail  period  com", "zq＠163。com"),
        *("zq собака почта точка ру", "zq *at* mail *dot* com", "zora dot quill at cs.uni dot edu"),
    ],
)
def test_spelled_out_addresses(address):
    assert masked(f"So: {address}, then") == "So: [email], then"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to zora at mail.org soon", "Write to [email] soon"),
        ("我的QQ是12345678，加我", "我的QQ是[contact]，加我"),
        ("qq: 987654 or QQ群 123456789", "qq: [contact] or QQ群 [contact]"),
        ("微信号：zora_q88 谢谢", "微信号：[contact] 谢谢"),
        ("Skype: zora.quill and Discord: zq77#1234", "Skype: [contact] and Discord: [contact]"),
        ("So 13800138000 or 98765 43210 or 89005550143", "So [phone] or [phone] or [phone]"),
    ],
)
def test_other_contact_details_are_masked_even_where_names_are_kept(text, expected):
    assert masked(text) == expected
    assert mask_contacts(batch_of(thread("t", ("Ann", text)))).posts["text"][1].as_py() == expected


@pytest.mark.parametrize(
    "link",
    [
        *("vk.com/id12345", "m.vk.com/zq", "disqus.com/by/zq/", "weibo.com/1234567", "space.bilibili.com/77"),
        *(
            "www.youtube.com/channel/UC1",
            "youtube.com/c/zq",
            "youtube.com/@zq",
            "youtube.com/watch?v=a&lc=Ug1",
        ),
        *(
            "bsky.app/profile/zq",
            "steamcommunity.com/id/zq",
            "github.com/zq?tab=stars",
            "zq.journal.example/profile",
        ),
        *(
            "f.example/space-uid-7.html",
            "f.example/index.php?action=profile;u=7",
            "f.example/index.php?showuser=7",
        ),
        *("wiki.example/wiki/User:Zq", "lobste.rs/c/abcdef", "news.example/s/abcdef/tea#c_ghijkl"),
        *("discussion.theguardian.com/comment-permalink/1234", "f.example/viewtopic.php?f=2&p=4411"),
        *("f.example/threads/tea.12/post-4412", "f.example/goto/post?id=4", "f.example/posts/4412/"),
        *(
            "f.example/showthread.php?p=4",
            "f.example/index.php?topic=1.msg22",
            "f.example/comment/55?context=3",
        ),
        *("f.example/topic/1-tea/?do=findComment&comment=5", "f.example/forum.php?goto=findpost&pid=3"),
        *("f.example/index.php?posts/4412/", "f.example/showthread.php?tid=1&pid=456"),
        *("f.example/d/12-tea/5", "f.example/topic/12/tea/5", "f.example/comments.pl?sid=1&cid=2"),
        *("reddit.com/r/tea/comments/abc/comment/def/", "f.example/p/tea/comment/123", "disq.us/p/1abc"),
    ],
)
def test_links_to_profiles_and_comments(link):
    assert masked(f"See https://{link} now") == "See [link] now"


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("[QUOTE=Odile Varga;441123]", "[QUOTE={}]"),
        ('[QUOTE="Zora O\'Quill, post: 441123, member: 7"]', '[QUOTE="{}"]'),
        ("[quote=zq post_id=441123 time=1500000000 user_id=7]", "[quote={}]"),
        ("[quote author=zq link=topic=12.msg441123#msg441123 date=1500000000]", "[quote author={}]"),
        ("[quote name='zq' post='441123']", "[quote name='{}']"),
        ("[quote post=441123]", "[quote]"),
        (
            "[USER=7]@zq[/USER] and [MENTION=8]Zora Quill[/MENTION]",
            "[USER]@{}[/USER] and [MENTION]{}[/MENTION]",
        ),
        ("[id441123|Zora]", "[{}]"),
    ],
)
def test_ids_in_forum_tags(tag, expected):
    assert masked(f"{tag} Tea", "Odile Varga") == f"{expected} Tea"


@pytest.mark.parametrize(
    ("author", "text", "expected"),
    [
        ("Odile Varga", "As Odile Varga said. Odile is right", "As {} said. {} is right"),
        ("Odile K. Varga", "ask odile varga", "ask {}"),
        ("Jörn Quill", "ask Jorn Quill", "ask {}"),
        ("Mark Brown", "ask Mark Brown, and mark brown spots", "ask {}, and mark brown spots"),
        ("zq_77", "ask zq_77", "ask {}"),
        ("林小雨", "谢谢林小雨的回答", "谢谢{}的回答"),
        ("Odile", "Odile is a name", "Odile is a name"),
        ("Odile Varga", "Crocodile Vargas", "Crocodile Vargas"),
    ],
)
def test_whole_names_outside_their_own_threads(author, text, expected):
    assert masked(text, others=[thread("other", (author, "Tea"))]) == expected


def test_a_name_that_many_threads_speak_of_is_a_subject():
    others = [thread(f"t{n}", ("Ann", "So Isaac Newton held.")) for n in range(30)]
    others.append(thread("own", ("Isaac Newton", "Tea")))
    assert masked("As Isaac Newton said", others=others) == "As Isaac Newton said"


def test_names_are_found_in_a_thread_whose_author_column_was_not():
    texts = ("Tea is hot.", "As Odile Varga said. Thanks, Zora!", "No.\n\n-- Ilse Quill")
    batch = batch_of(thread("t", *((None, text) for text in texts)))
    batch = batch.with_columns(Schreiberin=pa.array([None, "Odile Varga", "Bo Finch", None]))
    assert not re.search("Odile|Varga|Zora|Ilse", str(pseudonymise(batch, KEY).posts["text"].to_pylist()))


def test_a_section_that_is_somebodys_own_is_masked():
    names = ("u_zq77", "Odile Varga's column", "Kettles")
    batch = batch_of(*(thread(f"t{n}", ("Odile Varga", "Tea"), section=name) for n, name in enumerate(names)))
    sections = pseudonymise(batch, KEY).threads["section"].to_pylist()
    assert [re.sub(r"u[0-9a-f]{10}", "{}", each) for each in sections] == ["u_{}", "{}'s column", "Kettles"]


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("Style Guru", "Set list-style-type to none"),
        ("style", "Set list-style-type to none"),
        ("Max Power", "n = max(a, b);\nuse `power` here"),
        ("Ann", "/**\n * @package Tea\n * @mytag x\n */"),
        ("Ann", "Use the @package tag, or `@inject`"),
        ("Ann", "@Component\npublic class Tea {\n}"),
        ("Ann", "Bind to 127.0.0.1 or 0.0.0.0, mask 255.255.255.0, at http://127.0.0.1:8000/"),
        ("Ann", "```\nping 192.168.1.1\nseed 13800138000\n```"),
        ("Ann", "git clone git@code.example:a/b.git and SET @name = 2, then compute (a) foo.bar"),
        ("SolidEarthVR", "Life on Earth is rare"),
        ("Randy Mac", "I bought a Mac today"),
        ("Ann", "Look at the dot com bubble, or the article at news.org"),
        ("Ann", "Skype is slow. Discord: it works well. The qq plot of 12345 points"),
        (
            "Ann",
            "See https://blog.example/?p=12, https://youtube.com/watch?v=a and https://github.com/org/tea",
        ),
        ("Ann", "See https://f.example/viewtopic.php?t=12 and https://f.example/c/kettle"),
    ],
)
def test_code_and_ordinary_words_stay(author, text):
    assert masked(text, author) == text


def test_people_are_masked_in_code_too():
    text = '```\n// @author Odile Varga <zq@mail.example>\nhost = "203.0.113.9"; // ask @zq\n```'
    assert masked(text, "Odile Varga", "zq") == '```\n// @author {} <[email]>\nhost = "[ip]"; // ask @{}\n```'


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["tea", "kettles", "at", "(so)", "1", "\n", "a/b", "ж"]), max_size=120))
def test_a_detail_is_found_wherever_it_stands(words):
    text = " ".join([*words, "and zq9@mail.example, +44 20 7946 0958, https://vk.com/id77 so", *words])
    assert not re.search("zq9|7946|id77", masked(text))


def test_a_long_post_is_not_read_again_for_each_name_in_it():
    comparisons = []

    class Text(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return str.__eq__(self, other)

    for text in (Text("Ask @Bo about `@bo`."), Text("Ask @Bo about `@bo`.")):
        assert [is_code(text, index) for index in (4, 15)] == [False, True]
    assert comparisons == []
