"""Lemmy: the page shows "3 days ago", and a script has the exact times."""

import re

from replytree.parsers.dates import parse_time
from replytree.parsers.posts.reading import Reading
from replytree.parsers.posts.timestamps import Stamp
from replytree.parsers.tree.document import Document

# The script is JavaScript rather than JSON, and is many times the size of the rest of the page.
_ID_OR_TIME = re.compile(r'"comment":\{"id":(\d+)|"published(?:_at)?":"([^"]{19,40})"')


def amend(document: Document, reading: Reading) -> None:
    comment_id = ""
    for found in _ID_OR_TIME.finditer(document.html, max(document.html.find('"routeData"'), 0)):
        if found[2] and comment_id in reading.stamps:
            reading.stamps[comment_id] = Stamp(parse_time(found[2]))
        comment_id = found[1]
