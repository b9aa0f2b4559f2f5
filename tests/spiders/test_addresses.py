import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, provisional
from hypothesis import strategies as st

from replytree.errors import UsageError
from replytree.spiders.html import addresses
from replytree.spiders.html.patterns import AddressPatterns
from replytree.spiders.options import SiteOptions

SITE = "https://example.org"


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "/viewtopic.php?f=2&t=7",
            "/viewtopic.php?t=7&f=2&highlight=",
            f"/viewtopic.php?f=2;t=7;sid={'ab' * 16}",
        ],
        ["/tea/", "/tea", "/tea/index.html", "/te%61/#top", f"/tea/?osCsid={'a1' * 13}"],
    ],
)
def test_the_spellings_of_an_address_have_one_key(spellings):
    assert len({addresses.lead_to(SITE + link).key for link in spellings}) == 1


@pytest.mark.parametrize(
    ("first", "later", "added"),
    [
        ("/viewtopic.php?f=3&t=7", "/viewtopic.php?start=3&t=7", (3,)),
        ("/viewtopic.php?f=3&t=11", "/bridge-t11-6.html", (6,)),
        ("/?topic=29.0", "/?topic=29.15", (15,)),
        ("/thread-7-1-1.html", "/thread-7-2-1.html", (2,)),
        ("/viewtopic.php?t=5", "/viewtopic.php?postdays=0&start=0&t=5", ()),
    ],
)
def test_a_later_page_adds_its_number_to_the_address(first, later, added):
    assert addresses.added_numbers(later, first) == added


def test_actions_are_told_by_whole_words():
    actions = ["/ucp.php?mode=login", "/a/feed", "/a?share=mail", "/printthread.php?t=1", "/user/ada"]
    threads = [
        "/login-forms-are-hard",
        "/2020/01/report-card",
        "/user/ada/7-tea",
        "/share/my-tea",
        "/?action=viewthread&t=1",
    ]
    assert [link for link in actions + threads if addresses.is_action(link)] == actions


def test_a_word_becomes_variable_where_many_have_stood():
    patterns = AddressPatterns(saved := {})
    names = ["tea", "milk", "sugar", "lemon", "honey"]
    for key in (f"/{kind}/{name}" for kind in ("topic", "member") for name in names):
        patterns.pattern_of(key, is_new=True)
    later = AddressPatterns(json.loads(json.dumps(saved)))
    keys = ["/topic/tea", "/topic/water", "/member/ada", "/topic/how-to-brew-t11-3.html", "/?topic=7.msg9"]
    assert list(map(later.pattern_of, keys)) == [
        "/topic/*",
        "/topic/*",
        "/member/*",
        "/topic/*-t#-#.html",
        "/?topic=#.msg#",
    ]


@given(provisional.urls() | st.text())
def test_any_address_has_a_pattern(url):
    key = addresses.page_key(url)
    assert AddressPatterns({}).pattern_of(key, is_new=True)
    assert addresses.added_numbers(key, key) == ()


def test_options_are_read_as_people_type_them():
    given = {"url": " WWW.Example.org/blog/#top", "since": "2026-03", "max_time": "1h 30min", "flat": "True"}
    options = SiteOptions.checked(given)
    assert (options.url, options.target) == ("https://www.example.org/blog/", "example.org/blog")
    assert (options.since, options.max_time, options.flat) == (datetime(2026, 3, 1, tzinfo=UTC), 5400, True)
    assert SiteOptions.checked(options.as_json()) == options


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"url": "file:///etc/hostname"}, "http or https"),
        ({"url": "not a url"}, "http or https"),
        ({"url": "https://me:secret@example.org"}, "password"),
        ({"max_thread": 3}, "did you mean 'max_threads'"),
        ({"max_threads": 0}, "from 1 up"),
        ({"since": "03/04/2026"}, "a date such as"),
        ({"max_time": "soon"}, "a duration"),
        ({"encoding": "base64"}, "name of an encoding"),
        ({"delay": "nan"}, "seconds"),
        ({"contact": "me\r\nCookie: x"}, "e-mail"),
    ],
)
def test_a_wrong_option_is_named(given, complaint):
    with pytest.raises(UsageError, match=complaint):
        SiteOptions.checked({"url": SITE} | given)


@given(st.sampled_from(["url", "since", "max_time", "timezone", "depth_cap"]), st.text(max_size=30))
def test_any_text_is_an_option_or_a_usage_error(name, text):
    try:
        options = SiteOptions.checked({"url": SITE, name: text})
    except UsageError as error:
        assert "\n" not in str(error)
    else:
        assert SiteOptions.checked(options.as_json()) == options


@pytest.mark.parametrize(
    ("later", "first", "is_paged"),
    [
        ("/kettles-t7-s15.html", "/kettles-t7.html", True),
        ("/threads/kettles.7/page-2", "/threads/kettles.7", True),
        ("/kettles-t8.html", "/kettles-t7.html", False),
        ("/threads/kettles.7/latest", "/threads/kettles.7", False),
    ],
)
def test_a_later_page_is_the_first_with_a_number_put_in(later, first, is_paged):
    assert addresses.adds_page_mark(later, first) == is_paged


def test_the_hash_in_a_copied_files_name_is_no_part_of_its_pattern():
    patterns = AddressPatterns({})
    keys = [f"/showthread{mark}.html?t=5" for mark in ("1a2b", "ffe0", "0412-2")]
    assert len({patterns.pattern_of(key, is_new=True) for key in keys}) == 1
    assert addresses.is_action("/newreply9c3d.html?p=5")
