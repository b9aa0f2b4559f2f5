"""Tell which names are also ordinary words."""

from collections import Counter
from collections.abc import Set
from functools import cache

import stopwordsiso

from replytree.pipeline.privacy.normalize import words_of

_GIVEN_NAMES = frozenset(
    words_of("""
    amber angel april art august bill bob brown carol chance chase chip chuck cliff cook daisy
    dawn dean don drew earl faith frank gene grace grant green guy hope hunter ivy jack joy june king
    lance lily long mark mason max may miles nick page pat penny ray rich rob rod rose ruby sandy sky sue
    summer victor wade white will young
""")
)
_TITLES = "admin anon anonymous author guest reader user dr mr mrs ms prof sir jr edit note update"
_PROPER_NOUNS = frozenset(
    words_of("""
    earth moon sun mars venus jupiter saturn god internet web christmas english monday tuesday wednesday
    thursday friday saturday sunday january february march july september october november december
""")
)
_LETTERS_READ = 2000
_FEWEST_USES = 2
_USES_PER_MENTION = 10
_NAME_LIFT = 3
# Capitalised words that this share of posts use are subjects, like "Bible", rather than people.
_SUBJECT_SHARE = 0.002


class CommonWords:
    """Counts words in threads where nobody goes by them, which works in any language."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._uses_near_owner: Counter[str] = Counter()
        self._posts = 0
        self._answers: dict[tuple[tuple[str, ...], str | None], bool] = {}

    def learn(self, text: str, names: Set[str]) -> None:
        words = set(text[:_LETTERS_READ].split())
        if owned := words & names:
            self._uses_near_owner.update(owned)
            words -= owned
        self._uses.update(words)
        self._posts += 1

    def are_ordinary(self, words: tuple[str, ...], language: str | None) -> bool:
        """Return whether each word is an ordinary one. Call it only once learning is over."""
        if (key := (words, language)) not in self._answers:
            self._answers[key] = all(self._is_ordinary(word, language) for word in words)
        return self._answers[key]

    def _is_ordinary(self, word: str, language: str | None) -> bool:
        if len(word) < 3 or is_everyday(word, language):
            return True
        if word.isdecimal():
            return len(word) < 5
        # Well-known people are spoken of in other threads too, but far more in their own, and with an @.
        as_name = max(_USES_PER_MENTION * self._uses[f"@{word}"], self._uses_near_owner[word] / _NAME_LIFT)
        return self._uses[word] >= max(_FEWEST_USES, as_name)

    def is_proper_noun(self, word: str) -> bool:
        """Return whether a capitalised word names a thing, as threads use it where nobody goes by it."""
        is_used_elsewhere = self._uses[word] >= max(_FEWEST_USES, self._uses_near_owner[word])
        return is_used_elsewhere and word.lower() not in _GIVEN_NAMES and not self._uses[f"@{word}"]

    def is_subject(self, word: str) -> bool:
        return self._uses[word] >= max(_FEWEST_USES, _SUBJECT_SHARE * self._posts)


def is_well_known(word: str) -> bool:
    """Return whether a word names a thing that any text may speak of, such as Earth or Monday."""
    return word.lower() in _PROPER_NOUNS


def is_everyday(word: str, language: str | None = None) -> bool:
    return word in _everyday_words((language or "en")[:2].lower())


def is_stop_word(word: str) -> bool:
    """Return whether a word is too common in English to stand for anybody, like "the" in a nickname."""
    return len(word) < 5 and is_everyday(word) and word not in _GIVEN_NAMES


@cache
def _everyday_words(language: str) -> frozenset[str]:
    stop_words = stopwordsiso.stopwords(["en", language])
    return frozenset(words_of(" ".join([_TITLES, *_GIVEN_NAMES, *stop_words])))
