"""Invented discussions, written as each service's API would give them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from html import escape

START = datetime(2020, 3, 1, 12, tzinfo=UTC)


@dataclass
class Comment:
    id: int
    parent: int | None = None
    text: str = "Tea & biscuits, if 1 < 2."
    author: str = "ada"
    deleted: bool = False

    @property
    def time(self):
        return START + timedelta(minutes=self.id)

    @property
    def html(self):
        return f"<p>{escape(self.text)}</p>"


@dataclass
class Discussion:
    """Comment ids are above 1, rise with time, and differ from the discussion's own."""

    id: int
    comments: list[Comment] = field(default_factory=list)
    title: str = "Kettles"

    @property
    def opening(self):
        return Comment(self.id, text="On kettles.", author="editor")

    @property
    def live(self):
        return [comment for comment in self.comments if not comment.deleted]

    @property
    def last_time(self):
        return max(post.time for post in (self.opening, *self.comments))

    def below(self, parent):
        return [comment for comment in self.comments if comment.parent == parent]

    def ancestors(self, comment):
        """Their ids, from the top level down."""
        if not comment.parent:
            return []
        return [
            *self.ancestors(next(other for other in self.comments if other.id == comment.parent)),
            comment.parent,
        ]


def discussion(number, size):
    """Every third comment is at the top level, and the others answer the one before."""
    first = number * 1000 + 2
    ids = range(first, first + size)
    return Discussion(
        number, [Comment(id, id - 1 if (id - first) % 3 else None, f"Reply {id}.") for id in ids]
    )


