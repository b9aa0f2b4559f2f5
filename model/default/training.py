"""Train the cascade one network at a time, each on what the earlier ones believe."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from replytree.model.default.arrays import Features
from replytree.model.default.candidates import pick
from replytree.model.default.cascade import PANEL_SIZE, WIDTHS, Cascade
from replytree.model.default.lessons import Lesson
from replytree.model.default.lexicon import Lexicon
from replytree.model.default.lore import Lore, learn_lore
from replytree.model.default.panel_training import Study, train_panel
from replytree.model.default.picker_training import train_picker
from replytree.model.default.reading import Reading
from replytree.model.default.wording import read_posts
from replytree.model.default.workers import in_parallel
from replytree.progress import progress


class Options(NamedTuple):
    encoder: str | None
    learns_site: bool
    author_habits: bool


def train(lessons: Sequence[Lesson], start: Cascade | None, options: Options, seed: int) -> Cascade:
    random = np.random.default_rng(seed)
    real = [part for lesson in lessons for part in lesson.split()]
    copies = [part for lesson in lessons for part in lesson.varied(random).split()]
    parts = real + copies
    with progress("Training", total=len(WIDTHS) + 2) as advance:
        lexicon, lore, shown_lore = _learn_words(real, start.lexicon if start else Lexicon(), options)
        # The copies stand for other sites, of which the lore says nothing.
        shown_lore += [
            dict.fromkeys(shown_lore[0], np.zeros(len(copy.parents), np.float32)) for copy in copies
        ]

        def read(index: int) -> Reading:
            reading = Reading(parts[index].threads, lexicon, lambda *_: shown_lore[index], options.encoder)
            advance(1 / len(parts))
            return reading

        readings = in_parallel(read, range(len(parts)))
        picker = train_picker(parts, readings, start.picker if start else None, random)
        picked = in_parallel(lambda reading: pick(reading, picker, WIDTHS[0]), readings)
        rows = starmap(slice, pairwise(accumulate((len(part.parents) for part in parts), initial=0)))
        studies, panels = list(map(Study, parts, readings, picked, rows)), []
        for number in range(len(WIDTHS)):
            advance(1)
            panels.append(train_panel(studies, number, start.panels[number] if start else None, random))
    return Cascade(lexicon, lore, picker, panels, bool(options.encoder))


def _learn_words(
    parts: list[Lesson], lexicon: Lexicon, options: Options
) -> tuple[Lexicon, Lore, list[Features]]:
    tokens = in_parallel(lambda part: read_posts(part.threads), parts)
    if not options.learns_site:
        return lexicon.updated(tokens), Lore(), [{} for _ in parts]
    return lexicon.updated(tokens), *learn_lore(parts, tokens, PANEL_SIZE, options.author_habits)
