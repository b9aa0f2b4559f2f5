"""The key under which a model hashes authors' names. It stays with the user, so a model file names nobody."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

from replytree.keys import KEY_FILE, KEY_VARIABLE, Key
from replytree.model.text import Keys

logger = logging.getLogger("replytree")


def training_secret() -> bytes | None:
    """Return the secret of `REPLYTREE_KEY` or else of the user's key file, which is made on first use."""
    folder = _folder()
    try:
        if not (key := Key.find(folder)):
            folder.mkdir(parents=True, exist_ok=True)
            key = Key.create(folder)
        return _secret(key)
    except OSError as error:
        logger.warning("Authors' habits are not learned: set %s, since %s", KEY_VARIABLE, error)
        return None


def find_secret(key_id: int) -> bytes | None:
    """Return the secret with this id, or None if the model was trained by somebody else."""
    folder = _folder()
    # The variable may have been set for publishing since the model was trained with the file.
    in_file = Key(path.read_text("utf-8").strip()) if (path := folder / KEY_FILE).is_file() else None
    for key in filter(None, (Key.find(folder), in_file)):
        if id_of(_secret(key)) == key_id:
            return _secret(key)
    logger.warning(
        "This model's authors are treated as new ones, and its links may differ from its trainer's, "
        "since the key that it was trained with is in neither %s nor %s",
        KEY_VARIABLE,
        path,
    )
    return None


def id_of(secret: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(key=secret, digest_size=8, person=b"id").digest())


def keyed_hashes(names: Iterable[str], secret: bytes) -> Keys:
    digests = (hashlib.blake2b(name.encode(), key=secret, digest_size=4).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u4")


def _secret(key: Key) -> bytes:
    return "".join(key.digest("model", half) for half in "ab").encode()


def _folder() -> Path:
    return user_data_path("replytree", appauthor=False)
