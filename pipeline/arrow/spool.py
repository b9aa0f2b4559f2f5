"""Set tables aside until later, on disk once they outgrow a little memory."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from replytree.batch import Batch

_MEMORY_BYTES = 32 * 2**20

# Call it to get the table back.
Spooled = Callable[[], pa.Table]


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._bytes_held = 0

    def put(self, table: pa.Table) -> Spooled:
        if self._bytes_held <= _MEMORY_BYTES:
            self._bytes_held += table.nbytes
        if self._bytes_held <= _MEMORY_BYTES:
            return lambda: table
        start = self._file.seek(0, os.SEEK_END)
        with pa.ipc.new_stream(self._file, table.schema) as stream:
            stream.write_table(table)
        size = self._file.tell() - start
        return lambda: self._read(start, size)

    def put_batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Take in every batch now, and give them back one at a time."""
        spooled = [(self.put(batch.posts), self.put(batch.threads)) for batch in batches]
        return (Batch(posts(), threads()) for posts, threads in spooled)

    def _read(self, start: int, size: int) -> pa.Table:
        self._file.seek(start)
        return pa.ipc.open_stream(self._file.read(size)).read_all()


@contextmanager
def open_spool() -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
