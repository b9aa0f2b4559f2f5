import json
import re
import time

import lxml.html
import numpy as np
import pandas as pd
import pytest

import replytree
from replytree.model.baselines import Last
from replytree.model.persistence import Model
from replytree.model.threads import Prediction
from replytree.pipeline.jobs.sample_blog import serving_sample_blog
from replytree.pipeline.report import sampling
from support.threads import invented_forum, thread_frame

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


def corpus_page(frame, tmp_path, **options):
    path = replytree.report(frame, tmp_path / "report.html", **options)
    return lxml.html.parse(path).find(".//div[@id='corpus-page']")


def words_of(node):
    return " ".join(node.text_content().split())


def chart(page, title):
    (figure,) = page.xpath(f".//figure[.//h3='{title}']")
    return figure


def method_rows(page):
    return [[words_of(cell) for cell in row] for row in page.xpath(".//div[@aria-label='Methods']//tr[td]")]


@pytest.fixture(scope="module")
def forum():
    posts = invented_forum(27)
    return posts.assign(split=np.where(pd.factorize(posts["thread_id"])[0] < 3, "test", "train"))


@pytest.fixture(scope="module")
def trained_page(forum, tmp_path_factory):
    return corpus_page(forum, tmp_path_factory.mktemp("report"), model=replytree.train(forum))


def test_scores_and_confidences_leave_out_the_threads_that_were_trained_on(forum, trained_page):
    unseen = (forum["split"] == "test").sum() - 3
    scored = words_of(trained_page.find(".//p[@id='scored']"))
    assert f"{unseen} true links in 3 threads" in scored and "Left out: 24 threads" in scored
    assert f"From {unseen} predicted links in 3 threads" in words_of(
        chart(trained_page, "Links by confidence")
    )


def test_the_papers_methods_are_scored_when_the_input_has_a_split(trained_page):
    assert [row[0] for row in method_rows(trained_page)][1:3] == [
        "SLARTS (Balali et al.), trained on 24 other threads of the sample",
        "ThreadRecon (Aumayr et al.), trained on 24 other threads of the sample",
    ]


def test_nothing_is_scored_when_every_thread_was_trained_on(tmp_path):
    forum = invented_forum(4)
    page = corpus_page(forum, tmp_path, model=replytree.train(forum))
    assert method_rows(page) == []
    assert "trained on all 4 threads" in words_of(page)


def test_every_chart_names_its_axes_and_its_basis_and_keeps_to_the_possible(trained_page):
    figures = trained_page.findall(".//figure")
    assert len(figures) >= 10
    for figure in figures:
        assert re.search(r"From [\d,]+ [a-z ]+ in [\d,]+ threads?", words_of(figure.find("figcaption")))
        assert figure.xpath(".//text[@transform]/text()")
        assert all(float(tick[:-1]) <= 100 for tick in figure.xpath(".//text/text()") if tick.endswith("%"))
    hours = chart(trained_page, "When threads begin").xpath(".//text[@y='166']/text()")
    assert hours == ["0", "6", "12", "18", "24"]


def test_a_figure_that_rests_on_a_few_comments_is_withheld_and_missing_rows_are_explained(tmp_path):
    # Only the first two comments have a known path to the root.
    page = corpus_page(thread_frame([0, 1, None, *range(3, 30)]), tmp_path, model=LAST)
    assert method_rows(page)[0][1:3] == ["100%29 comments", "too few2 comments"]
    assert "fewer than 20 threads to train them on" in words_of(page)


def test_rare_errors_count_in_the_chart_of_accuracy_against_confidence(tmp_path, monkeypatch):
    def predict(self, threads):
        parents = np.where(threads.position > 0, np.arange(len(threads.position)) - 1, -1)
        return Prediction(parents, np.where(threads.position > 38, 0.3, 0.95))

    monkeypatch.setattr(Last, "predict", predict)
    page = corpus_page(thread_frame([*range(38), 0, 0]), tmp_path, model=LAST)
    points = chart(page, "Accuracy against confidence").xpath(".//g[1]//title/text()")
    assert sorted(point.rpartition(": ")[2] for point in points) == ["100%", "90%"]


def test_articles_with_a_date_alone_have_no_time_of_day(tmp_path):
    frame = thread_frame([0, 1, 2])
    frame["created_at"] = pd.to_datetime(
        ["2020-05-01 00:00", *(f"2020-05-01 15:0{n}" for n in "123")], utc=True
    )
    page = corpus_page(frame, tmp_path, model=LAST)
    assert {"When threads begin", "How fast comments come"}.isdisjoint(page.xpath(".//h3/text()"))
    assert embedded_threads(tmp_path / "report.html")[0]["time"][:2] == ["2020-05-01", "2020-05-01 15:01"]


def test_ids_that_hold_a_name_do_not_reach_the_page(tmp_path):
    frame = thread_frame([None, None], texts=["Why?", "So.", "No."], thread_id="asked-by-ottoline")
    frame["post_id"] = ["7", "8", "c-Ottoline-2020"]
    path = replytree.report(frame, tmp_path / "report.html", model=LAST)
    assert "ttoline" not in path.read_text(encoding="utf-8")
    assert embedded_threads(path)[0]["postId"][:2] == ["7", "8"]


def test_an_author_whose_threads_are_not_in_the_sample_is_still_not_named(tmp_path):
    discussed = thread_frame([0], texts=["Tea", "I agree with what Ottoline Varga wrote."])
    unanswered = thread_frame([], thread_id="other", authors=["Ottoline Varga"])
    path = replytree.report(pd.concat([discussed, unanswered]), tmp_path / "report.html", model=LAST)
    (thread,) = embedded_threads(path)
    assert re.fullmatch(r"I agree with what u\w{10} wrote.", thread["text"][1])


def test_another_programs_reasons_are_not_shown_as_they_may_hold_names(tmp_path):
    flat = thread_frame([None] * 2, authors=["Ottoline", "Ignatius", "Perpetua"]).assign(
        predicted_parent_id=[None, "p0", "p0"], reason=[None, "thanks Ottoline", None]
    )
    path = replytree.report(flat, tmp_path / "report.html", model=LAST)
    assert embedded_threads(path)[0]["guess"] == [-1, 0, 0]
    assert "Ottoline" not in path.read_text(encoding="utf-8")
    with pytest.raises(replytree.ReplytreeError, match="probabilities from 0 to 1"):
        replytree.report(flat.assign(confidence="high"), path, model=LAST)
