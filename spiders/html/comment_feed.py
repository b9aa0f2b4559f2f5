"""Find changed comments in WordPress's comment feed, for blogs whose REST API is closed."""

import re
from itertools import count

from replytree.ledger import Lead, ListingChange, Priority
from replytree.spiders.base import SiteSpider
from replytree.spiders.client import with_query
from replytree.spiders.html.addresses import lead_to
from replytree.spiders.html.feeds import FeedFetcher
from replytree.spiders.wordpress_page import WordPressPage

_COMMENT_PAGE = re.compile(r"comment-page-\d+/?|[?&]cpage=\d+")


def _post_url(comment_url: str) -> str:
    return _COMMENT_PAGE.sub("", comment_url.partition("#")[0])


async def commented_posts(spider: SiteSpider, blog: WordPressPage, feeds: FeedFetcher) -> list[Lead]:
    """Return the posts whose comments have changed since the last run. Queue them before the next await."""
    if not (feed := await feeds.fetch(blog.comment_feed or f"{blog.home}?feed=comments-rss2")):
        return []
    now = {entry.url.partition("#")[2]: [_post_url(entry.url), entry.digest] for entry in feed.entries}
    before = spider.cursor.get("comment_feed", now)
    kept = [name for name in before if name in now]
    if kept:
        # Those older than the last one that is still there have only dropped off the end.
        within_reach = (
            list(before)[: list(before).index(kept[-1])] if len(now) >= len(before) else list(before)
        )
        # Older comments move up into the places of deleted ones.
        moved_up = list(now)[list(now).index(kept[-1]) + 1 :]
        newer = [name for name in now if name not in moved_up and now[name] != before.get(name)]
        dropped = [name for name in (before if moved_up else within_reach) if name not in now]
        urls = [now[name][0] for name in newer] + [before[name][0] for name in dropped]
    else:
        urls = [url for url, _ in now.values()]
        if now != before:
            await _check_counts(spider, blog, feeds)
    spider.cursor["comment_feed"] = now
    leads = [lead_to(url) for url in dict.fromkeys(urls)]
    return [lead for lead in leads if blog.is_whole_site or spider.frontier.get(lead.key)]


async def _check_counts(spider: SiteSpider, blog: WordPressPage, feeds: FeedFetcher) -> None:
    """Check each thread's count in the feed of posts, since the feed of comments has overflowed."""
    unchecked = {lead.key: lead for lead in spider.frontier.stored()}
    seen: set[str] = set()
    feed_url = blog.post_feed or f"{blog.home}?feed=rss2"
    for number in count(1):
        if not (feed := await feeds.fetch(with_query(feed_url, {"paged": number if number > 1 else None}))):
            break
        counts = {lead_to(entry.url).key: entry.comments for entry in feed.entries}
        for key, comments in counts.items():
            if comments is not None and (lead := unchecked.pop(key, None)):
                # The count includes pingbacks, so it is compared with the last count where there is one.
                news = spider.frontier.note(Lead(key, stamp=str(comments)), Priority.CHANGED, "count")
                if news is ListingChange.UNLISTED and comments != lead.comments:
                    spider.frontier.want(lead)
        if not unchecked or counts.keys() <= seen or 2 * len(unchecked) < number:
            break
        seen |= counts.keys()
    for lead in unchecked.values():
        spider.frontier.want(lead, Priority.REVISIT)
