"""Save and load model files, which are NumPy archives with a JSON card. Loading one runs no code."""

import hashlib
import json
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from replytree.errors import ModelError, UsageError
from replytree.files import replacing
from replytree.model.bundled import BUNDLED_PATH
from replytree.model.identity import SKETCH, SeenThreads
from replytree.model.method import METHODS, USER_METHODS, Method, make_method
from replytree.model.threads import Threads

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 2**31
# It names files, and is printed.
_NAME = re.compile(r"[\w-]+")
_OWN_ARRAYS = ("card", "trained_on", "sketches")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, UsageError)


@dataclass(repr=False, eq=False)
class Model:
    """Holds a trained method, and recognises the threads that it has learned from."""

    method: Method
    trained_on: SeenThreads = field(default_factory=SeenThreads)
    # Counts and settings for people to read; never text from the training data.
    facts: dict[str, Any] = field(default_factory=dict)
    # A migration changes a model's digest, but stored predictions and recipes know it by the first one.
    first_identities: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Model({self.identity}, {self.facts})"

    @classmethod
    def load(cls, path: str | Path = BUNDLED_PATH) -> Self:
        """Read a model file. One of your own method needs that method's class to be defined already."""
        if not Path(path).is_file():
            raise ModelError(f"{path}: no such model file; `replytree train` makes one")
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ModelError(f"{path} unpacks to over 2 GiB, the limit for a model")
            with np.load(path, allow_pickle=False) as saved:
                arrays = dict(saved)
            card = json.loads(arrays.pop("card").tobytes())
            if card["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{path} was made by a newer replytree; upgrade to open it")
            if card["format_version"] < 2:
                raise ModelError(f"{path} is of model format 1, which no release stored; train it again")
            sketches = arrays.pop("sketches") if card["format_version"] > 2 else np.zeros(0, np.uint8)
            trained_on = SeenThreads(sketches.view(SKETCH), arrays.pop("trained_on"))
            identity = card.get("identity") or _identity(card["method"], card["params"], arrays)
            if not (_NAME.fullmatch(identity) and _NAME.fullmatch(card["method"])):
                raise ValueError("its identity is not a name")
            method = _untrained(card["method"], card["params"], path)
            method.load_arrays(arrays)
            return cls(method, trained_on, card["facts"], {_identity_of(method): identity})
        except _DAMAGE as error:
            raise ModelError(f"{path} is damaged, or is not a replytree model ({error})") from error

    def save(self, path: str | Path) -> None:
        """Write the model to one file."""
        check_savable(self.method)
        arrays = {name: np.asarray(array) for name, array in self.method.to_arrays().items()}
        for name, array in arrays.items():
            if array.dtype.kind not in "biuf":
                raise ModelError(
                    f"{self.method.name} cannot be saved: `{name}` is not numbers, and a model file holds no "
                    "pickle or text; define to_arrays and load_arrays"
                )
            if name in _OWN_ARRAYS:
                raise ModelError(f"{self.method.name} cannot be saved: the name `{name}` is taken")
        card = {
            "format_version": FORMAT_VERSION,
            "identity": self._present_identity(),
            "method": self.method.name,
            "params": _stored_params(self.method),
            "facts": self.facts,
        }
        arrays |= {
            "card": np.frombuffer(json.dumps(card).encode(), np.uint8),
            "trained_on": self.trained_on.fingerprints,
            "sketches": self.trained_on.sketches.view(np.uint8),
        }
        with replacing(Path(path).expanduser()) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @cached_property
    def identity(self) -> str:
        """Return the method's name and a digest of what it learned, which predictions record."""
        return self._present_identity()

    def _present_identity(self) -> str:
        digest = _identity_of(self.method)
        return self.first_identities.get(digest, digest)

    def has_seen(self, threads: Threads) -> NDArray[np.bool_]:
        """Return, for each thread, whether the model was trained on it or on a copy of it."""
        return self.trained_on.contains(threads)


def check_savable(method: Method) -> None:
    """Raise `ModelError` if the method's name or parameters would keep its file from being loaded."""
    if not _NAME.fullmatch(method.name):
        raise ModelError(
            f"{method.name!r} cannot be saved: a method's name has only letters, digits, _ and -"
        )
    if method.name in METHODS and type(method) is not type(make_method(method.name)):
        raise ModelError(f"{type(method).__name__} cannot be saved: {method.name!r} names a built-in method")
    for name, value in _stored_params(method).items():
        try:
            json.dumps(value)
        except TypeError:
            raise ModelError(
                f"{method.name} cannot be saved: its parameter `{name}` is no JSON value"
            ) from None


def _untrained(name: str, params: dict[str, Any], path: str | Path) -> Method:
    if name in METHODS:
        return make_method(name, **params)
    if name not in USER_METHODS:
        raise ModelError(
            f"{path} is a model of {name!r}, which is not a built-in method; "
            "in Python, define or import that method's class before you load it"
        )
    try:
        return USER_METHODS[name](**params)
    except TypeError as error:
        raise ModelError(f"{path} was saved by another version of the method {name!r}: {error}") from error


def _stored_params(method: Method) -> dict[str, Any]:
    """Return the parameters but `n_jobs`, which belongs to a machine and changes no result."""
    return {name: value for name, value in method.get_params().items() if name != "n_jobs"}


def _identity_of(method: Method) -> str:
    return _identity(method.name, _stored_params(method), method.to_arrays())


def _identity(name: str, params: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(params, sort_keys=True, default=repr).encode())
    for _, array in sorted(arrays.items()):
        digest.update(_bytes_of(np.asarray(array)))
    return f"{name}-{digest.hexdigest()[:12]}"


def _bytes_of(array: NDArray[Any]) -> bytes:
    """Return an array's bytes, or a digest of the objects of a method that can be used but not saved."""
    if array.dtype.kind != "O":
        return array.tobytes()
    import joblib

    try:
        return str(joblib.hash(array)).encode()
    except Exception:  # Any object can be there, and can fail in its own way.
        return repr(array).encode()
