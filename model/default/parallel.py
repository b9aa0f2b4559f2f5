"""Process chunks of threads on every core, with results that do not depend on the number of cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from replytree.model.threads import Rows, Threads

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_POSTS = 2000
# Each worker holds one chunk's features, so this bounds memory.
MOST_WORKERS = 6


def chunks(threads: Threads) -> list[Rows]:
    """Group whole threads into runs of about `CHUNK_POSTS` posts."""
    cuts = np.flatnonzero(np.diff(threads.starts[:-1] // CHUNK_POSTS)) + 1
    return np.split(np.arange(len(threads)), cuts) if len(threads) else []


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `work` over the items in threads, since NumPy, SciPy and Arrow release the interpreter's lock."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with threadpool_limits(1), ThreadPoolExecutor(min(cores, MOST_WORKERS)) as pool:
        return list(pool.map(work, items))
