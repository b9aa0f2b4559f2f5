"""Extract the title, author, time and text of the article that comments answer."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice

from replytree.anonymity import named_or_none
from replytree.parsers.posts import linked_data
from replytree.parsers.posts.regions import NO_POST, Match, Regions
from replytree.parsers.posts.timestamps import Timestamp, parse_timestamp, read_timestamp
from replytree.parsers.profiles import RootRules
from replytree.parsers.site_evidence import SiteEvidence
from replytree.parsers.text import UNSEEN_TAGS, element_to_text, html_to_line, line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import Field, Selector, first_value
from replytree.parsers.words.names import clean_name, name_in
from replytree.parsers.words.numbers import score_in
from replytree.parsers.words.patterns import word_set

_TEXTS = (
    Selector(".entry-content, .post-content, .article-body, .article-content, .article__body, .post-body"),
    Selector("[itemprop=articleBody]"),
)
_AUTHORS = (
    Selector(".author-name, .byline .author, .entry-author, .post-author, .article-author, .byline, .author"),
    Selector("a[rel=author]"),
)
_TIMES = (
    Selector(".published, .entry-date, .post-date, .article-date, .pub-date, .posted-on"),
    Selector("time"),
    Selector(".date"),
)
_TIME_META = ("article:published_time", "date", "pubdate", "dc.date", "dcterms.created", "parsely-pub-date")
_BOILERPLATE = word_set("""
    share sharing sharedaddy shariff social related relatedposts newsletter subscribe ad ads advert adverts
    advertisement advertising promo breadcrumb breadcrumbs tags comment comments respond sidebar cookie
    cookies consent pagination navigation authorbox authorbio
