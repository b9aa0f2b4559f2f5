"""Match two spellings of one word by Balali's rule (section 4.2.1)."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from rapidfuzz.distance import OSA, Indel
from rapidfuzz.process import cdist
from scipy.sparse import csr_array

from replytree.model.papers.terms import count_matrix

_SHORTEST_WORD = 6
_MAX_COST = 3
_WORDS_AT_ONCE = 1000


def near_spellings(words: Sequence[str]) -> csr_array:
    """Mark the pairs of sorted words that have over five letters, begin alike and cost under 4 to edit."""
    long_words = (
        number for number, word in enumerate(words) if len(word) >= _SHORTEST_WORD and word.isalpha()
    )
    matches = []
    for _, group in groupby(long_words, lambda number: words[number][:2]):
        numbers = list(group)
        matches += [(numbers[one], numbers[other]) for one, other in _matches([words[n] for n in numbers])]
    first, second = np.array(matches, np.int64).reshape(-1, 2).T
    return count_matrix(np.append(first, second), np.append(second, first), (len(words), len(words)))


def edit_cost(one: str, other: str) -> int:
    """Return the edit distance, where a substitution costs 2 and any other edit 1."""
    costs = [list(range(len(other) + 1))]
    for row, letter in enumerate(one, 1):
        line = [row]
        for column, rival in enumerate(other, 1):
            cost = costs[-1][column - 1] if letter == rival else min(costs[-1][column], line[-1]) + 1
            if row > 1 and column > 1 and letter == other[column - 2] and rival == one[row - 2]:
                cost = min(cost, costs[-2][column - 2] + 1)
            line.append(cost)
        costs.append(line)
    return costs[-1][-1]


def _matches(words: list[str]) -> Iterator[tuple[int, int]]:
    # No order of the letters is cheaper to edit than the sorted one, which rules out nearly all pairs.
    bags = ["".join(sorted(word)) for word in words]
    for start in range(0, len(words), _WORDS_AT_ONCE):
        some = bags[start : start + _WORDS_AT_ONCE]
        floors = cdist(some, bags[start:], scorer=Indel.distance, score_cutoff=_MAX_COST, dtype=np.uint8)
        for one, other in np.argwhere(np.triu(floors <= _MAX_COST, 1)).tolist():
            if _is_near(words[start + one], words[start + other], floors[one, other]):
                yield start + one, start + other


def _is_near(one: str, other: str, floor: int) -> bool:
    if Indel.distance(one, other) <= _MAX_COST:
        return True
    has_room_to_transpose = floor < _MAX_COST and OSA.distance(one, other) <= _MAX_COST
    return has_room_to_transpose and edit_cost(one[2:], other[2:]) <= _MAX_COST
