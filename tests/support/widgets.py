"""Stand-ins for comment widgets, each with its news site. All are invented; none copies a provider's API."""
# ruff: noqa: E501

import json
from dataclasses import dataclass, field
from html import escape

from support.mock_server import Reply
from support.services import Comment, Discussion, iso

STORY = (
    "<p>The council has voted to replace every kettle in the town hall, at a cost that it will not name.</p>"
    * 4
)
# Draws comments as text, which no parser could take for a thread, and gives a button that loads more.
DRAW = """
const place = document.querySelector("#place");
const draw = (texts) => texts.forEach((text) => place.append(Object.assign(document.createElement("p"), {textContent: text})));
const button = (label, press) => place.append(Object.assign(document.createElement("button"),
  {textContent: label, onclick() { this.remove(); press(); }}));
const get = async (url, options) => (await fetch(url, options)).json();
"""


def conversation(number, size):
    """The first comment has a chain of replies, and every later fourth one answers the one before."""
    first = number * 1000 + 2
    comments = [
        Comment(
            first + at,
            first + at - 1 if at in range(1, 6) or at % 4 == 3 else None,
            f"Remark {first + at} is that kettles of this size boil {'far ' * (at % 5)}too slowly.",
            ("Ada Byron", "Bo Lind", "Cy Twombe")[at % 3],
        )
        for at in range(size)
    ]
    return Discussion(number, comments, f"Kettle story {number}")


def as_json(comment, **more):
    fields = {"id": f"c{comment.id}", "body": comment.html, "createdAt": iso(comment.time)}
    return fields | {"author": {"name": comment.author}} | more


@dataclass
class NewsSite:
    """`embed` is each article's widget and `api` answers its requests, on this host or at `provider`."""

    talks: dict
    provider: str = ""
    robots: str = ""
    extra: str = ""
    answers: dict = field(default_factory=dict)

    def __call__(self, call):
        if call.path in self.answers:
            return self.answers[call.path]
        if call.path == "/robots.txt":
            return self.robots or None
        if call.path == "/":
            links = (
                f'<li><h2><a href="{self.path(talk)}">{talk.title}</a></h2></li>'
                for talk in self.talks.values()
            )
            return f"<html><head><title>Town news</title></head><body><ul>{''.join(links)}</ul></body></html>"
        talk = self.talk_at(call.path)
        return self.article(talk) if talk else self.api(call)

    @staticmethod
    def path(talk):
        return f"/news/kettle-story-{chr(96 + talk.id % 26)}{'x' * (talk.id // 26)}/"

    def talk_at(self, path):
        return next((talk for talk in self.talks.values() if path == self.path(talk)), None)

    def article(self, talk):
        head = f'<title>{talk.title}</title><meta property="og:type" content="article">'
        story = f'<article><h1>{talk.title}</h1><time datetime="{iso(talk.opening.time)}"></time>{STORY}</article>'
        return f"<!DOCTYPE html><html lang=en><head>{head}</head><body>{story}{self.extra}{self.embed(talk)}</body></html>"

    @staticmethod
    def script(code):
        return f'<div id="place"></div><script>(async () => {{{DRAW}{code}}})()</script>'


