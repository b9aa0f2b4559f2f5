"""Find the posts of an unknown site: the repeated element around each date, author or comment class."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import islice, pairwise, takewhile
from operator import le
from typing import cast

from replytree.parsers.dates.written import has_clock
from replytree.parsers.generic.candidates import Candidate
from replytree.parsers.generic.page_stats import ElementKind, PageStats, parent_of
from replytree.parsers.generic.teasers import destination
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.posts.runs import RUN, unwrap_runs, wrap_runs, wrap_runs_before, wrap_tails
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints

_HIGHEST_CLIMB = 16
# So few boxes around another candidate may be sections of the page.
_MOST_SECTIONS = 4
_MOST_GROUPS = 300
# A line such as "Ada closed this on 3 May 2020" is no post.
_LONGEST_EVENT = 60
_MOST_CANDIDATES = 16
_LONGEST_BYLINE, _LOOSE_TAGS = 8, ("b", "strong", "br", "hr")


def find_candidates(document: Document) -> list[tuple[Candidate, dict[str, float]]]:
    """Return the sets of elements that may be the posts, each with its features."""
    stats = PageStats(document)
    if not stats.dates.elements[1:] and wrap_tails(document, stats.loose_dates):
        stats = PageStats(document)
    groups = nlargest(_MOST_GROUPS, stats.anchor_groups(), key=len)
    sets = dict.fromkeys(tuple(boxes) for group in groups for boxes in _enclosures(stats, group))
    cleaned = dict.fromkeys(filter(None, (tuple(_without_strays(stats, list(boxes))) for boxes in sets)))
    possible = [found for boxes in cleaned if (found := Candidate(stats, list(boxes))).is_possible]
    # Teasers can outweigh a few comments many times over.
    kept = nlargest(_MOST_CANDIDATES, possible, key=lambda found: (found.are_comments, found.volume))
    kept += [found for found in nlargest(3, possible, key=lambda found: found.volume) if found not in kept]
    return [(found, found.features() | _relations(found, kept)) for found in kept]


def regions_of(found: Candidate) -> Regions:
    """Return a candidate's posts. Runs of siblings are wrapped in the tree, until `release` is called."""
    stats, document = found.stats, found.document
    if found.spans_siblings:
        return Regions(document, _as_runs(stats, found.boxes))
    boxes = document.merged([found.boxes, _lookalikes(stats, found.boxes)])
    replies = _replies_of_another_template(stats, Regions(document, boxes))
    return Regions(
        document, document.merged([boxes, replies]), {*replies, *_of_another_template(stats, boxes)}
    )


def with_other_replies(regions: Regions) -> Regions | None:
    """Add the replies that have markup of their own, if there are any."""
    document = regions.document
    if replies := _replies_of_another_template(PageStats(document), regions):
        return Regions(document, document.merged([list(regions.boxes), replies]), set(replies))
    return None


def _of_another_template(stats: PageStats, boxes: list[Element]) -> list[Element]:
    """Return the boxes of a second kind, if they have little markup in common with the first."""
    others = [box for box in boxes if stats.kind(box) != stats.kind(boxes[0])]
    if len(others) < 2 or len(boxes) - len(others) < 2:
        return []
    own, other = (set(map(stats.kind, box)) for box in (boxes[0], others[0]))
    return [] if own & other else others


def release(regions: Regions) -> None:
    """Restore the tree after a guess that was not taken."""
    if regions.boxes[0].tag == RUN:
        unwrap_runs(regions.document, regions.boxes)


def _relations(found: Candidate, candidates: Sequence[Candidate]) -> dict[str, float]:
    """Measure how far others show these boxes to be sections around the posts, or only some of the posts."""
    section, part, wrapper, inner = [0.0], [0.0], [0.0], [0.0]
    boxes = set(found.boxes)
    for other in candidates:
        weight = min(other.volume * other.with_bylines / found.volume, 1)
        if len(boxes) < len(other.boxes) and boxes.issubset(other.boxes):
            part.append(other.uniformity == 1 and other.with_bylines >= found.with_bylines)
        elif len(boxes) <= _MOST_SECTIONS and found.holds(other):
            if len(other.boxes) > 1:
                section.append(weight)
            else:
                wrapper.append(hints.is_one_comment(other.boxes[0]) > hints.is_one_comment(found.boxes[0]))
        elif other is not found and len(other.boxes) == len(boxes):
            inner.append(all(map(found.document.contains, other.boxes[:3], found.boxes)))
    return {
        "are_sections": max(section),
        "are_some": max(part),
        "is_wrapper": max(wrapper),
        "are_inner": max(inner),
        "volume_share": found.volume / max(other.volume for other in candidates),
    }


