"""Features of a comment and its candidates that do not depend on the predicted tree."""

import numpy as np

from replytree.model.default.arrays import (
    Features,
    cosines,
    gather,
    gather_candidates,
    gather_rows,
    l2_normalize,
    log_scale,
)
from replytree.model.default.features.context import FeatureContext, elapsed
from replytree.model.threads import Rows

# Features whose worth depends on what the other candidates have.
_CONTESTED = ("words", "quote", "phrases", "name", "static: whole and whole")
_SOURCES = ("quote", "phrases it brought in")
_RECENT_POSTS = 8


def pair_features(context: FeatureContext, candidates: Rows, is_brief: bool) -> Features:
    features = (
        _lexical(context, candidates, is_brief) | _turns(context, candidates) | _semantic(context, candidates)
    )
    features |= _later_sources(features, candidates) | context.addressing.pair_features(candidates)
    for name in _CONTESTED:
        features[f"{name} behind the best"] = np.tanh(
            8 * (features[name].max(axis=1)[:, None] - features[name])
        )
    return features


def reply_features(context: FeatureContext) -> Features:
    threads, whole = context.threads, context.embeddings["static"].whole
    root, minutes, posts = threads.root_of_row, context.minutes, context.post_features
    recent = np.maximum(np.arange(len(root)) - _RECENT_POSTS, root + (threads.position > 0))
    return (
        context.post_features
        | context.site_priors
        | {
            "capped": threads.within >= 0,
            "thread size": log_scale(threads.sizes)[threads.thread_of_row],
            "like the root": np.einsum("pd,pd->p", whole, whole[root]),
            "root length": posts["length"][root],
            "root's share of posts": posts["share of posts"][root],
            "anonymous root": posts["anonymous"][root],
            "thread quick": context.quick_share,
            "pace": elapsed((minutes - minutes[recent]) / (np.arange(len(root)) - recent).clip(1)),
        }
    )


def _lexical(context: FeatureContext, candidates: Rows, is_brief: bool) -> Features:
    speakers, overlaps, mentions = context.speakers, context.overlaps, context.mentions
    child = np.arange(len(candidates))[:, None]
    amounts = gather_candidates(overlaps.matrices, candidates) if is_brief else overlaps.at(candidates)
    features = {name: np.sqrt(amount).clip(max=4) for name, amount in amounts.items()}
    features |= gather_candidates(mentions, speakers.of_row[candidates])
    naming = mentions["name"] + mentions["first quoted name"]
    return features | {
        "names me": gather(naming, candidates, speakers.of_row[child]),
        "named like me": gather_rows(context.likeness[speakers.of_row], speakers.of_row[candidates]),
    }


def _later_sources(features: Features, candidates: Rows) -> Features:
    """Measure the strongest later source. A reply repeats its parent's words and all that they quoted."""
    newest_first = np.arange(len(candidates))[:, None], np.argsort(-candidates, axis=1, kind="stable")
    found = {}
    for name in _SOURCES:
        later = np.zeros(candidates.shape, np.float32)
        later[newest_first[0], newest_first[1][:, 1:]] = np.maximum.accumulate(
            features[name][newest_first], axis=1
        )[:, :-1]
        found[f"{name} of a later post"] = np.tanh(later)
    return found


def _semantic(context: FeatureContext, candidates: Rows) -> Features:
    speakers, rows = context.speakers, np.arange(len(candidates))
    features: Features = {}
    for space, (whole, opening, ending) in context.embeddings.items():
        mine = {"whole": whole, "opening": opening}
        neighbours = {
            "own previous": whole[speakers.previous] * (speakers.previous < rows)[:, None],
            "own next": whole[speakers.next] * (speakers.next > rows)[:, None],
        }
        found = cosines(mine | neighbours, "whole", whole, candidates)
        found |= cosines(
            {"whole": whole},
            "its speaker",
            l2_normalize(speakers.matrix.T @ whole),
            speakers.of_row[candidates],
        )
        if ending is not None:
            found |= cosines(mine, "opening", opening, candidates) | cosines(
                mine, "ending", ending, candidates
            )
        features |= {f"{space}: {name}": cosine for name, cosine in found.items()}
    return features | context.pieces.matches(candidates) if context.pieces else features


def _turns(context: FeatureContext, candidates: Rows) -> Features:
    threads, speakers, minutes = context.threads, context.speakers, context.minutes
    child = np.arange(len(candidates))[:, None]
    messages = np.cumsum(~context.post_features["notice"])
    previous, distance = speakers.previous[child], child - candidates
    gap, successor = minutes[child] - minutes[candidates], np.minimum(candidates + 1, child)
    since = speakers.posts_before(speakers.of_row[candidates], child) - speakers.turn[candidates] - 1
    own_since = speakers.turn[child] - speakers.posts_before(speakers.of_row[child], candidates + 1)
    return {
        "root": threads.position[candidates] == 0,
        "top of branch": candidates == threads.within[child],
        "its parent is known": threads.known[candidates] >= 0,
        "distance": log_scale(distance),
        "distance in messages": log_scale(messages[child] - messages[candidates]),
        "nearness": 1 / distance.clip(1).astype(np.float32),
        "share of thread": threads.position[candidates] / threads.position[child].clip(1).astype(np.float32),
        "gap": elapsed(gap),
        "at once": np.exp(-np.fmax(gap, 0) * 2),
        "same hour": np.exp(-np.fmax(gap, 0) / 40),
        "same day": np.exp(-np.fmax(gap, 0) / 700),
        "gap against the latest": elapsed(
            gap / (np.fmax(minutes[child] - minutes[child - (distance > 0)], 0) + 1)
        ),
        "gap against its age": np.fmax(gap, 0) / (np.fmax(minutes[child], 0) + 1),
        "previous": distance == 1,
        "last but one": distance == 2,
        "latest for": elapsed(minutes[successor] - minutes[candidates]),
        "overtaken for": elapsed(minutes[child] - minutes[successor]),
        "haste": np.exp(-np.fmax(gap, 0) / 4),
        "too soon to write": np.exp(-np.fmax(gap, 0) / context.typing_minutes[child]),
        "same speaker": speakers.of_row[child] == speakers.of_row[candidates],
        "own previous": candidates == previous,
        "speaker's latest": since == 0,
        "speaker's posts since": log_scale(since),
        "own posts since": log_scale(own_since),
        "after own post": log_scale(candidates - previous),
        "gap after own post": elapsed(minutes[candidates] - minutes[previous]),
        "speaker was before my last": speakers.previous[candidates] < np.minimum(candidates, previous),
        "speaker returns": speakers.post_count[candidates] - speakers.turn[candidates] - 1 > since,
    }
