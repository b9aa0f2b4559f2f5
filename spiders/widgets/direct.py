"""Ask a widget's server for an article's comments, as a profile describes."""

from collections.abc import Callable
from http import HTTPStatus

from scrapy.http import Response

from replytree.outcomes import Outcome
from replytree.parsers.api.fragments import Json
from replytree.parsers.fields import FieldMapping, infer_mapping
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.exchanges import Exchange, decode_json
from replytree.parsers.traffic.paging import later_requests, lookup_values
from replytree.parsers.traffic.profile import WidgetProfile, fill
from replytree.parsers.traffic.selection import is_empty
from replytree.spiders.client import SiteClient, read_json
from replytree.spiders.errors import FetchError
from replytree.spiders.origins import origin_of

MAX_REQUESTS = 5000
_NOT_UNDERSTOOD = (400, 404, 405, 410, 422)


async def fetch_comments(
    client: SiteClient,
    profile: WidgetProfile,
    values: dict[str, str],
    refine: Callable[[FieldMapping, list[Json]], FieldMapping] | None = None,
) -> tuple[CommentSet, Response]:
    """Return an article's comments, and the first response. `refine` may improve the profile's fields."""
    article = values["url"]
    if profile.lookup:
        found = (await _ask(client, fill(profile.lookup, values.get, article) or "", article))[0]
        values = values | lookup_values(found.document)
    if (url := fill(profile.first, values.get, article)) is None:
        raise FetchError(
            f"the lookup for {article} lacks a value that the profile needs", Outcome.UNKNOWN_MARKUP
        )
    first, response = await _ask(client, url, article, missing_is_empty=profile.missing_is_empty)
    mapping = profile.fields or infer_mapping([first.document]) or FieldMapping()
    comments = CommentSet(refine(mapping, [first.document]) if refine else mapping)
    if not comments.add(first) and not is_empty(first.document):
        message = f"{url} does not give comments as the widget profile {profile.name!r} describes them"
        raise FetchError(message, Outcome.UNKNOWN_MARKUP)
    await fetch_later_pages(client, profile, values, comments)
    if refine and comments.exchanges[1:]:
        comments = comments.with_mapping(refine(comments.mapping, comments.documents))
    return comments, response


async def fetch_later_pages(
    client: SiteClient, profile: WidgetProfile, values: dict[str, str], comments: CommentSet
) -> None:
    """Add the rest of an article's comments to its first page of them."""
    article = values["url"]
    for url, parent_id in later_requests(profile, values, comments):
        if len(comments.exchanges) >= MAX_REQUESTS:
            raise FetchError(
                f"the comments of {article} take over {MAX_REQUESTS:,} requests", Outcome.INCOMPLETE
            )
        comments.add((await _ask(client, url, article))[0], parent_id)


async def _ask(
    client: SiteClient, url: str, article: str, *, missing_is_empty: bool = False
) -> tuple[Exchange, Response]:
    def read(response: Response) -> tuple[Exchange, Response]:
        document = decode_json(response.body.decode(errors="replace"))
        if response.status == HTTPStatus.NOT_FOUND:
            if document is None:
                raise FetchError.from_status(response.status, url)
            document = []
        return Exchange(url, document=read_json(response) if document is None else document), response

    # A server of comments may tell its sites apart by these, as it does for a browser.
    headers = {"Accept": "application/json", "Referer": article, "Origin": origin_of(article)}
    accept = [HTTPStatus.NOT_FOUND] if missing_is_empty else []
    try:
        return await client.fetch(
            url, read, headers=headers, accept=accept, meta={"page_url": article}, any_origin=True
        )
    except FetchError as error:
        if error.status in _NOT_UNDERSTOOD:
            # The request is out of date, which does not mean that the article is gone.
            raise FetchError(str(error), Outcome.UNKNOWN_MARKUP) from None
        raise
