"""Score the page parser with its profiles, without them, and without any meaningful class name or id.

python benchmarks/page_parsing.py DATA
"""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

import replytree

_NAMES = re.compile(r"""(\s(?:class|id|itemprop|itemtype)=)("[^"]*"|'[^']*')""")


def generic_alone(html, url):
    return replytree.parse(html, url, platform="generic")


def structure_alone(html, url):
    def scrambled(word):
        return "".join("jkqvwxz"[byte % 7] for byte in hashlib.sha256(word[0].encode()).digest()[:5])

    html = _NAMES.sub(lambda names: names[1] + re.sub("[A-Za-z]+", scrambled, names[2]), html)
    return generic_alone(html.replace("ld+json", "unread"), url)


def score(data, parser):
    command = [sys.executable, Path(__file__).parent / "scorers" / "score_pages.py"]
    command += [data / "pages", "--json", "--parser", parser]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    print(parser, subprocess.check_output(command, env=environment, text=True), end="")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name in ("replytree:parse", "page_parsing:generic_alone", "page_parsing:structure_alone"):
        score(folder, name)