def _enclosures(stats: PageStats, anchors: list[Element]) -> Iterator[list[Element]]:
    """Climb from all anchors in step, and give each level above which they meet or stop being alike."""
    if len(anchors) < 3:
        yield from ([box] for anchor in anchors for box in (anchor, *islice(anchor.iterancestors(), 6)))
    if len(anchors) == 1:
        return
    place_of = stats.document.position.__getitem__
    level, was_uniform = anchors, False
    for _ in range(_HIGHEST_CLIMB):
        if level[0] is stats.document.root:
            break
        parents = cast("list[Element]", list(map(Element.getparent, level)))
        above = list(dict.fromkeys(parents))
        kinds = list(map(stats.kind, above))
        is_uniform = kinds.count(kinds[0]) == len(kinds)
        (tag, _), commonest = (kinds[0], len(kinds)) if is_uniform else Counter(kinds).most_common(1)[0]
        have_met = any(map(le, map(place_of, parents[1:]), map(place_of, level)))
        if have_met or (was_uniform and not is_uniform):
            yield level
        level = sorted(
            above if is_uniform else (parent for parent in above if parent.tag == tag), key=place_of
        )
        was_uniform = is_uniform
        if len(level) < 2 or (have_met and 2 * commonest <= len(above)):
            return
    yield level


def _without_strays(stats: PageStats, boxes: list[Element]) -> list[Element]:
    """Drop pingbacks, and what an anchor in the article or the reply form has led to."""
    document = stats.document
    if document.has_name_with("pingback", "trackback"):
        boxes = [box for box in boxes if not hints.is_ping(box)]
    while len(boxes) > 2 and _is_list_around(document, boxes[0], boxes[1:]):
        boxes = boxes[1:]
    if boxes[1:] and stats.is_form(boxes[-1]) and not stats.is_form(boxes[0]):
        boxes = boxes[:-1]
    if len(boxes) < 4:
        return boxes
    dated = {box for box in boxes if stats.dates.any_in(*stats.span(box))}
    if len(boxes) > len(dated) > max(0.7 * len(boxes), 3):
        kinds = set(map(stats.kind, dated))
        boxes = [box for box in boxes if stats.kind(box) in kinds]
    rest = boxes[1:-1]
    holder = _holder(document, rest)
    for edge in (boxes[0], boxes[-1]):
        is_alike = stats.kind(edge) in map(stats.kind, rest)
        is_placed_alike = stats.kind(parent_of(edge)) in (stats.kind(parent_of(box)) for box in rest)
        is_near = document.contains(holder, edge) or (is_alike and document.contains(parent_of(edge), holder))
        if is_alike and (is_near or is_placed_alike):
            continue
        is_wrapper = document.contains(edge, rest[-1])
        if is_wrapper or not is_near or edge not in dated:
            boxes.remove(edge)
    return boxes


def _is_list_around(document: Document, box: Element, posts: list[Element]) -> bool:
    """Return whether a box only holds the posts: it is named as they are, but lacks their numbered id."""
    ids = [element.get("id", "") for element in (box, posts[-1])]
    return ids[0] == hints.stem(ids[0]) and ids[1] != hints.stem(ids[1]) and document.contains(box, posts[-1])


def _as_runs(stats: PageStats, boxes: list[Element]) -> list[Element]:
    if _bylines_come_last(stats, boxes):
        return wrap_runs_before(stats.document, boxes)
    return wrap_runs(stats.document, _starts_of_bylines(stats, boxes))


def _bylines_come_last(stats: PageStats, boxes: list[Element]) -> bool:
    """Return whether text like that between the boxes is before the first, but not after the last."""
    weights: Counter[ElementKind] = Counter()
    gap = 1
    for box, later in pairwise(boxes[:8]):
        for number, sibling in enumerate(islice(box.itersiblings(), 30), 1):
            if sibling is later:
                break
            weights[stats.kind(sibling)] += stats.prose_in(sibling)
            gap = max(gap, number)
    if not weights:
        return False
    text_kind = weights.most_common(1)[0][0]
    sides = (boxes[0].itersiblings(preceding=True), boxes[-1].itersiblings())
    before, after = (
        any(stats.kind(near) == text_kind and stats.prose_in(near) for near in islice(side, min(gap, 2)))
        for side in sides
    )
    return before and not after


def _starts_of_bylines(stats: PageStats, boxes: list[Element]) -> list[Element]:
    """Move each container back to the start of its byline.

    The repeated element may be a date that follows the name, or a row that follows the subject's.
    """
    for step in range(_LONGEST_BYLINE):
        earlier = [before for box in boxes if (before := box.getprevious()) is not None]
        if len(earlier) < len(boxes) or not set(earlier).isdisjoint(boxes) or boxes[0].tag == "hr":
            break
        shapes = {(stats.kind(before), *(child.tag for child in before[:3])) for before in earlier}
        is_text = earlier[0].tag == "p" or any(len(line_of(before)) > 100 for before in earlier[:5])
        # Only a byline of loose words, such as a mail's header, has more than a few parts.
        if len(shapes) > 1 or is_text or (step > 1 and earlier[0].tag not in _LOOSE_TAGS):
            break
        if any(len(before.tail or "") > 100 for before in earlier):
            break
        boxes = earlier
    return boxes


