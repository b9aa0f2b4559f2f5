"""Measure the CPU and memory of a crawl at two sizes, and the time of one site against twenty.

python benchmarks/crawl_scale.py DATA
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import measure_command

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.blog import Blog
from support.crawls import serve_all
from support.wordpress import real_wordpress


def measure_size(corpus, step, scratch):
    corpus[corpus.thread_id.isin(corpus.thread_id.unique()[::step])].to_parquet(scratch / "corpus.parquet")
    dataset = scratch / f"every-{step}"
    with real_wordpress(scratch / "corpus.parquet", scratch) as site:
        first, again = (measure_command("crawl", site.url, "-o", dataset, "--delay", 0) for _ in range(2))
    loaded = site.loaded["comments"]
    posts = (
        pd.read_parquet(dataset / "posts", columns=["post_id", "parent_id"]).set_index("post_id").parent_id
    )
    right = sum(
        posts.get(key) == str(row["wp_parent"] or f"post-{row['wp_post']}") for key, row in loaded.items()
    )
    each = (first.cpu - again.cpu) / len(loaded)
    print(
        f"{len(loaded):,} comments, {right:,} stored with the right parent: {first};"
        f" a rerun {again.cpu:.1f} CPU s; beyond that {each * 1e6:.0f} µs a comment"
    )


def measure_sites(count, scratch):
    with serve_all(*(Blog.of(30, 30) for _ in range(count))) as servers:
        usage = measure_command(
            "crawl", *(server.url for server in servers), "-o", scratch / f"{count}-sites"
        )
    print(f"{count} sites of {len(servers[0].calls)} requests, one a second: {usage.wall:.1f} s")


if __name__ == "__main__":
    corpus = pd.read_parquet(Path(sys.argv[1]) / "corpora" / "slatestarcodex.parquet")
    with tempfile.TemporaryDirectory() as folder:
        for step in (10, 1):
            measure_size(corpus, step, Path(folder))
        for count in (1, 20):
            measure_sites(count, Path(folder))
