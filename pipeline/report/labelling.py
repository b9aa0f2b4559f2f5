"""Choose the comments that the report offers for labelling."""

import numpy as np

from replytree.pipeline.report.predictions import SamplePredictions

SAMPLE_SIZE = 300
_FEWEST_UNLINKED = 0.05


def comments_to_label(sample: SamplePredictions, shown_threads: list[int]) -> dict[str, list[list[int]]]:
    """Return a random sample and the least certain links, each as an index of `shown_threads` and a position.

    The two come from different threads, since a thread that is trained on can no longer be scored.
    """
    flat, random = sample.flat, np.random.default_rng(0)
    index_of_thread = np.full(len(flat), -1)
    index_of_thread[shown_threads] = np.arange(len(shown_threads))
    is_offered = (index_of_thread[flat.thread_of_row] >= 0) & (flat.position > 0)
    is_offered &= ~sample.batch.posts["deleted"].to_numpy()
    # Where the site shows nearly every link, its few gaps are no sample of anything.
    if (is_offered & ~sample.has_true_link).sum() >= _FEWEST_UNLINKED * is_offered.sum():
        is_offered &= ~sample.has_true_link

    unseen = random.permutation(
        np.unique(flat.thread_of_row[is_offered & ~sample.was_trained_on[flat.thread_of_row]])
    )
    is_held_out = np.isin(flat.thread_of_row, unseen[: (len(unseen) + 1) // 2])
    # A lone thread has to serve for both.
    may_teach = is_offered & ~is_held_out if (is_offered & ~is_held_out).any() else is_offered
    at_random = random.permutation(np.flatnonzero(is_offered & is_held_out))
    at_random = at_random[: SAMPLE_SIZE if len(unseen) > 1 else min(SAMPLE_SIZE, (len(at_random) + 1) // 2)]
    others = np.setdiff1d(np.flatnonzero(may_teach & (flat.position > 1)), at_random)
    uncertain = others[np.argsort(sample.prediction.confidence[others], kind="stable")[:SAMPLE_SIZE]]
    return {
        name: np.column_stack([index_of_thread[flat.thread_of_row[rows]], flat.position[rows]]).tolist()
        for name, rows in {"random": at_random, "uncertain": uncertain}.items()
    }
