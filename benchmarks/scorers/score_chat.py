#!/usr/bin/env python3
"""Score the `replytree` command on annotated chat logs, by the field's own measures.

    python score_chat.py DATA/chat/ubuntu_irc.parquet                       the bundled model
    python score_chat.py DATA/chat/ubuntu_irc.parquet --train               trained on the train split
    python score_chat.py DATA/chat/ubuntu_irc.parquet --split validation    for tuning

A log is one thread under an empty root, and a message that starts a conversation answers that root.
Only annotated messages are scored; those before them are context. The measures are those of
Kummerfeld et al. (ACL 2019), in percent:

link_f1          over all annotated links; a message may have several, and a start counts as one
vi               1 minus the scaled variation of information between the two sets of conversations
one_to_one       the share of messages kept by the best pairing of conversations
conversation_f1  conversations of two or more messages that are recovered exactly

Needs pandas, pyarrow, scipy and scikit-learn.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import entropy
from score_trees import VISIBLE, replytree

ROOT = "log"


def conversations(posts: pd.DataFrame, links: pd.Series) -> np.ndarray:
    """A number for each annotated message's conversation. `links` holds post ids, by row number."""
    links = links[links != ROOT]
    rows = pd.MultiIndex.from_frame(posts[["thread_id", "post_id"]])
    targets = rows.get_indexer(list(zip(posts.thread_id[links.index], links, strict=True)))
    graph = coo_array((np.ones(len(links)), (links.index, targets)), shape=(len(posts),) * 2)
    return connected_components(graph, directed=False)[1][posts.gold_links.map(len) > 0]


def score(posts: pd.DataFrame) -> dict[str, float]:
    gold = posts.gold_links.explode().dropna()
    guessed = posts.predicted_parent_id[posts.gold_links.map(len) > 0].fillna(ROOT)
    overlap = pd.crosstab(conversations(posts, gold), conversations(posts, guessed)).to_numpy()
    true_sizes, sizes = overlap.sum(1), overlap.sum(0)
    variation = 2 * entropy(overlap.ravel()) - entropy(true_sizes) - entropy(sizes)
    exact = ((overlap == true_sizes[:, None]) & (overlap == sizes) & (overlap > 1)).sum()
    shares = {
        "link_f1": 2 * (gold == guessed[gold.index]).sum() / (len(gold) + len(guessed)),
        "vi": 1 - variation / np.log(len(guessed)),
        "one_to_one": overlap[linear_sum_assignment(overlap, maximize=True)].sum() / len(guessed),
        "conversation_f1": 2 * exact / ((true_sizes > 1).sum() + (sizes > 1).sum()),
    }
    return {"messages": len(guessed)} | {name: round(100 * float(x), 1) for name, x in shares.items()}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("--train", action="store_true")
    options.add_argument("--method")
    options.add_argument("--split", default="test")
    args = options.parse_args()
    posts = pd.read_parquet(args.corpus)
    posts["position"] = posts.groupby("thread_id").cumcount()
    scored = posts[posts.split == args.split].reset_index(drop=True)
    choice: list[str | Path] = ["--method", args.method] if args.method else []
    with tempfile.TemporaryDirectory() as name:
        train, model, flat, out = (Path(name, f) for f in ("t.parquet", "model", "f.parquet", "o.parquet"))
        if args.train:
            posts.loc[posts.split == "train", [*VISIBLE, "parent_id"]].to_parquet(train, index=False)
            replytree("train", train, "-o", model, *choice)
            choice = ["--model", model]
        scored[VISIBLE].to_parquet(flat, index=False)
        _, cpu = replytree("reconstruct", flat, "-o", out, *choice)
        predicted = pd.read_parquet(out, columns=["thread_id", "post_id", "predicted_parent_id"])
    figures = score(scored.merge(predicted, how="left", validate="1:1"))
    print(json.dumps({"corpus": args.corpus.stem} | figures | {"posts_per_cpu_s": round(len(scored) / cpu)}))


if __name__ == "__main__":
    main()
