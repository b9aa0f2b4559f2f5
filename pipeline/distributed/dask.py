"""Map a function locally or on a Dask cluster. Each task carries its data, so workers share no storage."""

import gc
import io
import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from replytree.errors import ReplytreeError, UsageError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

CONNECT_SECONDS = 10
# How long a cluster may be without a worker, as when a batch queue is still starting them.
NO_WORKER_SECONDS = 120
_TASKS_PER_THREAD = 2

logger = logging.getLogger("replytree")


def cluster_map(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    scheduler: str | None = None,
    per_task: int = 1,
) -> Iterator[_Result]:
    """Map in order, reading a little ahead. With a `scheduler`, Dask does the work.

    The function, the items and the results must be picklable. Small items should go many `per_task`.
    """
    if scheduler is None:
        yield from map(function, items)
        return
    remaining = iter(items)
    with _connected(scheduler) as cluster:
        running: deque[Any] = deque()
        while chunk := list(islice(remaining, per_task)):
            running.append(cluster.submit(_pack((function, chunk))))
            while len(running) > _TASKS_PER_THREAD * cluster.count_threads():
                yield from cluster.collect(running.popleft())
        while running:
            yield from cluster.collect(running.popleft())


class _Cluster:
    """Submits tasks to Dask, which keeps each until it is collected and repeats a dead worker's."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def submit(self, task: bytes) -> Any:
        return self._client.submit(_work, task, pure=False)

    def collect(self, future: Any) -> list[Any]:
        while not future.done():
            try:
                future.exception(timeout=1)
            except TimeoutError:
                self.count_threads()
        results: list[Any] = pickle.loads(future.result())
        return results

    def count_threads(self) -> int:
        """Count the workers' threads, waiting while there are none."""
        deadline = time.monotonic() + NO_WORKER_SECONDS
        while not (threads := int(sum(self._client.nthreads().values()))):
            if time.monotonic() > deadline:
                raise ReplytreeError(
                    f"the cluster at {self._address} has had no worker for {NO_WORKER_SECONDS} s"
                )
            time.sleep(0.5)
        return threads

    def check_versions(self) -> None:
        ours = version("replytree")
        for worker, theirs in self._client.run(version, "replytree", on_error="return").items():
            if isinstance(theirs, str | PackageNotFoundError) and theirs != ours:
                found = f"replytree {theirs}" if isinstance(theirs, str) else "no replytree"
                raise ReplytreeError(f"the worker at {worker} has {found}; install replytree {ours} there")


@contextmanager
def _connected(address: str) -> Iterator[_Cluster]:
    try:
        import dask
        import distributed
    except ImportError:
        raise ReplytreeError("a scheduler needs Dask: pip install 'replytree[dask]'") from None
    # A task is large because it carries its data, which is what lets Dask repeat it after a worker dies.
    large_tasks = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
    with large_tasks, distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        # A client that failed to connect earlier would block this one, if it were collected as this starts.
        gc.collect()
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise UsageError(f"{address!r} is not a scheduler's address, such as tcp://HOST:8786") from error
        except OSError as error:
            raise ReplytreeError(f"no Dask scheduler answers at {address}") from error
        try:
            cluster = _Cluster(client, address)
            logger.info("Working on %s threads of the cluster at %s", cluster.count_threads(), address)
            cluster.check_versions()
            yield cluster
        except distributed.KilledWorker as error:
            raise ReplytreeError("one task killed several workers in turn; give them more memory") from error
        except Exception as error:
            is_cut_off = isinstance(error, distributed.CancelledError | distributed.comm.CommClosedError)
            if client.status == "running" and not is_cut_off:
                raise
            raise ReplytreeError(f"lost the Dask scheduler at {address}") from error
        finally:
            client.close()


def _work(task: bytes) -> bytes:
    function, items = pickle.loads(task)
    return _pack([function(item) for item in items])


def _pack(value: object) -> bytes:
    """Pickle a value, because Dask searches other objects for tasks of its own."""
    file = io.BytesIO()
    _ArrowPickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


class _ArrowPickler(pickle.Pickler):
    """Pickles only the rows of a table slice, where plain pickle would send the whole table."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, pa.Table):
            return NotImplemented
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(
            stream, value.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
        ) as writer:
            writer.write_table(value)
        return _read_table, (stream.getvalue(),)


def _read_table(stream: pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()
