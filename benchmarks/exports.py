"""Time and memory of importing large exports.

    python benchmarks/exports.py DATA [COMMENTS]

Writes the slatestarcodex corpus in DATA/corpora over and over, as a WordPress export and as a Pushshift
dump of a gigabyte each, or of about this many comments, and imports each with the command. pandas reads
the dump too, and writes it as Parquet.
"""

import sys
import tempfile
from pathlib import Path

from measuring import measure_command, measure_python
from samples import real_posts, threads_of, write_pushshift, write_wxr

EXPORTS = {"blog.xml": (write_wxr, 1_030_000), "dump.jsonl": (write_pushshift, 1_330_000)}
PANDAS = "import sys, pandas; pandas.read_json(sys.argv[1], lines=True, dtype=False).to_parquet(sys.argv[2])"


def main(data, comments=0):
    for name, (write, gigabyte) in EXPORTS.items():
        posts = real_posts(Path(data, "corpora"), ["slatestarcodex"], int(comments) or gigabyte)
        with tempfile.TemporaryDirectory() as folder:
            write(threads_of(posts), export := Path(folder, name))
            usage = measure_command("import", export, "-o", Path(folder, "dataset"))
            print(f"{name}: {export.stat().st_size / 1e6:,.0f} MB, {len(posts):,} posts: {usage}", flush=True)
            if name.endswith(".jsonl"):
                theirs = measure_python("-c", PANDAS, export, Path(folder, "pandas.parquet"))
                print(f"  pandas: {theirs}; ratio of CPU {usage.cpu / theirs.cpu:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
