"""Score saved models, or cross-validate methods, against the links that sites show."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.files import replacing
from replytree.model.baselines import First, Last
from replytree.model.constraints import Mask
from replytree.model.evaluation.comparison import Comparison
from replytree.model.evaluation.folds import SPLITS, Fold, identities
from replytree.model.evaluation.results import Evaluation
from replytree.model.evaluation.scores import Scores
from replytree.model.flatten import flatten_batch
from replytree.model.method import Method
from replytree.model.method_spec import parse_method
from replytree.model.persistence import Model
from replytree.model.threads import Threads, labels
from replytree.pipeline.jobs.reconstruct import ModelSource, choose_model
from replytree.pipeline.jobs.train import MAX_TRAINING_POSTS, in_test_split, refuses_training
from replytree.pipeline.labels.evaluate import score_sheet
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.store import checked_output
from replytree.pipeline.writers.tables import write_table
from replytree.progress import progress
from replytree.schema import POSTS

logger = logging.getLogger("replytree")


@dataclass(frozen=True)
class Protocol:
    """Says which threads are scored, and how much of their trees the methods are shown."""

    depth: int = 0
    min_comments: int = 4
    max_comments: int | None = None
    random_state: int = 0

    def scorable(self, batch: Batch) -> Batch:
        comments = np.diff(batch.starts) - 1
        has_labels = batch.any_by_thread(labels(batch) >= 0)
        return batch.take(
            has_labels & (comments >= self.min_comments) & (comments <= (self.max_comments or np.inf))
        )

    def comparison(self, batch: Batch) -> Comparison:
        capped = Threads.with_known_links(flatten_batch(batch, self.depth)) if self.depth else None
        return Comparison(Threads.flat(batch), labels(batch), capped, self.random_state)

    def nothing_to_score(self) -> InputError:
        sizes = f"{self.min_comments} " + (f"to {self.max_comments}" if self.max_comments else "or more")
        below = f" below depth {self.depth}" if self.depth else ""
        return InputError(
            f"nothing to score: no thread of {sizes} comments (see --min-comments) has a stated or nested "
            f"link{below}; for a flat site, use `reconstruct --sample` and then --labels"
        )


def evaluate(
    sources: Source | Sequence[Source],
    model: ModelSource = None,
    *,
    methods: str | Method | Sequence[str | Method] = (),
    method: str | Method | Sequence[str | Method] = (),
    labels: str | Path | None = None,
    output: str | Path | None = None,
    split_by: str | None = None,
    folds: int | None = None,
    depth: int = 0,
    min_comments: int = 4,
    max_comments: int | None = None,
    permitted: Collection[str] = (),
    random_state: int = 0,
    **reading: Any,
) -> Evaluation:
    """Score a model (by default the bundled one), or `methods` trained on folds, beside `first` and `last`.

    With `labels`, a filled-in sheet from `reconstruct --sample`, score the input's `predicted_parent_id`.
    `method` is `methods` under the name that the command and `train` use.
    """
    methods = methods or method
    if sum([model is not None, bool(methods), labels is not None]) > 1:
        raise UsageError("give only one of a model, methods and a sheet of labels")
    if not methods and (split_by or folds):
        raise UsageError("folds are for methods that are trained here: add --method")
    if labels is not None and depth:
        raise UsageError("a sheet scores the predictions as they were made, so it takes no depth")
    listed = as_list(sources)
    options, protocol = ReadOptions(**reading), Protocol(depth, min_comments, max_comments, random_state)
    if output is not None:
        output = checked_output(output, [*listed, model, labels])
        if output.suffix.lower() not in (".csv", ".json") or output.is_dir():
            raise UsageError(f"{output} must be a file whose name ends in .csv or .json")
    if labels is not None:
        evaluation = score_sheet(read_batches(listed, options), Path(labels).expanduser())
    elif methods:
        named = _named_methods([methods] if isinstance(methods, str | Method) else methods, random_state)
        batches = read_batches(listed, options)
        evaluation = cross_validate(named, batches, protocol, split_by or "thread", folds, permitted)
    else:
        chosen = choose_model(model)
        batches = (batch for source in listed for batch in _test_threads(source, options))
        evaluation = score_models({chosen.method.name: chosen}, batches, protocol)
    if output is not None:
        _write(evaluation, output)
    return evaluation


def score_models(models: Mapping[str, Model], batches: Iterable[Batch], protocol: Protocol) -> Evaluation:
    """Score trained models on the same threads, a batch at a time."""
    methods = _with_baselines({name: model.method for name, model in models.items()})
    scores: dict[str, list[Scores]] = defaultdict(list)
    seen: Counter[str] = Counter()
    with progress("Scoring posts") as advance:
        for batch in filter(len, map(protocol.scorable, batches)):
            for name, scored in protocol.comparison(batch).score(methods).items():
                scores[name].append(scored)
            flat = Threads.flat(batch)
            seen.update({name: int(model.has_seen(flat).sum()) for name, model in models.items()})
            advance(len(batch.posts))
    for name, count in (+seen).items():
        logger.warning(
            "%s was trained on %s of the threads scored, so its figures are too high; try --method",
            models[name].identity,
            f"{count:,}",
        )
    facts = {"models": {name: model.identity for name, model in models.items()}, "seen_threads": dict(seen)}
    return _evaluation({name: Scores.concat(parts) for name, parts in scores.items()}, protocol, facts)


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
    folds = [fold._replace(trained=_training_threads(threads, fold, may_train)) for fold in folds]
    if learns and not all(fold.trained.any() for fold in folds):
        raise InputError(
            "a fold has nothing to train on: threads of the test split, and of sites that refuse AI training "
            "(see --permitted), are only scored"
        )
    methods = _with_baselines(methods)
    with progress("Training on folds", len(folds) * len(methods)) as advance:
        scores = protocol.comparison(batch).cross_validate(methods, folds, advance)
    return _evaluation(scores, protocol, {"split_by": split_by, "folds": len(folds)})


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


def _training_threads(threads: Threads, fold: Fold, may_train: Mask) -> Mask:
    """Choose training threads, with no copy of a scored thread and no more posts than `train` takes."""
    identity = identities(threads)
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


def _named_methods(methods: Iterable[str | Method], random_state: int) -> dict[str, Method]:
    named: dict[str, Method] = {}
    for number, method in enumerate(methods, 1):
        if isinstance(method, str):
            named |= {each.strip(): parse_method(each, random_state) for each in method.split(",")}
        else:
            named[f"{method.name}#{number}" if method.name in named else method.name] = method
    return named


def _with_baselines(methods: Mapping[str, Method]) -> dict[str, Method]:
    return {**methods} | {rule.name: rule for rule in (First(), Last()) if rule.name not in methods}


def _evaluation(scores: Mapping[str, Scores], protocol: Protocol, facts: Mapping[str, Any]) -> Evaluation:
    if not any(len(each.comments) for each in scores.values()):
        raise protocol.nothing_to_score()
    return Evaluation(scores, asdict(protocol) | dict(facts))


def _write(evaluation: Evaluation, output: Path) -> None:
    if output.suffix.lower() == ".csv":
        write_table(pa.Table.from_pandas(evaluation.to_frame()), output)
    else:
        with replacing(output) as draft:
            draft.write_text(json.dumps(evaluation.to_dict(), indent=2) + "\n")
