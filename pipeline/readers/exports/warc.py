"""Read web archives, whether `crawl --warc` or another crawler wrote them."""

from collections.abc import Iterator, Sequence

from replytree.pipeline.readers.formats import Format, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    # Imported late, since every table is tested against this format's signature.
    from replytree.pipeline.readers.exports import archives

    return archives.read(inputs, options, report)


FORMAT = Format("WARC", signature(r"\AWARC/\d"), read)
