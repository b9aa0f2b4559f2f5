"""Find how a field marks the replies among rows in nested order, and test that against the other fields."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise

from replytree.parsers.fields.values import NULLS, ROWS_TESTED, FieldSample

# A text or name that starts with an arrow, or with a word for replies.
ARROW = r"^\s*(?:[↳└⤷↪┗]|ㄴ\s|[-=]>|(?i:[\[(]?(?:reply|답글|대댓글)[\]):]))"
_BLANK = f"^(?:|{'|'.join(map(re.escape, NULLS))})$"
_FEWEST_BRANCHES = 3


def reply_patterns(field: FieldSample) -> Iterator[str]:
    """Yield the patterns that only the cells of replies may match. The first row is at top level."""
    first = field.cells[0] if field.cells else None
    if field.fill < 1:
        yield _BLANK if first else r"\d|\w{5}"
    if first == "0" and len(field.distinct) > 1:
        yield "^[1-9]"
    elif first and len(field.distinct) == 2:
        yield f"^{re.escape(min(field.distinct - {first}))}$"


def marked_rows(field: FieldSample, pattern: str) -> list[bool]:
    return [re.search(pattern, cell or "") is not None for cell in field.cells[:ROWS_TESTED]]


def names_branches(field: FieldSample) -> bool:
    """Say whether each run of filled cells has one value of its own, as the parents of nested rows have."""
    runs = [set(run) for is_filled, run in groupby(field.cells, bool) if is_filled]
    return bool(runs) and field.cells[0] is None and sum(map(len, runs)) == len(runs) == len(field.distinct)


def leads_forward(links: Mapping[int, int], times: Sequence[float | None]) -> bool:
    """Say whether links mostly lead to later posts, which are then replies and not parents."""
    pairs = [(times[row], times[other]) for row, other in links.items() if max(row, other) < len(times)]
    return 2 * sum(bool(own and other and other > own) for own, other in pairs) > len(pairs)


def chance_of_marks(
    is_reply: Sequence[bool], times: Sequence[float | None], counts: Sequence[FieldSample]
) -> float:
    """Return how likely the times, or the counts of replies, are to fit these marks by chance.

    Marks that give too few branches, or put replies before their parents, get infinity.
    """
    tops = list(accumulate((0 if marked else row for row, marked in enumerate(is_reply)), max))
    sizes = {top: row - top for row, top in enumerate(tops) if row > top}
    for field in counts:
        if sizes and all(field.cells[top] == str(sizes.get(top, 0)) for top in tops):
            return 0
    if len(sizes) < _FEWEST_BRANCHES:
        return math.inf
    known = [(row, time) for row, time in enumerate(times) if time is not None]
    is_early = [time < (times[tops[row]] or 0) for row, time in known if is_reply[row]]
    if 20 * sum(is_early) > len(is_early):
        return math.inf
    rises = [row for (_, above), (row, time) in pairwise(known) if time > above]
    falls = [row for (_, above), (row, time) in pairwise(known) if time < above]
    # Newest first, time rises only into a branch. Oldest first, it falls only out of one.
    entries = sum(row - 1 in sizes for row in rises)
    exits = 0 if any(is_reply[row] for row in falls) else len(falls)
    rise_share = len(rises) / max(len(rises) + len(falls), 1)
    return min(rise_share**entries, (1 - sum(is_reply) / len(is_reply)) ** exits)


def walks_a_tree(field: FieldSample) -> bool:
    """Say whether numbers are the depths or indents of rows in nested order, which rise by single steps."""
    if field.fill < 1 or not all(cell.isdecimal() and len(cell) < 4 for cell in field.distinct):
        return False
    unit = math.gcd(*map(int, field.distinct)) or 1
    depths = [int(cell) // unit for cell in field.present]
    steps = [(above, below - above) for above, below in pairwise(depths)]
    rises = sum(step == 1 and above > depths[0] for above, step in steps)
    falls = any(step < 0 for _, step in steps)
    # The numbers of pages rise by one too, but seldom.
    is_varied = 5 * sum(step != 0 for _, step in steps) >= len(steps) >= 8
    is_walk = depths[0] == min(depths) <= 1 and all(step <= 1 for _, step in steps)
    # Row numbers rise at every step, and fall only to their start.
    is_count = all(step == 1 or above + step == depths[0] for above, step in steps) and max(depths) > 4
    return is_walk and is_varied and falls and rises >= 2 and not is_count
