"""Decide where a crawl may go, and which hosts share a rate limit."""

import ipaddress
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from replytree.parsers.urls import site_of

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SECOND_LEVELS = frozenset({"ac", "co", "com", "edu", "go", "gob", "gov", "ne", "net", "or", "org"})


def is_within(url: str, named: Iterable[str]) -> bool:
    """Return whether an address is on a named origin, give or take `www.` and an upgrade to HTTPS."""
    if not (origin := _origin(url)):
        return False
    scheme, host, port = origin
    before_upgrade = ("http", host, 80 if port == 443 else port) if scheme == "https" else origin
    return any(_origin(other) in (origin, before_upgrade) for other in named)


def is_web_address(url: str) -> bool:
    """Return whether an address is a well-formed HTTP or HTTPS one, without a user name."""
    return _origin(url) is not None


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def on_origin_of(url: str, page_url: str) -> str | None:
    """Respell a link to the page's own site with the page's scheme and host; return None for any other."""
    if not (site := site_of(url)) or site != site_of(page_url):
        return None
    page = urlsplit(page_url)
    return urlsplit(url)._replace(scheme=page.scheme, netloc=page.netloc).geturl()


@lru_cache(512)
def provider_of(host: str) -> str:
    """Return the registered domain, so that `a.blogs.example` and `b.blogs.example` count as one host."""
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        labels = host.rstrip(".").split(".")
    under_country = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVELS
    return ".".join(labels[-3 if under_country else -2 :])


@lru_cache(512)
def is_local(host: str) -> bool:
    """Return whether a host is, by its very name, this machine or on a private network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return is_loopback(host)


@lru_cache(512)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(512)
def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "@" in parts.netloc:
            return None
        return parts.scheme, parts.hostname.removeprefix("www."), parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        return None
