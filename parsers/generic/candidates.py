"""Score how much a set of repeated elements looks like a discussion."""

from collections import Counter
from functools import cached_property
from itertools import islice, pairwise
from statistics import fmean

from replytree.parsers.dates.written import has_clock
from replytree.parsers.generic import hints
from replytree.parsers.generic.page_stats import ElementIndex, PageStats, parent_of
from replytree.parsers.generic.teasers import destination
from replytree.parsers.text import line_of
from replytree.parsers.tree.markup import Element

# A post earns no more for text past this length, so that many posts outweigh one long article.
_AMPLE_TEXT = 150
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

    @cached_property
    def score(self) -> float:
        """Score the candidate; about 1 is the least that is worth believing."""
        sizes = [self.stats.prose(*span) for span in self.spans]
        score = sum(min(size, _AMPLE_TEXT) ** 0.5 for size in sizes if size > 8) / 10
        score = score and score * self._confidence()
        if score < 0.5 or self._is_aside():
            return 0
        # One giant among a few is the article, or a whole column of the page.
        is_layout = len(sizes) < 6 and max(sizes) > 0.6 * self.stats.total and not self._is_named
        score *= (0.5 + 0.5 * self._likeness()) * (0.25 if self._are_scattered() else 1)
        score *= (0.85 if self.spans_siblings else 1) * (0.9 + 0.1 * self.uniformity)
        return score * (1 - self._teaser_share()) ** 2 * (0.3 if is_layout else 1)

    @cached_property
    def are_comments(self) -> bool:
        """Return whether the markup calls them comments, as opposed to forum posts."""
        return self._is_under_comments() or len(hints.COMMENT.findall(self._inner_names)) > 2

    @property
    def are_personal(self) -> bool:
        """Return whether most have an avatar, a profile link or a reply link."""
        return max(map(self._share_with, (self.stats.people, self.stats.reply_links))) > 0.6

    @property
    def with_bylines(self) -> float:
        return max(map(self._share_with, (self.stats.dates, self.stats.authors)))

    @property
    def uniformity(self) -> float:
        return max(Counter(map(self.stats.kind, self.boxes)).values()) / len(self.boxes)

    def holds(self, other: "Candidate") -> bool:
        """Return whether all of the other's boxes lie in one of these."""
        first, last = other.boxes[0], other.boxes[-1]
        inside = self.document.contains
        return any(box is not first and inside(box, first) and inside(box, last) for box in self.boxes)

    def _share_with(self, marks: ElementIndex) -> float:
        return fmean(marks.any_in(*span) for span in self.spans)

    def _confidence(self) -> float:
        stats = self.stats
        dated, signed, answerable = map(self._share_with, (stats.dates, stats.authors, stats.reply_links))
        if dated + signed < 0.5:
            is_marked = answerable > 0.6 or all(map(hints.is_one_comment, self.boxes))
            return 0.3 if is_marked and len(self.boxes) > 2 else 0
        if len(self.boxes) == 1:
            return self._confidence_in_one(dated + signed + answerable)
        if self.are_comments or answerable > 0.6:
            return 0.15 + 0.5 * answerable + 1.2 * dated + signed * (1 if dated else 0.6)
        date = self.stats.dates.first_in(*self.spans[-1])
        # A list of anything else seldom gives the time of day.
        if self._is_named or (date is not None and has_clock(line_of(date))):
            return dated * (0.6 + 1.1 * signed) + 0.15 * self.are_personal
        return (
            dated * (0.35 + 0.9 * signed) + 0.12 * self.are_personal if len(self.boxes) > 2 or signed else 0
        )

    def _confidence_in_one(self, signs: float) -> float:
        """Score a single container.

        With nothing repeated, the markup must say that this is a comment, not the article or the form.
        """
        (box,), ((start, end),) = self.boxes, self.spans
        is_numbered = hints.is_numbered_comment(box)
        if signs + (is_numbered or self._is_announced) < 2 or self.stats.comment_headings.any_in(start, end):
            return 0
        if not is_numbered and (box.tag == "p" or next(box.iter("h1", "textarea"), None) is not None):
            return 0
        if hints.is_one_comment(box):
            return signs + is_numbered + 0.5
        is_small = end - start < 60 and self.stats.prose(start, end) < 0.5 * self.stats.total
        return 0.8 * max(signs, 2) if is_small and self._is_under_comments() else 0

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
        return fmean(shares) if shares else 1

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
        share = max(teasers - (len(self.spans) > 1), 0) / max(min(len(self.spans), _SAMPLE) - 1, 1)
        return share * (0.4 if hints.is_one_comment(self.boxes[-1]) else 1)
