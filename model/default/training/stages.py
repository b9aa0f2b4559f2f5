"""Train one stage's ensemble of rankers."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Values
from replytree.model.default.candidates import Candidates, is_possible
from replytree.model.default.cascade import N_FOLDS
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.stage import PairFeatures, StageFeatures, stage_candidates
from replytree.model.default.network import Packed, Ranker
from replytree.model.default.parallel import in_parallel
from replytree.model.default.training.calibration import calibrate, scaled_for_averaging
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.optim import OptimizerConfig, RankingExamples, fit_network
from replytree.model.threads import Rows

_RANKER_WIDTH = 64
_PREDICT_ROWS = 256
_EPOCHS, _WARM_EPOCHS, _SMALL_WARM_EPOCHS = 5, 4, 7
# Rankers that will be averaged train for so many epochs as one, and as many again apart at a lower rate.
_SHARED_EPOCHS, _RESUMED_RATE = 3, 0.6
_RATE, _WARM_RATE = 0.005, 0.004
# With this many comments a warm start learns at that rate, and weights decay by 1.
_FULL_RATE_COMMENTS = 20_000
_LEAST_DECAY = 0.3


@dataclass
class ChunkState:
    """Holds one chunk's training state, and its rows among those of all chunks."""

    dataset: TrainingSet
    context: FeatureContext
    ranking: Candidates
    rows: slice
    pairs: PairFeatures | None = None

    def advance(self, stage: "Stage") -> StageFeatures:
        """Choose the stage's candidates, and return their features."""
        earlier = self.pairs if stage.is_last else None
        self.ranking, pairs = stage_candidates(
            self.context, self.ranking, stage.width, stage.is_first, earlier
        )
        # Only the last stage reuses these, and the first stage's are the largest.
        self.pairs = None if stage.is_first else pairs
        return StageFeatures.of(self.context, self.ranking, pairs)


class Stage(NamedTuple):
    """Describes a stage to train: its number of candidates, and the rankers to start from."""

    width: int
    is_first: bool
    is_last: bool
    start: list[Ranker] | None
    learns_site: bool
    is_hard: bool


def train_stage(states: list[ChunkState], stage: Stage, random: np.random.Generator) -> list[Ranker]:
    """Train each ranker without one fold, and re-rank that fold with it.

    The next stage thus learns from predictions that are as fallible as those about new threads.
    """
    example = states[0].advance(stage)
    untrained = _starting_ensemble(example, stage, random)
    shown = _all_inputs(states, stage, untrained[0], example)
    answers, sample_weight = map(
        np.concatenate, zip(*(_answers(state, shown.prior[state.rows]) for state in states), strict=True)
    )
    examples = RankingExamples(shown, answers, sample_weight)
    folds = np.concatenate([state.dataset.folds(N_FOLDS) for state in states])
    config = _optimizer_config(int(np.count_nonzero(sample_weight)), stage)
    if not stage.start and not stage.is_last:
        # Rankers can be averaged only if they have gone the first part of the way together.
        config = config._replace(epochs=_SHARED_EPOCHS)
        fit_network(untrained[0], examples, config, random)
        untrained = untrained[:1] * N_FOLDS
        config = config._replace(rate=config.rate * _RESUMED_RATE, is_resumed=True)
    weights = [sample_weight * (folds != fold) for fold in range(N_FOLDS)]
    if stage.is_last and stage.learns_site:
        # No stage follows, so the folds serve only to calibrate rankers that see every link.
        weights += [sample_weight] * N_FOLDS
    seeds = random.spawn(len(weights))

    def train_ranker(index: int) -> Ranker:
        ranker = deepcopy(untrained[index % N_FOLDS])
        fit_network(ranker, examples._replace(sample_weight=weights[index]), config, seeds[index])
        return ranker

    trained, origin = in_parallel(train_ranker, range(len(weights))), untrained if stage.start else None
    calibration = calibrate(trained[:N_FOLDS], origin, examples, folds)
    if len(trained) > N_FOLDS:
        # An ensemble that has seen every link is about half as overconfident as one ranker that has not.
        calibration = calibration._replace(inverse_temperature=calibration.inverse_temperature**0.5)
    ensemble = calibration.applied(trained[-N_FOLDS:], origin)
    if stage.is_last:
        return ensemble
    log_probs = _out_of_fold_log_probs(ensemble, shown, folds)
    for state in states:
        state.ranking = state.ranking.reranked(log_probs[state.rows])
    return scaled_for_averaging(ensemble, examples) if sample_weight.any() else ensemble


