"""Measure what a real widget costs to crawl: with every page rendered, and with its request learnt.

    python benchmarks/widget_cost.py DATA isso ghost waline
    python benchmarks/widget_cost.py DATA isso --articles 300 --modes none

Each widget is served from tests/servers, filled from DATA/corpora/lemire.parquet. CPU time is that of
the crawl and of every process under it. Memory is their proportional set size, at its highest in each third
of the crawl. It needs Linux.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from scorers.score_site import judge, read_map

SERVERS = Path(__file__).parent.parent / "tests" / "servers"
_PR_SET_CHILD_SUBREAPER = 36


def cpu_of_children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def megabytes(process):
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total >> 20


def crawl(url, dataset, mode, truth):
    command = [
        "replytree",
        "crawl",
        url,
        "-o",
        dataset,
        "--delay=0",
        "--json",
        "--browser",
        f"--widget={mode}",
    ]
    before, others, samples = cpu_of_children(), psutil.Process().children(), []
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            samples.append(megabytes(process))
            time.sleep(2)
        (site,) = json.load(process.stdout)["sites"]
    # Chromium leaves some of its processes for this one to wait for.
    for orphan in set(psutil.Process().children()) - set(others):
        os.waitpid(orphan.pid, 0)
    thirds = [samples[len(samples) * at // 3 :][: len(samples) // 3 + 1] for at in range(3)]
    figures = judge(dataset, truth, process.returncode)
    return {name: figures[name] for name in ("found", "parents", "false_links")} | {
        "pages_rendered": site["pages_rendered"],
        "requests": site["requests"],
        "cpu_seconds": round(cpu_of_children() - before, 1),
        "megabytes": list(map(max, thirds)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("widgets", nargs="+", choices=("isso", "ghost", "waline", "twikoo"))
    parser.add_argument("--articles", type=int, default=30)
    parser.add_argument("--modes", nargs="+", default=("learn", "none"), choices=("learn", "none"))
    args = parser.parse_args()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    for widget in args.widgets:
        with tempfile.TemporaryDirectory() as scratch:
            posts = Path(scratch) / "posts.json"
            command = [
                sys.executable,
                SERVERS / f"{widget}.py",
                args.data / "corpora" / "lemire.parquet",
                "0",
            ]
            command += ["--threads", str(args.articles), "--map", posts]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
                try:
                    url = server.stdout.readline().split()[1]
                    for mode in args.modes:
                        figures = crawl(url, Path(scratch) / mode, mode, read_map(posts))
                        print(json.dumps({"widget": widget, "mode": mode} | figures), flush=True)
                finally:
                    server.terminate()


if __name__ == "__main__":
    main()
