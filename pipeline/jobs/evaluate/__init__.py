"""Score saved models, stored predictions or cross-validated methods against true links."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.files import replacing
from replytree.model.evaluation.results import Evaluation
from replytree.model.method import Method
from replytree.pipeline.jobs.evaluate.cross_validation import cross_validate, named_methods
from replytree.pipeline.jobs.evaluate.protocol import Protocol
from replytree.pipeline.jobs.evaluate.trained import score_models, score_trained
from replytree.pipeline.jobs.reconstruct import ModelSource
from replytree.pipeline.labels.file import LabelFile, LabelSource
from replytree.pipeline.readers import Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.selection.exclusions import in_split
from replytree.pipeline.store import checked_output, record_output
from replytree.pipeline.writers.tables import write_table

__all__ = ["Protocol", "cross_validate", "evaluate", "named_methods", "score_models"]

logger = logging.getLogger("replytree")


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
        output = checked_output(output, [*listed, model, labels, options.articles])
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
        evaluation = score_trained(batches, protocol, model, False if model or depth else predictions)
    if output is not None:
        _write(evaluation, output)
        if output.suffix.lower() == ".parquet":
            record_output(listed, output, "evaluate")
    return evaluation


def _test_threads(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """Yield the source's test split, or all of it where it has none."""
    found = passed_over = 0
    for batch in read_batches(source, options):
        has_splits = "split" in batch.posts.column_names
        taken = batch.take(in_split(batch, "test")) if has_splits else batch
        found, passed_over = found + len(taken), passed_over + len(batch) - len(taken)
        yield taken
    if passed_over and not found:
        yield from read_batches(source, options)
    elif passed_over:
        logger.info("Scored the test split, and left out %s other threads", f"{passed_over:,}")


def _write(evaluation: Evaluation, output: Path) -> None:
    if output.suffix.lower() == ".parquet":
        write_table(pa.Table.from_pandas(evaluation.predictions), output)
    elif output.suffix.lower() == ".csv":
        write_table(pa.Table.from_pandas(evaluation.to_frame()), output)
    else:
        with replacing(output) as draft:
            draft.write_text(json.dumps(evaluation.to_dict(), indent=2) + "\n")
