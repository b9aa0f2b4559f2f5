"""What a model knows of the one site that it was trained for: its authors' habits, and its phrasing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from replytree.model.default.arrays import Features
from replytree.model.default.habits import Habits
from replytree.model.default.lessons import Lesson
from replytree.model.default.phrasing import (
    NO_PHRASING,
    Phrasing,
    learn_phrasing,
    named_scores,
    phrasing_scores,
)
from replytree.model.text import Tokens
from replytree.model.threads import Threads


@dataclass(frozen=True)
class Lore:
    habits: Habits = field(default_factory=Habits)
    phrasing: Phrasing = field(default_factory=NO_PHRASING.copy)

    def features(self, threads: Threads, tokens: Tokens) -> Features:
        scores = named_scores(phrasing_scores(tokens, self.phrasing)) if len(self.phrasing) else {}
        return self.habits.of_authors(threads) | scores


def learn_lore(
    lessons: Sequence[Lesson], tokens: Sequence[Tokens], fold_count: int, has_habits: bool
) -> tuple[Lore, list[Features]]:
    """Also each lesson's features, drawn from other threads: its own links would give its answers away."""
    habits = Habits.counted((lesson.threads, lesson.parents) for lesson in lessons if has_habits)
    folds = np.concatenate([lesson.folds(fold_count) for lesson in lessons])
    taught = [(lesson.threads, lesson.parents, each) for lesson, each in zip(lessons, tokens, strict=True)]
    phrasing, scores = learn_phrasing(taught, folds, fold_count)
    ends = np.cumsum([len(lesson.parents) for lesson in lessons])
    features = [
        habits.of_authors(lesson.threads, lesson.parents) | named_scores(own_scores)
        for lesson, own_scores in zip(lessons, np.split(scores, ends[:-1]), strict=True)
    ]
    return Lore(habits, phrasing), features
