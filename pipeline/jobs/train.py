"""Train a method on stored threads."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.errors import ModelError, UsageError
from replytree.messages import pluralize
from replytree.model.method_spec import parse_method
from replytree.model.persistence import Model, fingerprints
from replytree.model.sampling import sampled
from replytree.model.threads import Threads, labels
from replytree.model.weak_labels import with_weak_labels
from replytree.pipeline.arrow.columns import as_mask, is_among
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.selection.ai_optout import refusing_sites
from replytree.pipeline.store import checked_output, record_output
from replytree.schema import POSTS

MAX_TRAINING_POSTS = 150_000
_REFUSED = "from sites that refuse AI training (see --permitted)"

logger = logging.getLogger("replytree")


def train(
    sources: Source | Sequence[Source],
    output: str | Path | None = None,
    *,
    method: str = "default",
    from_scratch: bool = False,
    weak_labels: bool = False,
    encoder: str | None = None,
    permitted: Collection[str] = (),
    random_state: int = 0,
    **reading: Any,
) -> Model:
    """Learn from the `stated` and `nested` links of the sources, and save the model if `output` is given.

    The default method starts from the bundled model unless `from_scratch`. `weak_labels` also
    learns from quotes. `permitted` names sites that refuse AI training but have allowed yours.
    """
    if output is not None:
        _refuse_other_files(output := checked_output(output, as_list(sources)))
    start = starting_model(method, from_scratch, encoder, random_state)
    batches = read_batches(sources, ReadOptions(**reading))
    model = fit_model(start, training_set(batches, permitted, weak_labels), weak_labels)
    if output is not None:
        model.save(output)
        record_output(as_list(sources), output, "train")
    return model


def _refuse_other_files(output: Path) -> None:
    """Refuse to replace a file that is no model. Any name will do for one, so its content decides."""
    if output.is_dir():
        raise UsageError(f"{output} is a folder; a model is one file")
    if output.exists() and output.stat().st_size and output.suffix != ".model":
        try:
            Model.load(output)
        except ModelError:
            raise UsageError(f"{output} exists and is not a model; choose another output") from None


def starting_model(
    method: str = "default", from_scratch: bool = False, encoder: str | None = None, random_state: int = 0
) -> Model:
    params = {"encoder": encoder} if encoder else {}
    untrained = parse_method(method, random_state).set_params(**params)
    if untrained.name != "default" or from_scratch:
        return Model(untrained)
    bundled = Model.load()
    facts = {"started_from": bundled.identity}
    warm = bundled.method.set_params(**untrained.get_params() | {"warm_start": True})
    return Model(warm, bundled.trained_on, facts)


def fit_model(start: Model, batch: Batch, weak_labels: bool = False) -> Model:
    threads, parents = with_weak_labels(batch) if weak_labels else (Threads.flat(batch), labels(batch))
    links = int((parents >= 0).sum())
    if not links:
        hint = "and no quote names its source" if weak_labels else "for a flat forum, try --weak-labels"
        raise ModelError(f"nothing to train on: no usable comment has a stated or nested parent; {hint}")
    amount = f"{pluralize(links, 'link')} in {pluralize(len(batch), 'thread')}"
    logger.info("Training %s on %s", start.method.name, amount)
    facts = {
        "threads": len(batch),
        "links": links,
        "weak_labels": weak_labels,
        "version": version("replytree"),
    }
    trained_on = np.union1d(start.trained_on, fingerprints(threads))
    return Model(start.method.fit(threads, parents), trained_on, start.facts | facts)


def training_set(
    batches: Iterable[Batch], permitted: Collection[str] = (), weak_labels: bool = False
) -> Batch:
    """Return the threads that may be trained on, or a fixed sample of `MAX_TRAINING_POSTS` posts."""
    left_out: Counter[str] = Counter()
    kept = Batch.concat([])
    refusing: set[str] = set()
    for batch in batches:
        refusing |= _barred_sites(batch, permitted)
        is_usable = np.ones(len(batch), bool)
        for cause, applies in _exclusions(batch, refusing, weak_labels).items():
            left_out[cause] += int((applies & is_usable).sum())
            is_usable &= ~applies
        both = Batch.concat([kept, Batch(batch.posts.select(POSTS.names), batch.threads).take(is_usable)])
        kept = sampled(both, MAX_TRAINING_POSTS)
        left_out[f"past the limit of {MAX_TRAINING_POSTS:,} posts, chosen at random"] += len(both) - len(kept)
    # A site's signal also covers the threads that were stored before it appeared.
    is_refused = is_among(kept.threads["site"], refusing)
    left_out[_REFUSED] += int(is_refused.sum())
    for cause, count in (+left_out).items():
        logger.info("Left out %s %s", pluralize(count, "thread"), cause)
    return kept.take(~is_refused)


def in_test_split(batch: Batch) -> NDArray[np.bool_]:
    """Return, for each thread, whether any of its rows has `test` as its `split`."""
    if "split" not in batch.posts.column_names:
        return np.zeros(len(batch), bool)
    splits = pc.utf8_lower(pc.utf8_trim_whitespace(batch.posts["split"].cast(pa.string())))
    return batch.any_by_thread(as_mask(pc.equal(splits, "test")))


def refuses_training(batch: Batch, permitted: Collection[str] = ()) -> NDArray[np.bool_]:
    """Return, for each thread, whether its site refuses AI training and has not given permission."""
    return is_among(batch.threads["site"], _barred_sites(batch, permitted))


def _barred_sites(batch: Batch, permitted: Collection[str]) -> set[str]:
    return refusing_sites(batch.threads).difference([permitted] if isinstance(permitted, str) else permitted)


def _exclusions(batch: Batch, refusing: Collection[str], weak_labels: bool) -> dict[str, NDArray[np.bool_]]:
    has_label = (labels(batch) >= 0) | batch.has_source(["quoted"] if weak_labels else [])
    if weak_labels:
        has_label |= as_mask(pc.match_substring(batch.posts["text"], ">"))
    return {
        "of the test split": in_test_split(batch),
        _REFUSED: is_among(batch.threads["site"], refusing),
        "with no link to learn from": ~batch.any_by_thread(has_label),
    }
