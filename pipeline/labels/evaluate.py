"""Score stored predictions against a sheet from `reconstruct --sample` that the user has filled in."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.model.baselines import First, Last
from replytree.model.evaluation.results import Evaluation
from replytree.model.evaluation.scores import Scores, score_threads
from replytree.model.threads import Prediction, Rows, Threads
from replytree.pipeline.readers.tables import read_cells
from replytree.pipeline.readers.tables.names import simplified
from replytree.pipeline.readers.tables.values import trimmed

_COLUMNS = ("site", "thread_id", "post_id", "true_parent")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d+")

logger = logging.getLogger("replytree")


class Label(NamedTuple):
    site: str
    thread_id: str
    post_id: str
    true_parent: str
    sheet: Path

    def refused(self, problem: str) -> InputError:
        if any(_ROUNDED_ID.fullmatch(cell) for cell in (self.thread_id, self.post_id, self.true_parent)):
            problem = "the spreadsheet has rounded a long id; open the sheet with its id columns as text"
        return InputError(f"{self.sheet}, post {self.post_id}: {problem}")


def score_sheet(batches: Iterable[Batch], sheet: Path) -> Evaluation:
    labels = _read_sheet(sheet)
    if not labels:
        raise InputError(f"{sheet}: no row has its true_parent filled in")
    wanted, parts = {_normalize_id(label.thread_id) for label in labels}, []
    for batch in batches:
        if "predicted_parent_id" not in batch.posts.column_names:
            raise InputError("the input has no predicted_parent_id; give the output of `reconstruct`")
        parts.append(
            batch.take([_normalize_id(each) in wanted for each in batch.threads["thread_id"].to_pylist()])
        )
    batch = Batch.concat(parts)
    return Evaluation(_scores(batch, _true_parents(batch, labels)), {"labels": str(sheet)})


def _read_sheet(sheet: Path) -> list[Label]:
    if not sheet.is_file():
        raise InputError(f"{sheet}: no such sheet; `reconstruct --sample N` makes one")
    table = read_cells(sheet)
    names = {simplified(name): name for name in table.column_names}
    if missing := [name for name in _COLUMNS if simplified(name) not in names]:
        raise InputError(f"{sheet} lacks the column {', '.join(missing)}")
    columns = (trimmed(table[names[simplified(name)]]).fill_null("").to_pylist() for name in _COLUMNS)
    rows = zip(*columns, strict=True)
    return [
        Label(site, thread_id, post_id, parent, sheet) for site, thread_id, post_id, parent in rows if parent
    ]


def _true_parents(batch: Batch, labels: Iterable[Label]) -> Rows:
    truth = np.full(len(batch.posts), -1)
    thread_ids, by_site = batch.threads["thread_id"].to_pylist(), defaultdict(list)
    for number, site in enumerate(batch.threads["site"].to_pylist()):
        by_site[_normalize_id(site)].append(number)
    for label in labels:
        on_site = by_site[_normalize_id(label.site)]
        if (found := _find(label.thread_id, [thread_ids[number] for number in on_site])) is None:
            raise label.refused(f"the input has no thread {label.thread_id!r} of site {label.site!r}")
        start, end = batch.starts[on_site[found] : on_site[found] + 2]
        post_ids = batch.posts["post_id"][start:end].to_pylist()
        if (child := _find(label.post_id, post_ids)) is None:
            raise label.refused(f"thread {label.thread_id!r} has no such post")
        if (parent := _find(label.true_parent, post_ids[:child])) is None:
            raise label.refused(
                f"true_parent {label.true_parent!r} is not the id of an earlier post in its thread"
            )
        if truth[start + child] not in (-1, start + parent):
            raise label.refused("two rows give it different parents")
        truth[start + child] = start + parent
    return truth


def _find(cell: str, ids: Sequence[str]) -> int | None:
    if cell in ids:
        return ids.index(cell)
    wanted = _normalize_id(cell)
    alike = [index for index, each in enumerate(ids) if _normalize_id(each) == wanted]
    return alike[0] if len(alike) == 1 else None


def _normalize_id(cell: str | None) -> str:
    """Remove what typing or a spreadsheet changes: case, the sheet's brackets, zeros round a number."""
    return re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", (cell or "").strip("[] ").casefold())


def _scores(batch: Batch, truth: Rows) -> dict[str, Scores]:
    threads, is_labelled = Threads.with_known_links(batch), truth >= 0
    parents = batch.rows_of("predicted_parent_id")
    if abstained := int((is_labelled & (parents < 0)).sum()):
        logger.warning("%s labelled comments have no predicted parent, and count as wrong", f"{abstained:,}")
    confidence = np.full(len(parents), np.nan)
    if "confidence" in batch.posts.column_names:
        confidence = batch.posts["confidence"].cast(pa.float64()).to_numpy()
    # Known links can point forwards, and paths are only walked backwards.
    stored = Prediction(np.where(parents < np.arange(len(parents)), parents, -1), confidence)
    predictions = {"predicted": stored} | {rule.name: rule.predict(threads) for rule in (First(), Last())}
    scores = {
        name: score_threads(threads, truth, each, is_labelled, fold="all")
        for name, each in predictions.items()
    }
    return {name: each.without_paths() for name, each in scores.items()}
