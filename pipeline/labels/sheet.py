"""Draw a random sample of predicted comments for the user to label."""

import heapq
from pathlib import Path
from textwrap import shorten

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.pipeline.store import checked_output
from replytree.pipeline.writers.tables import require_table_path, write_table

# A spreadsheet cell holds 32,767 characters.
_CONTEXT_POSTS = 60
_CONTEXT_WIDTH = 400
_TEXT_WIDTH = 4000
_COLUMNS = ["site", "thread_id", "post_id", "true_parent", "author", "text", "earlier_posts"]


class LabelSheet:
    """Draws `size` comments evenly from the batches offered. It hides the predictions, which would sway."""

    def __init__(self, path: Path, size: int, random_state: int = 0) -> None:
        require_table_path(path := checked_output(path))
        if path.exists():
            raise UsageError(f"{path} exists and may hold your labels; move it, or choose another --sheet")
        self.path = path
        self._size = size
        self._random = np.random.default_rng(random_state)
        self._drawn: list[tuple[float, list[str | None]]] = []

    def __len__(self) -> int:
        return len(self._drawn)

    def offer(self, batch: Batch) -> None:
        posts = batch.posts
        rows = np.flatnonzero(posts["predicted_by"].is_valid().to_numpy() & ~posts["deleted"].to_numpy())
        tickets = self._random.random(len(rows))
        fresh = [(tickets[each], _sheet_row(batch, rows[each])) for each in np.argsort(tickets)[: self._size]]
        self._drawn = heapq.nsmallest(self._size, self._drawn + fresh, key=lambda drawn: drawn[0])

    def write(self) -> None:
        rows = [dict(zip(_COLUMNS, row, strict=True)) for _, row in self._drawn]
        write_table(pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(_COLUMNS, pa.string()))), self.path)


def _sheet_row(batch: Batch, row: int) -> list[str | None]:
    root = int(batch.starts[batch.thread_of_row[row]])
    shown = [root, *range(max(root + 1, row - _CONTEXT_POSTS), row + 1)]
    *earlier, post = (
        batch.posts.select(["site", "thread_id", "post_id", "author", "title", "text"])
        .take(shown)
        .to_pylist()
    )
    context = (
        f"[{each['post_id']}] {each['author'] or 'anonymous'}: "
        + shorten(f"{each['title'] or ''} {each['text'] or ''}"[: 2 * _CONTEXT_WIDTH], _CONTEXT_WIDTH)
        for each in earlier
    )
    text = (post["text"] or "")[:_TEXT_WIDTH]
    return [post["site"], post["thread_id"], post["post_id"], None, post["author"], text, "\n".join(context)]
