"""Choose a chat message's conversation first, and then its parent in that conversation."""

import numpy as np

from replytree.model.default.candidates import Candidates
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.conversation import Conversations, chance_of_others

_CHAT_SHARE = 0.25
# Opening a conversation by mistake spoils two, so it needs better odds.
_NEW_CONVERSATION_WEIGHT = 0.7


def disentangled(context: FeatureContext, ranking: Candidates, width: int) -> Candidates:
    """Put the likeliest parent of each chat message's likeliest conversation first.

    Likely parents in one conversation would otherwise lose to one that is a little likelier elsewhere.
    Only the first `width` candidates count, so that the choice does not depend on how many are wanted.
    """
    rows = np.flatnonzero(context.quick_share >= _CHAT_SHARE)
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