def _out_of_fold_log_probs(ensemble: list[Ranker], shown: Packed, folds: Rows) -> Values:
    log_probs = np.empty_like(shown.prior)

    def predict(fold: int) -> None:
        held_out = np.flatnonzero(folds == fold)
        for first in range(0, len(held_out), _PREDICT_ROWS):
            rows = held_out[first : first + _PREDICT_ROWS]
            inputs = shown.take(rows)
            log_probs[rows] = ensemble[fold].log_proba(ensemble[fold].forward(inputs)[-1], inputs.prior)

    in_parallel(predict, range(N_FOLDS))
    return log_probs


def _starting_ensemble(features: StageFeatures, stage: Stage, random: np.random.Generator) -> list[Ranker]:
    """Return the rankers to start from. Only the first stage's are residual, and see token counts.

    A later one would learn to undo the accidents of two rankers, then be applied to the third.
    """
    start, is_first = stage.start, stage.is_first
    feature_index = features.feature_index(start[0].residual if start else is_first, stage.learns_site)
    if start:
        return [
            replace(
                ranker,
                weights=feature_index.rearrange(ranker.weights, ranker.feature_index),
                feature_index=feature_index,
            )
            for ranker in start
        ]
    token_inputs = features.token_counts.shape[1] if is_first else 0
    return [
        Ranker.untrained(feature_index, is_first, token_inputs, _RANKER_WIDTH, random) for _ in range(N_FOLDS)
    ]


def _optimizer_config(comments: int, stage: Stage) -> OptimizerConfig:
    """Choose the settings so that the fewer the comments, the less the weights may move."""
    is_warm = stage.start is not None
    relative_size = max(comments, 1) / _FULL_RATE_COMMENTS
    rate = _WARM_RATE * min(relative_size**0.5, 1) if is_warm else _RATE
    batch_size = min(max(comments // 40, 16), 256)
    decay = min(max(relative_size**-0.7, _LEAST_DECAY), 3)
    epochs = _EPOCHS if not is_warm else _WARM_EPOCHS if relative_size > 0.5 else _SMALL_WARM_EPOCHS
    return OptimizerConfig(epochs + stage.is_hard, batch_size, rate, decay, is_warm)


def _all_inputs(states: list[ChunkState], stage: Stage, ranker: Ranker, of_first: StageFeatures) -> Packed:
    """Build every chunk's inputs in place, since they are most of training's memory."""
    count, width = states[-1].rows.stop, stage.width
    joined = Packed(
        np.empty((count, width, len(ranker.feature_index.pair)), np.int16),
        np.empty((count, len(ranker.feature_index.reply)), np.float32),
        np.empty((count, ranker.token_inputs), np.int16),
        np.empty((count, width + 1), np.float32),
    )

    def fill(state: ChunkState) -> None:
        row = state.rows.start
        features = state.advance(stage) if row else of_first
        for batch in features.packed_batches(ranker):
            parts: Iterable[tuple[Any, Any]] = zip(joined, batch, strict=True)
            for whole, part in parts:
                whole[row : row + len(part)] = part
            row += len(batch.prior)

    in_parallel(fill, states)
    return joined


def _answers(state: ChunkState, prior: Values) -> tuple[NDArray[np.int8], Values]:
    """Return the chunk's `Targets.answers`, and each comment's weight: 0 unless it has a choice to learn."""
    answers = np.where(is_possible(prior), state.dataset.answers(state.ranking.parents), np.int8(-1))
    is_usable = (answers > 0).any(axis=1) & (answers == 0).any(axis=1)
    return answers, is_usable * state.dataset.weights()
