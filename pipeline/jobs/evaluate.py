"""Score saved models, or cross-validate methods, against the links that sites show."""

import json
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.files import replacing
from replytree.messages import pluralize
from replytree.model.baselines import First, Last
from replytree.model.constraints import Mask
from replytree.model.evaluation.comparison import Comparison
from replytree.model.evaluation.folds import SPLITS, Fold
from replytree.model.evaluation.results import Evaluation
from replytree.model.evaluation.scores import Scores, score_threads
from replytree.model.flatten import flatten_batch
from replytree.model.identity import identities
from replytree.model.method import Method
from replytree.model.method_spec import parse_method
from replytree.model.missing_labels import omits_root_links
from replytree.model.persistence import Model
from replytree.model.threads import Prediction, Rows, Threads, labels
from replytree.pipeline.jobs.reconstruct import ModelSource, choose_model
from replytree.pipeline.jobs.train import MAX_TRAINING_POSTS, in_test_split, refuses_training
from replytree.pipeline.labels.file import LabelFile, LabelSource, labelled_parents
from replytree.pipeline.labels.stored import has_predictions, is_predicted, stored_confidence, was_seen
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.store import checked_output, record_output
from replytree.pipeline.writers.tables import write_table
from replytree.progress import progress
from replytree.schema import POSTS

_OMITS_ROOT = "a site stores no links to the root, so the figures are of replies to comments alone"

logger = logging.getLogger("replytree")


@dataclass(frozen=True)
class Protocol:
    """Says which threads are scored, and how much of their trees the methods are shown."""

    depth: int = 0
    min_comments: int = 4
    max_comments: int | None = None
    random_state: int = 0
    include_seen: bool = False
    # The name of the file whose labels are attached to the batches, and stand in for the site's links.
    labels: str | None = None

    def truth(self, batch: Batch) -> Rows:
        return labelled_parents(batch) if self.labels else labels(batch)

    def scorable(self, batch: Batch) -> Batch:
        comments = np.diff(batch.starts) - 1
        has_labels = batch.any_by_thread(self.truth(batch) >= 0)
        return batch.take(
            has_labels & (comments >= self.min_comments) & (comments <= (self.max_comments or np.inf))
        )

    def comparison(self, batch: Batch) -> Comparison:
        truth, capped = self.truth(batch), None
        if self.depth:
            capped = Threads.with_known_links(flatten_batch(batch, self.depth))
        elif self.labels:
            capped = _as_shown(batch, truth >= 0)
        return Comparison(Threads.flat(batch), truth, batch.posts, capped, self.random_state)

    def evaluation(self, scores: Mapping[str, Scores], **facts: Any) -> Evaluation:
        if not any(len(each.comments) for each in scores.values()):
            raise self.nothing_to_score()
        if self.labels:
            scores = {name: each.without_paths() for name, each in scores.items()}
        return Evaluation(scores, asdict(self) | facts)

    def nothing_to_score(self) -> InputError:
        sizes = f"{self.min_comments} " + (f"to {self.max_comments}" if self.max_comments else "or more")
        below = f" below depth {self.depth}" if self.depth else ""
        return InputError(
            f"nothing to score: no thread of {sizes} comments (see --min-comments) has a stated or nested "
            f"link{below}; for a flat site, label a sample in the report and give it to --labels"
        )


