"""Read Lemmy's exact times from its script, as the page shows only "3 days ago"."""

import re

from replytree.parsers.dates import parse_time
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.timestamps import Timestamp
from replytree.parsers.tree.document import Document

# The script is JavaScript rather than JSON, and is many times the size of the rest of the page.
_ID_OR_TIME = re.compile(r'"comment":\{"id":(\d+)|"published(?:_at)?":"([^"]{19,40})"')


def amend(document: Document, extraction: Extraction) -> None:
    comment_id = ""
    for found in _ID_OR_TIME.finditer(document.html, max(document.html.find('"routeData"'), 0)):
        if found[2] and comment_id in extraction.stamps:
            extraction.stamps[comment_id] = Timestamp(parse_time(found[2]))
        comment_id = found[1]
