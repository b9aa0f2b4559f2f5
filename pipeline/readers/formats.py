"""Define what an export format declares. `exports.FORMATS` lists the formats."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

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
    thread once, whole and root first; the caller repairs, orders and counts the posts.
    """

    name: str
    recognises: Callable[[Input], bool]
    read: Callable[[Sequence[Input], ReadOptions, ImportReport], Iterator[Thread]]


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
