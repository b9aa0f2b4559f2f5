"""List every format that is neither a table nor a dataset. To add one, add its module's `FORMAT`."""

from collections.abc import Sequence

from replytree.pipeline.readers.exports import convokit, disqus, json_files, livejournal, pages, warc, wxr
from replytree.pipeline.readers.formats import Format

# A file has the first format that recognises it.
FORMATS: Sequence[Format] = (
    warc.FORMAT,
    wxr.FORMAT,
    disqus.FORMAT,
    livejournal.FORMAT,
    convokit.FORMAT,
    *json_files.FORMATS,
    pages.FORMAT,
)
