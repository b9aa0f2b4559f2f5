"""Describe a whole page in numbers, from its indexes alone and without looking for posts."""

import re
from collections import Counter
from functools import cached_property
from itertools import islice
from math import log1p

from replytree.parsers.classifier.models import Features
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.words import hints
from replytree.parsers.words.bylines import REPLY_WORDS
from replytree.parsers.words.patterns import pattern_of

# Each feature counts the elements whose class or id has one of its words.
_NAMES = {
    "comment": ("comment", "komment", "coment", "koment", "cmt", "reacti", "yorum"),
    "post": ("post", "message", "msg", "answer", "beitrag"),
    "reply": ("repl", "quote", "respon"),
    "person": ("author", "user", "member", "avatar", "autor", "nick", "profil"),
    "date": ("date", "time", "datum"),
    "forum": ("forum", "thread", "topic", "discuss", "board"),
    "shop": ("product", "price", "cart"),
}
# These begin with a literal, which a search finds fastest.
_CLOCK = re.compile(r":(?<=\d:)\d\d")
_YEAR = re.compile(r"20[0-3]\d(?<!\d{5})(?!\d)")
_SLASHED = re.compile(r"/(?<=\d/)\d\d?/")
_AGO = (" ago", "vor ", "hace ", "il y a", "назад", "前", "پیش")
_DIGITS = re.compile(r"\d+")
_VARYING = re.compile(r"\d+|(?<=/)[^/\n?]*-[^/\n?]*")
_WORD = re.compile(r"\w{4,}")
_LIST_ADDRESS = pattern_of(
    "categor, tags?/, archives?/?$, page[/=-], board, forum(?:display|\\.), [?&]f(?:id)?="
)
_ITEM_ADDRESS = pattern_of(r"topic, thread, article, posts?/, story, \d{4}/\d\d?/., [?&]p=, \d{5}")
_PAGER_WORDS = ("pagina", "pager", "pagenav", "page-numbers", "pagelink", "nav-next", "nav-prev")
_LONGEST_BYLINE = 120
_SHORTEST_HEADLINE = 20
_LINKS_READ = 400


class PageFeatures:
    """Computes each group of features when it is first asked for."""

    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def of_posts(self) -> Features:
        """Return what bears on whether the page has posts at all."""
        document = self.document
        lines = "\n".join(self._short_texts)
        headings = islice(document.with_tag("h2", "h3", "h4", "h5"), 80)
        repeats = Counter(_DIGITS.sub("0", " ".join(document.by_id)).split())
        counts = {
            **{f"named_{name}": self._count_named(words) for name, words in _NAMES.items()},
            "clocks": len(_CLOCK.findall(lines)),
            "years": len(_YEAR.findall(lines)) + len(_SLASHED.findall(lines)),
            "agos": sum(map(lines.count, _AGO)),
            "time_tags": sum(len(document.with_tag(tag)) for tag in ("time", "abbr", "relative-time")),
            "reply_words": sum(map(REPLY_WORDS.__contains__, lines.lower().split("\n"))),
            "numbered_ids": max((count for name, count in repeats.items() if "0" in name), default=0),
            "comment_ids": sum(count for name, count in repeats.items() if "omment" in name and "0" in name),
            "comment_headings": sum(
                bool(hints.COMMENTS_HEADING.match(line_of(heading).lower())) for heading in headings
            ),
            "elements": len(document.elements),
            "classes": len(document.classes),
        }
        return {name: log1p(count) for name, count in counts.items()} | {
            "has_textarea": bool(document.with_tag("textarea"))
        }

    @cached_property
    def of_kind(self) -> Features:
        """Return what tells an index, an article and any other page apart."""
        document = self.document
        asides = {link for aside in document.with_tag("nav", "aside", "footer") for link in aside.iter("a")}
        links = [link for link in islice(document.with_tag("a"), _LINKS_READ) if link not in asides]
        own, position = document.texts[0], document.position
        # The words of a link are its own, or those of an element just inside it.
        sizes = {
            address: max(map(len, own[position[link] : position[link] + 1 + len(link)]))
            for link in links
            if "#" not in (address := link.get("href", "#"))
        }
        headlines = [address for address, size in sizes.items() if size > _SHORTEST_HEADLINE]
        shapes = Counter(_VARYING.sub("0", "\n".join(headlines)).split())
        in_headings = sum(heading.find("a") is not None for heading in document.with_tag("h1", "h2", "h3"))
        prose = sum(size for size in map(len, document.pieces) if size > _LONGEST_BYLINE)
        path = (document.url or "").lower().split("/", 3)[3:]
        title_words = _WORD.findall(document.title.lower())[:6]
        counts = {
            "links": len(sizes),
            "like_links": max(shapes.values(), default=0),
            "headlines": len(headlines),
            "linked_headings": in_headings,
            "prose": prose,
            "short_texts": len(self._short_texts),
            "bare_numbers": sum(map(str.isdecimal, self._short_texts)),
            "article_tags": len(document.with_tag("article")),
            "rows": len(document.with_tag("tr")),
        }
        kept = ("clocks", "years", "agos", "time_tags", "named_forum", "has_textarea")
        return {
            **{name: log1p(count) for name, count in counts.items()},
            **{name: self.of_posts[name] for name in kept},
            "prose_per_headline": log1p(prose / (100 * (1 + max(len(headlines), in_headings)))),
            "is_home": path == [""],
            "address_of_list": bool(path and _LIST_ADDRESS.search(path[0])),
            "address_of_item": bool(path and _ITEM_ADDRESS.search(path[0])),
            "title_in_address": min(sum(word in part for part in path for word in title_words), 3),
            "title_words": len(title_words),
            "says_article": document.meta.get("og:type") == "article",
            "says_published": "article:published_time" in document.meta,
            "says_website": document.meta.get("og:type") == "website",
            "has_pager": "next" in document.head_links or document.has_name_with(*_PAGER_WORDS),
            "has_password": any(field.get("type") == "password" for field in document.with_tag("input")),
        }

    def _count_named(self, words: tuple[str, ...]) -> int:
        names = self.document.names_with(words)
        return sum([len(group) for name in names for group in self.document.named(name)])

    @cached_property
    def _short_texts(self) -> list[str]:
        return [text for text in self.document.pieces if len(text) < _LONGEST_BYLINE]
