"""A small network that scores a comment's candidates against each other, with its gradients."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from replytree.model.default.arrays import Fixed, Values, from_fixed, to_fixed
from replytree.model.default.beliefs import IMPOSSIBLE, is_possible
from replytree.model.default.layout import Layout
from replytree.model.threads import Floats, Rows

Weights = dict[str, Values]
Product = Callable[[Values, Values], Values]
# The last stage's share in the verdict of rankers that judge afresh.
_CARRIED = np.float32(0.3)


class Inputs(NamedTuple):
    """`pairs` is comments by candidates by features; `replies` and `cues` are comments by features.

    `prior`, the last stage's verdict, has a logit for each candidate and a last one for "none of these".
    """

    pairs: Values
    replies: Values
    cues: Values
    prior: Values

    def packed(self) -> "Packed":
        return Packed(to_fixed(self.pairs), self.replies, to_fixed(self.cues), self.prior)


class Packed(NamedTuple):
    """`Inputs` in half the memory, since they are most of training's."""

    pairs: Fixed
    replies: Values
    cues: Fixed
    prior: Values

    def take(self, rows: Rows) -> Inputs:
        return Inputs(
            from_fixed(self.pairs[rows]), self.replies[rows], from_fixed(self.cues[rows]), self.prior[rows]
        )


def _all_at_once(values: Values, weights: Values) -> Values:
    return (_flat(values) @ weights).reshape(*values.shape[:-1], -1)


def _comment_by_comment(values: Values, weights: Values) -> Values:
    """Slower, but a comment's result is rounded alike wherever it falls in a batch."""
    return values @ weights if values.ndim == 3 else (values[:, None] @ weights)[:, 0]


@dataclass
class Picker:
    """One hidden layer over each pair alone: cheap enough for hundreds of candidates."""

    LAYERS: ClassVar = ("pair", "bias", "score")
    weights: Weights
    layout: Layout

    @classmethod
    def untrained(cls, layout: Layout, width: int, random: np.random.Generator) -> Self:
        weights = {"pair": _random(random, len(layout.pair), width), "bias": _zeros(width)}
        return cls(weights | {"score": _zeros(width)}, layout)

    def score_pairs(self, pairs: Floats) -> Floats:
        """Up to a constant: the bias is moved into the threshold, which saves a pass.

        In single precision, a matrix product would round a pair's score by where in the block it falls.
        """
        hidden = self.weights["pair"].T @ pairs.reshape(-1, pairs.shape[2]).T
        np.maximum(hidden, -self.weights["bias"][:, None], out=hidden)
        return np.asarray(self.weights["score"] @ hidden).reshape(pairs.shape[:2])

    def gradients(self, inputs: Inputs, targets: Values) -> Weights:
        weights, pairs = self.weights, inputs.pairs.reshape(-1, inputs.pairs.shape[2])
        hidden = _relu(pairs @ weights["pair"] + weights["bias"])
        logits = inputs.prior.copy()
        logits[:, :-1] += (hidden @ weights["score"]).reshape(len(logits), -1)
        error = _error(logits, targets)[:, :-1].ravel()
        hidden_error = np.outer(error, weights["score"]) * (hidden > 0)
        return {"pair": pairs.T @ hidden_error, "bias": hidden_error.sum(axis=0), "score": error @ hidden}