""")
_BOILERPLATE_TAGS = ("nav", "aside", "footer", "form", "h1")
_SITE_NAME = re.compile(r" [-|–—·»:]+ [^-|–—·»]*$| ?\|[^|]*$|(?<![ -~])_[^_]*$")
_SITE_HEADING = re.compile(r"\bsite[-_]?(?:name|title)\b|\blogo\b")
_NOT_PROSE = UNSEEN_TAGS | {"a", "option", "label"}
_INLINE = ("p", "span", "font", "b", "i", "em", "strong", "li", "ul", "ol", "blockquote")
_SHORTEST_PARAGRAPH = 40
_ELEMENTS_TRIED = 8


class Article:
    """Finds each field when first asked, by the profile's rules and then by common conventions."""

    def __init__(
        self, document: Document, rules: RootRules, posts: Regions | None, site: SiteEvidence | None = None
    ) -> None:
        self.document, self.rules, self.posts, self._site = document, rules, posts, site
        self._texts: dict[Element, str] = {}

    @cached_property
    def linked(self) -> linked_data.Json:
        return linked_data.linked_article(self.document)

    @cached_property
    def title(self) -> str | None:
        if given := first_value(self.document, self.rules.title):
            return given
        declared = html_to_line(self.document.meta.get("og:title", ""))
        whole = f"{declared} {self.document.title}".lower()
        site_name = self.document.meta.get("og:site_name")
        headings = [line_of(heading) for heading in self._headings]
        # The site's name is often a heading too, but the shorter one.
        echoed = [line for line in headings if line and line != site_name and line.lower() in whole]
        fallback = declared or _SITE_NAME.sub("", self.document.title) or next(filter(None, headings), None)
        # A heading may put the section before the title.
        echoed += [fallback for line in headings if fallback and line.endswith(f" {fallback}")]
        best = max(echoed, key=len, default="")
        if 2 * len(best) >= len(fallback or "-"):
            return best
        # Some sites give every page the site's name as its title.
        mains = [line for heading in islice(self.document.with_tag("h1"), 4) if (line := line_of(heading))]
        is_unrelated = len(mains) == 1 and set(whole.split()).isdisjoint(mains[0].lower().split())
        return (
            mains[0]
            if is_unrelated and not declared and whole.strip() == (fallback or "").lower()
            else fallback
        )

    @cached_property
    def heading(self) -> Element | None:
        """Return the first heading that shows the title."""
        return next((found for found in self._headings if line_of(found) == self.title), None)

    @cached_property
    def _headings(self) -> list[Element]:
        """Return the first headings, less those that are marked as the site's name."""
        found = self.document.with_tag("h1", "h2")[:12], self.document.with_tag("h3")[:6]
        return [heading for heading in chain(*found) if not _SITE_HEADING.search(heading.get("class", ""))]

    @cached_property
    def author(self) -> str | None:
        for match in self._matches(self.rules.author):
            if name := match.given or name_in(match.element):
                return named_or_none(name)
        declared = linked_data.author_of(self.linked) or clean_name(self.document.meta.get("author", ""))
        if declared:
            return declared
        shown = (name_in(match.element) for match in self._matches(_AUTHORS) if self._is_early(match.element))
        return named_or_none(next(filter(None, shown), None))

    @cached_property
    def stamp(self) -> Timestamp:
        given = self._best_stamp(self.rules.time)
        if given.precision == 4:
            return given
        declared = (*map(self.document.meta.get, _TIME_META), linked_data.time_of(self.linked))
        stamps = [given, *(parse_timestamp(value) for value in declared if value)]
        best = max(stamps, key=lambda stamp: stamp.precision)
        return Timestamp(best.when, given.shown) if best.when else self._shown_stamp()

    @cached_property
    def text(self) -> str:
        for match in self._matches(self.rules.text):
            if text := self._text_of(match.element):
                return text
        if self.rules.text and self.rules.text_is_optional:
            return ""
        named = [self._text_of(match.element) for match in islice(self._matches(_TEXTS), 3)]
        if len(text := max(named, key=len, default="")) > 500:
            return text
        found = self.densest_text
        # A list of articles repeats their texts too, so only pages with posts show what is the template's.
        if (
            found
            and self._site
            and self._site.is_boilerplate(found, self.document.heading, is_noted=bool(self.posts))
        ):
            found = ""
        description = html_to_line(self.document.meta.get("og:description", ""))
        best = text if 3 * len(text) > len(found) else found
        return best or linked_data.text_of(self.linked) or description or self._short_text()

    @cached_property
    def densest_text(self) -> str:
        """Return the text of the element before the comments that has the most prose."""
        densest = self._densest()
        return "" if densest is None else self._text_of(densest)

    def _short_text(self) -> str:
        """Return the paragraphs that follow the title, where they are too short to stand out as prose."""
        if self.heading is None:
            return ""
        for around in islice(self.heading.iterancestors(), 2):
            later = (
                line
                for line in around.iter("p")
                if self.document.position[line] > self.document.position[self.heading]
            )
            lines = [line_of(line) for line in later if self._is_early(line) and line.find("time") is None]
            if any(lines):
                return "\n\n".join(filter(None, lines))
        return ""

    @property
    def score(self) -> int | None:
        return next((score_in(match.value) for match in self._matches(self.rules.score)), None)

    def section(self, field: Field) -> str | None:
        """Return the last step of a trail of breadcrumbs, short of the thread itself."""
        opening = (self.title or "")[:20]
        for selector in field:
            names = filter(None, map(selector.value, reversed(selector.find(self.document))))
            if name := next((name for name in names if not opening or opening not in name), None):
                return name
        return html_to_line(self.document.meta.get("article:section", "")) or None

    def _matches(self, field: Field) -> Iterator[Match]:
        for selector in field:
            outside = (found for found in selector.find(self.document) if not self._is_in_post(found))
            for element in islice(filter(selector.accepts, outside), _ELEMENTS_TRIED):
                yield Match(element, selector, selector.value(element) if selector.reads_value else None)

    def _is_in_post(self, element: Element) -> bool:
        return self.posts is not None and self.posts.owner(element) != NO_POST

    def _is_early(self, element: Element) -> bool:
        return self.posts is None or self.document.position[element] < self.posts.starts[0]

    def _best_stamp(self, field: Field) -> Timestamp:
        for match in self._matches(field):
            stamp = read_timestamp(match.element, match.given, self.document.language)
            if stamp.when and self._is_early(match.element):
                return stamp
        return Timestamp()

    def _shown_stamp(self) -> Timestamp:
        """Read the date from an element named for it, or else from the first lines after the heading."""
        named = self._best_stamp(_TIMES)
        heading = self.heading
        if named.when or heading is None:
            return named
        start = self.document.end(heading)
        lines = (found for found in self.document.elements[start : start + 25] if len(found.text or "") < 80)
        stamps = (
            read_timestamp(line) for line in lines if self._is_early(line) and (line.text or "").strip()
        )
        return next((stamp for stamp in stamps if stamp.precision > 1), named)

    def _text_of(self, body: Element) -> str:
        if body not in self._texts:
            self._texts[body] = self._write(body)
        return self._texts[body]

    def _write(self, body: Element) -> str:
        document = self.document
        start, end = document.position[body], document.end(body)
        named = (
            element
            for element in document.elements[start + 1 : end]
            if (names := element.get(b"class") or element.get(b"id")) and _is_boilerplate(names)
        )
        # Page builders give such names to wrappers of the whole text too.
        boilerplate = {
            element
            for element in chain(named, body.iterdescendants(*_BOILERPLATE_TAGS))
            if 2 * (document.end(element) - document.position[element]) < end - start + 10
            if element.tag == "h1" or self.heading is None or not document.contains(element, self.heading)
        }
        if self.posts:
            boilerplate.update(self.posts.boxes)
            if start < self.posts.starts[0] < end:
                boilerplate.update(document.elements[self.posts.starts[0] : end])
        return element_to_text(body, boilerplate).text

    def _densest(self) -> Element | None:
        """Return the element before the comments with the most prose in it or in its paragraphs."""
        scores: Counter[Element] = Counter()
        limit, title = self.posts.starts[0] if self.posts else None, self.document.title
        for element, own, tail in zip(self.document.elements[:limit], *self.document.texts, strict=False):
            if own and len(own) > _SHORTEST_PARAGRAPH and element.tag not in _NOT_PROSE and own not in title:
                _credit(scores, element, own)
            if tail and len(tail) > _SHORTEST_PARAGRAPH and (parent := element.getparent()) is not None:
                _credit(scores, parent, tail)
        ranked = scores.most_common(5)
        clear = (element for element, _ in ranked if not self._is_aside(element))
        return next(clear, ranked[0][0] if ranked and self.heading is None else None)

    def _is_aside(self, element: Element) -> bool:
        """Return whether an element is in a sidebar, a footer or the like. What holds the title is none."""
        for near in (element, *islice(element.iterancestors(), 2)):
            names = f"{near.get('id', '')} {near.get('class', '')[:30]}"
            is_named = near.tag != "body" and (_is_boilerplate(names) or "footer" in names.split())
            is_main = self.heading is not None and self.document.contains(near, self.heading)
            if (is_named or near.tag in ("aside", "footer", "nav")) and not is_main:
                return True
        return False


def _credit(scores: Counter[Element], holder: Element, text: str) -> None:
    if (size := len(text.strip())) < _SHORTEST_PARAGRAPH / 2:
        return
    above = (near for near in (holder, *islice(holder.iterancestors(), 4)) if near.tag not in _INLINE)
    for element, share in zip(above, (10, 6, 3), strict=False):
        scores[element] += share * size


@lru_cache(maxsize=4096)
def _is_boilerplate(names: str) -> bool:
    words = names.lower().replace("author-b", "authorb").replace("-", " ").replace("_", " ").split()
    return not _BOILERPLATE.isdisjoint(words)
