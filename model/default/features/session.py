"""Features of sessions: people answer several posts in one sitting, and seldom go back to others."""

import numpy as np

from replytree.model.default.arrays import Features, Values, log_scale
from replytree.model.default.candidates import Candidates
from replytree.model.default.features.context import FeatureContext

SESSION_MINUTES = 45
_PARENTS_FOLLOWED = 4


def session_features(context: FeatureContext, ranking: Candidates, awaits_me: Values) -> Features:
    """Compute session features. `awaits_me` is each candidate's probability of being an unanswered reply."""
    speakers, minutes, candidates = context.speakers, context.minutes, ranking.parents
    child = np.arange(len(candidates))[:, None]
    first_sight = speakers.first_after(speakers.of_row[child], np.minimum(candidates, child - 1))
    is_later = candidates[:, None, :] > candidates[:, :, None]
    features = {
        "passed over": 1 - np.exp(-np.fmax(minutes[child] - minutes[first_sight], 0) / SESSION_MINUTES),
        "later posts await me": log_scale(np.einsum("rck,rk->rc", is_later, awaits_me * (ranking.probs > 0))),
    }
    for name, neighbour in (("previous", speakers.previous), ("next", speakers.next)):
        parents = candidates[neighbour, :_PARENTS_FOLLOWED]
        probs = ranking.probs[neighbour, :_PARENTS_FOLLOWED] * (context.threads.position[parents] > 0)
        order = (np.sign(candidates[:, :, None] - parents[:, None]) * probs[:, None]).sum(axis=2)
        is_one_session = np.exp(-np.fmax(np.abs(minutes - minutes[neighbour]), 0) / SESSION_MINUTES)
        features[f"after what own {name} answers"] = (
            order * (is_one_session * (neighbour != child[:, 0]))[:, None]
        )
    return features
