"""Give real threads the authors and times of a crowd that votes, and is told of replies."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from derived_threads import random_rows, regrouped, uniform_by_thread

from replytree.model.constraints import ancestors_at
from replytree.model.default.features.groups import Groups
from replytree.model.default.features.speakers import Speakers
from replytree.model.default.training.data import TrainingSet
from replytree.model.text import Mask
from replytree.model.threads import Floats, Rows
from replytree.trees import depths


def crowded(dataset: TrainingSet, random: np.random.Generator, least_share: float) -> TrainingSet:
    """Return the threads as a crowd's. Each keeps from `least_share` to all of its top-level comments."""
    crowd, threads = _Crowd(dataset, random), dataset.threads
    is_kept = crowd.kept(least_share)
    author, time, is_root = crowd.authors(), crowd.times(is_kept), threads.position == 0
    for rows in crowd.levels:
        is_kept[rows] &= is_kept[dataset.parents[rows]]
    has_left = (random.random(len(author))[author] < crowd.by_thread(-0.1, 0.2)) & ~is_root
    is_deleted, is_link = has_left & crowd.drawn(0.7), is_root & crowd.drawn(0.5)
    changed = replace(
        threads,
        author=np.where(has_left, -1, author),
        author_name=pa.nulls(len(author), pa.string()),
        time=time,
        text=pc.if_else(is_deleted, "[deleted]", pc.if_else(is_link, "", threads.text)),
    )
    roots, order = np.where(is_kept, threads.root_of_row, -1), np.where(is_root, -np.inf, time)
    return regrouped(replace(dataset, threads=changed), roots, order)


class _Crowd:
    """Draws each post's part. A rejoinder is written by the author of its grandparent."""

    def __init__(self, dataset: TrainingSet, random: np.random.Generator) -> None:
        self.threads, self.parents, self.random = dataset.threads, dataset.parents, random
        self.depth, self.speaker = depths(self.parents), Speakers(self.threads).of_row
        self.levels = [np.flatnonzero(self.depth == level) for level in range(1, self.depth.max() + 1)]
        self.by_thread = partial(uniform_by_thread, self.threads, random)
        is_real = (self.depth > 1) & (self.speaker == self.speaker[self.parents[self.parents]])
        is_first = (self.depth > 2) & (Groups(self.parents).turn == 0)
        is_unanswered = self._replies(is_real)[self.parents] == 0
        self.is_rejoinder = is_real | is_first & is_unanswered & self.drawn(self.by_thread(0.2, 0.9))

    def drawn(self, chance: float | Floats) -> Mask:
        return self.random.random(len(self.depth)) < chance

    def kept(self, least_share: float) -> Mask:
        """Keep rejoinders and many replies to early comments, but seldom a second reply by one writer."""
        threads, parents, depth, speaker = self.threads, self.parents, self.depth, self.speaker
        lateness = (threads.position / threads.sizes[threads.thread_of_row])[parents]
        chance = self.by_thread(0.45, 0.9)
        chance *= np.where(depth == 2, 1.5 * np.exp(-lateness * self.by_thread(0, 3)), 1)
        chance[self.is_rejoinder] = 1
        chance = np.where(depth == 1, least_share ** self.by_thread(0, 1), chance)
        is_repeat = (depth > 1) & ((Groups(parents, speaker).turn > 0) | (speaker == speaker[parents]))
        return (depth == 0) | self.drawn(np.where(is_repeat, 0.08 * chance, chance))

    def authors(self) -> Rows:
        """Turn most regulars into visitors, each of whom writes in one branch or only once."""
        speaker, size = self.speaker, len(self.depth)
        is_regular = self.random.random(size)[speaker] < self.by_thread(0, 0.6)
        is_regular = is_regular & ((self.depth > 1) | self.drawn(0.15)) | (
            speaker == self.threads.root_of_row
        )
        visit = np.where(self.drawn(0.5), ancestors_at(self.parents, self.depth, 1), np.arange(size))
        author = Groups(speaker, np.where(is_regular, -1, visit)).of_row
        for rows in self.levels:
            rejoinders = rows[self.is_rejoinder[rows]]
            author[rejoinders] = author[self.parents[self.parents[rejoinders]]]
        return author

    def times(self, is_kept: Mask) -> Floats:
        """Make rejoinders quick, and move many a post that draws few replies to a later time."""
        time, parents = self.threads.time.copy(), self.parents
        quick = 60 * np.exp(self.by_thread(3, 5.2) + self.random.normal(0, 1.8, len(time)))
        is_visit = ~self.is_rejoinder & (self.depth > 0)
        is_late = is_visit & self.drawn(self.by_thread(0.6, 1) / (1 + self._replies(is_kept & is_visit) / 2))
        usual = (time - time[parents]) * self.by_thread(0.7, 2.5)
        gap = np.fmax(np.where(self.is_rejoinder & (self.depth > 2), quick, usual), 0) + self.by_thread(
            30, 150
        )
        late_time = np.where(is_late, time[random_rows(self.threads, self.random)], np.nan)
        for rows in self.levels:
            time[rows] = np.fmax(time[parents[rows]] + gap[rows], late_time[rows])
        return time

    def _replies(self, is_counted: Mask) -> Rows:
        return np.bincount(self.parents[is_counted], minlength=len(self.depth))
