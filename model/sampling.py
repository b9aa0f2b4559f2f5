"""Sample whole threads in a way that does not depend on the order in which they come."""

import numpy as np

from replytree.batch import Batch
from replytree.model.identity import fingerprints
from replytree.model.threads import Threads


def sampled(batch: Batch, most_posts: int) -> Batch:
    """Take threads in the order of their fingerprints, until they hold `most_posts`.

    The thread that crosses the limit stays, so sampling after each batch of a stream equals sampling once.
    """
    if len(batch.posts) <= most_posts:
        return batch
    order = np.argsort(fingerprints(Threads.flat(batch)), kind="stable")
    sizes = np.diff(batch.starts)[order]
    return batch.take(np.sort(order[np.cumsum(sizes) - sizes < most_posts]))
