"""The small networks that score a comment's candidate parents, with their gradients."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import Fixed, Values, from_fixed, to_fixed
from replytree.model.default.candidates import IMPOSSIBLE, is_possible
from replytree.model.default.feature_index import FeatureIndex
from replytree.model.threads import Floats, Rows

Layers = dict[str, Values]
Product = Callable[[Values, Values], Values]
# The last stage's share in the logits of rankers that are not residual.
_PRIOR_SHARE = np.float32(0.3)
# Features become multiples of 2**-7 and weights of 2**-8, so sums are exact up to 512.
_FEATURE_GRID, _WEIGHT_STEPS = np.float32(1.5 * 2**16), np.float32(2**8)


class RankerInputs(NamedTuple):
    """Holds a minibatch. `pairs` is comments by candidates by features; the rest are comments by features.

    `prior`, the last stage's output, has a logit for each candidate and a last one for "none of these".
    """

    pairs: Values
    replies: Values
    token_counts: Values
    prior: Values

    def packed(self) -> "Packed":
        return Packed(to_fixed(self.pairs), self.replies, to_fixed(self.token_counts), self.prior)


class Packed(NamedTuple):
    """Holds `RankerInputs` in half the memory, since they are most of training's."""

    pairs: Fixed
    replies: Values
    token_counts: Fixed
    prior: Values

    def take(self, rows: Rows | slice) -> RankerInputs:
        return RankerInputs(
            from_fixed(self.pairs[rows]),
            self.replies[rows],
            from_fixed(self.token_counts[rows]),
            self.prior[rows],
        )


class Targets(NamedTuple):
    """Holds what the labels say of each candidate, and how much each comment counts.

    `answers` is 1 for a candidate that may be the parent, 0 for one that is not, and -1 for one that the site
    could never have labelled, which is left out of the softmax.
    """

    answers: NDArray[np.int8]
    weight: Values

    def masked(self, logits: Values) -> tuple[Values, Values]:
        """Return the logits of the candidates that count, and of those that may be the parent."""
        counted: Values = logits + np.multiply(self.answers < 0, IMPOSSIBLE)
        accepted: Values = logits + np.multiply(self.answers <= 0, IMPOSSIBLE)
        return counted, accepted

    def losses(self, logits: Values) -> Values:
        """Return each comment's cross-entropy, unweighted."""
        counted, accepted = (np.logaddexp.reduce(each, axis=1) for each in self.masked(logits))
        return np.asarray(counted - accepted)


def _all_at_once(values: Values, weights: Values) -> Values:
    return (_flat(values) @ weights).reshape(*values.shape[:-1], -1)


def _comment_by_comment(values: Values, weights: Values) -> Values:
    """Multiply row by row, so that a comment's result is rounded alike wherever it falls in a batch."""
    return values @ weights if values.ndim == 3 else (values[:, None] @ weights)[:, 0]


@dataclass
class CandidateScorer:
    """Scores each pair alone with one hidden layer, which is cheap enough for hundreds of candidates."""

    LAYERS: ClassVar = ("pair", "bias", "score")
    weights: Layers
    feature_index: FeatureIndex

    @classmethod
    def untrained(cls, feature_index: FeatureIndex, width: int, random: np.random.Generator) -> Self:
        weights = {"pair": _random(random, len(feature_index.pair), width), "bias": _zeros(width)}
        return cls(weights | {"score": _zeros(width)}, feature_index)

    def score_pairs(self, pairs: Floats) -> Floats:
        """Score each pair, up to an additive constant: the bias is moved into the threshold.

        In single precision, a matrix product would round a pair's score by where in the block it falls.
        """
        hidden = self.weights["pair"].T @ pairs.reshape(-1, pairs.shape[2]).T
        np.maximum(hidden, -self.weights["bias"][:, None], out=hidden)
        return np.asarray(self.weights["score"] @ hidden).reshape(pairs.shape[:2])

    def score_on_grid(self, features: list[NDArray[Any]], shape: tuple[int, ...]) -> Values:
        """Score as `score_pairs` does, in half the time.

        Features and weights are rounded to a grid on which sums are exact in single precision.
        """
        sizes = np.abs(self.weights["score"])
        weights = np.rint(self.weights["pair"] * sizes * _WEIGHT_STEPS) / _WEIGHT_STEPS
        thresholds = -np.rint(self.weights["bias"] * sizes * _WEIGHT_STEPS) / _WEIGHT_STEPS
        pairs = np.empty((len(features), *shape), np.float32)
        for plane, values in zip(pairs, features, strict=True):
            # Adding a large number rounds away the low bits.
            plane[...] = values if values.dtype == bool else (values + _FEATURE_GRID) - _FEATURE_GRID
        hidden = weights.T @ pairs.reshape(len(pairs), -1)
        np.maximum(hidden, thresholds[:, None], out=hidden)
        return np.asarray(np.sign(self.weights["score"]) @ hidden).reshape(shape)

    def gradients(self, inputs: RankerInputs, targets: Targets) -> Layers:
        weights, pairs = self.weights, inputs.pairs.reshape(-1, inputs.pairs.shape[2])
        hidden = _relu(pairs @ weights["pair"] + weights["bias"])
        logits = inputs.prior.copy()
        logits[:, :-1] += (hidden @ weights["score"]).reshape(len(logits), -1)
        error = _error(logits, targets)[:, :-1].ravel()
        hidden_error = np.outer(error, weights["score"]) * (hidden > 0)
        return {"pair": pairs.T @ hidden_error, "bias": hidden_error.sum(axis=0), "score": error @ hidden}