def iso(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def discourse_posts(talk):
    def post(comment, number):
        return {
            "id": 7_000_000 + comment.id,
            "post_number": number,
            "post_type": 1,
            "reply_to_post_number": comment.parent,
            "topic_id": talk.id,
            "topic_slug": "kettles",
            "username": comment.author,
            "user_id": 5,
            "avatar_template": "/user_avatar/forum.example/ada/{size}/1.png",
            "created_at": iso(comment.time),
            "cooked": "<p>(post deleted by author)</p>" if comment.deleted else comment.html,
            "user_deleted": comment.deleted,
        }

    return [post(talk.opening, 1), *(post(comment, comment.id) for comment in talk.comments)]


def discourse_topic(talk, shown=slice(None)):
    posts = discourse_posts(talk)
    stream = {"posts": posts[shown], "stream": [post["id"] for post in posts]}
    return {
        "post_stream": stream,
        "id": talk.id,
        "title": talk.title,
        "slug": "kettles",
        "posts_count": len(posts),
    }


def algolia_tree(talk, comment=None):
    post = comment or talk.opening
    return {
        "id": post.id,
        "type": "comment" if comment else "story",
        "title": None if comment else talk.title,
        "parent_id": comment and (comment.parent or talk.id),
        "author": None if post.deleted else post.author,
        "text": None if post.deleted else post.html,
        "created_at": iso(post.time),
        "created_at_i": int(post.time.timestamp()),
        "children": [algolia_tree(talk, child) for child in talk.below(comment and comment.id)],
    }


def firebase_items(talk):
    def item(post, **fields):
        words = {"deleted": True} if post.deleted else {"by": post.author, "text": post.html}
        return words | {"id": post.id, "time": int(post.time.timestamp())} | fields

    story = item(talk.opening, type="story", title=talk.title, descendants=len(talk.live))
    return [story, *(item(post, type="comment", parent=post.parent or talk.id) for post in talk.comments)]


def lemmy_view(talk, comment=None, instance="https://lemmy.example"):
    post = {"id": talk.id, "name": talk.title, "body": talk.opening.text, "local": True}
    view = {
        "post": post | {"published": iso(talk.opening.time), "ap_id": f"{instance}/post/{talk.id}"},
        "creator": {"id": 5, "name": (comment or talk.opening).author, "local": True},
        "community": {"name": "tea"},
    }
    if comment is None:
        return view | {"counts": {"comments": len(talk.live), "newest_comment_time": iso(talk.last_time)}}
    path = [0, *talk.ancestors(comment), comment.id]
    fields = {"id": comment.id, "path": ".".join(map(str, path)), "deleted": comment.deleted}
    return view | {"comment": fields | {"content": comment.text, "published": iso(comment.time)}}


def lemmy_v4_view(talk, comment=None):
    view = lemmy_view(talk, comment)
    view["post"] |= view.pop("counts", {})
    for fields in (view["post"], view.get("comment", {})):
        fields |= {
            f"{name}_at": fields.pop(name) for name in fields.keys() & {"published", "newest_comment_time"}
        }
    return view


def blogger_entry(talk, comment=None, blog="https://tea.example"):
    post, page = comment or talk.opening, f"{blog}/2020/03/{talk.id}.html"
    entry = {
        "id": {"$t": f"tag:blogger.com,1999:blog-9.post-{post.id}"},
        "published": {"$t": post.time.isoformat()},
        "updated": {"$t": post.time.isoformat()},
        "content": {"$t": "This comment has been removed by the author." if post.deleted else post.html},
        "author": [{"name": {"$t": post.author}, "email": {"$t": "noreply@blogger.com"}}],
        "link": [{"rel": "alternate", "href": page}],
    }
    if comment is None:
        return entry | {"title": {"$t": talk.title}, "thr$total": {"$t": str(len(talk.comments))}}
    if comment.parent:
        parent = f"https://www.blogger.com/feeds/9/{talk.id}/comments/default/{comment.parent}?v=2"
        entry["link"].append({"rel": "related", "href": parent})
    if comment.deleted:
        entry["gd$extendedProperty"] = [{"name": "blogger.contentRemoved", "value": "true"}]
    return entry | {"thr$in-reply-to": {"ref": f"tag:blogger.com,1999:blog-9.post-{talk.id}", "href": page}}


def blogger_feed(entries, **fields):
    feed = {"id": {"$t": "tag:blogger.com,1999:blog-9"}} | fields
    return {"feed": feed | ({"entry": entries} if entries else {})}


def guardian_discussion(talk, shown=slice(None), threaded=True):
    def post(comment):
        return {
            "id": comment.id,
            "body": "This comment was removed by a moderator." if comment.deleted else comment.html,
            "isoDateTime": iso(comment.time),
            "status": "blocked" if comment.deleted else "visible",
            "userProfile": {"userId": "5", "displayName": comment.author},
        } | ({"responseTo": {"commentId": str(comment.parent)}} if comment.parent and threaded else {})

    def with_responses(top):
        answers = [other for other, above in lineages if above[:1] == [top.id]]
        return post(top) | {"responses": [post(answer) for answer in answers]}

    lineages = [(comment, talk.ancestors(comment)) for comment in talk.comments]
    comments = map(with_responses, talk.below(None)) if threaded else map(post, talk.comments)
    about = {"key": f"/p/{talk.id}", "title": talk.title, "commentCount": len(talk.comments)}
    return {"status": "ok", "discussion": about | {"isThreaded": threaded, "comments": list(comments)[shown]}}


def disqus_item(talk, comment=None):
    post = comment or talk.opening
    item = {"id": str(post.id), "forum": "tea", "createdAt": iso(post.time)[:-1], "isDeleted": post.deleted}
    if comment is None:
        return item | {"title": talk.title, "link": f"https://tea.example/{talk.id}", "posts": len(talk.live)}
    author = {"name": post.author, "username": post.author, "email": "ada@mail.example"}
    return item | {"thread": str(talk.id), "parent": post.parent, "message": post.html, "author": author}


def lobsters_story(talk):
    def post(comment):
        fields = {"short_id": str(comment.id), "created_at": comment.time.isoformat()}
        return fields | {
            "is_deleted": comment.deleted,
            "parent_comment": comment.parent and str(comment.parent),
        }

    return post(talk.opening) | {
        "title": talk.title,
        "submitter_user": "editor",
        "comments_url": f"https://links.example/s/{talk.id}",
        "comment_count": len(talk.live),
        "comments": [post(c) | {"comment": c.html, "commenting_user": c.author} for c in talk.comments],
    }


def reddit_things(talk):
    def thing(post, **fields):
        return {"id": str(post.id), "author": post.author, "created_utc": post.time.timestamp()} | fields

    return [
        thing(talk.opening, title=talk.title, selftext="On kettles.", num_comments=len(talk.comments)),
        *(
            thing(
                comment,
                link_id=f"t3_{talk.id}",
                parent_id=f"t1_{comment.parent}" if comment.parent else f"t3_{talk.id}",
                body="[deleted]" if comment.deleted else escape(comment.text, quote=False),
            )
            for comment in talk.comments
        ),
    ]
