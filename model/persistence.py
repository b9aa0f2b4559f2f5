"""Save and load model files, which are NumPy archives with a JSON card. Loading one runs no code."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.errors import ModelError, UsageError
from replytree.files import replacing
from replytree.model.method import Method, make_method
from replytree.model.threads import Threads

FORMAT_VERSION = 2
BUNDLED_PATH = Path(__file__).with_name("bundled.model")
MAX_UNPACKED_BYTES = 2**31


@dataclass(repr=False, eq=False)
class Model:
    """Holds a trained method, with a fingerprint of each thread that it has learned from."""

    method: Method
    trained_on: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    # Counts and settings for people to read; never text from the training data.
    facts: dict[str, Any] = field(default_factory=dict)
    # A migration changes a model's digest, but stored predictions and recipes know it by the first one.
    first_identities: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Model({self.identity}, {self.facts})"

    @classmethod
    def load(cls, path: str | Path = BUNDLED_PATH) -> Self:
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
            trained_on = arrays.pop("trained_on")
            method = make_method(card["method"], **card["params"])
            method.load_arrays(arrays)
            identity = card.get("identity") or _identity(card["method"], card["params"], arrays)
            # It names files, and is printed.
            if not re.fullmatch(r"[\w-]+", identity):
                raise ValueError("its identity is not a name")
            return cls(method, trained_on, card["facts"], {_identity_of(method): identity})
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            TypeError,
            ValueError,
            UsageError,
        ) as error:
            raise ModelError(f"{path} is damaged, or is not a replytree model ({error})") from error

    def save(self, path: str | Path) -> None:
        card = {
            "format_version": FORMAT_VERSION,
            "identity": self._present_identity(),
            "method": self.method.name,
            "params": self.method.get_params(),
            "facts": self.facts,
        }
        arrays = self.method.to_arrays()
        arrays |= {"card": np.frombuffer(json.dumps(card).encode(), np.uint8), "trained_on": self.trained_on}
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @cached_property
    def identity(self) -> str:
        """Return the method's name and a digest of what it learned, which predictions record."""
        return self._present_identity()

    def _present_identity(self) -> str:
        digest = _identity_of(self.method)
        return self.first_identities.get(digest, digest)

    def has_seen(self, threads: Threads) -> NDArray[np.bool_]:
        """Return, for each thread, whether the model was trained on it."""
        return np.isin(fingerprints(threads), self.trained_on)


def fingerprints(threads: Threads) -> NDArray[np.uint64]:
    """Hash each thread's opening, which survives new ids, a new file name and later comments."""
    roots = threads.starts[:-1]
    first_comments = np.minimum(roots + 1, threads.starts[1:] - 1)
    parts = (threads.title.take(roots), threads.text.take(first_comments))
    openings = zip(*(pc.utf8_slice_codeunits(part, 0, 400).to_pylist() for part in parts), strict=True)
    return np.frombuffer(b"".join(map(_digest, openings)), "<u8")


def _identity_of(method: Method) -> str:
    return _identity(method.name, method.get_params(), method.to_arrays())


def _identity(name: str, params: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(params, sort_keys=True).encode())
    for _, array in sorted(arrays.items()):
        digest.update(array.tobytes())
    return f"{name}-{digest.hexdigest()[:12]}"


def _digest(texts: Iterable[str]) -> bytes:
    letters = "".join(filter(str.isalnum, "".join(texts)))[:200]
    return hashlib.blake2b(letters.encode(), digest_size=8).digest()
