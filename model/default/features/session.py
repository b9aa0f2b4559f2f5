"""Features of sessions: people answer several posts in one sitting, and seldom go back to others."""

import numpy as np

from replytree.model.default.arrays import Features, Values, log_scale, run_starts
from replytree.model.default.candidates import Candidates
from replytree.model.default.features.context import FeatureContext, elapsed

_SESSION_MINUTES = 45
_PARENTS_FOLLOWED = 4


def session_features(context: FeatureContext, ranking: Candidates, awaits_me: Values) -> Features:
    """Compute session features. `awaits_me` is each candidate's probability of being an unanswered reply."""
    speakers, minutes, candidates = context.speakers, context.minutes, ranking.parents
    child = np.arange(len(candidates))[:, None]
    first_sight = speakers.first_after(speakers.of_row[child], np.minimum(candidates, child - 1))
    their_latest = speakers.latest_before(speakers.of_row[candidates], np.maximum(child, candidates + 1))
    is_later = candidates[:, None, :] > candidates[:, :, None]
    features = {
        "passed over": 1 - np.exp(-np.fmax(minutes[child] - minutes[first_sight], 0) / _SESSION_MINUTES),
        "its visit": _session_sizes(context)[candidates],
        "speaker last seen": elapsed(minutes[child] - minutes[their_latest]),
        "later posts await me": log_scale(np.einsum("rck,rk->rc", is_later, awaits_me * (ranking.probs > 0))),
    }
    for name, neighbour in (("previous", speakers.previous), ("next", speakers.next)):
        parents = candidates[neighbour, :_PARENTS_FOLLOWED]
        probs = ranking.probs[neighbour, :_PARENTS_FOLLOWED] * (context.threads.position[parents] > 0)
        order = (np.sign(candidates[:, :, None] - parents[:, None]) * probs[:, None]).sum(axis=2)
        is_one_session = np.exp(-np.fmax(np.abs(minutes - minutes[neighbour]), 0) / _SESSION_MINUTES)
        features[f"after what own {name} answers"] = (
            order * (is_one_session * (neighbour != child[:, 0]))[:, None]
        )
    return features


def _session_sizes(context: FeatureContext) -> Values:
    """Count the other posts that each one's speaker wrote in the same session."""
    speakers = context.speakers
    order = np.argsort(speakers.of_row, kind="stable")
    has_paused = context.minutes - context.minutes[speakers.previous] > _SESSION_MINUTES
    session = np.empty_like(order)
    session[order] = np.cumsum(run_starts(speakers.of_row[order]) | has_paused[order])
    return log_scale(np.bincount(session)[session] - 1)