class GraphqlFrame(NewsSite):
    """A frame from another origin, loaded on sight, that pages comments and their replies by POST."""

    def embed(self, talk):
        frame = f'<iframe width=800 height=600 src="{self.provider}/embed?story={self.path(talk)}"></iframe>'
        load = f"new IntersectionObserver(([seen]) => seen.isIntersecting && !talk.firstChild && (talk.innerHTML = `{frame}`))"
        gap = '<div style="height: 2500px"></div>'
        return f'{gap}<div id="talk" style="min-height: 9px"></div>{gap}<script>{load}.observe(talk)</script>'

    def api(self, call):
        if call.path == "/embed":
            return Reply("", 302, {"Location": call.target.replace("/embed", "/stream/")})
        if call.path == "/stream/":
            return self.script("""
                const ask = (query, variables) => get("graphql", {method: "POST", body: JSON.stringify({query, variables})});
                const story = new URLSearchParams(location.search).get("story");
                const show = ({edges, pageInfo}, parent) => {
                  for (const {node} of edges) {
                    draw([node.body]);
                    if (node.replyCount) button(`${node.replyCount} replies`, () => load(node.id));
                  }
                  if (pageInfo.hasNextPage) button("Load More", () => load(parent, pageInfo.endCursor));
                };
                const load = async (commentID, cursor) => {
                  const {data} = commentID ? await ask("query Replies {comment}", {commentID, cursor})
                    : await ask("query Stream {story}", {story, cursor});
                  show(commentID ? data.comment.replies : data.story.comments, commentID);
                };
                ask("mutation Seen {seen}", {story}).catch(() => {});
                load();
            """)
        if call.path != "/stream/graphql":
            return None
        asked = json.loads(call.body)["variables"]
        parent = int(asked["commentID"][1:]) if "commentID" in asked else None
        talk = self.talks[parent // 1000] if parent else self.talk_at(asked["story"])
        start, listed = int(asked.get("cursor", "at-0")[3:]), talk.below(parent)
        edges = [
            {"node": as_json(each, replyCount=len(talk.below(each.id)))} for each in listed[start : start + 3]
        ]
        page = {
            "edges": edges,
            "pageInfo": {"hasNextPage": start + 3 < len(listed), "endCursor": f"at-{start + 3}"},
        }
        return {"data": {"comment": {"replies": page}} if parent else {"story": {"comments": page}}}


class CursorApi(NewsSite):
    """A plain GET by an id in the page, with a flat list, newest first, that a cursor pages."""

    key = ""

    def embed(self, talk):
        return f'<section id="comments" data-story-id="s{7 * talk.id}"></section>' + self.script(f"""
            const load = async (cursor) => {{
              const after = cursor ? `&after=${{cursor}}` : "";
              const page = await get(`{self.provider}/v1/stories/${{comments.dataset.storyId}}/comments?n=5{self.key}${{after}}&_=${{Date.now()}}`);
              draw(page.items.map((item) => item.body));
              if (page.paging.more) button("Weitere Kommentare", () => load(page.paging.cursor));
            }};
            load();
        """)

    def api(self, call):
        if not call.path.startswith("/v1/stories/s"):
            return None
        listed = self.talks[int(call.path.split("/")[3][1:]) // 7].live[::-1]
        start = int(call.query.get("after", "k00000")[1:])
        items = [
            as_json(each, inReplyTo=each.parent and f"c{each.parent}") for each in listed[start : start + 5]
        ]
        return {"items": items, "paging": {"more": start + 5 < len(listed), "cursor": f"k{start + 5:05}"}}


class KeyedApi(CursorApi):
    key = "&api_key=the-sites-own"


class Session(CursorApi):
    """The same, but only for a reader who has the cookie that the article sets."""

    def article(self, talk):
        return Reply(super().article(talk), headers={"Set-Cookie": "visit=1; Path=/"})

    def api(self, call):
        reply = super().api(call)
        return Reply({}, 401) if reply and call.headers.get("Cookie") != "visit=1" else reply


class LookedUp(CursorApi):
    """The same, but the id comes from an earlier request and not from the page."""

    def embed(self, talk):
        embed = super().embed(talk).replace(f's{7 * talk.id}"', '"')
        return embed.replace(
            "load();",
            "comments.dataset.storyId = (await get(`/v1/find?u=${location.href}`)).story.id; load();",
        )

    def api(self, call):
        if call.path == "/v1/find":
            return {"story": {"id": f"s{7 * self.talk_at(call.query['u'].removeprefix(call.origin)).id}"}}
        return super().api(call)


class Stalling(NewsSite):
    """Numbered pages, and a widget that offers no more of them unless it can load its settings."""

    def embed(self, talk):
        return self.script("await get(`/comments?page=1&on=${location.pathname}`); await get('/settings');")

    def api(self, call):
        if call.path != "/comments":
            return None
        listed, number = self.talk_at(call.query["on"]).comments, int(call.query["page"])
        shown = [
            as_json(each, parent=each.parent and f"c{each.parent}")
            for each in listed[5 * number - 5 : 5 * number]
        ]
        return {"comments": shown, "total": len(listed)}


class Scrolling(NewsSite):
    """JSONP that says nothing of what is left, and loads more when the end of the list comes into sight."""

    def embed(self, talk):
        return '<div id="comments">' + self.script("""
            let from = 0;
            const end = document.createElement("hr"), watcher = new IntersectionObserver(([seen]) => {
              if (!seen.isIntersecting) return;
              watcher.unobserve(end);
              document.head.append(Object.assign(document.createElement("script"),
                {src: `/talk.js?callback=got&page_url=${location.pathname}&at=${from}`}));
            });
            window.got = ({comments}) => {
              draw(comments.map((each) => each.body.repeat(60)));
              from += comments.length;
              place.append(end);
              if (comments.length == 5) watcher.observe(end);
            };
            place.append(end);
            watcher.observe(end);
        """) + "</div>"  # fmt: skip

    def api(self, call):
        if call.path != "/talk.js":
            return None
        shown = self.talk_at(call.query["page_url"]).comments[int(call.query["at"]) :][:5]
        listed = [as_json(each, parent=each.parent and f"c{each.parent}") for each in shown]
        return Reply(f"got({json.dumps({'comments': listed})});", headers={"Content-Type": "text/javascript"})


class ShadowHtml(NewsSite):
    """A button opens HTML in a closed shadow root, whose numbered pages replace each other."""

    def embed(self, talk):
        return self.script("""
            const host = document.body.appendChild(document.createElement("talk-box"));
            const root = host.attachShadow({mode: "closed"});
            const load = async (page) => {
              root.innerHTML = await (await fetch(`/box?page=${page}&on=${location.pathname}`)).text();
              root.querySelectorAll(".pages button").forEach((each) => each.onclick = () => load(each.textContent));
            };
            button("Show comments", () => load(1));
        """)

    def api(self, call):
        if call.path != "/box":
            return None
        talk, number = self.talk_at(call.query["on"]), int(call.query["page"])

        def item(comment):
            byline = f'<b class="author">{escape(comment.author)}</b> <time datetime="{iso(comment.time)}">then</time>'
            below = "".join(map(item, talk.below(comment.id)))
            return f'<li class="comment" id="comment-{comment.id}">{byline}<div class="text">{comment.html}</div><ul>{below}</ul></li>'

        tops = talk.below(None)
        pages = "".join(f"<button>{at + 1}</button>" for at in range(-(-len(tops) // 4)))
        shown = "".join(map(item, tops[4 * number - 4 : 4 * number]))
        return f'<ul class="comments">{shown}</ul><div class="pages">{pages}</div>'
