"""Compare the expected statistics of predicted trees, and their 90% intervals, with those of the true trees.

    python benchmarks/tree_intervals.py DATA/corpora

It takes each corpus's test threads of ten or more comments whose links are all known, and hides the links.
"""

import argparse
from pathlib import Path

import pandas as pd

import replytree

CORPORA = ["lemire", "small_blogs", "vbulletin_4forums", "reddit_redditcensors"]
FEWEST_COMMENTS = 10
FEWEST_POSTS_OF_AUTHOR = 5


def read(corpus, split):
    posts = pd.read_parquet(corpus, filters=[("split", "==", split)])
    by_thread = posts.groupby("thread_id")
    comments = by_thread["post_id"].transform("size") - 1
    is_whole = by_thread["parent_id"].transform("count") == comments
    return posts.assign(position=by_thread.cumcount())[is_whole & (comments >= FEWEST_COMMENTS)]


def compared(true, predicted, name):
    expected, low, high = (predicted[f"expected_{name}{suffix}"] for suffix in ("", "_low", "_high"))
    return {
        "count": len(true),
        "true": true[name].mean(),
        "best_tree": predicted[name].mean(),
        "expected": expected.mean(),
        "error_%": 100 * (expected.mean() / true[name].mean() - 1),
        # How far the error could move with another sample of threads.
        "margin_%": 196 * (expected - true[name]).sem() / true[name].mean(),
        "covered_%": 100 * true[name].between(low, high).mean(),
        "interval": (high - low).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("names", nargs="*", default=CORPORA)
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", type=Path)
    args, rows = parser.parse_args(), {}
    for name in args.names:
        posts = read(args.corpora / f"{name}.parquet", args.split)
        true = replytree.analyze(posts)
        predicted = replytree.analyze(posts.drop(columns="parent_id"), links="predicted", model=args.model)
        for measure in ("depth", "width"):
            rows[name, measure] = compared(true.threads, predicted.threads, measure)
        is_regular = true.authors["posts"] >= FEWEST_POSTS_OF_AUTHOR
        rows[name, "in_degree"] = compared(
            true.authors[is_regular], predicted.authors[is_regular], "in_degree"
        )
    print(pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows)).round(2).to_string())


if __name__ == "__main__":
    main()
