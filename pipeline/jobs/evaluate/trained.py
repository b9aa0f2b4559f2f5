"""Score trained models or stored predictions, a batch at a time."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

import numpy as np

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.messages import pluralize
from replytree.model.baselines import First, Last
from replytree.model.evaluation.results import Evaluation
from replytree.model.evaluation.scores import Scores, score_threads
from replytree.model.missing_labels import omits_root_links
from replytree.model.persistence import Model
from replytree.model.threads import Prediction, Threads, labels
from replytree.pipeline.jobs.evaluate.protocol import OMITS_ROOT_WARNING, Protocol, as_shown, with_baselines
from replytree.pipeline.jobs.reconstruct import ModelSource, choose_model
from replytree.pipeline.labels.stored import has_predictions, is_predicted, stored_confidence, was_seen
from replytree.progress import progress

logger = logging.getLogger("replytree")


def score_trained(
    batches: Iterable[Batch], protocol: Protocol, model: ModelSource, predictions: bool | None
) -> Evaluation:
    """Score stored predictions or a model. Where that is left open, the first scorable threads decide."""
    scorable = filter(len, map(protocol.scorable, batches))
    first = list(islice(scorable, 1))
    if predictions is None:
        predictions = any(
            has_predictions(batch) if protocol.labels else (is_predicted(batch) & (labels(batch) >= 0)).any()
            for batch in first
        )
    if predictions:
        return score_stored(chain(first, scorable), protocol)
    chosen = choose_model(model)
    return score_models({chosen.method.name: chosen}, chain(first, scorable), protocol)


def score_models(models: Mapping[str, Model], batches: Iterable[Batch], protocol: Protocol) -> Evaluation:
    """Score trained models, a batch at a time, on the threads that none of them was trained on."""
    methods = with_baselines({name: model.method for name, model in models.items()})
    parts: list[dict[str, Scores]] = []
    seen, omits_root = dict.fromkeys(models, 0), False
    with progress("Scoring posts") as advance:
        for batch in filter(len, map(protocol.scorable, batches)):
            flat, is_scored = Threads.flat(batch), np.ones(len(batch), bool)
            for name, model in models.items():
                seen[name] += int((is_seen := model.has_seen(flat)).sum())
                is_scored &= ~is_seen | protocol.include_seen
            omits_root |= not protocol.labels and bool(omits_root_links(flat, labels(batch)).any())
            if is_scored.any():
                parts.append(protocol.comparison(batch.take(is_scored)).score(methods))
            advance(len(batch.posts))
    for name, model in models.items():
        _report_seen(model.identity, seen[name], bool(parts), protocol)
    if omits_root:
        logger.warning(OMITS_ROOT_WARNING)
    names = {name: model.identity for name, model in models.items()}
    return protocol.evaluation(_joined(parts), models=names, seen_threads=seen)


def score_stored(batches: Iterable[Batch], protocol: Protocol) -> Evaluation:
    """Score the input's `predicted_parent_id`, except where it only repeats a link or a label."""
    parts: list[dict[str, Scores]] = []
    counts: Counter[str] = Counter()
    for batch in filter(len, map(protocol.scorable, batches)):
        if not has_predictions(batch):
            raise InputError("the input has no predicted_parent_id; give the output of `reconstruct`")
        truth, is_seen = protocol.truth(batch), was_seen(batch)
        is_scored = (truth >= 0) & is_predicted(batch)
        counts["copied"] += int((truth >= 0).sum() - is_scored.sum())
        counts["seen"] += int((is_seen & batch.any_by_thread(is_scored)).sum())
        is_scored &= ~is_seen[batch.thread_of_row] | protocol.include_seen
        if not is_scored.any():
            continue
        parents = batch.rows_of("predicted_parent_id")
        # Paths are only walked backwards, so that a cycle cannot trap them.
        parents[parents >= np.arange(len(parents))] = -1
        counts["missing"] += int((is_scored & (parents < 0)).sum())
        threads = as_shown(batch, is_scored)
        predictions = {"predicted": Prediction(parents, stored_confidence(batch))}
        predictions |= {rule.name: rule.predict(threads) for rule in (First(), Last())}
        parts.append(
            {
                name: score_threads(threads, truth, prediction, is_scored, batch.posts, fold="all")
                for name, prediction in predictions.items()
            }
        )
    _report_seen("the model that made these predictions", counts["seen"], bool(parts), protocol)
    if counts["copied"]:
        copied = f"{pluralize(counts['copied'], 'link')} that `reconstruct` kept from the site or from labels"
        if not parts:
            raise InputError(f"nothing to score: the input has only {copied}; reconstruct it without them")
        logger.info("Left out %s", copied)
    if counts["missing"]:
        logger.warning(
            "%s labelled comments have no earlier post as their predicted parent, and count as wrong",
            f"{counts['missing']:,}",
        )
    return protocol.evaluation(_joined(parts), seen_threads={"predicted": counts["seen"]})


def _report_seen(model: str, count: int, has_others: bool, protocol: Protocol) -> None:
    if not count:
        return
    threads = pluralize(count, "thread")
    if protocol.include_seen:
        logger.warning("%s was trained on %s of those scored, so its figures are too high", model, threads)
    elif has_others:
        logger.warning("Left out %s that %s was trained on", threads, model)
    else:
        advice = "label a sample of other threads" if protocol.labels else "cross-validate with --method"
        raise InputError(f"nothing to score: {model} was trained on all of the {threads}; {advice}")


def _joined(parts: Sequence[Mapping[str, Scores]]) -> dict[str, Scores]:
    return {name: Scores.concat([part[name] for part in parts]) for name in (parts[0] if parts else ())}
