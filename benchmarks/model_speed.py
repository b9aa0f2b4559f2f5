"""The CPU time and peak memory of `replytree reconstruct`, from one small thread to a million posts.

python benchmarks/model_speed.py DATA/corpora
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from measuring import measure_command
from samples import in_threads_of, real_posts

COLUMNS = ["thread_id", "post_id", "author", "created_at", "text"]


def measure(name: str, posts: pd.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "flat.parquet")
        flat = posts[COLUMNS].assign(position=posts.groupby("thread_id").cumcount())
        flat.to_parquet(source, index=False, row_group_size=20_000)
        print(
            f"{name}:",
            measure_command("reconstruct", source, "-o", Path(folder, "trees.parquet")),
            flush=True,
        )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpora", type=Path)
    options.add_argument("--posts", type=int, default=1_000_000)
    args = options.parse_args()
    for comments in (20, 2000, 20_000):
        posts = real_posts(args.corpora, ["slatestarcodex"], comments + 1).head(comments + 1)
        measure(f"one thread of {comments:,} comments", in_threads_of(posts, comments + 1))
    measure(f"{args.posts:,} posts", real_posts(args.corpora, ["hn_pruned"], args.posts))


if __name__ == "__main__":
    main()