def _lookalikes(stats: PageStats, boxes: list[Element]) -> list[Element]:
    """Find comments that lack the anchor, such as deleted ones."""
    kind = stats.kind(boxes[-1])
    if not hints.COMMENT.search(kind[1].lower()) or len(boxes) < 2:
        return []
    classes = set.intersection(*(set(box.get("class", "").split()) for box in boxes))
    id_stem = hints.stem(boxes[-1].get("id", ""))
    return [
        element
        for element in _holder(stats.document, boxes).iterdescendants(kind[0])
        if stats.kind(element) == kind
        and classes <= set(element.get("class", "").split())
        and hints.stem(element.get("id", "")) == id_stem
        and not hints.is_ping(element)
        and stats.prose_in(element) > 0
        and not stats.is_form(element)
    ]


def _replies_of_another_template(stats: PageStats, regions: Regions) -> list[Element]:
    """Find replies in markup of their own, by the further dates among the posts."""
    document = stats.document
    dates = stats.dates.all_in(regions.starts[0], document.end(_holder(document, regions.boxes)))
    replies, dated = [], set()
    for date in dates:
        owner = regions.owner(date)
        if (owner == NO_POST or owner in dated) and not hints.NOT_DATE.search(_words_before(date)):
            named = _reply_around(stats, date)
            if named is None and owner == NO_POST:
                named = _among_posts(stats, regions, date)
            if named is not None and _is_whole_post(stats, regions, named):
                replies.append(named)
        dated.add(owner)
    # Such a reply may come first too, where the article cannot be told from it by its place.
    kinds = {stats.kind(reply) for reply in replies if stats.kind(reply)[1]}
    earlier = takewhile(lambda box: stats.kind(box) in kinds, regions.boxes[0].itersiblings(preceding=True))
    return [*[box for box in earlier if stats.dates.any_in(*stats.span(box))][::-1], *replies]


def _reply_around(stats: PageStats, date: Element) -> Element | None:
    """Return the largest element that has no other date and is named a reply, or signed and numbered."""
    named = None
    for outer in islice(date.iterancestors(), 8):
        # Where the template names its dates, one without a name was typed.
        dates = stats.dates.all_in(*stats.span(outer), most=5)
        if sum(bool(stats.kind(other)[1]) >= bool(stats.kind(date)[1]) for other in dates) > 1:
            break
        if hints.NOT_A_REPLY.search(names := hints.names_of(outer)):
            return None
        is_numbered = hints.stem(name := outer.get("id", "")) != name
        if hints.REPLY.search(names) or (is_numbered and stats.people.any_in(*stats.span(outer))):
            named = outer
    return named


def _among_posts(stats: PageStats, regions: Regions, date: Element) -> Element | None:
    """Return the element around a date that stands in the list of posts, as a moderator's answer may."""
    lists = set(map(parent_of, regions.boxes))
    outer = next((above for above in islice(date.iterancestors(), 8) if above.getparent() in lists), None)
    if outer is None or outer.find(".//p") is None:
        return None
    start, end = stats.span(outer)
    if all(
        side is not None and regions.owner(side) != NO_POST for side in (outer.getprevious(), outer.getnext())
    ):
        return outer if sum(map(len, stats.document.texts[0][start:end])) > _LONGEST_EVENT else None
    is_alone = bisect_left(regions.starts, start) == bisect_left(regions.starts, end)
    is_post = has_clock(line_of(date)) and len(stats.dates.all_in(start, end)) == 1
    return outer if is_alone and is_post and not destination(stats, start, end) else None


def _words_before(date: Element) -> str:
    return f"{(parent_of(date).text or '').strip()[:25]} {(date.text or '').strip()[:25]}".lower()


def _is_whole_post(stats: PageStats, regions: Regions, box: Element) -> bool:
    start, end = stats.span(box)
    is_apart = bisect_left(regions.starts, start) == bisect_left(regions.starts, end)
    is_signed = stats.authors.any_in(start, end) or has_clock(line_of(stats.dates.all_in(start, end)[0]))
    is_marked = bool(box.get("id")) and stats.people.any_in(start, end)
    if (owner := regions.owner(box)) != NO_POST:
        # Else it is the text of the post around it, with a date mentioned or shown twice.
        own_date = stats.dates.first_in(regions.starts[owner], start)
        date = stats.dates.first_in(start, end)
        is_repeat = own_date is not None and date is not None and line_of(own_date) == line_of(date)
        is_repeat &= not is_marked
        is_apart &= not is_repeat and stats.prose(regions.starts[owner], start) > 15
    return is_apart and is_signed and stats.prose(start, end) > (0 if is_marked else 30)


def _holder(document: Document, boxes: Sequence[Element]) -> Element:
    holder = parent_of(boxes[0])
    while not document.contains(holder, boxes[-1]):
        holder = parent_of(holder)
    return holder