def evaluate(
    sources: Source | Sequence[Source],
    model: ModelSource = None,
    *,
    methods: str | Method | Sequence[str | Method] = (),
    method: str | Method | Sequence[str | Method] = (),
    labels: LabelSource | None = None,
    predictions: bool | None = None,
    output: str | Path | None = None,
    split_by: str | None = None,
    folds: int | None = None,
    depth: int = 0,
    min_comments: int | None = None,
    max_comments: int | None = None,
    include_seen: bool = False,
    permitted: Collection[str] = (),
    random_state: int = 0,
    **reading: Any,
) -> Evaluation:
    """Score a model, methods trained on folds, or the input's own predictions, beside `first` and `last`.

    Args:
        sources: threads with true links, or with labels in `labels`.
        model: the model to score; by default the bundled one.
        methods: names or instances of methods to cross-validate. `method` is the same.
        labels: your labels. Those of the random sample are the truth, in place of the site's links.
        predictions: whether to score the input's `predicted_parent_id`. By default it is scored where no
            model or method is given and the input has predictions to score.
        output: a `.csv` or `.json` file for every figure, or a `.parquet` file for each prediction.
        split_by: `thread`, `time`, `site` or `split`.
        folds: the number of folds; by default 5, or one for each site.
        depth: show the links down to this depth, and score those below.
        min_comments: leave out smaller threads; by default 4, or 1 with `labels`.
        max_comments: leave out larger threads.
        include_seen: also score the threads that the model was trained on, which makes its figures too high.
        permitted: sites that refuse AI training but have allowed yours.
        random_state: the seed of the folds, and of methods that are given by name.
    """
    methods = methods or method
    if sum([model is not None, bool(methods), bool(predictions)]) > 1:
        raise UsageError("give only one of a model, methods and --predictions")
    if not methods and (split_by or folds):
        raise UsageError("folds are for methods that are trained here: add --method")
    if labels is not None and methods:
        raise UsageError(
            "labels score a model or stored predictions; `train --labels` trains a method on them"
        )
    if depth and (labels is not None or predictions):
        raise UsageError("labels and stored predictions are scored as they are, so they take no depth")
    listed, options = as_list(sources), ReadOptions(**reading)
    if output is not None:
        output = checked_output(output, [*listed, model, labels])
        if output.suffix.lower() not in (".csv", ".json", ".parquet") or output.is_dir():
            raise UsageError(f"{output} must be a file whose name ends in .csv or .json, or in .parquet")
    label_file = None if labels is None else LabelFile(labels, options.encoding)
    fewest = min_comments or (1 if label_file else Protocol.min_comments)
    protocol = Protocol(
        depth, fewest, max_comments, random_state, include_seen, label_file.name if label_file else None
    )
    if methods:
        named = named_methods([methods] if isinstance(methods, str | Method) else methods, random_state)
        batches = read_batches(listed, options)
        evaluation = cross_validate(named, batches, protocol, split_by or "thread", folds, permitted)
    else:
        if label_file:
            label_file.keep_random_sample()
            batches = label_file.attach(read_batches(listed, options))
        else:
            batches = (batch for source in listed for batch in _test_threads(source, options))
        evaluation = _score_trained(batches, protocol, model, False if model or depth else predictions)
    if output is not None:
        _write(evaluation, output)
        if output.suffix.lower() == ".parquet":
            record_output(listed, output, "evaluate")
    return evaluation


