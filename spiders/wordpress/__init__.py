"""Crawl a WordPress blog through its REST API."""

from replytree.spiders.wordpress.spider import WordPressSpider

__all__ = ["WordPressSpider"]
