"""Work on trees as arrays, where `parents[row]` is the parent's row, or -1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def depths(parents: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Return the number of links above each row, or -1 for a row on or below a cycle."""
    depth, above = (parents >= 0).astype(np.int64), parents.astype(np.int64)
    # Each round doubles the distance climbed.
    for _ in range(len(parents).bit_length() + 1):
        climbing = np.flatnonzero(above >= 0)
        if not len(climbing):
            break
        depth[climbing] += depth[above[climbing]]
        above[climbing] = above[above[climbing]]
    return np.where(above >= 0, -1, depth)


def on_cycles(parents: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Return the rows that are their own ancestors."""
    rows: NDArray[Any] = np.flatnonzero(depths(parents) < 0)
    while len(above := np.unique(parents[rows])) < len(rows):
        rows = above
    return rows
