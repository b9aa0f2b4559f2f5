"""Crawl the sample blog, hide its links, recover them and write a report."""

import logging
import shutil
from pathlib import Path
from typing import NamedTuple

from replytree.batch import Batch
from replytree.errors import ReplytreeError
from replytree.files import refuse_occupied
from replytree.model.baselines import First, Last
from replytree.model.evaluation.metrics import score
from replytree.model.threads import Prediction, Threads, labels
from replytree.pipeline.crawl import crawl
from replytree.pipeline.jobs.flatten import flatten_file
from replytree.pipeline.jobs.reconstruct import Reconstructor, choose_model, reconstruct_file
from replytree.pipeline.jobs.sample_blog import serving_sample_blog
from replytree.pipeline.jobs.show import predicted_thread
from replytree.pipeline.readers import read_batches
from replytree.pipeline.report import report
from replytree.pipeline.store import checked_output
from replytree.records import Thread

# Only a folder with this file may have its dataset replaced.
_MARKER = ".demo"

logger = logging.getLogger("replytree")


class Demo(NamedTuple):
    """Holds the largest thread with true and recovered links, and each method's accuracy."""

    true: Thread
    recovered: Thread
    accuracies: dict[str, float]
    report: Path


def run_demo(folder: Path) -> Demo:
    refuse_occupied(folder := checked_output(folder), _MARKER)
    dataset, flat, recovered = (
        folder / name for name in ("invented-blog", "flat.parquet", "recovered.parquet")
    )
    shutil.rmtree(dataset, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()

    with serving_sample_blog() as url:
        logger.info("Serving an invented blog at %s", url)
        site = crawl(url, dataset, delay=0).sites[0]
    if not site.comments:
        raise ReplytreeError(f"the sample blog could not be crawled: {site.message}")
    logger.info("Crawled %s comments in %s threads into %s", site.comments, site.threads, dataset)
    logger.info("Hid %s reply links in %s", flatten_file(dataset, flat)["hidden"], flat)
    filled = reconstruct_file(flat, recovered, Reconstructor(choose_model()))["filled"]
    logger.info("Recovered %s links with the bundled model in %s", filled, recovered)

    true, guessed = (Batch.concat(read_batches(path)) for path in (dataset, recovered))
    threads, largest = Threads.flat(true), int(true.threads["comments_found"].to_numpy().argmax())
    predictions = {
        "default": Prediction(guessed.rows_of("predicted_parent_id"), guessed.posts["confidence"].to_numpy()),
        "first": First().predict(threads),
        "last": Last().predict(threads),
    }
    return Demo(
        next(true.take([largest]).to_threads()),
        predicted_thread(guessed.take([largest])),
        {name: score(threads, labels(true), each)["accuracy"] for name, each in predictions.items()},
        # The names are invented, so there is nobody to hide.
        report(dataset, folder / "report.html", real_names=True),
    )
