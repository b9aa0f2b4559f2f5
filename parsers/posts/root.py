"""Give a page's posts their root: the article, the opening post, or a placeholder for it."""

from datetime import datetime

from replytree.parsers.posts.article import Article
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.timestamps import NO_TIMESTAMP
from replytree.parsers.profiles import Profile
from replytree.records import Post

# With less text than this before them, posts that are not called comments are a forum's.
_SHORTEST_ARTICLE = 400


def rooted_posts(
    extraction: Extraction,
    rules: Profile,
    article: Article,
    key: str | None,
    *,
    is_first_page: bool,
    is_continuation: bool,
) -> list[Post]:
    """Return the root and then the others, with those that the page shows at the top level linked to it."""
    root_id = rules.root.id.replace("{thread}", key or "") if key or "{" not in rules.root.id else "root"
    is_tree = any(post.parent_source == "nested" for post in extraction.posts)
    if is_continuation:
        root = _opening_post(extraction, root_id, is_first_page=False) or Post(post_id=root_id, deleted=True)
    elif extraction.opening_id or (extraction.posts and _is_forum(rules, article, is_tree)):
        if not rules.post.select and _is_newest_first(extraction):
            extraction.posts.reverse()
        root = _opening_post(extraction, root_id, is_first_page) or Post(post_id=root_id, deleted=True)
    else:
        root = Post(
            post_id=root_id, author=article.author, text=article.text, created_text=article.stamp.shown
        )
        root.score = article.score
        extraction.stamps[root_id] = article.stamp
    # A title from the page's data is the thread's, where one from a post's markup may be "Re: ...".
    root.title = (root.title if extraction.regions is None else None) or article.title
    root.url = article.document.url
    comments = [post for post in extraction.posts if post is not root]
    if is_tree or _records_links(extraction, rules):
        for post in comments:
            if post.parent_id is None:
                post.parent_id, post.parent_source = root.post_id, "nested"
    return [root, *comments]


def _is_forum(rules: Profile, article: Article, is_tree: bool) -> bool:
    if rules.kind == "auto":
        return not is_tree and len(article.text) < _SHORTEST_ARTICLE
    return rules.kind == "forum"


def _opening_post(extraction: Extraction, root_id: str, is_first_page: bool) -> Post | None:
    named = next(
        (post for post in extraction.posts if post.post_id in (extraction.opening_id, root_id)), None
    )
    # Where the opening post always has the same number, no other can be it.
    return named or (extraction.posts[0] if is_first_page and not root_id.isdecimal() else None)


def _is_newest_first(extraction: Extraction) -> bool:
    """Return whether each post is older than the one above it, by dates that can be read only one way."""
    times: list[datetime] = []
    for post in extraction.posts:
        when = extraction.stamps.get(post.post_id, NO_TIMESTAMP).local_time
        if when is None or post.parent_id or (times and when > times[-1]):
            return False
        times.append(when)
    return times[0] > times[-1]


def _records_links(extraction: Extraction, rules: Profile) -> bool:
    """Return whether a post without a parent is known to answer the root. In a forum it may answer anyone."""
    if rules.kind == "forum":
        return False
    can_nest = rules.kind == "comments" and bool(rules.post.select) and rules.post.nesting != "none"
    return extraction.is_nested or (can_nest and extraction.offers_replying is not False)
