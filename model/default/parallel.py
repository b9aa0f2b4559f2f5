"""Work on several cores, with results that do not depend on how many."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

from replytree.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds one chunk's features, so this bounds memory.
MOST_WORKERS = 6
_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)


@contextmanager
def workers(n_jobs: int | None) -> Iterator[None]:
    """Set the number of workers for `in_parallel`: None or -1 for one a core, -2 for one fewer, and so on."""
    if n_jobs == 0:
        raise UsageError("n_jobs must not be 0; use 1 for one core, or -1 for all")
    token = _n_jobs.set(n_jobs)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _n_jobs.reset(token)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `work` over the items in threads, since NumPy, SciPy and Arrow release the interpreter's lock."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    n_jobs = _n_jobs.get() or -1
    count = n_jobs if n_jobs > 0 else min(cores + 1 + n_jobs, MOST_WORKERS)
    if count <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, items))
