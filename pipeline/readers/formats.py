"""What a reader of one kind of export provides. `exports.FORMATS` lists them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread


@dataclass(frozen=True)
class Format:
    """`recognises` judges from `Input.head`, and is offered a folder before the files in it.

    `read` gets all the inputs of its format at once, since a thread may span files. It yields each
    thread once, whole and root first; the caller repairs, orders and counts the posts.
    """

    name: str
    recognises: Callable[[Input], bool]
    read: Callable[[Sequence[Input], ReadOptions, ImportReport], Iterator[Thread]]
