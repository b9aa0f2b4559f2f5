"""Run Scrapy in this process. As a program, it takes a job from `crawl_sites` and answers in JSON lines."""

import gc
import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.abc import MetaPathFinder
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from replytree.errors import ReplytreeError, UsageError
from replytree.pipeline.crawl.item_pipeline import DatasetPipeline
from replytree.pipeline.crawl.reports import CrawlReport
from replytree.spiders.options import SiteOptions
from replytree.spiders.registry import AutoSpider, spiders_for

logger = logging.getLogger("replytree")
_SECONDS_TO_STOP = 120


class _NoPandas(MetaPathFinder):
    """Blocks pandas, which pyarrow imports if it can and which takes as long to load as a small crawl."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError("a crawl does without pandas", name=fullname)


def run_here(sites: Sequence[SiteOptions], output: Path, on_thread: Callable[[], None]) -> CrawlReport:
    """Run a crawl. This works once in a process, which can then no longer import pandas."""
    if output.suffix.lower() in (".parquet", ".csv", ".jsonl"):
        raise UsageError(
            f"a crawl writes a dataset folder, not a table; crawl first, then `import` to {output}"
        )
    for site in sites:
        spiders_for(site)
    sys.meta_path.insert(0, _NoPandas())
    # A page makes thousands of objects, and nearly all of them go without the collector's help.
    gc.set_threshold(20_000)
    settings = Settings({"LOG_INSTALL_ROOT_HANDLER": False, "LOG_VERSIONS": []})
    settings.setmodule("replytree.spiders.settings")
    # Only `scrapy crawl` shows Scrapy's statistics and writes its feeds.
    settings.update({"DOWNLOADER_STATS": False, "EXTENSIONS_BASE": {}}, "cmdline")
    process = AsyncCrawlerProcess(settings)
    # What matters in Scrapy's log reaches the user as outcomes.
    logging.root.addHandler(logging.NullHandler())
    logging.getLogger("scrapy").setLevel(logging.CRITICAL)
    crawler = process.create_crawler(AutoSpider)
    reasons: list[str] = []
    crawler.signals.connect(lambda: on_thread(), signals.item_scraped, weak=False)
    crawler.signals.connect(lambda reason: reasons.append(reason), signals.spider_closed, weak=False)
    task = process.crawl(crawler, sites=sites, output=str(output))
    # What has been imported stays for good, so the collector need not visit it.
    gc.freeze()
    process.start()
    if not task.done() or task.cancelled():
        raise ReplytreeError("the crawl was stopped before it had begun or ended; run it again to carry on")
    task.result()
    pipeline = crawler.get_item_pipeline(DatasetPipeline)
    assert pipeline
    if pipeline.error:
        raise pipeline.error
    return CrawlReport(list(pipeline.reports.values()), interrupted=reasons != ["finished"])


def _send(*message: Any) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(message), flush=True)


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send("log", record.levelno, record.getMessage())


def _stop_when_input_ends() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    # Nobody may be left to end a stop that hangs, and it would hold the dataset's lock.
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)


def _serve() -> None:
    job = json.loads(sys.stdin.readline())
    logger.handlers, logger.propagate = [_Relay()], False
    logger.setLevel(logging.INFO)
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    try:
        sites = [SiteOptions.checked(site) for site in job["sites"]]
        report = run_here(sites, Path(job["output"]), lambda: _send("thread"))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _send("report", [site.as_json() for site in report.sites], report.interrupted)
    except ReplytreeError as error:
        _send("error", type(error).__name__, str(error))


if __name__ == "__main__":
    _serve()
