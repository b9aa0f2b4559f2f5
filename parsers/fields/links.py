"""Measure the evidence that one field refers to the ids in another, or that ids hold their parents."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import StatisticsError, correlation
from typing import NamedTuple

from replytree.parsers.fields.values import TOP_MARKS, FieldSample, bare_id

_SEPARATORS = "._-/:"


class Links(NamedTuple):
    """These are the links that a field states, if it names parents."""

    # Each reply's row, with its parent's.
    parents: dict[int, int]
    # How many values name no row, and how many their own row.
    missing: int
    own: int

    @property
    def found_share(self) -> float:
        return len(self.parents) / max(len(self.parents) + self.missing, 1)

    @property
    def deep(self) -> int:
        """Count the replies to replies."""
        return sum(parent in self.parents for parent in self.parents.values())


def find_links(field: FieldSample, ids: FieldSample, threads: Sequence[str | None] | None = None) -> Links:
    """Look each value up among the ids, within its own thread if `threads` are given."""
    threads = threads or [None] * len(ids.cells)
    row_of = {(threads[row], cell): row for row, cell in enumerate(ids.bare_ids) if cell}
    parents, own = {}, 0
    absent: dict[str | None, list[str]] = defaultdict(list)
    for row, cell in enumerate(field.cells):
        if (
            cell is None
            or (cell in TOP_MARKS and (threads[row], cell) not in row_of)
            or cell.startswith("t3_")
        ):
            continue
        if field.bare_ids[row] == ids.bare_ids[row]:
            own += 1
        elif (parent := row_of.get((threads[row], field.bare_ids[row] or ""))) is not None:
            parents[row] = parent
        else:
            absent[threads[row]].append(cell)
    # Where a thread's rows name only one absent post, that is its article.
    missing = sum(len(cells) for key, cells in absent.items() if key is None or len(set(cells)) > 1)
    return Links(parents, missing, own)


def refers_to(field: FieldSample, ids: FieldSample) -> bool:
    """Say whether a field's values alone show that it holds parents. The first test is the quick one."""
    return (
        20 * len(field.distinct_ids & ids.distinct_ids) > len(field.distinct_ids)
        and field.is_token
        and is_convincing(find_links(field, ids), field, ids)
    )


def is_convincing(links: Links, field: FieldSample, ids: FieldSample) -> bool:
    """Say whether the values alone show a field to hold parents.

    Long ids are not found by chance. Small numbers are, as any count is also some row's number, so they
    must lead to earlier posts, and to near ones.
    """
    if not links.parents or links.own > 0.98 * len(field.present):
        return False
    found = [ids.cells[row] or "" for row in links.parents.values()]
    if (
        any(len(each) >= 5 or not each.isdecimal() for each in found[:1] + found[-1:])
        and not field.is_increasing
    ):
        return links.found_share >= 0.1
    pairs = [(ids.cells[row] or "", ids.cells[parent] or "") for row, parent in links.parents.items()]
    numbers = [(int(own), int(parent)) for own, parent in pairs if own.isdecimal() and parent.isdecimal()]
    if links.found_share < 0.8 or sum(parent < own for own, parent in numbers) < 0.98 * len(pairs):
        return False
    # The numbers of a few articles fill every row.
    least_share = 0.4 if len(numbers) > 0.8 * len(field.cells) else 0.2
    if len({parent for _, parent in numbers}) < max(2, least_share * len(numbers)):
        return False
    # Another numbering of the same rows, such as pandas' index, is always the same step behind.
    if len(numbers) >= 0.7 * len(field.cells) and len({own - parent for own, parent in numbers}) == 1:
        return False
    try:
        return len(numbers) < 8 or correlation(*zip(*numbers, strict=True)) > 0.5
    except StatisticsError:
        return False


def id_separator(ids: FieldSample) -> str | None:
    """Return the mark after which an id continues its parent's, as in `A.B` or `1_1_2`."""
    for separator in _SEPARATORS:
        # Even top-level ids may have several parts, such as their article's id.
        fewest = min((cell.count(separator) for cell in ids.distinct), default=0)
        stems = [cell.rpartition(separator)[0] for cell in ids.distinct if cell.count(separator) > fewest]
        # Random ids may hold the mark too, but then what precedes it is no id.
        if stems and sum(stem in ids.distinct for stem in stems) >= 0.7 * len(stems):
            return separator
    return None


def lists_children(field: FieldSample, ids: FieldSample) -> bool:
    """Say whether a field lists the ids of each row's replies. Unlike a count, an id is listed only once."""
    listed = [bare_id(each) for children in field.id_lists for each in children]
    is_once = len(set(listed)) == len(listed) or ids.uniqueness < 1
    is_listing = field.is_list or not field.is_count or field.length >= 4
    return is_once and is_listing and 2 * sum(each in ids.distinct_ids for each in listed) > len(listed)


def ends_with_ids(paths: FieldSample, ids: FieldSample) -> bool:
    """Say whether each value is a list of ancestors that ends with its own row's id."""
    pairs = [(path, own) for path, own in zip(paths.cells[:100], ids.cells, strict=False) if path and own]
    return bool(pairs) and all(last_ancestor(path, None) == own for path, own in pairs)


def last_ancestor(path: str, own_id: str | None) -> str | None:
    """Return the parent in a list of ancestors, such as `0.12.34`, which may end with the post itself."""
    steps = (step.strip("[]'\" ") for step in reversed(re.split(r"[./,>]", path)))
    return next((step for step in steps if step and step != own_id), None)
