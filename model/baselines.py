"""The two rules that any method has to beat."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.constraints import Branches, settle
from replytree.model.method import Method
from replytree.model.threads import Prediction, Rows, Threads


class _Rule(Method):
    """Gives as confidence the share of training links that the rule got right, or NaN without training."""

    needs_training = False
    hit_rate_ = float("nan")

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    @abstractmethod
    def _choose(self, branches: Branches) -> Rows: ...

    def fit(self, threads: Threads, parents: Rows) -> Self:
        is_right = (self._choose(Branches(threads)) == parents)[threads.has_choice(parents)]
        self.hit_rate_ = float(is_right.mean()) if len(is_right) else float("nan")
        return self

    def predict(self, threads: Threads) -> Prediction:
        parent = self._choose(Branches(threads))
        return settle(threads, parent, np.full(len(parent), self.hit_rate_))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"hit_rate": np.array(self.hit_rate_)}

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        self.hit_rate_ = float(arrays["hit_rate"])
        return self


class First(_Rule):
    """Every comment answers the root, or at a depth cap the top of its branch."""

    name = "first"

    def _choose(self, branches: Branches) -> Rows:
        return branches.first()


class Last(_Rule):
    """Every comment answers the one before it, within its branch at a depth cap."""

    name = "last"

    def _choose(self, branches: Branches) -> Rows:
        return branches.last()