@dataclass
class Ranker:
    """Two hidden layers. The first also sees the comment's tone, the second a summary of the rivals.

    Attributes:
        corrects: its scores are added to the prior. Otherwise it judges afresh.
    """

    LAYERS: ClassVar = (
        *Picker.LAYERS,
        "reply",
        "cue",
        "reply bias",
        "tone",
        "gate",
        "second",
        "rivals",
        "second bias",
        "elsewhere",
    )
    weights: Weights
    layout: Layout
    corrects: bool

    @classmethod
    def untrained(
        cls, layout: Layout, corrects: bool, cue_count: int, width: int, random: np.random.Generator
    ) -> Self:
        # Cues are many, so a ranker that takes them gets a narrower tone.
        half, tone = width // 2, width // 2 if cue_count else width
        weights = {
            "pair": _random(random, len(layout.pair), width),
            "bias": _zeros(width),
            "reply": _random(random, len(layout.reply), tone, 0.5),
            "cue": _zeros(cue_count, tone),
            "reply bias": _zeros(tone),
            "tone": _random(random, tone, width, 0.5),
            "gate": _zeros(tone, width),
            "second": _random(random, width, half),
            "rivals": _random(random, width, half, 0.5),
            "second bias": _zeros(half),
            "score": _zeros(half),
            "elsewhere": _zeros(width),
        }
        return cls(weights, layout, corrects)

    @property
    def cue_count(self) -> int:
        return len(self.weights["cue"])

    def forward(self, inputs: Inputs, times: Product = _all_at_once) -> tuple[Values, ...]:
        """Each layer's output, with the scores last."""
        weights = self.weights
        tone = times(inputs.replies, weights["reply"]) + times(inputs.cues, weights["cue"])
        tone = _relu(tone + weights["reply bias"])
        ungated = times(inputs.pairs, weights["pair"])
        ungated += (times(tone, weights["tone"]) + weights["bias"])[:, None]
        gate = 1 + times(tone, weights["gate"])
        first = _relu(ungated) * gate[:, None]
        attention = np.exp(log_softmax(inputs.prior[:, :-1]))
        rivals = (attention[:, None] @ first)[:, 0]
        second = times(first, weights["second"])
        second += (times(rivals, weights["rivals"]) + weights["second bias"])[:, None]
        _relu(second)
        scores = np.column_stack([second @ weights["score"], times(rivals, weights["elsewhere"][:, None])])
        return tone, ungated, gate, first, attention, rivals, second, scores

    def verdict(self, scores: Values, prior: Values) -> Values:
        """Log-probabilities. A fresh judgement is blended with the last, whose errors are not the same."""
        logits = self._logits(scores, prior)
        return log_softmax(logits if self.corrects else (1 - _CARRIED) * logits + _CARRIED * prior)

    def emboldened(self, factor: float) -> Self:
        """With every score multiplied."""
        scaled = {name: self.weights[name] * factor for name in ("score", "elsewhere")}
        return replace(self, weights=self.weights | scaled)

    def _logits(self, scores: Values, prior: Values) -> Values:
        return np.asarray(scores + (prior if self.corrects else IMPOSSIBLE * ~is_possible(prior)))

    def gradients(self, inputs: Inputs, targets: Values) -> Weights:
        """Of the cross-entropy. Each row of `targets` has its comment's importance at the true parent."""
        weights = self.weights
        tone, ungated, gate, first, attention, rivals, second, scores = self.forward(inputs)
        error = _error(self._logits(scores, inputs.prior), targets)
        second_error = error[:, :-1, None] * weights["score"]
        second_error *= second > 0
        second_sum = _candidate_sums(second_error)
        rivals_error = second_sum @ weights["rivals"].T + error[:, -1:] * weights["elsewhere"]
        first_error = (_flat(second_error) @ weights["second"].T).reshape(first.shape)
        first_error += attention[:, :, None] * rivals_error[:, None]
        gate_error = np.einsum("rcu,rcu->ru", first_error, ungated)
        first_error *= gate[:, None]
        first_error *= ungated > 0
        first_sum = _candidate_sums(first_error)
        tone_error = (first_sum @ weights["tone"].T + gate_error @ weights["gate"].T) * (tone > 0)
        return {
            "pair": _flat(inputs.pairs).T @ _flat(first_error),
            "bias": first_sum.sum(axis=0),
            "reply": inputs.replies.T @ tone_error,
            "cue": inputs.cues.T @ tone_error,
            "reply bias": tone_error.sum(axis=0),
            "tone": tone.T @ first_sum,
            "gate": tone.T @ gate_error,
            "second": _flat(first).T @ _flat(second_error),
            "rivals": rivals.T @ second_sum,
            "second bias": second_sum.sum(axis=0),
            "score": error[:, :-1].ravel() @ _flat(second),
            "elsewhere": error[:, -1] @ rivals,
        }


def panel_log_chances(panel: list[Ranker], inputs: Inputs) -> Values:
    """The rankers' joint verdict."""
    return panel[0].verdict(
        np.mean([ranker.forward(inputs, _comment_by_comment)[-1] for ranker in panel], axis=0), inputs.prior
    )


def log_softmax(logits: Values) -> Values:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _error(logits: Values, targets: Values) -> Values:
    error = np.exp(log_softmax(logits)) * targets.sum(axis=1, keepdims=True) - targets
    # Denormal numbers would slow every product after this.
    return np.asarray(error * (np.abs(error) > 1e-12))


def _flat(values: Values) -> Values:
    return values.reshape(math.prod(values.shape[:-1]), values.shape[-1])


def _candidate_sums(values: Values) -> Values:
    return np.ones(values.shape[1], np.float32) @ values


def _relu(values: Values) -> Values:
    return np.maximum(values, 0, out=values)


def _random(random: np.random.Generator, inputs: int, outputs: int, scale: float = 1) -> Values:
    return random.standard_normal((inputs, outputs), np.float32) * np.float32(scale / np.sqrt(inputs))


def _zeros(*shape: int) -> Values:
    return np.zeros(shape, np.float32)
