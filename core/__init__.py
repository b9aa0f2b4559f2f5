"""Crawl comment threads into Parquet, and recover the reply tree where a site hides it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from replytree.errors import ReplytreeError as ReplytreeError
    from replytree.outcomes import Outcome as Outcome
    from replytree.parsers.page import parse as parse
    from replytree.pipeline.crawl import crawl as crawl
    from replytree.pipeline.crawl.status import status as status
    from replytree.pipeline.forget import forget as forget
    from replytree.pipeline.jobs.analyze import analyze as analyze
    from replytree.pipeline.jobs.evaluate import evaluate as evaluate
    from replytree.pipeline.jobs.flatten import flatten as flatten
    from replytree.pipeline.jobs.import_files import import_files as import_files
    from replytree.pipeline.jobs.reconstruct import reconstruct as reconstruct
    from replytree.pipeline.jobs.show import thread as thread
    from replytree.pipeline.jobs.train import train as train
    from replytree.pipeline.publish import publish as publish
    from replytree.pipeline.readers import load as load
    from replytree.pipeline.recipes.runner import run as run
    from replytree.pipeline.report import report as report
    from replytree.records import Post as Post
    from replytree.records import Quote as Quote
    from replytree.records import Thread as Thread

# Loaded on first use, so that `import replytree` pulls in neither Scrapy nor scikit-learn.
_HOMES = {
    "Outcome": "outcomes",
    "Post": "records",
    "Quote": "records",
    "ReplytreeError": "errors",
    "Thread": "records",
    "analyze": "pipeline.jobs.analyze",
    "crawl": "pipeline.crawl",
    "evaluate": "pipeline.jobs.evaluate",
    "flatten": "pipeline.jobs.flatten",
    "forget": "pipeline.forget",
    "import_files": "pipeline.jobs.import_files",
    "load": "pipeline.readers",
    "parse": "parsers.page",
    "publish": "pipeline.publish",
    "reconstruct": "pipeline.jobs.reconstruct",
    "report": "pipeline.report",
    "run": "pipeline.recipes.runner",
    "status": "pipeline.crawl.status",
    "thread": "pipeline.jobs.show",
    "train": "pipeline.jobs.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("replytree")
    if name not in _HOMES:
        raise AttributeError(f"module 'replytree' has no attribute {name!r}")
    return getattr(import_module(f"replytree.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
