"""List the spiders in the order in which they are offered a site. To add a platform, add its line."""

from collections.abc import Sequence
from typing import Self

from scrapy import Request, Spider
from scrapy.settings import BaseSettings

from replytree.errors import UsageError
from replytree.parsers.profiles import load_profile, platform_names
from replytree.spiders.base import SiteSpider
from replytree.spiders.blogger import BloggerSpider
from replytree.spiders.browser.chromium import find_chromium
from replytree.spiders.discourse import DiscourseSpider
from replytree.spiders.disqus import DisqusSpider
from replytree.spiders.guardian import GuardianSpider
from replytree.spiders.hackernews import HackerNewsSpider
from replytree.spiders.html import HtmlSpider
from replytree.spiders.lemmy import LemmySpider
from replytree.spiders.options import SiteOptions
from replytree.spiders.wordpress import WordPressSpider

API_SPIDERS: list[type[SiteSpider]] = [
    HackerNewsSpider,
    GuardianSpider,
    DiscourseSpider,
    LemmySpider,
    DisqusSpider,
    BloggerSpider,
    WordPressSpider,
]


def spiders_for(options: SiteOptions) -> Sequence[type[SiteSpider]]:
    """Return the spiders that may read a site. The HTML spider takes what the others leave."""
    if options.browser:
        find_chromium()
    if options.profile:
        load_profile(options.profile)
    if options.platform is None:
        return [HtmlSpider] if options.profile else [*API_SPIDERS, HtmlSpider]
    named = [spider for spider in API_SPIDERS if spider.name == options.platform]
    has_markup = options.platform in (HtmlSpider.name, *platform_names())
    if not named and not has_markup:
        names = sorted({HtmlSpider.name, *platform_names(), *(spider.name for spider in API_SPIDERS)})
        raise UsageError(f"unknown platform {options.platform!r}; choose from {', '.join(names)}")
    return [HtmlSpider] if options.profile else [*named, HtmlSpider] if has_markup else named


class AutoSpider(SiteSpider):
    """Pick the spider for each site, as `replytree crawl` does."""

    name = "auto"

    def candidates(self, options: SiteOptions) -> Sequence[type[SiteSpider]]:
        return spiders_for(options)


class SpiderLoader:
    """Load spiders from the list above, where Scrapy's own loader would import and search every module."""

    def __init__(self) -> None:
        spiders: Sequence[type[SiteSpider]] = [AutoSpider, HtmlSpider, *API_SPIDERS]
        self._by_name = {spider.name: spider for spider in spiders}

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        return cls()

    def load(self, spider_name: str) -> type[Spider]:
        if spider_name not in self._by_name:
            raise KeyError(f"Spider not found: {spider_name}")
        return self._by_name[spider_name]

    def find_by_request(self, request: Request) -> list[str]:
        return []

    def list(self) -> list[str]:
        return sorted(self._by_name)
