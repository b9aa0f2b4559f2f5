"""Train one stage's ensemble of rankers."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from replytree.model.default.arrays import Values
from replytree.model.default.candidates import Candidates, is_possible
from replytree.model.default.cascade import N_FOLDS, TOP_K
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.stage import StageFeatures
from replytree.model.default.network import Packed, Ranker, ensemble_log_proba
from replytree.model.default.parallel import in_parallel
from replytree.model.default.shortlist import shortlist
from replytree.model.default.training.calibration import calibrate
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.optim import OptimizerConfig, RankingExamples, fit_network
from replytree.model.threads import Rows

_RANKER_WIDTH = 64
_PREDICT_ROWS = 256
_EPOCHS = (6, 5, 5)
_RATE, _WARM_RATE = 0.006, 0.004
# With this many comments a warm start learns at the full rate, and weights decay by 1.
_FULL_RATE_COMMENTS = 20_000
# Where a source omits links to the root, the share of other links that it is taken to omit too.
_UNSTORED_SHARE = 0.4


@dataclass
class ChunkState:
    """Holds one chunk's training state, and its rows among those of all chunks."""

    dataset: TrainingSet
    context: FeatureContext
    ranking: Candidates
    rows: slice


def train_stage(
    states: list[ChunkState], number: int, start: list[Ranker] | None, random: np.random.Generator
) -> list[Ranker]:
    """Train each ranker without one fold, and re-rank that fold with it.

    The next stage thus learns from predictions that are as fallible as those about new threads.
    The last stage needs its folds only for calibration, and then trains again on all of them.
    """
    for state in states:
        state.ranking = shortlist(state.context, state.ranking, TOP_K[number])
    untrained = _starting_ensemble(states[-1], start, number == 0, random)
    origin = untrained if start else None
    shown = _all_inputs(states, untrained[0])
    answers = (_answers(state, shown.prior[state.rows], random) for state in states)
    columns, sample_weight = map(np.concatenate, zip(*answers, strict=True))
    folds = np.concatenate([state.dataset.folds(N_FOLDS) for state in states])
    config = _optimizer_config(number, int(np.count_nonzero(sample_weight)), is_warm=start is not None)
    sample_weights = [sample_weight * (folds != fold) for fold in range(N_FOLDS)]
    if is_last := number == len(TOP_K) - 1:
        sample_weights += [sample_weight] * N_FOLDS
    seeds = random.spawn(len(sample_weights))

    def train_ranker(index: int) -> Ranker:
        ranker = deepcopy(untrained[index % N_FOLDS])
        fit_network(ranker, RankingExamples(shown, columns, sample_weights[index]), config, seeds[index])
        return ranker

    trained = in_parallel(train_ranker, range(len(sample_weights)))
    calibration = calibrate(trained[:N_FOLDS], origin, RankingExamples(shown, columns, sample_weight), folds)
    ensemble = calibration.applied(trained[-N_FOLDS:], origin)
    if not is_last:
        log_probs = _out_of_fold_log_probs(ensemble, shown, folds)
        for state in states:
            state.ranking = state.ranking.reranked(log_probs[state.rows])
    return ensemble


def _out_of_fold_log_probs(ensemble: list[Ranker], shown: Packed, folds: Rows) -> Values:
    log_probs = np.empty_like(shown.prior)

    def predict(fold: int) -> None:
        held_out = np.flatnonzero(folds == fold)
        for first in range(0, len(held_out), _PREDICT_ROWS):
            rows = held_out[first : first + _PREDICT_ROWS]
            log_probs[rows] = ensemble_log_proba([ensemble[fold]], shown.take(rows))

    in_parallel(predict, range(N_FOLDS))
    return log_probs


def _starting_ensemble(
    example: ChunkState, start: list[Ranker] | None, is_first: bool, random: np.random.Generator
) -> list[Ranker]:
    """Return the rankers to start from. Only the first stage's are residual, and see token counts.

    A later one would learn to undo the accidents of two rankers, then be applied to the third.
    """
    features = StageFeatures.of(example.context, example.ranking)
    feature_index = features.feature_index(start[0].residual if start else is_first)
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


def _optimizer_config(number: int, comments: int, is_warm: bool) -> OptimizerConfig:
    """Choose the settings so that the fewer the comments, the less the weights may move."""
    relative_size = max(comments, 1) / _FULL_RATE_COMMENTS
    rate = _WARM_RATE * min(relative_size, 1) ** 0.5 if is_warm else _RATE
    batch_size = min(max(comments // 40, 16), 256)
    return OptimizerConfig(_EPOCHS[number], batch_size, rate, min(relative_size**-0.7, 3), is_warm)


def _all_inputs(states: list[ChunkState], ranker: Ranker) -> Packed:
    """Build every chunk's inputs in place, since they are most of training's memory."""
    count, width = states[-1].rows.stop, states[-1].ranking.parents.shape[1]
    joined = Packed(
        np.empty((count, width, len(ranker.feature_index.pair)), np.int16),
        np.empty((count, len(ranker.feature_index.reply)), np.float32),
        np.empty((count, ranker.token_inputs), np.int16),
        np.empty((count, width + 1), np.float32),
    )

    def fill(state: ChunkState) -> None:
        row, features = state.rows.start, StageFeatures.of(state.context, state.ranking)
        for batch in features.masked(state.dataset.hidden_features).batches(ranker):
            parts: Iterable[tuple[Any, Any]] = zip(joined, batch.packed(), strict=True)
            for whole, part in parts:
                whole[row : row + len(part)] = part
            row += len(batch.prior)

    in_parallel(fill, states)
    return joined


def _answers(state: ChunkState, prior: Values, random: np.random.Generator) -> tuple[Rows, Values]:
    """Return each true parent's column, and each comment's weight."""
    dataset, candidates, parents = state.dataset, state.ranking.parents, state.dataset.parents
    if dataset.omits_root_links:
        parents = np.where(parents < 0, _guessed_parents(state, random), parents)
    is_open = is_possible(prior)
    is_answer = np.column_stack([candidates == parents[:, None], parents >= 0]) & is_open
    is_usable = is_answer.any(axis=1) & (is_open.sum(axis=1) > 1)
    return is_answer.argmax(axis=1), is_usable * np.float32(dataset.sample_weight)


def _guessed_parents(state: ChunkState, random: np.random.Generator) -> Rows:
    """Draw a parent for each row, given that the source stores no link for a reply to the root."""
    candidates, roots = state.ranking.parents, state.dataset.threads.root_of_row
    odds = state.ranking.log_probs + np.where(candidates == roots[:, None], 0, np.log(_UNSTORED_SHARE))
    drawn = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return np.asarray(candidates[np.arange(len(drawn)), drawn])
