"""Running crawls against loopback servers, and comparing what they stored."""

import random
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pandas as pd

import replytree
from replytree.pipeline.crawl.frontier import LONGEST_INTERVAL
from replytree.pipeline.crawl.state import opened_state
from replytree.schema import OBSERVATION_COLUMNS
from support.mock_server import Reply, serve

# Seconds after which a process counts as hung, even on a busy machine.
PATIENCE = 120


@contextmanager
def serve_all(*answers):
    """Each on its own loopback address, so that they share no rate limit."""
    with ExitStack() as servers:
        yield [
            servers.enter_context(serve(answer, f"127.0.0.{number}"))
            for number, answer in enumerate(answers, 1)
        ]


def crawl(servers, output, **options):
    """Crawl with no delay, and give the sites' reports. Each server then lists this run's calls alone."""
    for server in servers:
        server.calls.clear()
    return replytree.crawl([server.url for server in servers], output, **{"delay": 0} | options).sites


def crawl_command(servers, output, delay):
    urls = [server.url for server in servers]
    return [sys.executable, "-m", "replytree.cli", "crawl", *urls, "-o", output, f"--delay={delay}"]


def stop_after_calls(command, server, calls, stop):
    """Send a command a signal once the server has had this many more calls. Give its standard error."""
    wanted, deadline = len(server.calls) + calls, time.monotonic() + PATIENCE
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while len(server.calls) < wanted and process.poll() is None:
                assert time.monotonic() < deadline, "the crawl has stalled"
                time.sleep(0.01)
            process.send_signal(stop)
            return process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()


def contents(dataset):
    """Everything but the times of fetching, in a fixed order."""
    posts = pd.read_parquet(dataset / "posts").sort_values(["thread_id", "position"])
    posts["quotes"] = posts.quotes.map(list)
    threads = (
        pd.read_parquet(dataset / "threads").drop(columns=list(OBSERVATION_COLUMNS)).sort_values("thread_id")
    )
    return [table.astype(object).where(table.notna(), None).to_dict("records") for table in (posts, threads)]


def unreliable(answer, share, stall, seed=0):
    """This share of requests gets a 429, a 500, a cut body (with or without a length) or a stall."""
    chance = random.Random(seed)

    def answer_badly(call):
        reply = answer(call)
        if reply is None or chance.random() >= share:
            return reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        faults = [
            Reply("slow down", 429, {"Retry-After": "0"}),
            Reply("broken", 500),
            replace(reply, is_cut=True),
            replace(reply, is_cut=True, has_length=call.path == "/robots.txt"),
            replace(reply, stall=stall),
        ]
        return chance.choice(faults)

    return answer_badly


def make_everything_due(dataset):
    """As if three months had passed."""
    with opened_state(dataset) as database:
        database.execute("UPDATE leads SET due_at = due_at - ?", (LONGEST_INTERVAL + 60,))
