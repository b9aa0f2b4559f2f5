"""Read the user's labels, from the report's download or a filled-in sheet, and join them to posts."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.messages import pluralize
from replytree.model.threads import Rows
from replytree.parsers.fields.names import simplified
from replytree.pipeline.arrow.columns import as_text, tuples
from replytree.pipeline.labels.ids import IdIndex, normalize_id, spellings
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables import read_cells
from replytree.pipeline.readers.tables.values import trimmed

LabelSource = str | Path | pd.DataFrame
# The column of posts in which `LabelFile.attach` puts each labelled parent's id. It is never stored.
LABELLED_PARENT = "_labelled_parent_id"
# The `predicted_by` of a link that `reconstruct` took from the labels.
BY_LABELS = "labels"
SAMPLES = ("random", "uncertain")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d+")

logger = logging.getLogger("replytree")


class Label(NamedTuple):
    site: str
    thread_id: str
    post_id: str
    parent_id: str
    sample: str


class LabelFile:
    """Holds the rows of a labels file whose parent is filled in."""

    def __init__(self, source: LabelSource, encoding: str | None = None) -> None:
        self.name = "the table of labels" if isinstance(source, pd.DataFrame) else str(source)
        self.labels = self._read(_cells(source, encoding))

    def keep_random_sample(self) -> None:
        """Drop the labels that were chosen for being hard, which would bias an estimate."""
        random = [label for label in self.labels if label.sample == "random"]
        if not random:
            raise InputError(
                f"{self.name} has only labels of the least certain links, which are for training; "
                "an estimate needs a random sample"
            )
        if others := len(self.labels) - len(random):
            logger.info("Left out %s of the least certain links", pluralize(others, "label"))
        self.labels = random

    def attach(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the batches with `LABELLED_PARENT`. Raise `InputError` unless each label fits one post."""
        by_thread = defaultdict(list)
        for label in dict.fromkeys(self.labels):
            by_thread[normalize_id(label.thread_id)].append(label)
        found: set[Label] = set()
        problems: dict[Label, str] = {}
        for batch in batches:
            parents = np.full(len(batch.posts), -1)
            for number, (site, thread_id) in enumerate(tuples(batch.threads, "site", "thread_id")):
                labels = [
                    label
                    for spelling in spellings(thread_id)
                    for label in by_thread.get(spelling, ())
                    if not label.site or normalize_id(label.site) in spellings(site)
                ]
                if labels:
                    start, end = batch.starts[number : number + 2]
                    index = IdIndex(batch.posts["post_id"][start:end].to_pylist())
                    problems |= self._fill(parents[start:end], start, index, labels, found)
            yield batch.with_columns(**{LABELLED_PARENT: batch.ids_of(parents)})
        for label in self.labels:
            if label not in found:
                site = f" of site {label.site!r}" if label.site else ""
                raise self._error(
                    label, problems.get(label, f"the input has no thread {label.thread_id!r}{site}")
                )

    def _fill(
        self, parents: Rows, start: int, index: IdIndex, labels: list[Label], found: set[Label]
    ) -> dict[Label, str]:
        """Put the labels into one thread's `parents`, and return why each that does not fit was left out."""
        problems = {}
        for label in labels:
            child, parent = index.find(label.post_id), index.find(label.parent_id)
            if child is None:
                problems[label] = f"thread {label.thread_id!r} has no such post"
            elif parent is None or parent >= child:
                problems[label] = (
                    f"its parent {label.parent_id!r} is not the id of an earlier post in its thread"
                )
            elif label in found:
                raise self._error(label, "two threads of the input have these ids; add a `site` column")
            elif parents[child] not in (-1, start + parent):
                raise self._error(label, "two rows give it different parents")
            else:
                parents[child] = start + parent
                found.add(label)
        return problems

    def _read(self, table: pa.Table) -> list[Label]:
        names = {simplified(name): name for name in table.column_names}
        parent = "true_parent" if simplified("true_parent") in names else "parent_id"
        if missing := [name for name in ("thread_id", "post_id", parent) if simplified(name) not in names]:
            lacking = ", ".join(missing).replace("parent_id", "true_parent or parent_id")
            raise InputError(f"{self.name} lacks the column {lacking}")

        def cells(name: str) -> list[str]:
            if simplified(name) not in names:
                return [""] * len(table)
            return list(trimmed(table[names[simplified(name)]]).fill_null("").to_pylist())

        columns = [cells(name) for name in ("site", "thread_id", "post_id", parent)]
        samples = [cell.lower() or "random" for cell in cells("sample")]
        labels = [label for label in map(Label, *columns, samples) if label.parent_id]
        if not labels:
            raise InputError(f"{self.name}: no row has its {parent} filled in")
        for label in labels:
            if label.sample not in SAMPLES:
                raise self._error(label, f"its sample must be {' or '.join(SAMPLES)}, not {label.sample!r}")
        return labels

    def _error(self, label: Label, problem: str) -> InputError:
        if any(_ROUNDED_ID.fullmatch(cell) for cell in label):
            problem = "the spreadsheet has rounded a long id; open the sheet with its id columns as text"
        return InputError(f"{self.name}, post {label.post_id!r}: {problem}")


def with_labels(
    batches: Iterable[Batch], labels: LabelSource | None, encoding: str | None = None
) -> Iterable[Batch]:
    """Return the batches with the labels attached, if there are any."""
    return batches if labels is None else LabelFile(labels, encoding).attach(batches)


def labelled_parents(batch: Batch) -> Rows:
    """Return each row's parent row as the user labelled it, or -1."""
    if LABELLED_PARENT not in batch.posts.column_names:
        return np.full(len(batch.posts), -1)
    return batch.rows_of(LABELLED_PARENT)


def _cells(source: LabelSource, encoding: str | None) -> pa.Table:
    if isinstance(source, pd.DataFrame):
        return pa.table(
            {str(name): as_text(pa.array(column.astype("string"))) for name, column in source.items()}
        )
    if not (path := Path(source).expanduser()).is_file():
        raise InputError(
            f"{source}: no such file of labels; the report or `reconstruct --sample N` makes one"
        )
    return read_cells(path, ReadOptions(encoding=encoding))
