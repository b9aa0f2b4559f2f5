"""Read from a WordPress page where its blog and API are, and what the page shows."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, urlsplit

from scrapy.http import Response, TextResponse

from replytree.parsers.api.wordpress import site_of_home
from replytree.parsers.urls import resolve_url
from replytree.spiders.origins import on_origin_of

_API_RELATION = "https://api.w.org/"
_SIGNS = re.compile(rb"""content=["']WordPress|/wp-(?:content|includes)/|wp-comments-post\.php""")
_FORUM = re.compile(rb"<body[^>]+\bbbpress\b")
_BLOG_POST = re.compile(rb"<body[^>]+\bsingle-post\b")
_LINK_HEADER = re.compile(r"<([^>]*)>([^<]*)")
_RESOURCE = re.compile(r"/wp/v2/(?:sites/[^/]+/)?([\w-]+)/(\d+)")
_POST_CLASS = re.compile(r"\b(?:postid|page-id)-(\d+)\b")
# The route of an archive's subject, and the filter that lists its posts.
_FILTERS = {"categories": "categories", "tags": "tags", "users": "author"}


def is_wordpress(response: Response) -> bool:
    """Tell whether a page is of a WordPress blog. The forums of bbPress are not, as the API lacks them."""
    if _FORUM.search(response.body):
        return False
    return _API_RELATION in _link_header(response) or _SIGNS.search(response.body) is not None


def is_blog_post(response: Response) -> bool:
    return _BLOG_POST.search(response.body) is not None


@dataclass(frozen=True)
class WordPressPage:
    url: str
    # The blog's front page, with a closing slash.
    home: str
    # The root of the API, if the page names one on its own site.
    api: str | None
    post_feed: str | None
    comment_feed: str | None
    # The route and id of what the page shows, such as ("categories", "7").
    subject: tuple[str, str] | None
    body_classes: frozenset[str]
    language: str | None
    # Where bbPress lists its forums, if the page loads that plugin.
    forum: str | None

    @classmethod
    def of(cls, response: Response) -> Self:
        header = _LINK_HEADER.findall(_link_header(response))
        apis = [link for link, rest in header if _API_RELATION in rest]
        apis += _select(response, f'link[rel="{_API_RELATION}"]::attr(href)')
        api = _first_own(apis, response)
        feeds = _select(response, 'link[type="application/rss+xml"]::attr(href)')
        comment_feed = _first_own([feed for feed in feeds if _is_site_comment_feed(feed)], response)
        post_feed = _first_own(feeds[:1], response)
        resources = [link for link, rest in header if "application/json" in rest]
        resources += _select(response, 'link[type="application/json"]::attr(href)')
        classes = " ".join(_select(response, "body::attr(class)"))
        subject: tuple[str, str] | None
        if resource := _RESOURCE.search(unquote(" ".join(resources))):
            subject = resource[1], resource[2]
        else:
            subject = ("posts", post[1]) if (post := _POST_CLASS.search(classes)) else None
        home = re.split(r"(?:index\.php/?)?(?:wp-json|comments/feed|\?)", api or comment_feed or "")[0]
        home = home if home.endswith("/") else response.urljoin("/")
        language = "".join(_select(response, "html::attr(lang)")).partition("-")[0].lower() or None
        forum = f"{home}?post_type=forum" if b"/plugins/bbpress/" in response.body else None
        body_classes = frozenset(classes.split())
        return cls(response.url, home, api, post_feed, comment_feed, subject, body_classes, language, forum)

    @property
    def site(self) -> str:
        return site_of_home(self.home)

    @property
    def is_whole_site(self) -> bool:
        parts = urlsplit(self.url)
        is_home = parts.path.removesuffix("index.php").rstrip("/") == urlsplit(self.home).path.rstrip("/")
        return (is_home and not parts.query) or not self.body_classes.isdisjoint({"home", "blog"})

    @property
    def post_id(self) -> str | None:
        """Return the id of the one post or page that this is."""
        if (
            self.is_whole_site
            or not self.subject
            or self.subject[0] in _FILTERS
            or "archive" in self.body_classes
        ):
            return None
        return self.subject[1]

    @property
    def post_filter(self) -> dict[str, str] | None:
        """Return the parameters that list this section's posts."""
        if self.subject and self.subject[0] in _FILTERS:
            return {_FILTERS[self.subject[0]]: self.subject[1]}
        return None


def _is_site_comment_feed(url: str) -> bool:
    return bool(re.search(r"/comments/feed/?$|\?feed=comments-rss2$", url))


def _link_header(response: Response) -> str:
    return b", ".join(response.headers.getlist("Link")).decode("latin-1")


def _select(response: Response, selector: str) -> list[str]:
    return response.css(selector).getall() if isinstance(response, TextResponse) else []


def _first_own(links: list[str], response: Response) -> str | None:
    own = (on_origin_of(resolve_url(response.url, link) or "", response.url) for link in links)
    return next(filter(None, own), None)
