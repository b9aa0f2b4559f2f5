"""Take an article's comments from the HTML that its widget showed, where no JSON gave them."""

from dataclasses import replace

from replytree.parsers.diagnosis import judge_count
from replytree.records import Thread


def platform_of(widget: str | None) -> str:
    """Return the `platform` of a thread from the name that its page gives its widget."""
    return widget if widget and widget != "own" else "widget"


def under_article(article: Thread, shown: Thread, platform: str) -> Thread:
    """Put the comments that were shown, perhaps in a frame with a root of its own, under the article."""
    for post in shown.comments:
        post.parent_id = article.root.post_id if post.parent_id == shown.root.post_id else post.parent_id
    thread = replace(
        shown,
        site=article.site,
        thread_id=article.thread_id,
        url=article.url,
        language=article.language,
        training_refused=article.training_refused or shown.training_refused,
        platform=article.platform if article.comments else platform,
        posts=[article.root, *shown.comments],
    )
    thread.outcome = judge_count(thread)
    return thread
