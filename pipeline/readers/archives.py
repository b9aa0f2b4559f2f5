"""Unpack zip files and WACZ web archives, so that they can be read as folders."""

import shutil
import zipfile
import zlib
from pathlib import Path

from replytree.errors import InputError
from replytree.pipeline.readers.inputs import Input

# Text seldom shrinks a hundredfold. An archive that claims more is refused above this size.
_LARGEST_RATIO, _ALWAYS_ALLOWED_BYTES = 1000, 2**28
MOST_MEMBERS = 1_000_000


def is_archive(file: Input) -> bool:
    return file.head.startswith(b"PK\x03\x04")


def unpack(file: Input, scratch: Path) -> Path:
    """Unpack an archive into a new folder that is named after it. Of a WACZ, only the WARC files count."""
    folder = scratch / file.name
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = archive.infolist()
            if "datapackage.json" in archive.namelist():
                members = [each for each in members if each.filename.startswith("archive/")] or members
            size = sum(each.file_size for each in members)
            if len(members) > MOST_MEMBERS or size > max(
                _LARGEST_RATIO * file.path.stat().st_size, _ALWAYS_ALLOWED_BYTES
            ):
                raise InputError(
                    f"{file} unpacks to {len(members):,} files and {size >> 20:,} MB, which is past the "
                    "limit; unpack it yourself, and give the folder"
                )
            if size > shutil.disk_usage(scratch).free:
                raise InputError(
                    f"{file} unpacks to {size >> 20:,} MB; set TMPDIR to a disk with that much room"
                )
            # This drops `..` and leading slashes from names, and makes no links.
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, RuntimeError, NotImplementedError, EOFError, zlib.error) as error:
        raise InputError(f"{file} is an archive that cannot be unpacked ({error})") from error
    return folder
