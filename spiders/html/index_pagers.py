"""Find the links to an index's other pages."""

from typing import NamedTuple

from replytree.spiders.html.addresses import added_numbers, numbers_in
from replytree.spiders.html.anchors import Anchor, fits_label
from replytree.spiders.html.indexes import Row


class IndexPage(NamedTuple):
    anchor: Anchor
    # None where only a step such as "Older" leads to it.
    number: int | None
    # What its address adds to the first page's, which is the same however the link is spelled.
    added: tuple[int, ...]


def other_pages(anchors: list[Anchor], rows: list[Row], own_key: str, first_key: str) -> list[IndexPage]:
    """Return the pages that an index page's pagers lead to, apart from its first."""
    titles = {row.title.key for row in rows}
    in_rows = {anchor.element for row in rows for anchor in row.others}
    own_path = first_key.partition("?")[0]
    pages: dict[object, IndexPage] = {}
    for anchor in anchors:
        if anchor.key in titles or anchor.key in (own_key, first_key) or (turn := anchor.turn) is None:
            continue
        added = added_numbers(anchor.key, first_key)
        # A row's own pager is that of its thread, but a layout table may put the index's in a row too.
        if anchor.element in in_rows and not (len(added) == 1 and anchor.key.startswith(f"{own_path}?")):
            continue
        if isinstance(turn, int):
            is_page = bool(added) and fits_label(turn, added) and not _is_in_calendar(anchor)
        else:
            is_back = added == (1,) and (own_key != first_key or turn == "previous")
            is_page = not is_back and (
                bool(added) or len(numbers_in(anchor.key)) <= len(numbers_in(first_key))
            )
        # A section may be called "share" or "download".
        if is_page and not (anchor.is_action and anchor.key.partition("?")[0] != own_path):
            number = turn if isinstance(turn, int) else None
            if number or (added or anchor.key) not in pages:
                pages[added or anchor.key] = IndexPage(anchor, number, added)
    numbers = [page.number for page in pages.values() if page.number]
    # Some sites number their pages from the oldest, and then page 1 is not the first.
    is_reversed = (
        len(numbers) > 1 and numbers == sorted(numbers, reverse=True) and numbers[0] > numbers[-1] + 1
    )
    return [page for page in pages.values() if page.number != 1 or is_reversed]


def _is_in_calendar(anchor: Anchor) -> bool:
    table = next(anchor.element.iterancestors("table"), None)
    return table is not None and "calendar" in f"{table.get('id')} {table.get('class')}"
