"""Check every tree of a dataset, and gather what splits and versions are computed from."""

import hashlib
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import DatasetError
from replytree.pipeline.arrow.columns import as_mask, as_times, tuples
from replytree.pipeline.selection.exclusions import in_split
from replytree.trees import depths

_CONTENT = ("post_id", "parent_id", "parent_source", "author", "created_at", "title", "text", "deleted")


def summarize_threads(batch: Batch) -> pd.DataFrame:
    """Check the trees, and return what each thread's split depends on, indexed by `thread_keys`."""
    check_trees(batch)
    facts = {
        "site": [hash63(site.encode()) for site in batch.threads["site"].to_pylist()],
        "posts": batch.sizes,
        "opened": np.fmin.reduceat(as_times(batch.posts["created_at"]) / 1e6, batch.starts[:-1]),
        "held_out": in_split(batch, "test"),
        "for_validation": in_split(batch, "validation", "valid", "val", "dev"),
        "for_training": in_split(batch, "train") & ~in_split(batch, "test"),
    }
    return pd.DataFrame(facts, index=thread_keys(batch))


def summarize_contents(batch: Batch) -> pd.DataFrame:
    """Return what a version records of each thread, indexed by `thread_keys`."""
    latest = np.fmax.reduceat(as_times(batch.posts["created_at"]) / 1e6, batch.starts[:-1])
    facts = {"content": _contents(batch), "posts": batch.sizes, "latest": latest}
    return pd.DataFrame(facts, index=thread_keys(batch))


def thread_keys(batch: Batch) -> list[int]:
    """Return a hash for each thread, since the history must keep no id of one that is forgotten."""
    return [hash63("\0".join(key).encode()) for key in tuples(batch.threads, "site", "thread_id")]


def hash63(content: bytes | memoryview) -> int:
    """Hash bytes to a number below 2**63."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def check_trees(batch: Batch) -> None:
    rows, parents = np.arange(len(batch.posts)), batch.rows_of("parent_id")
    positions, has_parent = batch.posts["position"].to_numpy(), as_mask(batch.posts["parent_id"].is_valid())
    faults = {
        "is out of order": positions != rows - batch.root_of_row,
        "shares its id with another": batch.rows_of("post_id") != rows,
        "is the root, yet has a parent": has_parent & (positions == 0),
        "has a parent that is not in the thread": has_parent & (parents < 0),
        "is on or below a cycle": depths(parents) < 0,
    }
    for fault, is_faulty in faults.items():
        for post in batch.posts.filter(is_faulty)[:1].to_pylist():
            raise DatasetError(
                f"post {post['post_id']} of thread {post['thread_id']} {fault}; "
                "`replytree import` of the dataset's posts into a new one repairs it"
            )


def _contents(batch: Batch) -> list[int]:
    columns = (batch.posts[name].cast(pa.string()).fill_null("") for name in _CONTENT)
    rows = pc.binary_join_element_wise(*columns, "", "\0").cast(pa.large_string()).combine_chunks()
    _, offsets, letters = rows.buffers()
    ends = np.frombuffer(offsets, np.int64)[batch.starts]
    return [hash63(memoryview(letters)[start:stop]) for start, stop in pairwise(ends)]
