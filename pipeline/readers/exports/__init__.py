"""List every format that is neither a table nor a dataset. To add one, add its module's `FORMAT`."""

from collections.abc import Sequence
from importlib import import_module

from replytree.pipeline.readers.exports import convokit, disqus, json_files, livejournal, pages, wxr
from replytree.pipeline.readers.formats import Format, signature

# A file has the first format that recognises it.
FORMATS: Sequence[Format] = (
    Format("WARC", signature(r"\AWARC/\d"), lambda *given: import_module(f"{__name__}.warc").read(*given)),
    wxr.FORMAT,
    disqus.FORMAT,
    livejournal.FORMAT,
    convokit.FORMAT,
    *json_files.FORMATS,
    pages.FORMAT,
)
