"""The features of each comment and its few candidates that hold whatever the tree turns out to be."""

import numpy as np

from replytree.model.default.arrays import Features, cosines, sample, squash, unit
from replytree.model.default.reading import Reading, elapsed
from replytree.model.threads import Rows

# Features whose worth depends on what the other candidates have.
_CONTESTED = ("words", "quote", "phrases", "name", "static: whole and whole")


def pair_evidence(reading: Reading, candidates: Rows) -> Features:
    features = _wording(reading, candidates) | _turns(reading, candidates) | _meaning(reading, candidates)
    for name in _CONTESTED:
        features[f"{name} behind the best"] = np.tanh(
            8 * (features[name].max(axis=1)[:, None] - features[name])
        )
    return features | {
        f"its {name}": trait[candidates] for name, trait in (reading.traits | reading.lore).items()
    }


def reply_evidence(reading: Reading) -> Features:
    threads, whole = reading.threads, reading.meanings["static"].whole
    return (
        reading.traits
        | reading.lore
        | {
            "capped": threads.within >= 0,
            "thread size": squash(threads.sizes)[threads.thread_of_row],
            "like the root": np.einsum("pd,pd->p", whole, whole[threads.root_of_row]),
        }
    )


def _wording(reading: Reading, candidates: Rows) -> Features:
    speakers, overlaps, mentions = reading.speakers, reading.overlaps, reading.mentions
    child = np.arange(len(candidates))[:, None]
    previous = speakers.previous[child]
    shared = {name: sample(overlap, child, candidates) for name, overlap in overlaps.items()}
    for name in ("words", "quote"):
        shared[f"its {name} and own previous"] = sample(overlaps[name], candidates, previous) * (
            previous < child
        )
    features = {name: np.sqrt(amount).clip(max=4) for name, amount in shared.items()}
    features |= {way: sample(named, child, speakers.of_row[candidates]) for way, named in mentions.items()}
    naming = mentions["name"] + mentions["first quoted name"]
    return features | {"names me": sample(naming, candidates, speakers.of_row[child])}


def _meaning(reading: Reading, candidates: Rows) -> Features:
    speakers, rows = reading.speakers, np.arange(len(candidates))
    features: Features = {}
    for space, (whole, opening, ending) in reading.meanings.items():
        mine = {"whole": whole, "opening": opening}
        neighbours = {
            "own previous": whole[speakers.previous] * (speakers.previous < rows)[:, None],
            "own next": whole[speakers.next] * (speakers.next > rows)[:, None],
        }
        found = cosines(mine | neighbours, "whole", whole, candidates)
        found |= cosines(
            {"whole": whole}, "its speaker", unit(speakers.matrix.T @ whole), speakers.of_row[candidates]
        )
        found |= cosines(mine, "opening", opening, candidates) | cosines(mine, "ending", ending, candidates)
        features |= {f"{space}: {name}": cosine for name, cosine in found.items()}
    return features | reading.pieces.matches(candidates) if reading.pieces else features


def _turns(reading: Reading, candidates: Rows) -> Features:
    threads, speakers, minutes = reading.threads, reading.speakers, reading.minutes
    child = np.arange(len(candidates))[:, None]
    previous, distance = speakers.previous[child], child - candidates
    gap, successor = minutes[child] - minutes[candidates], np.minimum(candidates + 1, child)
    since = speakers.posts_before(speakers.of_row[candidates], child) - speakers.turn[candidates] - 1
    own_since = speakers.turn[child] - speakers.posts_before(speakers.of_row[child], candidates + 1)
    return {
        "root": threads.position[candidates] == 0,
        "top of branch": candidates == threads.within[child],
        "its parent is known": threads.known[candidates] >= 0,
        "distance": squash(distance),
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
        "too soon to write": np.exp(-np.fmax(gap, 0) / reading.typing_minutes[child]),
        "same speaker": speakers.of_row[child] == speakers.of_row[candidates],
        "own previous": candidates == previous,
        "speaker's latest": since == 0,
        "speaker's posts since": squash(since),
        "own posts since": squash(own_since),
        "after own post": squash(candidates - previous),
        "gap after own post": elapsed(minutes[candidates] - minutes[previous]),
        "gap before own post": elapsed(minutes[previous] - minutes[candidates]),
        "speaker was before my last": speakers.previous[candidates] < np.minimum(candidates, previous),
        "speaker returns": speakers.post_count[candidates] - speakers.turn[candidates] - 1 > since,
    }
