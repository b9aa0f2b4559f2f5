"""Undo overfitting: keep only as much training, and as much boldness, as unseen threads bear out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replytree.model.default.arrays import Values
from replytree.model.default.descent import Examples
from replytree.model.default.network import Ranker
from replytree.model.default.workers import in_parallel
from replytree.model.threads import Rows

# Shares of the way from the starting weights to the trained ones.
_STEPS = (1, 0.7, 0.45, 0.25)
_BOLDNESS = np.linspace(0.5, 1, 11, dtype=np.float32)
_MOST_COMMENTS = 2500
# So that a handful of comments cannot decide the boldness.
_BOLDNESS_PENALTY = 20


class Restraint(NamedTuple):
    step: float
    boldness: float

    def applied(self, trained: list[Ranker], start: list[Ranker] | None) -> list[Ranker]:
        return [ranker.emboldened(self.boldness) for ranker in _between(start or trained, trained, self.step)]


def best_restraint(
    trained: list[Ranker], start: list[Ranker] | None, examples: Examples, folds: Rows
) -> Restraint:
    """Each ranker is judged on the fold that it was trained without."""
    panels = [_between(start, trained, step) for step in _STEPS] if start else [trained]
    # The picker has seen every fold, which makes any correction of it look too bold.
    factors = np.ones(1, np.float32) if trained[0].corrects else _BOLDNESS

    def losses(fold: int) -> list[Values]:
        rows = np.flatnonzero((folds == fold) & (examples.importance > 0))
        rows = rows[:: len(rows) // _MOST_COMMENTS + 1]
        return [_losses(panel[fold], factors, examples, rows) for panel in panels]

    totals = np.sum(in_parallel(losses, range(len(trained))), axis=0) + _BOLDNESS_PENALTY * (factors - 1) ** 2
    step, factor = np.unravel_index(totals.argmin(), totals.shape)
    return Restraint(_STEPS[step], float(factors[factor]))


def _between(start: list[Ranker], trained: list[Ranker], step: float) -> list[Ranker]:
    return [
        replace(
            new,
            weights={name: value + step * (new.weights[name] - value) for name, value in old.weights.items()},
        )
        for old, new in zip(start, trained, strict=True)
    ]


def _losses(ranker: Ranker, factors: Values, examples: Examples, rows: Rows) -> Values:
    """The cross-entropy with the scores multiplied by each factor."""
    if not len(rows):
        return 0 * factors
    inputs, answers = examples.inputs.take(rows), (np.arange(len(rows)), examples.answers[rows])
    scores = ranker.forward(inputs)[-1]
    found = [ranker.verdict(factor * scores, inputs.prior)[answers] for factor in factors]
    return np.asarray(-np.stack(found) @ examples.importance[rows])
