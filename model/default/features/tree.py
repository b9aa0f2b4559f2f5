"""Features of the tree that the last stage predicted: who answers whom, and what surrounds a candidate.

Names speak from the comment's side: "me" is its writer, and "it" is the candidate.
"""

from collections.abc import Iterator

import numpy as np

from replytree.model.default.arrays import (
    Features,
    cosines,
    gather,
    gather_product,
    gather_rows,
    l2_normalize,
    log_scale,
    sums_around,
    sums_of_others,
)
from replytree.model.default.candidates import Candidates
from replytree.model.default.feature_index import RETIRED
from replytree.model.default.features.context import FeatureContext, elapsed
from replytree.model.default.features.expected_tree import MIN_PROB, ExpectedTree


class TreeFeatures:
    def __init__(self, context: FeatureContext, ranking: Candidates) -> None:
        self.context, self.threads, self.speakers = context, context.threads, context.speakers
        self.tree = ExpectedTree(context.threads, ranking)
        self.candidates, self.log_probs, self.probs = (
            ranking.parents,
            ranking.log_probs,
            ranking.probs,
        )
        self.rows = np.arange(len(self.candidates))
        self.child = self.rows[:, None]
        self.me, self.them = self.speakers.of_row[self.child], self.speakers.of_row[self.candidates]
        self.its_parent = self.tree.best_parent[self.candidates]
        self.its_parent_prob = self.tree.best_prob[self.candidates]

    def pair_features(self) -> Iterator[Features]:
        """Yield a group at a time, so that a long thread's need not all be held in full precision."""
        yield {"chance": self.probs, "log chance": self.log_probs.clip(-12) / 4}
        for group in (
            self._place,
            self._family,
            self._other_replies,
            self._dialogue,
            self._branch,
            self._ties,
            self._context,
        ):
            yield group()

    def reply_features(self) -> Features:
        tree, speakers, thread = self.tree, self.speakers, self.threads.thread_of_row
        earlier_top, later_top = sums_around(thread, tree.top_level)
        return {
            "top level": tree.top_level,
            "best chance": tree.best_prob,
            "replies": log_scale(tree.reply_count),
            "descendants": log_scale(tree.descendant_count),
            "own previous at top level": tree.top_level[speakers.previous] * (speakers.previous < self.rows),
            "own next at top level": tree.top_level[speakers.next] * (speakers.next > self.rows),
            "speaker at top level": sums_of_others(speakers.of_row, tree.top_level) / speakers.post_count,
            "earlier at top level": log_scale(earlier_top),
            "later at top level": log_scale(later_top),
        }

    def _place(self) -> Features:
        tree, candidates = self.tree, self.candidates
        minutes = np.nan_to_num(self.context.minutes)
        below_it = tree.descendant_count[candidates] - gather_rows(tree.ancestors, candidates)
        depths = {f"its depth {level + 1}": share[candidates] for level, share in enumerate(tree.depth.T)}
        return depths | {
            "descendants": log_scale(below_it),
            "its reply gap": elapsed(minutes - tree.links @ minutes)[candidates],
            "its replies are my candidates": gather_rows(tree.parents @ tree.parents, candidates),
        }

    def _family(self) -> Features:
        """Describe the candidate's parent and replies. At a depth cap, talk goes on among siblings."""
        tree, rows = self.tree, self.rows
        repeats = sums_of_others(self.me * len(rows) + self.candidates, self.probs)
        is_comment = self.threads.position[self.candidates] > 0
        marks = {
            "sureness": tree.best_prob,
            "reply count": log_scale(tree.reply_count),
            "repeats": (repeats * self.probs * is_comment).sum(axis=1).clip(max=2),
            "greetings": self.context.post_features["greets anyone"],
        }
        for name in ("words", "name"):
            with_siblings = (self.context.ties[name] @ tree.parents).multiply(tree.parents)
            marks[f"{name} with siblings"] = np.sqrt(with_siblings.sum(axis=1))
        features = {}
        for name, mark in marks.items():
            features[f"its {name}"] = mark[self.candidates]
            features[f"its parent's {name}"] = (tree.parents @ mark)[self.candidates]
            others = (tree.children @ mark)[self.candidates] - self.probs * (self.probs > MIN_PROB) * mark[
                :, None
            ]
            features[f"its replies' {name}"] = log_scale(others)
        features["its grandparent's replies"] = (tree.parents @ (tree.parents @ marks["reply count"]))[
            self.candidates
        ]
        return features

    def _other_replies(self) -> Features:
        """Count the other replies to the candidate and to its speaker."""
        candidates, probs, size = self.candidates, self.probs, len(self.rows)
        earlier, later = sums_around(candidates, probs)
        own_earlier, own_later = sums_around(self.me * size + candidates, probs)
        received = np.bincount(self.them.ravel(), probs.ravel(), size)[self.them] - probs
        return {
            "earlier replies": log_scale(earlier),
            "later replies": log_scale(later),
            "I answered it already": own_earlier.clip(max=2),
            "I answer it later": own_later.clip(max=2),
            "I answer its speaker": log_scale(sums_of_others(self.me * size + self.them, probs)),
            "its speaker's replies per post": log_scale(received / self.speakers.post_count[candidates]),
        }

    def _dialogue(self) -> Features:
        tree, candidates, child, me, them = self.tree, self.candidates, self.child, self.me, self.them
        spoke = self.speakers.matrix
        answers, answered_by = tree.links @ spoke, tree.children @ spoke
        continued_by = tree.ancestors.T.tocsr() @ spoke
        is_sibling = gather_rows(tree.links, self.its_parent)
        my_other_siblings = (gather(answered_by, self.its_parent, me) - is_sibling).clip(0, 3)
        my_others_below = gather(continued_by, candidates, me) - gather_rows(tree.ancestors, candidates)
        speaker_returns = gather(continued_by, self.rows, self.speakers.of_row)
        return {
            "answers me": gather(answers, candidates, me),
            "answers my previous": gather(tree.parents, candidates, self.speakers.previous[child]),
            "its parent answers me": gather(answers, self.its_parent, me) * self.its_parent_prob,
            "its parent is my candidate": is_sibling * self.its_parent_prob,
            "I answered its parent": my_other_siblings * self.its_parent_prob,
            "I am above it": gather(tree.ancestors @ spoke, candidates, me),
            "I am below it": log_scale(my_others_below),
            "its speaker answers this": gather_rows(answered_by, them),
            "its speaker answers me": log_scale(gather(spoke.T.tocsr() @ answers, them, me)),
            "its speaker is below this": gather_rows(continued_by, them).clip(max=3),
            "its speaker is below it": log_scale(speaker_returns)[candidates],
        }

    def _branch(self) -> Features:
        """Describe the candidate's branch. One session's replies go to the same branch or to a later one."""
        tree, candidates, child, position = self.tree, self.candidates, self.child, self.threads.position
        branches, its_branch = tree.branches, tree.best_branch[candidates]
        start = branches @ position.astype(np.float32) / branches.sum(axis=1).clip(MIN_PROB)
        its_start = np.where(position[candidates] == 0, position[child], start[candidates])
        spoken_in = self.speakers.matrix.T.tocsr() @ branches
        my_other_posts = gather(spoken_in, self.me, its_branch) - gather_rows(branches, its_branch)
        features = {
            "branch size": log_scale(branches @ tree.descendant_count)[candidates],
            "branch start": log_scale(its_start),
            "branch age": log_scale(position[child] - its_start),
            "my posts in branch": log_scale(my_other_posts) * tree.best_branch_prob[candidates],
        }
        for name, neighbours in (("previous", self.speakers.previous), ("next", self.speakers.next)):
            other = neighbours[child]
            is_shared = gather(branches, candidates, tree.best_branch[other]) * tree.best_branch_prob[other]
            lies_after = np.tanh((its_start - start[other]) / (position[child] / 8 + 1))
            features[f"branch of own {name}"] = is_shared * (other != child)
            features[f"branch after own {name}"] = lies_after * (other != child)
        return features

    def _ties(self) -> Features:
        """Measure the comment's ties to the candidate's family, and those of its replies to the candidate."""
        tree, features = self.tree, {}
        for name, tie in self.context.ties.items():
            families = {
                "with its replies": (tie, tree.parents),
                "with its descendants": (tie, tree.ancestors),
                "with its later replies": (tie.T.tocsr(), tree.parents),
                "of my replies": (tree.children, tie),
            }
            for family, (left, right) in families.items():
                if self.context.is_format_2 or f"{name} {family}" not in RETIRED:
                    features[f"{name} {family}"] = gather_product(left, right, self.candidates)
            features[f"{name} with its parent"] = gather_rows(tie, self.its_parent) * self.its_parent_prob
        return {name: np.sqrt(value) for name, value in features.items()}

    def _context(self) -> Features:
        """Compare the embeddings of the comment and its replies with those of the candidate's family."""
        tree, candidates = self.tree, self.candidates
        features: Features = {}
        own_link = self.probs * ((self.probs > MIN_PROB) & (self.threads.position[candidates] > 0))
        other_replies = tree.reply_count[candidates] - own_link
        for space, (vectors, _, _) in self.context.embeddings.items():
            replies = tree.children @ vectors
            queries = {"me": vectors, "my replies": l2_normalize(replies)}
            found = cosines(queries, "its ancestors", l2_normalize(tree.ancestors @ vectors), candidates)
            found |= cosines({"my replies": queries["my replies"]}, "it", vectors, candidates)
            found |= cosines({"me": vectors}, "its parent", tree.parents @ vectors, candidates)
            (with_replies,) = cosines({"me": vectors}, "its replies", replies, candidates).values()
            with_others = with_replies - own_link * vectors.any(axis=1, keepdims=True)
            found["me and its other replies"] = with_others / (other_replies + 0.5)
            features |= {f"{space}: {name}": cosine for name, cosine in found.items()}
        return features
