"""Convert Markdown to the dataset's plain text."""

import re
from collections.abc import Callable
from functools import cache

from replytree.parsers.text import Text, html_to_text

# Most comments have none of this, and rendering is ten times slower than passing them through.
_MARKUP = re.compile(r"[*_`~\[<\\&|\x00-\x08\ud800-\udfff]|^(?: {0,3}(?:[-+#>=]|\d+[.)])| {4}|\t)", re.M)
_BLANK_LINES = re.compile(r"\n{3,}")


def markdown_to_text(source: str) -> Text:
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    if _MARKUP.search(source):
        return html_to_text(_renderer()(source))
    lines = "\n".join(" ".join(line.split()) for line in source.split("\n"))
    return Text(_BLANK_LINES.sub("\n\n", lines).strip(), [])


@cache
def _renderer() -> Callable[[str], str]:
    # Imported late, as every crawl loads this module and few need it.
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"breaks": True}).render
