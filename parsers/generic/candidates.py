"""Describe a set of repeated elements in numbers, by which the fitted ranker finds the posts."""

from collections import Counter
from functools import cached_property
from itertools import islice, pairwise
from math import log, log1p

from replytree.parsers.dates.written import has_clock
from replytree.parsers.generic.page_stats import ElementIndex, PageStats, parent_of
from replytree.parsers.generic.teasers import destination
from replytree.parsers.text import line_of
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints
from replytree.parsers.words.numbers import mean

_SHORTEST_TEXT, _AMPLE_TEXT = 8, 150
_SHORTEST_TITLE = 18
_SAMPLE = 12
# How many elements may come between a heading such as "3 comments" and the first.
_NEAR_HEADING = 10


class Candidate:
    def __init__(self, stats: PageStats, boxes: list[Element]) -> None:
        self.stats, self.document, self.boxes = stats, stats.document, boxes
        starts = [self.document.position[box] for box in boxes]
        limits = [*starts[1:], len(self.document.elements)]
        # Each post's range of positions, up to the first post nested in it.
        self.spans = [
            (start, min(self.document.end(box), limit))
            for box, start, limit in zip(boxes, starts, limits, strict=True)
        ]
        self.spans_siblings = self._has_text_between()
        if self.spans_siblings:
            longest = max(later - start for start, later in pairwise(starts))
            self.spans = [
                (start, min(limit, start + longest, self.document.end(parent_of(box))))
                for box, start, limit in zip(boxes, starts, limits, strict=True)
            ]
        self._sizes = [stats.prose(*span) for span in self.spans]
        # Many posts outweigh one long article.
        self.volume = sum(min(size, _AMPLE_TEXT) ** 0.5 for size in self._sizes if size > _SHORTEST_TEXT)

    @property
    def is_possible(self) -> bool:
        """Return whether the boxes have text and a date, a name or a reply link, as any posts do."""
        if not self.volume:
            return False
        dated, signed, answerable = self._signs
        if len(self.boxes) == 1:
            return self._may_be_only_comment(dated + signed + answerable)
        is_marked = len(self.boxes) > 2 and (answerable > 0.6 or all(map(hints.is_one_comment, self.boxes)))
        return dated + signed >= 0.5 or is_marked

    def features(self) -> dict[str, float]:
        stats, boxes, sizes = self.stats, self.boxes, self._sizes
        dated, signed, answerable = self._signs
        date = stats.dates.first_in(*self.spans[-1])
        sample = boxes[:_SAMPLE]
        return {
            "volume": log(self.volume),
            "boxes": log(len(boxes)),
            "is_one": len(boxes) == 1,
            "is_two": len(boxes) == 2,
            "length": mean(map(log1p, sizes)),
            "elements": log(mean(end - start for start, end in self.spans) + 1),
            "largest_share": min(max(sizes) / (stats.total + 1), 1),
            "dated": dated,
            "signed": signed,
            "dated_and_signed": dated * signed,
            "answerable": answerable,
            "people": self._share_with(stats.people),
            "dates_each": log1p(
                mean(len(stats.dates.all_in(*span, most=9)) for span in self.spans[:_SAMPLE])
            ),
            "has_clock": date is not None and has_clock(line_of(date)),
            "are_comments": self.are_comments,
            "are_posts": self._is_named,
            "is_announced": self._is_announced,
            "one_comment": mean(map(hints.is_one_comment, sample)),
            "numbered": mean(map(hints.is_numbered_comment, sample)),
            "with_ids": mean(bool(box.get("id")) for box in sample),
            "holds_heading": self._share_with(stats.comment_headings),
            "likeness": self._likeness(),
            "uniformity": self.uniformity,
            "are_scattered": self._are_scattered(),
            "spans_siblings": self.spans_siblings,
            "teasers": self._teaser_share(),
            "is_aside": self._is_aside(),
        }

    @cached_property
    def _signs(self) -> list[float]:
        """Return the shares of boxes with a date, with a name and with a reply link."""
        return list(map(self._share_with, (self.stats.dates, self.stats.authors, self.stats.reply_links)))

    @cached_property
    def are_comments(self) -> bool:
        """Return whether the markup calls them comments, as opposed to forum posts."""
        return self._is_under_comments() or len(hints.COMMENT.findall(self._inner_names)) > 2

    @property
    def with_bylines(self) -> float:
        return max(self._signs[:2])

    @property
    def share_of_prose(self) -> float:
        return sum(self._sizes) / (self.stats.total + 1)

    @property
    def bylines(self) -> list[Element]:
        """Return the date of each box that has text of its own, unless the boxes advertise other pages."""
        written = (span for span, size in zip(self.spans, self._sizes, strict=True) if size > _SHORTEST_TEXT)
        dates = [date for span in written if (date := self.stats.dates.first_in(*span)) is not None]
        return [] if self._teaser_share() > 0.3 else dates

    @cached_property
    def uniformity(self) -> float:
        return max(Counter(map(self.stats.kind, self.boxes)).values()) / len(self.boxes)

    def holds(self, other: "Candidate") -> bool:
        """Return whether all of the other's boxes lie in one of these."""
        first, last = other.boxes[0], other.boxes[-1]
        inside = self.document.contains
        return any(box is not first and inside(box, first) and inside(box, last) for box in self.boxes)

    def are_parents_of(self, inner: list[Element]) -> bool:
        """Return whether these boxes hold those, each after a date, a name and a text of its own."""
        starts = ElementIndex(self.document, inner)
        if len(self.boxes) < 2 or self.spans_siblings or not inner or not set(inner).isdisjoint(self.boxes):
            return False
        if sum(len(starts.all_in(*span)) for span in self.spans) < len(inner):
            return False
        firsts = (starts.first_in(*span) for span in self.spans)
        own = [
            (start, end if first is None else self.document.position[first])
            for (start, end), first in zip(self.spans, firsts, strict=True)
        ]
        has_texts = all(self.stats.prose(*span) > _SHORTEST_TITLE for span in own)
        return has_texts and self.stats.dates.count_in(own) == self.stats.authors.count_in(own) == len(own)

    def _share_with(self, marks: ElementIndex) -> float:
        return marks.count_in(self.spans) / len(self.spans)

    def _may_be_only_comment(self, signs: float) -> bool:
        """Return whether the markup says that a lone box is a comment, not the article or the form."""
        (box,), (span,) = self.boxes, self.spans
        if not signs:
            return False
        is_numbered = hints.is_numbered_comment(box)
        if signs + (is_numbered or self._is_announced) < 2 or self.stats.comment_headings.any_in(*span):
            return False
        if not is_numbered and (box.tag == "p" or next(box.iter("h1", "textarea"), None) is not None):
            return False
        return hints.is_one_comment(box) or self._is_under_comments()

    def _is_under_comments(self) -> bool:
        around = " ".join(map(hints.names_of, self._surroundings[:5]))
        return self._is_announced or bool(hints.COMMENT.search(around))

    @property
    def _is_announced(self) -> bool:
        start = self.spans[0][0]
        return self.stats.comment_headings.any_in(start - _NEAR_HEADING, start)

    def _are_scattered(self) -> bool:
        """Return whether the containers share no list.

        A few boxes with no list in common are more likely the article and a comment.
        """
        if len(self.boxes) > 3:
            return False
        kind, parents = self.stats.kind, list(map(parent_of, self.boxes))
        if len(self.boxes) == len(set(map(kind, self.boxes))) > 1 and self._likeness() < 0.7:
            return True
        places = {(kind(parent), kind(parent_of(parent))) for parent in parents}
        return len(places) > 1 and not self.document.contains(parents[0], parents[-1])

    def _has_text_between(self) -> bool:
        if len(self.boxes) == 1:
            return False
        between = inside = 0
        posts = zip(self.boxes, self.spans, strict=True)
        for (box, (start, end)), (later, (next_start, _)) in pairwise(posts):
            loose = len((box.tail or "").strip())
            if box.getparent() is later.getparent():
                between += min(self.stats.prose(end, next_start) + loose, 300)
            inside += min(self.stats.prose(start, end) - loose, 300)
        return between > max(0.9 * inside, 0)

    @cached_property
    def _surroundings(self) -> list[Element]:
        box = self.boxes[len(self.boxes) // 2]
        ancestors = (box, *islice(box.iterancestors(), 40))
        return [above for above in ancestors if above.tag not in ("body", "html")]

    @cached_property
    def _inner_names(self) -> str:
        start, end = self.spans[len(self.spans) // 2]
        inner = self.document.elements[start : min(end, start + 40)]
        return " ".join(hints.names_of(element) for element in inner if element not in self.stats.typed)

    @cached_property
    def _is_named(self) -> bool:
        return self.are_comments or bool(hints.POST.search(self._inner_names))

    def _is_aside(self) -> bool:
        """Return whether the containers are in a sidebar, menu or footer.

        Wrappers of the main column have such names too, but they hold most of the page's text.
        """
        asides = (element for element in self._surroundings if element.tag == "aside")
        if any(aside.find(".//h1") is None for aside in asides) and not self.are_comments:
            return True
        for height, element in enumerate(self._surroundings):
            if element.tag in ("select", "head", "figure"):
                return True
            if self.stats.prose_in(element) > 0.45 * self.stats.total:
                return False
            names = hints.names_of(element)
            if height < 9 and hints.is_aside(names):
                return not self._are_own_comments(names)
            if height and hints.COMMENT.search(names):
                return False
            if element.tag == "nav" or (element.tag == "footer" and not self.are_comments):
                return True
        return False

    def _are_own_comments(self, names: str) -> bool:
        """Return whether a widget shows this page's comments.

        A "comments widget" is this page's, unless each comment in it names the story that it is from.
        """
        if "sidebar" in names or not hints.COMMENT.search(names):
            return False
        longest_link = max(self.stats.longest_link(*span) for span in (self.spans[0], self.spans[-1]))
        return self.stats.dates.any_in(*self.spans[0]) and longest_link < _SHORTEST_TITLE

    def _likeness(self) -> float:
        """Return how much of their markup neighbouring boxes share."""
        heads = (self.document.elements[start : min(end, start + 12)] for start, end in self.spans[-5:])
        shapes = [set(map(self.stats.kind, head)) for head in heads]
        shares = [len(one & other) / max(min(len(one), len(other)), 1) for one, other in pairwise(shapes)]
        return mean(shares) if shares else 1

    def _teaser_share(self) -> float:
        """Return the share of containers that are teasers.

        Each teaser has its own headline that leads to another page, or more linked text than prose.
        """
        seen = set()
        teasers = 0
        for span in self.spans[:_SAMPLE]:
            if advertised := destination(self.stats, *span):
                teasers += advertised not in seen
                seen.add(advertised)
            elif not self.are_comments:
                teasers += self.stats.linked(*span) > 2 * self.stats.prose(*span)
        # One may be the opening post, with the thread's title.
        return max(teasers - (len(self.spans) > 1), 0) / max(min(len(self.spans), _SAMPLE) - 1, 1)
