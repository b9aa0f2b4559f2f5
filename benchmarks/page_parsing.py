"""Score the page parser with its profiles, without them, and without any meaningful class name or id.

python benchmarks/page_parsing.py DATA
"""

import os
import subprocess
import sys
from pathlib import Path

from page_classifier.examples import scrambled

import replytree


def generic_alone(html, url):
    return replytree.parse(html, url, platform="generic")


def structure_alone(html, url):
    return generic_alone(scrambled(html), url)


def score(data, parser):
    command = [sys.executable, Path(__file__).parent / "scorers" / "score_pages.py"]
    command += [data / "pages", "--json", "--parser", parser]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    print(parser, subprocess.check_output(command, env=environment, text=True), end="")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name in ("replytree:parse", "page_parsing:generic_alone", "page_parsing:structure_alone"):
        score(folder, name)
