"""Inputs of any size, made from the real corpora."""

import gzip
import json
import re
from html import escape
from itertools import count

import numpy as np
import pandas as pd

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_WXR_START = '<rss xmlns:wp="http://wordpress.org/export/1.2/"><channel><link>https://blog.example</link>\n'
_WXR_COMMENT = """<wp:comment><wp:comment_id>{0.post_id}</wp:comment_id>
<wp:comment_author><![CDATA[{0.author}]]></wp:comment_author>
<wp:comment_date_gmt>{0.created_at:%Y-%m-%d %H:%M:%S}</wp:comment_date_gmt>
<wp:comment_content><![CDATA[{text}]]></wp:comment_content><wp:comment_approved>1</wp:comment_approved>
<wp:comment_type></wp:comment_type><wp:comment_parent>{parent}</wp:comment_parent></wp:comment>
"""


def real_posts(corpora, names, total):
    """The corpora's threads in a fixed random order, repeated under other site names, to `total` posts."""
    posts = pd.concat([_corpus(corpora, name) for name in names], ignore_index=True)
    threads, distinct = pd.factorize(posts["thread_id"])
    posts = posts.take(
        np.argsort(np.random.default_rng(0).permutation(len(distinct))[threads], kind="stable")
    )
    copies = (
        posts.assign(site=posts["site"] + f"-{copy}", thread_id=f"{copy}/" + posts["thread_id"])
        for copy in range(total // len(posts) + 1)
    )
    return pd.concat(copies, ignore_index=True).head(total)


def in_threads_of(posts, size):
    """The same posts as one site, cut into threads of this size. A link across a cut goes to the root."""
    rows = np.arange(len(posts))
    roots, own = rows - rows % size, pd.MultiIndex.from_frame(posts[["thread_id", "post_id"]])
    parents = own.get_indexer(pd.MultiIndex.from_frame(posts[["thread_id", "parent_id"]]))
    parents = np.where(parents < rows, np.maximum(parents, roots), roots)
    return posts.assign(
        site="site",
        thread_id=roots.astype(str),
        post_id=rows.astype(str),
        position=rows - roots,
        parent_id=np.where(rows > roots, parents.astype(str), None),
        split=posts["split"].to_numpy()[roots] if size < len(posts) else "train",
    )


def threads_of(posts):
    """Each thread's root and comments, as named tuples."""
    for _, thread in posts.groupby("thread_id", sort=False):
        root, *comments = thread.itertuples()
        yield root, comments


def write_wxr(threads, path):
    with path.open("w", encoding="utf-8") as file:
        file.write(_WXR_START)
        for number, (root, comments) in enumerate(threads, 1):
            file.write(f"<item><wp:post_id>{number}</wp:post_id><wp:status>publish</wp:status>\n")
            for post in comments:
                parent = 0 if _is_top_level(post, root) else post.parent_id
                file.write(_WXR_COMMENT.format(post, text=escape(_NOT_XML.sub("", post.text)), parent=parent))
            file.write("</item>\n")
        file.write("</channel></rss>\n")


def write_pushshift(threads, path):
    with path.open("w", encoding="utf-8") as file:
        for link, (root, comments) in zip(map("t3_{}".format, count(1)), threads, strict=False):
            for post in comments:
                parent = link if _is_top_level(post, root) else f"t1_c{post.parent_id}"
                fields = {"id": f"c{post.post_id}", "link_id": link, "parent_id": parent}
                fields |= {"author": str(post.author), "created_utc": int(post.created_at.timestamp())}
                file.write(json.dumps(fields | {"body": escape(post.text, quote=False)}) + "\n")


def write_youtube(threads, path):
    """Write yt-dlp's file for one video, in which each thread is a comment and its one level of replies."""
    comments = []
    for number, (root, replies) in enumerate(threads):
        for index, post in enumerate([root, *replies]):
            top = f"Ugx{number:08d}"
            ids = {"id": f"{top}.r{index}", "parent": top} if index else {"id": top, "parent": "root"}
            fields = {"author": f"@{post.author}", "timestamp": int(post.created_at.timestamp())}
            comments.append(ids | fields | {"text": post.text, "like_count": len(post.text) % 7})
    video = {"id": "invented", "title": "A video", "extractor": "youtube", "comments": comments}
    path.write_text(json.dumps(video), encoding="utf-8")


def write_mbox(threads, path):
    with path.open("w", encoding="utf-8") as file:
        for number, (root, comments) in enumerate(threads):
            for post in [root, *comments]:
                parent = "" if pd.isna(post.parent_id) else f"In-Reply-To: <{number}.{post.parent_id}@list>\n"
                file.write(
                    f"From list {post.created_at:%a %b %d %H:%M:%S %Y}\nFrom: {post.author} <a@example.org>\n"
                    f"Date: {post.created_at:%a, %d %b %Y %H:%M:%S} +0000\nSubject: Thread {number}\n"
                    f"Message-ID: <{number}.{post.post_id}@list>\n{parent}"
                    "Content-Type: text/plain; charset=utf-8\n\n"
                )
                file.write(re.sub("(?m)^From ", ">From ", post.text) + "\n\n")


def saved_pages(data):
    """The address and the markup of each saved page."""
    for line in (data / "pages" / "expected.jsonl").read_bytes().splitlines():
        page = json.loads(line)
        markup = gzip.decompress((data / "pages" / page["file"]).read_bytes())
        yield page["url"], markup.decode(page["encoding"], "replace")


def _corpus(corpora, name):
    posts = pd.read_parquet(corpora / f"{name}.parquet")
    return posts.assign(site=name, thread_id=f"{name}/" + posts["thread_id"])


def _is_top_level(post, root):
    return pd.isna(post.parent_id) or post.parent_id == root.post_id
