"""Write down in CSS where a page had its posts, and find them by that on the site's other pages."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, islice, product

from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.regions import Regions
from replytree.parsers.posts.runs import RUN, head_of
from replytree.parsers.profiles import PostRules
from replytree.parsers.site_evidence import SiteLayout
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import Field, Selector
from replytree.parsers.words import hints

_PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_ID_STEM = re.compile(r"[A-Za-z_-]+")
# A class with a number at its end names one post, or one depth.
_NUMBERED = re.compile(r"[-_]\d+$|\d{3}|^[a-z]+\d$")
_MOST_ANCESTORS = 4


def describe_layout(extraction: Extraction, regions: Regions) -> SiteLayout | None:
    """Return the simplest selector that picks just these posts, with the paths to their fields."""
    boxes = [regions.boxes[index] for index in regions.templates[0]]
    heads = list(map(head_of, boxes))
    own, run = _own_selectors(heads), f"{RUN} > " * (boxes[0].tag == RUN)
    steps = (f"{_step(above)} > " for above in islice(boxes[0].iterancestors(), _MOST_ANCESTORS))
    paths = list(accumulate(steps, lambda path, step: step + path, initial=""))
    marks = filter(None, (_path(heads[0], field) for field in reversed(extraction.example)))
    # Boxes that only a field tells from their siblings have like ones in other places too.
    for mark, path, selector in chain(product([""], paths, own), product(marks, paths[::-1], own)):
        is_plain = (path + selector + mark).isalnum()
        if not is_plain and _head_selector(path + run + selector, mark).find(regions.document) == heads:
            text, author, time = (_path(boxes[0], field) for field in extraction.example)
            return SiteLayout(path + selector, bool(run), author, time, text, mark)
    return None


def heads_in(document: Document, layout: SiteLayout) -> list[Element]:
    """Return the element at the start of each post, if the page has this layout."""
    return _head_selector(layout.select, layout.mark).find(document)


def rules_of(layout: SiteLayout) -> PostRules:
    return _rules(layout.select, layout.mark, layout.siblings, layout.author, layout.time, layout.text)


@lru_cache(maxsize=64)
def _rules(select: str, mark: str, siblings: bool, *paths: str) -> PostRules:
    box = RUN if siblings else select
    author, time, text = ((Selector(f"{box} > {path}"),) if path else () for path in paths)
    return PostRules(select=(_head_selector(select, mark, siblings),), author=author, time=time, text=text)


def _head_selector(select: str, mark: str, siblings: bool = False) -> Selector:
    css = f"{select} > {mark}" if mark else select
    return Selector(css, up=css.count(">") - select.count(">"), siblings=siblings)


def selector_like(element: Element | None) -> Field:
    """Return a selector for the elements that have the same classes."""
    names = [] if element is None else _classes(element)
    return (Selector("." + ".".join(names[:2])),) if names else ()


def _own_selectors(heads: Sequence[Element]) -> list[str]:
    tag = _tag(heads[0])
    shared = [name for name in _classes(heads[0]) if all(name in _classes(head) for head in heads[1:])]
    stems = {stem and stem[0] for head in heads for stem in [_ID_STEM.match(head.get("id", ""))]}
    with_id = f'[id^="{min(filter(None, stems))}"]' if len(stems) == 1 and all(stems) else ""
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
