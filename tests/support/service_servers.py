"""Stand-ins for the services, with the paging, limits and errors that docs/services.md describes.

Each answers `mock_server.serve` from `talks`, a dict of invented discussions that a test may change.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from operator import attrgetter

from support import services
from support.mock_server import Reply
from support.services import iso


def page(head="", body=""):
    return f"<html><head>{head}</head><body>{body}</body></html>"


@dataclass
class Service:
    talks: dict

    def talk(self, number):
        return self.talks.get(int(number))

    def newest(self, by="id"):
        return sorted(self.talks.values(), key=attrgetter(by), reverse=True)

    def newest_comments(self):
        pairs = [(talk, comment) for talk in self.talks.values() for comment in talk.comments]
        return sorted(pairs, key=lambda pair: -pair[1].id)


@dataclass
class Discourse(Service):
    folder: str = ""
    mega_from: int = 10_000
    last_page: int = 2000

    def __call__(self, call):
        path, number = call.path.removeprefix(self.folder), int(call.query.get("page", 0))
        if path == "/site.json":
            return {"categories": [{"id": 4, "name": "Tea"}]}
        if path == "/c/tea/4.json":
            # The category's default view is Top.
            return {"topic_list": {"topics": [{"id": max(self.talks)}]}}
        if path in ("/latest.json", "/c/tea/4/l/latest.json"):
            days = int(call.query.get("bumped_before", 0))
            return Reply({}, 400) if number > self.last_page else self.listing(path, number, days)
        if not (topic := re.fullmatch(r"/t/(\d+)(/posts)?\.json", path)):
            signs = f'<meta name="generator" content="Discourse 3"><meta data-base-uri="{self.folder}">'
            return None if "." in path else page(signs)
        if not (talk := self.talk(topic[1])):
            return None
        if topic[2]:
            posts = [
                post
                for post in services.discourse_posts(talk)
                if str(post["id"]) in call.queries["post_ids[]"]
            ]
            return {"post_stream": {"posts": posts[:20]}, "id": talk.id}
        first = 20 * (max(number, 1) - 1)
        reply = services.discourse_topic(talk, slice(first, first + 20))
        reply["category_id"] = 4
        if "automatically_translate=false" not in call.headers.get("Cookie", ""):
            reply["title"] = "Bouilloires"
        if len(talk.comments) >= self.mega_from:
            del reply["post_stream"]["stream"]
        return reply if reply["post_stream"]["posts"] else None

    def listing(self, path, number, days):
        """The oldest topic is pinned, and the category holds the even ones."""
        talks = [talk for talk in self.newest("last_time") if path == "/latest.json" or talk.id % 2 == 0]
        talks = [talk for talk in talks if not days or talk.last_time < datetime.now(UTC) - timedelta(days)]
        talks.sort(key=lambda talk: talk.id != min(self.talks))
        topics = [
            {"id": talk.id, "posts_count": len(talk.comments) + 1, "bumped_at": iso(talk.last_time)}
            | {"created_at": iso(talk.opening.time), "pinned": talk.id == min(self.talks)}
            for talk in talks[30 * number :][:30]
        ]
        more = f"{self.folder}{path.removesuffix('.json')}?no_definitions=true&page={number + 1}"
        return {"topic_list": {"topics": topics, "more_topics_url": more if len(topics) == 30 else None}}


class Algolia(Service):
    # The real limit is 1,000.
    most_hits = 20

    def __call__(self, call):
        if call.path.startswith("/items/"):
            wanted = int(call.path.removeprefix("/items/"))
            for talk, comment in self.newest_comments():
                if comment.id == wanted:
                    return services.algolia_tree(talk, comment) | {"story_id": talk.id}
            return self.talk(wanted) and services.algolia_tree(self.talk(wanted))
        hits = [
            {
                "objectID": str(talk.id),
                "num_comments": len(talk.live),
                "created_at_i": int(talk.opening.time.timestamp()),
            }
            for talk in self.newest()
        ]
        for name, sign, value in re.findall(r"(\w+)([<>]=?)(\d+)", call.query["numericFilters"]):
            if name != "created_at_i":
                return Reply({"code": 400, "message": f"invalid numeric attribute({name})"}, 400)
            test = {">=": int.__ge__, "<=": int.__le__}[sign]
            hits = [hit for hit in hits if test(hit[name], int(value))]
        return {"hits": hits[: self.most_hits], "nbHits": len(hits)}


@dataclass
class Lemmy(Service):
    has_cursors: bool = True
    front_page = page(body='<script>window.isoData = {"site_view": {}}</script>')

    def __call__(self, call):
        query, route = call.query, call.path.removeprefix("/api/v3")
        if route == call.path:
            return None if "." in route or route.startswith("/api") else self.front_page
        size, number = int(query.get("limit", 10)), int(query.get("page", query.get("page_cursor", "P1")[1:]))
        if size > 50 or number > 100:
            return Reply({"error": "couldnt_get_comments"}, 400)
        shown = slice(size * (number - 1), size * number)
        if route == "/post/list":
            views = [services.lemmy_view(talk) for talk in self.newest("last_time")[shown]]
            return {"posts": views, "next_page": f"P{number + 1}" if views and self.has_cursors else None}
        if not (talk := self.talk(query.get("id") or query["post_id"])):
            return Reply({"error": "couldnt_find_post"}, 400)
        if route == "/post":
            return {"post_view": services.lemmy_view(talk)}
        comments = talk.comments[:: {"Old": 1, "New": -1}[query["sort"]]]
        return {"comments": [services.lemmy_view(talk, comment) for comment in comments[shown]]}


@dataclass
class Lemmy1(Lemmy):
    """Lemmy 1.0. Its v3 ignores `page` for comments, and clamps it for posts: here at 2, really at 10."""

    has_v4: bool = True

    def __call__(self, call):
        if call.path.startswith("/api/v4") and self.has_v4:
            return self.v4(call.path.removeprefix("/api/v4"), call.query)
        last = 1 if "comment" in call.path else 2
        target = re.sub(r"\bpage=(\d+)", lambda found: f"page={min(int(found[1]), last)}", call.target)
        return Lemmy(self.talks, has_cursors=False)(replace(call, target=target))

    def v4(self, route, query):
        if any(query[name] != query[name].lower() for name in query.keys() & {"sort", "type_"}):
            return Reply("Query deserialize error", 400)
        if route == "/post":
            return {"post_view": services.lemmy_v4_view(self.talk(query["id"]))}
        if route == "/post/list":
            pairs = [(talk, None) for talk in self.newest("last_time")]
        else:
            talk = self.talk(query["post_id"])
            pairs = [(talk, comment) for comment in talk.comments]
        start = int(query.get("page_cursor", "P0")[1:])
        stop = start + int(query["limit"])
        items = [services.lemmy_v4_view(*pair) for pair in pairs[start:stop]]
        return {"items": items, "next_page": f"P{stop}" if pairs[stop:] else None}


class Blogger(Service):
    def __call__(self, call):
        if not (
            feed := re.fullmatch(r"/feeds/(?:(\d+)/)?(posts|comments)/default(?:/(\d+)|/-/\w+)?", call.path)
        ):
            return None if call.path == "/robots.txt" else page("<meta content='blogger' name='generator'/>")
        number = feed[1] or feed[3]
        if number and not self.talk(number):
            return None
        if feed[3]:
            return {"entry": services.blogger_entry(self.talk(number), blog=call.origin)}
        if feed[2] == "posts":
            path = call.query.get("path")
            pairs = [(talk, None) for talk in self.newest() if path in (None, f"/2020/03/{talk.id}.html")]
        else:
            pairs = [pair for pair in self.newest_comments() if number in (None, str(pair[0].id))]
        # Pages may be shorter than was asked.
        shown = pairs[int(call.query["start-index"]) - 1 :][: min(int(call.query["max-results"]), 20)]
        entries = [services.blogger_entry(*pair, blog=call.origin) for pair in shown]
        return services.blogger_feed(entries, **{"openSearch$totalResults": {"$t": str(len(pairs))}})


@dataclass
class Guardian(Service):
    linear: tuple = ()

    def __call__(self, call):
        number = int(call.query.get("page", 1))
        if call.path == "/getCommentCounts":
            keys = call.query["short-urls"].split(",")
            return {key: len(talk.comments) for key in keys if (talk := self.talk(key.removeprefix("/p/")))}
        if call.path.startswith("/discussion//p/"):
            return self.discussion(self.talk(call.path.rpartition("/")[2]), number, call.query)
        config = '<script>window.guardian = {"discussionApiUrl": "", "shortUrlId":"/p/%s"}</script>'
        if article := re.fullmatch(r"/tea/2020/mar/01/(\w+)", call.path):
            story = "<article><h1>Kettles</h1><p>On kettles, and all that may be said of them.</p></article>"
            return page(config % article[1], story)
        links = [f'<a href="/tea/2020/mar/01/{talk.id}#comments">Kettles</a>' for talk in self.newest()]
        # The last article has no discussion.
        links = [*links, '<a href="/tea/2020/mar/01/0">Pots</a>'][20 * (number - 1) :]
        more = f'<a href="/tea?page={number + 1}">Next</a>' if links[20:] else ""
        return page(config % "", "".join(links[:20]) + more) if call.path == "/tea" else None

    def discussion(self, talk, number, query):
        threaded, size = query["displayThreaded"] == "true", int(query["pageSize"])
        if talk is None:
            return Reply({"status": "error", "errorCode": "DISCUSSION_NOT_FOUND"}, 404)
        if threaded and talk.id in self.linear:
            return Reply({"status": "error", "errorCode": "DISCUSSION_ONLY_AVAILABLE_IN_LINEAR_FORMAT"}, 400)
        pages = -(-len(talk.below(None) if threaded else talk.comments) // size)
        return services.guardian_discussion(talk, slice(size * (number - 1), size * number), threaded) | {
            "pages": pages
        }


@dataclass
class Disqus(Service):
    key: str = "invented-key-123"
    allowance: int = 1000

    def __call__(self, call):
        query, self.allowance = call.query, self.allowance - 1
        if query.get("api_key") != self.key:
            return Reply({"code": 5, "response": f"Invalid API key {query.get('api_key')}"}, 403)
        if self.allowance < 0:
            return Reply({"code": 13, "response": "You have exceeded your hourly limit of requests"}, 400)
        if call.path == "/forums/listThreads.json":
            return self.paged([services.disqus_item(talk) for talk in self.newest()], query)
        if call.path == "/forums/listPosts.json":
            pairs = [pair for pair in self.newest_comments() if not pair[1].deleted]
            posts = [
                services.disqus_item(*pair) | {"thread": services.disqus_item(pair[0])} for pair in pairs
            ]
            return self.paged(posts, query)
        number = re.search(r"\d*$", query["thread"])[0]
        if not (talk := self.talk(number or 0)):
            return Reply({"code": 2, "response": "Invalid argument, 'thread': Unable to find thread"}, 400)
        if call.path == "/threads/details.json":
            return {"code": 0, "response": services.disqus_item(talk)}
        return self.paged([services.disqus_item(talk, comment) for comment in talk.live], query)

    def paged(self, items, query):
        start = int(query.get("cursor", "0:0:0").partition(":")[0])
        stop = start + min(int(query.get("limit", 25)), 100)
        cursor = {"hasNext": stop < len(items), "next": f"{stop}:0:0"}
        return {"code": 0, "response": items[start:stop], "cursor": cursor}
