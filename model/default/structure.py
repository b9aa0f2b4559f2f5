"""Features of the tree as the last pass saw it: who answers whom, and what surrounds a candidate.

Names speak from the comment's side: "me" is its writer, and "it" is the candidate.
"""

from collections.abc import Iterator

import numpy as np

from replytree.model.default.arrays import (
    Features,
    cosines,
    sample,
    sample_product,
    squash,
    sums_around,
    sums_of_others,
    unit,
)
from replytree.model.default.beliefs import Beliefs
from replytree.model.default.reading import Reading, elapsed
from replytree.model.default.tree import FAINT, ExpectedTree


class Structure:
    def __init__(self, reading: Reading, beliefs: Beliefs) -> None:
        self.reading, self.threads, self.speakers = reading, reading.threads, reading.speakers
        self.tree = ExpectedTree(reading.threads, beliefs)
        self.candidates, self.log_chances, self.chances = (
            beliefs.candidates,
            beliefs.log_chances,
            beliefs.chances,
        )
        self.rows = np.arange(len(self.candidates))
        self.child = self.rows[:, None]
        self.me, self.them = self.speakers.of_row[self.child], self.speakers.of_row[self.candidates]
        self.its_parent = self.tree.best_parent[self.candidates]
        self.its_parent_chance = self.tree.best_chance[self.candidates]

    def pair_features(self) -> Iterator[Features]:
        """A group at a time, so that a long thread's need not all be held in full precision."""
        yield {"chance": self.chances, "log chance": self.log_chances.clip(-12) / 4}
        for group in (
            self._place,
            self._family,
            self._rivals,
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
            "best chance": tree.best_chance,
            "replies": squash(tree.reply_count),
            "descendants": squash(tree.descendant_count),
            "own previous at top level": tree.top_level[speakers.previous] * (speakers.previous < self.rows),
            "own next at top level": tree.top_level[speakers.next] * (speakers.next > self.rows),
            "speaker at top level": sums_of_others(speakers.of_row, tree.top_level) / speakers.post_count,
            "earlier at top level": squash(earlier_top),
            "later at top level": squash(later_top),
        }

    def _place(self) -> Features:
        tree, candidates = self.tree, self.candidates
        minutes = np.nan_to_num(self.reading.minutes)
        below_it = tree.descendant_count[candidates] - sample(tree.ancestors, self.child, candidates)
        depths = {f"its depth {level + 1}": share[candidates] for level, share in enumerate(tree.depth.T)}
        return depths | {
            "descendants": squash(below_it),
            "its reply gap": elapsed(minutes - tree.links @ minutes)[candidates],
            "its replies are my candidates": sample(tree.parents @ tree.parents, self.child, candidates),
        }

    def _family(self) -> Features:
        """What the candidate's family is like. At a depth cap, talk goes on among siblings."""
        tree, rows = self.tree, self.rows
        repeats = sums_of_others(self.me * len(rows) + self.candidates, self.chances)
        is_comment = self.threads.position[self.candidates] > 0
        marks = {
            "sureness": tree.best_chance,
            "reply count": squash(tree.reply_count),
            "repeats": (repeats * self.chances * is_comment).sum(axis=1).clip(max=2),
            "greetings": self.reading.traits["greets anyone"],
        }
        for name in ("words", "name"):
            with_siblings = (self.reading.ties[name] @ tree.parents).multiply(tree.parents)
            marks[f"{name} with siblings"] = np.sqrt(with_siblings.sum(axis=1))
        features = {}
        for name, mark in marks.items():
            features[f"its {name}"] = mark[self.candidates]
            features[f"its parent's {name}"] = (tree.parents @ mark)[self.candidates]
            others = (tree.children @ mark)[self.candidates] - self.chances * (self.chances > FAINT) * mark[
                :, None
            ]
            features[f"its replies' {name}"] = squash(others)
        features["its grandparent's replies"] = (tree.parents @ (tree.parents @ marks["reply count"]))[
            self.candidates
        ]
        return features

    def _rivals(self) -> Features:
        """The other replies to the candidate and to its speaker."""
        candidates, chances, size = self.candidates, self.chances, len(self.rows)
        earlier, later = sums_around(candidates, chances)
        own_earlier, own_later = sums_around(self.me * size + candidates, chances)
        received = np.bincount(self.them.ravel(), chances.ravel(), size)[self.them] - chances
        return {
            "earlier replies": squash(earlier),
            "later replies": squash(later),
            "I answered it already": own_earlier.clip(max=2),
            "I answer it later": own_later.clip(max=2),
            "I answer its speaker": squash(sums_of_others(self.me * size + self.them, chances)),
            "its speaker's replies per post": squash(received / self.speakers.post_count[candidates]),
        }

    def _dialogue(self) -> Features:
        tree, candidates, child, me, them = self.tree, self.candidates, self.child, self.me, self.them
        spoke = self.speakers.matrix
        answers, answered_by = tree.links @ spoke, tree.children @ spoke
        continued_by = tree.ancestors.T.tocsr() @ spoke
        is_sibling = sample(tree.links, child, self.its_parent)
        my_other_siblings = (sample(answered_by, self.its_parent, me) - is_sibling).clip(0, 3)
        my_others_below = sample(continued_by, candidates, me) - sample(tree.ancestors, child, candidates)
        speaker_returns = sample(continued_by, self.rows, self.speakers.of_row)
        return {
            "answers me": sample(answers, candidates, me),
            "answers my previous": sample(tree.parents, candidates, self.speakers.previous[child]),
            "its parent answers me": sample(answers, self.its_parent, me) * self.its_parent_chance,
            "its parent is my candidate": is_sibling * self.its_parent_chance,
            "I answered its parent": my_other_siblings * self.its_parent_chance,
            "I am above it": sample(tree.ancestors @ spoke, candidates, me),
            "I am below it": squash(my_others_below),
            "its speaker answers this": sample(answered_by, child, them),
            "its speaker answers me": squash(sample(spoke.T.tocsr() @ answers, them, me)),
            "its speaker is below this": sample(continued_by, child, them).clip(max=3),
            "its speaker is below it": squash(speaker_returns)[candidates],
        }

    def _branch(self) -> Features:
        """People read down the page, so one visit's replies go to the same branch or to a later one."""
        tree, candidates, child, position = self.tree, self.candidates, self.child, self.threads.position
        branches, its_branch = tree.branches, tree.best_branch[candidates]
        start = branches @ position.astype(np.float32) / branches.sum(axis=1).clip(FAINT)
        its_start = np.where(position[candidates] == 0, position[child], start[candidates])
        spoken_in = self.speakers.matrix.T.tocsr() @ branches
        my_other_posts = sample(spoken_in, self.me, its_branch) - sample(branches, child, its_branch)
        features = {
            "branch size": squash(branches @ tree.descendant_count)[candidates],
            "branch start": squash(its_start),
            "branch age": squash(position[child] - its_start),
            "my posts in branch": squash(my_other_posts) * tree.best_branch_chance[candidates],
        }
        for name, neighbours in (("previous", self.speakers.previous), ("next", self.speakers.next)):
            other = neighbours[child]
            is_shared = sample(branches, candidates, tree.best_branch[other]) * tree.best_branch_chance[other]
            lies_after = np.tanh((its_start - start[other]) / (position[child] / 8 + 1))
            features[f"branch of own {name}"] = is_shared * (other != child)
            features[f"branch after own {name}"] = lies_after * (other != child)
        return features

    def _ties(self) -> Features:
        """The comment's ties to the candidate's family, and those of its own replies to the candidate."""
        tree, features = self.tree, {}
        for name, tie in self.reading.ties.items():
            families = {
                "with its replies": (tie, tree.parents),
                "with its descendants": (tie, tree.ancestors),
                "with its later replies": (tie.T.tocsr(), tree.parents),
                "of my replies": (tree.children, tie),
            }
            for family, (left, right) in families.items():
                features[f"{name} {family}"] = sample_product(left, right, self.candidates)
            features[f"{name} with its parent"] = (
                sample(tie, self.child, self.its_parent) * self.its_parent_chance
            )
        return {name: np.sqrt(value) for name, value in features.items()}

    def _context(self) -> Features:
        """Whether the comment and its replies are about the same thing as the candidate's family."""
        tree, candidates = self.tree, self.candidates
        features: Features = {}
        own_link = self.chances * ((self.chances > FAINT) & (self.threads.position[candidates] > 0))
        other_replies = tree.reply_count[candidates] - own_link
        for space, (vectors, _, _) in self.reading.meanings.items():
            replies = tree.children @ vectors
            queries = {"me": vectors, "my replies": unit(replies)}
            found = cosines(queries, "its ancestors", unit(tree.ancestors @ vectors), candidates)
            found |= cosines({"my replies": queries["my replies"]}, "it", vectors, candidates)
            found |= cosines({"me": vectors}, "its parent", tree.parents @ vectors, candidates)
            (with_replies,) = cosines({"me": vectors}, "its replies", replies, candidates).values()
            with_others = with_replies - own_link * vectors.any(axis=1, keepdims=True)
            found["me and its other replies"] = with_others / (other_replies + 0.5)
            features |= {f"{space}: {name}": cosine for name, cosine in found.items()}
        return features
