import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

import replytree
from replytree.pipeline.crawl import SiteOptions, run_history
from replytree.pipeline.crawl.state import thread_ids_of
from replytree.pipeline.distributed.scrapyd.client import Node
from replytree.pipeline.distributed.scrapyd.dispatch import assign_sites, gather_leftovers
from replytree.pipeline.distributed.scrapyd.partitions import Partition
from replytree.pipeline.store import Dataset, DatasetWriter
from support import CHECKOUT
from support.clusters import free_port, scrapyd_nodes, wait_until
from support.crawls import contents, serve_all
from support.invented import store, thread
from support.mock_server import serve
from support.recipes import crawl_recipe, forum
from support.services import Comment, discussion


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with scrapyd_nodes(tmp_path_factory.mktemp("scrapyd")) as started:
        yield [node.address for node in started]


@pytest.fixture
def forums():
    return [forum(6) for _ in range(2)]


@pytest.fixture
def servers(forums):
    with serve_all(*forums) as started:
        yield started


def urls_of(servers):
    return [server.url for server in servers]


def assert_equals_local_crawl(project, servers, **options):
    replytree.crawl(urls_of(servers), local := project.output / "local", delay=0, **options)
    assert contents(project.dataset) == contents(local)
    assert not (project.output / ".parts").exists()


def count_committed(project, server):
    """Of the first part's threads."""
    part = project.output / ".parts" / "part-0" / "dataset"
    return len(thread_ids_of(part, [SiteOptions(url=server.url)])) if server.calls else 0


def test_sites_under_one_rate_limit_share_a_node():
    hosts = [
        "a.blogs.example",
        "one.example",
        "b.blogs.example",
        "two.example",
        "three.example",
        "four.example",
    ]
    sites = [
        SiteOptions(url=f"https://{host}/", platform="disqus" if host == "one.example" else None)
        for host in hosts
    ]
    shares = assign_sites(sites, 3, {"https://three.example/": "disqus"})
    assert [[site.target for site in share] for share in shares] == [
        ["a.blogs.example", "b.blogs.example"],
        ["one.example", "three.example"],
        ["two.example", "four.example"],
    ]


def test_nodes_get_the_widget_profiles_and_give_back_what_they_learn(tmp_path):
    def profiles(dataset):
        return {path.stem: path.read_text() for path in (dataset / "widgets").iterdir()}

    parts = {host: Partition(tmp_path / host) for host in ("a.example", "b.example")}
    with DatasetWriter(tmp_path / "dataset") as writer:
        (writer.folder / "widgets").mkdir()
        (writer.folder / "widgets" / "a.example.toml").write_text("# old")
        for host, part in parts.items():
            part.fill(writer, [SiteOptions(url=f"https://{host}/")])
            assert profiles(part.dataset) == {"a.example": "# old"}
            (part.dataset / "widgets" / f"{host}.toml").write_text("# learned")
        for part in parts.values():
            part.gather(writer)
    assert profiles(writer.folder) == {"a.example": "# learned", "b.example": "# learned"}


def test_two_nodes_give_a_local_runs_dataset_and_keep_it_up_to_date(project, nodes, forums, servers):
    project.write(crawl_recipe(urls_of(servers), nodes=nodes, warc=True, refresh=True))
    assert project.run().stages["crawl"].summary == "12 new threads, 60 new comments"
    for node in nodes:
        assert json.load(urlopen(f"{node}/daemonstatus.json"))["finished"] == 1

    forums[0].talks[7] = discussion(7, 3)
    forums[0].talks[1].comments.append(Comment(1500, 1002, "A late word.", "Zuleika"))
    del forums[1].talks[2]
    replytree.forget(project.dataset, thread=f"{servers[1].url.removeprefix('http://')}/3")
    assert project.run().stages["crawl"].summary == "1 new thread, 4 new comments"

    del forums[1].talks[3]
    assert_equals_local_crawl(project, servers)
    assert len(run_history(project.dataset)) == len(list(project.dataset.glob("warc/*.warc.gz"))) == 4


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "shut down"])
def test_a_node_lost_midway_hands_its_site_to_the_other(project, nodes, servers, tmp_path, caplog, stop):
    with scrapyd_nodes(tmp_path, 1) as [doomed], ThreadPoolExecutor() as pool:
        project.write(
            crawl_recipe(urls_of(servers), nodes=[doomed.address, nodes[0]], delay=0.6, max_threads=5)
        )
        running = pool.submit(project.run)
        wait_until(lambda: count_committed(project, servers[0]) or running.done())
        os.killpg(doomed.process.pid, stop)
        assert count_committed(project, servers[0]) < 5
        assert running.result().status == "done"
    assert f"{doomed.address} does not answer; trying {nodes[0]}" in caplog.text
    # The first thread was committed before the loss. One that was in flight is rightly fetched again.
    fetched = [path for path in servers[0].paths if path.startswith("/t/")]
    assert fetched.count(fetched[0]) == 1
    assert_equals_local_crawl(project, servers, max_threads=5)


