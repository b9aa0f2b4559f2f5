"""The default method's accuracy on unseen sites, below depth caps, with data missing, and with few labels.

python benchmarks/model_accuracy.py DATA/corpora unseen caps missing few weak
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
from build_bundled_model import COLUMNS, MIN_COMMENTS, read_datasets, read_split

from replytree.batch import Batch
from replytree.model.default import CascadeRanker
from replytree.model.default.training.data import TrainingSet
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
UNSEEN_SCALE = 0.5
SCORED_POSTS = 10_000


def read(folder: Path, name: str, split: str) -> Batch:
    return read_split(folder / f"{name}.parquet", split)


def flat(batch: Batch) -> tuple[Threads, Rows]:
    return Threads.flat(batch), labels(batch)


def some(batch: Batch, most_posts: int = SCORED_POSTS) -> Batch:
    return batch.take(batch.starts[1:] <= most_posts)


def accuracy(method: Method, threads: Threads, truth: Rows) -> float:
    return score(threads, truth, method.predict(threads))["accuracy"]


def tuned(threads: Threads, parents: Rows, **params: Any) -> Method:
    return Model.load().method.set_params(warm_start=True, **params).fit(threads, parents)


def joined(datasets: list[TrainingSet]) -> tuple[Threads, Rows]:
    """Several sites' threads as one training set."""
    parts = [dataset.threads for dataset in datasets]
    offsets = np.cumsum([0, *(part.starts[-1] for part in parts)])

    def shifted(numbers: list[Rows], shifts: Rows) -> Rows:
        return np.concatenate(
            [np.where(each < 0, -1, each + shift) for each, shift in zip(numbers, shifts, strict=False)]
        )

    unknown = np.full(offsets[-1], -1)
    threads = Threads(
        np.append(shifted([part.starts[:-1] for part in parts], offsets), offsets[-1]),
        *(
            pa.concat_arrays([getattr(part, name) for part in parts])
            for name in ("site", "title", "text", "author_name")
        ),
        author=shifted(
            [part.author for part in parts], np.cumsum([0, *(part.author.max() + 1 for part in parts)])
        ),
        time=np.concatenate([part.time for part in parts]),
        known=unknown,
        within=unknown,
    )
    return threads, shifted([dataset.parents for dataset in datasets], offsets)


def unseen(folder: Path) -> Table:
    """Trained as the bundled model is, on every other corpus, with the large ones cut to half."""
    datasets = read_datasets(folder, UNSEEN_SCALE)
    for held_out in dict.fromkeys([*SCORED_WHOLE, *datasets, REDDIT]):
        others = [of_corpus for name, of_corpus in datasets.items() if name != held_out]
        default = CascadeRanker().fit_datasets([dataset for of_corpus in others for dataset in of_corpus])
        slarts = make_method("slarts").fit(*joined([real for real, *_ in others]))
        splits = ("train", "test") if held_out in SCORED_WHOLE else ("test",)
        batch = Batch.concat(read(folder, held_out, split) for split in splits)
        threads, truth = flat(batch.take(np.diff(batch.starts) > MIN_COMMENTS))
        ours = score(threads, truth, default.predict(threads))
        rivals = (make_method("first"), make_method("last"), slarts)
        yield {
            "corpus": held_out,
            "comments": ours["comments"],
            **{rival.name: accuracy(rival, threads, truth) for rival in rivals},
            "default": ours["accuracy"],
            "ece": ours["ece"],
        }


def caps(folder: Path) -> Table:
    """Only the links below the cap are scored."""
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
    """Reddit is the one site that the bundled model has never seen. Each row is the mean of three draws."""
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
    """From scratch, since the bundled model has seen this forum's true links."""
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
    measures = {measure.__name__: measure for measure in (unseen, caps, missing, few, weak)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpora", type=Path)
    options.add_argument("measures", nargs="+", choices=measures)
    args = options.parse_args()
    for name in args.measures:
        table = pd.DataFrame(measures[name](args.corpora)).round(3)
        print(name, table.to_string(index=False), sep="\n", flush=True)


if __name__ == "__main__":
    main()
