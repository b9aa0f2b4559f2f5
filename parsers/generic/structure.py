"""Read a page that no profile describes: by its schema.org markup, or by what repeats on it."""

import re
from itertools import islice

from replytree.parsers.generic import hints
from replytree.parsers.generic.containers import Guess, likely_posts
from replytree.parsers.posts.extraction import Extraction, find_regions, read_posts
from replytree.parsers.posts.linked_data import linked_article, linked_comments
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.profiles import PostRules, RootRules
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import Field, Selector, find_all
from replytree.records import Post

_PLAIN_CLASS = re.compile(r"[A-Za-z_][\w-]*")
_MICRODATA = PostRules(
    select=(Selector('[itemtype$="/Comment"], [itemtype$="/UserComments"], [itemtype$="/Answer"]'),),
    author=(
        Selector("[itemprop=author] [itemprop=name], [itemprop=creator] [itemprop=name]"),
        Selector("[itemprop=author], [itemprop=creator]"),
    ),
    time=(Selector("[itemprop=dateCreated], [itemprop=datePublished], [itemprop=commentTime]"),),
    text=(Selector("[itemprop=text], [itemprop=commentText]"),),
)
_LETTER = re.compile(r"[^\W\d_]")


def read_structure(document: Document, kind: str) -> tuple[Extraction, bool]:
    """Return the fullest extraction, and whether its posts are comments, as opposed to forum posts."""
    extraction, is_forum = Extraction(), kind == "forum"
    marked = find_regions(document, _MICRODATA) if "schema.org/" in document.html else None
    if marked:
        extraction = read_posts(marked, _MICRODATA, is_forum=is_forum)
    for found in likely_posts(document):
        is_forum = kind == "forum" or (kind == "auto" and not found.are_comments)
        if extraction.written and len(extraction.posts) >= len(found.regions):
            break
        guess = read_posts(found.regions, PostRules(), is_forum=is_forum)
        if _is_conversation(guess, found):
            extraction = guess
            break
    if extraction.regions:
        # A guess may have changed the tree.
        extraction.regions = Regions(document, extraction.regions.boxes)
    linked = linked_comments(linked_article(document))
    if len(linked.posts) > 2 * len(extraction.posts):
        return linked, kind != "forum"
    return extraction, not is_forum


def _is_conversation(extraction: Extraction, found: Guess) -> bool:
    """Return whether the posts came out as people's own words, unlike tickers, forms and listings."""
    posts = list(filter(_has_own_words, extraction.posts))
    if 3 * len(posts) < len(extraction.posts) or 2 * len({post.text for post in posts}) <= len(posts):
        return False
    dated = sum(bool(post.created_text or extraction.stamps[post.post_id].when) for post in extraction.posts)
    signed = sum(bool(post.author) for post in posts)
    if all(map(hints.is_one_comment, found.regions.boxes)):
        return dated + signed > 0
    if len(posts) < 3:
        return dated == len(extraction.posts) and signed > 0
    if found.are_comments:
        return dated + signed > 0.5 * len(posts)
    is_timed = any(":" in (stamp.shown or "") or stamp.precision > 2 for stamp in extraction.stamps.values())
    if 2 * signed > len(posts):
        return is_timed or len({post.author for post in posts}) > 1
    # The names may be "Anonymous", or unread. A ticker has neither bylines nor quotes.
    has_byline = extraction.example[1] is not None
    return is_timed and (has_byline or found.are_personal or any(post.quotes for post in posts))


def _has_own_words(post: Post) -> bool:
    return post.text != post.author and bool(_LETTER.search(post.text.replace(post.created_text or "", "")))


def rules_like_the_replies(extraction: Extraction) -> RootRules | None:
    """Derive selectors for the opening post from the replies.

    A forum may set the opening post apart, yet give its parts the same classes as those of the replies.
    """
    if (regions := extraction.regions) is None:
        return None
    document = regions.document
    text, author, time = (_selector_like(element) for element in extraction.example)
    apart = [found for found in find_all(document, text) if regions.owner(found) == NO_POST]
    if len(apart) != 1 or document.end(apart[0]) > regions.starts[0] or apart[0].find(".//h1") is not None:
        return None
    # A comment that is featured above the others is no opening post.
    if any(map(hints.is_one_comment, islice(apart[0].iterancestors(), 3))):
        return None
    return RootRules(text=text, author=author, time=time, text_is_optional=True)


def _selector_like(element: Element | None) -> Field:
    names = [] if element is None else hints.steady_classes(element.get("class", ""))
    plain = [name for name in names if _PLAIN_CLASS.fullmatch(name)]
    return (Selector("." + ".".join(plain[:2])),) if plain else ()
