"""Name the main evidence for each link."""

import numpy as np

from replytree.model.default.arrays import Values, gather
from replytree.model.default.candidates import Candidates, is_possible
from replytree.model.default.features.context import FeatureContext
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
_OVERLAPS = ("first quote", "last quote", "marked phrases", "opening phrases", "words", "opening words")


def explain(context: FeatureContext, ranking: Candidates) -> Rows:
    """Return, for each row, the index of the first of `REASONS` that holds for its likeliest parent."""
    threads, speaker, parent = context.threads, context.speakers.of_row, ranking.parents[:, 0]
    rows, embedding = np.arange(len(parent)), context.embeddings["static"].whole

    overlaps = context.overlaps.at(parent[:, None], _OVERLAPS)

    def shared(*names: str) -> Values:
        return np.asarray(np.sqrt(np.max([overlaps[name][:, 0] for name in names], axis=0)))

    named = np.max([gather(way, rows, speaker[parent]) for way in context.mentions.values()], axis=0)
    if not context.is_format_2:
        named += context.addressing.by_handle == speaker[parent]
    is_root, is_own = threads.position[parent] == 0, speaker[parent] == speaker
    holds = [
        threads.known >= 0,
        ~is_possible(ranking.log_probs[:, 1]),
        shared("first quote", "last quote", "marked phrases") > 0.55,
        ~is_own & (named > 0.25),
        ~is_own & ~is_root & (speaker[parent[parent]] == speaker) & (threads.position[parent[parent]] > 0),
        shared("opening phrases") > 0.4,
        is_root,
        is_own,
        (shared("words", "opening words") > 0.3)
        | (np.einsum("pd,pd->p", embedding, embedding[parent]) > 0.3),
        parent == rows - 1,
        np.ones(len(parent), bool),
    ]
    return np.asarray(np.argmax(holds, axis=0))
