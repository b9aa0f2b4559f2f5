"""Crawl sites into a dataset, and say how each fared. Importing this does not import Scrapy."""

from replytree.pipeline.crawl.reports import CrawlReport, SiteReport
from replytree.pipeline.crawl.runner import crawl, crawl_sites
from replytree.pipeline.crawl.status import run_history, status
from replytree.spiders.options import SiteOptions

__all__ = ["CrawlReport", "SiteOptions", "SiteReport", "crawl", "crawl_sites", "run_history", "status"]
