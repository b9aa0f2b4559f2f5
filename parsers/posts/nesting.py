"""Find each post's parent from how the page displays it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.profiles import PostRules
from replytree.parsers.tree.markup import Element

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DEPTH_CLASS = re.compile(
    r"(?:depth|(?<!user.)(?<!user)(?<!member.)level|lvl|indent|nest(?:ed|ing)?)[-_]{0,2}(\d+)\b",
    re.IGNORECASE,
)
_NUMBERED_CLASS = re.compile(r"(?<!\S)([^\s\d]+)(\d\d?)(?!\S)")
_MARGIN_CLASS = re.compile(r"(?:^| )(?:m[ls]|p[ls]|(?:col-\w\w-)?offset(?:-\w\w)?)-(\d+)\b")
_DEPTH_ATTRIBUTES = ("data-depth", "data-level", "data-indent", "aria-level", "depth", "indent")
_INDENT_STYLE = re.compile(r"(?:margin|padding)-(?:left|right|inline-start) ?: ?(\d+(?:\.\d+)?)")
_REPLY_CLASS = re.compile(
    r"child|repl(?:y|ies)|answer|respon[sd]|indent|nested|sub-?comment|antwort", re.IGNORECASE
)
# So many posts in a row, each inside the last, come from a tag left open.
_LONGEST_TRUE_CHAIN = 5
_ELEMENTS_SEARCHED = 7


def displayed_parents(regions: Regions, rules: PostRules, is_forum: bool) -> list[int]:
    """Return the index of each post's parent; `NO_POST` marks the top level."""
    flat = [NO_POST] * len(regions)
    if rules.nesting in ("none", "links"):
        return flat
    numbers = [_NUMBER.search(value) if value else None for value in regions.values(rules.depth)]
    parents = by_depth([float(number[0]) if number else 0 for number in numbers])
    if rules.nesting == "depth" or (rules.nesting == "auto" and all(numbers) and _is_nested(parents)):
        return parents
    parents = flat if regions.document.is_nesting_cut else by_containers(regions)
    if rules.nesting == "containers":
        return parents
    if all(numbers):
        # All are marked as equally deep, which only a list of replies can outweigh.
        listed = map(_is_in_reply_list, regions.boxes)
        return [parent if is_listed else NO_POST for parent, is_listed in zip(parents, listed, strict=True)]
    if not _is_nested(parents) or _is_accident(regions, parents, is_forum):
        parents = _by_marks(regions)
    if not _is_nested(parents) and not is_forum:
        parents = by_depth(_reply_marks(regions.boxes))
    return parents


def by_depth(depths: Sequence[float]) -> list[int]:
    """Give each post the last post that is less deep as its parent."""
    parents: list[int] = []
    open_posts: list[int] = []
    for index, depth in enumerate(depths):
        while open_posts and depths[open_posts[-1]] >= depth:
            open_posts.pop()
        parents.append(open_posts[-1] if open_posts else NO_POST)
        open_posts.append(index)
    return parents


def by_containers(regions: Regions) -> list[int]:
    """Give each post the parent that it is inside, or that its container follows."""
    document = regions.document
    parents = list(regions.enclosing)
    # Each post that can still get replies, with the element that holds it and that element's end.
    open_posts: list[tuple[int, Element | None, int]] = []
    for index, box in enumerate(regions.boxes):
        holder = box.getparent()
        while open_posts and (open_posts[-1][1] is holder or open_posts[-1][2] <= regions.starts[index]):
            open_posts.pop()
        if open_posts and open_posts[-1][0] > parents[index]:
            parents[index] = open_posts[-1][0]
        open_posts.append((index, holder, 0 if holder is None else document.end(holder)))
    return parents


def _is_nested(parents: Sequence[int]) -> bool:
    return any(parent != NO_POST for parent in parents)


