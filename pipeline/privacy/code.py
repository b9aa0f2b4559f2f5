"""Tell which parts of a post are source code, whose words are not people's names."""

import re
from bisect import bisect
from functools import lru_cache

# Posts are plain text, so code is known by Markdown's and BBCode's marks or by the look of a line.
_MARKED = re.compile(
    r"```[\s\S]*?```|~~~\w*\n[\s\S]*?\n~~~|`[^`\n]{1,300}`|\[(?i:code[\]=](?:(?!\[code)[\s\S]){0,9999}?\[/code\])"
)
# Decorators count if code follows them.
_CODE_LINE = re.compile(
    r"""(?:[\ \t]*@[\w.]+[\ \t]*\n){0,8} (?:
        [\ \t]*(?:/\*|\*\ ?@[a-z]|//|\$\ |\#include|<\?|</?[a-z]+>$|[\w.\[\]$]+\ ?[-+:]?=\ ?\S
                 |(?:def|class|fn|func|function)\ \w+\ ?[(:{<]|(?:public|private)\ (?:class|static|void))
      | (?:\ {4}|\t).{0,200}[=(){};]
      | (?=.{0,200}[=(:{]).{0,300}(?:[^\s;];|[{}])\ *$
    )""",
    re.MULTILINE | re.VERBOSE,
)
_LONGEST_LINE = 300


def is_code(text: str, index: int) -> bool:
    """Return whether the character at an index is part of code."""
    if bisect(_marked_bounds(id(text), text), index) % 2:
        return True
    start = text.rfind("\n", max(index - _LONGEST_LINE, 0), index) + 1
    return index - start < _LONGEST_LINE and bool(_CODE_LINE.match(text, start))


@lru_cache(1)
def _marked_bounds(_identity: int, text: str) -> list[int]:
    """Find the marks once for each object, since an equal copy would be compared whole on every call."""
    return [bound for match in _MARKED.finditer(text) for bound in match.span()]
