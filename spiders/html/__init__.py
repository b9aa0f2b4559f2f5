"""Crawl any site through its pages."""

from replytree.spiders.html.spider import HtmlSpider

__all__ = ["HtmlSpider"]
