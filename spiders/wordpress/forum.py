"""Find the forum beside a WordPress blog. The REST API lacks it, so the HTML spider reads it."""

import re

from scrapy.http import Response, TextResponse

from replytree.parsers.tree.markup import build_page_tree
from replytree.spiders.base import SiteSpider
from replytree.spiders.errors import FetchError, Gone
from replytree.spiders.html import HtmlSpider
from replytree.spiders.html.anchors import read_anchors
from replytree.spiders.wordpress_page import WordPressPage, is_blog_post

_FORUM_WORD = re.compile(r"for(?:ums?|en|os?)\b|\bboards?\b|community|форум|论坛", re.IGNORECASE)
_LONGEST_LABEL = 24
_MOST_TRIES = 3


async def forum_spider(blog: SiteSpider, page: WordPressPage) -> HtmlSpider | None:
    """Return a spider for the forum that a blog's front page leads to. It shares the blog's frontier."""
    for url in _addresses(blog.start_page, page)[:_MOST_TRIES]:
        try:
            response = await blog.fetch(url)
        except FetchError as error:
            is_known = blog.cursor.get("forum", {}).get("url") == url and not isinstance(error, Gone)
            if error.is_outage or is_known:
                raise
            continue
        is_front_page = WordPressPage.of(response).body_classes & {"home", "blog"}
        if isinstance(response, TextResponse) and not is_blog_post(response) and not is_front_page:
            spider = HtmlSpider.for_site(blog.client, blog.ledger, response)
            spider.is_beside_blog, spider.options = True, blog.options
            spider.frontier, spider.cursor = blog.frontier, blog.cursor.setdefault("forum", {})
            await spider.prepare()
            spider.cursor["url"] = url
            return spider
    return None


def _addresses(response: Response, page: WordPressPage) -> list[str]:
    anchors = read_anchors(build_page_tree(response.text)[0], response.url)
    named = [each for each in anchors if len(each.text) <= _LONGEST_LABEL and _FORUM_WORD.search(each.text)]
    # A post may be about forums, but its address is longer than a menu's.
    linked = [anchor.url for anchor in sorted(named, key=lambda anchor: len(anchor.key))]
    # A cache or a copy may not answer the plugin's query, but has its usual folder.
    return list(dict.fromkeys([page.forum, *linked[:1], f"{page.home}forums/"] if page.forum else linked))
