"""Draw a random sample of predicted comments for the user to label."""

import heapq
from pathlib import Path

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.pipeline.labels.stored import is_predicted
from replytree.pipeline.store import checked_output
from replytree.pipeline.writers.tables import require_table_path, write_table

_CONTEXT_POSTS = 60
# A cell of about a thousand characters can still be read on a screen.
_POSTS_IN_CELL = 4
_CONTEXT_WIDTH = 220
_TEXT_WIDTH = 1000
_COLUMNS = [
    *("site", "thread_id", "post_id", "true_parent", "author", "text", "earlier_posts"),
    *(f"earlier_posts_{number + 1}" for number in range(1, _CONTEXT_POSTS // _POSTS_IN_CELL)),
    "url",
]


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
        rows = np.flatnonzero(is_predicted(batch) & ~posts["deleted"].to_numpy())
        keys = self._random.random(len(rows))
        fresh = [(keys[each], _sheet_row(batch, rows[each])) for each in np.argsort(keys)[: self._size]]
        self._drawn = heapq.nsmallest(self._size, self._drawn + fresh, key=lambda drawn: drawn[0])

    def write(self) -> None:
        rows = [dict(zip(_COLUMNS, row, strict=True)) for _, row in self._drawn]
        write_table(pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(_COLUMNS, pa.string()))), self.path)


def _sheet_row(batch: Batch, row: int) -> list[str | None]:
    root = int(batch.starts[batch.thread_of_row[row]])
    # The root, which is the commonest parent, and then the nearest posts.
    shown = [root, *range(row - 1, root, -1)][:_CONTEXT_POSTS]
    post, *earlier = (
        batch.posts.select(["site", "thread_id", "post_id", "author", "title", "text", "url"])
        .take([row, *shown])
        .to_pylist()
    )
    lines = [
        f"[{each['post_id']}] "
        + _cut(f"{each['author'] or 'anonymous'}: {each['title'] or ''} {each['text'] or ''}", _CONTEXT_WIDTH)
        for each in earlier
    ]
    cells = [lines[start : start + _POSTS_IN_CELL] for start in range(0, _CONTEXT_POSTS, _POSTS_IN_CELL)]
    return [
        *(post["site"], post["thread_id"], post["post_id"], None, post["author"]),
        _cut(post["text"] or "", _TEXT_WIDTH),
        *("\n".join(cell) or None for cell in cells),
        post["url"],
    ]


def _cut(text: str, width: int) -> str:
    text = " ".join(text[: 4 * width].split())
    return text if len(text) <= width else text[: width - 3] + "..."
