"""Count the threads that a model would wrongly take for seen, or for new, on real corpora.

    python benchmarks/seen_threads.py DATA/corpora

Each corpus's train threads with a comment are taken as seen. They are sought again after their five busiest
authors are forgotten, and in a release with pseudonyms. Its test threads should not be found.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import replytree
from replytree.batch import Batch
from replytree.model.identity import SeenThreads
from replytree.model.threads import Threads
from replytree.pipeline.readers import read_batches

CORPORA = ["lemire", "small_blogs", "reddit_redditcensors"]


def threads_of(source):
    batch = Batch.concat(read_batches(source))
    return Threads.flat(batch.take(Threads.flat(batch).sizes > 1))


def measure(corpus, folder):
    posts = pd.read_parquet(corpus)
    train, test = (posts[posts["split"] == split].drop(columns="split") for split in ("train", "test"))
    replytree.import_files(train, dataset := folder / "dataset")
    seen = SeenThreads.of(trained := threads_of(dataset))
    replytree.publish(dataset, folder / "release", license="other")
    stored = replytree.load(dataset)
    for site, author in stored[["site", "author"]].value_counts().index[:5]:
        replytree.forget(dataset, author=author, site=site)
    is_found = seen.contains(threads_of(test))
    return {
        "seen": len(trained),
        "missed after forget": (~seen.contains(threads_of(dataset))).sum(),
        "missed in a release": (~seen.contains(threads_of(folder / "release" / "data"))).sum(),
        "new": len(is_found),
        "taken for seen": is_found.sum(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("names", nargs="*", default=CORPORA)
    args, rows = parser.parse_args(), {}
    for name in args.names:
        with tempfile.TemporaryDirectory() as folder:
            rows[name] = measure(args.corpora / f"{name}.parquet", Path(folder))
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
