"""Write invented discussions as each platform exports them."""

import json
from html import escape

from replytree.pipeline.readers import read_batches
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from support.services import iso


def imported(*paths, **options):
    """Return the threads in these files, with the report."""
    report = ImportReport()
    batches = read_batches(list(paths), ReadOptions(**options), report)
    return [thread for batch in batches for thread in batch.to_threads()], report


def saved(path, content):
    """Save text as it is, a tuple as JSON Lines, and anything else as JSON."""
    if not isinstance(content, str):
        content = "\n".join(map(json.dumps, content if isinstance(content, tuple) else [content]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return path


def elements(prefix, **fields):
    return "".join(f"<{prefix}{name}>{value}</{prefix}{name}>\n" for name, value in fields.items())


def wxr_comment(comment, **changes):
    fields = {
        "id": comment.id,
        "author": comment.author,
        "author_email": "ada@mail.example",
        "author_IP": "192.0.2.7",
        "date_gmt": f"{comment.time:%Y-%m-%d %H:%M:%S}",
        "content": f"<![CDATA[{escape(comment.text)}]]>",
        "approved": "trash" if comment.deleted else 1,
        "parent": comment.parent or 0,
    }
    return f"<wp:comment>{elements('wp:comment_', **fields | changes)}</wp:comment>"


def wxr_item(talk, comments=None, **changes):
    about = elements("", title=talk.title, link=f"https://tea.example/{talk.id}")
    about += elements("wp:", **{"post_id": talk.id, "status": "publish"} | changes)
    comments = "".join(map(wxr_comment, talk.comments) if comments is None else comments)
    return f"<item>{about}<content:encoded>On kettles.</content:encoded>{comments}</item>\n"


def wxr(*items):
    opening = '<?xml version="1.0" encoding="UTF-8"?>\n<rss xmlns:wp="http://wordpress.org/export/1.2/">'
    return f"{opening}<channel><link>https://www.tea.example</link>\n{''.join(items)}</channel></rss>\n"


def disqus_xml(talk, spam=()):
    thread = elements("", forum="tea", link="https://tea.example/1", title=talk.title, createdAt="2020-03-01")
    posts = [
        f'<post dsq:id="{comment.id}"><message><![CDATA[{comment.html}]]></message>'
        + elements("", createdAt=iso(comment.time), isDeleted=comment.deleted, isSpam=comment.id in spam)
        + elements(
            "", author=elements("", name=comment.author, email="ada@mail.example"), ipAddress="192.0.2.7"
        )
        + f'<thread dsq:id="{talk.id}" />'
        + (f'<parent dsq:id="{comment.parent}" /></post>' if comment.parent else "</post>")
        for comment in talk.comments
    ]
    return f'<disqus><thread dsq:id="{talk.id}">{thread}</thread>{"".join(posts)}</disqus>'


def livejournal_comments(talk):
    def record(comment):
        start = (
            f"<comment id='{comment.id}' jitemid='{talk.id}' posterid='5' parentid='{comment.parent or 0}'"
        )
        body = elements("", body=escape(escape(comment.text)), date=iso(comment.time))
        return f"{start} state='D' />" if comment.deleted else f"{start}>{body}</comment>"

    return f"<livejournal><comments>{''.join(map(record, talk.comments))}</comments></livejournal>"


def convokit_utterances(talk):
    return tuple(
        {
            "id": str(post.id),
            "conversation_id": str(talk.id),
            "speaker": post.author,
            "text": "[deleted]" if post.deleted else post.text,
            "reply-to": None if post.id == talk.id else str(post.parent or talk.id),
            "timestamp": int(post.time.timestamp()),
            "meta": {},
        }
        for post in (talk.opening, *talk.comments)
    )
