"""Which of a page's requests are sent. Nothing here opens a connection."""

import asyncio

import pytest
from scrapy import Request

from replytree.parsers.traffic.exchanges import Exchange
from replytree.spiders.browser.policy import refusal
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import FetchError
from replytree.spiders.middleware.offsite import OffsiteMiddleware
from replytree.spiders.options import SiteOptions

ARTICLE = "https://news.example/ads/how-to-vote/"


@pytest.mark.parametrize(
    ("kind", "url", "body", "reason"),
    [
        ("script", "https://cdn.example/npm/widget.js", "", None),
        ("script", "https://www.googletagmanager.com/x.js", "", "tracker"),
        ("script", "https://stats.news.example/x.js", "", "tracker"),
        ("fetch", "https://news.example/avatar.png", "", "media"),
        ("fetch", "https://talk.example/threads/ads/how-to-vote/comments", "", None),
        ("fetch", "https://talk.example/comments/7/vote", "", "write"),
        ("xhr", "https://talk.example/conversation/read", '{"count": 10, "sort_by": "best"}', None),
        ("xhr", "https://talk.example/", '{"event": "COMMENT_GET", "url": "/ads/how-to-vote/"}', None),
        ("xhr", "https://talk.example/", '{"event": "COMMENT_LIKE", "id": 7}', "write"),
        ("xhr", "https://talk.example/graphql", '{"query": "query ViewerLikes { a }"}', None),
        ("xhr", "https://talk.example/graphql", '[{"query": "{ a }"}, {"query": "mutation { a }"}]', "write"),
        ("xhr", "https://talk.example/graphql", '{"operationName": "RespectMutation", "id": "a1"}', "write"),
        ("xhr", "https://talk.example/comments", "comment=Hello", "write"),
        ("xhr", "https://talk.example/session", '{"email": "a@b.example", "password": "x"}', "write"),
        ("document", "https://talk.example/frame", "a=1", "write"),
    ],
)
def test_only_reads_are_sent(kind, url, body, reason):
    assert refusal(Exchange(url, "POST" if body else "GET", body), kind, ARTICLE) == reason


@pytest.mark.parametrize("url", ["http://127.0.0.1:9/", "http://localhost:9/", "http://[::1]:9/"])
@pytest.mark.parametrize("meta", [{"any_origin": True}, {"is_robots": True}])
def test_a_public_page_reaches_no_private_address_even_before_any_answer_shows_it_public(url, meta):
    def check(site):
        client = SiteClient(None, SiteOptions.checked({"url": site}))
        asyncio.run(OffsiteMiddleware(None).process_request(Request(url, meta=meta | {"client": client})))

    check("http://127.0.0.2")
    with pytest.raises(FetchError, match="private address"):
        check(ARTICLE)
