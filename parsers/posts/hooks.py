"""Load the functions by which a platform's module does what its profile cannot say."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.paging import Paging, find_paging
from replytree.parsers.profiles import ThreadRules, platform_facts
from replytree.parsers.tree.document import Document


class Hooks(NamedTuple):
    """Names the functions that a platform's module may define."""

    # Reads the posts from data in a script. Where a page has none, the profile reads the HTML.
    read_embedded: Callable[[Document], Extraction | None] = lambda _document: None
    # Corrects what the profile has read.
    amend: Callable[[Document, Extraction], None] = lambda _document, _extraction: None
    # Finds a thread's other pages.
    find_pages: Callable[[Document, ThreadRules, str | None], Paging] = find_paging


@cache
def hooks_of(platform: str) -> Hooks:
    if not platform_facts(platform).has_module:
        return Hooks()
    defined = vars(import_module(f"replytree.parsers.platforms.{platform}"))
    return Hooks(**{name: defined[name] for name in Hooks._fields if name in defined})
