"""The AdamW training loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Values
from replytree.model.default.candidates import is_possible
from replytree.model.default.network import CandidateScorer, Layers, Packed, Ranker, RankerInputs, Targets
from replytree.model.threads import Rows

# The input layers that are standardised, and the bias of each.
_BIASES = {"pair": "bias", "reply": "reply bias"}
_SMALLEST_SPREAD = 0.15
_SPREAD_SAMPLE = 4000
_WARM_UP = 0.05
# A comment on which the last stage had this loss is drawn in every epoch, and an easier one less often.
_HARD_LOSS, _LEAST_RATE = 0.4, 0.2
# Without dropout, a ranker learns to recognise its few training sites, and misjudges others.
_DROPOUT = {"pair": 0.05, "reply": 0.3, "cue": 0.5}
# There are enough token counts to memorise comments, so their weights decay faster.
_TOKEN_DECAY = 6
_HEAD, _TAIL_SAMPLE = 7, 6


class RankingExamples(NamedTuple):
    """Holds comments with their `Targets.answers`, and a weight that is 0 to leave one out."""

    inputs: Packed
    answers: NDArray[np.int8]
    sample_weight: Values


class OptimizerConfig(NamedTuple):
    """Holds the settings. `decay` pulls weights towards zero or, from a warm start, their start."""

    epochs: int
    batch_size: int
    rate: float
    decay: float
    is_warm: bool
    is_resumed: bool = False


def fit_network(
    network: CandidateScorer | Ranker,
    examples: RankingExamples,
    config: OptimizerConfig,
    random: np.random.Generator,
) -> None:
    """Train the network in place."""
    rows = np.flatnonzero(examples.sample_weight)
    if not len(rows):
        return
    scales = _Scales(examples.inputs.take(random.permutation(rows)[:_SPREAD_SAMPLE]), network.weights)
    adam = _Adam(
        scales.standardised(network.weights) if config.is_warm or config.is_resumed else network.weights,
        config,
    )
    rates = _sampling_rates(examples, rows)
    order = np.concatenate(
        [random.permutation(rows[random.random(len(rows)) < rates]) for _ in range(config.epochs)]
    )
    weights = np.zeros_like(examples.sample_weight)
    weights[rows] = examples.sample_weight[rows] / rates
    weights /= weights[order].mean() if len(order) else 1
    batches = np.array_split(order, -(-len(order) // config.batch_size)) if len(order) else []
    for step, batch in enumerate(batches):
        inputs, answers = minibatch(examples, batch, isinstance(network, Ranker) and network.residual, random)
        targets = Targets(answers, weights[batch] / len(batch))
        masks = _dropout_masks(adam.weights, random) if isinstance(network, Ranker) else {}
        network.weights = scales.raw(_masked(adam.weights, masks))
        rising, falling = (step + 1) / len(batches) / _WARM_UP, 1 - step / len(batches)
        gradients = _masked(scales.gradients(network.gradients(inputs, targets)), masks)
        adam.step(gradients, config.rate * min(rising, falling))
    network.weights = scales.raw(adam.weights)


def _dropout_masks(weights: Layers, random: np.random.Generator) -> Layers:
    """Choose the inputs that a whole minibatch does without, which costs less than a choice for each row."""
    return {
        layer: np.divide(random.random((len(weights[layer]), 1)) >= rate, 1 - rate, dtype=np.float32)
        for layer, rate in _DROPOUT.items()
    }


def _masked(layers: Layers, masks: Layers) -> Layers:
    return layers | {layer: layers[layer] * mask for layer, mask in masks.items()}


def minibatch(
    examples: RankingExamples, rows: Rows, is_residual: bool, random: np.random.Generator
) -> tuple[RankerInputs, NDArray[np.int8]]:
    """Return these rows. For a residual ranker, a sample with larger priors stands for a list's tail."""
    pairs, replies, token_counts, prior = examples.inputs
    answers, tail = examples.answers[rows], pairs.shape[1] - _HEAD
    if not is_residual or tail <= _TAIL_SAMPLE:
        return examples.inputs.take(rows), answers
    # One answer in the tail is always taken, so it stands only for itself.
    is_forced = answers[:, _HEAD:-1] > 0
    is_forced &= is_forced.cumsum(axis=1) == 1
    forced = is_forced.sum(axis=1, keepdims=True)
    drawn = np.argsort(random.random(is_forced.shape) - is_forced, axis=1)[:, :_TAIL_SAMPLE]
    columns = np.empty((len(rows), _HEAD + _TAIL_SAMPLE + 1), np.int64)
    columns[:, :_HEAD], columns[:, _HEAD:-1], columns[:, -1] = np.arange(_HEAD), _HEAD + drawn, -1
    prior = prior[rows[:, None], columns]
    is_sampled = np.arange(_TAIL_SAMPLE) >= forced
    prior[:, _HEAD:-1] += np.log((tail - forced) / (_TAIL_SAMPLE - forced)) * is_sampled
    packed = Packed(pairs[rows[:, None], columns[:, :-1]], replies[rows], token_counts[rows], prior)
    return packed.take(slice(None)), np.take_along_axis(answers, columns, axis=1)


