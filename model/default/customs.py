"""How the rest of a thread seems to behave, which is all that an unlabelled site reveals of its customs."""

import numpy as np

from replytree.model.default.arrays import Features, Values, squash, sums_of_others
from replytree.model.default.reading import Reading
from replytree.model.default.structure import Structure
from replytree.model.text import Mask
from replytree.model.threads import Rows


def customs(reading: Reading, structure: Structure) -> Features:
    threads, tree, traits = reading.threads, structure.tree, reading.traits
    thread, distances = threads.thread_of_row, structure.child - structure.candidates
    to_previous = (structure.chances * (distances == 1)).sum(axis=1)
    shares = {
        "top level": tree.top_level,
        "to previous": to_previous,
        "sure": tree.best_chance,
        "deep": tree.depth[:, -2:].sum(axis=1),
        "speakers": reading.speakers.turn == 0,
    }
    features: Features = {
        f"thread {name}": sums_of_others(thread, share) / threads.sizes[thread]
        for name, share in shares.items()
    }
    has_choice = threads.position > 1
    is_bare = has_choice & (traits["quoted length"] == 0)
    manners = {
        "bare at top level": (tree.top_level, is_bare),
        "bare to previous": (to_previous, is_bare),
        "reach": ((structure.chances * squash(distances)).sum(axis=1), has_choice),
        "quoting": (~is_bare, has_choice),
        "greeting": (traits["greets anyone"], has_choice),
        "length": (traits["length"], has_choice),
    }
    for who, groups in (("thread", thread), ("speaker", reading.speakers.of_row)):
        features |= {f"{who} {name}": _mean_of_others(groups, *manner) for name, manner in manners.items()}
    is_comment = threads.position > 0
    for side, shift, is_there in (("before", 1, is_comment), ("after", -1, np.roll(is_comment, -1))):
        features[f"post {side} at top level"] = np.roll(tree.top_level, shift) * is_there
        features[f"post {side} to previous"] = np.roll(to_previous, shift) * is_there
    return features


def _mean_of_others(groups: Rows, values: Values, is_counted: Mask) -> Values:
    return sums_of_others(groups, values * is_counted) / (sums_of_others(groups, is_counted) + 0.5)
