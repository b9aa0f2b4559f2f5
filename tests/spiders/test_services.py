"""The API spiders against stand-ins on loopback. One crawl serves all six, as each costs a process."""

import gzip
import json
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pandas as pd
import pytest

import replytree
from replytree.outcomes import Outcome
from support import data_path, services
from support.mock_server import Reply, serve
from support.service_servers import Algolia, Blogger, Discourse, Disqus, Guardian, Lemmy, Lemmy1, page
from support.services import Comment, Discussion, discussion

NAMES = ("discourse", "hackernews", "lemmy", "blogger", "guardian", "disqus")
ARTICLE = "On kettles. And then a good deal more than a summary holds, on pots and on cups."
COLUMNS = ["thread_id", "post_id", "parent_id", "author", "created_at", "text", "deleted"]


@pytest.fixture(scope="module", autouse=True)
def recent_talks_and_a_key():
    """Hacker News is checked only for stories that are still open."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(services, "START", datetime.now(UTC).replace(microsecond=0) - timedelta(days=1))
        patch.setenv("DISQUS_API_KEY", Disqus.key)
        yield


@contextmanager
def all_services(talks):
    """Hosts that are claimed by their address are never fetched; `api_url` takes their place."""
    algolia, guardian, disqus = Algolia(talks), Guardian(talks), Disqus(talks)

    def api(call):
        if call.path.startswith(("/items", "/search")):
            return algolia(call)
        return disqus(call) if call.path.endswith(".json") else guardian(call)

    with ExitStack() as stack:
        answers = (api, Discourse(talks), Lemmy(talks), Blogger(talks), guardian)
        shared, forum, lemmy, blog, news = (stack.enter_context(serve(answer)) for answer in answers)
        urls = [forum.url, "news.ycombinator.com", lemmy.url, blog.url, f"{news.url}/tea", "tea.disqus.com"]

        def crawl(output, paths=("",) * 6, **options):
            addresses = [url + path for url, path in zip(urls, paths, strict=True)]
            report = replytree.crawl(addresses, output, delay=0, api_url=shared.url, **options)
            return SimpleNamespace(
                sites={site.platform: site for site in report.sites}, posts=replytree.load(output)
            )

        yield crawl


def comments_of(run, name):
    """For each discussion, its comments' ids, parents and texts."""
    found = {}
    site = {"guardian": "theguardian.com"}.get(name, run.sites[name].site)
    for thread_id, posts in run.posts[run.posts["site"] == site].groupby("thread_id"):
        root, *comments = posts.fillna({"parent_id": ""}).itertuples()
        found[int(thread_id.rpartition("/")[2])] = {
            int(post.post_id): (
                None if post.parent_id in ("", root.post_id) else int(post.parent_id),
                post.text,
            )
            for post in comments
            if not post.deleted
        }
    return found


def comments_in(talks):
    return {talk.id: {post.id: (post.parent, post.text) for post in talk.live} for talk in talks.values()}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("services")
    talks = {number: discussion(number, 310 if number == 30 else 3) for number in range(1, 53)}
    made = {}
    with all_services(talks) as crawl:

        def run(name, output="dataset", **options):
            made[name] = crawl(folder / output, **options)
            made[name].expected = comments_in(talks)

        run("part", max_threads=7, warc=True)
        run("first", warc=True)
        made["first"].archived = replytree.load(sorted(folder.glob("dataset/**/*.warc*")))
        run("again")
        talks[2].comments.append(Comment(90_000, 2003, "A late reply."))
        talks[53] = discussion(53, 2)
        run("changed")
        talks[5].comments[0].text = "Edited."
        talks[6].comments[1].deleted = True
        del talks[7]
        run("refreshed", refresh=True)
        paths = ("/t/kettles/3/2", "/item?id=3003", "/post/3", "/2020/03/3.html", "/2020/mar/01/3", "")
        run("single", "single", paths=paths, max_threads=2)
    return SimpleNamespace(folder=folder, **made)