def _score_trained(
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
    methods = _with_baselines({name: model.method for name, model in models.items()})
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
        logger.warning(_OMITS_ROOT)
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
        threads = _as_shown(batch, is_scored)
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


def _as_shown(batch: Batch, is_scored: Mask) -> Threads:
    """Return the threads with the site's links and caps, or flat where those would give an answer away."""
    threads = Threads.with_known_links(batch)
    is_hidden = batch.any_by_thread(is_scored & (threads.known >= 0))[batch.thread_of_row]
    return replace(
        threads, known=np.where(is_hidden, -1, threads.known), within=np.where(is_hidden, -1, threads.within)
    )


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


def cross_validate(
    methods: Mapping[str, Method],
    batches: Iterable[Batch],
    protocol: Protocol,
    split_by: str = "thread",
    fold_count: int | None = None,
    permitted: Collection[str] = (),
) -> Evaluation:
    """Score methods on folds. The test split, and sites that refuse AI training, are never trained on."""
    if split_by not in (*SPLITS, "split"):
        raise UsageError(f"cannot split by {split_by!r}; choose from {', '.join(SPLITS)}, split")
    batch, is_test, is_refused = _read_scorable(batches, protocol, permitted)
    threads = Threads.flat(batch)
    learns = any(method.needs_training for method in methods.values())
    if len(batch) == 1 and not learns:
        folds = [Fold("all", np.array([False]), np.array([True]))]
    elif split_by != "split":
        folds = SPLITS[split_by](threads, fold_count, protocol.random_state)
    elif is_test.any():
        folds = [Fold("test", ~is_test, is_test)]
    else:
        raise InputError("no labelled thread has `test` in a `split` column")
    may_train = ~is_test & ~is_refused
    identity = identities(threads)
    folds = [fold._replace(trained=_training_threads(threads, identity, fold, may_train)) for fold in folds]
    if learns and not all(fold.trained.any() for fold in folds):
        raise InputError(
            "a fold has nothing to train on: threads of the test split, and of sites that refuse AI training "
            "(see --permitted), are only scored"
        )
    if omits_root_links(threads, labels(batch)).any():
        logger.warning(_OMITS_ROOT)
    methods = _with_baselines(methods)
    with progress("Training on folds", len(folds) * len(methods)) as advance:
        scores = protocol.comparison(batch).cross_validate(methods, folds, advance)
    return protocol.evaluation(scores, split_by=split_by, folds=len(folds))


def _read_scorable(
    batches: Iterable[Batch], protocol: Protocol, permitted: Collection[str]
) -> tuple[Batch, Mask, Mask]:
    """Return the scorable threads in a fixed order, which are test threads, and which refuse training."""
    parts, is_test, refusing = [], [], set()
    for batch in batches:
        # Any thread can carry its site's refusal, even one that is not scored.
        refusing |= set(batch.threads["site"].filter(refuses_training(batch, permitted)).to_pylist())
        scorable = protocol.scorable(batch)
        parts.append(Batch(scorable.posts.select(POSTS.names), scorable.threads))
        is_test.append(in_test_split(scorable))
    whole = Batch.concat(parts)
    if not len(whole):
        raise protocol.nothing_to_score()
    order = np.argsort(identities(Threads.flat(whole)), kind="stable")
    is_refused = np.array([site in refusing for site in whole.threads["site"].to_pylist()])
    return whole.take(order), np.concatenate(is_test)[order], is_refused[order]


def _training_threads(threads: Threads, identity: Rows, fold: Fold, may_train: Mask) -> Mask:
    """Choose training threads, with no copy of a scored thread and no more posts than `train` takes."""
    chosen = fold.trained & may_train & ~np.isin(identity, identity[fold.scored])
    return np.logical_and(chosen, np.cumsum(threads.sizes * chosen) <= MAX_TRAINING_POSTS)


def _test_threads(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """Yield the source's test split, or all of it where it has none."""
    found = passed_over = 0
    for batch in read_batches(source, options):
        has_splits = "split" in batch.posts.column_names
        taken = batch.take(in_test_split(batch)) if has_splits else batch
        found, passed_over = found + len(taken), passed_over + len(batch) - len(taken)
        yield taken
    if passed_over and not found:
        yield from read_batches(source, options)
    elif passed_over:
        logger.info("Scored the test split, and left out %s other threads", f"{passed_over:,}")


def named_methods(methods: Iterable[str | Method], random_state: int = 0) -> dict[str, Method]:
    """Return the methods under the names that their rows will have."""
    named: dict[str, Method] = {}
    for number, method in enumerate(methods, 1):
        if isinstance(method, str):
            named |= {each.strip(): parse_method(each, random_state) for each in method.split(",")}
        elif not isinstance(method, Method):
            raise UsageError(
                f"a method must be a name or an instance of a subclass of Method, not {method!r}"
            )
        else:
            named[f"{method.name}#{number}" if method.name in named else method.name] = method
    return named


def _with_baselines(methods: Mapping[str, Method]) -> dict[str, Method]:
    return {**methods} | {rule.name: rule for rule in (First(), Last()) if rule.name not in methods}


def _write(evaluation: Evaluation, output: Path) -> None:
    if output.suffix.lower() == ".parquet":
        write_table(pa.Table.from_pandas(evaluation.predictions), output)
    elif output.suffix.lower() == ".csv":
        write_table(pa.Table.from_pandas(evaluation.to_frame()), output)
    else:
        with replacing(output) as draft:
            draft.write_text(json.dumps(evaluation.to_dict(), indent=2) + "\n")
