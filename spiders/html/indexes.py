"""Read the links on an index page, and what each row says about the thread that it lists."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from lxml.etree import _Element as Element

from replytree.parsers.urls import clean_url, resolve_url
from replytree.spiders.html import addresses
from replytree.spiders.origins import on_origin_of

_FURNITURE = frozenset({"nav", "aside", "footer"})
_FURNITURE_NAME = re.compile(r"sidebar|widget-area|menu|site-(?:header|footer)|breadcrumb")
_NEXT_WORDS = re.compile(
    r"\W*(?:next|older)(?: page| posts| entries| articles| stories)?\W*|more", re.IGNORECASE
)
_COUNT_NAME = re.compile(r"repl(?:y|ies)|\bposts\b|comment.*(?:count|link)|\bcomments\b", re.IGNORECASE)
_COUNT_WORDS = re.compile(
    r"(\d[\d,.]*)\s*(?:comment|repl|response)|(?:comments|replies):?\s*(\d[\d,.]*)", re.IGNORECASE
)
_NUMBER = re.compile(r"\d[\d,.]*")
_POST_LINK = re.compile(r"(?:[?&;](?:p|pid|comment)=|msg|post-?|/posts/|/comment/)\d+")
_MOST_LINKS = 5000


@dataclass
class Link:
    url: str
    anchors: list[Element] = field(default_factory=list)
    # Changes when the thread or section gets a post. None if the row does not show that.
    stamp: str | None = None

    @property
    def is_headline(self) -> bool:
        return any(map(_is_headline, self.anchors))

    @property
    def is_furniture(self) -> bool:
        """Tell whether only menus, sidebars and footers link to it."""
        return all(any(map(_is_furniture, anchor.iterancestors())) for anchor in self.anchors)


@dataclass
class Index:
    # By `page_key`, in the page's order, without the index's own pages.
    links: dict[str, Link]
    next_page: str | None


def read_index(tree: Element, url: str, vouched_for: Collection[str] = ()) -> Index:
    """Read an index page. Links in `vouched_for` are kept even if they look like noise."""
    base = next((resolve_url(url, element.get("href")) for element in tree.iter("base")), None) or url
    own_key, own_number = addresses.page_key(addresses.first_page(url)), max(addresses.page_number(url), 1)
    links: dict[str, Link] = {}
    later_pages: dict[int, str] = {}
    named_next = None
    for anchor in tree.iter("a", "link"):
        if anchor.tag == "link" and anchor.get("rel") != "next":
            continue
        address = on_origin_of(resolve_url(base, anchor.get("href")) or "", url)
        if not address or len(links) >= _MOST_LINKS:
            continue
        first = addresses.first_page(address)
        key = addresses.page_key(first)
        if _says_next(anchor) and not addresses.topic_id(address) and address != url:
            named_next = named_next or address
        elif addresses.is_noise(first) and address not in vouched_for:
            continue
        elif key == own_key:
            later_pages.setdefault(addresses.page_number(address), address)
        else:
            links.setdefault(key, Link(first)).anchors.append(anchor)
    _stamp(links)
    following = min((number for number in later_pages if number > own_number), default=None)
    return Index(links, named_next or (later_pages[following] if following else None))


def _says_next(anchor: Element) -> bool:
    words = "".join(anchor.itertext())
    return "next" in anchor.get("rel", "").split() or bool(_NEXT_WORDS.fullmatch(words.strip()[:40]))


def _is_furniture(element: Element) -> bool:
    names = "" if element.tag in ("body", "html") else f"{element.get('class')} {element.get('id')}"
    is_named = _FURNITURE_NAME.search(names) and not any(True for _ in element.iter("main", "article"))
    return element.tag in _FURNITURE or bool(is_named)


def _stamp(links: dict[str, Link]) -> None:
    """Stamp each link from its row, the largest element that lists nothing else of its kind."""
    kinds: defaultdict[str, list[Link]] = defaultdict(list)
    for key, link in links.items():
        kinds[key.partition(" ")[0] if " " in key else "page"].append(link)
    for kind, group in kinds.items():
        owners: defaultdict[Element, set[str]] = defaultdict(set)
        for link in group:
            # An article's teaser also links its author and tags, so only headlines tell rows apart.
            for anchor in link.anchors if kind != "page" else filter(_is_headline, link.anchors):
                for ancestor in anchor.iterancestors():
                    owners[ancestor].add(link.url)
        for link in group:
            rows = (_row(anchor, owners, link.url) for anchor in link.anchors)
            signs = sorted({sign for row in dict.fromkeys(rows) for sign in _signs(row)})
            link.stamp = digest(signs) if signs else None


def _is_headline(anchor: Element) -> bool:
    return any(True for _ in anchor.iterancestors("h1", "h2", "h3", "h4")) or any(
        True for _ in anchor.iter("h1", "h2", "h3", "h4")
    )


def _row(anchor: Element, owners: dict[Element, set[str]], url: str) -> Element:
    row = anchor
    for ancestor in anchor.iterancestors():
        if owners.get(ancestor) != {url} or ancestor.tag in ("body", "main", "table", "tbody"):
            break
        row = ancestor
    return row


def _signs(row: Element) -> Iterable[str]:
    """Yield counts of replies, exact times and links to the last post, but not views or "3 hours ago"."""
    for element in row.iter("*"):
        if moment := element.get("datetime"):
            yield moment
        elif post := _POST_LINK.search(clean_url(element.get("href", ""), keep_fragment=True)):
            yield post[0]
        elif _COUNT_NAME.search(element.get("class", "")):
            yield from _NUMBER.findall("".join(element.itertext()))[:1]
    text = " ".join(map(str, row.itertext()))
    yield from (before or after for before, after in _COUNT_WORDS.findall(text)[:1])


def digest(parts: Iterable[str]) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=6).hexdigest()
