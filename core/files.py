"""Write outputs so that they appear whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from replytree.errors import UsageError

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a hidden path to write a file or folder at; it becomes `target` if the block succeeds.

    A folder that exists gets the draft's files instead, as it may be a mount point or the working folder.
    """
    target = target.expanduser().resolve()
    home = target if target.is_dir() else target.parent
    home.mkdir(parents=True, exist_ok=True)
    _remove_dead_drafts(target)
    draft = home / f".{target.name}.{os.getpid()}.tmp"
    try:
        yield draft
        if draft.is_file():
            sync(draft)
        if draft.is_dir() and home == target:
            for entry in sorted(draft.iterdir()):
                entry.replace(target / entry.name)
        else:
            draft.replace(target)
    finally:
        remove_path(draft)


def _remove_dead_drafts(target: Path) -> None:
    """Remove the drafts of this target that killed processes have left in it or beside it."""
    pattern = re.compile(rf"\.{re.escape(target.name)}\.(\d{{1,9}})\.tmp")
    for folder in (target, target.parent):
        with suppress(OSError):
            for entry in folder.iterdir():
                if (found := pattern.fullmatch(entry.name)) and not _is_running(int(found[1])):
                    remove_path(entry)


def _is_running(process_id: int) -> bool:
    """Return whether another process has this id. In a container, each run may get the same one."""
    if process_id == os.getpid():
        return False
    try:
        # On Windows, this call would end the process.
        if os.name == "posix":
            os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Force a file to disk, so that a power cut after its rename cannot leave it empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def is_vacant(path: Path) -> bool:
    """Return whether a path is free, or a folder with only hidden files such as a killed run's draft."""
    return not path.exists() or (path.is_dir() and all(entry.name[0] == "." for entry in path.iterdir()))


def refuse_occupied(folder: Path, marker: str) -> None:
    """Refuse a path that holds anything, unless its `marker` file shows that the same command made it."""
    if not is_vacant(folder) and not (folder / marker).exists():
        raise UsageError(f"{folder} holds other data, which this would replace; choose a new folder")


def file_lock(path: Path) -> "BaseFileLock":
    """Return a lock that raises `TimeoutError` if it is held. The system frees it when a process dies."""
    # Imported late, as it loads asyncio, which commands that only read do not need.
    from filelock import FileLock

    return FileLock(path, blocking=False, thread_local=False)
