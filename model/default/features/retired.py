"""The features that only models of format 2 take. Other features say all that these do."""

import numpy as np

from replytree.model.default.arrays import (
    Features,
    Values,
    cosines,
    gather,
    gather_rows,
    log_scale,
    run_starts,
    sums_of_others,
)
from replytree.model.default.features.context import FeatureContext, elapsed
from replytree.model.default.features.session import SESSION_MINUTES
from replytree.model.default.features.tree import TreeFeatures

# These come at little cost beside others, so they are only left out.
RETIRED = frozenset(
    {
        "its greetings",
        "its untimed",
        "its age",
        "its opens with at",
        "its opens in lower case",
        "its ends without a stop",
        "its first person",
        "its second person",
        "its smiles",
        "its rarity",
        "its since own post",
        "its until own post",
        "its posts since own post",
        "its posts since addressed",
        "its addresses anyone",
        "its replies' reply count",
        "its parent's sureness",
        "its parent's words with siblings",
    }
)
_FAMILIES = {
    "words": ("with its replies",),
    "name": ("with its replies", "with its later replies", "of my replies", "with its parent"),
    "quote": ("with its replies", "with its later replies", "of my replies"),
}


def retired_features(of_tree: TreeFeatures) -> Features:
    return _wording(of_tree) | _timing(of_tree) | _structure(of_tree)


def _wording(of_tree: TreeFeatures) -> Features:
    context, candidates, speakers = of_tree.context, of_tree.candidates, of_tree.speakers
    features = of_tree.ties(_FAMILIES)
    for name in ("words", "quote"):
        shared = gather_rows(context.overlaps.matrices[name].T.tocsr()[speakers.previous], candidates)
        shared = shared * (speakers.previous < of_tree.rows)[:, None]
        features[f"its {name} and own previous"] = np.sqrt(shared).clip(max=4)
    for space, (whole, _, _) in context.embeddings.items():
        found = cosines({"me": whole}, "its parent", of_tree.tree.parents @ whole, candidates)
        features |= {f"{space}: {name}": cosine for name, cosine in found.items()}
    return features


def _timing(of_tree: TreeFeatures) -> Features:
    context, candidates, speakers, child = (
        of_tree.context,
        of_tree.candidates,
        of_tree.speakers,
        of_tree.child,
    )
    minutes, previous = context.minutes, speakers.previous[child]
    their_latest = speakers.latest_before(of_tree.them, np.maximum(child, candidates + 1))
    return {
        "gap before own post": elapsed(minutes[previous] - minutes[candidates]),
        "its visit": _session_sizes(context)[candidates],
        "speaker last seen": elapsed(minutes[child] - minutes[their_latest]),
    }


def _structure(of_tree: TreeFeatures) -> Features:
    tree, candidates, probs, speakers = of_tree.tree, of_tree.candidates, of_tree.probs, of_tree.speakers
    me, them, size, spoke = of_tree.me, of_tree.them, len(of_tree.rows), of_tree.speakers.matrix
    repeats = sums_of_others(me * size + candidates, probs)
    marks = {
        "repeats": (repeats * probs * (of_tree.threads.position[candidates] > 0)).sum(axis=1).clip(max=2),
        "name with siblings": of_tree.with_siblings("name"),
    }
    received = np.bincount(them.ravel(), probs.ravel(), size)[them] - probs
    is_sibling, its_branch = gather_rows(tree.links, of_tree.its_parent), tree.best_branch[candidates]
    my_other_siblings = (gather(tree.children @ spoke, of_tree.its_parent, me) - is_sibling).clip(0, 3)
    speaker_returns = gather(tree.ancestors.T.tocsr() @ spoke, of_tree.rows, speakers.of_row)
    spoken_in = spoke.T.tocsr() @ tree.branches
    my_other_posts = gather(spoken_in, me, its_branch) - gather_rows(tree.branches, its_branch)
    return of_tree.in_family(marks) | {
        "its grandparent's replies": (tree.parents @ (tree.parents @ log_scale(tree.reply_count)))[
            candidates
        ],
        "its speaker's replies per post": log_scale(received / speakers.post_count[candidates]),
        "I answered its parent": my_other_siblings * of_tree.its_parent_prob,
        "its speaker answers me": log_scale(gather(spoke.T.tocsr() @ (tree.links @ spoke), them, me)),
        "its speaker is below it": log_scale(speaker_returns)[candidates],
        "branch size": log_scale(tree.branches @ tree.descendant_count)[candidates],
        "my posts in branch": log_scale(my_other_posts) * tree.best_branch_prob[candidates],
    }


def _session_sizes(context: FeatureContext) -> Values:
    """Count the other posts that each one's speaker wrote in the same session."""
    speakers = context.speakers
    order = np.argsort(speakers.of_row, kind="stable")
    has_paused = context.minutes - context.minutes[speakers.previous] > SESSION_MINUTES
    session = np.empty_like(order)
    session[order] = np.cumsum(run_starts(speakers.of_row[order]) | has_paused[order])
    return log_scale(np.bincount(session)[session] - 1)
