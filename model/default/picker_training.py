"""Train the picker on a sample of each comment's hundreds of possible parents."""

import numpy as np

from replytree.model.default.arrays import Values, best_columns, stack
from replytree.model.default.beliefs import IMPOSSIBLE
from replytree.model.default.candidates import Block, blocks
from replytree.model.default.descent import Examples, Schedule, descend
from replytree.model.default.layout import Layout
from replytree.model.default.lessons import Lesson
from replytree.model.default.network import Inputs, Packed, Picker
from replytree.model.default.reading import Reading
from replytree.model.default.workers import in_parallel

_WIDTH = 16
# So small a network learns nothing from more.
_MOST_CHUNKS = 32
_SAMPLED = 32
_EPOCHS = 6


def train_picker(
    parts: list[Lesson], readings: list[Reading], start: Picker | None, random: np.random.Generator
) -> Picker:
    # The picker sees little but positions, which a pruned source would teach wrongly.
    whole = [index for index, part in enumerate(parts) if not part.is_pruned] or range(len(parts))
    chosen = random.permutation(whole)[:_MOST_CHUNKS]
    seeds = dict(zip(chosen, random.spawn(len(chosen)), strict=True))

    def sample(index: int) -> list[Examples]:
        return [_sampled(block, parts[index], seeds[index]) for block in blocks(readings[index])]

    sampled = in_parallel(sample, chosen)
    inputs, answers, importance = zip(*(block for chunk in sampled for block in chunk), strict=True)
    examples = Examples(
        Packed(*map(np.concatenate, zip(*inputs, strict=True))),
        np.concatenate(answers),
        np.concatenate(importance),
    )
    layout = Layout.of(next(blocks(readings[0])).features)
    if start:
        picker = Picker(layout.rearrange(start.weights, start.layout), layout)
    else:
        picker = Picker.untrained(layout, _WIDTH, random)
    batch_size = min(max(len(examples.answers) // 40, 16), 128)
    rate = 0.01 * min(len(examples.answers) / 10_000, 1) ** 0.5 if start else 0.02
    descend(picker, examples, Schedule(_EPOCHS, batch_size, rate, 0.01, start is not None), random)
    return picker


def _sampled(block: Block, lesson: Lesson, random: np.random.Generator) -> Examples:
    """The true parent, then rivals by priority sampling, with priors that make up for those left out."""
    allowed = block.allowed & ~(block.features["root"] & lesson.omits_root_links)
    is_answer = allowed & (block.columns == lesson.parents[block.rows, None])
    interest = _interest(block) * allowed
    priority = np.where(is_answer, np.inf, interest / (1e-6 + random.random(allowed.shape, np.float32)))
    # One more than is kept: its priority is the threshold that the others passed.
    spare = ((0, 0), (0, max(_SAMPLED + 1 - len(block.columns), 0)))
    priority, interest = np.pad(priority, spare), np.pad(interest, spare)
    rows = np.flatnonzero(is_answer.any(axis=1) & (allowed.sum(axis=1) > 1))[:, None]
    columns = best_columns(priority[rows[:, 0]], _SAMPLED + 1)
    threshold = priority[rows, columns[:, -1:]]
    prior = np.log(np.maximum(threshold / (interest[rows, columns] + 1e-9), 1))
    prior[priority[rows, columns] == 0] = IMPOSSIBLE
    prior[:, 0], prior[:, -1] = 0, IMPOSSIBLE
    kept = rows, columns[:, :-1].clip(max=len(block.columns) - 1)
    pairs = stack(block.features.values(), allowed.shape)[kept]
    nothing = np.zeros((len(rows), 0), np.float32)
    importance = np.full(len(rows), lesson.importance, np.float32)
    return Examples(
        Inputs(pairs, nothing, nothing, prior).packed(), np.zeros(len(rows), np.int64), importance
    )


def _interest(block: Block) -> Values:
    """A rough guess at how strong a rival each candidate is."""
    features, distance = block.features, (block.rows[:, None] - block.columns).clip(1)
    clues = sum(features[name] for name in ("root", "words", "phrases", "quote", "named", "names me"))
    return np.asarray(distance**-0.5 + clues**2, np.float32)
