"""Define what an export format declares. `exports.FORMATS` lists the formats."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from replytree.batch import Batch
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import Record
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

JSON_START = r"\A\s*[\[{]"
XML_PROLOG = r"\A(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\])?\s*>)*+"


@dataclass(frozen=True)
class Format:
    """A format has a name, a test that recognises its files and a function that reads them.

    `recognises` judges from `Input.head`, and is offered a folder before the files in it.
    `read` gets all the inputs of its format at once, since a thread may span files. It yields each
    thread once, whole and root first; the caller repairs, orders and counts the posts. It may yield
    finished batches instead.
    """

    name: str
    recognises: Callable[[Input], bool]
    read: Callable[[Sequence[Input], ReadOptions, ImportReport], Iterator[Thread | Batch]]
    # Each file is a whole copy, so `read` yields a thread once for each file that has it.
    holds_copies: bool = False


def _named_folder(source: Input, top: Path | None) -> Path:
    return source.path.parent if top else source.path


@dataclass(frozen=True, eq=False)
class RecordFormat:
    """A record format is one whose posts are read as the rows of a table, by a mapping or by inference.

    `records` gets all the inputs of one site at once. `owner` gives the file or folder that names an
    input's site, from the input and the folder that the user named, if any.
    """

    name: str
    recognises: Callable[[Input], bool]
    records: Callable[[Sequence[Input], ReadOptions, ImportReport], Iterator[Record]]
    mapping: FieldMapping | None
    owner: Callable[[Input, Path | None], Path] = _named_folder
    # Each record is a row as it stands, with no record or list in it.
    is_flat: bool = False


def signature(*patterns: str) -> Callable[[Input], bool]:
    """Return a test of whether the start of a file matches every one of the patterns."""

    def recognises(source: Input) -> bool:
        head = source.head_text(None)
        return all(re.search(pattern, head, re.DOTALL) for pattern in patterns)

    return recognises


def json_signature(*keys: str) -> Callable[[Input], bool]:
    """Return a test of whether a file is JSON with all these keys near its start. Each key is a pattern."""
    return signature(JSON_START, *(rf'"(?:{key})"\s*:' for key in keys))


def any_of(*tests: Callable[[Input], bool]) -> Callable[[Input], bool]:
    return lambda source: any(test(source) for test in tests)