@dataclass
class Ranker:
    """Ranks a comment's candidates together, with two hidden layers.

    The first layer also sees an embedding of the comment, and the second an attention-pooled context.

    Attributes:
        residual: its scores are added to the prior's logits.
    """

    LAYERS: ClassVar = (
        *CandidateScorer.LAYERS,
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
    weights: Layers
    feature_index: FeatureIndex
    residual: bool

    @classmethod
    def untrained(
        cls,
        feature_index: FeatureIndex,
        residual: bool,
        token_inputs: int,
        width: int,
        random: np.random.Generator,
    ) -> Self:
        # Token counts are many, so a ranker that takes them gets a narrower embedding.
        half, post_embedding = width // 2, width // 2 if token_inputs else width
        weights = {
            "pair": _random(random, len(feature_index.pair), width),
            "bias": _zeros(width),
            "reply": _random(random, len(feature_index.reply), post_embedding, 0.5),
            "cue": _zeros(token_inputs, post_embedding),
            "reply bias": _zeros(post_embedding),
            "tone": _random(random, post_embedding, width, 0.5),
            "gate": _zeros(post_embedding, width),
            "second": _random(random, width, half),
            "rivals": _random(random, width, half, 0.5),
            "second bias": _zeros(half),
            "score": _zeros(half),
            "elsewhere": _zeros(width),
        }
        return cls(weights, feature_index, residual)

    @property
    def token_inputs(self) -> int:
        return len(self.weights["cue"])

    def forward(self, inputs: RankerInputs, times: Product = _all_at_once) -> tuple[Values, ...]:
        """Return each layer's output, with the scores last."""
        weights = self.weights
        post_embedding = times(inputs.replies, weights["reply"]) + times(inputs.token_counts, weights["cue"])
        post_embedding = _relu(post_embedding + weights["reply bias"])
        ungated = times(inputs.pairs, weights["pair"])
        ungated += (times(post_embedding, weights["tone"]) + weights["bias"])[:, None]
        gate = 1 + times(post_embedding, weights["gate"])
        first = _relu(ungated) * gate[:, None]
        attention = np.exp(log_softmax(inputs.prior[:, :-1]))
        context = (attention[:, None] @ first)[:, 0]
        second = times(first, weights["second"])
        second += (times(context, weights["rivals"]) + weights["second bias"])[:, None]
        _relu(second)
        scores = np.column_stack([second @ weights["score"], times(context, weights["elsewhere"][:, None])])
        return post_embedding, ungated, gate, first, attention, context, second, scores

    def log_proba(self, scores: Values, prior: Values) -> Values:
        """Return log-probabilities. A ranker that is not residual is blended with the prior."""
        logits = self._logits(scores, prior)
        return log_softmax(logits if self.residual else (1 - _PRIOR_SHARE) * logits + _PRIOR_SHARE * prior)

    def scale_logits(self, factor: float) -> Self:
        """Return a copy with every score multiplied by `factor`."""
        scaled = {name: self.weights[name] * factor for name in ("score", "elsewhere")}
        return replace(self, weights=self.weights | scaled)

    def _logits(self, scores: Values, prior: Values) -> Values:
        return np.asarray(scores + (prior if self.residual else IMPOSSIBLE * ~is_possible(prior)))

    def gradients(self, inputs: RankerInputs, targets: Targets) -> Layers:
        """Return the gradients of the cross-entropy."""
        weights = self.weights
        post_embedding, ungated, gate, first, attention, context, second, scores = self.forward(inputs)
        error = _error(self._logits(scores, inputs.prior), targets)
        second_error = error[:, :-1, None] * weights["score"]
        second_error *= second > 0
        second_sum = _candidate_sums(second_error)
        context_error = second_sum @ weights["rivals"].T + error[:, -1:] * weights["elsewhere"]
        first_error = (_flat(second_error) @ weights["second"].T).reshape(first.shape)
        first_error += attention[:, :, None] * context_error[:, None]
        gate_error = np.einsum("rcu,rcu->ru", first_error, ungated)
        first_error *= gate[:, None]
        first_error *= ungated > 0
        first_sum = _candidate_sums(first_error)
        embedding_error = (first_sum @ weights["tone"].T + gate_error @ weights["gate"].T) * (
            post_embedding > 0
        )
        return {
            "pair": _flat(inputs.pairs).T @ _flat(first_error),
            "bias": first_sum.sum(axis=0),
            "reply": inputs.replies.T @ embedding_error,
            "cue": inputs.token_counts.T @ embedding_error,
            "reply bias": embedding_error.sum(axis=0),
            "tone": post_embedding.T @ first_sum,
            "gate": post_embedding.T @ gate_error,
            "second": _flat(first).T @ _flat(second_error),
            "rivals": context.T @ second_sum,
            "second bias": second_sum.sum(axis=0),
            "score": error[:, :-1].ravel() @ _flat(second),
            "elsewhere": error[:, -1] @ context,
        }


def averaged(ensemble: list[Ranker]) -> Ranker:
    """Return one ranker with the mean weights of several that began as one."""
    weights = {name: np.mean([ranker.weights[name] for ranker in ensemble], axis=0) for name in Ranker.LAYERS}
    return replace(ensemble[0], weights=weights)


def ensemble_log_proba(ensemble: list[Ranker], inputs: RankerInputs) -> Values:
    """Return log-probabilities from the mean of the rankers' scores."""
    return ensemble[0].log_proba(
        np.mean([ranker.forward(inputs, _comment_by_comment)[-1] for ranker in ensemble], axis=0),
        inputs.prior,
    )


def log_softmax(logits: Values) -> Values:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _error(logits: Values, targets: Targets) -> Values:
    probs, posterior = (np.exp(log_softmax(each)) for each in targets.masked(logits))
    error = (probs - posterior) * targets.weight[:, None]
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
