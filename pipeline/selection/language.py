"""Detect the language of each thread from its text, with py3langid."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow.compute as pc

from replytree.batch import Batch, spans
from replytree.errors import UsageError
from replytree.pipeline.arrow.columns import Column

# The likeliest languages of a thread, with their probabilities. Empty if it has no words.
Guesses = list[tuple[str, float]]

_POSTS_READ = 6
_CHARACTERS_READ = 480
_GUESSES_KEPT = 4
# Each language counts as having this many more threads on each site. Counts are raised to this power.
_PRIOR_THREADS = 0.1
_PRIOR_WEIGHT = 0.6
_NOT_PROSE = re.compile(r"^>.*|\S*[/@_=<{]\S*|\[(?:deleted|removed)\]|\d+", re.MULTILINE)
_LETTER = re.compile(r"[^\W\d_]")


def check_languages(codes: Sequence[str]) -> None:
    for code in codes:
        if code not in _known_languages():
            raise UsageError(f"{code!r} is not the code of a known language; give one such as en or de")


def guess_languages(batch: Batch, texts: Column) -> list[Guesses]:
    """Classify a sample of each thread's `texts`, taken evenly from its posts."""
    sizes = np.diff(batch.starts)
    counts = np.minimum(sizes, _POSTS_READ)
    steps = spans(np.zeros_like(counts), counts) * np.repeat(sizes, counts) // np.repeat(counts, counts)
    rows = np.repeat(batch.starts[:-1], counts) + steps
    sample = iter(pc.utf8_slice_codeunits(texts.take(rows), 0, _CHARACTERS_READ).to_pylist())
    return [_guess([next(sample) for _ in range(count)]) for count in counts.tolist()]


def choose_languages(guesses: Sequence[Guesses], sites: Sequence[str]) -> list[str | None]:
    """Weigh each thread's guesses by the languages of its site, which settles threads of a few words."""
    priors: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for site, guess in zip(sites, guesses, strict=True):
        for language, probability in guess[:1]:
            priors[site][language] += probability
    usual = {site: max(prior, key=prior.__getitem__) for site, prior in priors.items()}

    def choose(site: str, guess: Guesses) -> str:
        # The languages that were not kept share what probability is left.
        rest = max(1 - sum(probability for _, probability in guess), 0) / len(_known_languages())
        weighed = {
            language: probability * (priors[site][language] + _PRIOR_THREADS) ** _PRIOR_WEIGHT
            for language, probability in [(usual[site], rest), *guess]
        }
        return max(weighed, key=weighed.__getitem__)

    return [choose(site, guess) if guess else None for site, guess in zip(sites, guesses, strict=True)]


def _guess(texts: list[str]) -> Guesses:
    share = _CHARACTERS_READ // len(texts)
    sample = " ".join(_NOT_PROSE.sub("", text[: 2 * share]).strip()[:share] for text in texts)
    if not _LETTER.search(sample):
        return []
    # `zxx` is the code for text in no language.
    return [guess for guess in _identifier().rank(sample)[:_GUESSES_KEPT] if guess[0] != "zxx"]


@cache
def _known_languages() -> frozenset[str]:
    return frozenset(_identifier().labels)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
