"""Decide what to fetch next, with a Scrapy spider for each kind of site."""
