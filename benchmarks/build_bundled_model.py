"""Rebuild model/bundled.model from the `train` splits of the reference corpora and chat logs.

python benchmarks/build_bundled_model.py DATA
"""

import argparse
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from crowds import crowded
from derived_threads import (
    branches,
    joined_logs,
    loosely_threaded,
    quieter,
    rescaled,
    sampled,
    seldom_quoting,
    thinned,
    uncapped,
    with_latecomers,
)

from replytree.batch import Batch
from replytree.model.bundled import BUNDLED_PATH
from replytree.model.default import CascadeRanker
from replytree.model.default.training.data import TrainingSet
from replytree.model.identity import SeenThreads
from replytree.model.persistence import Model
from replytree.model.threads import Threads, labels
from replytree.pipeline.readers import read_batches

# Reddit's terms bar training without permission.
NOT_FOR_TRAINING = {"reddit_redditcensors"}
COLUMNS = ["thread_id", "post_id", "position", "parent_id", "author", "created_at", "title", "text"]
MIN_COMMENTS = 4
LONG_AND_CAPPED, CAP = "slatestarcodex", 5
PRUNED, CUT = "hn_pruned", 3
BUSY_CHAT, QUIET_CHAT = "ubuntu_irc", "telegram_qa_load"
DEEP_FORUM = "vbulletin_4forums"
# The most posts that are taken from each large corpus. The others are small blogs, and are taken whole.
MOST_POSTS = {
    LONG_AND_CAPPED: 48_000,
    PRUNED: 40_000,
    DEEP_FORUM: 18_000,
    BUSY_CHAT: 70_000,
    QUIET_CHAT: 30_000,
    "cypherpunks": 9_000,
    "decidim_barcelona": 5_000,
    "discourse_urho3d": 6_000,
    "discourse_delvingbitcoin": 3_000,
}
# A corpus weighs as the square root of its links, so that no site sets the model's habits.
LINKS_OF_UNIT_WEIGHT, MOST_WEIGHT = 35_000, 2.3
# No corpus shows a crowd that votes and is told of replies, so several are turned into one.
CROWD_WEIGHT, CROWD_ROOT_WEIGHT = 1.1, 1.2
# These long discussions have far fewer top-level comments than most.
ROOT_WEIGHTS = {LONG_AND_CAPPED: 1.7, PRUNED: 1.7}
# Their limits on depth also end dialogues early.
REJOINDER_WEIGHT = 1.6
# They are also shown in derived forms, whereas one corpus has to stand for all busy chats.
SHARES = {LONG_AND_CAPPED: 0.6, PRUNED: 0.65, BUSY_CHAT: 1.6, QUIET_CHAT: 1.5}
# Small blogs are the most like users' sites, so their threads are also shown in several augmented ways.
AUGMENTED_POSTS, MOST_COPIES = 8_000, 3
# A chat seldom lacks times or names, and one that does would pass for a blog.
CHAT_AUGMENTATION_RATE = 0.05
# On some blogs many readers never use the reply button, and the thread does not show which.
LOOSE_SHARE = 0.15


def corpus_paths(data: Path) -> dict[str, Path]:
    return {
        path.stem: path for folder in ("corpora", "chat") for path in sorted(data.glob(f"{folder}/*.parquet"))
    }


def read_split(corpus: Path, split: str) -> Batch:
    """Read a split. Of a test split, only the threads with at least `MIN_COMMENTS` comments are scored."""
    posts = pd.read_parquet(corpus, filters=[("split", "==", split)])
    posts["position"] = posts.groupby("thread_id").cumcount()
    batch = Batch.concat(read_batches(posts[COLUMNS]))
    return batch.take(np.diff(batch.starts) > MIN_COMMENTS) if split == "test" else batch


