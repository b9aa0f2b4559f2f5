"""CPU time and peak memory of `publish` and `forget` on a million posts, copied from real corpora.

Usage: python benchmarks/publishing.py CORPORA_FOLDER [POSTS]
"""

import sys
import tempfile
from pathlib import Path

from measuring import measure_command
from samples import real_posts

import replytree

CORPORA = ("slatestarcodex", "vbulletin_4forums", "hn_pruned", "reddit_redditcensors", "lemire")
# The corpora are repeated to reach the size, so dropping duplicates would leave a third of the work.
OPTIONS = (
    "",
    "--language en --drop bots,spam",
    "--language en --drop bots,spam --format conversations,pairs",
)


def main(folder, wanted="1000000"):
    posts = real_posts(Path(folder), CORPORA, int(wanted))
    site, author = posts[["site", "author"]].value_counts().idxmax()
    with tempfile.TemporaryDirectory() as scratch:
        replytree.import_files(posts, dataset := f"{scratch}/dataset")
        for number, options in enumerate(OPTIONS):
            usage = measure_command("publish", dataset, "-o", f"{scratch}/{number}", *options.split())
            print(f"publish {options}:", usage, flush=True)
        print(
            "forget the busiest author:",
            measure_command("forget", dataset, "--site", site, "--author", author),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
