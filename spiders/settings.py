"""Configure Scrapy, for `replytree crawl` and `scrapy crawl` alike."""

BOT_NAME = "replytree"
SPIDER_LOADER_CLASS = "replytree.spiders.registry.SpiderLoader"
ITEM_PIPELINES = {"replytree.pipeline.crawl.item_pipeline.DatasetPipeline": 300}

# These lists replace Scrapy's, since it imports even the components that are switched off. Left out are its
# consoles, cookies, logins and cache, and its robots.txt, offsite and retry rules, which are too lax.
DOWNLOADER_MIDDLEWARES_BASE = {
    "replytree.spiders.middleware.offsite.OffsiteMiddleware": 50,
    "replytree.spiders.middleware.robots.RobotsMiddleware": 100,
    "scrapy.downloadermiddlewares.defaultheaders.DefaultHeadersMiddleware": 400,
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": 590,
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600,
    "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": 750,
    "scrapy.downloadermiddlewares.stats.DownloaderStats": 850,
    "replytree.spiders.middleware.throttle.ThrottleMiddleware": 950,
}
# Spiders yield items only, and these act on requests and responses.
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
EXTENSIONS_BASE = {
    "scrapy.extensions.corestats.CoreStats": 0,
    "scrapy.extensions.closespider.CloseSpider": 0,
    "scrapy.extensions.feedexport.FeedExporter": 0,
    "scrapy.extensions.logstats.LogStats": 0,
    "scrapy.extensions.memusage.MemoryUsage": 0,
}
DOWNLOAD_HANDLERS_BASE = dict.fromkeys(
    ("http", "https"), "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
)
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
COOKIES_ENABLED = False
DOWNLOAD_VERIFY_CERTIFICATES = True

# After decompression too. A sitemap may be 50 MB.
DOWNLOAD_MAXSIZE = 64 * 2**20
DOWNLOAD_WARNSIZE = 0
REDIRECT_MAX_TIMES = 10
# Each site has one request under way and holds few responses, so the number of sites is the only limit.
CONCURRENT_REQUESTS = 256
RESPONSE_MAX_ACTIVE_SIZE = 0

DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
LOG_LEVEL = "INFO"
# The pipeline drops the items that hold no thread, so that feed exports get threads alone.
DEFAULT_DROPITEM_LOG_LEVEL = "DEBUG"
