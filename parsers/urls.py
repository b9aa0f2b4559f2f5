"""Normalize addresses to the form in which they are compared and stored."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

# vBulletin's `s` and phpBB's `sid` also name searches and stories, so they count only when they hold a hash.
_NOISE = re.compile(
    r"(?:s|sid)=[0-9a-f]{32}$|(?:phpsessid|jsessionid|sessionid|replytocom|fbclid|gclid|utm_\w+)=",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_QUERY_PART = re.compile(r"([&;]?)([^&;]+)")
# Joining would leave such an address as it is.
_PLAIN_ADDRESS = re.compile(r"https?://[\w.:-]+(?:/(?![./])[\w%.,~+=-]*)*(?:\?[\w%.,~+=&;/-]+)?(?:#[\w-]+)?")
_USUAL_PORTS = (None, 80, 443)


@lru_cache(256)
def site_of(url: str | None) -> str:
    """Return the host in lower case, without `www.` and with any unusual port; empty where there is none."""
    try:
        parts = urlsplit(url or "")
        host, port = (parts.hostname or "").removeprefix("www."), parts.port
    except ValueError:
        return ""
    return host if port in _USUAL_PORTS else f"{host}:{port}"


def clean_url(url: str, *, keep_fragment: bool = False) -> str:
    """Return the address without session ids, tracking parameters and its fragment."""
    address, _, fragment = url.strip().partition("#")
    address, _, query = address.partition("?")
    if not (query or fragment or ";" in address):
        return address
    if ";" in address:
        address = _PATH_SESSION.sub("", address)
    kept = "".join(mark + part for mark, part in _QUERY_PART.findall(query) if not _NOISE.match(part))
    if kept:
        address += "?" + kept.lstrip("&;")
    return f"{address}#{fragment}" if keep_fragment and fragment else address


def resolve_url(base: str | None, link: str | None, *, keep_fragment: bool = False) -> str | None:
    """Return a link as a clean, absolute web address, or None where it is no such thing."""
    if not link:
        return None
    try:
        address = link if _PLAIN_ADDRESS.fullmatch(link) else urljoin(base or "", link.strip())
    except ValueError:
        return None
    if not address[:8].lower().startswith(("http://", "https://")):
        return None
    return clean_url(address, keep_fragment=keep_fragment)
