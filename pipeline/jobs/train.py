"""Train a method on stored threads."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.errors import ModelError, UsageError
from replytree.messages import pluralize
from replytree.model.identity import SeenThreads
from replytree.model.method import Method
from replytree.model.method_spec import parse_method
from replytree.model.missing_labels import omits_root_links
from replytree.model.persistence import Model, check_savable
from replytree.model.sampling import sampled
from replytree.model.threads import Rows, Threads, labels
from replytree.model.weak_labels import with_weak_labels
from replytree.pipeline.arrow.columns import as_mask, is_among
from replytree.pipeline.labels.file import LABELLED_PARENT, LabelFile, LabelSource, labelled_parents
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.selection.exclusions import in_split, refusing_sites
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.view import select
from replytree.pipeline.store import checked_output, record_output
from replytree.schema import POSTS

MAX_TRAINING_POSTS = 150_000
_PSEUDO_LABELS_PER_LABEL, _PSEUDO_LABEL_CONFIDENCE = 3, 0.8
_REFUSED = "from sites that refuse AI training (see --permitted)"

logger = logging.getLogger("replytree")


def train(
    sources: Source | Sequence[Source],
    output: str | Path | None = None,
    *,
    method: str | Method = "default",
    labels: LabelSource | None = None,
    from_scratch: bool = False,
    weak_labels: bool = False,
    encoder: str | None = None,
    permitted: Collection[str] = (),
    random_state: int = 0,
    **reading: Any,
) -> Model:
    """Learn from the `stated` and `nested` links of the sources, and save the model if `output` is given.

    Args:
        sources: the threads to learn from. Those of a `test` split are left out.
        output: the model file to write.
        method: a method's name, with any settings, or a `Method` of your own, which is cloned.
        labels: your labels, from the report or from `reconstruct --sample`. They come before a site's links.
        from_scratch: do not start the default method from the bundled model.
        weak_labels: also take a comment that quotes exactly one earlier post as its reply.
        encoder: a sentence encoder, by Hugging Face name or folder.
        permitted: sites that refuse AI training but have allowed yours.
        random_state: the seed of a method that is given by name.
        **reading: the options of reading and of selection, such as `timezone` and `language`.
    """
    if output is not None:
        _refuse_other_files(output := checked_output(output, [*as_list(sources), labels]))
    start = starting_model(method, from_scratch, encoder, random_state)
    if output is not None:
        check_savable(start.method)
    selection, options = Selection.pop(reading), ReadOptions(**reading)
    batches, uncertain_labels = read_batches(sources, options), 0
    if labels is not None:
        label_file = LabelFile(labels, options.encoding)
        batches = label_file.attach(batches)
        uncertain_labels = sum(label.sample == "uncertain" for label in label_file.labels)
    batch = training_set(select(batches, selection), permitted, weak_labels)
    model = fit_model(start, batch, weak_labels, _PSEUDO_LABELS_PER_LABEL * uncertain_labels)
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
    method: str | Method = "default",
    from_scratch: bool = False,
    encoder: str | None = None,
    random_state: int = 0,
) -> Model:
    """Return the model that training begins from: the bundled one, or an untrained method."""
    if not isinstance(method, str | Method):
        raise UsageError(f"the method must be a name or an instance of a subclass of Method, not {method!r}")
    untrained = parse_method(method, random_state) if isinstance(method, str) else method.clone()
    untrained.set_params(**{"encoder": encoder} if encoder else {})
    if untrained.name != "default" or from_scratch:
        return Model(untrained)
    bundled = Model.load()
    facts = {"started_from": bundled.identity}
    warm = bundled.method.set_params(**untrained.get_params() | {"warm_start": True})
    return Model(warm, bundled.trained_on, facts)


def fit_model(start: Model, batch: Batch, weak_labels: bool = False, pseudo_labels: int = 0) -> Model:
    """Train the starting model's method, in place, on the links of the batch and any attached labels."""
    threads, parents = with_weak_labels(batch) if weak_labels else (Threads.flat(batch), labels(batch))
    parents = _with_user_labels(batch, parents)
    links = int((parents >= 0).sum())
    if not links:
        hint = (
            "and no quote names its source"
            if weak_labels
            else "for a flat forum, try --labels or --weak-labels"
        )
        raise ModelError(f"nothing to train on: no usable comment has a stated or nested parent; {hint}")
    amount = f"{pluralize(links, 'link')} in {pluralize(len(batch), 'thread')}"
    logger.info("Training %s on %s", start.method.name, amount)
    facts = {
        "threads": len(batch),
        "links": links,
        "weak_labels": weak_labels,
        "version": version("replytree"),
    }
    if pseudo_labels and "started_from" in start.facts:
        parents = _with_pseudo_labels(start.method, threads, parents, pseudo_labels)
    start.method.fit(threads, parents)
    return Model(start.method, start.trained_on | SeenThreads.of(Threads.flat(batch)), start.facts | facts)