@pytest.mark.parametrize("name", NAMES)
class TestEveryService:
    def test_a_limited_run_and_the_next_get_every_comment(self, runs, name):
        assert len(comments_of(runs.part, name)) == 7
        assert comments_of(runs.first, name) == runs.first.expected
        assert runs.first.sites[name].outcome == Outcome.OK

    def test_a_rerun_reads_no_thread(self, runs, name):
        assert runs.again.sites[name].threads_read == 0
        assert runs.again.sites[name].requests <= 7

    def test_a_rerun_reads_only_a_new_thread_and_an_old_one_with_a_new_reply(self, runs, name):
        assert comments_of(runs.changed, name) == runs.changed.expected
        assert runs.changed.sites[name].threads_read == 2

    def test_a_refresh_brings_edits_and_deletions(self, runs, name):
        assert comments_of(runs.refreshed, name) == runs.refreshed.expected


@pytest.mark.parametrize("name", NAMES[:-1])
def test_a_threads_address_gives_only_that_thread(runs, name):
    assert comments_of(runs.single, name) == {3: runs.single.expected[3]}


def test_the_archive_imports_as_it_was_crawled(runs):
    crawled, archived = (
        posts[COLUMNS].sort_values(COLUMNS[:2], ignore_index=True)
        for posts in (runs.first.posts, runs.first.archived)
    )
    assert archived.equals(crawled)


