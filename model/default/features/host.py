"""Signs that a speaker is the page's host, who answers comments and seldom the article."""

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, gather, log_scale
from replytree.model.default.features.speakers import Speakers
from replytree.model.text import Mask
from replytree.model.threads import Floats, Threads

_STAFF_NAME = (
    r"(?i)admin|moderat|staff|support|team\b|edit[oe]|reda[ckz]|webmaster|админ|модерат|редак|管理|博主|مدیر"
)


def host_features(threads: Threads, speakers: Speakers, likeness: csr_array, named: csr_array) -> Features:
    """Compute each post's signs. `named` is posts by the speakers whom they name."""
    speaker, mentions = speakers.of_row, named.tocoo()
    is_by_other = speaker[mentions.row] != mentions.col

    def times_named(is_counted: Mask) -> Floats:
        return np.bincount(mentions.col, mentions.data * is_counted, len(speaker))[speaker].astype(np.float64)

    is_staff = pc.match_substring_regex(threads.author_name, _STAFF_NAME).fill_null(False)
    return {
        "named like the root's author": gather(likeness, speaker, threads.root_of_row),
        "named before speaking": log_scale(4 * times_named(mentions.row < mentions.col)),
        "named per post": log_scale(4 * times_named(is_by_other) / speakers.post_count),
        "named like staff": is_staff.to_numpy(zero_copy_only=False),
    }
