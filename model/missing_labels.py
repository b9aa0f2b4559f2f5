"""Recognise sites whose labels are missing not at random, because they omit links to the root."""

import numpy as np
from numpy.typing import NDArray

from replytree.model.threads import Floats, Rows, Threads

# A site that omits links to the root still has a few, from imports, moved posts and quotes.
_STRAY_SHARE = 0.005
_TOLERANCE = 0.02
_RATES = np.linspace(0.002, 0.998, 250)


def omits_root_links(threads: Threads, parents: Rows) -> NDArray[np.bool_]:
    """Return, for each thread, whether its site leaves replies to the root unlabelled more often than others.

    Discourse and most chats do. A sample of labels does not, however sparse, if some are links to the root.
    """
    site_of_thread = _sites(threads)
    site, is_labelled = site_of_thread[threads.thread_of_row], parents >= 0

    def count(rows: NDArray[np.bool_]) -> Floats:
        return np.bincount(site, rows, len(threads)).astype(np.float64)

    is_first, has_choice = threads.position == 1, threads.position > 1
    labelled, unlabelled = count(has_choice & is_labelled), count(has_choice & ~is_labelled)
    to_root = count(has_choice & (parents == threads.root_of_row))
    # A first comment always answers the root, so those show how often such a link is stored.
    firsts, stored = count(is_first), count(is_first & is_labelled)
    expected = firsts * labelled / (labelled + unlabelled).clip(1)
    is_rare = (stored < expected / 2) & (stored < expected - 3 * np.sqrt(expected))
    is_consistent = to_root <= stored / firsts.clip(1) * (to_root + unlabelled) * 1.5 + _TOLERANCE * labelled
    omits = (to_root <= _STRAY_SHARE * labelled) | is_rare & is_consistent
    return np.asarray((omits & (labelled > 0) & (unlabelled > _TOLERANCE * labelled))[site_of_thread])


def root_probs_if_unlabelled(threads: Threads, parents: Rows, root_probs: Floats) -> Floats:
    """Revise each row's probability of answering the root, given that the site stored no link for it.

    How often each site stores a link to the root, and any other link, is estimated by maximum likelihood.
    """
    site, revised = _sites(threads)[threads.thread_of_row], np.ones(len(parents))
    probs = root_probs.clip(1e-3, 1 - 1e-3)
    for number in np.unique(site):
        rows = np.flatnonzero((site == number) & (threads.position > 1))
        is_labelled, to_root = parents[rows] >= 0, parents[rows] == threads.root_of_row[rows]
        root_rate = min(to_root.sum() / max(probs[rows].sum(), 1), 0.5)
        unlabelled, others = probs[rows[~is_labelled]], (is_labelled & ~to_root).sum()
        likelihoods = [
            others * np.log(rate) + np.log(unlabelled * (1 - root_rate) + (1 - unlabelled) * (1 - rate)).sum()
            for rate in _RATES
        ]
        as_root = probs[rows] * (1 - root_rate)
        revised[rows] = as_root / (as_root + (1 - probs[rows]) * (1 - _RATES[np.argmax(likelihoods)]))
    return revised


def _sites(threads: Threads) -> Rows:
    return np.asarray(threads.site.fill_null("").dictionary_encode().indices.to_numpy(), np.int64)
