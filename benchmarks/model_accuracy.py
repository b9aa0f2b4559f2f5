"""Measure the default method on unseen sites, below depth caps, and with data or labels missing.

python benchmarks/model_accuracy.py DATA unseen no_root_links caps missing few weak
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from build_bundled_model import (
    COLUMNS,
    MIN_COMMENTS,
    corpus_paths,
    read_corpora,
    read_split,
    training_sets,
)

from replytree.batch import Batch
from replytree.model.default import CascadeRanker
from replytree.model.evaluation.metrics import score
from replytree.model.flatten import flatten_batch
from replytree.model.method import Method, make_method
from replytree.model.persistence import Model
from replytree.model.threads import Rows, Threads, labels
from replytree.model.weak_labels import with_weak_labels
from replytree.pipeline.readers import read_batches
from replytree.quotes import split_quotes

Table = Iterator[dict[str, Any]]

REDDIT = "reddit_redditcensors"
# Their test splits alone are too small to say anything.
SCORED_WHOLE = ("wordpress_sites", "coolshell", "certaindoubts", "mehdix", "tanglei", "habr", "evertpot")
# Each group has sites of several kinds, and leaves others of those kinds to train on where there are any.
HELD_OUT_GROUPS = (
    (
        "slatestarcodex",
        "cypherpunks",
        "discourse_delvingbitcoin",
        "lemire",
        "evertpot",
        "coolshell",
        "mehdix",
    ),
    ("hn_pruned", "ubuntu_irc", "discourse_urho3d", "small_blogs", "certaindoubts", "habr"),
    ("vbulletin_4forums", "telegram_qa_load", "decidim_barcelona", "eppstein", "wordpress_sites", "tanglei"),
)
UNSEEN_SCALE = 0.25
SCORED_POSTS = 6000


def read(folder: Path, name: str, split: str) -> Batch:
    return read_split(corpus_paths(folder)[name], split)


def flat(batch: Batch) -> tuple[Threads, Rows]:
    return Threads.flat(batch), labels(batch)


def some(batch: Batch, most_posts: int = SCORED_POSTS) -> Batch:
    return batch.take(batch.starts[1:] <= most_posts)


def accuracy(method: Method, threads: Threads, truth: Rows) -> float:
    return score(threads, truth, method.predict(threads))["accuracy"]


def tuned(threads: Threads, parents: Rows, **params: Any) -> Method:
    return Model.load().method.set_params(warm_start=True, **params).fit(threads, parents)


def unseen(folder: Path) -> Table:
    """Train as the bundled model is trained, but smaller and without a third of the corpora; score those."""
    corpora = read_corpora(folder)
    for held_out in HELD_OUT_GROUPS:
        others = (name for name in corpora if name not in held_out)
        datasets = [each for name in others for each in training_sets(name, corpora[name], UNSEEN_SCALE)]
        method = CascadeRanker().fit_datasets(datasets)
        for name in held_out:
            splits = ("train", "test") if name in SCORED_WHOLE else ("test",)
            batch = Batch.concat(read(folder, name, split) for split in splits)
            threads, truth = flat(some(batch.take(np.diff(batch.starts) > MIN_COMMENTS)))
            ours = score(threads, truth, method.predict(threads))
            yield {
                "corpus": name,
                "comments": ours["comments"],
                **{rival: accuracy(make_method(rival), threads, truth) for rival in ("first", "last")},
                "default": ours["accuracy"],
                "ece": ours["ece"],
            }


def no_root_links(folder: Path) -> Table:
    """Train on a blog whose links to the root are removed, as Discourse would store it."""
    (threads, parents), test = flat(read(folder, "lemire", "train")), flat(read(folder, "lemire", "test"))
    without = np.where(parents == threads.root_of_row, -1, parents)
    yield {
        "bundled": accuracy(Model.load().method, *test),
        "trained": accuracy(tuned(threads, without), *test),
    }


def caps(folder: Path) -> Table:
    """Score the links below a depth cap."""
    bundled = Model.load().method
    for name in ("lemire", "slatestarcodex", REDDIT):
        batch = some(read(folder, name, "test"))
        unaided = bundled.predict(Threads.flat(batch)).parent
        for depth in (1, 2):
            threads = Threads.with_known_links(flatten_batch(batch, depth))
            truth = np.where(threads.known < 0, labels(batch), -1)
            row = {"corpus": name, "depth": depth, "comments": (truth >= 0).sum()}
            row |= {rival: accuracy(make_method(rival), threads, truth) for rival in ("first", "last")}
            ours = score(threads, truth, bundled.predict(threads))
            yield row | {
                "nothing shown": (unaided == truth)[truth >= 0].mean(),
                "default": ours["accuracy"],
                "ece": ours["ece"],
            }


def missing(folder: Path) -> Table:
    bundled = Model.load().method
    for name in ("lemire", "slatestarcodex", REDDIT):
        batch = some(read(folder, name, "test"))
        threads, truth = flat(batch)
        nobody = {"author": np.full(len(truth), -1), "author_name": pa.nulls(len(truth), pa.string())}
        no_article = {
            part: pc.if_else(threads.position == 0, "", getattr(threads, part)) for part in ("title", "text")
        }
        versions = {
            "complete": threads,
            "no times": replace(threads, time=threads.time * np.nan),
            "dates only": replace(threads, time=threads.time // 86_400 * 86_400),
            "anonymous": replace(threads, **nobody),
            "no article": replace(threads, **no_article),
        }
        row = {lack: accuracy(bundled, version, truth) for lack, version in versions.items()}
        backwards = batch.posts.select(COLUMNS).drop_columns("position").to_pandas()[::-1]
        yield {
            "corpus": name,
            **row,
            "newest first": accuracy(bundled, *flat(Batch.concat(read_batches(backwards)))),
        }


def few(folder: Path) -> Table:
    """Train on a few threads of Reddit, which the bundled model has never seen, and average three draws."""
    test, train = flat(read(folder, REDDIT, "test")), read(folder, REDDIT, "train")
    bundled = accuracy(Model.load().method, *test)
    for count in (5, 50):
        draws = [
            flat(train.take(np.random.default_rng(seed).permutation(len(train))[:count])) for seed in range(3)
        ]
        yield {
            "threads": count,
            "bundled": bundled,
            "tuned": np.mean([accuracy(tuned(*draw), *test) for draw in draws]),
            "from scratch": np.mean([accuracy(CascadeRanker().fit(*draw), *test) for draw in draws]),
        }


def weak(folder: Path) -> Table:
    """Train from scratch, since the bundled model has seen this forum's true links."""
    train = some(read(folder, "vbulletin_4forums", "train"), 20_000)
    threads, truth = flat(some(read(folder, "vbulletin_4forums", "test")))
    unquoted = replace(
        threads,
        text=pa.array([split_quotes(text)[0] for text in threads.text.to_pylist()], pa.large_string()),
    )
    methods = {
        "last": make_method("last"),
        "weak labels": CascadeRanker().fit(*with_weak_labels(flatten_batch(train, 0))),
        "true links": CascadeRanker().fit(*flat(train)),
    }
    for name, method in methods.items():
        yield {
            "trained on": name,
            "as written": accuracy(method, threads, truth),
            "quotes removed": accuracy(method, unquoted, truth),
        }


def main() -> None:
    measures = {measure.__name__: measure for measure in (unseen, no_root_links, caps, missing, few, weak)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("measures", nargs="+", choices=measures)
    args = options.parse_args()
    for name in args.measures:
        table = pd.DataFrame(measures[name](args.data)).round(3)
        print(name, table.to_string(index=False), sep="\n", flush=True)


if __name__ == "__main__":
    main()
