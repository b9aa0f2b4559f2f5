"""Find what may not be trained on: sites that signal against it, and the splits that an input gives."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Mask, as_text, is_among


def refusing_sites(threads: pa.Table, permitted: Collection[str] = ()) -> set[str]:
    """Return the sites, not `permitted`, with any refusing thread, as older ones may predate the signal."""
    refusing = set(threads["site"].filter(threads["training_refused"]).to_pylist())
    return refusing.difference([permitted] if isinstance(permitted, str) else permitted)


def in_split(batch: Batch, *names: str) -> Mask:
    """Return, for each thread, whether any of its rows has one of these as its `split`."""
    if "split" not in batch.posts.column_names:
        return np.zeros(len(batch), bool)
    splits = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(batch.posts["split"])))
    return batch.any_by_thread(is_among(splits, names))
