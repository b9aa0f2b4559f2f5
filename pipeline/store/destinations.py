"""Check where an output may go. Every command asks before it starts work."""

import os
from collections.abc import Iterable
from pathlib import Path

from replytree.errors import ReplytreeError, UsageError
from replytree.pipeline.store.dataset import MANIFEST, is_dataset

WARC_FOLDER = "warc"
_OWN_FILES = (
    *(MANIFEST, "posts", "threads", ".crawl", WARC_FOLDER, "widgets", "sites.json", "sources.json"),
    *("pseudonym.key", "releases.arrow", "forgotten.json", "outputs.jsonl"),
)


def checked_output(output: str | Path, inputs: Iterable[object] = (), *, is_added_to: bool = False) -> Path:
    """Return the path, if it can be written without harm to the inputs or to any dataset.

    An output that `is_added_to` loses nothing, so it may hold an input or lie in one.
    """
    path = Path(output).expanduser()
    real = Path(os.path.realpath(path))
    if str(path) == "-" or (os.path.lexists(path) and not _is_file_or_folder(path, real)):
        raise UsageError(f"{path} is not a file or a folder; an output cannot go to a pipe or a device")
    for part in (real, *real.parents):
        if part.name in _OWN_FILES and is_dataset(part.parent):
            raise UsageError(f"{path} is among a dataset's own files; choose another output")
    for source in inputs if real.exists() else ():
        if isinstance(source, str | Path):
            _refuse_overlap(path, real, Path(source).expanduser(), is_added_to)
    folder = real if real.is_dir() else next(parent for parent in real.parents if parent.exists())
    if not folder.is_dir():
        raise UsageError(f"cannot write {path}: {folder} is a file")
    if not os.access(folder, os.W_OK):
        raise ReplytreeError(f"cannot write {path}: you may not write in {folder}")
    return path


def _is_file_or_folder(path: Path, real: Path) -> bool:
    """Return whether this is a file, a folder, or a link to where one can be made."""
    return path.is_file() or path.is_dir() or not (path.exists() or real.is_symlink())


def _refuse_overlap(output: Path, real: Path, source: Path, is_added_to: bool) -> None:
    read = Path(os.path.realpath(source))
    if read.exists() and read.samefile(real):
        raise UsageError(f"{output} is also the input; choose another output")
    if is_added_to:
        return
    if read.is_relative_to(real):
        raise UsageError(f"{output} holds the input; choose another output")
    # Of a dataset only its own files are read, but of another folder everything.
    if real.is_relative_to(read) and not is_dataset(read):
        raise UsageError(f"{output} exists, and is part of the input {source}; choose another output")
