import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.errors import UsageError
from replytree.keys import KEY_FILE, KEY_VARIABLE, Key
from replytree.pipeline.privacy import mask_contacts, pseudonymise, rekey_posts
from replytree.pipeline.privacy.normalize import fold
from support.invented import batch_of, thread

KEY = Key("a key for the tests")


def masked(text, *authors, others=()):
    """The last comment's text, with each author's pseudonym shown as {name} and any other as {?}."""
    comments = [(author, "Kettles boil.") for author in authors]
    batch = batch_of(thread("t", *comments, ("Writer", text)), *others)
    names = {KEY.pseudonym("blog.example", author): author for author in (*authors, "Writer")}
    result = pseudonymise(batch, KEY).posts["text"][len(authors) + 1].as_py()
    return re.sub(r"u[0-9a-f]{10}", lambda match: "{" + names.get(match[0], "?") + "}", result)


@pytest.mark.parametrize(
    ("author", "text", "expected"),
    [
        ("Odile Varga", "@Odile Varga, yes", "@{}, yes"),
        ("Odile Varga", "@odilevarga yes", "@{} yes"),
        ("Odile Varga", "As Varga said, ODILE's kettle", "As {} said, {}'s kettle"),
        ("Odile Varga", "@Odi yes", "@{} yes"),
        ("Odile Varga", "Odi, that is so", "{}, that is so"),
        ("Odile Varga", "Odile Redon painted", "Odile Redon painted"),
        ("Odile K. Varga", "ask Odile Varga", "ask {}"),
        ("OdileVarga77", "ask Odile Varga", "ask {}"),
        ("odile_v", "ask u/odile_v or odile", "ask u/{} or {}"),
        ("Jörn", "Jorn, Joern or Jo\u0308rn", "{}, {} or {}"),
        ("Милана", "Спасибо Милане, МИЛАНА права", "Спасибо {}, {} права"),
        ("林小雨", "谢谢林小雨的回答", "谢谢{}的回答"),
        ("林小雨", "@林小雨你说得对", "@{}你说得对"),
        ("kettler", "谢谢kettler的回答", "谢谢{}的回答"),
        ("سعيد", "سلام سعید جان", "سلام {} جان"),
        ("Odile 🫖", "thanks Odile", "thanks {}"),
        ("Will", "Will it boil? It will.", "Will it boil? It will."),
        ("Will", "Will, I agree with Will. Thanks Will for it", "{}, I agree with {}. Thanks {} for it"),
        ("Will", "@will Will's kettle", "@{} {}'s kettle"),
        ("Mark Otter", "mark my words. Mark said so", "mark my words. {} said so"),
        ("me", "tell me, @me", "tell me, @{}"),
        ("Well...", "Well, it boils", "Well, it boils"),
        ("Don", "I said Don't", "I said Don't"),
        ("The Kettler", "So: The pot, said the Kettler", "So: The pot, said {}"),
        ("a.b", "ask a.b now", "ask {} now"),
        ("Q", "> Q wrote:\n> > Q wrote:\n> > Q is a letter", "> {} wrote:\n> > {} wrote:\n> > Q is a letter"),
        ("me", '[quote="me, post:2"]', '[quote="{}"]'),
        ("me", "Originally Posted by me\nYes", "Originally Posted by {}\nYes"),
    ],
)
def test_names_of_participants(author, text, expected):
    assert masked(text, author) == expected.replace("{}", "{" + author + "}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("> Zora Quill wrote:\n> Tea\n\nZora is right", "> {?} wrote:\n> Tea\n\n{?} is right"),
        ("@zquill, @Zora Quill: and @ЗораК", "@{?}, @{?}: and @{?}"),
        ("@Zora Quill is right, Quill says", "@{?} is right, {?} says"),
        ("@ZoraQ knows. Ask ZoraQ", "@{?} knows. Ask {?}"),
        ("On 3 May 2020, Zora Quill <z@mail.example> wrote:", "On 3 May 2020, {?} <[email]> wrote:"),
        ('@Override @import("std") @ 3GHz', '@Override @import("std") @ 3GHz'),
    ],
)
def test_names_of_people_who_wrote_nothing_in_the_thread(text, expected):
    assert masked(text) == expected


def test_a_shared_first_name_means_whoever_spoke_last():
    assert masked("Odile, no", "Odile Varga", "Odile Finch") == "{Odile Finch}, no"


def test_other_threads_show_which_names_are_ordinary_words():
    text = "a kettle boils.\nkettle, you are right"
    assert masked(text, "kettle") == "a {kettle} boils.\n{kettle}, you are right"
    others = [thread("other", ("Ann", "my kettle leaks"), ("Bo", "a kettle can"))]
    assert masked(text, "kettle", others=others) == "a kettle boils.\n{kettle}, you are right"


def test_somebody_who_is_mentioned_elsewhere_is_no_ordinary_word():
    others = [thread("other", ("Ann", "as zq9 put it"), ("Bo", "@zq9 and zq9 again"))]
    assert masked("so zq9 thinks", "zq9", others=others) == "so {zq9} thinks"


def test_a_word_that_is_used_far_more_in_its_owners_threads_is_a_name():
    others = [thread("other", *[("Ann", "as zq9 put it")] * 2), thread("own", *[("zq9", "so zq9 is me")] * 9)]
    assert masked("so zq9 thinks", "zq9", others=others) == "so {zq9} thinks"


