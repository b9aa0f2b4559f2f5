"""Write down in CSS where a page had its posts, and find them by that on the site's other pages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain, islice, product

from replytree.parsers.generic.page_stats import is_mostly_date
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.regions import Regions
from replytree.parsers.posts.runs import RUN, head_of
from replytree.parsers.profiles import PostRules
from replytree.parsers.site_evidence import SiteLayout
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import Field, Selector
from replytree.parsers.words import hints

_PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_ID_STEM = re.compile(r"[A-Za-z_-]+?(?=[0-9a-f]{8}|[^A-Za-z_-]|$)")
# A class with a number at its end names one post, or one depth.
_NUMBERED = re.compile(r"[-_]\d+$|\d{3}|^[a-z]+\d$")
_MOST_ANCESTORS = 4
# In elements, and in characters.
_LONGEST_BYLINE, _LONGEST_LINE = 9, 160


def describe_layout(extraction: Extraction, regions: Regions) -> SiteLayout | None:
    """Return the simplest selector that picks just these posts, with the paths to their fields."""
    boxes = [regions.boxes[index] for index in regions.templates[0]]
    document, heads, is_run = regions.document, list(map(head_of, boxes)), boxes[0].tag == RUN
    own = _own_selectors(heads)
    steps = (f"{_step(above)} > " for above in islice(boxes[0].iterancestors(), _MOST_ANCESTORS))
    paths = list(accumulate(steps, lambda path, step: step + path, initial=""))
    marks = filter(None, (_path(heads[0], field) for field in reversed(extraction.example)))
    places = range(_LONGEST_BYLINE if is_run else 0)
    date_at = next((place for place in places if all(_has_date_at(place, head) for head in heads)), None)
    # Boxes that only a field tells from their siblings have like ones in other places too.
    for mark, path, selector in chain(product([""], paths, own), product(marks, paths[::-1], own)):
        if (path + selector + mark).isalnum():
            continue
        layout = SiteLayout(
            path + selector, is_run, mark=mark, date_at=date_at if selector.isalnum() else None
        )
        # The next page will not have its runs wrapped.
        wrapped = heads_in(document, replace(layout, select=f"{path}{RUN} > {selector}")) if is_run else []
        if document.merged([wrapped, heads_in(document, layout)]) == heads:
            layout.text, layout.author, layout.time = (_path(boxes[0], field) for field in extraction.example)
            return layout
    return None


def heads_in(document: Document, layout: SiteLayout) -> list[Element]:
    """Return the element at the start of each post, if the page has this layout."""
    css = f"{layout.select} > {layout.mark}" if layout.mark else layout.select
    heads = Selector(css, up=css.count(">") - layout.select.count(">")).find(document)
    if layout.date_at is not None:
        return [head for head in heads if _has_date_at(layout.date_at, head)]
    # The form for a new comment may stand in a box like theirs.
    is_form = heads and layout.time and heads[-1].find(".//textarea") is not None
    times = Selector(f"{layout.select} > {layout.time}").find(document) if is_form else []
    return heads[:-1] if is_form and not (times and document.contains(heads[-1], times[-1])) else heads


def text_path(extraction: Extraction, regions: Regions) -> str:
    return _path(regions.boxes[regions.templates[0][0]], extraction.example[0])


def text_in_layout(regions: Regions, layout: SiteLayout) -> Element | None:
    """Return the element that holds some post's text, which is the post's own if the layout has no other."""
    if not layout.text:
        return regions.boxes[-1]
    return next((match.element for match in regions.first_matches(rules_of(layout).text) if match), None)


def rules_of(layout: SiteLayout) -> PostRules:
    """Return the selectors of a layout's fields."""
    return _rules(RUN if layout.siblings else layout.select, layout.author, layout.time, layout.text)


@lru_cache(maxsize=64)
def _rules(box: str, *paths: str) -> PostRules:
    author, time, text = ((Selector(f"{box} > {path}"),) if path else () for path in paths)
    return PostRules(author=author, time=time, text=text)


def _has_date_at(place: int, head: Element) -> bool:
    line = next(islice(chain([head], head.itersiblings()), place, None), None)
    if line is None or len(text := line_of(line)) > _LONGEST_LINE:
        return False
    # The row below a byline may give the day on which its author joined.
    pieces = (piece for piece in chain([text], line.itertext()) if is_mostly_date(piece))
    return any(not hints.NOT_DATE.search(piece.lower()) for piece in pieces)


def selector_like(element: Element | None) -> Field:
    """Return a selector for the elements that have the same classes."""
    names = [] if element is None else _classes(element)
    return (Selector("." + ".".join(names[:2])),) if names else ()


def _own_selectors(heads: Sequence[Element]) -> list[str]:
    tag = _tag(heads[0])
    shared = [name for name in _classes(heads[0]) if all(name in _classes(head) for head in heads[1:])]
    stems = {stem and stem[0] for head in heads for stem in [_ID_STEM.match(head.get("id", ""))]}
    has_stem = len(stems) == 1 and all(stems) and all(map(hints.id_stem, heads))
    with_id = f'[id^="{min(filter(None, stems))}"]' if has_stem else ""
    forms = [f"{tag}.{name}" for name in shared[:1]] + [tag + with_id]
    return list(dict.fromkeys([*forms, *(f"{tag}.{name}{with_id}" for name in shared[:3])]))


def _path(box: Element, field: Element | None) -> str:
    """Return the steps from a post down to one of its fields; empty where it is not inside."""
    steps = []
    while field is not None and field is not box:
        step = _step(field)
        earlier = [other for other in field.itersiblings(preceding=True) if other.tag == field.tag]
        if any(step in (_step(other), _tag(other)) for other in earlier):
            step += f":nth-of-type({len(earlier) + 1})"
        steps.append(step)
        field = field.getparent()
    return "" if field is None else " > ".join(reversed(steps))


def _step(element: Element) -> str:
    return ".".join([_tag(element), *_classes(element)[:1]])


def _tag(element: Element) -> str:
    return str(element.tag) if _PLAIN_NAME.fullmatch(str(element.tag)) else "*"


def _classes(element: Element) -> list[str]:
    names = hints.steady_classes(element.get("class", ""))
    return [name for name in names if _PLAIN_NAME.fullmatch(name) and not _NUMBERED.search(name)]
