"""Find the folder that a forum or blog is installed in, as each on a host has its own numbering."""

import re
from urllib.parse import urlsplit

from replytree.parsers.api.wordpress import site_of_home
from replytree.parsers.profiles import Profile, platform_facts
from replytree.parsers.tree.document import Document
from replytree.parsers.urls import resolve_url, site_of

# Where the platform's own part of a path begins.
_ROUTE = re.compile(
    r"/(?:[\w-]+\.(?:php|cgi|pl|aspx?|jsp)\b|thread-\d|comment/reply/|user/login"
    r"|(?:threads?|topics?|themen|temas|discussion|d|node)/(?:[^/]*\.)?\d)"
)
_BLOG_ROUTE = re.compile(r"(?:index\.php/?)?(?:wp-json|comments/feed|\?rest_route=|\?feed=comments-)")
_BLOG_FILE = re.compile(r"/wp-(?:comments-post\.php|content/|includes/)")
_LAST_PART = re.compile(r"/[^/]*$")


def site_on_page(document: Document, rules: Profile) -> str:
    """Return the name of the page's site.

    A WordPress blog in a folder is a site of its own, as it is in its API and its exports.
    """
    site = site_of(document.url)
    if platform_facts(rules.name).id_scope != "blog" or not site:
        return site
    for link in document.with_tag("link"):
        if route := _BLOG_ROUTE.search(address := link.get("href", "")):
            home = resolve_url(document.base_url, address[: route.start()])
            if home and site_of(home) == site:
                return site_of_home(home)
    # Where a plugin has taken those links out, the blog's own files show its folder.
    return site + _innermost(_folders(document, _BLOG_FILE, "form", "link"), document)


def key_in_folder(document: Document, rules: Profile, key: str) -> str:
    facts = platform_facts(rules.name)
    if facts.id_scope != "folder" or not site_of(document.url):
        return key
    path = urlsplit(document.url or "").path
    route = re.search(facts.route or _ROUTE, path)
    folder = path[: route.start()] if route else _linked_folder(document, rules)
    return f"{folder}/{key}".lstrip("/")


def _linked_folder(document: Document, rules: Profile) -> str:
    """Find the folder from the page's links.

    A rewritten address names a section, which can change, but the page still links to its scripts.
    """
    if rules.kind != "forum" and not platform_facts(rules.name).links_show_folder:
        return ""
    folders = _folders(document, _ROUTE, "a", "form", "link") | _folders(document, _LAST_PART, "base")
    return _innermost(folders, document)


def _folders(document: Document, route: re.Pattern[str], *tags: str) -> set[str]:
    """Return what stands before the route in each address on the page's own host."""
    links = {element.get("href") or element.get("action") for element in document.with_tag(*tags)}
    # Links that differ only in their query have one path.
    heads = {link.partition("?")[0] for link in links if link}
    routed = (head for head in heads if "/" not in head.lstrip("./") or route.search(f"/{head}"))
    urls, site = (resolve_url(document.base_url, link or "?") for link in routed), site_of(document.url)
    paths = (urlsplit(url).path for url in urls if url and site_of(url) == site)
    return {path[: found.start()] for path in paths if (found := route.search(path))}


def _innermost(folders: set[str], document: Document) -> str:
    """Return the deepest of the folders that hold the page."""
    path = urlsplit(document.url or "").path
    return max((folder for folder in folders if path.startswith(f"{folder}/")), key=len, default="")
