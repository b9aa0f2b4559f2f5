"""People answer several posts in one sitting, and seldom return to what they passed over."""

import numpy as np

from replytree.model.default.arrays import Features, Values, run_starts, squash
from replytree.model.default.beliefs import Beliefs
from replytree.model.default.reading import Reading, elapsed

_VISIT_MINUTES = 45
_PARENTS_FOLLOWED = 4


def visits(reading: Reading, beliefs: Beliefs, awaits_me: Values) -> Features:
    """`awaits_me` is each candidate's chance of being a reply to the writer that they have not answered."""
    speakers, minutes, candidates = reading.speakers, reading.minutes, beliefs.candidates
    child = np.arange(len(candidates))[:, None]
    first_sight = speakers.first_after(speakers.of_row[child], np.minimum(candidates, child - 1))
    their_latest = speakers.latest_before(speakers.of_row[candidates], np.maximum(child, candidates + 1))
    is_later = candidates[:, None, :] > candidates[:, :, None]
    features = {
        "passed over": 1 - np.exp(-np.fmax(minutes[child] - minutes[first_sight], 0) / _VISIT_MINUTES),
        "its visit": _visit_sizes(reading)[candidates],
        "speaker last seen": elapsed(minutes[child] - minutes[their_latest]),
        "later posts await me": squash(np.einsum("rck,rk->rc", is_later, awaits_me * (beliefs.chances > 0))),
    }
    for name, neighbour in (("previous", speakers.previous), ("next", speakers.next)):
        parents = candidates[neighbour, :_PARENTS_FOLLOWED]
        chances = beliefs.chances[neighbour, :_PARENTS_FOLLOWED] * (reading.threads.position[parents] > 0)
        order = (np.sign(candidates[:, :, None] - parents[:, None]) * chances[:, None]).sum(axis=2)
        is_one_visit = np.exp(-np.fmax(np.abs(minutes - minutes[neighbour]), 0) / _VISIT_MINUTES)
        features[f"after what own {name} answers"] = (
            order * (is_one_visit * (neighbour != child[:, 0]))[:, None]
        )
    return features


def _visit_sizes(reading: Reading) -> Values:
    """How many other posts each one's speaker wrote in the same sitting."""
    speakers = reading.speakers
    order = np.argsort(speakers.of_row, kind="stable")
    has_paused = reading.minutes - reading.minutes[speakers.previous] > _VISIT_MINUTES
    visit = np.empty_like(order)
    visit[order] = np.cumsum(run_starts(speakers.of_row[order]) | has_paused[order])
    return squash(np.bincount(visit)[visit] - 1)