def read_corpora(data: Path) -> dict[str, TrainingSet]:
    """Read the `train` split of each corpus that may be trained on."""
    paths = {name: path for name, path in corpus_paths(data).items() if name not in NOT_FOR_TRAINING}
    batches = {name: read_split(path, "train") for name, path in paths.items()}
    return {name: TrainingSet(Threads.flat(batch), labels(batch)) for name, batch in batches.items()}


def training_sets(name: str, corpus: TrainingSet, scale: float = 1) -> list[TrainingSet]:
    """Return a sample of a corpus, then the sets derived from it. `scale` shrinks the large ones further."""
    random = np.random.default_rng(0)
    most_posts = MOST_POSTS.get(name, len(corpus.parents))
    links = (corpus.parents >= 0).mean() * min(most_posts, len(corpus.parents))
    corpus = replace(
        corpus,
        sample_weight=min((LINKS_OF_UNIT_WEIGHT / links) ** 0.5 * SHARES.get(name, 1), MOST_WEIGHT),
        root_weight=ROOT_WEIGHTS.get(name),
        rejoinder_weight=REJOINDER_WEIGHT if name in ROOT_WEIGHTS else 1,
        omits_root_links=name.startswith("discourse"),
        depth_cap=CAP if name == LONG_AND_CAPPED else None,
        cut_depth=CUT if name == PRUNED else None,
    )
    if name not in MOST_POSTS:
        copies = min((AUGMENTED_POSTS / len(corpus.parents)) ** 0.5, MOST_COPIES)
        loose = loosely_threaded(sampled(corpus, len(corpus.parents) * LOOSE_SHARE, random), random)
        return [replace(each, augmentation_rate=copies * scale) for each in (corpus, loose)]
    most_posts *= scale
    real = sampled(corpus, most_posts, random)

    def crowd(source: TrainingSet, share: float, least_share: float) -> TrainingSet:
        posts = sampled(crowded(source, random, least_share), most_posts * share, random)
        weighted = replace(
            posts, sample_weight=CROWD_WEIGHT, root_weight=CROWD_ROOT_WEIGHT, rejoinder_weight=1
        )
        return rescaled(weighted, random)

    if name == LONG_AND_CAPPED:
        derived = (thinned(corpus, random), replace(branches(corpus), depth_cap=CAP - 1))
        crowds = [crowd(uncapped(corpus, random), 0.3, least_share) for least_share in (0.02, 0.1, 0.3, 1)]
        return [real, *(rescaled(sampled(each, most_posts / 4, random), random) for each in derived), *crowds]
    if name == PRUNED:
        late = with_latecomers(sampled(corpus, most_posts * 0.7, random), random)
        return [sampled(corpus, most_posts / 4, random), late, crowd(corpus, 0.7, 0.5)]
    if name == DEEP_FORUM:
        # Few of a forum's posts answer the root, so its crowd teaches only the choice among the others.
        return [real, replace(crowd(seldom_quoting(corpus, random), 0.8, 1), omits_root_links=True)]
    if name == BUSY_CHAT:
        quiet = sampled(quieter(corpus, random), most_posts / 3, random)
        return [replace(joined_logs(real, random), augmentation_rate=CHAT_AUGMENTATION_RATE), quiet]
    if name == QUIET_CHAT:
        return [replace(real, augmentation_rate=CHAT_AUGMENTATION_RATE)]
    return [real]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--output", type=Path, default=BUNDLED_PATH)
    args = options.parse_args()
    corpora = read_corpora(args.data)
    datasets = [training_sets(name, corpus) for name, corpus in corpora.items()]
    facts = {
        "threads": sum(len(real.threads) for real, *_ in datasets),
        "links": sum(int((real.parents >= 0).sum()) for real, *_ in datasets),
        "corpora": list(corpora),
        "version": version("replytree"),
    }
    trained_on = SeenThreads.of(*(corpus.threads for corpus in corpora.values()))
    method = CascadeRanker().fit_datasets([each for sets in datasets for each in sets])
    Model(method, trained_on, facts).save(args.output)
    print(facts)


if __name__ == "__main__":
    main()
