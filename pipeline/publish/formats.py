"""Write a release's data: its posts in one format, and dialogues in any number of others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import pyarrow as pa

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.model.flatten import flatten_batch
from replytree.model.threads import labels
from replytree.pipeline.privacy.aliases import with_aliases
from replytree.pipeline.publish.convokit import ConvoKitWriter
from replytree.pipeline.publish.dialogues import DIALOGUE_NEEDS, Dialogues, Limits
from replytree.pipeline.selection.options import split_words
from replytree.pipeline.writers.tables import write_table
from replytree.schema import OBSERVATION_COLUMNS

# Each format of posts, with the ending of its tables and of any dialogues beside them.
# `datasets` reads all configurations of a dataset as one kind of file.
_POST_FORMATS = {
    "parquet": "parquet",
    "jsonl": "jsonl",
    "csv": "csv",
    "convokit": "jsonl",
    "benchmark": "parquet",
}
FORMATS = (*_POST_FORMATS, *DIALOGUE_NEEDS)
# When this much waits in memory, the largest part of it is written as a file.
_BUFFER_BYTES = 64 * 2**20


def parse_formats(given: str | Collection[str]) -> list[str]:
    """Check a list of formats, and put that of the posts first."""
    formats = list(dict.fromkeys(name.lower() for name in split_words("format", given)))
    for name in formats or [""]:
        if name not in FORMATS:
            raise UsageError(f"{name!r} is not a format; choose from {', '.join(FORMATS)}")
    if len(of_posts := [name for name in formats if name in _POST_FORMATS]) > 1:
        raise UsageError(f"{' and '.join(of_posts)} hold the same posts; a release takes one of them")
    if "csv" in formats and len(formats) > 1:
        raise UsageError("CSV cannot hold lists of messages; publish them with parquet or jsonl")
    return sorted(formats, key=lambda name: name not in _POST_FORMATS)


class DataWriter:
    """Writes tables in the Hugging Face layout. The first table goes in `data/`, and loads by default."""

    def __init__(
        self,
        folder: Path,
        formats: Sequence[str],
        limits: Limits,
        kept_columns: Sequence[str],
        has_pseudonyms: bool,
    ) -> None:
        self.folder, self._limits, self._kept_columns = folder, limits, kept_columns
        self._has_pseudonyms, self._first = has_pseudonyms, formats[0]
        self._dialogues = [name for name in formats if name in DIALOGUE_NEEDS]
        self._convokit = ConvoKitWriter(folder) if self._first == "convokit" else None
        self.suffix = _POST_FORMATS.get(self._first, "jsonl")
        # Rows by table and split.
        self.rows: Counter[tuple[str, str]] = Counter()
        self._schemas: dict[str, pa.Schema] = {}
        self._buffers: dict[tuple[str, str], list[pa.Table]] = defaultdict(list)
        self._bytes: Counter[tuple[str, str]] = Counter()
        self._files: Counter[tuple[str, str]] = Counter()

    @property
    def schemas(self) -> dict[str, pa.Schema]:
        """Return the schema of each table that has rows, in the order of the formats."""
        order = ["posts", "threads", "answers", *self._dialogues]
        return {table: self._schemas[table] for table in order if table in self._schemas}

    def usable(self, batch: Batch) -> Batch:
        """Return the threads that can be written, which for a benchmark are those with an answer."""
        return batch.take(batch.any_by_thread(labels(batch) >= 0)) if self._first == "benchmark" else batch

    def add(self, batch: Batch, split: str) -> None:
        if self._convokit:
            self._convokit.add(batch, split)
            self.rows["utterances", split] += len(batch.posts)
        elif self._first == "benchmark":
            answers = batch.posts.select(["site", "thread_id", "post_id", "parent_id", "parent_source"])
            self._put("posts", split, flatten_batch(batch).posts)
            self._put("answers", split, answers.filter(labels(batch) >= 0))
        elif self._first in _POST_FORMATS:
            self._put("posts", split, batch.posts)
            self._put("threads", split, batch.threads.drop_columns(list(OBSERVATION_COLUMNS)))
        if self._dialogues:
            readable = with_aliases(batch) if self._has_pseudonyms else batch
            dialogues = Dialogues(readable, self._limits, self._kept_columns)
            for name in self._dialogues:
                for rows in dialogues.tables(name):
                    self._put(name, split, rows)

    def finish(self) -> None:
        for table, split in list(self._buffers):
            self._write(table, split)
        if self._convokit:
            self._convokit.finish()

    def pattern(self, table: str, split: str = "*") -> str:
        folder = "data" if table in ("posts", self._first) else table
        return f"{folder}/{split}-*.{self.suffix}"

    def _put(self, table: str, split: str, rows: pa.Table) -> None:
        if len(rows):
            self._schemas[table] = rows.schema
            self.rows[table, split] += len(rows)
            self._buffers[table, split].append(rows)
            self._bytes[table, split] += rows.nbytes
            if self._bytes.total() >= _BUFFER_BYTES:
                self._write(*self._bytes.most_common(1)[0][0])

    def _write(self, table: str, split: str) -> None:
        path = self.folder / self.pattern(table, split).replace("*", f"{self._files[table, split]:05}")
        write_table(pa.concat_tables(self._buffers.pop((table, split))), path)
        self._files[table, split] += 1
        del self._bytes[table, split]
