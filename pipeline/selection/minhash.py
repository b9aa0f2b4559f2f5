"""Compute a MinHash signature of each text, for a whole column at once."""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.pipeline.arrow.columns import Column, Rows

Signatures = NDArray[np.uint32]

# A shingle is this many bytes of letters and digits from the start of a word: about four English words.
SHINGLE_BYTES = 16
_BYTES_READ = 3000
# Few enough for the arrays to stay in the processor's cache.
_TEXTS_AT_ONCE = 1000
# Release histories store signatures, so these constants are part of a dataset's format.
_MULTIPLIERS = np.array([pow(0x9E3779B97F4A7C15, 2 * index + 1, 2**64) for index in range(18)], np.uint64)
_FOLDED = bytes(byte if byte > 127 or chr(byte).isalnum() else 0 for byte in range(256)).lower()
_FOLDED_LETTERS = re.sub(rb"\d", b"\0", _FOLDED)


def signatures(texts: Column, size: int, *, digits: bool = True) -> tuple[Signatures, Rows]:
    """Return `size` hashes for each text, and roughly its number of letters and digits.

    Two texts agree on a hash as often as they share shingles, whatever their punctuation and ASCII case.
    """
    starts = pc.binary_slice(texts.fill_null("").cast(pa.binary()), 0, _BYTES_READ)
    column = pa.chunked_array(starts).combine_chunks()
    offsets = np.frombuffer(column.buffers()[1], np.int32, len(column) + 1, column.offset * 4)
    content = memoryview(column.buffers()[2] or b"")
    hashes, lengths = np.zeros((len(column), size), np.uint32), np.zeros(len(column), np.int64)
    for first, stop in pairwise([*range(0, len(column), _TEXTS_AT_ONCE), len(column)]):
        bounds = offsets[first : stop + 1]
        chunk = bytes(content[bounds[0] : bounds[-1]]).translate(_FOLDED if digits else _FOLDED_LETTERS)
        hashes[first:stop], lengths[first:stop] = _sign(chunk, bounds - bounds[0], size)
    return hashes, lengths


def _sign(content: bytes, offsets: NDArray[np.int32], size: int) -> tuple[Signatures, Rows]:
    letters, bounds, is_start = _letters(content, offsets)
    # No shingle runs into the next text. One starts each text, however short, and one ends it.
    is_start[(bounds[1:, None] - np.arange(1, SHINGLE_BYTES)).clip(min=0)] = False
    is_start[bounds[:-1]] = is_start[np.maximum(bounds[1:] - SHINGLE_BYTES, bounds[:-1])] = True
    starts = np.flatnonzero(is_start)
    firsts, lengths = np.searchsorted(starts, bounds[:-1]), np.diff(bounds)
    padded = np.concatenate([letters, np.zeros(SHINGLE_BYTES, np.uint8)])
    words = np.ndarray(len(letters) + 9, "<u8", padded, strides=(1,))
    low, high = words[starts], words[starts + 8]
    is_short = (lengths > 0) & (lengths < SHINGLE_BYTES)
    for half, bits in ((low, 8 * lengths[is_short]), (high, 8 * lengths[is_short] - 64)):
        half[firsts[is_short]] &= (np.uint64(1) << bits.clip(0, 64).astype(np.uint64)) - np.uint64(1)
    shingles = _mix(_mix(low * _MULTIPLIERS[-1]) + high * _MULTIPLIERS[-2])
    # The high bits of a product decide which is least, so its low bits are the more varied.
    least = [np.minimum.reduceat(shingles * each, firsts) for each in _MULTIPLIERS[:size]]
    return np.stack(least, axis=1).astype(np.uint32) * (lengths > 0)[:, None], lengths


def _letters(content: bytes, offsets: NDArray[np.int32]) -> tuple[NDArray[np.uint8], Rows, NDArray[np.bool_]]:
    """Return the letters alone, each text's bounds among them, and which of them start a word."""
    folded = np.frombuffer(bytearray(content + b"\0\0"), np.uint8)
    leads = np.flatnonzero(folded[:-2] >= 0xC2)
    # Typographic spaces, quotation marks and dashes, which differ between copies of one text.
    for lead, size in ((0xC2, 2), (0xE2, 3)):
        folded[leads[folded[leads] == lead, None] + np.arange(size)] = 0
    is_letter = folded > 0
    is_start = np.concatenate([[True], ~is_letter[:-1]])
    # Scripts without spaces start a shingle at each character.
    is_start[leads[folded[leads] >= 0xE0]] = True
    # A first byte says little but the script. Without it, shingles are as long in Russian as in English.
    is_letter[leads], is_start[leads + 1] = False, is_start[leads]
    places = np.flatnonzero(is_letter)
    return folded[places], np.searchsorted(places, offsets), np.append(is_start[places], False)


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return values ^ (values >> np.uint64(32))
