"""Define the interface of a reconstruction method, and look methods up by name."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from replytree.errors import UsageError
from replytree.model.threads import Prediction, Rows, Threads

# Imported on demand: some need scikit-learn, which is slow to load.
METHODS = {
    "default": "replytree.model.default:CascadeRanker",
    "slarts": "replytree.model.papers.slarts:Slarts",
    "threadrecon": "replytree.model.papers.threadrecon:ThreadRecon",
    "threadrecon-svm": "replytree.model.papers.threadrecon:ThreadReconSvm",
    "seo": "replytree.model.papers.seo:Seo",
    "wang": "replytree.model.papers.wang:Wang",
    "elsner": "replytree.model.papers.elsner:Elsner",
    "first": "replytree.model.baselines:First",
    "last": "replytree.model.baselines:Last",
}


class Method(ABC):
    """Predicts the parents of comments, as an estimator in the style of scikit-learn.

    The constructor only stores its parameters, which are JSON values and include `random_state`.
    Learned values end in `_`. `predict` returns `threads.known` links as they are, and keeps
    every other parent at or below `threads.within`.
    """

    name: ClassVar[str]
    needs_training: ClassVar[bool] = True

    @abstractmethod
    def fit(self, threads: Threads, parents: Rows) -> Self:
        """Learn from each row's true parent row, where -1 is unlabelled."""

    @abstractmethod
    def predict(self, threads: Threads) -> Prediction: ...

    @abstractmethod
    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return all that was learned, as numbers: no objects, and words only as hashes."""

    @abstractmethod
    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Restore what `to_arrays` returned."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise UsageError(f"{self.name} has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self


def make_method(name: str, **params: Any) -> Method:
    """Return an untrained method."""
    if name not in METHODS:
        raise UsageError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    method: Method = resolve_name(METHODS[name])()
    return method.set_params(**params)
