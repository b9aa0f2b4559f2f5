"""Handle what is particular to a dump of WordPress's `wp_comments` table."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from replytree.parsers.fields.names import simplified
from replytree.parsers.text import html_to_line
from replytree.pipeline.arrow.columns import Column, Mask, as_text, is_among
from replytree.pipeline.readers.tables.values import read_ids

_COLUMNS = """ID post_ID author author_email author_url author_IP date date_gmt content karma approved agent
    type parent"""
_HEADER = [*(f"comment_{name}" for name in _COLUMNS.split()), "user_id"]
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
# For each column, the values that keep a row out, with the reason.
_LEFT_OUT = {
    "commentapproved": {
        "spam": ("spam",),
        "unapproved": ("0", "hold", "false"),
        "trashed": ("trash", "post-trashed"),
    },
    "commenttype": {"pingback": ("pingback", "trackback"), "private": ("order_note", "note", "action_log")},
}


def is_wordpress(names: Sequence[str]) -> bool:
    # Lemmy's comments, once flattened, have the first two names too.
    known = set(map(simplified, names))
    own = ("commentauthor", "commentdate", "commentdategmt", "commentparent", "commentapproved")
    return {"commentpostid", "commentcontent"} <= known and not known.isdisjoint(own)


def header_for(row: Sequence[object]) -> list[str] | None:
    """Return the names for a dump without a header, which phpMyAdmin writes by default."""
    is_dump = len(row) == len(_HEADER) and all(_TIME.fullmatch(str(cell)) for cell in row[6:8])
    return _HEADER if is_dump else None


def unpublished(chunk: pa.Table) -> dict[str, Mask]:
    """Mark the rows that the site does not show as comments, by reason."""
    return {
        reason: is_among(pc.utf8_lower(read_ids(chunk[name], is_exact=False)), values)
        for name in chunk.column_names
        for reason, values in _LEFT_OUT.get(simplified(name), {}).items()
    }


def read_names(column: Column) -> Column:
    """Convert authors' names, which are stored as HTML."""
    names = [name and (html_to_line(name) or None) for name in as_text(column).to_pylist()]
    return pa.array(names, pa.string())