def _is_accident(regions: Regions, parents: Sequence[int], is_forum: bool) -> bool:
    """Return whether nesting comes from open tags, or a wrapper around all posts but the first few."""
    replies = [index for index, parent in enumerate(parents) if parent != NO_POST]
    is_listed = any(_is_in_reply_list(regions.boxes[index]) for index in replies[:20])
    if len(parents) > _LONGEST_TRUE_CHAIN and list(parents) == list(range(NO_POST, len(parents) - 1)):
        return not is_listed
    depths: list[int] = []
    for parent in parents:
        depths.append(0 if parent == NO_POST else depths[parent] + 1)
    # A tag that only some posts leave open is never closed either.
    if depths[-1] >= _LONGEST_TRUE_CHAIN - 1 and depths == sorted(depths) and not is_listed:
        return True
    if len({parents[index] for index in replies}) > 1 or replies[-1] < len(parents) - 1:
        return False
    if regions.enclosing[-1] != NO_POST:
        return not is_listed and len(replies) >= _LONGEST_TRUE_CHAIN
    return is_forum or not is_listed


def _is_in_reply_list(box: Element) -> bool:
    holder = box.getparent()
    if holder is None:
        return False
    is_named = _REPLY_CLASS.search(f"{holder.get('class')} {holder.get('id')}")
    return holder.tag in ("ul", "ol", "dl", "blockquote") or bool(is_named or _indent(holder))


def _by_marks(regions: Regions) -> list[int]:
    """Find parents by the first mark of depth that varies, and that has the first post at the top."""
    heads = [regions.head(index)[:_ELEMENTS_SEARCHED] for index in range(len(regions))]
    for read, reach in ((_level, 2), (_indent, 1), (_indent, 2), (_spacer, _ELEMENTS_SEARCHED)):
        depths = [next(filter(None, map(read, head[:reach])), 0) for head in heads]
        if depths[0] == min(depths) < max(depths):
            return by_depth(depths)
    return by_depth(_levels_in_any_class(regions.boxes))


def _level(element: Element) -> float:
    marked = _DEPTH_CLASS.search(element.get("class", ""))
    stated = marked[1] if marked else next(filter(None, map(element.get, _DEPTH_ATTRIBUTES)), "")
    return float(stated) if _NUMBER.fullmatch(stated) else 0


def _indent(element: Element) -> float:
    found = _INDENT_STYLE.search(element.get("style", "")) or _MARGIN_CLASS.search(element.get("class", ""))
    return float(found[1]) if found else 0


def _spacer(element: Element) -> float:
    """Return the width of an empty picture or cell that pushes the post to the right."""
    is_spacer = element.tag == "img" and element.get("height") == "1"
    width = element.get("width" if is_spacer else "indent", "")
    return float(width) if _NUMBER.fullmatch(width) else 0


def _levels_in_any_class(boxes: Sequence[Element]) -> list[int]:
    """Return the numbers of a class such as `niveau-2`, if they run as depths and not as stripes."""
    numbers = defaultdict(list)
    for box in boxes:
        for name, number in _NUMBERED_CLASS.findall(box.get("class", "")):
            numbers[name].append(int(number))
    for depths in numbers.values():
        steps = [later - earlier for earlier, later in pairwise(depths)]
        levels = len(set(depths))
        is_cycle = depths[levels:] == depths[: len(depths) - levels]
        # With fewer posts or levels, ranks and ratings pass by chance.
        is_telling = len(depths) == len(boxes) > 5 and levels > 2 and not is_cycle
        if is_telling and depths[0] == min(depths) and max(steps) == 1:
            return depths
    return [0] * len(boxes)


def _reply_marks(boxes: Sequence[Element]) -> list[float]:
    """Return 1 for each box with a class such as `is-reply` that the first box lacks."""
    classes = [set(box.get("class", "").split()) for box in boxes]
    later_names = set().union(*classes) - classes[0]
    marks = {name for name in later_names if _REPLY_CLASS.search(name) and not re.search("has|with|no", name)}
    is_reply = [float(not names.isdisjoint(marks)) for names in classes]
    # A mark on every post but the first only tells replies from the opening post.
    return is_reply if sum(is_reply) < len(boxes) - 1 else [0] * len(boxes)