def test_the_disqus_key_is_stored_nowhere(runs):
    for path in filter(lambda path: path.is_file(), runs.folder.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert Disqus.key.encode() not in content, path


class Weekly(Discussion):
    @property
    def last_time(self):
        return services.START - timedelta(weeks=101 - self.id)


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """The report, posts and server of each of some unusual sites."""
    long_talks = {number: discussion(number, 65) for number in (1, 2, 3, 4)}
    guardian, disqus = Guardian(long_talks, linear=(1,)), Disqus(long_talks)
    old_lemmy = Lemmy({number: discussion(number, 0) for number in range(1, 52)}, has_cursors=False)
    old_lemmy.talks[1].comments = [Comment(number) for number in range(100, 5170)]
    throttled = [Reply({"error": "rate_limit_error"}, 400)]
    embed = page(body="<script>s.src = 'https://tea.disqus.com/embed.js'</script>")
    many = {number: discussion(number, 120 if number == 130 else 0) for number in range(1, 131)}
    # A week lies between one topic and the next.
    weekly = {number: Weekly(number) for number in range(1, 101)}
    blog = Blogger({1: discussion(1, 2)})

    def short_feed(call):
        if call.path.endswith(".html"):
            return page(body=f"<article><h1>Kettles</h1><p>{ARTICLE}</p></article>")
        reply = blog(call)
        for entry in reply["feed"]["entry"] if "/posts/" in call.path else ():
            entry["summary"] = entry.pop("content")
        return reply

    sites = {
        "lemmy 1": (Lemmy1(many), ""),
        "lemmy 1 without v4": (Lemmy1(many, has_v4=False), ""),
        "long list": (Discourse(weekly, last_page=1), "/hot"),
        "short feed": (short_feed, ""),
        "category": (Discourse(long_talks, "/en/tea", mega_from=50), "/en/tea/c/tea/4"),
        "old lemmy": (
            lambda call: throttled.pop() if throttled and "comment" in call.path else old_lemmy(call),
            "",
        ),
        "closed lemmy": (
            lambda call: "User-Agent: *\nDisallow: /api" if "robots" in call.path else Lemmy({})(call),
            "",
        ),
        "no feeds": (lambda call: Reply(status=401) if "/feeds" in call.path else Blogger({})(call), ""),
        "linear": (guardian, "/tea/2020/mar/01/1"),
        "embed": ({"/post/2": embed}, "/post/2"),
    }
    folder = tmp_path_factory.mktemp("unusual")
    with ExitStack() as stack:
        api = stack.enter_context(
            serve(lambda call: disqus(call) if ".json" in call.path else guardian(call))
        )
        servers = {name: stack.enter_context(serve(answer)) for name, (answer, _) in sites.items()}
        urls = {name: servers[name].url + (path or "/") for name, (_, path) in sites.items()}
        reports = replytree.crawl(list(urls.values()), folder, delay=0, api_url=api.url).sites
    by_url = {report.url: report for report in reports}
    return SimpleNamespace(
        reports={name: by_url[url] for name, url in urls.items()},
        posts=replytree.load(folder),
        threads=pd.read_parquet(folder / "threads"),
        servers=servers,
    )


def posts_under(unusual, prefix):
    return unusual.posts[unusual.posts["thread_id"].str.startswith(prefix)]


def test_a_discourse_category_in_a_folder_with_topics_too_long_to_list(unusual):
    forum = f"{unusual.reports['category'].site}/en/tea"
    assert dict(posts_under(unusual, forum).groupby("thread_id").size()) == {
        f"{forum}/2": 66,
        f"{forum}/4": 66,
    }


def test_an_old_lemmy_that_throttles_and_a_thread_past_the_last_page(unusual):
    report = unusual.reports["old lemmy"]
    assert (report.outcome, report.threads, report.comments) == (Outcome.OK, 51, 5070)


def test_lemmy_1_is_read_whole_through_v4_and_never_called_whole_through_v3(unusual):
    whole, cut = unusual.reports["lemmy 1"], unusual.reports["lemmy 1 without v4"]
    assert (whole.outcome, whole.threads, whole.comments) == (Outcome.OK, 130, 120)
    assert posts_under(unusual, whole.site)["created_at"].notna().all()
    assert (cut.outcome, cut.finished) == (Outcome.INCOMPLETE, False)


def test_a_discourse_list_goes_on_past_its_last_page_and_gives_untranslated_topics(unusual):
    report = unusual.reports["long list"]
    assert (report.threads, report.finished) == (100, True)
    threads = unusual.threads[unusual.threads["site"] == report.site]
    assert (set(threads["title"]), set(threads["section"])) == ({"Kettles"}, {"Tea"})


def test_a_blogger_feed_of_summaries_takes_the_article_from_its_page(unusual):
    report = unusual.reports["short feed"]
    assert (report.outcome, posts_under(unusual, report.site)["text"].iloc[0]) == (Outcome.OK, ARTICLE)


def test_a_closed_api_is_left_to_the_html_spider(unusual):
    assert not any(path.startswith("/api") for path in unusual.servers["closed lemmy"].paths)
    assert [unusual.reports[name].platform for name in ("closed lemmy", "no feeds")] == ["html", "html"]


def test_a_guardian_discussion_from_before_threading(unusual):
    posts = posts_under(unusual, "theguardian.com")
    assert (len(posts), posts["parent_id"].count()) == (66, 0)
    assert "On kettles" in posts["text"].iloc[0]


def test_a_page_that_embeds_disqus_gives_its_thread(unusual):
    assert set(posts_under(unusual, "tea.disqus.com")["thread_id"]) == {"tea.disqus.com/2"}


def test_a_real_discourse_topic_that_loses_a_post_between_requests(tmp_path):
    topic = json.loads(data_path("exports", "discourse", "urho3d_5864.json").read_bytes())
    posts, mock = topic["post_stream"]["posts"], Discourse({})

    def answer(call):
        if call.path == "/t/5864.json":
            return topic | {"post_stream": topic["post_stream"] | {"posts": posts[:20]}}
        if wanted := call.queries.get("post_ids[]"):
            return {"post_stream": {"posts": [post for post in posts[:-2] if str(post["id"]) in wanted]}}
        return mock(call)

    with serve(answer) as server:
        (site,) = replytree.crawl(f"{server.url}/t/5864", tmp_path, delay=0).sites
    assert (site.outcome, site.comments) == (Outcome.INCOMPLETE, 335)


@pytest.mark.parametrize(
    ("key", "words", "threads"),
    [("", "DISQUS_API_KEY", 0), ("wrong-key", "Invalid API key SECRET", 0), (Disqus.key, "hourly limit", 2)],
)
def test_disqus_refusals_are_named_and_keep_what_was_read(key, words, threads, tmp_path, monkeypatch):
    monkeypatch.setenv("DISQUS_API_KEY", key)
    mock = Disqus({number: discussion(number, 3) for number in range(1, 9)}, allowance=4)
    with serve(lambda call: mock(call) if ".json" in call.path else None) as api:
        (site,) = replytree.crawl("tea.disqus.com", tmp_path, delay=0, api_url=api.url).sites
    assert (site.outcome, site.threads) == (Outcome.BLOCKED, threads)
    assert words in site.detail
