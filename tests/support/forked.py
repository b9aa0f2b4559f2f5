"""Run jobs in forked processes, which start quickly and can be killed at a chosen step."""

import multiprocessing
import os
from itertools import count
from pathlib import Path

import replytree
from replytree.pipeline.crawl import SiteOptions
from replytree.pipeline.crawl.worker import run_here

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("replytree.pipeline.crawl.worker", "replytree.pipeline.jobs.import_files"),
        *("replytree.pipeline.forget", "replytree.pipeline.publish"),
    ]
)


def forked(job, *arguments, killed_at=None, **options):
    """Call `replytree.JOB` and return its result, or None if it was killed before that write to disk."""
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_run, args=(sender, job, arguments, options, killed_at))
    process.start()
    sender.close()
    try:
        result = receiver.recv()
    except EOFError:
        result = None
    process.join()
    if isinstance(result, Exception):
        raise result
    assert process.exitcode == (9 if result is None else 0)
    return result


def crawl(url, dataset, **options):
    """Return the site's report, or None if the crawl was killed."""
    report = forked("crawl", url, dataset, **options)
    return report and report.sites[0]


def _run(sender, job, arguments, options, killed_at):
    steps, sync, replace = count(), os.fsync, os.replace

    def step():
        if next(steps) == killed_at:
            os._exit(9)

    os.fsync = lambda descriptor: (step(), sync(descriptor))
    os.replace = lambda *paths: (step(), replace(*paths))
    try:
        sender.send((_crawl if job == "crawl" else getattr(replytree, job))(*arguments, **options))
    except replytree.ReplytreeError as error:
        sender.send(error)


def _crawl(urls, dataset, **options):
    sites = [SiteOptions.checked({"url": url, "delay": 0} | options) for url in urls.split()]
    return run_here(sites, Path(dataset), lambda: None)
