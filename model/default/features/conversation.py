"""Features of a candidate's conversation: all that lies below its top-level ancestor in the best tree."""

import numpy as np

from replytree.model.constraints import ancestors_at
from replytree.model.default.arrays import Features, Values, log_scale
from replytree.model.default.candidates import Candidates
from replytree.model.default.features.context import FeatureContext, elapsed
from replytree.model.default.features.groups import Groups
from replytree.model.threads import Rows
from replytree.trees import depths


class Conversations:
    def __init__(self, context: FeatureContext, ranking: Candidates) -> None:
        self.context, self.ranking = context, ranking
        parents = np.where(context.threads.position > 0, ranking.parents[:, 0], -1)
        self.groups = Groups(ancestors_at(parents, depths(parents), 1))

    def pair_features(self) -> Features:
        groups, candidates, minutes = self.groups, self.ranking.parents, self.context.minutes
        speaker, child = self.context.speakers.of_row, np.arange(len(candidates))[:, None]
        start = groups.of_row[candidates]
        latest = groups.latest_before(start, np.maximum(child, candidates + 1))
        mine = self._own_latest(start)
        features = {
            "chance of its conversation": chance_of_others(start, self.ranking.probs),
            "chance of its speaker": chance_of_others(speaker[candidates], self.ranking.probs),
            "posts since in conversation": log_scale(groups.turn[latest] - groups.turn[candidates]),
            "posts in conversation": log_scale(groups.turn[latest]),
            "age of conversation": elapsed(minutes[child] - minutes[start]),
            "conversation idle for": elapsed(minutes[child] - minutes[latest]),
            "distance of conversation": log_scale(child - latest),
            "own latest in conversation": candidates == mine,
            "after own latest in conversation": (candidates > mine) & (mine >= 0),
            "distance of own latest in conversation": log_scale(child - mine) * (mine >= 0),
            "I began its conversation": speaker[start] == speaker[child],
            "its speaker began its conversation": speaker[start] == speaker[candidates],
        }
        is_comment = self.context.threads.position[candidates] > 0
        return {name: values * is_comment for name, values in features.items()}

    def reply_features(self) -> Features:
        """Describe the conversation of the writer's previous post."""
        groups, speakers = self.groups, self.context.speakers
        previous, rows = speakers.previous, np.arange(len(speakers.previous))
        start, following = groups.of_row[previous], groups.next[previous]
        features = {
            "began own last conversation": speakers.of_row[start] == speakers.of_row,
            "size of own last conversation": log_scale(groups.posts_before(start, rows)),
            "own previous ends its conversation": (following == previous) | (following >= rows),
        }
        return {name: values * (previous < rows) for name, values in features.items()}

    def _own_latest(self, start: Rows) -> Rows:
        """Return the writer's latest earlier post in each of these conversations, or -1."""
        speaker, size = self.context.speakers.of_row, len(start)
        rows = np.arange(size)
        posts = np.sort(np.append((speaker * size + self.groups.of_row) * size + rows, -1))
        wanted = speaker[:, None] * size + start
        keys, latest = np.divmod(posts, size)
        entries = np.searchsorted(posts, wanted * size + rows[:, None]) - 1
        return np.where(keys[entries] == wanted, latest[entries], -1)


def chance_of_others(groups: Rows, probs: Values) -> Values:
    """Sum the probabilities of a row's other candidates in each one's group."""
    small = groups.astype(np.int32)
    return np.asarray(np.einsum("rck,rk->rc", small[:, :, None] == small[:, None], probs) - probs)
