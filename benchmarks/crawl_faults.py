"""Check that twenty kills, and a server that fails a fifth of requests, end equal to a clean crawl.

python benchmarks/crawl_faults.py DATA
"""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.crawls import contents, unreliable
from support.mock_server import Reply, serve
from support.wordpress import real_wordpress


def relay_to(site_url):
    """Pass requests on to WordPress, and put the relay's address in its answers."""
    upstream = site_url.removeprefix("http://")

    def answer(call):
        own = call.origin.removeprefix("http://")
        with closing(HTTPConnection(upstream)) as connection:
            connection.request("GET", call.target)
            response = connection.getresponse()
            headers = {name: value.replace(upstream, own) for name, value in response.getheaders()}
            return Reply(response.read().replace(upstream.encode(), own.encode()), response.status, headers)

    return answer


def start_crawl(server, dataset, *options):
    command = [sys.executable, "-m", "replytree.cli", "crawl", server.url, "-o", dataset, *options]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def kill_twenty_times(server, dataset, requests, sizes):
    """Each kill comes a random time after a random request, and the dataset must then hold whole threads."""
    chance, progress = random.Random(0), []
    for _ in range(20):
        moment = len(server.calls) + chance.randint(1, 8 + requests // 12)
        with start_crawl(server, dataset, "--delay", "0.2") as process:
            while len(server.calls) < moment and process.poll() is None:
                time.sleep(0.01)
            time.sleep(chance.random() * 0.3)
            process.kill()
        stored = pd.read_parquet(dataset / "posts").groupby("thread_id").size()
        assert stored.to_dict() == sizes[stored.index].to_dict()
        progress.append(len(stored))
    return progress


def measure(corpus, scratch, *options):
    with real_wordpress(corpus, scratch, "--threads", 200, "--per-page", 10, *options) as site:
        answers = [relay_to(site.url)]
        with serve(lambda call: answers[-1](call)) as server:
            start_crawl(server, scratch / "clean", "--delay", "0").wait()
            requests = len(server.calls)
            sizes = pd.read_parquet(scratch / "clean" / "posts").groupby("thread_id").size()
            progress = kill_twenty_times(server, scratch / "killed", requests, sizes)
            start_crawl(server, scratch / "killed", "--delay", "0").wait()
            answers.append(unreliable(answers[0], share=0.2, stall=4))
            server.calls.clear()
            status = start_crawl(server, scratch / "troubled", "--delay", "0", "--timeout", "3").wait()
    clean = contents(scratch / "clean")
    print(f"{'HTML' if options else 'REST'}: {len(clean[0]):,} posts in {requests} requests")
    print(f"  threads after each kill: {progress}; equal in the end: {contents(scratch / 'killed') == clean}")
    is_equal = contents(scratch / "troubled") == clean
    print(f"  with faults: {len(server.calls)} requests, exit {status}, equal: {is_equal}")


if __name__ == "__main__":
    for options in ((), ("--no-rest",)):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(sys.argv[1]) / "corpora" / "lemire.parquet", Path(folder), *options)
