"""Features of the tree that the last stage predicted: who answers whom, and what surrounds a candidate.

Names speak from the comment's side: "me" is its writer, and "it" is the candidate.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import (
    Features,
    Values,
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
from replytree.model.default.features.context import FeatureContext, elapsed
from replytree.model.default.features.expected_tree import MIN_PROB, ExpectedTree

# For each kind of tie, the candidate's relatives with whom it is measured.
_FAMILIES = {
    "words": ("with its descendants", "with its later replies", "of my replies", "with its parent"),
    "name": ("with its descendants",),
    "quote": ("with its descendants", "with its parent"),
}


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
            self._context,
        ):
            yield group()
        yield self.ties(_FAMILIES)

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
        return self.in_family(
            {
                "sureness": self.tree.best_prob,
                "reply count": log_scale(self.tree.reply_count),
                "greetings": self.context.post_features["greets anyone"],
                "words with siblings": self.with_siblings("words"),
            }
        )

    def with_siblings(self, tie: str) -> Values:
        """Measure each post's ties to the other replies to its parent."""
        parents = self.tree.parents
        return np.asarray(np.sqrt((self.context.ties[tie] @ parents).multiply(parents).sum(axis=1)))

    def in_family(self, marks: Features) -> Features:
        """Return the values that the candidate, its parent and its other replies have."""
        tree, features = self.tree, {}
        own_link = self.probs * (self.probs > MIN_PROB)
        for name, mark in marks.items():
            features[f"its {name}"] = mark[self.candidates]
            features[f"its parent's {name}"] = (tree.parents @ mark)[self.candidates]
            others = (tree.children @ mark)[self.candidates] - own_link * mark[:, None]
            features[f"its replies' {name}"] = log_scale(others)
        return features

    def _other_replies(self) -> Features:
        """Count the other replies to the candidate and to its speaker."""
        candidates, probs, size = self.candidates, self.probs, len(self.rows)
        earlier, later = sums_around(candidates, probs)
        own_earlier, own_later = sums_around(self.me * size + candidates, probs)
        return {
            "earlier replies": log_scale(earlier),
            "later replies": log_scale(later),
            "I answered it already": own_earlier.clip(max=2),
            "I answer it later": own_later.clip(max=2),
            "I answer its speaker": log_scale(sums_of_others(self.me * size + self.them, probs)),
        }

    def _dialogue(self) -> Features:
        tree, candidates, child, me, them = self.tree, self.candidates, self.child, self.me, self.them
        spoke = self.speakers.matrix
        answers, answered_by = tree.links @ spoke, tree.children @ spoke
        continued_by = tree.ancestors.T.tocsr() @ spoke
        is_sibling = gather_rows(tree.links, self.its_parent)
        my_others_below = gather(continued_by, candidates, me) - gather_rows(tree.ancestors, candidates)
        return {
            "answers me": gather(answers, candidates, me),
            "answers my previous": gather(tree.parents, candidates, self.speakers.previous[child]),
            "its parent answers me": gather(answers, self.its_parent, me) * self.its_parent_prob,
            "its parent is my candidate": is_sibling * self.its_parent_prob,
            "I am above it": gather(tree.ancestors @ spoke, candidates, me),
            "I am below it": log_scale(my_others_below),
            "its speaker answers this": gather_rows(answered_by, them),
            "its speaker is below this": gather_rows(continued_by, them).clip(max=3),
        }

    def _branch(self) -> Features:
        """Describe the candidate's branch. One session's replies go to the same branch or to a later one."""
        tree, candidates, child, position = self.tree, self.candidates, self.child, self.threads.position
        branches = tree.branches
        start = branches @ position.astype(np.float32) / branches.sum(axis=1).clip(MIN_PROB)
        its_start = np.where(position[candidates] == 0, position[child], start[candidates])
        features = {
            "branch start": log_scale(its_start),
            "branch age": log_scale(position[child] - its_start),
        }
        for name, neighbours in (("previous", self.speakers.previous), ("next", self.speakers.next)):
            other = neighbours[child]
            is_shared = gather(branches, candidates, tree.best_branch[other]) * tree.best_branch_prob[other]
            lies_after = np.tanh((its_start - start[other]) / (position[child] / 8 + 1))
            features[f"branch of own {name}"] = is_shared * (other != child)
            features[f"branch after own {name}"] = lies_after * (other != child)
        return features

    def ties(self, families: Mapping[str, Iterable[str]]) -> Features:
        """Measure the comment's ties to the candidate's family, and those of its replies to the candidate."""
        tree, features = self.tree, Features()

        def measure(tie: csr_array, family: str) -> Values:
            match family:
                case "with its parent":
                    return gather_rows(tie, self.its_parent) * self.its_parent_prob
                case "with its replies":
                    factors = tie, tree.parents
                case "with its descendants":
                    factors = tie, tree.ancestors
                case "with its later replies":
                    factors = tie.T.tocsr(), tree.parents
                case _:
                    factors = tree.children, tie
            return gather_product(*factors, self.candidates)

        for name, tie in self.context.ties.items():
            features |= {f"{name} {family}": np.sqrt(measure(tie, family)) for family in families[name]}
        return features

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
            (with_replies,) = cosines({"me": vectors}, "its replies", replies, candidates).values()
            with_others = with_replies - own_link * vectors.any(axis=1, keepdims=True)
            found["me and its other replies"] = with_others / (other_replies + 0.5)
            features |= {f"{space}: {name}": cosine for name, cosine in found.items()}
        return features