@pytest.mark.parametrize(
    ("detail", "mask"),
    [
        *((each, "[email]") for each in ("z.q+1@mail.example.org", "zq [at] mail [dot] example", "zq@gmail")),
        *(
            (each, "[email]")
            for each in ("zq at mail dot com", "@zq@social.example", "zq@www.mail.example", "зора@почта.рф")
        ),
        *(
            (each, "[phone]")
            for each in ("+44 20 7946 0958", "(202) 555-0143", "202.555.0143", "+12025550143")
        ),
        *((each, "[phone]") for each in ("020 7946 0958", "01 99 00 12 34", "+1 (202) 555-0143", "555-0143")),
        *((each, "[ip]") for each in ("192.0.2.17", "2001:db8::8a2e:370:7334", "fe80::1")),
        *((f"https://{each}", "[link]") for each in ("forum.example/u/zq", "forum.example/member.php?u=7")),
        *((f"https://{each}", "[link]") for each in ("blog.example/a#comment-101", "192.0.2.17/admin")),
        *((f"https://{each}", "[link]") for each in ("code.example/ovarga/tea", "zq:secret@host.example/")),
    ],
)
def test_contact_details_are_masked(detail, mask):
    assert masked(f"Try {detail}.", "ovarga") == f"Try {mask}."


def test_any_number_counts_after_a_word_for_phone():
    assert masked("call me on 2025550143, 电话13800138000") == "call me on [phone], 电话[phone]"


@pytest.mark.parametrize(
    "text",
    [
        "On 2020-01-02 at 10:20:30, or 02.01.2020, in 1990-2020",
        "4294967296 and 3.1415926535 and 1 000 000 000 and x + 101058054",
        "version 1.2.3.4, 1.2.3.4.5, 300.1.2.3, std::vector and pages 100-2000",
        "ISBN 978-3-16-148410-0, see https://docs.example/2020/01/02/tea?id=2025550143",
    ],
)
def test_numbers_and_links_that_are_not_personal_stay(text):
    assert masked(text) == text


def test_no_column_keeps_a_name_or_a_comments_address():
    source = thread(
        "with-odile-varga",
        ("Odile Varga", "The spout is what matters most."),
        ("Bo", "> Odile Varga wrote:\n> The spout is what matters most.\n\nYes", 1),
        title="With Odile Varga",
    )
    source.posts[1] = replace(source.posts[1], author_id="odile-7", created_text="by Odile Varga, 1 May")
    public = rekey_posts(pseudonymise(batch_of(source), KEY), KEY)
    assert not re.search(
        "odile|varga|#comment|'10[012]'", str([public.posts.to_pylist(), public.threads.to_pylist()]), re.I
    )
    _, quoted, reply = public.posts.to_pylist()
    assert reply["parent_id"] == reply["quotes"][0]["post_id"] == quoted["post_id"]
    assert reply["quotes"][0]["author"] == quoted["author"]
    assert reply["text"].startswith(f"> {quoted['author']} wrote:")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:secret@blog.example/tea?p=1#comment-3", "https://blog.example/tea?p=1"),
        ("file:///home/someone/tea.html", None),
        ("https://blog.example/tea?to=zq%40mail.example", None),
    ],
)
def test_a_threads_address_goes_out_without_private_parts(url, expected):
    public = pseudonymise(batch_of(replace(thread("t", ("Ann", "Tea")), url=url)), KEY)
    assert (
        public.posts["url"].to_pylist() == [expected, None] and public.threads["url"][0].as_py() == expected
    )


def test_pseudonyms_hold_across_threads_but_not_sites_or_keys():
    batch = batch_of(
        *(thread(name, ("Ann", "Tea"), (None, "Tea"), site=name[0]) for name in ("a1", "a2", "b1"))
    )
    authors = pseudonymise(batch, KEY).posts["author"].to_pylist()
    assert authors[1] == authors[4] != authors[7] and authors[2] is None
    assert pseudonymise(batch, Key.random()).posts["author"][1].as_py() != authors[1]


def test_those_who_gave_no_name_share_no_pseudonym():
    public = pseudonymise(batch_of(thread("t", ("Anonymous", "> Guest wrote:\n> Tea\n\nAnonymous, no"))), KEY)
    post = public.posts.to_pylist()[1]
    assert (post["author"], post["text"]) == (None, "> Guest wrote:\n> Tea\n\nAnonymous, no")


def test_contacts_can_be_masked_alone():
    post = mask_contacts(batch_of(thread("t", ("Ann", "@Editor mail a@mail.example")))).posts.to_pylist()[1]
    assert (post["author"], post["text"]) == ("Ann", "@Editor mail [email]")


def test_the_environments_key_comes_before_the_folders_and_a_short_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    made = Key.create(tmp_path)
    assert Key.find(tmp_path).fingerprint == made.fingerprint
    assert not (tmp_path / KEY_FILE).stat().st_mode & 0o077
    monkeypatch.setenv(KEY_VARIABLE, "a key for the tests")
    assert Key.find(tmp_path).fingerprint == KEY.fingerprint
    monkeypatch.setenv(KEY_VARIABLE, "short")
    with pytest.raises(UsageError, match="too short"):
        Key.find(tmp_path)


@given(st.text())
def test_folding_keeps_each_character_in_its_place(text):
    assert len(fold(text)) == len(text)


@given(st.text(min_size=1, max_size=30).map(lambda name: " ".join(name.split())), st.text(max_size=40))
def test_any_name_leaves_its_header(name, text):
    if name and not name.startswith(">"):
        assert masked(f"> {name} wrote:\n> {text}", name).startswith("> {" + name + "} wrote:")
