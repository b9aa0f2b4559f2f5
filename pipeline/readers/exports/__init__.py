"""List every format that is neither a table nor a dataset. To add one, add its module's `FORMAT`."""

from collections.abc import Sequence

from replytree.pipeline.readers.exports import (
    blogger,
    convokit,
    disqus,
    har,
    json_files,
    livejournal,
    mbox,
    pages,
    pushshift,
    slack,
    stackexchange,
    staticman,
    warc,
    wxr,
)
from replytree.pipeline.readers.formats import Format, RecordFormat

# A file has the first format that recognises it.
FORMATS: Sequence[Format | RecordFormat] = (
    warc.FORMAT,
    har.FORMAT,
    wxr.FORMAT,
    disqus.FORMAT,
    livejournal.FORMAT,
    blogger.FORMAT,
    stackexchange.FORMAT,
    mbox.FORMAT,
    convokit.FORMAT,
    slack.FORMAT,
    staticman.FORMAT,
    pushshift.FORMAT,
    *json_files.FORMATS,
    pages.FORMAT,
)
