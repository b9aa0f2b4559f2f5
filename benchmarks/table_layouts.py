"""Measure how well `reconstruct` does on tables that hide something, when it is given no options.

    python benchmarks/table_layouts.py DATA [CORPUS] [POSTS]

Each layout is made from the test threads of a corpus in DATA/corpora. `false known` counts the wrong links
that were taken from the table as true. `accuracy` is over all comments, except those labelled by hand.
"""

import logging
import sys
from pathlib import Path

import pandas as pd

import replytree

HAND_LABELS = 200


def layouts(posts):
    """Yield each layout's name, its table, and the options that a user would give."""
    comments = posts[posts["parent_id"].notna()]
    is_top = comments["parent_id"].isin(posts["post_id"][posts["parent_id"].isna()])
    parents = comments["parent_id"].mask(is_top)
    flat = posts.drop(columns="parent_id")
    yield "complete, for comparison", flat, {}
    yield "comments alone", comments.drop(columns=["parent_id", "title"]), {}
    yield "newest first, days only", flat.assign(created_at=flat["created_at"].dt.floor("D"))[::-1], {}
    yield "newest first, no times", flat.drop(columns="created_at")[::-1], {}
    top_of = {}
    for post_id, parent_id in zip(comments["post_id"], parents, strict=True):
        top_of[post_id] = top_of.get(parent_id, post_id)
    two_levels = comments.assign(parent_id=comments["post_id"].map(top_of).mask(is_top))
    yield "one level of replies", two_levels, {"comments_only": True}
    typed = parents.dropna().sample(HAND_LABELS, random_state=0)
    yield f"{HAND_LABELS} parents typed in", comments.assign(parent_id=typed), {"comments_only": True}


def main(data, corpus="slatestarcodex", size=3000):
    logging.disable()
    posts = pd.read_parquet(Path(data, "corpora", f"{corpus}.parquet")).query("split == 'test'")
    sizes = posts.groupby("thread_id", sort=False).size()
    sizes = sizes[sizes <= 300]
    posts = posts[posts["thread_id"].isin(sizes.index[sizes.cumsum() <= int(size)])].drop(columns="split")
    for name in ("post_id", "parent_id"):
        posts[name] = posts["thread_id"] + "#" + posts[name]
    roots = set(posts["post_id"][posts["parent_id"].isna()])
    truth = posts["parent_id"].dropna().mask(lambda ids: ids.isin(roots), "root")
    for name, table, options in layouts(posts):
        result = replytree.reconstruct(table, **options).reindex(truth.index)
        predicted = result["predicted_parent_id"].mask(lambda ids: ids.isin(roots), "root")
        is_right = predicted.fillna("") == truth
        is_known = predicted.notna() & result["predicted_by"].isna()
        is_scored = table["parent_id"].isna()[truth.index] if "typed" in name else slice(None)
        false_known = (is_known & ~is_right).sum()
        print(f"{name}: accuracy {is_right[is_scored].mean():.3f}, false known {false_known} of {len(truth)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
