"""Read a page that holds one message, as those of mail archives and old threaded boards do."""

import re
from datetime import datetime, tzinfo

from replytree.parsers.dates import resolve_dates
from replytree.parsers.dates.written import find_date
from replytree.parsers.text import element_to_text, line_of
from replytree.parsers.tree.markup import Element
from replytree.parsers.words.names import clean_name
from replytree.records import Post

_PREFIXES = re.compile(r"^(?:(?:re|aw|sv|antw)(?:\[\d+\])?: ?|\[[^\]]{1,30}\] ?)+", re.IGNORECASE)
_SENDER = re.compile(r"(?:from|author|von|de) ?: ?(.+)|posted by (.+)", re.IGNORECASE)
_ADDRESS = re.compile(r" ?[<(]?\S+(?:@| at )\S+\.\S+[>)]?$")
# The day, the time and the zone stand before the year, as C's ctime has them.
_CTIME = re.compile(r"(\w{3} +\d\d?) (\d\d:\d\d:\d\d(?: [A-Z]{3,4})?) (\d{4})")
_HEADER_LINES, _LONGEST_LABEL = 14, 24


def subject_of(line: str) -> str:
    """Return what the subjects of a message and its replies have in common."""
    return _PREFIXES.sub("", " ".join(line.split()))


def read_message(tree: Element, post_id: str, zone: tzinfo | None, now: datetime) -> Post:
    """Return the message, with the author and time from the lines that follow its subject."""
    heading = next(tree.iter("h1", "h2"), None)
    title = subject_of(tree.findtext("head/title") or "" if heading is None else line_of(heading))
    lines = [line for line in element_to_text(tree).text.split("\n") if line]
    start = next((at + 1 for at, line in enumerate(lines) if subject_of(line) == title), 0)
    header = lines[start : start + _HEADER_LINES]
    senders = (found[1] or found[2] for found in map(_SENDER.match, header) if found)
    author = clean_name(_ADDRESS.sub("", next(senders, header[0] if header else "")).strip('"'))
    dates = ((line, find_date(line)) for line in (_CTIME.sub(r"\1, \3 \2", line) for line in header))
    line, when = next(((line, when) for line, when in dates if when and when.clock), ("", None))
    post = Post(post_id=post_id, title=title, author=author, text=_text(tree))
    post.created_text = line[when.start : when.end] if when else None
    post.created_at = resolve_dates([when], zone=zone, now=now, day_first=None).times[0]
    return post


def _text(tree: Element) -> str:
    """Return the preformatted text, or else what is left without headings, lists of links and bylines."""
    if blocks := [line for block in tree.iter("pre") if (line := "".join(block.itertext()).strip("\n"))]:
        return "\n\n".join(blocks).rstrip()
    around = {part for part in tree.iter("ul", "center", "nav") if part.find(".//a") is not None}
    paragraphs = element_to_text(tree, {*around, *tree.iter("h1", "h2", "form")}).text.split("\n\n")
    while paragraphs[1:] and paragraphs[0].endswith(":") and find_date(paragraphs[0]):
        del paragraphs[0]
    while paragraphs[1:] and len(paragraphs[-1]) < _LONGEST_LABEL and "follow" in paragraphs[-1].lower():
        del paragraphs[-1]
    return "\n\n".join(paragraphs)
