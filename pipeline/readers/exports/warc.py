"""Read web archives, whether `crawl --warc` or another crawler wrote them."""

from collections.abc import Iterator, Sequence

from replytree.pipeline.readers.formats import Format, any_of, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

# A .warc.zst may start with a skippable frame that holds its dictionary.
_DICTIONARY_FRAME = b"\x5d\x2a\x4d\x18"


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    # Imported late, since every table is tested against this format's signature.
    from replytree.pipeline.readers.exports.archives import read_archives
    from replytree.pipeline.readers.exports.warc_records import responses_in

    return read_archives(inputs, responses_in, options, report)


FORMAT = Format(
    "WARC", any_of(signature(r"\AWARC/\d"), lambda source: source.head[:4] == _DICTIONARY_FRAME), read
)
