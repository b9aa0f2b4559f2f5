"""Read and write small JSON files that carry a format version."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from replytree.errors import DatasetError
from replytree.files import replacing

_FORMAT_VERSION = 1


class JsonFile(BaseModel):
    format_version: int = _FORMAT_VERSION

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file, or return the defaults if it is absent."""
        if not path.exists():
            return cls()
        try:
            if JsonFile.model_validate_json(content := path.read_bytes()).format_version > _FORMAT_VERSION:
                raise DatasetError(f"{path} was written by a newer replytree; upgrade to open it")
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise DatasetError(f"{path} is damaged; restore it from a backup, or delete it") from error

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=2) + "\n", "utf-8")
