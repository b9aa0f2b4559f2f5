"""Find threads to look at."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.pipeline.readers import ReadOptions, Source, read_batches
from replytree.records import Thread


def thread(source: Source, name: str | None = None, *, links: str | None = None, **reading: Any) -> Thread:
    """Return the thread with this id or URL, or else the only one. A notebook displays it as a tree.

    Its parents are the predicted ones where the source has any, unless `links` is "true".
    """
    batches = read_batches(source, ReadOptions(find_quotes=True, **reading))
    batch = Batch.concat(islice(batches, 2)) if name is None else find_thread(batches, str(name))
    if len(batch) != 1:
        raise UsageError("the input does not hold exactly one thread; give a thread's id or URL")
    return predicted_thread(batch) if wants_predictions(batch, links) else next(batch.to_threads())


def wants_predictions(batch: Batch, links: str | None) -> bool:
    has_predictions = "predicted_parent_id" in batch.posts.column_names
    if links not in (None, "true", "predicted"):
        raise UsageError(f"links must be true or predicted, not {links!r}")
    if links == "predicted" and not has_predictions:
        raise InputError("there are no predicted links here; run `reconstruct` first")
    return has_predictions and links != "true"


def find_thread(batches: Iterable[Batch], name: str) -> Batch:
    """Return the thread with this id or URL, or the only one whose id ends in `/name`."""
    exact, by_ending = [], []
    for batch in batches:
        ids, urls = batch.threads["thread_id"], batch.threads["url"].fill_null("")
        exact.append(batch.take(np.array(pc.or_(pc.equal(ids, name), pc.equal(urls, name)), bool)))
        by_ending.append(batch.take(np.array(pc.ends_with(ids, f"/{name}"), bool)))
    found = Batch.concat(exact) or Batch.concat(by_ending)
    if not found:
        raise InputError(f"there is no thread {name!r}; leave the name out to list the threads")
    if len(found) > 1:
        names = ", ".join(found.threads["thread_id"][:5].to_pylist())
        raise InputError(f"{name!r} names {len(found)} threads ({names}); give the whole id, or the URL")
    return found


def predicted_thread(batch: Batch) -> Thread:
    """Return the first thread of a reconstructed batch, with the predicted links as its parents."""
    predicted = batch.posts["predicted_parent_id"].cast("string")
    return next(batch.with_columns(parent_id=predicted).to_threads())
