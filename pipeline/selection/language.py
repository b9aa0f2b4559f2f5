"""Detect the language of each thread from its text, with CLD2."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from replytree.batch import Batch, spans
from replytree.errors import UsageError
from replytree.pipeline.arrow.columns import Column, matches

_POSTS_READ = 6
_CHARACTERS_READ = 900
# A doubtful guess stands if this share of the site's certain threads, in a like script, have its language.
_SHARE_OF_SITE = 0.05
# CLD2 refuses control characters and noncharacters, which are among what is removed.
_NOT_PROSE = r"\S*[/@_=<{]\S*|\[(?:deleted|removed)\]|[^\pL\pM\pP ]+"
_OTHER_SCRIPT = r"[^\PL\p{Latin}]{2}"
# CLD2's codes that are not today's ISO 639 ones.
_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "sr-ME": "sr"}
_CODE_OF_NAME = {
    name: _CODES.get(code, code)
    for name, code in pycld2.LANGUAGES
    if name in pycld2.DETECTED_LANGUAGES and not name.startswith("X_")
}


class Guess(NamedTuple):
    """Holds the likeliest language of a thread, which is None if its few words suggest none."""

    language: str | None
    is_certain: bool
    is_latin: bool


def check_languages(codes: Sequence[str]) -> None:
    for code in codes:
        if code not in _CODE_OF_NAME.values():
            raise UsageError(f"{code!r} is not the code of a known language; give one such as en or de")


def guess_languages(batch: Batch, texts: Column) -> list[Guess | None]:
    """Classify a sample of each thread's `texts`, taken evenly from its posts, unless it has no words."""
    sizes = batch.sizes
    counts = np.minimum(sizes, _POSTS_READ)
    steps = spans(np.zeros_like(counts), counts) * np.repeat(sizes, counts) // np.repeat(counts, counts)
    rows = np.repeat(batch.starts[:-1], counts) + steps
    starts = iter(pc.utf8_slice_codeunits(texts.take(rows), 0, _CHARACTERS_READ).to_pylist())
    samples = [
        " ".join(next(starts)[: _CHARACTERS_READ // count] for _ in range(count)) for count in counts.tolist()
    ]
    prose = pc.replace_substring_regex(pa.array(samples, pa.string()), _NOT_PROSE, " ")
    has_words, is_latin = matches(prose, r"\pL").tolist(), (~matches(prose, _OTHER_SCRIPT)).tolist()
    return [
        Guess(*_detect(sample), is_latin[index]) if has_words[index] else None
        for index, sample in enumerate(prose.to_pylist())
    ]


def choose_languages(guesses: Sequence[Guess | None], sites: Sequence[str]) -> list[str | None]:
    """Settle doubtful guesses, which come from threads of a few words, by the languages of their site."""
    certain: dict[tuple[str, bool], Counter[str | None]] = defaultdict(Counter)
    for site, guess in zip(sites, guesses, strict=True):
        if guess and guess.is_certain:
            certain[site, guess.is_latin][guess.language] += 1

    def choose(site: str, guess: Guess) -> str | None:
        if guess.is_certain or not (counts := certain[site, guess.is_latin]):
            return guess.language
        is_usual = counts[guess.language] >= _SHARE_OF_SITE * counts.total()
        return guess.language if is_usual else counts.most_common(1)[0][0]

    return [choose(site, guess) if guess else None for site, guess in zip(sites, guesses, strict=True)]


def _detect(sample: str) -> tuple[str | None, bool]:
    """Return the likeliest language, and whether it is certain."""
    is_reliable, _, found = pycld2.detect(sample, isPlainText=True)
    if is_reliable and (language := _CODE_OF_NAME.get(found[0][0])):
        return language, True
    _, _, found = pycld2.detect(sample, isPlainText=True, bestEffort=True)
    return _CODE_OF_NAME.get(found[0][0]), False
