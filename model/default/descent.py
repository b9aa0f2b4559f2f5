"""Gradient descent for the networks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Values
from replytree.model.default.beliefs import is_possible
from replytree.model.default.network import Inputs, Packed, Picker, Ranker, Weights
from replytree.model.threads import Rows

# The input layers that are standardised, and the bias of each.
_BIASES = {"pair": "bias", "reply": "reply bias"}
_SMALLEST_SPREAD = 0.15
_SPREAD_SAMPLE = 4000
_WARM_UP = 0.05
# There are enough cues to learn comments by heart, so half are hidden and their weights decay faster.
_CUE_DECAY = 6


class Examples(NamedTuple):
    """Comments with the column of their true parent, and how much each counts: 0 to leave it out."""

    inputs: Packed
    answers: Rows
    importance: Values


class Schedule(NamedTuple):
    """`decay` pulls the weights towards zero or, from a warm start, towards where they began."""

    epochs: int
    batch_size: int
    rate: float
    decay: float
    is_warm: bool


def descend(
    network: Picker | Ranker, examples: Examples, schedule: Schedule, random: np.random.Generator
) -> None:
    """Train the network in place."""
    rows = np.flatnonzero(examples.importance)
    if not len(rows):
        return
    scales = _Scales(examples.inputs.take(random.permutation(rows)[:_SPREAD_SAMPLE]), network.weights)
    adam = _Adam(scales.standardised(network.weights) if schedule.is_warm else network.weights, schedule)
    order = np.concatenate([random.permutation(rows) for _ in range(schedule.epochs)])
    batches = np.array_split(order, -(-len(order) // schedule.batch_size))
    for step, batch in enumerate(batches):
        inputs = examples.inputs.take(batch)
        inputs.cues[...] *= random.integers(0, 2, inputs.cues.shape[1]).astype(np.float32) * 2
        targets = np.zeros_like(inputs.prior)
        targets[np.arange(len(batch)), examples.answers[batch]] = examples.importance[batch] / len(batch)
        network.weights = scales.raw(adam.weights)
        rising, falling = (step + 1) / len(batches) / _WARM_UP, 1 - step / len(batches)
        adam.step(scales.gradients(network.gradients(inputs, targets)), schedule.rate * min(rising, falling))
    network.weights = scales.raw(adam.weights)


class _Scales:
    """Descent works as if inputs were standardised, while networks take them raw."""

    def __init__(self, sample: Inputs, weights: Weights) -> None:
        values = {"pair": sample.pairs[is_possible(sample.prior[:, :-1])], "reply": sample.replies}
        self.layers = [
            (layer, _BIASES[layer], *_mean_and_spread(values[layer])) for layer in values if layer in weights
        ]

    def standardised(self, raw: Weights) -> Weights:
        weights = dict(raw)
        for layer, bias, mean, spread in self.layers:
            weights[layer], weights[bias] = raw[layer] * spread, raw[bias] + mean @ raw[layer]
        return weights

    def raw(self, standardised: Weights) -> Weights:
        weights = dict(standardised)
        for layer, bias, mean, spread in self.layers:
            weights[layer] = standardised[layer] / spread
            weights[bias] = standardised[bias] - mean @ weights[layer]
        return weights

    def gradients(self, of_raw: Weights) -> Weights:
        gradients = dict(of_raw)
        for layer, bias, mean, spread in self.layers:
            gradients[layer] = (of_raw[layer] - np.outer(mean, of_raw[bias])) / spread
        return gradients


def _mean_and_spread(values: NDArray[Any]) -> tuple[Values, Values]:
    return values.mean(axis=0), np.maximum(values.std(axis=0), _SMALLEST_SPREAD)[:, None]


class _Adam:
    def __init__(self, weights: Weights, schedule: Schedule) -> None:
        self.weights, self.decay, self.steps = dict(weights), schedule.decay, 0
        self.anchor = {name: value * schedule.is_warm for name, value in weights.items()}
        self.momentum = {name: np.zeros_like(value) for name, value in weights.items()}
        self.variance = {name: np.zeros_like(value) for name, value in weights.items()}

    def step(self, gradients: Weights, rate: float) -> None:
        self.steps += 1
        for name, gradient in gradients.items():
            momentum, variance, value = self.momentum[name], self.variance[name], self.weights[name]
            # The tiny terms keep an unused weight's averages from decaying into slow, denormal numbers.
            momentum += 0.1 * (gradient - momentum + 1e-20)
            variance += 0.01 * (gradient * gradient - variance + 1e-20)
            spread = np.sqrt(variance / (1 - 0.99**self.steps)) + 1e-6
            pull = self.decay * (_CUE_DECAY if name == "cue" else 1) * (value - self.anchor[name])
            self.weights[name] = value - rate * (momentum / (1 - 0.9**self.steps) / spread + pull)
