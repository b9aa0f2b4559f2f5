"""The platforms that need code besides their profile."""

from collections.abc import Callable

from replytree.parsers.platforms import discourse, flarum, lemmy, livejournal, substack, wordpress
from replytree.parsers.posts.paging import Paging
from replytree.parsers.posts.reading import Reading
from replytree.parsers.profiles import ThreadRules
from replytree.parsers.tree.document import Document

# Read the posts from data in a script. Where a page has none, the profile reads the HTML.
EMBEDDED_READERS: dict[str, Callable[[Document], Reading | None]] = {
    "discourse": discourse.read_embedded,
    "flarum": flarum.read_embedded,
    "livejournal": livejournal.read_embedded,
    "substack": substack.read_embedded,
}
# Correct what the profile has read.
AMENDMENTS: dict[str, Callable[[Document, Reading], None]] = {
    "lemmy": lemmy.amend,
    "wordpress": wordpress.amend,
}
# Find a thread's other pages.
PAGINGS: dict[str, Callable[[Document, ThreadRules, str | None], Paging]] = {
    "wordpress": wordpress.comment_paging,
}
