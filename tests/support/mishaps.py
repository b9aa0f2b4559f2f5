"""An invented blog that can have a bad night, and the exports that its owner makes."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pandas as pd

from support.blog import START, Blog
from support.exports import elements

MAINTENANCE = "<html><title>Down for maintenance</title><h1>Back soon</h1></html>"


class Site:
    """Pass it to `serve`. It answers as `blog`, unless `instead` is another answer."""

    def __init__(self, blog):
        self.blog, self.instead = blog, None

    def __call__(self, call):
        return (self.instead or self.blog)(call)


def without_comments(blog):
    return Blog(posts=blog.posts, has_rest=blog.has_rest)


def reinstalled(blog):
    """Return a new installation, whose first post and comment have the ids of the old ones."""
    new = Blog(posts={1: "Hello world"}, has_rest=blog.has_rest)
    new.comment(1, text="Hi, this is a first comment.")
    new.comments[1].at += timedelta(days=900)
    return new


def export(blog, origin, path, made_at=None, private=()):
    """Write the blog as WordPress's exporter would."""
    items = []
    for post, title in blog.posts.items():
        about = elements("", title=title, link=f"{origin}/kettle-{post}/")
        about += elements(
            "wp:",
            post_id=post,
            status="private" if post in private else "publish",
            post_date_gmt=f"{START + timedelta(days=post):%Y-%m-%d %H:%M:%S}",
        )
        comments = "".join(map(_comment, blog.on(post)))
        items.append(f"<item>{about}<content:encoded>On kettles.</content:encoded>{comments}</item>")
    channel = elements("", link=origin, pubDate=format_datetime(made_at or datetime.now(UTC)))
    opening = '<?xml version="1.0" encoding="UTF-8"?>\n<rss xmlns:wp="http://wordpress.org/export/1.2/">'
    path.write_text(f"{opening}<channel>{channel}{''.join(items)}</channel></rss>\n")
    return path


def _comment(comment):
    fields = elements(
        "wp:comment_",
        id=comment.id,
        author=f"Reader {comment.id % 5}",
        date_gmt=f"{comment.at:%Y-%m-%d %H:%M:%S}",
        content=comment.text,
        approved=1,
        parent=comment.parent,
    )
    return f"<wp:comment>{fields}</wp:comment>"


def comments_in(dataset):
    if not any(dataset.glob("posts/*.parquet")):
        return pd.DataFrame(columns=["site", "thread_id", "post_id", "parent_source", "author", "text"])
    return pd.read_parquet(dataset / "posts").query("position > 0 and not deleted")


def texts_in(dataset):
    return sorted(comments_in(dataset).text)


def texts_on(blog):
    return sorted(comment.text for comment in blog.comments.values())


def held_in(dataset):
    return pd.read_parquet(dataset / "threads").held_back.dropna().value_counts().to_dict()
