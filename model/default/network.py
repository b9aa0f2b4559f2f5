"""The small networks that score a comment's candidate parents, with their gradients."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from replytree.model.default.arrays import Fixed, Values, from_fixed, to_fixed
from replytree.model.default.candidates import IMPOSSIBLE, is_possible
from replytree.model.default.feature_index import FeatureIndex
from replytree.model.threads import Floats, Rows

Layers = dict[str, Values]
Product = Callable[[Values, Values], Values]
# The last stage's share in the logits of rankers that are not residual.
_PRIOR_SHARE = np.float32(0.3)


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

    def take(self, rows: Rows) -> RankerInputs:
        return RankerInputs(
            from_fixed(self.pairs[rows]),
            self.replies[rows],
            from_fixed(self.token_counts[rows]),
            self.prior[rows],
        )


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

    def gradients(self, inputs: RankerInputs, targets: Values) -> Layers:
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

    def gradients(self, inputs: RankerInputs, targets: Values) -> Layers:
        """Return the cross-entropy's gradients. `targets` has each comment's weight at its true parent."""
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


def ensemble_log_proba(ensemble: list[Ranker], inputs: RankerInputs) -> Values:
    """Return log-probabilities from the mean of the rankers' scores."""
    return ensemble[0].log_proba(
        np.mean([ranker.forward(inputs, _comment_by_comment)[-1] for ranker in ensemble], axis=0),
        inputs.prior,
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
