"""Rebuild model/bundled.model from the `fit_cascade` splits of the reference corpora.

python benchmarks/build_bundled_model.py DATA/corpora
"""

import argparse
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.batch import Batch
from replytree.model.constraints import ancestors_at
from replytree.model.default import CascadeRanker
from replytree.model.default.training.data import TrainingSet
from replytree.model.persistence import BUNDLED_PATH, Model, fingerprints
from replytree.model.threads import Rows, Threads, labels
from replytree.pipeline.readers import read_batches
from replytree.trees import depths

# Reddit's terms bar training without permission.
NOT_FOR_TRAINING = {"reddit_redditcensors"}
COLUMNS = ["thread_id", "post_id", "position", "parent_id", "author", "created_at", "title", "text"]
MIN_COMMENTS = 4
# So that no one site sets the model's habits.
MOST_POSTS = {"slatestarcodex": 60_000, "hn_pruned": 75_000, "vbulletin_4forums": 25_000}
# The small blogs are the most like users' sites, so each thread of theirs is shown in several altered ways.
AUGMENTED_POSTS, MOST_COPIES = 12_000, 4
LONG_AND_CAPPED, CAP = "slatestarcodex", 5


def read_split(corpus: Path, split: str) -> Batch:
    """A test split has only the threads that are scored: those with at least `MIN_COMMENTS` comments."""
    posts = pd.read_parquet(corpus, filters=[("split", "==", split)])
    posts["position"] = posts.groupby("thread_id").cumcount()
    batch = Batch.concat(read_batches(posts[COLUMNS]))
    return batch.take(np.diff(batch.starts) > MIN_COMMENTS) if split == "test" else batch


def read_datasets(folder: Path, scale: float = 1) -> dict[str, list[TrainingSet]]:
    """The lessons of each corpus that may be trained on. `scale` shrinks the large ones further."""
    random, datasets = np.random.default_rng(0), {}
    for corpus in sorted(folder.glob("*.parquet")):
        name = corpus.stem
        if name in NOT_FOR_TRAINING:
            continue
        batch = read_split(corpus, "train")
        is_small_blog = name not in MOST_POSTS and not name.startswith("discourse")
        whole = TrainingSet(
            Threads.flat(batch),
            labels(batch),
            sample_weight=0.8 if name in MOST_POSTS else 2,
            omits_root_links=name.startswith("discourse"),
            is_pruned=name.endswith("pruned"),
        )
        if is_small_blog:
            whole = replace(
                whole, augmentation_rate=min((AUGMENTED_POSTS / len(whole.parents)) ** 0.5, MOST_COPIES)
            )
        most_posts = MOST_POSTS.get(name, 15_000) * scale
        datasets[name] = [sampled(whole, most_posts, random)]
        if name == LONG_AND_CAPPED:
            shallow, short = (
                rescaled(sampled(dataset, most_posts / 3, random), random)
                for dataset in (thinned(whole, random), branches(whole))
            )
            datasets[name] = [capped(*datasets[name], CAP), capped(shallow, CAP), capped(short, CAP - 1)]
    return datasets


def sampled(dataset: TrainingSet, most_posts: float, random: np.random.Generator) -> TrainingSet:
    order = random.permutation(len(dataset.threads))
    return dataset.take(np.sort(order[np.cumsum(dataset.threads.sizes[order]) <= most_posts]))


def capped(dataset: TrainingSet, cap: int) -> TrainingSet:
    """At the cap readers cannot answer each other, so only a post's first reply is surely meant for it."""
    is_doubtful = depths(dataset.parents) >= cap
    is_doubtful[np.unique(dataset.parents, return_index=True)[1]] = False
    return replace(dataset, parents=np.where(is_doubtful, -1, dataset.parents), has_depth_cap=True)


def thinned(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """With many replies dropped, so that a long thread may also be a shallow one."""
    threads, depth = dataset.threads, depths(dataset.parents)
    survival = random.uniform(0.15, 0.7, len(threads))[threads.thread_of_row]
    is_kept = (depth <= 1) | (random.random(len(depth)) < survival)
    for level in range(2, depth.max() + 1):
        is_kept[depth == level] &= is_kept[dataset.parents[depth == level]]
    return regrouped(dataset, np.where(is_kept, threads.root_of_row, -1))


def branches(dataset: TrainingSet) -> TrainingSet:
    """Each top-level comment with a few replies below it, as the root of a thread of its own."""
    top = ancestors_at(dataset.parents, depths(dataset.parents), 1)
    return regrouped(dataset, np.where(np.bincount(top)[top] > MIN_COMMENTS, top, -1))


def regrouped(dataset: TrainingSet, roots: Rows) -> TrainingSet:
    """New threads, given each row's new root, or -1 to drop the row."""
    rows = np.argsort(roots, kind="stable")[(roots < 0).sum() :]
    is_root, new_row = roots[rows] == rows, np.full(len(roots), -1)
    new_row[rows] = np.arange(len(rows))
    threads = dataset.threads
    moved = {
        name: getattr(threads, name).take(rows) for name in (field.name for field in fields(threads)[2:])
    }
    starts, site = (
        np.append(np.flatnonzero(is_root), len(rows)),
        threads.site.take(threads.thread_of_row[rows[is_root]]),
    )
    return TrainingSet(Threads(starts, site, **moved), np.where(is_root, -1, new_row[dataset.parents[rows]]))


def rescaled(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """As on a site with another pace and shorter comments."""
    threads = dataset.threads
    pace = np.exp(random.normal(0, 1, len(threads)))[threads.thread_of_row]
    length = random.choice([150, 400, 10_000], len(threads))[threads.thread_of_row]
    texts = [
        text[: int(most * random.uniform(0.3, 2))]
        for text, most in zip(threads.text.to_pylist(), length, strict=True)
    ]
    return replace(
        dataset, threads=replace(threads, time=threads.time * pace, text=pa.array(texts, pa.large_string()))
    )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpora", type=Path)
    options.add_argument("--output", type=Path, default=BUNDLED_PATH)
    args = options.parse_args()
    datasets = read_datasets(args.corpora)
    everything = [dataset for of_corpus in datasets.values() for dataset in of_corpus]
    facts = {
        "threads": sum(len(real.threads) for real, *_ in datasets.values()),
        "links": sum(int((real.parents >= 0).sum()) for real, *_ in datasets.values()),
        "corpora": list(datasets),
        "version": version("replytree"),
    }
    splits = (read_split(args.corpora / f"{name}.parquet", "train") for name in datasets)
    trained_on = np.unique(np.concatenate([fingerprints(Threads.flat(batch)) for batch in splits]))
    Model(CascadeRanker().fit_datasets(everything), trained_on, facts).save(args.output)
    print(facts)


if __name__ == "__main__":
    main()
