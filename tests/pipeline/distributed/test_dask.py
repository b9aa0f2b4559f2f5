import operator
import os
import sys
from functools import partial
from itertools import count, islice

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import replytree
from replytree.batch import Batch
from replytree.errors import ReplytreeError, UsageError
from replytree.model.method import make_method
from replytree.pipeline.distributed import dask as cluster
from replytree.pipeline.distributed.dask import cluster_map
from replytree.pipeline.readers import read_batches
from replytree.pipeline.store import DatasetWriter
from support.clusters import dask_cluster, free_port
from support.mock_server import serve
from support.recipes import forum
from support.threads import invented_forum


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as (scheduler, _):
        yield scheduler.address


def test_without_a_scheduler_the_work_is_done_here():
    assert set(cluster_map(operator.call, [os.getpid] * 3)) == {os.getpid()}


@pytest.mark.parametrize("per_task", [1, 7])
def test_results_keep_their_order(scheduler, per_task):
    doubled = cluster_map(partial(operator.mul, 2), range(30), scheduler, per_task)
    assert list(doubled) == list(range(0, 60, 2))


def test_both_workers_take_part(scheduler):
    processes = set(cluster_map(operator.call, [os.getpid] * 40, scheduler))
    assert len(processes - {os.getpid()}) == 2


def test_only_a_few_items_are_read_ahead(scheduler):
    endless = count()
    results = cluster_map(abs, endless, scheduler)
    assert list(islice(results, 3)) == [0, 1, 2]
    results.close()
    assert next(endless) < 10


def test_a_slice_travels_without_the_rest_of_its_table():
    table = pa.table({"text": [os.urandom(500).hex() for _ in range(1000)]})
    assert len(cluster._pack(table[:10])) < table.nbytes / 20


def test_an_error_on_a_worker_is_raised_here(scheduler):
    with pytest.raises(UsageError, match="unknown method 'guess'"):
        list(cluster_map(make_method, ["guess"], scheduler))


def test_a_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(ReplytreeError, match="no Dask scheduler answers at 127"):
        list(cluster_map(abs, [1], f"127.0.0.1:{free_port()}"))


@pytest.mark.parametrize("address", ["http://127.0.0.1:1", "tcp://127.0.0.1:port", "127.0.0.1"])
def test_a_mistyped_address_is_refused(address):
    with pytest.raises(UsageError, match="such as tcp://HOST:8786"):
        list(cluster_map(abs, [1], address))


def test_the_extra_is_named_when_dask_is_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ReplytreeError, match=r"replytree\[dask\]"):
        list(cluster_map(abs, [1], "tcp://127.0.0.1:1"))


def test_a_cluster_with_no_worker_and_then_no_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with dask_cluster(tmp_path, workers=1) as (scheduler, [worker]):
        without_worker, without_scheduler = (cluster_map(abs, range(99), scheduler.address) for _ in range(2))
        assert next(without_worker) == next(without_scheduler) == 0
        monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.5)
        worker.kill()
        with pytest.raises(ReplytreeError, match="has had no worker"):
            list(without_worker)
        scheduler.kill()
        with pytest.raises(ReplytreeError, match="lost the Dask scheduler"):
            list(without_scheduler)


def reconstruction(folder):
    flat = Batch.concat(read_batches(invented_forum(40).drop(columns="parent_id")))
    with DatasetWriter(folder / "flat", shard_bytes=8000) as writer:
        writer.put(flat)
    return lambda scheduler: replytree.reconstruct(folder / "flat", top_k=2, scheduler=scheduler)


def archive_parsing(folder):
    with serve(forum(30)) as server:
        replytree.crawl(server.url, folder / "crawled", delay=0, warc=True)

    def parse(scheduler):
        replytree.import_files(folder / "crawled" / "warc", folder / "out.parquet", scheduler=scheduler)
        return pd.read_parquet(folder / "out.parquet")

    return parse


@pytest.mark.parametrize("prepare", [reconstruction, archive_parsing])
def test_the_result_equals_a_local_one_even_if_a_worker_is_killed_midway(prepare, tmp_path, monkeypatch):
    monkeypatch.setattr("replytree.pipeline.readers.exports.captures._CAPTURES_PER_TASK", 2)
    work, collect, collected = prepare(tmp_path), cluster._Cluster.collect, count(1)

    def collect_then_kill(self, future):
        results = collect(self, future)
        if next(collected) == 3:
            workers[0].kill()
        return results

    local = work(None)
    assert len(local) >= 180
    with dask_cluster(tmp_path) as (scheduler, workers):
        assert_frame_equal(work(scheduler.address), local)
        monkeypatch.setattr(cluster._Cluster, "collect", collect_then_kill)
        assert_frame_equal(work(scheduler.address), local)
    assert next(collected) > 10
