"""Measure the CPU time and peak memory of `replytree reconstruct`, from one small thread to a huge log.

python benchmarks/model_speed.py DATA
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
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


def one_log(data: Path, count: int) -> pd.DataFrame:
    """Join the IRC logs end to end, again and again, into one thread."""
    logs = pd.read_parquet(data / "chat/ubuntu_irc.parquet", columns=COLUMNS)
    messages = logs[logs.duplicated("thread_id")]
    gaps = messages.groupby("thread_id")["created_at"].diff().fillna(pd.Timedelta(0))
    rows = np.arange(count) % len(messages)
    times = messages["created_at"].min() + gaps.iloc[rows].cumsum()
    log = messages.iloc[rows].assign(created_at=times.array)
    return pd.concat([logs.head(1).assign(created_at=times.min()), log]).assign(
        thread_id="log", post_id=np.arange(count + 1).astype(str)
    )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--posts", type=int, default=1_000_000)
    args = options.parse_args()
    for comments in (20, 2000):
        posts = real_posts(args.data / "corpora", ["slatestarcodex"], comments + 1).head(comments + 1)
        measure(f"one thread of {comments:,} comments", in_threads_of(posts, comments + 1))
    measure(f"one log of {args.posts:,} messages", one_log(args.data, args.posts))


if __name__ == "__main__":
    main()