def _sampling_rates(examples: RankingExamples, rows: Rows) -> Values:
    """Return each row's chance of being drawn in an epoch. Light and easy rows are often skipped."""
    weights = examples.sample_weight[rows]
    losses = Targets(examples.answers[rows], weights).losses(examples.inputs.prior[rows])
    return np.asarray(weights.clip(max=1) * np.sqrt(losses.clip(0) / _HARD_LOSS).clip(_LEAST_RATE, 1))


class _Scales:
    """Lets the optimiser work as if inputs were standardised, while networks take them raw."""

    def __init__(self, sample: RankerInputs, weights: Layers) -> None:
        values = {"pair": sample.pairs[is_possible(sample.prior[:, :-1])], "reply": sample.replies}
        self.layers = [
            (layer, _BIASES[layer], *_mean_and_spread(values[layer])) for layer in values if layer in weights
        ]

    def standardised(self, raw: Layers) -> Layers:
        weights = dict(raw)
        for layer, bias, mean, spread in self.layers:
            weights[layer], weights[bias] = raw[layer] * spread, raw[bias] + mean @ raw[layer]
        return weights

    def raw(self, standardised: Layers) -> Layers:
        weights = dict(standardised)
        for layer, bias, mean, spread in self.layers:
            weights[layer] = standardised[layer] / spread
            weights[bias] = standardised[bias] - mean @ weights[layer]
        return weights

    def gradients(self, of_raw: Layers) -> Layers:
        gradients = dict(of_raw)
        for layer, bias, mean, spread in self.layers:
            gradients[layer] = (of_raw[layer] - np.outer(mean, of_raw[bias])) / spread
        return gradients


def _mean_and_spread(values: NDArray[Any]) -> tuple[Values, Values]:
    return values.mean(axis=0), np.maximum(values.std(axis=0), _SMALLEST_SPREAD)[:, None]


class _Adam:
    def __init__(self, weights: Layers, config: OptimizerConfig) -> None:
        self.weights, self.decay, self.steps = dict(weights), config.decay, 0
        self.anchor = {name: value * config.is_warm for name, value in weights.items()}
        self.momentum = {name: np.zeros_like(value) for name, value in weights.items()}
        self.variance = {name: np.zeros_like(value) for name, value in weights.items()}

    def step(self, gradients: Layers, rate: float) -> None:
        self.steps += 1
        for name, gradient in gradients.items():
            momentum, variance, value = self.momentum[name], self.variance[name], self.weights[name]
            # The tiny terms keep an unused weight's averages from decaying into slow, denormal numbers.
            momentum += 0.1 * (gradient - momentum + 1e-20)
            variance += 0.01 * (gradient * gradient - variance + 1e-20)
            spread = np.sqrt(variance / (1 - 0.99**self.steps)) + 1e-6
            pull = self.decay * (_TOKEN_DECAY if name == "cue" else 1) * (value - self.anchor[name])
            self.weights[name] = value - rate * (momentum / (1 - 0.9**self.steps) / spread + pull)
