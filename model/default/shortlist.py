"""Add the candidates that only the tree suggests: likely parents' ancestors, and the writer's dialogues."""

import numpy as np

from replytree.model.constraints import Branches
from replytree.model.default.arrays import Values, matrix, top_k
from replytree.model.default.candidates import IMPOSSIBLE, Candidates, is_possible
from replytree.model.default.features.context import FeatureContext
from replytree.model.threads import Rows

_PARENTS_FOLLOWED, _GRANDPARENTS_FOLLOWED = 6, 3
_HIGHER_LEVELS = 3
_REPLIES_TO_WRITER = 6
_LIKELY_REPLY = 0.1
_REPLIER_SHARES = np.array([0.3, 0.08], np.float32)
# A suggestion counts in full for a place on the list, but only this much as a probability.
_SUGGESTION_WEIGHT = 0.05


def shortlist(context: FeatureContext, picked: Candidates, count: int) -> Candidates:
    threads, size = context.threads, len(picked.parents)
    suggestions = [*_ancestors(picked), _replies_to_writer(context, picked)]
    if not context.is_format_2:
        suggestions.append(_posts_of_repliers(context, picked))
    suggested, strength = map(np.hstack, zip(*suggestions, strict=True))
    rows = np.broadcast_to(np.arange(size)[:, None], suggested.shape)
    is_allowed = (strength > 1e-5) & (threads.position[suggested] > 0) & (threads.known[rows] < 0)
    is_allowed[is_allowed] = Branches(threads).allow(rows[is_allowed], suggested[is_allowed])
    is_picked = is_possible(picked.log_probs)
    candidates, (probs, strength) = _merged(
        np.hstack([np.where(is_picked, picked.parents, -1), np.where(is_allowed, suggested, -1)]),
        np.hstack([picked.probs, 0 * strength]),
        np.hstack([0 * picked.probs, strength * is_allowed]),
    )
    best = np.arange(size)[:, None], top_k(np.where(candidates < 0, -1, probs + strength), count)
    candidates, strength = candidates[best], _SUGGESTION_WEIGHT * strength[best]
    probs = (probs[best] + strength) / (1 + strength.sum(axis=1, keepdims=True))
    log_probs = np.where(candidates < 0, IMPOSSIBLE, np.log(probs + 1e-12))
    candidates = np.where(candidates < 0, threads.root_of_row[:, None], candidates)
    return Candidates.ranked(candidates, log_probs)


def _ancestors(picked: Candidates) -> list[tuple[Rows, Values]]:
    """Suggest the ancestors of likely parents, since a reply may answer a whole exchange."""
    candidates, probs = picked.parents, picked.probs
    parents, parent_probs = candidates[:, :_PARENTS_FOLLOWED], probs[:, :_PARENTS_FOLLOWED, None]
    above = candidates[:, :_GRANDPARENTS_FOLLOWED][parents].reshape(len(parents), -1)
    strength = 0.5 * (parent_probs * probs[:, :_GRANDPARENTS_FOLLOWED][parents]).reshape(above.shape)
    levels = [(above, strength)]
    for _ in range(_HIGHER_LEVELS):
        above, strength = candidates[above, 0], 0.7 * strength * np.sqrt(probs[above, 0])
        levels.append((above, strength))
    return levels


def _replies_to_writer(context: FeatureContext, picked: Candidates) -> tuple[Rows, Values]:
    """Suggest the latest posts that seem to answer each row's speaker."""
    speaker, size = context.speakers.of_row, len(picked.parents)
    rows = np.arange(size)
    replies, ranks = np.nonzero(picked.probs > _LIKELY_REPLY)
    addressees = speaker[picked.parents[replies, ranks]]
    answered = matrix(picked.probs[replies, ranks], addressees, replies, (size, size))
    keys = np.repeat(rows, np.diff(answered.indptr)) * size + answered.indices
    entries = np.searchsorted(keys, speaker * size + rows)[:, None] - 1 - np.arange(_REPLIES_TO_WRITER)
    entries[entries < answered.indptr[speaker][:, None]] = -1
    latest, probs = np.pad(answered.indices, (0, 1))[entries], np.pad(answered.data, (0, 1))[entries]
    recency = 2 / (rows[:, None] - latest + 20)
    return latest.astype(np.int64), (probs * recency).astype(np.float32)


def _posts_of_repliers(context: FeatureContext, picked: Candidates) -> tuple[Rows, Values]:
    """Suggest the last two earlier posts by the writer of each row's likeliest reply."""
    speakers, size = context.speakers, len(picked.parents)
    replies, ranks = np.nonzero(picked.probs > _LIKELY_REPLY / 2)
    rows, probs = picked.parents[replies, ranks], picked.probs[replies, ranks]
    replier = speakers.of_row[replies]
    kept = np.flatnonzero((replier < rows) & (replier != speakers.of_row[rows]))
    kept = kept[np.argsort(probs[kept], kind="stable")]
    latest, strength = np.zeros(size, np.int64), np.zeros(size, np.float32)
    latest[rows[kept]] = speakers.latest_before(replier[kept], rows[kept])
    strength[rows[kept]] = probs[kept]
    return np.column_stack([latest, speakers.previous[latest]]), np.outer(strength, _REPLIER_SHARES)


def _merged(candidates: Rows, *weights: Values) -> tuple[Rows, list[Values]]:
    """Replace each row's repeats by -1, and add their weights to the first."""
    # Sorting each candidate with its column below it is faster than `argsort`.
    keys = np.sort(candidates.astype(np.int32) << 7 | np.arange(candidates.shape[1], dtype=np.int32), axis=1)
    candidates, cells = keys >> 7, (keys & 127) + np.arange(0, keys.size, keys.shape[1])[:, None]
    is_first = np.diff(candidates, axis=1, prepend=-2) != 0
    firsts, totals = np.flatnonzero(is_first), []
    for weight in weights:
        totals.append(np.zeros_like(weight))
        totals[-1][is_first] = np.add.reduceat(weight.take(cells).ravel(), firsts)
    return np.where(is_first, candidates, -1).astype(np.int64), totals
