"""Measure the CPU time of crawls and imports that add to a dataset, beside another installation's.

Usage: python benchmarks/storing.py DATA [OTHER_PYTHON]

It needs what tests/servers/wordpress_site.py needs. Each figure is the least of three runs, or of $RUNS.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import measure_python

SERVER = Path(__file__).parents[1] / "tests" / "servers" / "wordpress_site.py"
RUNS = int(os.environ.get("RUNS", 3))


def compare(steps, pythons, folder):
    """Run the steps in order on a new dataset, taking turns between the installations."""
    times = {(name, python): [] for name in steps for python in pythons}
    for _ in range(RUNS):
        for python in pythons:
            shutil.rmtree(dataset := folder / "dataset", ignore_errors=True)
            for name, words in steps.items():
                usage = measure_python("-m", "replytree.cli", *words, "-o", dataset, python=python)
                times[name, python].append(usage.cpu)
    for name in steps:
        least = [min(times[name, python]) for python in pythons]
        ratio = f" ({least[0] / least[1]:.2f} times)" if len(least) > 1 else ""
        print(f"{name}: {' beside '.join(f'{each:.2f}' for each in least)} CPU s{ratio}", flush=True)


def main(data, *others):
    corpora, pythons = Path(data, "corpora"), [sys.executable, *others]
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), corpora / "slatestarcodex.parquet"
        edited = pd.read_parquet(source)
        edited.loc[::100, "text"] += " Edited."
        edited.to_parquet(folder / "edited.parquet")
        imports = {"import": source, "import again": source, "import with edits": folder / "edited.parquet"}
        compare({name: ["import", path, "--site", "blog"] for name, path in imports.items()}, pythons, folder)
        serve = [sys.executable, SERVER, corpora / "lemire.parquet", "0", "--threads", "200"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                crawl = ["crawl", server.stdout.readline().split()[1], "--delay", 0]
                compare(
                    {"crawl": crawl, "crawl again": crawl, "refresh": [*crawl, "--refresh"]}, pythons, folder
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
