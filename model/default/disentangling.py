"""Choose a chat message's conversation first, and then its parent in that conversation."""

import numpy as np

from replytree.model.default.candidates import Candidates
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.conversation import Conversations, chance_of_others
from replytree.model.text import Mask

# In a chat, at least this share of the posts follow one by the same speaker within so many minutes.
_CHAT_SHARE, _CHAT_MINUTES = 0.25, 2
# Opening a conversation by mistake spoils two, so it needs better odds.
_NEW_CONVERSATION_WEIGHT = 0.7


def disentangled(context: FeatureContext, ranking: Candidates, width: int) -> Candidates:
    """Put the likeliest parent of each chat message's likeliest conversation first.

    Likely parents in one conversation would otherwise lose to one that is a little likelier elsewhere.
    Only the first `width` candidates count, so that the choice does not depend on how many are wanted.
    """
    rows = np.flatnonzero(_is_chat(context))
    if not len(rows):
        return ranking
    parents, probs = ranking.parents[rows, :width], ranking.probs[rows, :width]
    conversation = Conversations(context, ranking).groups.of_row[parents]
    totals = probs + chance_of_others(conversation, probs)
    totals[context.threads.position[parents] == 0] *= _NEW_CONVERSATION_WEIGHT
    best = np.take_along_axis(conversation, totals.argmax(axis=1)[:, None], axis=1)
    columns = np.arange(ranking.parents.shape[1])
    is_chosen = columns == (conversation == best).argmax(axis=1)[:, None]
    order = np.tile(columns, (len(ranking.parents), 1))
    order[rows] = np.argsort(~is_chosen, axis=1, kind="stable")
    cells = np.arange(len(order))[:, None], order
    return Candidates(ranking.parents[cells], ranking.log_probs[cells])


def _is_chat(context: FeatureContext) -> Mask:
    threads, speakers, minutes = context.threads, context.speakers, context.minutes
    is_quick = (speakers.turn > 0) & (minutes - minutes[speakers.previous] <= _CHAT_MINUTES)
    shares = np.bincount(threads.thread_of_row, is_quick) / (threads.sizes + 20)
    return np.asarray((shares >= _CHAT_SHARE)[threads.thread_of_row])
