import re

from support import run_command
from support.blog import Blog
from support.clusters import free_port
from support.crawls import serve_all
from support.mock_server import Reply, serve
from support.recipes import crawl_recipe, forum
from support.threads import invented_forum
from support.wordpress import real_wordpress

FAILING = {
    "blocked": lambda call: None if call.path == "/robots.txt" else Reply("Forbidden", 403),
    "robots_refused": {"/robots.txt": "User-agent: *\nDisallow: /"},
    "unreachable": lambda call: None if call.path == "/robots.txt" else Reply("Broken", 500),
    "rate limited": lambda _call: Reply("Later", 429, {"Retry-After": 86400}),
}


def test_forty_sites_finish_and_the_five_that_fail_are_named(project):
    with serve_all(*FAILING.values(), *(Blog.of(2) for _ in range(35))) as servers:
        urls = [f"http://127.0.0.1:{free_port()}", *(server.url for server in servers)]
        project.write(crawl_recipe(urls) + "[validate]\n[publish]\n")
        result = run_command("run", project.recipe)

    assert result.returncode == 3
    for output in (result.stdout, result.stderr):
        assert set(re.findall(r"http://[\d.]+:\d+", output)) == set(urls[:5])
    [record] = project.records()
    outcomes = [site["outcome"] for site in record["stages"]["crawl"]["details"]["sites"]]
    assert outcomes[:4] == ["unreachable", "blocked", "robots_refused", "unreachable"]
    assert outcomes[5:] == ["ok"] * 35
    assert record["stages"]["publish"]["details"]["threads"] == 70


def test_a_weekly_crawl_waits_unless_it_failed_or_has_a_new_site(project):
    site = {"answer": FAILING["blocked"]}
    with serve(lambda call: site["answer"](call)) as server, serve(forum(1), "127.0.0.2") as added:
        project.write(crawl_recipe([server.url], every="week") + "[validate]\n")
        record = project.run("2030-01-07")
        assert (record.status, record.stages["validate"].summary) == ("failed", "the dataset has no threads")
        site["answer"] = forum(2)
        assert project.stages_done("2030-01-08") == ["crawl", "validate"]
        assert project.run("2030-01-13").stages["crawl"].summary == "not due until 2030-01-14"
        project.write(crawl_recipe([server.url, added.url], every="week"))
        assert project.run().threads == 3


def test_the_report_follows_a_sites_health(project):
    site = {"answer": forum(2)}
    with serve(lambda call: site["answer"](call)) as server:
        project.write(crawl_recipe([server.url]) + "[report]\n")
        project.run()
        assert "blocked" not in (project.output / "report.html").read_text()
        site["answer"] = FAILING["blocked"]
        assert project.run().stages["report"].status == "done"
    assert "blocked" in (project.output / "report.html").read_text()


def test_nightly_runs_against_a_real_wordpress(project, tmp_path):
    invented_forum(25).assign(title="Invented").to_parquet(corpus := tmp_path / "corpus.parquet")
    # Always answering the latest comment is a worse model than the bundled one.
    stages = '[validate]\n[train]\nmethod = "last"\n[reconstruct]\n[publish]\nevery = "month"\n'
    with real_wordpress(corpus, tmp_path) as site:
        project.write(crawl_recipe([site.url]) + stages)
        runs = [project.run("2030-01-07")]
        for day in ("2030-01-08", "2030-02-01"):
            site.comment(int(next(iter(site.loaded["posts"]))), f"Added on {day}.")
            runs.append(project.run(day))
        assert project.stages_done("2030-03-01") == ["crawl"]

    first = len(site.loaded["comments"])
    assert [(run.status, run.comments - first) for run in runs] == [("done", 0), ("done", 1), ("done", 2)]
    assert [run.stages["train"].details["promoted"] for run in runs] == [False] * 3
    assert project.releases() == ["2030-01-07", "2030-02-01"]
    assert runs[2].stages["publish"].details["comments"] == first + 2
    assert "Added on 2030-02-01." in set(project.reconstructed()["text"])
