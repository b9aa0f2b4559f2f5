"""The report's script, in Chromium and in Firefox, on invented threads."""

import time

import pandas as pd
import pytest

import replytree
from replytree.model.baselines import Last
from replytree.model.persistence import Model
from support import browsers
from support.browsers import ENTER, ESCAPE, TAB
from support.threads import invented_forum, thread_frame

MARKUP = "</script><img src=x onerror=\"document.title='taken'\"><!--"
PERSIAN = ["چای سبز", "u3f9a1c2b7d سه دقیقه می‌خواهم", "کد این است:\nif (a) {\n  b();\n}\nبا C++ بنویس"]
TOP = "node.getBoundingClientRect().top"


def long_thread():
    """Return 120 comments, of which the 60th is taller than a screen and the last answers it."""
    texts = [f"Remark {number}. " + "On and on. " * (number % 7 * 12) for number in range(121)]
    texts[60] = "A long one.\n" + "Line.\n" * 150 + "It ends on samovars."
    texts[90] = "I don’t know about crème."
    return thread_frame([*(number // 2 for number in range(119)), 60], texts=texts, thread_id="long")


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox], ids=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as opened:
        yield opened


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    texts = [MARKUP, "Kettles", MARKUP, "I don't like teapots", "Cups"]
    gap = thread_frame([0, 1], texts=["Gaps", "Soon gone", "An orphan"], thread_id="gap").drop(index=1)
    frames = [
        long_thread(),
        thread_frame([0, 1, 0, 2], texts=texts, authors=[MARKUP] * 5, thread_id="short"),
        thread_frame([0, 1], texts=PERSIAN, thread_id="persian"),
        gap,
    ]
    path = tmp_path_factory.mktemp("report") / "report.html"
    return replytree.report(pd.concat(frames).assign(site=MARKUP), path, model=Model(Last()), real_names=True)


@pytest.fixture
def page(browser, report):
    browser.resize(1280, 800)
    browser.visit(report.as_uri())
    yield browser
    assert browser.errors() == []


def choose(page, title):
    index = [text.startswith(title) for text in page.all("#threads a")].index(True)
    page.click(f"#threads li:nth-child({index + 1}) a")


def listed(page, selector=".post"):
    return page.all(f"#posts {selector}:not([hidden])", "Number(node.dataset.post)")


def focused(page):
    return page.value("Number(document.activeElement.closest('[data-post]').dataset.post)")


def card(post):
    return f"#posts [data-post='{post}']"


def scroll_to(page, post):
    """Scroll as a wheel would, which moves no focus, and wait for the address to follow."""
    for _ in range(3):
        page.one(card(post), f"scrollBy(0, {TOP} - 60)")
        page.settle()
    page.wait_for(f"location.hash.includes('post={post}')")


def starts_on_screen(page, selector):
    return page.one(".tools", "node.getBoundingClientRect().bottom") <= page.one(selector, TOP) < 700


def search(page, words):
    page.one("#search", f"node.value = {words!r}")
    page.one("#search", "node.focus()")
    page.press(ENTER)
    return page.one("#listed")


def test_the_three_views_order_the_thread_and_wrong_links_are_marked(page):
    choose(page, MARKUP)
    assert listed(page, ".post.wrong") == [3, 4]
    assert "True parent: the opening post" in page.one(".post.wrong")
    page.press("2")
    assert listed(page) == [0, 1, 2, 4, 3]
    assert len(page.all("#drawing .starter")) == 1
    page.press("1")
    assert listed(page) == [0, 1, 2, 3, 4]


def test_keys_move_and_fold_straight_after_choosing_a_thread(page):
    choose(page, MARKUP)
    page.press("2jjf")
    assert listed(page) == [0, 1, 3]
    page.press("j")
    assert focused(page) == 3
    page.press("?")
    assert page.one("#keys", "node.open")
    page.press(ESCAPE)


def test_keys_act_on_the_comment_reached_by_scrolling_or_by_tab(page):
    page.press("1jj")
    scroll_to(page, 40)
    page.press("j")
    assert focused(page) == 41
    page.press(TAB + TAB + TAB + "j")
    assert focused(page) == 44


def test_reload_and_a_change_of_view_keep_the_comment_where_it_was(page):
    scroll_to(page, 75)
    page.reload()
    assert page.one(card(75), TOP) == pytest.approx(60, abs=3)
    for view in "21":
        page.press(view)
        assert page.one(card(75), TOP) == pytest.approx(60, abs=3)


def test_a_comment_has_an_address_of_its_own(page):
    page.press("1")
    page.visit(page.one(f"{card(33)} .byline a", "node.href"))
    assert focused(page) == 33 and starts_on_screen(page, card(33))
    assert page.one("#view-flat", "node.checked")


def test_back_and_forward_restore_the_thread_the_place_and_the_controls(page):
    def shown():
        chosen = page.one("#threads [aria-current] span")
        return page.one("#title")[:8], chosen[:8], page.one("#views :checked", "node.value")

    scroll_to(page, 75)
    choose(page, "چای")
    assert page.value("scrollY") == 0
    page.press("1")
    page.go_in_history(-2)
    assert shown() == ("Remark 0", "Remark 0", "recovered")
    assert page.one(card(75), TOP) == pytest.approx(60, abs=3)
    page.go_in_history(2)
    assert shown() == ("چای سبز", "چای سبز", "flat")
    page.go("about:blank")
    page.go_in_history(-1)
    assert shown() == ("چای سبز", "چای سبز", "flat")


def test_an_address_from_another_report_is_said_to_be_unknown(page, report):
    page.visit(f"{report.as_uri()}#thread=0000&post=3&view=nonsense")
    assert not page.one("#not-here", "node.hidden")


def test_a_jump_to_a_long_post_shows_its_start_and_a_search_shows_its_match(page):
    page.press("2")
    scroll_to(page, 120)
    page.press("p")
    assert focused(page) == 60 and starts_on_screen(page, card(60))
    search(page, "samovar")
    assert starts_on_screen(page, "#posts mark")


@pytest.mark.parametrize(
    ("typed", "found", "marked"),
    [
        ("don't", "2 threads found", "don’t"),
        ("DON’T", "2 threads found", "don’t"),
        ("creme", "1 thread found", "crème"),
        ("دقيقه", "1 thread found", "دقیقه"),
        ("میخواهم", "1 thread found", "می‌خواهم"),
        ("می خواهم", "1 thread found", "می‌خواهم"),
        ("c++", "1 thread found", "C++"),
    ],
)
def test_search_matches_every_form_of_a_letter(page, typed, found, marked):
    assert search(page, typed) == found
    assert page.all("#posts mark") == [marked]


def test_the_next_match_leads_on_to_the_next_thread_and_round_again(page):
    search(page, "don't")
    visited = []
    for key in "nnN":
        page.press(key)
        visited.append((page.one("#title")[:8], focused(page)))
    assert visited == [(MARKUP[:8], 3), ("Remark 0", 90), (MARKUP[:8], 3)]


def test_a_search_that_finds_nothing_says_so_on_screen(page):
    assert search(page, "zither") == "0 threads found"
    assert 0 < page.one("#listed", TOP) < 400


def test_persian_runs_right_to_left_after_a_pseudonym_and_code_does_not(page):
    choose(page, "چای")
    assert page.all(f"{card(1)} .words p", "node.dir") == ["rtl"]
    assert page.all(f"{card(2)} .words p", "[node.dir, node.textContent]") == [
        ["rtl", "کد این است:"],
        ["ltr", "if (a) {\n  b();\n}"],
        ["rtl", "با C++ بنویس"],
    ]
    assert page.all(f"{card(2)} .words bdi") == ["C++"]


def test_a_placeholder_says_what_it_is(page):
    choose(page, "Gaps")
    assert "deleted or missing" in page.one(".placeholder") and not page.all(".placeholder .author")


def test_markup_in_comments_names_and_sites_stays_text(page):
    choose(page, MARKUP)
    assert page.one("#title") == MARKUP
    page.click("#pages label:has(#page-label)")
    assert page.all("img") == []
    assert page.value("performance.getEntriesByType('resource').length") == 0


def test_on_a_phone_nothing_overflows_and_the_toolbar_stays(page):
    page.resize(360, 700)
    scroll_to(page, 50)
    assert page.one(".tools", TOP) == 0
    for name in ("corpus", "label", "threads"):
        page.value("scrollTo(0, 0)")
        page.click(f"#pages label:has(#page-{name})")
        assert page.value("document.documentElement.scrollWidth <= innerWidth")


def test_labels_outlast_a_reload_and_their_download_is_scored_and_trained_on(browser, tmp_path):
    posts = invented_forum(4).drop(columns="parent_id")
    posts.to_csv(source := tmp_path / "flat.csv", index=False)
    browser.visit(replytree.report(source, tmp_path / "report.html").as_uri() + "#page=label")

    def asked():
        return browser.one("#asked .post", "Number(node.dataset.post)")

    assert browser.all("#label-page .why, #label-page .badge") == []
    first = asked()
    browser.press(ENTER + "os")
    browser.reload()
    assert browser.one("#progress").startswith("3 of ")
    browser.press("bbb")
    assert asked() == first
    assert browser.one("#candidates .post:has(.chosen)", "Number(node.dataset.post)") == first - 1

    browser.value("scrollTo(0, 0)")
    browser.click("#samples label:has(#sample-uncertain)")
    assert browser.all("#candidates .badge")
    browser.click("#candidates .post:last-child .pick")
    browser.click("#download")
    downloaded, deadline = browser.downloads / "labels.csv", time.monotonic() + 30
    while not (downloaded.exists() and downloaded.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    labels = pd.read_csv(downloaded)
    assert list(labels["sample"]) == ["random", "random", "uncertain"]
    assert labels["thread_id"].iloc[-1] not in set(labels["thread_id"][:2])
    assert set(replytree.evaluate(source, labels=downloaded).summary["comments"]) == {2}
    assert replytree.train(source, labels=downloaded).identity.startswith("default-")
