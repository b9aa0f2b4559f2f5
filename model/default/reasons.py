"""The main evidence for each link, in words."""

import numpy as np

from replytree.model.default.arrays import Values, sample
from replytree.model.default.beliefs import Beliefs, is_possible
from replytree.model.default.reading import Reading
from replytree.model.threads import Rows

REASONS = (
    "the site shows this link",
    "the only possible parent",
    "quotes it",
    "names its author",
    "answers their reply",
    "repeats its wording",
    "reads as a response to the opening post",
    "adds to own post",
    "shares its subject",
    "follows it directly",
    "fits its timing and tone",
)


def explain(reading: Reading, beliefs: Beliefs) -> Rows:
    """For each row, the index in `REASONS` of the first that holds for its likeliest parent."""
    threads, speaker, parent = reading.threads, reading.speakers.of_row, beliefs.candidates[:, 0]
    rows, meaning = np.arange(len(parent)), reading.meanings["static"].whole

    def shared(*names: str) -> Values:
        return np.asarray(
            np.sqrt(np.max([sample(reading.overlaps[name], rows, parent) for name in names], axis=0))
        )

    named = np.max([sample(way, rows, speaker[parent]) for way in reading.mentions.values()], axis=0)
    is_root, is_own = threads.position[parent] == 0, speaker[parent] == speaker
    holds = [
        threads.known >= 0,
        ~is_possible(beliefs.log_chances[:, 1]),
        shared("first quote", "last quote", "marked phrases") > 0.55,
        ~is_own & (named > 0.25),
        ~is_own & ~is_root & (speaker[parent[parent]] == speaker) & (threads.position[parent[parent]] > 0),
        shared("opening phrases") > 0.4,
        is_root,
        is_own,
        (shared("words", "opening words") > 0.3) | (np.einsum("pd,pd->p", meaning, meaning[parent]) > 0.3),
        parent == rows - 1,
        np.ones(len(parent), bool),
    ]
    return np.asarray(np.argmax(holds, axis=0))
