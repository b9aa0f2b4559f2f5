"""Decide which of a page's requests are sent: only reads, and no media, adverts or trackers."""

import re
from urllib.parse import urlsplit

from replytree.parsers.traffic.exchanges import Exchange, words_in
from replytree.parsers.words.patterns import word_set
from replytree.spiders.origins import provider_of

_NEEDED_KINDS = ("document", "script", "stylesheet", "xhr", "fetch")
_MEDIA_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|mp[34]|m3u8|webm|ogg|woff2?|ttf|pdf)$", re.I)
# A label of another site's host, a folder or a file's name, if it is one of these as a whole.
_TRACKING_NAMES = word_set("""
    ad ads adv advert adverts advertising advertisement adserver adservice adsystem adtech adframe banners
    pagead adsbygoogle prebid gpt gtm gtag ga analytics stats statistics metrics metrika telemetry tracking
    tracker track pixel pixels beacon collect rum counter fbevents matomo piwik plausible umami sentry
    captcha recaptcha hcaptcha turnstile challenges
""")
# Networks of adverts, measurement, consent dialogs and embedded media, by their registered names.
_NETWORKS = word_set("""
    doubleclick googlesyndication googletagmanager googletagservices google-analytics googleadservices
    amazon-adsystem adnxs adsafeprotected adsrvr criteo taboola outbrain revcontent mgid teads pubmatic openx
    rubiconproject casalemedia indexww sharethrough 33across moatads doubleverify confiant-integrations
    scorecardresearch quantserve chartbeat parsely permutive hotjar clarity mixpanel segment amplitude
    newrelic nr-data optimizely adobedtm omtrdc demdex krxd crwdcntrl id5-sync liadm rlcdn imrworldwide
    cloudflareinsights disqusads addthis sharethis onesignal cookielaw onetrust cookiebot consensu
    privacy-mgmt usercentrics privacy-center trustarc youtube youtube-nocookie vimeo jwplayer brightcove
    dailymotion twitter instagram tiktok pinterest spotify
""")
_WRITE_WORDS = word_set("""
    like unlike dislike vote upvote downvote react recommend submit create add insert delete remove update
    edit save report flag login logout signin signup register authenticate subscribe follow accept agree
    consent track log event events inc increment counter view pv mutation upload
""")
# A GET is a read, unless its path is named as one of these.
_WRITE_PATHS = word_set("like vote upvote downvote login logout signin signup subscribe accept consent")
_TYPED_FIELD = re.compile(r"text|body|content|comment|message|html|markdown|password|e?mail", re.IGNORECASE)
_GRAPHQL_READ = re.compile(r"\s*(?:query\b|fragment\b|\{)")


def refusal(request: Exchange, kind: str, article_url: str) -> str | None:
    """Return why a request of Playwright's resource type `kind` is not sent, or None if it is."""
    address = urlsplit(request.url)
    if kind not in _NEEDED_KINDS or _MEDIA_FILE.search(address.path):
        return "media"
    segments = request.without(article_url).partition(" ")[0].lower().split("/")[3:]
    if _is_tracker(address.hostname or "", segments, urlsplit(article_url).hostname or ""):
        return "tracker"
    if request.method in ("GET", "HEAD"):
        is_write = kind in ("xhr", "fetch") and not _WRITE_PATHS.isdisjoint(segments)
    else:
        is_write = request.method != "POST" or kind == "document" or _is_write(request, segments)
    return "write" if is_write else None


def _is_tracker(host: str, segments: list[str], article_host: str) -> bool:
    labels = host.split(".")
    if host != article_host and not _TRACKING_NAMES.isdisjoint(labels[:-1]):
        return True
    if provider_of(host) != provider_of(article_host) and provider_of(host).partition(".")[0] in _NETWORKS:
        return True
    return any(segment.partition(".")[0] in _TRACKING_NAMES for segment in segments)


def _is_write(request: Exchange, segments: list[str]) -> bool:
    """Judge a POST, which many widgets also read with."""
    queries = [value for name, value in request.parameters if name == "query" and "{" in value]
    if queries:
        return not all(
            _GRAPHQL_READ.match(query) and not re.search(r"\bmutation\b", query) for query in queries
        )
    if any(value.strip() and _TYPED_FIELD.fullmatch(name) for name, value in request.parameters):
        return True
    return not _WRITE_WORDS.isdisjoint(words_in(" ".join([*segments, request.operation])))
