"""Make, find and use the secret key from which pseudonyms are derived."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Self

from replytree.errors import UsageError
from replytree.files import replacing

KEY_VARIABLE = "REPLYTREE_KEY"
KEY_FILE = "pseudonym.key"
# Names are easy to guess, so a short key could be found by trying them.
_SHORTEST_KEY = 16


class Key:
    """Turns names and ids into others that are stable, and cannot be turned back without the secret."""

    def __init__(self, secret: str) -> None:
        self._keyed = hashlib.blake2b(key=hashlib.sha256(secret.encode()).digest(), digest_size=8)

    @classmethod
    def random(cls) -> Self:
        return cls(new_secret())

    @classmethod
    def find(cls, dataset: Path) -> Self | None:
        """Return the key in the environment, else the one in the dataset's folder."""
        origin, secret = KEY_VARIABLE, os.environ.get(KEY_VARIABLE, "").strip()
        if not secret:
            if not (path := dataset / KEY_FILE).is_file():
                return None
            origin, secret = str(path), path.read_text("utf-8-sig", "replace").strip()
        if len(secret) < _SHORTEST_KEY:
            raise UsageError(f"the key in {origin} is too short; it needs {_SHORTEST_KEY} characters or more")
        return cls(secret)

    @classmethod
    def create(cls, dataset: Path) -> Self:
        secret = new_secret()
        with replacing(dataset / KEY_FILE) as draft:
            draft.touch(mode=0o600)
            draft.write_text(secret + "\n")
        return cls(secret)

    @property
    def fingerprint(self) -> str:
        """Return a value that tells keys apart without revealing them."""
        return self.digest("fingerprint")

    def digest(self, *parts: str) -> str:
        """Return a keyed hash of sixteen hexadecimal digits."""
        keyed = self._keyed.copy()
        keyed.update("\0".join(parts).encode())
        return keyed.hexdigest()

    def identifier(self, kind: str, *parts: str) -> str:
        # The letter keeps spreadsheets from taking it for a number.
        return kind[0] + self.digest(kind, *parts)

    def pseudonym(self, site: str, name: str) -> str:
        # One word with no part in common with others, since methods match names by their words.
        return "u" + self.digest("name", site, name)[:10]


def new_secret() -> str:
    return secrets.token_hex(32)
