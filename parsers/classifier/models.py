"""Load the fitted models, which are plain numbers, and apply them without NumPy."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

Features = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Model:
    """Adds a linear function and regression trees to give log-odds."""

    bias: float
    weights: dict[str, float]
    # A tree is a number, or [feature, threshold, tree for at most that, tree for more].
    trees: list[Any] = field(default_factory=list)

    def log_odds(self, features: Features) -> float:
        total = self.bias + sum([weight * features[name] for name, weight in self.weights.items()])
        for node in self.trees:
            while type(node) is list:
                node = node[2] if features[node[0]] <= node[1] else node[3]
            total += node
        return total

    def probability(self, features: Features) -> float:
        return logistic(self.log_odds(features))


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


@cache
def fitted_models() -> dict[str, Model]:
    """Return the models by name. Cross-validation puts others in their place."""
    saved = json.loads(files(__package__).joinpath("models.json").read_text("utf-8"))
    return {name: Model(**numbers) for name, numbers in saved.items()}
