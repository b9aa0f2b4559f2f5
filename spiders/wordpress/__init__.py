"""Crawl WordPress's REST API, on a blog's own host and on WordPress.com."""

from replytree.spiders.wordpress.spider import WordPressComSpider, WordPressSpider

__all__ = ["WordPressComSpider", "WordPressSpider"]
