"""Build sets and patterns from long lists that are written to be read."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def any_of(choices: str) -> str:
    """Return a pattern for any of the patterns in a list, in which a comma and white space follow each."""
    return "(?:" + "|".join(re.split(r",\s+", choices.strip())) + ")"


def pattern_of(choices: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(any_of(choices), flags)
