"""Handle what is particular to a dump of WordPress's `wp_comments` table."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from replytree.parsers.text import html_to_line, html_to_text
from replytree.pipeline.arrow.columns import Column, Mask, as_text, is_among, null_where
from replytree.pipeline.readers.tables.names import simplified
from replytree.pipeline.readers.tables.values import read_ids

# For each column, the values that keep a row out, with the reason.
_LEFT_OUT = {
    "commentapproved": {
        "spam": ("spam",),
        "unapproved": ("0", "hold", "false"),
        "trashed": ("trash", "post-trashed"),
    },
    "commenttype": {"pingback": ("pingback", "trackback"), "private": ("order_note", "note", "action_log")},
}


def is_wordpress(columns: Mapping[str, str]) -> bool:
    return simplified(columns.get("thread_id", "")) == "commentpostid"


def unpublished(chunk: pa.Table) -> dict[str, Mask]:
    """Mark the rows that the site does not show as comments, by reason."""
    return {
        reason: is_among(pc.utf8_lower(read_ids(chunk[name], is_exact=False)), values)
        for name in chunk.column_names
        for reason, values in _LEFT_OUT.get(simplified(name), {}).items()
    }


def read_markup(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Convert texts and names from HTML, and null a guest's user id, which is 0."""
    texts = [html_to_text(html, keep_newlines=True).text for html in columns["text"].to_pylist()]
    authors = [name and (html_to_line(name) or None) for name in as_text(columns["author"]).to_pylist()]
    return {
        "text": pa.array(texts, pa.string()),
        "author": pa.array(authors, pa.string()),
        "author_id": null_where(columns["author_id"], is_among(columns["author_id"], ["0"])),
    }