def test_a_crawl_that_outlives_its_scrapyd_is_not_doubled(project, nodes, servers, tmp_path):
    with scrapyd_nodes(tmp_path, 1) as [doomed], ThreadPoolExecutor() as pool:
        project.write(crawl_recipe([servers[0].url], nodes=[doomed.address, nodes[0]], delay=0.3))
        running = pool.submit(project.run)
        wait_until(lambda: servers[0].calls or running.done())
        doomed.process.kill()
        assert running.result().threads == 6
    assert len(servers[0].paths) == len(set(servers[0].paths))


def test_what_nodes_fetched_for_a_killed_run_is_gathered_by_the_next(project, nodes, servers):
    project.write(crawl_recipe([servers[0].url], nodes=nodes, delay=0.3))
    with subprocess.Popen([sys.executable, "-m", "replytree.cli", "run", project.recipe]) as killed:
        wait_until(lambda: servers[0].calls or killed.poll() is not None)
        killed.kill()
    project.write(crawl_recipe([servers[0].url]))
    record = project.run()
    assert (record.threads, record.stages["crawl"].summary) == (6, "0 new threads, 0 new comments")
    assert servers[0].paths.count("/t/6.json") == 1


def test_leftovers_from_before_a_forget_are_dropped(project, monkeypatch):
    def cut_off(jobs):
        store(jobs[0].part.dataset, thread("fetched", site="127.0.0.1:9"))
        raise KeyboardInterrupt

    project.add([thread("old", ("Zuleika", "Marmalade belongs on toast."), site="127.0.0.1:9")])
    project.write(crawl_recipe(["http://127.0.0.1:9/"], nodes=["http://127.0.0.1:9"]))
    monkeypatch.setattr("replytree.pipeline.distributed.scrapyd.dispatch._wait_for", cut_off)
    with pytest.raises(KeyboardInterrupt):
        project.run()
    holders = replytree.forget(project.dataset, author="Zuleika").holders
    assert "part-0" in str(holders)
    gather_leftovers(project.dataset, project.output / ".parts")
    assert Dataset(project.dataset).threads()["thread_id"].to_pylist() == ["old"]
    assert not (project.output / ".parts").exists()


def test_a_job_that_cannot_start_gives_the_nodes_own_reason(project, nodes, servers, monkeypatch):
    monkeypatch.setattr("replytree.spiders.job.version", lambda _name: "0.0.1")
    project.write(crawl_recipe([servers[0].url], nodes=nodes[:1]))
    crawl = project.run().stages["crawl"]
    assert crawl.status == "failed"
    assert "ended early: the job needs replytree 0.0.1, but this machine has" in crawl.summary
    assert not servers[0].calls


def test_nodes_that_are_down_or_are_not_scrapyd_are_named(project, servers, caplog):
    down = f"http://127.0.0.1:{free_port()}"
    with serve({}) as other:
        project.write(crawl_recipe([servers[0].url], nodes=[down, other.url]))
        summary = project.run().stages["crawl"].summary
    assert f"{down} does not answer" in caplog.text
    assert summary.startswith("no node crawled 127.0.0.1")
    assert f"{other.url} does not answer as Scrapyd" in summary


def test_a_nodes_password_comes_from_netrc(project, servers, tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(netrc := tmp_path / "netrc"))
    with scrapyd_nodes(tmp_path, 1, "username = me\npassword = invented\n") as [node]:
        project.write(crawl_recipe([servers[0].url], nodes=[node.address]))
        assert "needs a user name and password" in project.run().stages["crawl"].summary
        netrc.write_text("machine 127.0.0.1 login me password invented\n")
        assert project.run().threads == 6


def test_a_checkout_deploys_with_scrapys_own_tool(nodes, servers, tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "build", "tests", "docs", "*.egg-info")
    checkout = shutil.copytree(CHECKOUT, tmp_path / "checkout", ignore=ignored)
    configuration = checkout / "scrapy.cfg"
    configuration.write_text(configuration.read_text().replace("http://localhost:6800", nodes[1]))
    assert nodes[1] in configuration.read_text()
    subprocess.run(
        [sys.executable, "-m", "scrapyd_client.deploy", "-v", "checkout"],
        cwd=checkout,
        check=True,
        timeout=300,
    )

    job = {"url": servers[0].url, "delay": 0, "output": tmp_path / "crawled"}
    form = urlencode(job | {"project": "replytree", "spider": "auto", "_version": "checkout"})
    answer = json.load(urlopen(f"{nodes[1]}/schedule.json", form.encode()))
    wait_until(lambda: not Node(nodes[1]).is_busy_with(answer["jobid"]))
    assert len(Dataset(job["output"]).threads()) == 6
