"""Find the ids that an unknown site gives its posts, and the links by which one post names its parent."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat, takewhile

from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z])[0-9a-f]{20,}|\d+", re.IGNORECASE)
_NOT_OF_THE_POST = re.compile(r"user|uid|author|member|avatar|parent|reply-?to|profile")
_PARENT_ATTRIBUTE = re.compile(
    r"(?:data-)?(?:comment-)?(?:parent|(?:in-)?reply-?to)(?:[-_]?(?:comment|post))?[-_]?(?:p?id)?|data-topid"
)
_NAVIGATION = re.compile(r"root|prev|next|\btop\b|thread|first|start")
_ELEMENTS_SEARCHED = 30
_SAMPLE = 12


def find_ids(regions: Regions) -> list[str | None]:
    """Read ids from the attribute that best tells the posts apart; long numbers beat counters."""
    sources: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for index in range(min(len(regions), _SAMPLE)):
        for source, value in _labels(regions, index):
            sources[source].setdefault(index, value)

    def merit(source: tuple[str, str]) -> tuple[int, int]:
        values = sources[source].values()
        return len(set(values)), min(min(map(len, values)), 4)

    best = max(sources, key=merit, default=None)
    if best is None or merit(best)[0] < max(0.7 * min(len(regions), _SAMPLE), len(sources[best])):
        return [None] * len(regions)
    labels = (_labels(regions, index) for index in range(_SAMPLE, len(regions)))
    ids = list(map(sources[best].get, range(min(len(regions), _SAMPLE))))
    ids += [next((value for source, value in found if source == best), None) for found in labels]
    known = list(filter(None, ids))
    return ids if len(set(known)) >= 0.9 * len(known) else [None] * len(regions)


def find_parent_ids(
    regions: Regions, ids: Sequence[str], is_typed: Callable[[Element], bool]
) -> list[str | None]:
    """Read parents from an attribute such as `data-parent-id`, or an untyped link to an earlier post."""
    document = regions.document
    index_of = {post_id: index for index, post_id in enumerate(ids)}
    inside = chain.from_iterable(regions.head(index)[:_ELEMENTS_SEARCHED] for index in range(len(regions)))
    names = sorted(filter(_names_parent, set(chain.from_iterable(map(Element.keys, inside)))))
    parents = [
        _parent_in_attributes(regions, index, index_of, names) if names else None
        for index in range(len(regions))
    ]
    for link, address in document.links_with("#"):
        if (index := regions.owner(link)) == NO_POST or parents[index]:
            continue
        anchor = address.partition("#")[2]
        if anchor in document.by_id:
            target = regions.owner(document.by_id[anchor][0])
        else:
            # A short number could count anything.
            number = _id_in(anchor) or ""
            target = index_of.get(number, NO_POST) if len(number) > 2 else NO_POST
        if not NO_POST < target < index or is_typed(link):
            continue
        if not _NAVIGATION.search(f"{hints.names_of(link)} {link.text}".lower()):
            parents[index] = ids[target]
    return parents


def _parent_in_attributes(
    regions: Regions, index: int, index_of: dict[str, int], names: list[str]
) -> str | None:
    head = regions.head(index)[:_ELEMENTS_SEARCHED]
    for name in names:
        for value in filter(None, map(Element.get, head, repeat(name.encode()))):
            # With a space it is a caption, such as "Reply to Reader 1".
            parent_id = "" if " " in value else _id_in(value) or ""
            if index_of.get(parent_id, index) != index:
                return parent_id
    return None


@lru_cache(maxsize=1024)
def _names_parent(attribute: str) -> bool:
    return _PARENT_ATTRIBUTE.fullmatch(attribute) is not None


def _labels(regions: Regions, index: int) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each possible id in a post, with the attribute and pattern that it came from."""
    before = islice(regions.boxes[index].itersiblings(preceding=True), 2)
    anchors = [anchor for anchor in takewhile(lambda sibling: not len(sibling), before) if anchor.tag == "a"]
    wrappers = islice(regions.boxes[index].iterancestors(), 1)
    for element in (*regions.head(index)[:_ELEMENTS_SEARCHED], *anchors, *wrappers):
        for name, value in element.items():
            if name == "href":
                value = value.partition("#")[2]
            elif name != "name" and not name.endswith("id"):
                continue
            if (found := _id_in(value)) and not _NOT_OF_THE_POST.search(f"{name} {value}".lower()):
                yield (name, hints.stem(value.replace(found, ""))), found


def _id_in(label: str) -> str | None:
    return max(_ID.findall(label), key=len, default=None)