def _with_pseudo_labels(method: Method, threads: Threads, parents: Rows, count: int) -> Rows:
    """Add up to `count` of the method's confident predictions as labels.

    Trained on its least certain links alone, a model learns to doubt the easy ones too.
    """
    prediction = method.predict(threads)
    is_sure = (parents < 0) & (threads.position > 1) & (prediction.confidence >= _PSEUDO_LABEL_CONFIDENCE)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_sure))[:count]
    parents = parents.copy()
    parents[rows] = prediction.parent[rows]
    return parents


def _with_user_labels(batch: Batch, parents: Rows) -> Rows:
    labelled = labelled_parents(batch)
    return np.where(labelled >= 0, labelled, parents)


def training_set(
    batches: Iterable[Batch], permitted: Collection[str] = (), weak_labels: bool = False
) -> Batch:
    """Return the threads that may be trained on, or a fixed sample of `MAX_TRAINING_POSTS` posts."""
    left_out: Counter[str] = Counter()
    kept = Batch.concat([])
    refusing: set[str] = set()
    for batch in batches:
        refusing |= refusing_sites(batch.threads, permitted)
        is_usable = np.ones(len(batch), bool)
        for cause, applies in _exclusions(batch, refusing, weak_labels).items():
            left_out[cause] += int((applies & is_usable).sum())
            is_usable &= ~applies
        used = batch.without_columns(set(batch.posts.column_names) - {*POSTS.names, LABELLED_PARENT})
        both = Batch.concat([kept, used.take(is_usable)])
        kept = sampled(both, MAX_TRAINING_POSTS)
        left_out[f"past the limit of {MAX_TRAINING_POSTS:,} posts, chosen at random"] += len(both) - len(kept)
    # A site's signal also covers the threads that were stored before it appeared.
    is_refused = is_among(kept.threads["site"], refusing)
    left_out[_REFUSED] += int(is_refused.sum())
    for cause, count in (+left_out).items():
        logger.info("Left out %s %s", pluralize(count, "thread"), cause)
    return kept.take(~is_refused)


def _exclusions(batch: Batch, refusing: Collection[str], weak_labels: bool) -> dict[str, NDArray[np.bool_]]:
    parents, flat = _with_user_labels(batch, labels(batch)), Threads.flat(batch)
    # On a site that omits links to the root, a thread without links shows what answers the root.
    has_label = omits_root_links(flat, parents)[flat.thread_of_row] & (flat.position > 1)
    has_label |= (parents >= 0) | batch.has_source(["quoted"] if weak_labels else [])
    if weak_labels:
        has_label |= as_mask(pc.match_substring(batch.posts["text"], ">"))
    return {
        "of the test split": in_split(batch, "test"),
        _REFUSED: is_among(batch.threads["site"], refusing),
        "with no link to learn from": ~batch.any_by_thread(has_label),
    }
