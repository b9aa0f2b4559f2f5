"""Read a MediaWiki talk page, where a post is lines that end in a signature, and replies are indented."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from replytree.parsers.dates.written import find_date
from replytree.parsers.posts.extraction import Extraction, digest, give_digest_ids
from replytree.parsers.posts.nesting import by_depth
from replytree.parsers.posts.regions import NO_POST
from replytree.parsers.posts.timestamps import Timestamp
from replytree.parsers.text import element_to_text, line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.words.patterns import pattern_of
from replytree.records import Post

_LISTS = ("dl", "ul", "ol")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_WRITTEN = pattern_of(
    r"\btoc\b, mbox, navbox, editsection, replylink, init-section-, reflist, ext-discussiontools-em"
)
# The software ends each signature's time with its zone, in every language.
_ZONE = re.compile(r"\((?:[A-Z]{2,5}|[+-]\d{2,4}|ت ع م)\)")
_PAGE_IN_LINK = re.compile(r"(?:title=|/)[^/:?&=]+:([^?&#]+)")
_IP_ADDRESS = re.compile(r"[\d.]{7,15}|[\dA-F]*:[\dA-F:]+|~\d.*")
_BEFORE_SIGNATURE = re.compile(r"(?:[-–—]+ ?)?(?:(?:The )?[Pp]receding unsigned comment (?:was )?added by)?$")
_LONGEST_TIME, _LONGEST_SIGNATURE, _LONGEST_POSTSCRIPT = 45, 100, 200


class _Line(NamedTuple):
    element: Element
    # The number of lists around it; negative for a heading.
    indent: int
    text: str


class _Signed(NamedTuple):
    post: Post
    indent: int
    stamp: Timestamp = Timestamp()


def read_embedded(document: Document) -> Extraction | None:
    """Return the posts. With one section its first post is the root, and with several the page is."""
    contents = document.with_class("mw-parser-output") or document.by_id.get("mw-content-text", [])
    if not contents:
        return None
    sections: list[tuple[str | None, list[_Line]]] = [(None, [])]
    for line in _lines(max(contents, key=len)):
        if line.indent < 0:
            sections.append((line.text, []))
        else:
            sections[-1][1].append(line)
    found = [(title, list(_posts(lines))) for title, lines in sections]
    # Text that nobody in its section signed is a notice.
    found = [(title, posts) for title, posts in found if any(post.stamp.when for post in posts)]
    extraction = Extraction([signed.post for _, posts in found for signed in posts])
    _give_ids(extraction.posts)
    for title, posts in found:
        posts[0].post.title = title
        # A later post at the margin still answers the section's first.
        parents = by_depth([-1, *(signed.indent for signed in posts[1:])])
        for signed, parent in zip(posts, parents, strict=True):
            extraction.stamps[signed.post.post_id] = signed.stamp
            if parent != NO_POST:
                signed.post.parent_id, signed.post.parent_source = posts[parent].post.post_id, "nested"
    if len(found) == 1:
        extraction.opening_id = extraction.posts[0].post_id
    # With no count and no posts, the generic parser would take the page's sections for posts.
    extraction.comments_expected = None if extraction.posts else 0
    return extraction


def _lines(content: Element) -> Iterator[_Line]:
    """Yield each heading, paragraph and list item, without the lists that are nested in it."""
    pending = [(child, 0) for child in reversed(content)]
    while pending:
        element, indent = pending.pop()
        if _NOT_WRITTEN.search(element.get("class", "")):
            continue
        if element.tag in _LISTS:
            pending += [(item, indent + 1) for item in reversed(element)]
        elif element.tag in ("div", "section") and any(
            child.tag in (*_LISTS, *_HEADINGS, "p") for child in element
        ):
            pending += [(child, indent) for child in reversed(element)]
        else:
            lists = [child for child in element if child.tag in _LISTS]
            spans = (span for child in element if child.tag not in _LISTS for span in child.iter("span"))
            controls = (span for span in spans if _NOT_WRITTEN.search(span.get("class", "")))
            if text := element_to_text(element, {*lists, *controls}).text:
                yield _Line(element, -1 if element.tag in _HEADINGS else indent, text)
            pending += [(nested, indent) for nested in reversed(lists)]


def _posts(lines: list[_Line]) -> Iterator[_Signed]:
    unsigned: list[_Line] = []
    for line in lines:
        signature = _signature(line)
        if signature is None:
            unsigned.append(line)
            continue
        words, author, stamp = signature
        start = _start_of_post(unsigned, line)
        if start:
            yield _Signed(Post(post_id="", text=_joined(unsigned[:start])), unsigned[0].indent)
        own = [*unsigned[start:], line._replace(text=words)]
        post = Post(post_id="", author=author, created_text=stamp.shown, text=_joined(own))
        yield _Signed(post, min(own[0].indent, line.indent), stamp)
        unsigned = []
    if unsigned:
        yield _Signed(Post(post_id="", text=_joined(unsigned)), unsigned[0].indent)


def _start_of_post(unsigned: list[_Line], signed: _Line) -> int:
    """Return the first of the lines before a signature that is its writer's."""
    if signed.element.tag == "li" and unsigned and unsigned[-1].element.tag == "li":
        return 0
    start = len(unsigned)
    for index, line in reversed(list(enumerate(unsigned))):
        if line.indent < signed.indent:
            break
        if line.indent == signed.indent or line.element.tag == "li":
            start = index
    return start


def _signature(line: _Line) -> tuple[str, str, Timestamp] | None:
    """Split a line that ends in a link to a user and a time into its words, the user's name and that time."""
    zone = next(reversed(list(_ZONE.finditer(line.text))), None)
    if zone is None or len(line.text) - zone.end() > _LONGEST_POSTSCRIPT:
        return None
    offset = max(zone.end() - _LONGEST_TIME, 0)
    shown = line.text[offset : zone.end()]
    when = find_date(shown)
    if when is None or when.clock is None:
        return None
    end, author, shown_name = offset + when.start, None, None
    own_links = [link for child in line.element if child.tag not in _LISTS for link in child.iter("a")]
    for link in reversed(own_links):
        name, caption = _user_in(link.get("href", "")), line_of(link)
        place = line.text.rfind(caption, max(end - _LONGEST_SIGNATURE, 0), end) if name and caption else -1
        if place >= 0 and author in (None, name):
            end, author = place, name
            # An address has spaces as underscores, so it cannot tell which a name has.
            shown_name = caption if caption.replace("_", " ") == name else shown_name
        elif author and name:
            break
    if author is None:
        return None
    words = _BEFORE_SIGNATURE.sub("", line.text[:end].rstrip(" (")).rstrip()
    return words, shown_name or author, Timestamp(when, shown[when.start :])


def _user_in(address: str) -> str | None:
    """Return the name in a link to a page with a namespace, whose word for users varies by language."""
    page = None if "//" in address else _PAGE_IN_LINK.search(unquote(address))
    if page is None:
        return None
    name, _, subpage = page[1].replace("_", " ").partition("/")
    is_contributions = name.startswith(("Contrib", "Beiträge", "Вклад")) or _IP_ADDRESS.fullmatch(subpage)
    return subpage if subpage and is_contributions else name


def _joined(lines: list[_Line]) -> str:
    return "\n\n".join(line.text for line in lines if line.text)


def _give_ids(posts: list[Post]) -> None:
    """Name each post by its signature, which stays the same when its text is edited."""
    seen: set[str] = set()
    for post in posts:
        if post.author and (name := digest(f"{post.author} {post.created_text}")) not in seen:
            seen.add(name)
            post.post_id = name
    give_digest_ids(posts)
