"""Find names and ids in quote headers, and in the tags that raw forum and mail text holds."""

import re
from collections.abc import Iterator

from replytree.pipeline.privacy.edits import Edit

MAY_HOLD_HEADER = r"(?i) wrote:|posted by|\[(?:quote|user|mention|post|id\d)"
# The name is the last group that matches.
_HEADER = re.compile(
    r"""^(?:>\ ?)+(?!>)(\S.{0,79})\ wrote:\s*?$
      | ^[> ]*On\ .{6,60}[\dM],?\ ([^\d\s].{0,59}?)(?:\ <.{1,80}>)?\ wrote:
      | (?i:originally\ posted\ by):?\ ([^\n:]{1,40}?)(?:\ View\ Post|:|$)
      | (?i:\[quote(?::\w+)?(?:\ author|\ name)?=)["']?
        ([^\]"',;\n][^\]",;\n]{0,79}?)(?=[\]",;\n]|'[\]\ ]|\ \w+=|$)
      | (?i:\[(?:user|mention)(?:=\d+)?\])@?([^\[\n]{1,80})(?=\[/)
      | \[id\d+\|([^\]\n]{1,80})\]""",
    re.MULTILINE | re.VERBOSE,
)
_HEADER_CUES = ("wrote:", "osted", "OSTED", "[")
_TAG = re.compile(r"\[(?:quote|user|mention|post)(?=[=:]| \w+=)([^\]\n]{1,400})\]|\[(id\d+\|)", re.IGNORECASE)


def find_headers(text: str) -> Iterator[re.Match[str]]:
    """Find quote headers and tags that give a name. Only lines with a cue are searched, as that is slow."""
    lines = set()
    for cue in _HEADER_CUES:
        stop = 0
        while (found := text.find(cue, stop)) >= 0:
            stop = text.find("\n", found) + 1 or len(text)
            lines.add((text.rfind("\n", 0, found) + 1, stop))
    return (match for line in sorted(lines) for match in _HEADER.finditer(text, *line))


def tag_ids(text: str) -> Iterator[Edit]:
    """Remove all but the name from tags such as `[QUOTE=name;441123]`, since the rest leads to the post."""
    for tag in _TAG.finditer(text):
        header = _HEADER.match(text, tag.start()) if tag[0][1] in "qQ" else None
        if header is None:
            if re.search(r"\d", tag[0]):
                yield Edit(*tag.span(tag.lastindex or 0), "")
            continue
        start, stop = header.span(header.lastindex or 0)
        if stop < tag.end(1):
            yield Edit(stop, tag.end(1), text[start - 1] if text[start - 1] in "\"'" else "")
