"""Handle WordPress's replies past the depth cap, pingbacks in the count, and comment pages."""

import re
from itertools import islice, pairwise

from replytree.parsers.posts.counts import count_pings
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.paging import Paging, find_paging, path_key
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.profiles import ThreadRules
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.urls import clean_url, resolve_url
from replytree.parsers.words.hints import is_aside, names_of

_DEPTH = re.compile(r"\bdepth-(\d{1,3})\b")
_ITEM_IN_ITEM = re.compile(r'</div>\s*<li id="comment-')
_ITEM_TAG = re.compile(r'<li\b(?: id="comment-(\d+))?|</li>')
_COMMENT_PAGE = re.compile(r"(/comment-page-|[?&]cpage=)(\d{1,4})\b")
_PERMALINK = re.compile(r"#comment-\d+$")


def amend(document: Document, extraction: Extraction) -> None:
    if extraction.regions and "wp-block-comment-template" in document.classes:
        _restore_block_nesting(document, extraction, extraction.regions)
    elif extraction.regions:
        _restore_first_replies(extraction, extraction.regions)
    if regions := extraction.regions:
        foreign = _linked_elsewhere(document, extraction, regions) | _in_sidebar(
            document, extraction, regions
        )
        extraction.posts = [post for post in extraction.posts if post.post_id not in foreign]
    if extraction.comments_expected:
        listed = count_pings(document)
        extraction.comments_expected = max(extraction.comments_expected - listed, len(extraction.posts))
    elif not extraction.posts and _has_empty_comment_area(document):
        extraction.comments_expected = 0


def find_pages(document: Document, rules: ThreadRules, key: str | None) -> Paging:
    """Find the other pages of comments.

    The article's own address shows the first or the last page, and the comments' links tell which.
    """
    if document.url is None:
        return find_paging(document, rules, key)
    own_path = path_key(document.url)
    in_address = _COMMENT_PAGE.search(document.url)
    number = int(in_address[2]) if in_address else None
    linked: dict[int, str] = {}
    has_permalinks = False
    for link, address in document.links:
        if "comment-" not in address and "cpage" not in address:
            continue
        is_permalink = not (number or has_permalinks) and _is_own_permalink(document, link, address)
        page = _COMMENT_PAGE.search(address) if "page" in address else None
        if is_permalink:
            has_permalinks, number = True, int(page[2]) if page else 1
        if page and int(page[2]) not in linked and not _PERMALINK.search(address):
            url = resolve_url(document.base_url, address)
            if url and path_key(url) == own_path and _COMMENT_PAGE.search(url):
                linked[int(page[2])] = url
    if not linked:
        return Paging(number or 1, [])
    last = max(linked)
    before, mark, _, after = _COMMENT_PAGE.split(linked[last], maxsplit=1)
    return Paging(number, [f"{before}{mark}{page}{after}" for page in range(1, last + 1) if page != number])


def _is_own_permalink(document: Document, link: Element, address: str) -> bool:
    """Return whether a link leads to the comment that it is in.

    A sidebar also links to comments, which may be on any page.
    """
    if not _PERMALINK.search(address) or address[0] == "#" or "replytocom" in address:
        return False
    anchor = address.rpartition("#")[2]
    return any(document.contains(comment, link) for comment in document.by_id.get(anchor, ()))


def _linked_elsewhere(document: Document, extraction: Extraction, regions: Regions) -> set[str]:
    """Return the ids of comments that belong to other articles.

    A sidebar may show other articles' comments in the same markup, but their links lead there.
    """
    articles: dict[str, str] = {}
    for link, written in document.links_with("#comment-"):
        address, _, comment_id = written.partition("#comment-")
        index = regions.owner(link) if comment_id and "/" in address and "&" not in address else NO_POST
        if index != NO_POST and extraction.posts[index].post_id == comment_id:
            articles.setdefault(comment_id, address)
    paths = {address: path_key(clean_url(address)) for address in set(articles.values())}
    own = {path_key(url) for url in (document.given_url, document.canonical_url) if url}
    if len(set(paths.values())) < 2 or not own:
        return set()
    return {comment_id for comment_id, address in articles.items() if paths[address] not in own}


def _in_sidebar(document: Document, extraction: Extraction, regions: Regions) -> set[str]:
    area = next((found for found in document.by_id.get("comments", []) if len(found) > 1), None)
    return {
        post.post_id
        for post, box in zip(extraction.posts, regions.boxes, strict=True)
        if area is not None
        and not document.contains(area, box)
        and any(
            (above.tag == "aside" or is_aside(names_of(above))) and not document.contains(above, area)
            for above in islice(box.iterancestors(), 8)
        )
    }


def _has_empty_comment_area(document: Document) -> bool:
    """Return whether the form is there, and nothing around it could be a list of comments."""
    forms = document.by_id.get("respond", [])
    area = forms[0].getparent() if forms else None
    if area is None or "comments" not in f"{area.get('id')} {area.get('class')}":
        return False
    return all(len(child) < 2 and child.find("*/*") is None for child in area if child is not forms[0])


def _restore_first_replies(extraction: Extraction, regions: Regions) -> None:
    """Restore the first reply to each comment at the depth cap.

    At the cap, replies print as siblings, but the first directly follows a comment of class `parent`.
    """
    deepest = max(map(_depth, regions.boxes))
    for (post, box), (following, next_box) in pairwise(zip(extraction.posts, regions.boxes, strict=True)):
        is_level = _depth(box) == deepest == _depth(next_box)
        if deepest > 1 and is_level and "parent" in box.get("class", "").split():
            following.parent_id, following.parent_source = post.post_id, "nested"
            extraction.depth_cap = deepest


def _restore_block_nesting(document: Document, extraction: Extraction, regions: Regions) -> None:
    """Restore the nesting past the depth cap from the raw HTML.

    Past the cap, block themes put one `li` directly in another, which every HTML parser undoes.
    """
    if not _ITEM_IN_ITEM.search(document.html):
        return
    posts = {post.post_id: post for post in extraction.posts}
    open_items: list[str | None] = []
    for tag in _ITEM_TAG.finditer(document.html):
        if tag[0] == "</li>":
            del open_items[-1:]
            continue
        if tag[1] in posts and open_items and open_items[-1] in posts:
            posts[tag[1]].parent_id, posts[tag[1]].parent_source = open_items[-1], "nested"
        open_items.append(tag[1])
    extraction.depth_cap = max(map(_depth, regions.boxes)) or None


def _depth(comment: Element) -> int:
    found = _DEPTH.search(comment.get("class", ""))
    return int(found[1]) if found else 0
