"""Normalise text so that names match whatever their case, accents and punctuation."""

import re
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

# Thai, Lao, Myanmar, Khmer, Japanese, Chinese, Korean and emoji put no space after a name.
UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\U00010000-\U0003ffff]"
)
_VARIANTS = dict(zip("يكłøđıς", "یکlodiσ", strict=True))


def fold(text: str) -> str:
    """Return lower case without accents, with spaces for punctuation. Each character keeps its index."""
    if text.isascii():
        return text.encode().translate(_FOLDED_BYTES).decode()
    characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    return _folded_characters().take(characters, mode="clip").tobytes().decode("utf-32-le")


def words_of(text: str) -> tuple[str, ...]:
    return tuple(fold(text).split())


@cache
def _folded_characters() -> NDArray[np.uint32]:
    # The last of these is not a letter, and stands for every later character.
    return np.array([ord(_fold_character(chr(code))) for code in range(0x10000)], np.uint32)


def _fold_character(character: str) -> str:
    if unicodedata.category(character)[0] not in "LMN" or UNSPACED.match(character):
        return " "
    plain = unicodedata.normalize("NFKD", character)[0].lower()[0]
    return _VARIANTS.get(plain, plain)


_FOLDED_BYTES = bytes(ord(_fold_character(chr(code))) for code in range(128)).ljust(256)
