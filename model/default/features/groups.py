"""Index rows by a key, such as their speaker or their conversation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.arrays import run_starts
from replytree.model.threads import Rows


class Groups:
    """Indexes the rows that have the same keys. A group is numbered by its first row.

    Attributes:
        turn: how many earlier rows each row's group has.
        previous, next: each row's neighbours in its group, or the row itself where it has none.
    """

    def __init__(self, *keys: NDArray[Any]) -> None:
        rows, order = np.arange(len(keys[0])), np.lexsort(keys)
        is_first = run_starts(*(key[order] for key in keys))
        first = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        self.of_row, self.turn, self.previous, self.next = np.empty((4, len(rows)), np.int64)
        self.of_row[order], self.turn[order] = order[first], rows - first
        self.previous[order] = np.where(is_first, order, np.roll(order, 1))
        self.next[order] = np.where(np.roll(is_first, -1), order, np.roll(order, -1))
        self.post_count = np.bincount(self.of_row)[self.of_row]
        self._sorted_posts = np.sort(self.of_row * len(rows) + rows)
        self._sorted_rows = self._sorted_posts % max(len(rows), 1)
        self._rank = np.searchsorted(self._sorted_posts, self.of_row * len(rows) + rows)

    def latest_before(self, groups: Rows, rows: Rows) -> Rows:
        """Return each group's last row before each row. The group must have one."""
        return self._sorted_rows[self._posts_below(groups, rows) - 1]

    def first_after(self, groups: Rows, rows: Rows) -> Rows:
        """Return each group's first row after each row. The group must have one."""
        return self._sorted_rows[self._posts_below(groups, rows + 1)]

    def posts_before(self, groups: Rows, rows: Rows) -> Rows:
        """Count each group's rows before each row."""
        return self._posts_below(groups, rows) - self._rank[groups]

    def _posts_below(self, groups: Rows, rows: Rows) -> Rows:
        return np.searchsorted(self._sorted_posts, groups * len(self.of_row) + rows)
