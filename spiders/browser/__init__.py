"""Open articles in Chromium as a reader would. Every request that it makes is sent by Scrapy."""
