"""Ask a widget's server for an article's comments, as a profile describes."""

from http import HTTPStatus

from scrapy.http import Response

from replytree.outcomes import Outcome
from replytree.parsers.fields import FieldMapping, infer_mapping
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.exchanges import Exchange, decode_json
from replytree.parsers.traffic.paging import later_requests
from replytree.parsers.traffic.profile import WidgetProfile, fill
from replytree.parsers.traffic.selection import is_empty, refined
from replytree.spiders.client import SiteClient, read_json
from replytree.spiders.errors import FetchError
from replytree.spiders.origins import origin_of
from replytree.spiders.service import not_gone

MAX_REQUESTS = 5000


async def fetch_comments(
    client: SiteClient, profile: WidgetProfile, values: dict[str, str], *, may_refine: bool = False
) -> tuple[CommentSet, Response]:
    """Return an article's comments, and the first response.

    With `may_refine`, fields that the profile has not met, such as a first reply's parent, are inferred.
    """
    article = values["url"]
    url = fill(profile.first, values.get, article) or ""
    first, response = await _ask(client, url, article, missing_is_empty=profile.missing_is_empty)
    mapping = profile.fields or infer_mapping([first.document]) or FieldMapping()
    comments = CommentSet(refined(mapping, [first.document]) if may_refine else mapping)
    if not comments.add(first) and not is_empty(first.document):
        message = f"{url} does not give comments as the widget profile {profile.name!r} describes them"
        raise FetchError(message, Outcome.UNKNOWN_MARKUP)
    for url, parent_id in later_requests(profile, values, comments):
        if len(comments.exchanges) >= MAX_REQUESTS:
            raise FetchError(
                f"the comments of {article} take over {MAX_REQUESTS:,} requests", Outcome.INCOMPLETE
            )
        comments.add((await _ask(client, url, article))[0], parent_id)
    if may_refine and comments.exchanges[1:]:
        comments = comments.with_mapping(refined(comments.mapping, comments.documents))
    return comments, response


async def _ask(
    client: SiteClient, url: str, article: str, *, missing_is_empty: bool = False
) -> tuple[Exchange, Response]:
    def read(response: Response) -> tuple[Exchange, Response]:
        document = decode_json(response.body.decode(errors="replace"))
        if response.status == HTTPStatus.NOT_FOUND:
            if document is None:
                raise FetchError(f"{url} answered 404")
            document = []
        return Exchange(url, document=read_json(response) if document is None else document), response

    # A server of comments may tell its sites apart by these, as it does for a browser.
    headers = {"Accept": "application/json", "Referer": article, "Origin": origin_of(article)}
    accept = [HTTPStatus.NOT_FOUND] if missing_is_empty else []
    with not_gone():
        return await client.fetch(
            url, read, headers=headers, accept=accept, meta={"page_url": article}, any_origin=True
        )
