"""Load labelled pages: real ones from the reference data, and the tests' invented ones."""

import gzip
import html
import json
import re
import sys
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pandas as pd
from scorers.score_site import Archive, route_key

from replytree.parsers.tree.markup import page_text

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support import pages as invented

_FORUMS = re.compile("forum|discourse|^discuz|flarum|invision|bb|smf|vanilla|vbulletin|xenforo")
_TAG = re.compile(r"<[^>]*>")
_LINK = re.compile(r"""href=["']([^"'#]+)""")
_PAGES_OF_A_KIND = 16
_ORIGIN = "http://site.test"


@dataclass
class LabelledPost:
    """Holds the letters and digits of a post's text and author, or only of a piece of its text."""

    probe: str
    author: str | None = None
    length: int | None = None
    is_root: bool = False


@dataclass
class LabelledPage:
    site: str
    name: str
    html: str
    url: str | None = None
    # None where only the number of comments is known.
    posts: list[LabelledPost] | None = field(default_factory=list)
    comments: int = 0
    # Of a page without comments, where it is known.
    kind: str | None = None
    has_widget: bool | None = None
    weight: float = 1
    is_altered: bool = False
    is_invented: bool = False


def letters(text):
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text or "").lower())


def label(text, author, is_root=False):
    own = letters(re.sub(r"(?m)^>.*", "", text)) or letters(text)
    return LabelledPost(own[-30:], letters(author), len(letters(text)), is_root)


def all_pages(data, left_out=()):
    yield from pages_by_post(data / "pages")
    yield from pages_by_count(data / "pages" / "wild.parquet")
    for path in sorted((data / "sites").glob("*.tar.xz")):
        if (name := path.name.partition(".")[0]) not in left_out:
            yield from pages_of_site(name, Archive(path))
    yield from (replace(page, is_invented=True) for page in invented_pages())


def pages_by_post(folder):
    for line in (folder / "expected.jsonl").read_text("utf-8").split("\n")[:-1]:
        page = json.loads(line)
        source = gzip.decompress((folder / page["file"]).read_bytes()).decode(page["encoding"], "replace")
        is_forum = bool(_FORUMS.search(page["platform"]))
        posts = [
            label(
                post.get("text_without_quotes") or post["text"] or "", post["author"], is_forum and not number
            )
            for number, post in enumerate(page["posts"])
        ]
        for post, given in zip(posts, page["posts"], strict=True):
            post.length = len(letters(given["text"]))
        posts = [post for post in posts if post.probe]
        yield LabelledPage(
            page["site"], page["file"], source, page["url"], posts, kind=None if posts else "article"
        )


def pages_by_count(path):
    for row in pd.read_parquet(path).itertuples():
        page = LabelledPage(row.site, f"wild {row.Index}", page_text(row.html, None))
        if row.label == "comments":
            page.posts, page.comments = None, row.comments
        elif row.label == "none":
            page.has_widget = isinstance(row.widget, str)
            if str(row.note).startswith(("listing", "forum index")):
                page.kind = "index"
            # Two of the collections hold articles only.
            elif "benchmark" not in row.repo or "article:published_time" in page.html:
                page.kind = "article"
        else:
            continue
        yield page


def pages_of_site(name, archive):
    """Yield a few pages of each kind. An index is the start page, or one that links to several threads."""
    addresses = {}
    for address, file in archive.routes.items():
        addresses.setdefault(file, address)
    by_start = defaultdict(list)
    for post in archive.truth:
        if post.probe:
            by_start[post.probe[:12]].append(post)
    pages, shown = {}, {}
    for path, body in archive.files.items():
        if path.startswith("pages/") and b"<html" in body[:2000].lower():
            file = path.removeprefix("pages/")
            source = body.decode(archive.site["encoding"], "replace")
            text = letters(html.unescape(_TAG.sub("", source)))
            starts = by_start.keys() & {text[at : at + 12] for at in range(len(text))}
            shown[file] = [post for start in sorted(starts) for post in by_start[start] if post.probe in text]
            address = addresses.get(file) or "/" + file.removesuffix("index.html")
            pages[file] = LabelledPage(name, f"{name} {address}", source, _ORIGIN + address, weight=0.4)
    by_kind = defaultdict(list)
    for file, page in sorted(pages.items()):
        posts, threads = shown[file], {post.thread for post in shown[file]}
        has_comments = not all(post.is_root for post in posts)
        if len(threads) == 1:
            page.posts = [LabelledPost(post.probe, is_root=post.is_root) for post in posts]
            page.kind, page.has_widget = (None, None) if has_comments else ("article", False)
            by_kind[page.kind or "thread"].append(page)
        elif not has_comments:
            linked = _linked_threads(page, archive, shown)
            is_index = len(linked) > 5 or len(threads) > 1 or page.url == _ORIGIN + archive.site["start"]
            page.kind = "index" if is_index else None if linked else "other"
            # A page may hold posts that have no probe.
            if page.kind == "index" or (page.kind and not _may_be_thread(page, pages, shown)):
                by_kind[page.kind].append(page)
    for alike in by_kind.values():
        yield from alike[:: -(-len(alike) // _PAGES_OF_A_KIND)]


def _linked_threads(page, archive, shown):
    threads = set()
    for link in set(_LINK.findall(page.html)):
        parts = urlsplit(urljoin(page.url, html.unescape(link)))
        address = f"{parts.path}?{parts.query}"
        file = archive.routes.get(route_key(address, archive.site["ignore"])) or parts.path[1:]
        posts = shown.get(file) or shown.get(f"{file}index.html") or ()
        threads.update(post.thread for post in posts[:1])
    return threads


def _may_be_thread(page, pages, shown):
    """Return whether its address has the form of a thread's."""

    def form(url):
        return re.sub(r"\d+", "", url)[:34]

    return any(form(pages[file].url) == form(page.url) for file, posts in shown.items() if posts)


def invented_pages():
    for name in invented.NAMES:
        for size in (7, 2, 1):
            page = invented.render(name, None if size == 7 else invented.conversation([None] * size))
            posts = [label(comment.text, comment.author) for comment in page.comments]
            posts.append(label("\n\n".join(invented.ARTICLE), None, is_root=True))
            weight = 0.4 if name.startswith("generic") else 0.1
            yield LabelledPage(
                name, f"{name} {size}", page.html, page.url, posts, weight=weight / (1 if size == 7 else 2)
            )
    for name, (kind, source) in invented.pages_of_each_kind().items():
        yield LabelledPage(name, name, source, kind=kind, has_widget=False)
    for name, source in invented.pages_without_posts().items():
        yield LabelledPage(name, name, source)
