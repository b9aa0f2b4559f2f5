"""Train and score methods on the same folds."""

import logging
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.model.constraints import Mask
from replytree.model.evaluation.folds import SPLITS, Fold
from replytree.model.evaluation.results import Evaluation
from replytree.model.identity import identities
from replytree.model.method import Method
from replytree.model.method_spec import parse_method
from replytree.model.missing_labels import omits_root_links
from replytree.model.threads import Rows, Threads, labels
from replytree.pipeline.jobs.evaluate.protocol import OMITS_ROOT_WARNING, Protocol, with_baselines
from replytree.pipeline.jobs.train import MAX_TRAINING_POSTS
from replytree.pipeline.selection.exclusions import in_split, refusing_sites
from replytree.progress import progress
from replytree.schema import POSTS

logger = logging.getLogger("replytree")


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
        logger.warning(OMITS_ROOT_WARNING)
    methods = with_baselines(methods)
    with progress("Training on folds", len(folds) * len(methods)) as advance:
        scores = protocol.comparison(batch).cross_validate(methods, folds, advance)
    return protocol.evaluation(scores, split_by=split_by, folds=len(folds))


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


def _read_scorable(
    batches: Iterable[Batch], protocol: Protocol, permitted: Collection[str]
) -> tuple[Batch, Mask, Mask]:
    """Return the scorable threads in a fixed order, which are test threads, and which refuse training."""
    parts, is_test, refusing = [], [], set()
    for batch in batches:
        # Any thread can carry its site's refusal, even one that is not scored.
        refusing |= refusing_sites(batch.threads, permitted)
        scorable = protocol.scorable(batch)
        parts.append(Batch(scorable.posts.select(POSTS.names), scorable.threads))
        is_test.append(in_split(scorable, "test"))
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
