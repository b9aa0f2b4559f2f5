"""Find whom a quote cites, and which post, as each platform writes it."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from replytree.parsers.tree.markup import Element
from replytree.parsers.words.bylines import ON, QUOTE, QUOTE_FROM, SAID
from replytree.parsers.words.patterns import any_of

_DATE_BEFORE = any_of(r"\(.*\d.*\) ?, .*\d:\d\d(?: ?[ap]m)?[ ,]+, .*\d[^,]*,[ ]")
_DATE_AFTER = r"(?:.{0,30}\d\d.{0,12})"
_HEADERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # Quote:
        rf"{QUOTE} ?:?()$",
        # Quote (Ada @ 3 May 2020)
        rf"{QUOTE} ?\((.+?) @ .*\)$",
        # Originally posted by Ada on 3 May 2020
        rf"{QUOTE_FROM}:? (.+?)(?: {ON} (?:.*\d.*|today|yesterday)| view post)?[ :↑]*$",
        # @ada said in Ferry times:
        rf"@(\S+) {SAID} .*:$",
        # Ada, on 3 May 2020, said:
        rf"(.+?), {ON} .*\d.*, {SAID} ?:$",
        # Ada wrote: with or without a date on either side
        rf"{_DATE_BEFORE}?(.+?) {SAID} ?:[ ↑]*{_DATE_AFTER}?$",
        # 引用 3 楼 Ada 的回复:
        r"引用 ?\d+ ?楼 ?(.+?) ?的(?:回复|发言)[:：]$",
        # Ada 发表于 2020-5-3
        r"(?:原帖由 )?(.+?) (?:发表于|發表於|于) ?\d.*$",
    )
]
# A header that the quoted words follow on the same line.
_RUN_IN_HEADER = re.compile(rf"([^\s>]+(?: \S+)?) {SAID} ?: (?=\S)")
_BEFORE_POST_ID = any_of(r"""
    #(?:p|pid|post|msg|entry|[Cc]omment|commentbody)[-_]?, [?&;](?:p|pid|msg|comment)=, post\?id=, /posts?/
""")
_POST_IN_LINK = re.compile(rf"{_BEFORE_POST_ID}(\d+)")
_AUTHOR_ATTRIBUTES = ("data-username", "data-quote", "data-author", "data-ipsquote-username", "data-cite")
_POST_ATTRIBUTES = (
    "data-ipsquote-contentcommentid",
    "data-cid",
    "data-source",
    "data-post-id",
    "data-postid",
)
_NUMBER = re.compile(r"(?:post: ?)?(\d+)$")
LONGEST_HEADER = 200
_LONGEST_NAME = 60


class QuoteSource(NamedTuple):
    author: str | None = None
    post_id: str | None = None

    def completed_by(self, other: "QuoteSource") -> "QuoteSource":
        return QuoteSource(self.author or other.author, self.post_id or other.post_id)


def source_in_attributes(quote: Element, topic: str | None) -> QuoteSource:
    author = next(filter(None, map(quote.get, _AUTHOR_ATTRIBUTES)), "")
    numbers = (_NUMBER.match(value) for value in map(quote.get, _POST_ATTRIBUTES) if value)
    post_id = next((number[1] for number in numbers if number), None)
    # Discourse numbers posts within a topic, and a quote can come from another.
    if topic and quote.get("data-topic") == topic:
        post_id = quote.get("data-post")
    return QuoteSource(" ".join(author.split()) or None, post_id or _post_in_link(quote.get("cite")))


def source_in_header(header: Element) -> QuoteSource:
    """Read the source from an element that is known to head a quote, in any language."""
    line = " ".join("".join(header.itertext()).split())[:LONGEST_HEADER]
    author = author_in_line(line)
    # Discourse links the title of a topic that is quoted from.
    if author is None and header.get("class") != "title":
        marked = ((name.text or "").strip() for name in header.iter("strong", "b", "a"))
        author = next((name for name in marked if name != line and any(map(str.isalnum, name))), None)
    if author is None and line.endswith((":", ": ↑")) and line.count(" ") < 3:
        author = line.rstrip(": ↑")
    return QuoteSource(author or None, linked_post(header))


@lru_cache(maxsize=512)
def author_in_line(line: str) -> str | None:
    """Return the name in a line such as "Ada wrote:".

    Empty for a bare "Quote:", and None for any other line.
    """
    if len(line) <= LONGEST_HEADER:
        for header in _HEADERS:
            if (found := header.match(line)) and len(found[1]) <= _LONGEST_NAME:
                return found[1].strip(" »«").removeprefix("@")
    return None


def split_header(words: str) -> tuple[str | None, str]:
    """Return the author that a quote's first lines name, and the words after those lines."""
    # A bare "Quote:" may come before the line with the name.
    for _attempt in range(2):
        line, _, rest = words.partition("\n")
        author = author_in_line(line) if rest and line[0] != ">" else None
        if author is None:
            break
        words = rest.lstrip()
        if author:
            return author, words
    run_in = _RUN_IN_HEADER.match(words)
    return (run_in[1], words[run_in.end() :]) if run_in else (None, words)


def linked_post(header: Element) -> str | None:
    """Return the post that one of the first links leads to."""
    links = (link.get("href") for link in islice(header.iter("a"), 3))
    return next(filter(None, map(_post_in_link, links)), None)


def _post_in_link(link: str | None) -> str | None:
    found = _POST_IN_LINK.findall(link or "")
    return found[-1] if found else None
