"""Define the interface of a reconstruction method, and look methods up by name."""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from replytree.errors import ModelError, UsageError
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
# The methods that the running program has defined. A model file can only choose among these and `METHODS`.
USER_METHODS: dict[str, type["Method"]] = {}


class Method(ABC):
    """Predicts the parents of comments, as an estimator in the style of scikit-learn.

    The constructor only stores its parameters, which are JSON values. Learned values end in `_`.
    `name` is that of the class, as in `two-back` for `TwoBack`, unless the class sets it.
    """

    name: ClassVar[str]
    needs_training: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__.strip("_")).lower()
        if not cls.__module__.startswith("replytree."):
            USER_METHODS[cls.name] = cls

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in sorted(self.get_params().items())
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    @abstractmethod
    def fit(self, threads: Threads, parents: Rows) -> Self:
        """Learn from each row's true parent row, where -1 is unlabelled."""

    @abstractmethod
    def predict(self, threads: Threads) -> Prediction:
        """Give each comment an earlier row of its thread as its parent, and each root -1.

        A method should keep `threads.known` links, and keep other parents at or below `threads.within`.
        """

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return all that was learned, as numbers. By default that is every attribute but the parameters."""
        params, arrays = self.get_params(), {}
        for name, value in vars(self).items():
            if name not in params and value is not None:
                try:
                    arrays[name] = np.asarray(value)
                except ValueError:
                    arrays[name] = np.array(None)
        return arrays

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Restore what `to_arrays` returned. By default, numbers come back as numbers and lists as arrays."""
        vars(self).update({name: array if array.ndim else array.item() for name, array in arrays.items()})
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters."""
        names = inspect.signature(type(self)).parameters
        if missing := [name for name in names if not hasattr(self, name)]:
            raise UsageError(f"{type(self).__name__} must store its parameter as self.{missing[0]}")
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, and return the method."""
        if unknown := params.keys() - self.get_params().keys():
            raise UsageError(f"{self.name} has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def clone(self) -> Self:
        """Return an untrained method with the same parameters."""
        return type(self)(**self.get_params())


def make_method(name: str, **params: Any) -> Method:
    """Return an untrained method."""
    if name not in METHODS:
        raise UsageError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    method: Method = resolve_name(METHODS[name])()
    return method.set_params(**params)


def checked_prediction(method: Method, threads: Threads) -> Prediction:
    """Return the method's prediction, or raise `ModelError` unless it is a tree for each thread."""
    prediction, rows = method.predict(threads), np.arange(threads.starts[-1])
    if not isinstance(prediction, Prediction):
        raise ModelError(f"{method.name}: predict must return a Prediction, not {type(prediction).__name__}")
    parent, confidence = np.asarray(prediction.parent), np.asarray(prediction.confidence)
    for name, values, kinds, kind in [
        ("parent", parent, "iu", "integer"),
        ("confidence", confidence, "iuf", "number"),
    ]:
        if values.shape != rows.shape or (len(rows) and values.dtype.kind not in kinds):
            raise ModelError(
                f"{method.name}: `{name}` must have one {kind} for each of the {len(rows):,} rows, "
                f"but is {values.dtype} of shape {values.shape}"
            )
    is_root = threads.position == 0
    is_valid = np.where(is_root, parent == -1, (threads.root_of_row <= parent) & (parent < rows))
    for row in np.flatnonzero(~is_valid)[:1]:
        rule = f"an earlier row of its thread, from {threads.root_of_row[row]} to {row - 1}"
        raise ModelError(
            f"{method.name} gave row {row} the parent {parent[row]}; it must be "
            + ("-1, as the row is a root" if is_root[row] else rule)
        )
    for row in np.flatnonzero((confidence < 0) | (confidence > 1 + 1e-6))[:1]:
        raise ModelError(
            f"{method.name} gave row {row} the confidence {confidence[row]}; it must be from 0 to 1, or NaN"
        )
    return replace(prediction, parent=parent.astype(np.int64), confidence=confidence.astype(np.float64))
