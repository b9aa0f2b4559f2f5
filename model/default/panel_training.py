"""Train one pass's rankers on what the stages before it believe."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from replytree.model.default.arrays import Values
from replytree.model.default.beliefs import Beliefs, is_possible
from replytree.model.default.cascade import PANEL_SIZE, WIDTHS
from replytree.model.default.descent import Examples, Schedule, descend
from replytree.model.default.lessons import Lesson
from replytree.model.default.network import Packed, Ranker, panel_log_chances
from replytree.model.default.presenting import Case
from replytree.model.default.reading import Reading
from replytree.model.default.settling import best_restraint
from replytree.model.default.shortlist import shortlist
from replytree.model.default.workers import in_parallel
from replytree.model.threads import Rows

_RANKER_WIDTH = 64
_JUDGED_AT_ONCE = 256
_EPOCHS = (6, 5, 5)
_RATE, _WARM_RATE = 0.006, 0.004
# With this many comments a warm start learns at the full rate, and weights decay by 1.
_AMPLE_COMMENTS = 20_000
# Where a source omits links to the root, the share of other links that it is taken to omit too.
_UNSTORED_SHARE = 0.4


@dataclass
class Study:
    """One chunk's way through the cascade, and its rows among those of all chunks."""

    lesson: Lesson
    reading: Reading
    beliefs: Beliefs
    rows: slice


def train_panel(
    studies: list[Study], number: int, start: list[Ranker] | None, random: np.random.Generator
) -> list[Ranker]:
    """Each ranker trains without one fold, and then revises the beliefs of that fold.

    The next pass thus learns from beliefs that are as fallible as those about new threads.
    The last pass needs its folds only to find its restraint, and then trains again on all of them.
    """
    for study in studies:
        study.beliefs = shortlist(study.reading, study.beliefs, WIDTHS[number])
    untrained = _starting_panel(studies[-1], start, number == 0, random)
    origin = untrained if start else None
    shown = _all_inputs(studies, untrained[0])
    answers = (_answers(study, shown.prior[study.rows], random) for study in studies)
    columns, importance = map(np.concatenate, zip(*answers, strict=True))
    folds = np.concatenate([study.lesson.folds(PANEL_SIZE) for study in studies])
    schedule = _schedule(number, int(np.count_nonzero(importance)), is_warm=start is not None)
    importances = [importance * (folds != fold) for fold in range(PANEL_SIZE)]
    if is_last := number == len(WIDTHS) - 1:
        importances += [importance] * PANEL_SIZE
    seeds = random.spawn(len(importances))

    def train_ranker(index: int) -> Ranker:
        ranker = deepcopy(untrained[index % PANEL_SIZE])
        descend(ranker, Examples(shown, columns, importances[index]), schedule, seeds[index])
        return ranker

    trained = in_parallel(train_ranker, range(len(importances)))
    restraint = best_restraint(trained[:PANEL_SIZE], origin, Examples(shown, columns, importance), folds)
    panel = restraint.applied(trained[-PANEL_SIZE:], origin)
    if not is_last:
        log_chances = _held_out_verdicts(panel, shown, folds)
        for study in studies:
            study.beliefs = study.beliefs.revised(log_chances[study.rows])
    return panel


def _held_out_verdicts(panel: list[Ranker], shown: Packed, folds: Rows) -> Values:
    log_chances = np.empty_like(shown.prior)

    def judge(fold: int) -> None:
        held_out = np.flatnonzero(folds == fold)
        for first in range(0, len(held_out), _JUDGED_AT_ONCE):
            rows = held_out[first : first + _JUDGED_AT_ONCE]
            log_chances[rows] = panel_log_chances([panel[fold]], shown.take(rows))

    in_parallel(judge, range(PANEL_SIZE))
    return log_chances


def _starting_panel(
    example: Study, start: list[Ranker] | None, is_first: bool, random: np.random.Generator
) -> list[Ranker]:
    """Only the first pass corrects the stage before it, and sees the cues.

    A later one would learn to undo the accidents of two rankers, then be applied to the third.
    """
    case = Case.of(example.reading, example.beliefs)
    layout = case.layout(start[0].corrects if start else is_first)
    if start:
        return [
            replace(ranker, weights=layout.rearrange(ranker.weights, ranker.layout), layout=layout)
            for ranker in start
        ]
    cue_count = case.cues.shape[1] if is_first else 0
    return [Ranker.untrained(layout, is_first, cue_count, _RANKER_WIDTH, random) for _ in range(PANEL_SIZE)]


def _schedule(number: int, comments: int, is_warm: bool) -> Schedule:
    """The fewer the comments, the less the weights may move."""
    ampleness = max(comments, 1) / _AMPLE_COMMENTS
    rate = _WARM_RATE * min(ampleness, 1) ** 0.5 if is_warm else _RATE
    batch_size = min(max(comments // 40, 16), 256)
    return Schedule(_EPOCHS[number], batch_size, rate, min(ampleness**-0.7, 3), is_warm)


def _all_inputs(studies: list[Study], ranker: Ranker) -> Packed:
    """Filled in place, since these are most of training's memory."""
    count, width = studies[-1].rows.stop, studies[-1].beliefs.candidates.shape[1]
    joined = Packed(
        np.empty((count, width, len(ranker.layout.pair)), np.int16),
        np.empty((count, len(ranker.layout.reply)), np.float32),
        np.empty((count, ranker.cue_count), np.int16),
        np.empty((count, width + 1), np.float32),
    )

    def fill(study: Study) -> None:
        row, case = study.rows.start, Case.of(study.reading, study.beliefs)
        for tile in case.hiding(study.lesson.hidden_features).tiles(ranker):
            parts: Iterable[tuple[Any, Any]] = zip(joined, tile.packed(), strict=True)
            for whole, part in parts:
                whole[row : row + len(part)] = part
            row += len(tile.prior)

    in_parallel(fill, studies)
    return joined


def _answers(study: Study, prior: Values, random: np.random.Generator) -> tuple[Rows, Values]:
    """Each true parent's column, and each comment's importance."""
    lesson, candidates, parents = study.lesson, study.beliefs.candidates, study.lesson.parents
    if lesson.omits_root_links:
        parents = np.where(parents < 0, _guessed_parents(study, random), parents)
    is_open = is_possible(prior)
    is_answer = np.column_stack([candidates == parents[:, None], parents >= 0]) & is_open
    can_teach = is_answer.any(axis=1) & (is_open.sum(axis=1) > 1)
    return is_answer.argmax(axis=1), can_teach * np.float32(lesson.importance)


def _guessed_parents(study: Study, random: np.random.Generator) -> Rows:
    """Drawn from the beliefs, given that the source stores no link: it never does for a reply to the root."""
    candidates, roots = study.beliefs.candidates, study.lesson.threads.root_of_row
    odds = study.beliefs.log_chances + np.where(candidates == roots[:, None], 0, np.log(_UNSTORED_SHARE))
    drawn = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return np.asarray(candidates[np.arange(len(drawn)), drawn])
