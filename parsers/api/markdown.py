"""Convert Markdown to the dataset's plain text."""

import re

from replytree.parsers.text import Text, html_to_text
from replytree.parsers.words.attribution import split_header
from replytree.quotes import split_quotes

# Most comments have no markup but quotes, and rendering is several times slower than passing them through.
_INLINE = re.compile(r"[*_`~\[<\\&|\x00-\x08\ud800-\udfff]")
_BLOCK = re.compile(r"\n(?: {0,3}(?:[-+#>=]|\d+[.)])| {4}| {0,3}\t)")
_QUOTE_MARK = re.compile(r"\n> ?")
_TAG_START = re.compile(r"(?:\\)?<(?![\w.+-]+[:@][^\s<>]*>)")
_STAND_IN = "\ufdd0"
_BLANK_LINES = re.compile(r"\n{3,}")


def markdown_to_text(source: str) -> Text:
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    if not _INLINE.search(source):
        is_plain = not _BLOCK.search(f"\n{source}")
        paragraphs = [_tidied(source)] if is_plain else list(map(_simple_paragraph, source.split("\n\n")))
        if None not in paragraphs:
            text = "\n\n".join(filter(None, paragraphs))
            return Text(text, split_quotes(text)[1])
    return html_to_text(render_html(source))


def _tidied(source: str) -> str:
    lines = "\n".join(" ".join(line.split()) for line in source.split("\n"))
    return (_BLANK_LINES.sub("\n\n", lines) if "\n\n\n" in lines else lines).strip()


def _simple_paragraph(source: str) -> str | None:
    """Convert a paragraph that is plain, or a quote of plain lines with no header. Others give None."""
    inner, marks = _QUOTE_MARK.subn("\n", f"\n{source}")
    if _BLOCK.search(inner) or marks not in (0, inner.count("\n")):
        return None
    words = _tidied(inner)
    if not marks:
        return words
    if not words or ">" in words or split_header(words)[1] != words:
        return None
    return "\n".join(f"> {line}" if line else ">" for line in words.split("\n"))


def render_html(source: str) -> str:
    # Imported late, as every crawl loads this module and few need it.
    from cmarkgfm import Options, markdown_to_html_with_extensions

    # Sites show HTML in a comment as text, whereas the renderer would drop it.
    source = (
        (_TAG_START.sub(_STAND_IN, source) if "<" in source else source).encode(errors="replace").decode()
    )
    extensions = ["table"] * ("|" in source) + ["strikethrough"] * ("~~" in source)
    options = Options.CMARK_OPT_HARDBREAKS | Options.CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE
    html: str = markdown_to_html_with_extensions(source, options, extensions)
    return html.replace(_STAND_IN, "&lt;")
