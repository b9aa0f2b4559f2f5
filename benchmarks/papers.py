"""Rebuild the tables of Balali et al. (2014) and Aumayr et al. (2011), as Markdown.

    python benchmarks/papers.py DATA/corpora > tables.md

Every score is five-fold cross-validation over a corpus's train split.
"""

import argparse
import sys
import time
from pathlib import Path

import pandas as pd

import replytree
from replytree.model.analysis.corpus_statistics import FIGURES
from replytree.model.papers.slarts import Slarts
from replytree.model.papers.threadrecon import FEATURES

COMMENT_SITES = ["lemire", "eppstein", "slatestarcodex", "hn_pruned", "habr", "mehdix"]
FORUMS = ["vbulletin_4forums", "discourse_urho3d"]
# As in the paper: one site with short threads, and one with long ones.
ABLATED_SITES = ["lemire", "hn_pruned"]
ABLATED_THREADS = 400

TABLE_5 = ["accuracy", "path_accuracy", "p_relaxed_path", "r_relaxed_path", "f_relaxed_path"]
DECLARATIVE = ["edge", "discussion_path", "relaxed_discussion_path"]
TABLE_6 = [*(f"{kind}_{measure}" for measure in DECLARATIVE for kind in "prf"), "type_accuracy"]
TABLE_7 = ["accuracy", *(metric for metric in TABLE_6 if not metric.startswith("f_"))]
PAIR_METRICS = ["p_pair", "r_pair", "f_pair", "accuracy"]
COMBINATIONS = [
    *("distance", "time", "quotes", "cosine"),
    *("distance+length", "distance+time", "distance+quotes", "distance+cosine"),
    *("distance+time+quotes", "distance+time+cosine", "distance+quotes+cosine"),
    *("distance+time+quotes+cosine", "distance+time+quotes+cosine+length"),
]
FORUM_SIZES = {"min_comments": 2, "max_comments": 39}


def read(folder, name, split="train"):
    return pd.read_parquet(folder / f"{name}.parquet", filters=[("split", "==", split)]).assign(site=name)


def show(title, tables):
    """`tables` has a table for each corpus, or a single row."""
    table = pd.concat(tables, names=["corpus"])
    table = (table.unstack(sort=False) if isinstance(table, pd.Series) else table).reset_index()
    cells = table.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    cells = cells.replace({"nan": "-", "-0.000": "0.000"})
    lines = [list(table), ["---"] * table.shape[1], *cells.to_numpy()]
    print(f"## {title}\n", *("| " + " | ".join(line) + " |" for line in lines), "", sep="\n", flush=True)


def corpus_tables(folder):
    sites, peaks, parents = {}, {}, {}
    for name in COMMENT_SITES + FORUMS:
        posts = read(folder, name)
        analysis = replytree.analyze(posts[posts.groupby("thread_id")["post_id"].transform("size") > 4])
        sites[name] = analysis.sites.drop(columns="site").iloc[0].map("{:.0f}".format)
        curves = analysis.figures.set_index("x").groupby("figure")["y"]
        peaks[name] = curves.idxmax().reindex([figure.__name__ for figure in FIGURES]).map("{:.0f}".format)
        twelfth = analysis.parent_positions.query("position == 12").set_index("parent_position")["chance"]
        parents[name] = twelfth.reindex([0, 11], fill_value=0.0).set_axis(["root", "eleventh"])
    show("Balali, Table 2", sites)
    show("Balali, Figures 2 and 6: what the twelfth comment answers", parents)
    show("Balali, Figures 10 to 16: where each curve peaks", peaks)


def balali_tables(folder):
    means, pooled = {}, {}
    # Discourse labels half of its posts, which leaves too few whole paths.
    for name in [*COMMENT_SITES, "vbulletin_4forums"]:
        result = replytree.evaluate(read(folder, name), methods=["slarts", "seo"])
        means[name] = result.thread_means.map("{:.3f}".format) + result.margins().map(" ±{:.3f}".format)
        pooled[name] = result.summary[["accuracy", "f_edge", "type_accuracy"]].assign(
            p_value=result.summary["p_value"].map("{:.4f}".format)
        )
    show("Balali, Table 5", {name: table[TABLE_5] for name, table in means.items()})
    show("Balali, Table 6", {name: table.loc[["slarts", "seo"], TABLE_6] for name, table in means.items()})
    show("Balali, pooled, with the paired test against SLARTS", pooled)


def ablation_table(folder):
    variants = {part: f"slarts:without={part}" for part in [*Slarts.features, *Slarts.other_switches]}
    gains = {}
    for name in ABLATED_SITES:
        posts = read(folder, name)
        posts = posts[posts["thread_id"].isin(posts["thread_id"].unique()[:ABLATED_THREADS])]
        means = replytree.evaluate(posts, methods=["slarts", *variants.values()]).thread_means[TABLE_7]
        gain = means.loc["slarts"] - means.loc[list(variants.values())]
        gains[name] = gain.set_axis(pd.Index(variants, name="feature"))
    show("Balali, Table 7: what each feature adds", gains)


def with_only(method, combination):
    left_out = [name for name in FEATURES if name not in combination.split("+")]
    return f"{method}:without={'+'.join(left_out)}" if left_out else method


def aumayr_tables(folder):
    classifiers = {"Table 1": "threadrecon", "Table 2": "threadrecon-svm"}
    rivals = ["wang:window=fixed", "wang:window=dynamic", "wang:window=time", "elsner"]
    variants = {
        table: [with_only(method, each) for each in COMBINATIONS] for table, method in classifiers.items()
    }
    methods = [*rivals, *variants["Table 1"], *variants["Table 2"]]
    results = {
        name: replytree.evaluate(read(folder, name), methods=methods, **FORUM_SIZES).summary[PAIR_METRICS]
        for name in FORUMS
    }
    features = pd.Index(COMBINATIONS, name="features")
    for table, rows in variants.items():
        show(f"Aumayr, {table}", {name: each.loc[rows].set_axis(features) for name, each in results.items()})
    compared = [*rivals, "last", *classifiers.values()]
    show("Aumayr, Table 3", {name: each.loc[compared] for name, each in results.items()})


def graph_table(folder):
    tables = {}
    for name in FORUMS:
        model = replytree.train(read(folder, name), method="threadrecon")
        analysis = replytree.analyze(read(folder, name, "test"), model=model, compare=True)
        tables[name] = analysis.graph_comparison.set_index("links")
    show("Aumayr, section 4.6: reply graphs of the test split, by ThreadRecon and by last", tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    folder = parser.parse_args().corpora
    for tables in (corpus_tables, balali_tables, ablation_table, aumayr_tables, graph_table):
        tables(folder)
        print(f"{tables.__name__}: done after {time.process_time():.0f} CPU seconds", file=sys.stderr)


if __name__ == "__main__":
    main()
