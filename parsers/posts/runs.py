"""Wrap each post that is a run of siblings, such as table rows or `dt` and `dd`, in one element."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from lxml import etree

from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element

RUN, _UNDONE = "post-run", "undone-run"
# The length of the only run in a list, which nothing else marks the end of.
_USUAL_RUN = 3
_TYPED = frozenset(("p", "br", "a", "b", "i", "em", "strong", "blockquote", "pre"))


def wrap_runs(document: Document, heads: Sequence[Element]) -> list[Element]:
    """Wrap each run from a head to the next. The last in a list ends where it stops being like the others."""
    starts = [document.position[head] for head in heads]
    runs: list[list[Element]] = []
    model: Counter[object] = Counter()
    for head, next_start in zip(heads, [*starts[1:], len(document.elements)], strict=True):
        rest: list[Element] = []
        for sibling in head.itersiblings():
            # Replies may be inside the element that has the text.
            if document.position[sibling] >= next_start or (rest and document.end(sibling) > next_start):
                break
            rest.append(sibling)
        if (rest or [head])[-1].getnext() is None:
            rest = _like(rest, model or Counter(sibling.tag for sibling in rest[:_USUAL_RUN]))
        else:
            model |= Counter(sibling.tag for sibling in rest)
        runs.append([head, *rest])
    return _wrapped(document, runs)


def wrap_runs_before(document: Document, feet: Sequence[Element]) -> list[Element]:
    """Wrap each run that ends with a foot, such as "Posted by Ada". The first has only the others' tags."""
    known = set(feet)
    runs = [
        list(takewhile(lambda sibling: sibling not in known, foot.itersiblings(preceding=True)))
        for foot in feet
    ]
    kinds = {(element.tag, bool(element.get("class"))) for run in runs[1:] for element in run}
    runs[0] = list(takewhile(lambda sibling: (sibling.tag, bool(sibling.get("class"))) in kinds, runs[0]))
    wrappers = _wrapped(document, [[*reversed(run), foot] for run, foot in zip(runs, feet, strict=True)])
    loose_text = None
    for wrapper in wrappers:
        wrapper.text, loose_text, wrapper[-1].tail = loose_text, wrapper[-1].tail, None
    return wrappers


def wrap_tails(document: Document, elements: Sequence[Element]) -> bool:
    """Give the text after each element an element of its own. Return whether the tree has changed."""
    for element in elements:
        wrapper = etree.Element("small")
        wrapper.text, element.tail = element.tail, None
        element.addnext(wrapper)
    if elements:
        document.index()
    return bool(elements)


def unwrap_runs(document: Document, wrappers: Sequence[Element]) -> None:
    for wrapper in wrappers:
        wrapper.tag = _UNDONE
    etree.strip_tags(document.root, _UNDONE)
    document.index()


def head_of(box: Element) -> Element:
    """Return the element that carries a post's own attributes."""
    return box[0] if box.tag == RUN else box


def _like(siblings: list[Element], model: Counter[object]) -> list[Element]:
    """Return the leading siblings that other runs have as many of.

    A writer can add any number of paragraphs.
    """
    seen: Counter[object] = Counter()
    for index, sibling in enumerate(siblings):
        seen[sibling.tag] += 1
        is_typed = sibling.tag == "br" or (sibling.tag in _TYPED and model.keys() & _TYPED)
        if seen[sibling.tag] > model[sibling.tag] and not is_typed:
            return siblings[:index]
    return siblings


def _wrapped(document: Document, runs: Sequence[Sequence[Element]]) -> list[Element]:
    wrappers = []
    for run in runs:
        wrappers.append(etree.Element(RUN))
        run[0].addprevious(wrappers[-1])
        wrappers[-1].extend(run)
    document.index()
    return wrappers
