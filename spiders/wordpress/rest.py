"""Page through the REST API's listings."""

import re
from collections.abc import AsyncIterator, Iterable
from itertools import count
from typing import NamedTuple

from scrapy.http import Response

from replytree.outcomes import Outcome
from replytree.parsers.api import wordpress
from replytree.parsers.api.fragments import Json
from replytree.records import Post
from replytree.spiders.client import SiteClient, read_json
from replytree.spiders.errors import FetchError

PER_PAGE = 100
# What the API answers for a post or a type that the public may not list.
CLOSED = (401, 403, 404)
# Types that WordPress keeps for itself, and media, which are many and seldom discussed.
_UNDISCUSSED_TYPES = re.compile(r"attachment|nav_menu_item|wp_\w+|jp_\w+|feedback")
_JSON = {"Accept": "application/json"}


class RestPage(NamedTuple):
    records: list[Json]
    # The size of the whole listing, unless a proxy has stripped the headers.
    total: int | None
    is_last: bool


class UnevenListingError(FetchError):
    """A listing of several posts' comments lost some, so each post's share is unknown."""


class UnsortedListingError(FetchError):
    """The server did not sort by post, so threads that seemed whole may not be."""


class RestApi:
    def __init__(self, client: SiteClient, root: str) -> None:
        """Take `root`, the path or query to whose end routes are added."""
        self._client = client
        self._root = root

    async def page(self, route: str, number: int, **params: object) -> RestPage:
        def read(response: Response) -> RestPage:
            records = read_json(response)
            if not isinstance(records, list):
                raise FetchError(f"{self._root}{route} sent no list", Outcome.UNKNOWN_MARKUP)
            total, pages = (_number(response, header) for header in ("X-WP-Total", "X-WP-TotalPages"))
            return RestPage(records, total, len(records) < PER_PAGE if pages is None else number >= pages)

        paged = {"per_page": PER_PAGE, "page": number} | params
        return await self._client.fetch(self._root + route, read, params=paged, headers=_JSON)

    async def latest_comments(self, number: int = 1, post: str | None = None) -> RestPage:
        fields = "id,post,parent,author_name,content"
        return await self.page("comments", number, orderby="id", order="desc", post=post, _fields=fields)

    async def post_routes(self) -> list[str]:
        """Return a route for each type of post that may have comments."""
        types = await self._client.fetch(f"{self._root}types", read_json, headers=_JSON)
        routes = (kind["rest_base"] for slug, kind in types.items() if not _UNDISCUSSED_TYPES.fullmatch(slug))
        return list(
            dict.fromkeys(["posts", *(route for route in routes if re.fullmatch(r"[\w-]+", str(route)))])
        )

    async def posts(self, ids: list[str], routes: Iterable[str]) -> dict[str, tuple[str, Json]]:
        """Return those of the posts that are public, by id, each with the route of its type."""
        found: dict[str, tuple[str, Json]] = {}
        for route in routes:
            missing = ",".join(post_id for post_id in ids if post_id not in found)
            for number in count(1) if missing else ():
                try:
                    page = await self.page(
                        route, number, include=missing, _embed="author,wp:term", _fields=wordpress.POST_FIELDS
                    )
                except FetchError as error:
                    if route == "posts" or error.status not in CLOSED:
                        raise
                    break
                found |= {str(post["id"]): (route, post) for post in page.records}
                if page.is_last or not page.records:
                    break
        return {
            key: entry for key, entry in found.items() if not (entry[1].get("content") or {}).get("protected")
        }

    async def comments_by_post(self, ids: list[str]) -> AsyncIterator[tuple[str, list[Post], int | None]]:
        """Yield each post's comments and count. Sorted by post, a thread is whole once the next begins."""
        waiting: dict[int, list[Post]] = {post_id: [] for post_id in sorted(map(int, ids))}
        params = {"post": ",".join(map(str, waiting)), "_fields": wordpress.COMMENT_FIELDS}
        seen: set[int] = set()
        total = None
        for number in count(1) if ids else ():
            page = await self.page("comments", number, orderby="post", order="asc", **params)
            fresh = [comment for comment in page.records if comment["id"] not in seen]
            seen.update(comment["id"] for comment in fresh)
            owners = [int(comment["post"]) for comment in fresh]
            if not waiting.keys() >= set(owners) or (owners != sorted(owners) and not page.is_last):
                raise UnsortedListingError(f"{self._root}comments ignores its parameters")
            if len(ids) > 1 and _has_gaps(page, total, len(seen)):
                raise UnevenListingError("comments are missing from a listing")
            total = None if page.total is None else max(total or 0, page.total)
            for owner, comment in zip(owners, fresh, strict=True):
                waiting[owner].append(wordpress.read_comment(comment))
            is_end = page.is_last or (page.records and not fresh)
            for post_id in [post_id for post_id in waiting if is_end or post_id < max(owners, default=0)]:
                comments = waiting.pop(post_id)
                yield str(post_id), comments, total if total is None or len(ids) == 1 else len(comments)
            if is_end:
                return


def _has_gaps(page: RestPage, total_before: int | None, received: int) -> bool:
    """Tell whether comments were lost: unreadable ones go after paging, and deletions shift pages."""
    if (page.total or 0) < (total_before or 0):
        return True
    return received < (page.total or 0) if page.is_last else len(page.records) < PER_PAGE


def _number(response: Response, header: str) -> int | None:
    value = (response.headers.get(header) or b"").strip()
    return int(value) if value.isdigit() else None
