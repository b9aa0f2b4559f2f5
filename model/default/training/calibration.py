"""Choose weight interpolation and temperature on held-out folds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replytree.model.default.arrays import Values
from replytree.model.default.network import Ranker, Targets, averaged
from replytree.model.default.parallel import in_parallel
from replytree.model.default.training.optim import RankingExamples
from replytree.model.threads import Rows

# Shares of the way from the starting weights to the trained ones.
_INTERPOLATIONS = (1, 0.7, 0.45, 0.25)
_INVERSE_TEMPERATURES = np.linspace(0.5, 1, 11, dtype=np.float32)
_MOST_COMMENTS = 2000
# So that a handful of comments cannot decide the temperature.
_TEMPERATURE_PENALTY = 20


class Calibration(NamedTuple):
    interpolation: float
    inverse_temperature: float

    def applied(self, trained: list[Ranker], start: list[Ranker] | None) -> list[Ranker]:
        return [
            ranker.scale_logits(self.inverse_temperature)
            for ranker in _between(start or trained, trained, self.interpolation)
        ]


def calibrate(
    trained: list[Ranker], start: list[Ranker] | None, examples: RankingExamples, folds: Rows
) -> Calibration:
    """Choose the calibration with the least loss, scoring each ranker on the fold that it has not seen."""
    ensembles = [_between(start, trained, step) for step in _INTERPOLATIONS] if start else [trained]
    # The scorer has seen every fold, which makes any correction of it look overconfident.
    factors = np.ones(1, np.float32) if trained[0].residual else _INVERSE_TEMPERATURES

    def losses(fold: int) -> list[Values]:
        rows = np.flatnonzero((folds == fold) & (examples.sample_weight > 0))
        rows = rows[:: len(rows) // _MOST_COMMENTS + 1]
        return [_losses(ensemble[fold], factors, examples, rows) for ensemble in ensembles]

    totals = (
        np.sum(in_parallel(losses, range(len(trained))), axis=0) + _TEMPERATURE_PENALTY * (factors - 1) ** 2
    )
    step, factor = np.unravel_index(totals.argmin(), totals.shape)
    return Calibration(_INTERPOLATIONS[step], float(factors[factor]))


def scaled_for_averaging(ensemble: list[Ranker], examples: RankingExamples) -> list[Ranker]:
    """Scale the scores so that the mean of the weights is as confident as the mean of the rankers.

    Weights that differ partly cancel, which would make the averaged ranker underconfident.
    """
    rows = np.flatnonzero(examples.sample_weight)
    inputs = examples.inputs.take(rows[:: len(rows) // _MOST_COMMENTS + 1])
    wanted = np.mean([ranker.forward(inputs)[-1] for ranker in ensemble], axis=0)
    found, probs = averaged(ensemble).forward(inputs)[-1], np.exp(ensemble[0].log_proba(wanted, inputs.prior))
    # The spread of scores among the likely candidates is what sets the confidence.
    wanted, found = (scores - (probs * scores).sum(axis=1, keepdims=True) for scores in (wanted, found))
    factor = np.sqrt(((probs * wanted**2).sum() + 1) / ((probs * found**2).sum() + 1))
    return [ranker.scale_logits(float(factor)) for ranker in ensemble]


def _between(start: list[Ranker], trained: list[Ranker], step: float) -> list[Ranker]:
    return [
        replace(
            new,
            weights={name: value + step * (new.weights[name] - value) for name, value in old.weights.items()},
        )
        for old, new in zip(start, trained, strict=True)
    ]


def _losses(ranker: Ranker, factors: Values, examples: RankingExamples, rows: Rows) -> Values:
    """Return the cross-entropy with the scores multiplied by each factor."""
    if not len(rows):
        return 0 * factors
    inputs, targets = (
        examples.inputs.take(rows),
        Targets(examples.answers[rows], examples.sample_weight[rows]),
    )
    scores = ranker.forward(inputs)[-1]
    losses = [targets.losses(ranker.log_proba(factor * scores, inputs.prior)) for factor in factors]
    return np.asarray(np.stack(losses) @ targets.weight)
