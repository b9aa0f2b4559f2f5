import json
import os
import shutil
import time

import lxml.html
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import replytree
from replytree.model.baselines import Last
from replytree.model.persistence import Model
from replytree.pipeline.jobs.sample_blog import serving_sample_blog
from replytree.pipeline.report import sampling
from support.threads import invented_forum, thread_frame

MARKUP = "</script><img src=x onerror=\"document.title='taken'\"><!--"
LAST = Model(Last())


def embedded_threads(path):
    return json.loads(lxml.html.parse(path).find(".//script[@id='data']").text)["threads"]


def test_authors_are_pseudonyms_unless_real_names_are_asked_for(tmp_path):
    frame = thread_frame(
        [0, 1], authors=["Ottoline", "Ignatius", "Perpetua"], texts=["Hi", "Yes", "@Ignatius no"]
    )
    private = replytree.report(frame, tmp_path / "private.html").read_text(encoding="utf-8")
    assert not any(name in private for name in frame["author"])
    named = replytree.report(frame, tmp_path / "named.html", real_names=True)
    assert "Links by confidence" in private
    assert embedded_threads(named)[0]["author"] == list(frame["author"])


def test_a_large_input_is_sampled_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_POSTS", 50)
    forum = invented_forum(20)
    path = replytree.report(forum, tmp_path / "report.html", model=LAST)
    header = lxml.html.parse(path).find(".//header").text_content()
    assert f"{len(forum) - 20} comments in 20 threads" in header
    assert f"random sample of {len(embedded_threads(path))} threads" in header


def test_a_thread_longer_than_the_sample_is_cut_and_still_counted_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_POSTS", 5)
    path = replytree.report(thread_frame([0, 8, *range(2, 9)]), tmp_path / "report.html", model=LAST)
    header = lxml.html.parse(path).find(".//header").text_content()
    assert "9 comments" in header and "sample" in header
    assert embedded_threads(path)[0]["shown"] == [-1, 0, -1, 2, 3]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_flat_threads_keep_the_predictions_that_they_came_with(tmp_path, suffix):
    flat = replytree.reconstruct(thread_frame([None] * 3), method="first")
    getattr(flat, f"to_{suffix}")(tmp_path / f"in.{suffix}", index=False)
    path = replytree.report(tmp_path / f"in.{suffix}", tmp_path / "report.html", model=LAST)
    assert embedded_threads(path)[0]["guess"] == [-1, 0, 0, 0]


def test_a_crawled_dataset_shows_its_growth_and_the_sites_in_trouble(tmp_path):
    with serving_sample_blog() as url:
        replytree.crawl(url, tmp_path / "corpus", delay=0, max_threads=2)
        time.sleep(1)  # Runs are dated to the second.
        replytree.crawl(url, tmp_path / "corpus", delay=0)
        replytree.crawl(f"{url}no-such-page/", tmp_path / "corpus", delay=0)
    page = lxml.html.parse(replytree.report(tmp_path / "corpus", tmp_path / "report.html", model=LAST))
    points = page.xpath("//figure[.//h3='Threads over runs']//circle/title/text()")
    assert [point.rpartition(": ")[2] for point in (points[0], points[-1])] == ["2", "6"]
    assert not page.xpath("//h3[.='Accuracy against confidence']")
    assert "Last run, unreachable" in page.find(".//div[@aria-label='Sites']").text_content()


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    flags += ["disable-quic", "disable-sync", "no-first-run", *(["no-sandbox"] if os.geteuid() == 0 else [])]
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    frames = [
        thread_frame(
            [0, 1, 0, 2], texts=[MARKUP, "Kettles", MARKUP, "Teapots", "Cups"], authors=[MARKUP] * 5
        ),
        thread_frame([0, 1], texts=["چای سبز", "سه دقیقه", "ممنون"], thread_id="persian"),
    ]
    path = tmp_path_factory.mktemp("report") / "report.html"
    return replytree.report(pd.concat(frames).assign(site=MARKUP), path, model=LAST, real_names=True)


@pytest.fixture
def reader(browser, page):
    browser.set_window_size(1200, 900)
    browser.get(page.as_uri())
    yield browser
    assert browser.get_log("browser") == []


def listed(reader, selector=".post"):
    posts = reader.find_elements(By.CSS_SELECTOR, f"{selector}:not([hidden])")
    return [int(post.get_attribute("data-post")) for post in posts]


def press(reader, keys):
    webdriver.ActionChains(reader).send_keys(keys).perform()


def test_the_three_views_order_the_thread_and_wrong_links_are_marked(reader):
    assert listed(reader, ".post.wrong") == [3, 4]
    assert "True parent: the opening post" in reader.find_element(
        By.CSS_SELECTOR, ".post.wrong"
    ).get_attribute("textContent")
    press(reader, "2")
    assert listed(reader) == [0, 1, 2, 4, 3]
    assert len(reader.find_elements(By.CSS_SELECTOR, "#drawing .starter")) == 1
    press(reader, "1")
    assert listed(reader) == [0, 1, 2, 3, 4]


def test_the_keyboard_moves_and_folds(reader):
    press(reader, "2jjf")
    assert listed(reader) == [0, 1, 3]
    press(reader, "j")
    assert reader.switch_to.active_element.get_attribute("data-post") == "3"


def test_search_finds_a_thread_which_reads_right_to_left(reader):
    press(reader, "/دقیقه" + Keys.ENTER)
    assert reader.find_element(By.ID, "listed").text == "1 thread found"
    assert (
        reader.switch_to.active_element.find_element(By.TAG_NAME, "mark").get_attribute("textContent")
        == "دقیقه"
    )
    assert reader.find_element(By.ID, "posts").value_of_css_property("direction") == "rtl"


def test_markup_in_comments_names_and_sites_stays_text(reader):
    assert reader.find_elements(By.TAG_NAME, "img") == []
    assert reader.find_element(By.ID, "title").text == MARKUP
    assert reader.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_neither_page_overflows_a_phone(reader):
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    reader.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    for label in reader.find_elements(By.CSS_SELECTOR, "#pages label"):
        label.click()
        assert reader.execute_script("return document.documentElement.scrollWidth") <= 360
    reader.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
